"""A first-in, first-out queue on streams."""

from typing import Any

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .pipeline import fired
from .ram import Ram


class Queue(wiring.Component):
    """Holds at least ``depth`` payloads and passes one a cycle.

    ``i.ready`` and ``o.valid`` come straight from registers, so a queue also cuts timing paths.
    Depth 2 is a pair of registers with latency 1; a deeper one is a memory with latency 3.

    Members
    -------
    i : In(stream.Signature(shape))
    o : Out(stream.Signature(shape))
    """

    i: Any
    o: Any

    def __init__(self, shape: Any, depth: int = 2) -> None:
        self.width, self.depth = Shape.cast(shape).width, depth
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self.depth <= 2:
            self._registers(m)
        else:
            self._memory(m)
        return m

    def _registers(self, m: Module) -> None:
        front, spare = (Signal(self.width, reset_less=True, name=n) for n in ("front", "spare"))
        full = Signal()
        m.d.comb += [self.i.ready.eq(~full), Value.cast(self.o.payload).eq(front)]
        with m.If(~full):
            m.d.sync += spare.eq(self.i.payload)
        with m.If(~self.o.valid | self.o.ready):
            m.d.sync += [self.o.valid.eq(full | self.i.valid), full.eq(0)]
            m.d.sync += front.eq(spare)
            with m.If(~full):
                m.d.sync += front.eq(self.i.payload)
        with m.Elif(self.i.valid):
            m.d.sync += full.eq(1)

    def _memory(self, m: Module) -> None:
        bits = max(self.depth - 1, 3).bit_length()
        m.submodules.ram = ram = Ram(self.width, 2**bits, block=self.depth > 16)
        head, tail, level = Signal(bits), Signal(bits), Signal(bits + 1)
        front = Signal(self.width, reset_less=True)
        fetched = Signal()
        move = ~self.o.valid | self.o.ready
        fetch = (move | ~fetched) & level.any()
        m.d.comb += [
            self.i.ready.eq(~level[-1]),
            ram.write.eq(fired(self.i)),
            ram.write_address.eq(tail),
            ram.write_data.eq(self.i.payload),
            ram.read_address.eq(head),
            ram.read_enable.eq(move | ~fetched),
            Value.cast(self.o.payload).eq(front),
        ]
        with m.If(ram.write):
            m.d.sync += tail.eq(tail + 1)
        with m.If(fetch):
            m.d.sync += head.eq(head + 1)
        with m.If(fetch != ram.write):
            m.d.sync += level.eq(level + Mux(ram.write, 1, -1))
        with m.If(move | ~fetched):
            m.d.sync += fetched.eq(level.any())
        with m.If(move):
            m.d.sync += [self.o.valid.eq(fetched), front.eq(ram.read_data)]


class Slot(Queue):
    """A queue of one register, for a slow stream: it passes a payload every other cycle."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        front = Signal(self.width, reset_less=True)
        m.d.comb += [self.i.ready.eq(~self.o.valid), Value.cast(self.o.payload).eq(front)]
        m.d.sync += self.o.valid.eq(Mux(self.o.valid, ~self.o.ready, self.i.valid))
        with m.If(~self.o.valid):
            m.d.sync += front.eq(self.i.payload)
        return m
