import pytest

from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.host.runs.rates import measure_rates


def test_six_bytes_a_pixel_fill_a_3_mbaud_line_at_48_000_a_second():
    job = load_job("denoise")
    rates = measure_rates(job, fit(job.design(), find_board("ulx3s-85f")))
    assert rates["link_rate"] == pytest.approx(48_000)
    assert 0.9 * 75e6 < rates["core_rate"]["test"] < 75e6
