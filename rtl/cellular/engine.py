"""The cellular engine: a chain of stages, each with its own instruction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import stream, wiring

from ...sim_models.cellular.shape import BAND_SHIFT, CELL, FRACTION_BITS, ROW_BITS, CellularShape
from ...sim_models.fixed import Field, bits_for
from ..blocks.pipeline import Pipeline, fired
from ..blocks.queue import Queue
from ..core import Core
from ..design import Design, check_build
from ..layout import Layout, SampleFormat, struct
from ..resources import Resources
from .encoder import ThermometerEncoder
from .stage import IN_FLIGHT, Stage, cells_waiting, clipped
from .switch import ThresholdSwitch
from .synapse import CountingSynapse, SpikingSynapse
from .window import Window

MOST_STAGES = 10
"""Enough for ``impulse`` in one pass: a flag, a first guess and eight steps."""

LUTS_A_SYNAPSE, MULTIPLIERS = 500, 4
"""What a stage takes: LUTs for each of its synapses, and multipliers for the cell's update."""


@dataclass(frozen=True)
class CellularBuild:
    """Stages in the chain, pixels in a line buffer, and the synapses' form."""

    stages: int
    line: int
    spiking: bool = False
    soft_products: bool = False

    def __post_init__(self) -> None:
        check_build(self, stages=(1, 64), line=(8, 16_384))


@dataclass(frozen=True)
class CellularLayout(Layout):
    """Also tells the host how to cut a program into passes, and a picture into tiles."""

    stages: int = 1
    line: int = 8


class CellularDesign(Design):
    engine = "cellular"
    shape: CellularShape
    build: CellularBuild

    @classmethod
    def default_build(cls, shape: CellularShape, resources: Resources | None) -> CellularBuild:
        line = 2048 - IN_FLIGHT
        if resources is None:
            return CellularBuild(2, line)  # a longer chain simulates no faster, and compiles slowly
        if resources.luts < 10_000:
            spiking = shape.length <= 32
            return CellularBuild(1, 512 // shape.radius - IN_FLIGHT, spiking, not spiking)
        blocks = resources.blocks_for(struct(CELL).size, cells_waiting(shape, line))
        blocks += resources.blocks_for(2 * shape.radius * shape.level_bits, line)
        # With most of the multipliers in use, some lie across the die from their stage, and a
        # product takes 15 ns. So the synapses are made of adders, in up to 60% of the LUTs.
        room = (
            resources.luts * 3 // 5 // (LUTS_A_SYNAPSE * shape.taps),
            resources.dsps // MULTIPLIERS,
        )
        stages = min(MOST_STAGES, *room, resources.ram_blocks // blocks - 1)
        return CellularBuild(max(stages, 1), line, soft_products=True)

    def clock_mhz(self, resources: Resources) -> float:
        return min(resources.clock_mhz, resources.product_mhz)

    @cached_property
    def layout(self) -> CellularLayout:
        build = self.build
        per_stage = (
            replace(f, count=(f.count or 1) * build.stages) for f in self.shape.instruction
        )
        width = f"A frame's width, less one. It may be up to {build.line} cells wide."
        screen = "Freeze each cell, as it enters, whose y lies in neither band."
        bands = "The low and high end of one band of y, then of the other; the ends belong to it."
        point = FRACTION_BITS - BAND_SHIFT
        return CellularLayout(
            about=(
                "A cellular neural network on thermometer-coded synapses, which filters pictures "
                "(Wen 2014). A sample is one cell. Send whole frames, row by row from the top "
                "left; each cell comes out once, in the same order, some rows later. On the way "
                f"it passes {build.stages} stages, each with its own element of every setting from "
                "`op` on. Beyond a frame's edge, the edge's cells repeat."
            ),
            settings=(
                Field("last_column", bits_for(build.line - 1), meaning=width),
                Field("last_row", ROW_BITS, meaning="A frame's height, less one."),
                Field("screen", 1, meaning=screen),
                Field("bands", point + 2, True, 4, meaning=bands, fraction_bits=point),
                *per_stage,
            ),
            counters=(),
            regions=(),
            sample=SampleFormat(CELL),
            result=CELL,
            patience=4096 + 4 * build.stages * cells_waiting(self.shape, build.line) * self.period,
            stages=build.stages,
            line=build.line,
        )

    @property
    def period(self) -> int:
        """Cycles a pixel."""
        return self.shape.length + 1 if self.build.spiking else 1

    def core(self) -> Core:
        return CellularEngine(self)

    def stage(self) -> Stage:
        shape, build = self.shape, self.build
        if build.spiking:
            return Stage(shape, build.line, SpikingSynapse(shape.length, shape.taps, encoders=True))
        synapses = CountingSynapse(shape.length, shape.taps, soft=build.soft_products)
        return Stage(shape, build.line, synapses, buffered=build.stages > 1)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        shape = self.shape
        return {
            "encoder": lambda: ThermometerEncoder(shape.length),
            "switch": ThresholdSwitch,
            "synapse": lambda: SpikingSynapse(shape.length),
            "counting-synapse": lambda: CountingSynapse(shape.length),
            "window": lambda: Window(shape.level_bits, shape.radius, self.build.line),
        }


class CellularEngine(Core):
    """Takes whole frames of cells in raster order, and gives each cell after the last stage.

    With ``screen``, a cell whose output lies in neither of the two ``bands`` is frozen on entry.
    """

    def __init__(self, design: CellularDesign) -> None:
        self.design = design
        super().__init__(design.layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, settings = self.design, self.settings
        source = self._screen(m)
        for k in range(design.build.stages):
            m.submodules[f"stage{k + 1}"] = stage = design.stage()
            wiring.connect(m, source, stage.i)
            m.d.comb += stage.last_column.eq(settings.last_column)
            m.d.comb += stage.last_row.eq(settings.last_row)
            for field in design.shape.instruction:
                own = Value.cast(settings[field.name]).word_select(k, field.bits)
                m.d.comb += Value.cast(stage.instruction[field.name]).eq(own)
            source = stage.o
        if stage.buffered:
            m.submodules.leaving = leaving = Queue(struct(CELL))
            wiring.connect(m, source, leaving.i)
            source = leaving.o
        wiring.connect(m, source, wiring.flipped(self.results))

        most = (design.build.stages + 1) * 2 * cells_waiting(design.shape, design.build.line)
        in_flight, came, left = Signal(range(most)), Signal(), Signal()
        m.d.sync += [came.eq(fired(self.samples)), left.eq(fired(self.results))]
        m.d.sync += in_flight.eq(in_flight + came - left)
        m.d.comb += self.busy.eq(came | in_flight.any())
        return m

    def _screen(self, m: Module) -> Any:
        cell, (a, b, c, d) = self.samples.payload, self.settings.bands
        screened = stream.Signature(struct(CELL)).create()
        pipeline = Pipeline(m, self.samples, **{field.name: cell[field.name] for field in CELL})
        pipeline.stage(y=clipped(cell.x).shift_right(BAND_SHIFT))
        y = pipeline["y"]
        inside = (a <= y) & (y <= b) | (c <= y) & (y <= d)
        pipeline.finish(screened)
        m.d.comb += [screened.payload[field.name].eq(pipeline[field.name]) for field in CELL]
        with m.If(self.settings.screen & ~inside):
            m.d.comb += screened.payload.frozen.eq(1)
        return screened
