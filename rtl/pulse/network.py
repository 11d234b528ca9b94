"""The pulse-programmed network's engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import wiring

from ...sim_models.fixed import Field, bits_for
from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.contest import Contest
from ..blocks.pipeline import delayed
from ..core import Core
from ..design import Design, check_build
from ..layout import Counter, Layout, SampleFormat
from ..resources import Resources
from .converter import Converter
from .crossbar import PAIR, Crossbar, conductance_region, words
from .device import DEVICE_SETTINGS, STEPS, TableDevice
from .draws import KeyedDraws
from .lists import Lists
from .programmer import Programmer
from .reader import Reader
from .trainer import Trainer

MAX_LANES = 256


@dataclass(frozen=True)
class PulseBuild:
    """Columns summed at once, and whether the programmer takes an operation every cycle."""

    lanes: int
    overlap: bool

    def __post_init__(self) -> None:
        check_build(self, lanes=(1, MAX_LANES))


class PulseDesign(Design):
    engine = "pulse"
    shape: PulseShape
    build: PulseBuild

    @classmethod
    def default_build(cls, shape: PulseShape, resources: Resources | None) -> PulseBuild:
        widest = max(shape.sizes[1:])
        if resources is None:
            most = 8 if shape.pairs < 4096 else 50
            return PulseBuild(-(-widest // -(-widest // most)), True)
        if resources.luts < 10_000:
            return PulseBuild(1, False)

        def blocks(lanes: int) -> int:
            return lanes * resources.blocks_for(PAIR.size, sum(words(shape, lanes)))

        # The other memories take up to 12 blocks, and the other multipliers 5.
        choices = range(1, min(widest, resources.dsps - 5, resources.luts // 1200) + 1)
        fitting = [n for n in choices if blocks(n) <= resources.ram_blocks - 12]
        quickest = min(fitting, key=lambda n: sum(words(shape, n)), default=None)
        return PulseBuild(quickest or min(choices, key=blocks, default=1), True)

    def clock_mhz(self, resources: Resources) -> float:
        return {"ice40": 24, "ecp5": 87.5}.get(resources.family, resources.clock_mhz)

    @property
    def lanes(self) -> int:
        return min(self.build.lanes, max(self.shape.sizes[1:]))

    @cached_property
    def layout(self) -> Layout:
        shape, depth = self.shape, len(self.shape.layers)
        label = Field("label", bits_for(shape.labels - 1))
        return Layout(
            settings=(
                Field("key", 32),
                *DEVICE_SETTINGS,
                Field("learn", 1),
                Field("trace", 1),
                Field("rule", 2),
                Field("refresh", 1),
                Field("revive", 1),
                Field("last_slot", f.SLOT_BITS),
                Field("margin", f.SCORE_BITS - 1),
                Field("refill_cap", f.REFILL_BITS),
                Field("slack", f.CODE_BITS - 1),
                Field("adc_mask", f.SCORE_BITS - 1),
                Field("adc_limit", f.SCORE_BITS - 1),
                Field("shift", f.SHIFT_BITS, count=depth),
                Field("noise", f.NOISE_BITS, count=depth),
                Field("line_rate", f.RATE_BITS, count=depth),
                Field("column_rate", f.RATE_BITS, count=depth),
            ),
            counters=(
                Counter("step", 32),
                Counter("reads", 48, bits_for(max(shape.sizes[1:]))),
                Counter("pulses"),
                Counter("erases", 36),
            ),
            regions=(conductance_region(shape, self.lanes), STEPS),
            sample=SampleFormat((label,), Field("inputs", f.LEVEL_BITS, count=shape.inputs)),
            result=(label, Field("scores", f.SCORE_BITS, signed=True, count=shape.labels)),
            patience=(1 << 20) + 4096 * shape.pairs,
        )

    def core(self) -> Core:
        return PulseEngine(self)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {
            "table-device": TableDevice,
            "converter": lambda: Converter(self.shape.sum_bits),
        }


class PulseEngine(Core):
    """One sample at a time: the forward pass, and then with ``learn`` the update.

    Learning gives no result, unless ``trace`` is set. Then every pulse, erase and end of a
    sample gives the sample's result, with the event in place of the first two scores.
    """

    def __init__(self, design: PulseDesign) -> None:
        self.design = design
        super().__init__(design.layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, settings, shape = self.design, self.settings, self.design.shape
        held = not design.build.overlap
        m.submodules.crossbar = crossbar = Crossbar(shape, design.lanes, held)
        m.submodules.converter = converter = Converter(shape.sum_bits)
        m.submodules.device = device = TableDevice(held)
        m.submodules.draws = draws = KeyedDraws()
        m.submodules.lines = lines = Lists.of_lines(shape)
        m.submodules.errors = errors = Lists.of_errors(shape)
        m.submodules.contest = contest = Contest(shape.labels, f.SCORE_BITS)
        wiring.connect(m, wiring.flipped(self.regions.conductances), crossbar.host)
        device.configure(m, settings, self.regions.steps)

        reader = Reader(shape, settings, self.samples)
        programmer = Programmer(shape, settings, design.build.overlap)
        trainer = Trainer(shape, settings, lines, errors)
        reader.build(m, crossbar, converter, draws, lines)
        programmer.build(m, crossbar, device, draws, lines, errors)
        trainer.build(m, reader, contest.o, programmer, draws)

        results, events, verdict = self.results, programmer.events, contest.o.payload
        scores = Value.cast(verdict.scores)
        first_two = Mux(settings.learn, Mux(events.valid, events.payload, 0), scores[:32])
        ending = Mux(settings.learn, trainer.done, contest.o.valid)
        silent = settings.learn & ~settings.trace
        m.d.comb += [
            draws.key.eq(settings.key),
            draws.step.eq(self.counters.step),
            contest.i.valid.eq(reader.scoring),
            contest.i.payload.score.eq(reader.score),
            contest.i.payload.label.eq(reader.label),
            contest.o.ready.eq(reader.finished),
            results.payload.eq(Cat(verdict.best, first_two, scores[32:])),
            results.valid.eq(events.valid | ending & ~silent),
            events.ready.eq(results.ready),
            reader.finished.eq(ending & (silent | results.ready)),
            self.count.step.eq(reader.finished),
            self.busy.eq(reader.working),
        ]
        counted = delayed(m, settings.rule != f.SWEEP)
        for name, step in (
            ("reads", reader.reads | programmer.read),
            ("pulses", programmer.pulse),
            ("erases", programmer.erase),
        ):
            m.d.comb += self.count[name].eq(delayed(m, Mux(counted, step, 0), reset=True))
        return m
