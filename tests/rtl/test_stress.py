"""Every engine on arbitrary settings and state, under stalls and after resets in mid-command."""

from contextlib import closing

import pytest

from stress.designs import DESIGNS
from stress.differential import cut_short, differential
from synloom.testbench.compiled import CompiledDriver


@pytest.mark.parametrize("name", DESIGNS)
def test_it_matches_under_stalls_and_after_any_reset(name):
    design = DESIGNS[name]
    with closing(CompiledDriver.of(design, stall_seed=1)) as driver:
        for seed in range(12):
            cut_short(design, driver, seed)
            assert differential(design, driver, seed, 3 if seed else 48)[0].machine.compared
