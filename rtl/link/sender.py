"""A stream of answer bytes, into frames for the host."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from ..layout import struct
from .crc import SerialCrc
from .protocol import (
    BOARD_HEADER,
    ESCAPE,
    ESCAPE_XOR,
    FLAG,
    HEADER_BYTES,
    HOST_HEADER,
    MAX_PAYLOAD,
)

SETTLE = 4


class Sender(wiring.Component):
    """Keeps each byte until the host says that it has it, and sends it again on request.

    A frame goes out when there are bytes to send, after each frame heard, when the board falls
    idle, and on ``heartbeat``.

    Members
    -------
    i : In(stream.Signature(8))
    o : Out(stream.Signature(8))
        To the UART.
    heard, header, expected, greeted : In
        From the receiver.
    done : In(1)
        Every command released so far is finished.
    stuck, heartbeat : In(1)
    """

    i: Any
    o: Any
    heard: Signal
    header: Any
    expected: Signal
    greeted: Signal
    done: Signal
    stuck: Signal
    heartbeat: Signal

    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "o": Out(stream.Signature(8)),
                "header": In(struct(HOST_HEADER)),
                "expected": In(8),
            }
            | {name: In(1) for name in ("heard", "greeted", "done", "stuck", "heartbeat")}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = SerialCrc()
        m.submodules.ram = ram = Ram(8, self.size)
        bits = len(ram.read_address)
        written, sent, received = Signal(bits + 2), Signal(16), Signal(16)
        serial, rewind, news = Signal(8), Signal(), Signal()

        # ``ready`` lags by two cycles, so it falls with eight bytes still free.
        used = delayed(m, (written - received)[: bits + 1], reset=True)
        m.d.sync += self.i.ready.eq(~used[bits] & ~used[3:bits].all())
        m.d.comb += [ram.write_address.eq(written), ram.write_data.eq(self.i.payload)]
        m.d.comb += [ram.write.eq(fired(self.i)), ram.read_address.eq(sent)]
        with m.If(ram.write):
            m.d.sync += written.eq(written + 1)
        pending = delayed(m, written != sent[: len(written)], reset=True)

        calm = Signal(SETTLE)
        m.d.sync += calm.eq(Cat(1, calm))
        with m.If(~self.done | pending | self.heard | rewind):
            m.d.sync += calm.eq(0)

        # The header is read live, in an order that keeps it true: the board is idle after the
        # frames that ``expected`` counts, and ``offset`` is then the end of its answers.
        status: Any = Signal(struct(BOARD_HEADER))
        m.d.comb += [
            status.serial.eq(serial),
            status.expected.eq(self.expected),
            status.idle.eq(calm[-1]),
            status.greeted.eq(self.greeted),
            status.stuck.eq(self.stuck),
            status.offset.eq(sent),
        ]
        byte, index = Signal(8), Signal(8)
        in_payload, in_crc = Signal(), Signal()
        m.d.comb += [crc.data.eq(byte), crc.unload.eq(in_crc)]
        # As with the shell's counters, an addend that is the multiplexer's select spares its LUTs.
        idle, move = Signal(), Signal()
        with m.If(move):
            m.d.sync += sent.eq(Mux(idle, received, sent + Cat(1, idle.replicate(len(sent) - 1))))
        with m.FSM():
            with m.State("idle"):
                m.d.comb += [crc.start.eq(1), idle.eq(1), move.eq(rewind)]
                m.d.sync += [index.eq(0), in_payload.eq(0), in_crc.eq(0)]
                with m.If(rewind):
                    m.d.sync += rewind.eq(0)
                with m.Elif(news | pending):
                    m.d.sync += news.eq(0)
                    m.next = "pick"
            with m.State("pick"), m.If(~crc.busy):
                m.d.sync += index.eq(index + 1)
                m.next = "stuff"
                with m.If(in_crc):
                    m.d.sync += byte.eq(crc.low)
                    with m.If(index[2]):
                        m.d.sync += self.o.payload.eq(FLAG)
                        m.next = "close"
                with m.Elif(~in_payload):
                    m.d.sync += byte.eq(status.as_value().word_select(index[:3], 8))
                    m.d.sync += in_payload.eq(index[:3] == HEADER_BYTES - 1)
                with m.Elif(pending & ~rewind & (index != HEADER_BYTES + MAX_PAYLOAD)):
                    m.d.comb += move.eq(1)
                    m.d.sync += byte.eq(ram.read_data)
                with m.Else():
                    m.d.sync += [in_crc.eq(1), index.eq(0)]
                    m.next = "pick"
            with m.State("stuff"):
                m.d.comb += crc.valid.eq(1)
                m.d.sync += self.o.payload.eq(byte)
                m.next = "send"
                with m.If((byte == FLAG) | (byte == ESCAPE)):
                    m.d.sync += self.o.payload.eq(ESCAPE)
                    m.next = "escape"
            with m.State("escape"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.d.sync += self.o.payload.eq(byte ^ ESCAPE_XOR)
                    m.next = "send"
            for state, following in ("send", "pick"), ("close", "idle"):
                with m.State(state):
                    m.d.comb += self.o.valid.eq(1)
                    with m.If(self.o.ready):
                        m.next = following

        with m.If(self.heard | self.heartbeat | calm[-2] & ~calm[-1]):
            m.d.sync += news.eq(1)
        with m.If(self.heard):
            m.d.sync += [serial.eq(self.header.serial), received.eq(self.header.received)]
            with m.If(self.header.rewind | self.header.hello):
                m.d.sync += rewind.eq(1)
        # After a hello the engine side is in reset; whatever it wrote until then is dropped.
        with m.If(delayed(m, self.heard & self.header.hello, SETTLE, reset=True)):
            m.d.sync += written.eq(0)
        return m
