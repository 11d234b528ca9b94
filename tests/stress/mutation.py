"""Plant single-bit faults in each engine's netlist with Yosys, and count those its bench kills."""

import argparse
import os
import re
import signal
import time
from contextlib import closing
from dataclasses import replace

from amaranth import Instance, Signal

from synloom.boards.tools import cached, yosys
from synloom.rtl.shell import Shell
from synloom.sim_models.errors import GatewareError
from synloom.testbench import verilator
from synloom.testbench.compiled import CompiledDriver
from synloom.testbench.emit import NO_INITIAL_VALUES, to_rtlil
from synloom.testbench.twin import DifferenceError

from .designs import DESIGNS
from .differential import whole_bench

SWITCH = """
module mutant_switch(output reg [15:0] number);
  initial number = $c32("atoi(getenv(\\"SYNLOOM_MUTANT\\"))");
endmodule
"""
"""All of a design's faults are compiled in together, and this turns one of them on."""

PREPARE = f"""
    read_rtlil design.il; {NO_INITIAL_VALUES}; hierarchy -top top; proc -norom; flatten -noscopeinfo
    opt_expr; opt_clean; opt -keepdc -fine; wreduce -keepdc; opt -keepdc -fine; opt_clean -purge
    select -set engine c:*core.* t:$mem* %d
"""
END = "splitnets -driver; opt_clean -purge; memory_collect"


class Switched(Shell):
    def elaborate(self, platform):
        m = super().elaborate(platform)
        number = Signal(16, name="mutant", attrs={"keep": 1})
        m.d.comb += Signal(name="unread").eq(number.any())  # or the wire would have no name
        m.submodules.switch = Instance("mutant_switch", o_number=number, a_keep=1)
        return m


def list_faults(rtlil, count, seed):
    """Yosys's commands, one for each fault. Clocks and the memories' own ports are left alone."""
    script = f"{PREPARE}\nmutate -list {4 * count} -seed {seed} -o faults.ys @engine"

    def make(folder):
        (folder / "design.il").write_text(rtlil)
        yosys(script, folder)

    lines = (cached("faults", [rtlil, script], make) / "faults.ys").read_text().splitlines()
    return [line for line in lines if "-port CLK" not in line][:count]


def with_faults(design, count, seed):
    """The faults, and a simulator that holds them all."""
    rtlil = to_rtlil(Switched(design.core()), lines=True)
    faults = list_faults(rtlil, count, seed)
    planted = [f"{fault} -ctrl mutant 16 {n}" for n, fault in enumerate(faults, 1)]
    script = "\n".join([PREPARE, *planted, END])
    sources = {"design.il": rtlil}
    return faults, verilator.compile_library(sources, script, "shell_loop.cc", verilog=SWITCH)


def endless(*details):
    raise GatewareError("the gateware gives results without end")


def survives(design, library, number, seconds=0):
    """Whether fault ``number`` passes the test suite's bench, within so much CPU time if any is
    given. Number 0 is no fault."""
    signal.signal(signal.SIGVTALRM, endless)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    os.environ["SYNLOOM_MUTANT"] = str(number)
    # A perturb trial may rightly be silent for 10⁹ cycles, but none of the bench's is.
    layout = replace(design.layout, patience=min(design.layout.patience, 1 << 21))
    try:
        with closing(CompiledDriver(layout, library, stall_seed=1)) as driver:
            whole_bench(design, driver)
    except (DifferenceError, GatewareError):
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def described(fault):
    """Its kind, its cell and port, and the engine's lines of Python that made the cell."""
    words = re.sub(r"mutate -mode | -module top| -src \S+|\$flatten|\\", "", fault)
    lines = [line for line in re.findall(r"rtl/(\S+\.py:\d+)", fault) if "shell" not in line]
    return f"{words} ({', '.join(lines)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=DESIGNS, help=", ".join(DESIGNS))
    parser.add_argument("--faults", type=int, default=60, help="for each design")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.designs:
        design = DESIGNS[name]
        faults, library = with_faults(design, arguments.faults, arguments.seed)
        start = time.process_time()
        if not survives(design, library, 0):
            raise SystemExit(f"{name} fails its bench with no fault")
        killed, limit = 0, 4 * (time.process_time() - start)
        for number, fault in enumerate(faults, 1):
            if survives(design, library, number, limit):
                print(f"{name}: fault {number} survives: {described(fault)}", flush=True)
            else:
                killed += 1
        print(f"{name}: {killed} of {len(faults)} killed", flush=True)


if __name__ == "__main__":
    main()
