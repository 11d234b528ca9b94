"""What an engine's bench does not ask of the shell: ``busy``, the cycle count, and its ports."""

from contextlib import closing

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring

from synloom.driver.packing import pack
from synloom.host.runs.arbitrary import any_samples
from synloom.rtl.layout import COUNTERS, CYCLES
from synloom.rtl.shell import Shell
from synloom.testbench.compiled import CompiledDriver

from .differential import differential, whole_bench


class Watched(wiring.Component):
    """Hangs once ``busy`` is low with something to give, or high while orders are taken."""

    def __init__(self, core):
        self.shell = Shell(core)
        super().__init__(self.shell.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.shell = shell = self.shell
        wiring.connect(m, wiring.flipped(self), shell)
        broken, giving = Signal(), shell.results.valid | shell.readback.valid
        with m.If(giving & ~shell.busy | shell.control.ready & shell.busy):
            m.d.sync += broken.eq(1)
        with m.If(broken):
            m.d.comb += self.control.ready.eq(0)
        return m


def shell_bench(design, library):
    with closing(CompiledDriver(design.layout, library)) as driver:
        session = differential(design, driver, 0, 1)[0]
        samples = any_samples(np.random.default_rng(0), design.layout, design.shape.labels)
        for recruit in 0, 1:  # The engine has each memory back as soon as the host has done.
            session.configure(recruit=recruit, train=1)
            for name in session.state().regions:
                session.read(name)
                session.process(samples)
        session.configure(recruit=0, train=0)
        cycle_count(driver, session._fit(samples))
    with closing(CompiledDriver(design.layout, library, stall_seed=1)) as driver:
        whole_bench(design, driver)


def cycle_count(driver, samples):
    """It carries into every bit, and is within a few cycles of the simulator's own count."""
    fields, taken = (*driver.layout.counter_fields, CYCLES), set()
    for start in 0, *((1 << bit) - 9 for bit in range(8, CYCLES.width)):
        totals = {field.name: np.array([start * (field is CYCLES)]) for field in fields}
        driver.write_space(COUNTERS, pack(fields, totals).tobytes())
        driver.process(samples, None, lambda count: None)
        taken.add(driver.cycles() - start)
    assert len(taken) == 1
    assert 0 <= driver.process_until(samples) - taken.pop() < 8
