"""The thresholding neuron, and what follows it: the next network's input, or class scores."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import NetworkShape
from ...sim_models.fixed import Field
from ..blocks.pipeline import Pipeline, fired
from ..blocks.queue import Queue
from ..layout import index_field, struct
from .lines import line_layout
from .ranker import Ranker


def excess_layout(shape: NetworkShape) -> data.StructLayout:
    bits = shape.sum_bits
    return struct(
        [
            Field("z", bits, signed=True, meaning="The row's sum."),
            Field("excess", bits, meaning="max(0, z − z_c)."),
            Field("span", bits, meaning="The sample's largest z, less z_c."),
            index_field("row", shape.rows, "The row."),
            Field("last", 1, meaning="1 on a sample's final row."),
        ]
    )


class Neuron(wiring.Component):
    """Holds a sample's row sums until z_c is known, then gives each one's excess over it.

    z_c is the n-th largest sum, where a bucket has n rows.

    Members
    -------
    i : In(stream.Signature(signed(sum_bits)))
        z, from row 0 up.
    o : Out(stream.Signature(excess_layout))
        One for each row, in the same order.
    """

    i: Any
    o: Any

    def __init__(self, shape: NetworkShape, compare_lanes: int) -> None:
        self.shape, self.compare_lanes = shape, compare_lanes
        super().__init__(
            {
                "i": In(stream.Signature(signed(shape.sum_bits))),
                "o": Out(stream.Signature(excess_layout(shape))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, bits = self.shape, self.shape.sum_bits
        m.submodules.ranker = ranker = Ranker(bits, shape.rows, shape.bucket, self.compare_lanes)
        m.submodules.sums = sums = Queue(signed(bits), 2 * shape.rows)
        m.d.comb += self.i.ready.eq(ranker.i.ready & sums.i.ready)
        for sink, other in (ranker.i, sums.i), (sums.i, ranker.i):
            m.d.comb += [sink.payload.eq(self.i.payload), sink.valid.eq(self.i.valid & other.ready)]

        critical, span = Signal(signed(bits)), Signal(bits)
        known, row, last = Signal(), Signal(range(shape.rows)), Signal()
        found = ranker.o.payload
        m.d.comb += ranker.o.ready.eq(~known)
        with m.If(fired(ranker.o)):
            m.d.sync += [critical.eq(found.critical), span.eq(found.largest - found.critical)]
            m.d.sync += [known.eq(1), row.eq(0), last.eq(0)]
        source = stream.Signature(0).create()
        m.d.comb += [source.valid.eq(sums.o.valid & known), sums.o.ready.eq(source.ready & known)]
        with m.If(fired(source)):
            m.d.sync += [row.eq(row + 1), last.eq(row == shape.rows - 2), known.eq(~last)]

        pipeline = Pipeline(m, source, z=sums.o.payload, span=span, row=row, last=last)
        difference = sums.o.payload - critical
        pipeline.stage(excess=Mux(difference[-1], 0, difference[:bits]))
        pipeline.finish(self.o)
        m.d.comb += [self.o.payload[name].eq(pipeline[name]) for name, _ in excess_layout(shape)]
        return m


class Normaliser(wiring.Component):
    """Turns a neuron's output into the next network's active lines.

    The value is excess / span in ``bits`` bits, rounded down and saturated; zeros are dropped.

    Members
    -------
    i : In(stream.Signature(excess_layout))
    label : In(range(labels))
        Of the sample on ``i``.
    o : Out(stream.Signature(line_layout))
    """

    i: Any
    label: Signal
    o: Any

    def __init__(self, shape: NetworkShape, bits: int) -> None:
        self.bits = bits
        super().__init__(
            {
                "i": In(stream.Signature(excess_layout(shape))),
                "label": In(range(shape.labels)),
                "o": Out(stream.Signature(line_layout(shape.rows, bits, shape.labels))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        row = self.i.payload
        pipeline = Pipeline(
            m, self.i, label=self.label, index=row.row, last=row.last, span=row.span
        )
        rest, value = row.excess, Const(0, 0)
        for _ in range(self.bits):
            # Restoring division, with 0 / 0 taken as 0.
            span, doubled = pipeline["span"], rest << 1
            difference = doubled - span
            fits = ~difference[-1] & span.any()
            pipeline.stage(rest=Mux(fits, difference, doubled)[: len(span)], value=Cat(fits, value))
            rest, value = pipeline["rest"], pipeline["value"]
        pipeline.finish(self.o, keep=value.any() | pipeline["last"])
        m.d.comb += [self.o.payload[n].eq(pipeline[n]) for n, _ in self.o.payload.shape()]
        return m


class BucketSummer(wiring.Component):
    """Adds up each bucket's rows into its class score.

    Members
    -------
    i : In(stream.Signature(excess_layout))
    raw : In(1)
        Sum z itself, not its excess.
    o : Out(stream.Signature(signed(score_bits)))
        From class 0 up.
    """

    i: Any
    raw: Signal
    o: Any

    def __init__(self, shape: NetworkShape, score_bits: int) -> None:
        self.bucket = shape.bucket
        super().__init__(
            {
                "i": In(stream.Signature(excess_layout(shape))),
                "raw": In(1),
                "o": Out(stream.Signature(signed(score_bits))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        row, total = self.i.payload, self.o.payload
        added = Signal(range(self.bucket + 1))
        m.d.comb += self.i.ready.eq(~self.o.valid)
        with m.If(fired(self.i)):
            m.d.sync += [total.eq(total + Mux(self.raw, row.z, row.excess)), added.eq(added + 1)]
            m.d.sync += self.o.valid.eq(added == self.bucket - 1)
        with m.If(fired(self.o)):
            m.d.sync += [total.eq(0), added.eq(0), self.o.valid.eq(0)]
        return m
