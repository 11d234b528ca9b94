"""Every engine on arbitrary settings and state, under stalls and after resets in mid-command."""

from contextlib import closing

import pytest

from stress.designs import DESIGNS
from stress.differential import whole_bench
from stress.link_bench import STATIONS, link_bench
from stress.mutation import SUBJECTS, failure, with_faults
from stress.shell_bench import Watched, shell_bench
from synloom.boards.fitting import Fitting
from synloom.testbench.compiled import CompiledDriver
from synloom.testbench.emit import to_rtlil
from synloom.testbench.simulator import compile_rtl
from synloom.testbench.virtual_board import VirtualBoard


@pytest.mark.parametrize("name", DESIGNS)
def test_it_matches_under_stalls_and_after_any_reset(name):
    design = DESIGNS[name]
    with closing(CompiledDriver.of(design, stall_seed=1)) as driver:
        assert whole_bench(design, driver) > 1000


def test_the_shell_passes_its_bench():
    design = DESIGNS["binary-windowed"]
    shell_bench(design, compile_rtl(to_rtlil(Watched(design.core())), "shell_loop.cc"))


@pytest.mark.parametrize("name", STATIONS)
def test_the_link_passes_its_bench(name):
    design, link = STATIONS[name]
    with closing(VirtualBoard.of(Fitting(design, None, None, link))) as board:
        link_bench(design, link, board)


def test_the_bench_kills_faults_in_the_netlist(monkeypatch):
    monkeypatch.setenv("SYNLOOM_MUTANT", "0")
    subject = SUBJECTS["pulse-timing"]
    faults, library = with_faults(subject, 6, 1)
    assert not failure(subject, library, 0)
    assert sum(not failure(subject, library, n + 1) for n in range(len(faults))) <= 1
