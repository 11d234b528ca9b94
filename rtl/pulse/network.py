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
from .algorithms import MixedPrecision, TikiTaka
from .commands import CommandedTile
from .convolver import Convolver
from .crossbar import PAIR, words
from .device import TableDevice
from .layout import hand_over, network_layout
from .lists import Lists, error_port, line_port
from .programmer import Programmer
from .reader import Reader
from .readout import converter_for
from .retracer import Retracer
from .tile import Tile
from .trainer import Trainer

MAX_LANES, MAX_COPIES, USUAL_COPIES = 256, 16, 8


@dataclass(frozen=True)
class PulseBuild:
    """Columns summed at once; whether the programmer takes an operation every cycle; and the
    pools of a convolution that are read at once."""

    lanes: int
    overlap: bool
    copies: int = 1

    def __post_init__(self) -> None:
        check_build(self, lanes=(1, MAX_LANES), copies=(1, MAX_COPIES))


class PulseDesign(Design):
    engine = "pulse"
    shape: PulseShape
    build: PulseBuild

    @classmethod
    def default_build(cls, shape: PulseShape, resources: Resources | None) -> PulseBuild:
        widest = shape.widest
        if resources is None:
            most = 8 if shape.pairs < 4096 else 50
            return PulseBuild(-(-widest // -(-widest // most)), True)
        if resources.luts < 10_000:
            return PulseBuild(1, False)

        def blocks(lanes: int) -> int:
            return lanes * resources.blocks_for(PAIR.size, sum(words(shape, lanes)))

        # The other memories take up to 12 blocks, and the other multipliers 5, or 14 if physical.
        multipliers = (resources.dsps - 14) // 2 if shape.physical else resources.dsps - 5
        spare = resources.ram_blocks - 12
        if shape.algorithm:
            multipliers -= 2
            spare -= 2 + resources.blocks_for(shape.accumulator_bits, shape.pairs)
        choices = range(1, min(widest, multipliers, resources.luts // 1200) + 1)
        fitting = [n for n in choices if blocks(n) <= spare]
        quickest = min(fitting, key=lambda n: sum(words(shape, n)), default=None)
        lanes = quickest or min(choices, key=blocks, default=1)
        if not shape.convolutions:
            return PulseBuild(lanes, True)
        each = min(lanes, max(c.channels for c in shape.convolutions)) + 3 * bool(shape.tile_rows)
        maps = resources.blocks_for(f.LEVEL_BITS, shape.map_starts[-1])
        room = (multipliers - lanes) // (each + shape.physical), (spare - blocks(lanes)) // maps - 4
        copies = min(1 + max(min(room), 0), resources.luts // 10_000, USUAL_COPIES)
        return PulseBuild(lanes, True, copies)

    def clock_mhz(self, resources: Resources) -> float:
        return resources.clock_mhz if self.copies > 1 else resources.product_mhz

    @property
    def lanes(self) -> int:
        return min(self.build.lanes, self.shape.widest)

    @property
    def copies(self) -> int:
        return min(self.build.copies, max((c.pools for c in self.shape.convolutions), default=1))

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
        m.submodules.tile = tile = Tile(
            shape, design.lanes, not design.build.overlap, design.copies
        )
        m.submodules.reader = reader = Reader(shape, design.lanes, self.layout, design.copies)
        m.submodules.contest = contest = Contest(shape.labels, f.SCORE_BITS)
        m.submodules.trainer = trainer = Trainer(shape)
        m.submodules.programmer = programmer = Programmer(shape, design.build.overlap)
        m.submodules.lines = lines = Lists(line_port(shape), 3 + bool(shape.convolutions))
        m.submodules.errors = errors = Lists(error_port(shape), 2 + bool(shape.convolutions))
        for part in tile, reader, trainer, programmer:
            hand_over(m, settings, part)
        holders: list[Any] = [tile, reader]
        if shape.algorithm:
            holders.append(self._add_algorithm(m, tile, trainer, programmer))
        else:
            wiring.connect(m, trainer.passes, programmer.passes)
        for name in (region.name for region in self.layout.regions):
            holder = next(part for part in holders if name in part.signature.members)
            wiring.connect(m, wiring.flipped(getattr(self.regions, name)), getattr(holder, name))
        front: Any = reader
        reads, rekey = reader.reads | programmer.read, reader.rekey | trainer.rekey
        if shape.convolutions:
            lists = lines.users[-1], errors.users[-1]
            front = self._add_convolutions(m, tile, reader, trainer, programmer, *lists)
            m.d.comb += front.finished.eq(reader.finished)
            reads, rekey = reads | front.reads, rekey | front.rekey
        for one, other in (
            (wiring.flipped(self.samples), front.samples),
            (reader.tile, tile.read),
            (reader.scores, trainer.scores),
            (programmer.tile, tile.device),
            *zip((reader.lines, trainer.lines, programmer.lines), lines.users, strict=False),
            *zip((trainer.errors, programmer.errors), errors.users, strict=False),
        ):
            wiring.connect(m, one, other)

        results, events, verdict = self.results, programmer.events, contest.o.payload
        ending = Mux(settings.learn, trainer.done, contest.o.valid)
        silent = settings.learn & ~settings.trace if shape.trace else settings.learn
        finished = ending & (silent | results.ready)
        m.d.comb += [
            tile.step.eq(self.counters.step),
            tile.slot.eq(trainer.slot),
            tile.rekey.eq(rekey),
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
            self.count.reads.eq(delayed(m, reads, reset=True)),
            self.count.pulses.eq(delayed(m, programmer.pulse, reset=True)),
            self.count.erases.eq(delayed(m, programmer.erase, reset=True)),
            self.busy.eq(front.working),
        ]
        return m

    def _add_algorithm(
        self, m: Module, tile: Tile, trainer: Trainer, programmer: Programmer
    ) -> Any:
        shape = self.design.shape
        m.submodules.algorithm = algorithm = (TikiTaka if shape.fast else MixedPrecision)(shape)
        hand_over(m, self.settings, algorithm)
        wiring.connect(m, trainer.passes, algorithm.i)
        wiring.connect(m, algorithm.o, programmer.passes)
        if isinstance(algorithm, TikiTaka):
            wiring.connect(m, trainer.transfer, algorithm.transfer)
            wiring.connect(m, tile.device.returned, algorithm.readings)
            m.d.comb += algorithm.turns.eq(self.counters.turns)
            m.d.comb += self.count.turns.eq(algorithm.turned)
        return algorithm

    def _add_convolutions(
        self,
        m: Module,
        tile: Tile,
        reader: Reader,
        trainer: Trainer,
        programmer: Programmer,
        lines: Any,
        errors: Any,
    ) -> Convolver:
        design, shape = self.design, self.design.shape
        m.submodules.convolver = convolver = Convolver(
            shape, design.lanes, design.copies, self.layout
        )
        m.submodules.retracer = retracer = Retracer(shape)
        for one, other in (
            (convolver.accesses, reader.convolving),
            (reader.convolved, convolver.scores),
            (convolver.features, reader.samples),
            (convolver.written, retracer.written),
            (programmer.pooled_errors, retracer.arrivals),
            (trainer.retrace, retracer.retrace),
            (retracer.positions, trainer.positions),
            (retracer.lines, lines),
            (retracer.errors, errors),
        ):
            wiring.connect(m, one, other)
        m.d.comb += [
            trainer.listing.eq(retracer.listing),
            convolver.address.eq(retracer.address),
            retracer.level.eq(convolver.level),
            retracer.revive.eq(self.settings.revive),
            tile.position.eq(retracer.position),
        ]
        return convolver
