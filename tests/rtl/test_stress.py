"""Every engine on arbitrary settings and state, under stalls and after resets in mid-command."""

from contextlib import closing

import pytest

from stress.designs import DESIGNS
from stress.differential import whole_bench
from stress.mutation import survives, with_faults
from synloom.testbench.compiled import CompiledDriver


@pytest.mark.parametrize("name", DESIGNS)
def test_it_matches_under_stalls_and_after_any_reset(name):
    design = DESIGNS[name]
    with closing(CompiledDriver.of(design, stall_seed=1)) as driver:
        assert whole_bench(design, driver) > 1000


def test_the_bench_kills_faults_in_the_netlist(monkeypatch):
    monkeypatch.setenv("SYNLOOM_MUTANT", "0")
    design = DESIGNS["pulse-timing"]
    faults, library = with_faults(design, 6, 1)
    assert survives(design, library, 0)
    assert sum(survives(design, library, n + 1) for n in range(len(faults))) <= 1
