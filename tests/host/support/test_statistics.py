import pytest
from scipy import stats

from synloom.host.support.statistics import difference_interval, mean_interval, share_interval


def test_means_and_paired_differences_agree_with_scipy():
    first, second = [0.91, 0.95, 0.89, 0.97], [0.90, 0.92, 0.89, 0.93]
    for found, test in (
        (mean_interval(first), stats.ttest_1samp(first, 0)),
        (difference_interval(first, second), stats.ttest_rel(first, second)),
    ):
        assert (found.low, found.high) == pytest.approx(tuple(test.confidence_interval()))


def test_one_value_has_no_interval():
    found = mean_interval([0.5])
    assert (found.mean, found.low, found.deviation, found.bars) == (0.5, None, None, (0, 0))


@pytest.mark.parametrize("successes", [0, 1, 17, 40])
def test_shares_agree_with_scipy(successes):
    found = share_interval(successes, 40)
    expected = stats.binomtest(successes, 40).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected))
