"""A trained classifier on an iCEBreaker, with no host: nine switches in, and three LEDs out.

PMOD 1A and the first pin of PMOD 1B take the pixels of a 3×3 picture, row by row. LEDs 2, 3 and 4
of the break-off PMOD show whether it is a z, a v or an n.

    synloom run zvn --out RUN
    python examples/classify_from_pins.py RUN FOLDER    writes FOLDER/top.bin
"""

import os
import sys

from amaranth import Cat, Elaboratable, Module, Signal
from amaranth.build import Pins, Resource
from amaranth.lib import cdc, io, wiring
from amaranth.lib.wiring import In, Out
from amaranth_boards.icebreaker import ICEBreakerPlatform

from synloom.boards.table import find_board
from synloom.boards.tools import program
from synloom.host.engines.loading import job_or_run
from synloom.host.runs.trained import start_trained
from synloom.rtl.shell import Shell

PIXELS = 9


class Classifier(wiring.Component):
    """Sends the pixels as one sample after another, and shows each result's label."""

    pixels: In(PIXELS)
    leds: Out(3)

    def __init__(self, run):
        job, point = job_or_run(run)
        self.design = job.design(find_board("icebreaker").resources)
        start_trained(job, self.design, point)
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.shell = shell = Shell(self.design.core(), self.design.boot)
        samples, results, beat = shell.samples, shell.results, shell.samples.payload

        # This engine takes a beat for each pixel that is on, and always one for the last.
        held, index = Signal(PIXELS), Signal(range(PIXELS))
        m.d.comb += [
            beat.index.eq(index),
            beat.value.eq(held[0].replicate(len(beat.value))),
            beat.last.eq(index == PIXELS - 1),
            samples.valid.eq(held[0] | (index == PIXELS - 1)),
            results.ready.eq(1),
        ]
        with m.If(samples.ready | ~samples.valid):
            m.d.sync += [held.eq(held[1:]), index.eq(index + 1)]
            with m.If(index == PIXELS - 1):
                m.d.sync += [held.eq(self.pixels), index.eq(0)]
        with m.If(results.valid):
            m.d.sync += self.leds.eq(1 << results.payload.label)
        return m


class Top(Elaboratable):
    def __init__(self, run):
        self.run = run

    def elaborate(self, platform):
        m = Module()
        m.submodules.classifier = classifier = Classifier(self.run)
        platform.add_resources(platform.break_off_pmod)
        platform.add_resources(
            Resource("pixels", n, Pins(names, dir="i", conn=("pmod", n)))
            for n, names in enumerate(["1 2 3 4 7 8 9 10", "1"])
        )

        def pins(name, number, way):
            buffer = io.Buffer(way, platform.request(name, number, dir="-"))
            m.submodules += buffer
            return getattr(buffer, way)

        switches = Cat(pins("pixels", n, "i") for n in range(2))
        m.submodules.switches = cdc.FFSynchronizer(switches, classifier.pixels)
        m.d.comb += Cat(pins("led", n, "o") for n in (2, 3, 4)).eq(classifier.leds)
        return m


if __name__ == "__main__":
    for tool in "yosys", "nextpnr-ice40", "icepack":
        os.environ[tool.upper().replace("-", "_")] = program(f"yowasp-{tool}")
    plan = ICEBreakerPlatform().build(Top(sys.argv[1]), do_build=False)
    plan.execute_local(sys.argv[2])
