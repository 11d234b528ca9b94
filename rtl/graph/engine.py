"""The engine that runs a trained network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ...sim_models.graph import formats as g
from ...sim_models.graph.shape import GraphShape
from ...sim_models.pulse.formats import FULL, SCORE_BITS
from ..blocks.arithmetic import clip
from ..blocks.columns import ColumnRam
from ..blocks.contest import Contest
from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from ..blocks.spram_array import SpramArray, sprams_for
from ..core import Core
from ..design import Design, check_build
from ..layout import Layout
from ..resources import Resources
from .array import Array
from .layout import graph_layout, readout_regions
from .readout import STAGE, Readout
from .tensors import Tensors
from .walk import Schedule
from .walker import Walker, by_layer

MOST_PRODUCTS = 64
"""In a cycle, by default: with more, the readout sets the pace of most layers."""
OTHER_BLOCKS = 4
"""Block RAMs left for the link."""


@dataclass(frozen=True)
class GraphBuild:
    """The columns and the rows that are multiplied at once, and whether weights are in SPRAM."""

    lanes: int
    rows: int
    spram: bool = False

    def __post_init__(self) -> None:
        check_build(self, lanes=(1, 64))
        check_build(self, powers_of_two=True, rows=(1, 16))


class GraphDesign(Design):
    engine = "graph"
    shape: GraphShape
    build: GraphBuild

    @classmethod
    def default_build(cls, shape: GraphShape, resources: Resources | None) -> GraphBuild:
        if resources is None:
            return GraphBuild(16, 4) if shape.products > 1 << 20 else GraphBuild(4, 2)
        most = min(MOST_PRODUCTS, resources.luts // 1200)
        designs = [
            cls(shape, GraphBuild(lanes, rows, spram))
            for spram in (False, True)
            for rows in (1, 2, 4, 8)
            for lanes in (1, 2, 4, 8, 16, 32)
            if lanes * rows <= max(most, 1)
        ]
        fitting = [design for design in designs if design.fits(resources)]
        return min(fitting or designs[:1], key=lambda design: design.schedule.cycles).build

    def fits(self, resources: Resources) -> bool:
        lanes, rows = self.build.lanes, self.build.rows
        multipliers = lanes * rows + 2 + (rows + 3 if self.shape.noisy else 0)
        return (
            self.ram_blocks(resources) + OTHER_BLOCKS <= resources.ram_blocks
            and self.sprams <= resources.sprams
            and (multipliers <= resources.dsps or lanes * rows == 1)
        )

    def ram_blocks(self, resources: Resources) -> int:
        rows, regions = self.build.rows, self.layout.regions[self.build.spram :]
        bank = resources.blocks_for(g.SIGNED_LEVEL_BITS, -(-self.schedule.values // rows))
        sizes = ((r.element.bits, r.depth) for r in regions if r.name != "stages")
        return rows * bank + sum(resources.blocks_for(*size) for size in sizes)

    @property
    def sprams(self) -> int:
        weights = self.layout.region("weights")
        return sprams_for(weights.element.bits, weights.depth) if self.build.spram else 0

    def clock_mhz(self, resources: Resources) -> float:
        return resources.product_mhz

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.shape, self.build.lanes, self.build.rows)

    @cached_property
    def layout(self) -> Layout:
        return graph_layout(self.schedule)

    def core(self) -> Core:
        return GraphEngine(self)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {}


class GraphEngine(Core):
    """Stores a sample, and then runs one layer after another on a single array and readout."""

    def __init__(self, design: GraphDesign) -> None:
        self.design = design
        super().__init__(design.layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, schedule = self.design.shape, self.design.schedule
        m.submodules.walker = walker = Walker(schedule)
        m.submodules.tensors = tensors = Tensors(schedule.values, schedule.rows)
        m.submodules.array = array = Array(shape, schedule.lanes, schedule.rows)
        m.submodules.readout = readout = Readout(schedule)
        m.submodules.contest = contest = Contest(shape.labels, SCORE_BITS)
        for name in (region.name for region in readout_regions(shape)):
            wiring.connect(m, wiring.flipped(getattr(self.regions, name)), getattr(readout, name))

        layer, reads, bursts = walker.layer, walker.reads, walker.bursts
        pools, largest, digital = (
            by_layer(m, layer, (x.kind in kinds for x in shape.layers))
            for kinds in (("mean", "max"), ("max",), ("mean", "max", "sum"))
        )
        scoring = delayed(m, layer == len(shape.layers) - 1)
        lead = Tensors.LATENCY + array.latency - Readout.LEAD
        m.d.comb += [
            tensors.address.eq(reads.address),
            tensors.slots.eq(reads.slots),
            array.levels.eq(tensors.levels),
            array.slots.eq(delayed(m, reads.slots, Tensors.LATENCY)),
            array.last.eq(delayed(m, reads.last, Tensors.LATENCY, reset=True)),
            array.weights.eq(self._weights(m, reads.word)),
            array.pools.eq(pools),
            array.largest.eq(largest),
            readout.bursts.valid.eq(delayed(m, bursts.valid, lead, reset=True)),
            readout.bursts.payload.eq(delayed(m, Value.cast(bursts.payload), lead)),
            readout.sum.eq(array.sum),
            readout.power.eq(array.power),
            readout.stage.eq(self._stage(m, layer, scoring)),
            readout.pools.eq(pools),
            readout.digital.eq(digital),
            readout.key.eq(self.settings.key),
            readout.step.eq(self.counters.step),
            contest.i.valid.eq(readout.o.valid & scoring),
            contest.i.payload.score.eq(readout.o.payload),
            contest.o.ready.eq(self.results.ready),
            self.results.valid.eq(contest.o.valid),
            self.results.payload.eq(Cat(contest.o.payload.best, contest.o.payload.scores)),
            self.count.step.eq(fired(self.results)),
        ]

        samples, taking = self.samples, Signal()
        wait = Signal(Walker.SETTLING + 2)
        target = by_layer(m, layer, [*schedule.bases[1:], 0])
        m.d.comb += [samples.ready.eq(taking), walker.start.eq(wait[-1])]
        m.d.sync += [
            tensors.i.valid.eq(fired(samples) | readout.o.valid & ~scoring),
            tensors.i.payload.eq(Mux(taking, samples.payload.inputs[0], readout.o.payload)),
            tensors.seek.eq(wait[-1]),
            tensors.target.eq(target),
            array.idle.eq(wait[-1]),
            readout.rekey.eq(wait[-1] & (layer == 0)),
            wait.eq(wait << 1),
        ]
        with m.FSM():
            with m.State("seek"):
                m.d.sync += [tensors.seek.eq(1), tensors.target.eq(schedule.bases[0]), layer.eq(0)]
                m.next = "load"
            with m.State("load"):
                m.d.comb += taking.eq(1)
                with m.If(samples.valid):
                    m.d.sync += self.busy.eq(1)
                    with m.If(samples.payload.last):
                        m.d.sync += wait.eq(1)
                        m.next = "run"
            with m.State("run"):
                with m.If(readout.done & ~scoring):
                    m.d.sync += [layer.eq(layer + 1), wait.eq(1)]
                with m.If(fired(self.results)):
                    m.d.sync += self.busy.eq(0)
                    m.next = "seek"
        return m

    def _weights(self, m: Module, word: Any) -> Any:
        region = self.layout.region("weights")
        size = region.element.bits, region.depth
        ram = SpramArray(*size) if self.design.build.spram else ColumnRam(*size, staged=True)
        m.submodules.weights = ram
        wiring.connect(m, wiring.flipped(self.regions.weights), ram.host)
        m.d.comb += ram.read_address.eq(delayed(m, word, Tensors.LATENCY - ram.latency))
        return ram.read_data

    def _stage(self, m: Module, layer: Any, scoring: Any) -> Any:
        m.submodules.stages = ram = Ram(STAGE.size, len(self.design.shape.layers), block=False)
        wiring.connect(m, wiring.flipped(self.regions.stages), ram.host)
        m.d.comb += ram.read_address.eq(layer)
        loaded = STAGE(ram.read_data)
        stage: Any = Signal(STAGE, reset_less=True)
        m.d.sync += stage.eq(loaded)
        with m.If(~scoring):
            m.d.sync += [stage[end].eq(clip(loaded[end], -FULL, FULL)) for end in ("low", "high")]
        return stage
