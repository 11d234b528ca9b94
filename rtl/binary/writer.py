"""The paper's stochastic row writes."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import RATE_BITS, ROW_ADDRESS, ROW_BITS
from ...sim_models.fixed import Field
from ..blocks.arithmetic import times
from ..blocks.mixer import Mixer
from ..blocks.pipeline import Pipeline, fired
from ..layout import index_field, struct
from .lines import line_layout


class RowWriter(wiring.Component):
    """Draws a sample's two rows and its write vector, and names the cells to write.

    Choosing the rows takes about 70 cycles; after that it takes a line a cycle, and offers two
    writes for each line that is drawn.

    Members
    -------
    i : In(stream.Signature(line_layout))
        A sample's lines that are not zero, in rising order, and always its final line.
    key, step : In(32)
        The random stream and this sample's place in it.
    rate : In(RATE_BITS + 1)
        γ for an input code of 1, in units of 2**-16.
    bucket : In(range(rows))
        Rows in a bucket.
    o : Out(stream.Signature(struct))
        ``line`` and ``row``; ``potentiate`` for the label's row, then not for the other.
    step_key : Out(32)
        The key of the draws for the sample on ``o``.
    done : Out(1)
        High for a cycle after a sample's last write; ``step`` is read two cycles later or more.
    """

    i: Any
    key: Signal
    step: Signal
    rate: Signal
    bucket: Signal
    o: Any
    step_key: Signal
    done: Signal

    def __init__(self, lines: int, bits: int, labels: int, rows: int) -> None:
        self.labels = labels
        write = (
            index_field("line", lines, "The line of the cell to write."),
            index_field("row", rows, "Its row."),
            Field("potentiate", 1, meaning="1 to set G+ and clear G−; 0 for the opposite."),
        )
        super().__init__(
            {
                "i": In(stream.Signature(line_layout(lines, bits, labels))),
                "key": In(32),
                "step": In(32),
                "rate": In(RATE_BITS + 1),
                "bucket": In(range(rows)),
                "o": Out(stream.Signature(struct(write))),
                "step_key": Out(32),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, write = self.i.payload, self.o.payload
        tag = data.StructLayout({"index": len(line.index), "value": len(line.value), "last": 1})
        m.submodules.mixer = mixer = Mixer(tag)
        request, draw = mixer.i.payload, mixer.o.payload.draw
        step_key = Signal(32, reset_less=True)
        m.d.comb += [request.tag[name].eq(line[name]) for name, _ in tag]
        m.d.comb += [request.key.eq(step_key), request.index.eq(line.index)]
        m.d.comb += self.step_key.eq(step_key)

        drawn = stream.Signature(0).create()
        hits = stream.Signature(0).create()
        came = mixer.o.payload.tag
        pipeline = Pipeline(m, drawn, line=came.index, last=came.last)
        pipeline.stage(chance=draw[-RATE_BITS:], limit=self.rate * came.value)
        pipeline.stage(hit=pipeline["chance"] < pipeline["limit"])
        pipeline.finish(hits)

        # row = (draw × candidates) >> ROW_BITS, by one add and shift a cycle. The draw waits at
        # the mixer's output meanwhile.
        inside, outside, first, candidates = (Signal.like(write.row) for _ in range(4))
        second, labels_left = Signal(), Signal.like(line.label)
        bit, addend = Signal(range(ROW_BITS + 2)), Signal.like(write.row)
        taken_all = Signal()
        m.d.comb += [
            write.line.eq(pipeline["line"]),
            write.row.eq(Mux(second, outside, inside)),
            write.potentiate.eq(~second),
        ]
        m.d.sync += self.done.eq(0)

        with m.FSM():
            with m.State("idle"), m.If(self.i.valid & ~self.done):
                m.d.sync += [labels_left.eq(line.label), first.eq(0), step_key.eq(self.key)]
                m.next = "find bucket"
            with m.State("find bucket"):
                m.next = "ask key"
                with m.If(labels_left != 0):
                    m.d.sync += [first.eq(first + self.bucket), labels_left.eq(labels_left - 1)]
                    m.next = "find bucket"
            with m.State("ask key"):
                m.d.comb += [request.index.eq(self.step), mixer.i.valid.eq(1)]
                m.next = "take key"
            with m.State("take key"):
                m.d.comb += mixer.o.ready.eq(1)
                with m.If(mixer.o.valid):
                    m.d.sync += step_key.eq(draw)
                    m.next = "ask row"
            with m.State("ask row"):
                m.d.comb += [request.index.eq(ROW_ADDRESS | second), mixer.i.valid.eq(1)]
                others = times(self.bucket, self.labels - 1)
                m.d.sync += candidates.eq(Mux(second, others, self.bucket))
                m.d.sync += [outside.eq(0), addend.eq(0), bit.eq(0)]
                m.next = "scale"
            with m.State("scale"), m.If(mixer.o.valid):
                m.d.sync += addend.eq(Mux(draw.bit_select(bit, 1), candidates, 0))
                m.d.sync += [outside.eq((outside + addend) >> 1), bit.eq(bit + 1)]
                with m.If(bit == ROW_BITS):
                    m.next = "place"
            with m.State("place"):
                m.d.comb += mixer.o.ready.eq(1)
                m.d.sync += [second.eq(~second), taken_all.eq(0)]
                with m.If(second):
                    with m.If(outside >= first):
                        m.d.sync += outside.eq(outside + self.bucket)
                    m.next = "write"
                with m.Else():
                    m.d.sync += inside.eq(first + outside)
                    m.next = "ask row"
            with m.State("write"):
                m.d.comb += [
                    mixer.i.valid.eq(self.i.valid & ~taken_all),
                    self.i.ready.eq(mixer.i.ready & ~taken_all),
                    drawn.valid.eq(mixer.o.valid),
                    mixer.o.ready.eq(drawn.ready),
                    self.o.valid.eq(hits.valid & pipeline["hit"]),
                ]
                with m.If(fired(self.i) & line.last):
                    m.d.sync += taken_all.eq(1)
                with m.If(fired(self.o)):
                    m.d.sync += second.eq(~second)
                m.d.comb += hits.ready.eq(~pipeline["hit"] | second & self.o.ready)
                with m.If(fired(hits) & pipeline["last"]):
                    m.d.sync += self.done.eq(1)
                    m.next = "idle"
        return m
