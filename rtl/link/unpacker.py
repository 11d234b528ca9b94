"""Samples as they travel, into beats for the engine."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ..blocks.pipeline import fired
from ..layout import SampleFormat, byte_count, struct


class Unpacker(wiring.Component):
    """A sample travels as its scalars, padded to a byte, and then its packed vector.

    If ``coded``, a zero byte of the vector is followed by the number of zero bytes after it that
    are left out. It takes a byte a cycle, and a sparse vector skips such a run in two.

    Members
    -------
    i : In(stream.Signature(8))
    coded : In(1)
    o : Out(stream.Signature(struct(sample.beat)))
    busy : Out(1)
        It holds a beat, or a byte of one.
    """

    i: Any
    coded: Signal
    o: Any
    busy: Signal

    def __init__(self, sample: SampleFormat) -> None:
        self.sample = sample
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "coded": In(1),
                "o": Out(stream.Signature(struct(sample.beat))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        vector, beat = self.sample.vector, Value.cast(self.o.payload)
        scalar_bits = sum(field.bits for field in self.sample.scalars)
        scalar_bytes = byte_count(scalar_bits)
        scalars = Signal(8 * scalar_bytes, reset_less=True)
        taken = Signal(range(scalar_bytes + 1))
        in_vector = taken == scalar_bytes
        m.d.comb += beat[:scalar_bits].eq(scalars)
        with m.If(fired(self.o)):
            m.d.sync += self.o.valid.eq(0)

        holding = Signal()
        m.d.comb += self.busy.eq(holding | self.o.valid)
        with m.If(~in_vector):
            m.d.comb += self.i.ready.eq(~self.busy)
            with m.If(fired(self.i)):
                m.d.sync += [scalars.eq(Cat(scalars[8:], self.i.payload)), taken.eq(taken + 1)]
                if vector is None:
                    with m.If(taken == scalar_bytes - 1):
                        m.d.sync += [taken.eq(0), self.o.valid.eq(1)]
        if vector is None:
            return m

        size = byte_count(vector.bits)
        item = data.StructLayout({"byte": 8, "position": range(size + 1), "last": 1})
        items = stream.Signature(item).create()
        self._expand(m, in_vector, items, size)
        with m.If(fired(items) & items.payload.last):
            m.d.sync += taken.eq(0)
        if self.sample.lanes:
            self._dense(m, items, vector, holding)
        else:
            self._sparse(m, items, vector, holding)
        return m

    def _expand(self, m: Module, in_vector: Value, items: Any, size: int) -> None:
        """The vector's bytes with their positions; a sparse one gets only a run's last zero."""
        item, byte = items.payload, self.i.payload
        counting, zeros = Signal(), Signal()
        left = Signal(8)
        m.d.comb += [item.byte.eq(Mux(zeros, 0, byte)), item.last.eq(item.position == size - 1)]
        with m.If(fired(items)):
            m.d.sync += item.position.eq(Mux(item.last, 0, item.position + 1))
        with m.If(zeros):
            m.d.comb += items.valid.eq(1)
            with m.If(items.ready):
                m.d.sync += [zeros.eq(left != 0), left.eq(left - 1)]
        with m.Elif(in_vector & counting):
            m.d.comb += self.i.ready.eq(1)
            with m.If(self.i.valid):
                m.d.sync += [counting.eq(0), zeros.eq(1), left.eq(byte)]
                if not self.sample.lanes:
                    m.d.sync += [left.eq(0), item.position.eq(item.position + byte)]
        with m.Elif(in_vector & self.coded & (byte == 0)):
            m.d.comb += self.i.ready.eq(1)
            m.d.sync += counting.eq(self.i.valid)
        with m.Elif(in_vector):
            m.d.comb += [items.valid.eq(self.i.valid), self.i.ready.eq(items.ready)]

    def _dense(self, m: Module, items: Any, vector: Field, padding: Signal) -> None:
        size = byte_count(vector.width * (self.sample.lanes or 1))
        word, filled = Signal(8 * size, reset_less=True), Signal(range(size + 1))
        m.d.comb += Value.cast(self.o.payload[vector.name]).eq(word)
        m.d.comb += items.ready.eq(~self.o.valid & ~padding)
        with m.If(fired(items)):
            m.d.sync += [self.o.payload.last.eq(items.payload.last), padding.eq(items.payload.last)]
        with m.If(fired(items) | padding):
            m.d.sync += word.eq(Cat(word[8:], Mux(padding, 0, items.payload.byte)))
            m.d.sync += filled.eq(filled + 1)
            with m.If(filled == size - 1):
                m.d.sync += [filled.eq(0), padding.eq(0), self.o.valid.eq(1)]

    def _sparse(self, m: Module, items: Any, vector: Field, holding: Signal) -> None:
        width, item, beat = vector.width, items.payload, self.o.payload
        per_byte = 8 // width
        held = Signal.like(item, reset_less=True)
        unsent = Signal(per_byte)
        lowest = Cat(unsent[n] & ~unsent[:n].any() for n in range(per_byte))
        rest = unsent & ~lowest
        free = ~self.o.valid | self.o.ready
        m.d.comb += [holding.eq(unsent.any()), items.ready.eq(~holding | free & ~rest.any())]
        with m.If(holding & free):
            lane = Signal(range(per_byte)) if per_byte > 1 else Const(0, 0)
            for n in range(per_byte):
                with m.If(lowest[n]):
                    m.d.sync += beat.value.eq(held.byte.word_select(n, width))
                    if per_byte > 1:
                        m.d.comb += lane.eq(n)
            m.d.sync += [beat.index.eq(Cat(lane, held.position)), unsent.eq(rest)]
            m.d.sync += [beat.last.eq(held.last & ~rest.any()), self.o.valid.eq(1)]
        with m.If(fired(items)):
            present = Cat(item.byte.word_select(n, width).any() for n in range(per_byte))
            final = item.last << (((vector.count or 1) - 1) % per_byte)
            m.d.sync += [held.eq(item), unsent.eq(present | final)]
