"""The pulse-programmed network's engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.contest import Contest
from ..blocks.pipeline import delayed
from ..core import Core
from ..design import Design, check_build
from ..layout import Layout
from ..resources import Resources
from .commands import CommandedTile
from .crossbar import PAIR, words
from .device import TableDevice
from .layout import hand_over, network_layout
from .lists import Lists, error_port, line_port
from .programmer import Programmer
from .reader import Reader
from .readout import converter_for
from .tile import Tile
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

        # The other memories take up to 12 blocks, and the other multipliers 5, or 14 if physical.
        multipliers = (resources.dsps - 14) // 2 if shape.physical else resources.dsps - 5
        choices = range(1, min(widest, multipliers, resources.luts // 1200) + 1)
        fitting = [n for n in choices if blocks(n) <= resources.ram_blocks - 12]
        quickest = min(fitting, key=lambda n: sum(words(shape, n)), default=None)
        return PulseBuild(quickest or min(choices, key=blocks, default=1), True)

    def clock_mhz(self, resources: Resources) -> float:
        return resources.product_mhz

    @property
    def lanes(self) -> int:
        return min(self.build.lanes, max(self.shape.sizes[1:]))

    @cached_property
    def layout(self) -> Layout:
        return network_layout(self.shape, self.lanes)

    def core(self) -> Core:
        return PulseEngine(self)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {
            "tile": lambda: CommandedTile(self.shape, self.lanes),
            "table-device": lambda: TableDevice(ends=self.shape.ends),
            "converter": lambda: converter_for(self.shape),
        }


class PulseEngine(Core):
    """One sample at a time: the forward pass, and then with ``learn`` the update.

    Learning gives no result, unless ``trace`` is set. Then every pulse, erase and end of a
    sample gives the sample's result, with its ``event``.
    """

    def __init__(self, design: PulseDesign) -> None:
        self.design = design
        super().__init__(design.layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, settings, shape = self.design, self.settings, self.design.shape
        m.submodules.tile = tile = Tile(shape, design.lanes, held=not design.build.overlap)
        m.submodules.reader = reader = Reader(shape, design.lanes, self.layout)
        m.submodules.contest = contest = Contest(shape.labels, f.SCORE_BITS)
        m.submodules.trainer = trainer = Trainer(shape)
        m.submodules.programmer = programmer = Programmer(shape, design.build.overlap)
        m.submodules.lines = lines = Lists(line_port(shape), 3)
        m.submodules.errors = errors = Lists(error_port(shape), 2)
        for part in tile, reader, trainer, programmer:
            hand_over(m, settings, part)
        for name in (region.name for region in self.layout.regions):
            holder = tile if name in tile.signature.members else reader
            wiring.connect(m, wiring.flipped(getattr(self.regions, name)), getattr(holder, name))
        for one, other in (
            (wiring.flipped(self.samples), reader.samples),
            (reader.tile, tile.read),
            (reader.scores, trainer.scores),
            (trainer.passes, programmer.passes),
            (programmer.tile, tile.device),
            *zip((reader.lines, trainer.lines, programmer.lines), lines.users, strict=True),
            *zip((trainer.errors, programmer.errors), errors.users, strict=True),
        ):
            wiring.connect(m, one, other)

        results, events, verdict = self.results, programmer.events, contest.o.payload
        ending = Mux(settings.learn, trainer.done, contest.o.valid)
        silent = settings.learn & ~settings.trace if shape.trace else settings.learn
        finished = ending & (silent | results.ready)
        m.d.comb += [
            tile.step.eq(self.counters.step),
            tile.slot.eq(trainer.slot),
            tile.rekey.eq(reader.rekey | trainer.rekey),
            reader.keyed.eq(tile.keyed),
            reader.finished.eq(finished),
            contest.i.valid.eq(reader.scores.valid),
            contest.i.payload.score.eq(reader.scores.payload.score),
            contest.i.payload.label.eq(reader.label),
            contest.o.ready.eq(finished),
            trainer.keyed.eq(tile.keyed),
            trainer.label.eq(reader.label),
            trainer.judged.eq(contest.o.valid),
            *(trainer.verdict[name].eq(verdict[name]) for name, _ in trainer.verdict.shape()),
            trainer.finished.eq(finished),
            results.payload.eq(
                Cat(verdict.best, verdict.scores, Mux(events.valid, events.payload, 0))
            ),
            results.valid.eq(events.valid | ending & ~silent),
            events.ready.eq(results.ready),
            self.count.step.eq(finished),
            self.count.reads.eq(delayed(m, reader.reads | programmer.read, reset=True)),
            self.count.pulses.eq(delayed(m, programmer.pulse, reset=True)),
            self.count.erases.eq(delayed(m, programmer.erase, reset=True)),
            self.busy.eq(reader.working),
        ]
        return m
