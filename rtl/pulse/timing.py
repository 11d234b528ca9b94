"""The engine of a neuron whose synapses learn from spike timing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ...sim_models.fixed import Field
from ...sim_models.pulse.formats import CODE_BITS
from ...sim_models.pulse.shape import AGE_BITS, BURST_BITS, LEAK_BITS, NEVER, TimingShape
from ..blocks.mixer import Mixer
from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from ..core import Core
from ..design import Design
from ..layout import Counter, Layout, Region, SampleFormat
from ..resources import Resources
from .device import DEVICE_SETTINGS, STEPS, TableDevice
from .timer import WINDOW, SpikeTimer

AXES = ("input",)


@dataclass(frozen=True)
class TimingBuild:
    """Nothing to choose: synapses are visited one at a time."""


class TimingDesign(Design):
    engine = "pulse"
    shape: TimingShape

    @classmethod
    def default_build(cls, shape: TimingShape, resources: Resources | None) -> TimingBuild:
        return TimingBuild()

    def clock_mhz(self, resources: Resources) -> float:
        return min(resources.clock_mhz, resources.product_mhz)

    @cached_property
    def layout(self) -> Layout:
        shape, inputs = self.shape, self.shape.inputs
        leak = "Each tick, the potential loses itself shifted down by this many bits."
        code = "A synapse's conductance; 0 is G_min and 8191 is G_max."
        age = f"Ticks since an input's last spike; it stops at {NEVER}."
        potential = "The sum that was compared with `threshold`. A spike then clears it."
        return Layout(
            about=(
                f"A leaky integrate-and-fire neuron with {inputs} synapses that always learn from "
                "spike timing. A sample is one tick, and gives one result. Reset clears the "
                "potential, and the memory of the neuron's last spike."
            ),
            settings=(
                Field("key", 32, meaning="Seeds the pulses' random draws."),
                *DEVICE_SETTINGS,
                Field("threshold", shape.threshold_bits, meaning="It fires from this potential."),
                Field("leak", LEAK_BITS, meaning=leak),
            ),
            counters=(
                Counter("reads", meaning="Input spikes, each of which reads a synapse."),
                Counter("pulses", meaning="Pulses so far, which keys their draws."),
            ),
            regions=(
                Region(
                    Field("conductances", CODE_BITS, meaning=code), (inputs,), inputs, axes=AXES
                ),
                Region(Field("ages", AGE_BITS, meaning=age), (inputs,), inputs, axes=AXES),
                WINDOW,
                STEPS,
            ),
            sample=SampleFormat(
                (Field("teach", 1, meaning="Makes the neuron fire in this tick."),),
                Field("spikes", 1, count=inputs, meaning="The inputs that spike in this tick."),
                inputs,
            ),
            result=(
                Field("fired", 1, meaning="The neuron spikes in this tick."),
                Field("potential", shape.potential_bits, meaning=potential),
            ),
            patience=4096 + inputs * 32 * 2**BURST_BITS,
        )

    def core(self) -> Core:
        return TimingEngine(self)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {"spike-timer": SpikeTimer, "table-device": TableDevice}


class TimingEngine(Core):
    """Each tick visits the synapses twice: to sum the driven ones, and to age and pulse them."""

    def __init__(self, design: TimingDesign) -> None:
        self.shape = design.shape
        super().__init__(design.layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, inputs, result = self.settings, self.shape.inputs, self.results.payload
        m.submodules.codes = codes = Ram(CODE_BITS, inputs)
        m.submodules.ages = ages = Ram(AGE_BITS, inputs)
        m.submodules.timer = timer = SpikeTimer()
        m.submodules.device = device = TableDevice(held=True)
        m.submodules.chances = chances = Mixer()
        m.submodules.identities = identities = Mixer()
        for name, port in (
            ("conductances", codes.host),
            ("ages", ages.host),
            ("window", timer.window),
        ):
            wiring.connect(m, wiring.flipped(getattr(self.regions, name)), port)
        device.configure(m, settings, self.regions.steps)

        spikes, teach, line = Signal(inputs), Signal(), Signal(range(max(inputs, 2)))
        code, age, post_age = Signal(CODE_BITS), Signal(AGE_BITS), Signal(AGE_BITS, init=NEVER)
        potential, pulse = result.potential, device.i.payload
        lost = delayed(m, potential >> settings.leak)
        m.d.comb += [
            *(
                port.eq(line)
                for ram in (codes, ages)
                for port in (ram.read_address, ram.write_address)
            ),
            codes.write_data.eq(code),
            ages.write_data.eq(age),
            timer.i.payload.interval.eq(Mux(result.fired, age, post_age)),
            timer.i.payload.late.eq(~result.fired),
            chances.i.payload.key.eq(settings.key),
            chances.i.payload.index.eq(self.counters.pulses),
            identities.i.payload.key.eq(settings.device_key),
            identities.i.payload.index.eq(line),
            identities.i.valid.eq(chances.i.valid),
            # Both draws wait in their mixers until the device has finished with them.
            chances.o.ready.eq(device.o.valid),
            identities.o.ready.eq(device.o.valid),
            pulse.code.eq(code),
            pulse.depress.eq(timer.o.payload),
            pulse.chance.eq(chances.o.payload.draw),
            pulse.own.eq(identities.o.payload.draw),
            device.o.ready.eq(1),
            timer.o.ready.eq(device.o.valid),
            self.busy.eq(~self.samples.ready),
        ]

        def older(age: Any) -> Any:
            return age + (age != NEVER)

        def next_line(again: str, after: str) -> None:
            m.d.sync += [spikes.eq(spikes.rotate_right(1)), line.eq(line + 1)]
            m.next = again
            with m.If(line == inputs - 1):
                m.d.sync += line.eq(0)
                m.next = after

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.samples.ready.eq(1)
                beat = self.samples.payload
                m.d.sync += [spikes.eq(Value.cast(beat.spikes)), teach.eq(beat.teach)]
                with m.If(self.samples.valid):
                    m.next = "leak"
            with m.State("leak"):
                m.d.sync += potential.eq(Mux(result.fired, 0, potential - lost))
                m.next = "fetch"
            with m.State("fetch"):
                m.next = "sum"
            with m.State("sum"):
                with m.If(spikes[0]):
                    m.d.sync += potential.eq(potential + codes.read_data)
                    m.d.comb += self.count.reads.eq(1)
                next_line("fetch", "fire")
            with m.State("fire"):
                fires = teach | (potential >= settings.threshold)
                m.d.sync += [result.fired.eq(fires), post_age.eq(Mux(fires, 0, older(post_age)))]
                m.next = "visit"
            with m.State("visit"):
                m.next = "age"
            with m.State("age"):
                m.d.sync += [
                    code.eq(codes.read_data),
                    age.eq(Mux(spikes[0], 0, older(ages.read_data))),
                ]
                m.next = "store"
                with m.If(result.fired | spikes[0]):
                    m.next = "time"
            with m.State("time"):
                m.d.comb += timer.i.valid.eq(1)
                m.next = "burst"
            with m.State("burst"):
                with m.If(timer.i.ready):
                    m.next = "store"
                with m.Elif(timer.o.valid):
                    m.d.comb += [chances.i.valid.eq(1), self.count.pulses.eq(1)]
                    m.next = "draw"
            with m.State("draw"):
                with m.If(chances.o.valid):
                    m.d.comb += device.i.valid.eq(1)
                    m.next = "pulse"
            with m.State("pulse"):
                with m.If(device.o.valid):
                    m.d.sync += code.eq(device.o.payload.code)
                    m.next = "burst"
            with m.State("store"):
                m.d.comb += Cat(codes.write, ages.write).eq(-1)
                next_line("visit", "report")
            with m.State("report"):
                m.d.comb += self.results.valid.eq(1)
                with m.If(fired(self.results)):
                    m.next = "idle"
        return m
