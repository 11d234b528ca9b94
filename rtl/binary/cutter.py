"""Window extraction."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import WindowedShape
from ...sim_models.fixed import Field
from ..blocks.pipeline import fired
from ..layout import SampleFormat, struct
from .lines import label_field


def grid_format(shape: WindowedShape) -> SampleFormat:
    """A beat is one row of the grid."""
    meaning = (
        f"A grid of bits: {shape.height} rows from the top, each of {shape.padded_width} bits "
        f"from the left, of which the first {shape.width} count. A beat is one row."
    )
    inputs = Field("inputs", 1, count=shape.height * shape.padded_width, meaning=meaning)
    return SampleFormat((label_field(shape.labels),), inputs, shape.padded_width)


def patch_field(shape: WindowedShape) -> Field:
    size = f"{shape.window_height} rows of {shape.window_width}"
    return Field("patch", shape.patch_bits, meaning=f"A window's bits: {size}, top left lowest.")


def patch_layout(shape: WindowedShape) -> data.StructLayout:
    return struct([patch_field(shape), label_field(shape.labels)])


class WindowCutter(wiring.Component):
    """Keeps a band of rows, and offers its windows from the left, one a cycle.

    Moving the band down takes a cycle for each new row.

    Members
    -------
    i : In(stream.Signature(struct))
        A row of ``inputs``, the sample's ``label``, and ``last`` on the bottom row.
    o : Out(stream.Signature(patch_layout))
        The windows, from left to right and then downwards.
    """

    i: Any
    o: Any

    def __init__(self, shape: WindowedShape) -> None:
        self.shape = shape
        super().__init__(
            {
                "i": In(stream.Signature(struct(grid_format(shape).beat))),
                "o": Out(stream.Signature(patch_layout(shape))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, beat = self.shape, self.i.payload
        band = [
            Signal(shape.width, reset_less=True, name=f"band{y}")
            for y in range(shape.window_height)
        ]
        taken = Signal(range(max(shape.window_height, shape.step_down, 2)))
        started, column = Signal(), Signal(range(max(shape.across, 2)))
        m.d.comb += self.i.ready.eq(~self.o.valid)
        with m.If(fired(self.i)):
            for here, below in zip(band, [*band[1:], beat.inputs], strict=True):
                m.d.sync += here.eq(below)
            m.d.sync += [taken.eq(taken + 1), self.o.payload.label.eq(beat.label)]
            with m.If(taken == Mux(started, shape.step_down - 1, shape.window_height - 1)):
                m.d.sync += [taken.eq(0), started.eq(~beat.last), self.o.valid.eq(1)]
        with m.If(fired(self.o)):
            m.d.sync += column.eq(column + 1)
            with m.If(column == shape.across - 1):
                m.d.sync += [column.eq(0), self.o.valid.eq(0)]
        lefts = range(0, shape.across * shape.step_across, shape.step_across)
        windows = [Cat(row[left : left + shape.window_width] for row in band) for left in lefts]
        m.d.comb += self.o.payload.patch.eq(Array(windows)[column])
        return m
