"""Frames from the host, into a stream of command bytes."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from ..layout import struct
from .crc import SerialCrc
from .protocol import CRC_BYTES, ESCAPE, ESCAPE_XOR, FLAG, HEADER_BYTES, HOST_HEADER, RECEIVE_BYTES


class Receiver(wiring.Component):
    """Releases a frame's payload only if its CRC passes, it is next in sequence, and it fitted.

    Members
    -------
    i : In(stream.Signature(8, always_ready=True))
        From the UART, at least twelve cycles apart.
    o : Out(stream.Signature(8))
        The payloads, each exactly once.
    heard : Out(1)
        Strobe: ``header`` is that of a frame with a good CRC, released or not.
    header : Out(struct(HOST_HEADER))
    expected : Out(8)
        The next sequence number to be released.
    greeted : Out(1)
        A hello has come since reset. Until then nothing is released.
    empty : Out(1)
    """

    i: Any
    o: Any
    heard: Signal
    header: Any
    expected: Signal
    greeted: Signal
    empty: Signal

    def __init__(self, size: int = RECEIVE_BYTES) -> None:
        self.size = size
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "o": Out(stream.Signature(8)),
                "heard": Out(1),
                "header": Out(struct(HOST_HEADER)),
                "expected": Out(8),
                "greeted": Out(1),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = SerialCrc()
        m.submodules.ram = ram = Ram(8, self.size)
        byte, got, end, escaped = Signal(8), Signal(), Signal(), Signal()
        m.d.sync += [got.eq(0), end.eq(0)]
        with m.If(self.i.valid):
            raw = self.i.payload
            m.d.sync += [
                byte.eq(raw ^ Mux(escaped, ESCAPE_XOR, 0)),
                escaped.eq(raw == ESCAPE),
                end.eq(raw == FLAG),
                got.eq((raw != FLAG) & (raw != ESCAPE)),
            ]

        written, committed, read = (Signal.like(ram.read_address) for _ in range(3))
        length = Signal(HEADER_BYTES + CRC_BYTES)  # a thermometer code
        overflow, release = Signal(), Signal()
        header = Value.cast(self.header)
        following = (written + 1)[: len(written)]
        full = delayed(m, following == read)
        m.d.comb += [crc.data.eq(byte), crc.valid.eq(got), crc.start.eq(end)]
        m.d.comb += [ram.write_address.eq(written), ram.write_data.eq(byte)]
        with m.If(got):
            m.d.sync += length.eq(Cat(1, length))
            with m.If(~length[HEADER_BYTES - 1]):
                m.d.sync += header.eq(Cat(header[8:], byte))
            with m.Elif(full):
                m.d.sync += overflow.eq(1)
            with m.Else():
                m.d.comb += ram.write.eq(1)
                m.d.sync += written.eq(following)

        sound = delayed(m, crc.match_detected & length[-1])
        wanted = self.header.data & (self.header.sequence == self.expected) & self.greeted
        m.d.sync += [self.heard.eq(end & sound), release.eq(end & sound & wanted & ~overflow)]
        with m.If(end):
            m.d.sync += [length.eq(0), overflow.eq(0)]
        with m.If(release):
            m.d.sync += [committed.eq(written - CRC_BYTES), self.expected.eq(self.expected + 1)]
        with m.If(delayed(m, end, 3, reset=True)):
            m.d.sync += written.eq(committed)

        # A byte takes three cycles: fetch it, register it, offer it.
        fetched = Signal()
        m.d.comb += ram.read_address.eq(read)
        m.d.comb += self.empty.eq(read == committed)
        m.d.sync += fetched.eq(~self.empty & ~fetched & ~self.o.valid)
        with m.If(fetched):
            m.d.sync += [self.o.payload.eq(ram.read_data), self.o.valid.eq(1)]
        with m.If(fired(self.o)):
            m.d.sync += [self.o.valid.eq(0), read.eq(read + 1)]

        with m.If(self.heard & self.header.hello):
            m.d.sync += [committed.eq(0), read.eq(0), fetched.eq(0), self.o.valid.eq(0)]
            m.d.sync += [self.expected.eq(0), self.greeted.eq(1)]
        return m
