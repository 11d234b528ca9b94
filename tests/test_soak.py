"""The soak test's first cases."""

from contextlib import closing

import pytest

from stress.soak import KINDS, check_case, random_job
from synloom.host.runs.runner import check_job
from synloom.host.runs.targets import open_target


@pytest.mark.parametrize("number", range(len(KINDS)))
def test_a_random_shape_matches_under_cocotb(number, tmp_path):
    job = random_job(number, 6, tmp_path)
    with closing(open_target(job, "cocotb")) as machine:
        verdict = check_job(job, machine)
    assert verdict.match and verdict.compared > 0


@pytest.mark.parametrize("number", range(len(KINDS), 2 * len(KINDS)))
def test_a_random_shape_matches_in_compiled_rtl(number):
    assert check_case(number, 100) > 0
