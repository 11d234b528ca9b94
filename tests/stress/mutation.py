"""Plant single-bit faults in the engines, the shell and the link, and count those killed."""

import argparse
import logging
import os
import re
import signal
import time
from contextlib import closing
from dataclasses import replace

import pytest
from amaranth import Instance, Signal

from synloom.boards.tools import cached, yosys
from synloom.rtl.shell import Shell
from synloom.sim_models.errors import GatewareError, SynloomError
from synloom.testbench import verilator
from synloom.testbench.compiled import CompiledDriver
from synloom.testbench.emit import NO_INITIAL_VALUES, to_rtlil
from synloom.testbench.sdram_model import CELLS
from synloom.testbench.twin import DifferenceError
from synloom.testbench.virtual_board import Harness, VirtualBoard

from .designs import DESIGNS
from .differential import whole_bench
from .link_bench import STATIONS, link_bench
from .shell_bench import Watched, shell_bench

SWITCH = """
module mutant_switch(output reg [15:0] number);
  initial number = $c32("atoi(getenv(\\"SYNLOOM_MUTANT\\"))");
endmodule
"""
"""All of a design's faults are compiled in together, and this turns one of them on."""

PREPARE = f"""
    read_rtlil design.il; {NO_INITIAL_VALUES}; hierarchy -top top; proc -norom
    setattr -set link 1 top.station*/c:*; setattr -unset link top.station.executor.shell*/c:*
    setattr -set shell 1 top.shell/c:*
    flatten -noscopeinfo
    opt_expr; opt_clean; opt -keepdc -fine; wreduce -keepdc; opt -keepdc -fine; opt_clean -purge
    select -set engine c:*core.* t:$mem* %d
    select -set shell a:shell t:$* %i
    select -set link a:link t:$mem* %d
"""
END = "splitnets -driver; opt_clean -purge; memory_collect"


class Switched:
    def elaborate(self, platform):
        m = super().elaborate(platform)
        number = Signal(16, name="mutant", attrs={"keep": 1})
        m.d.comb += Signal(name="unread").eq(number.any())  # or the wire would have no name
        m.submodules.switch = Instance("mutant_switch", o_number=number, a_keep=1)
        return m


class SwitchedShell(Switched, Shell):
    pass


class SwitchedWatched(Switched, Watched):
    pass


class SwitchedHarness(Switched, Harness):
    pass


class Engine:
    """Where faults go, and the test suite's bench for that part."""

    part, loop = "engine", "shell_loop.cc"

    def __init__(self, design):
        self.design = design

    def top(self):
        return SwitchedShell(self.design.core())

    def bench(self, library):
        # A perturb trial may rightly be silent for 10⁹ cycles, but none of the bench's is.
        layout = replace(self.design.layout, patience=min(self.design.layout.patience, 1 << 21))
        with closing(CompiledDriver(layout, library, stall_seed=1)) as driver:
            whole_bench(self.design, driver)


class ItsShell(Engine):
    part = "shell"

    def top(self):
        return SwitchedWatched(self.design.core())

    def bench(self, library):
        shell_bench(self.design, library)


class Link:
    part, loop = "link", "board_loop.cc"

    def __init__(self, design, link):
        self.design, self.link = design, link

    def top(self):
        return SwitchedHarness(self.design, self.link)

    def bench(self, library):
        with closing(VirtualBoard(library, self.link)) as board:
            link_bench(self.design, self.link, board)


SUBJECTS = (
    {name: Engine(design) for name, design in DESIGNS.items()}
    | {"shell": ItsShell(DESIGNS["binary-windowed"])}
    | {name: Link(*station) for name, station in STATIONS.items()}
)


def list_faults(rtlil, part, count, seed):
    """Yosys's commands, one for each fault. Clocks and the memories' own ports are left alone."""
    script = f"{PREPARE}\nmutate -list {4 * count} -seed {seed} -o faults.ys @{part}"

    def make(folder):
        (folder / "design.il").write_text(rtlil)
        yosys(script, folder)

    lines = (cached("faults", [rtlil, script], make) / "faults.ys").read_text().splitlines()
    return [line for line in lines if "-port CLK" not in line][:count]


def with_faults(subject, count, seed):
    """The faults, and a simulator that holds them all."""
    rtlil = to_rtlil(subject.top(), lines=True)
    faults = list_faults(rtlil, subject.part, count, seed)
    planted = [f"{fault} -ctrl mutant 16 {n}" for n, fault in enumerate(faults, 1)]
    script = "\n".join([PREPARE, *planted, END])
    sources = {"design.il": rtlil}
    return faults, verilator.compile_library(sources, script, subject.loop, verilog=SWITCH + CELLS)


def endless(*details):
    raise GatewareError("the gateware gives results without end")


def failure(subject, library, number, seconds=0):
    """How fault ``number`` fails the bench, within so much CPU time if any is given; None if it
    survives. Number 0 is no fault."""
    signal.signal(signal.SIGVTALRM, endless)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    os.environ["SYNLOOM_MUTANT"] = str(number)
    try:
        subject.bench(library)
    except (DifferenceError, SynloomError, AssertionError, pytest.fail.Exception) as error:
        return error
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


def described(fault, part):
    """Its kind, its cell and port, and the lines of Python that made the cell."""
    words = re.sub(r"mutate -mode | -module top| -src \S+|\$flatten|\\", "", fault)
    lines = re.findall(r"rtl/(\S+\.py:\d+)", fault)
    lines = [line for line in lines if part != "engine" or "shell" not in line]
    return f"{words} ({', '.join(lines)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=SUBJECTS, help=", ".join(SUBJECTS))
    parser.add_argument("--faults", type=int, default=60, help="for each design")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.getLogger("synloom").setLevel(logging.ERROR)
    for name in arguments.designs:
        subject = SUBJECTS[name]
        faults, library = with_faults(subject, arguments.faults, arguments.seed)
        start = time.process_time()
        if error := failure(subject, library, 0):
            raise SystemExit(f"{name} fails its bench with no fault: {error!r}")
        killed, limit = 0, 4 * (time.process_time() - start)
        for number, fault in enumerate(faults, 1):
            if failure(subject, library, number, limit):
                killed += 1
            else:
                where = described(fault, subject.part)
                print(f"{name}: fault {number} survives: {where}", flush=True)
        print(f"{name}: {killed} of {len(faults)} killed", flush=True)


if __name__ == "__main__":
    main()
