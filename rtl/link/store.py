"""The sample store: a data set sent once, and presented from the board's own memory."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.arithmetic import times
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..layout import struct
from .memories import memory_ports
from .protocol import DIRECTORY_BYTES, PARAMETERS
from .shuffler import Shuffler


class Store(wiring.Component):
    """Writes bytes, reads a range back, and replays samples through their directory.

    The directory at ``start`` has the 32-bit address of each of ``stop + 1`` samples, and then
    the address of their end. Reads run up to ``prefetch`` bytes ahead of ``o``.

    Members
    -------
    parameters : In(struct(PARAMETERS))
    shuffle : In(1)
    seek, verify, replay : In(1)
        Strobes, while not ``busy``: write from ``start``; read from ``start`` up to ``stop``;
        read each sample.
    begun : Out(1)
        Strobe: a replay begins another sample.
    halt : In(1)
        Strobe, in the cycle after ``begun``: that sample is the replay's last.
    i : In(stream.Signature(8))
        Bytes to write.
    o : Out(stream.Signature(8))
    busy : Out(1)
    access, data
        To a memory with ``memory_ports``.
    """

    parameters: Any
    shuffle: Signal
    seek: Signal
    verify: Signal
    replay: Signal
    begun: Signal
    halt: Signal
    i: Any
    o: Any
    busy: Signal
    access: Any
    data: Any

    def __init__(self, size: int, prefetch: int) -> None:
        self.size, self.prefetch = size, prefetch
        super().__init__(
            {
                "parameters": In(struct(PARAMETERS)),
                "i": In(stream.Signature(8)),
                "o": Out(stream.Signature(8)),
                "begun": Out(1),
                "busy": Out(1),
            }
            | {name: In(1) for name in ("shuffle", "seek", "verify", "replay", "halt")}
            | {name: port.flip() for name, port in memory_ports(size).items()}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        access, given = self.access.payload, self.parameters
        address = access.address
        shuffler = Shuffler(len(address) - 2)
        m.submodules.shuffler = ResetInserter(self.halt)(shuffler)
        m.submodules.ahead = ahead = Queue(8, self.prefetch)
        wiring.connect(m, ahead.o, wiring.flipped(self.o))
        m.d.comb += [
            shuffler.start.eq(self.replay),
            shuffler.final.eq(given.stop),
            shuffler.key.eq(given.key),
            shuffler.shuffle.eq(self.shuffle),
            access.data.eq(self.i.payload),
            ahead.i.payload.eq(self.data.payload),
        ]
        with m.If(fired(self.access)):
            m.d.sync += address.eq(address + 1)

        owed = Signal(range(self.prefetch + 1))  # asked of the memory, not yet taken from ``o``
        unanswered = Signal(5)
        asked = fired(self.access) & ~access.write
        left = Signal.like(address)
        last = Signal()
        room = delayed(m, (owed < self.prefetch - 2) & (unanswered < 24), reset=True)
        m.d.sync += unanswered.eq(unanswered + asked - self.data.valid)
        entries = Signal(16 * DIRECTORY_BYTES, reset_less=True)
        in_directory = Signal()
        m.d.sync += owed.eq(owed + (asked & ~in_directory) - fired(self.o))
        m.d.comb += ahead.i.valid.eq(self.data.valid & ~in_directory)
        with m.If(self.data.valid & in_directory):
            m.d.sync += entries.eq(Cat(entries[8:], self.data.payload))

        with m.FSM() as fsm:
            with m.State("idle"):
                m.d.comb += [access.write.eq(1), self.access.valid.eq(self.i.valid)]
                m.d.comb += self.i.ready.eq(self.access.ready)
                with m.If(self.seek | self.verify):
                    m.d.sync += [address.eq(given.start), left.eq(given.stop)]
                with m.If(self.verify):
                    m.next = "measure"
                with m.If(shuffler.o.valid):
                    m.d.comb += [shuffler.o.ready.eq(1), self.begun.eq(1)]
                    m.d.sync += address.eq(given.start + times(shuffler.o.payload, DIRECTORY_BYTES))
                    m.d.sync += [left.eq(2 * DIRECTORY_BYTES), in_directory.eq(1)]
                    m.next = "read"
            with m.State("measure"):
                m.d.sync += left.eq(left - address)
                m.next = "begin"
            with m.State("begin"):
                m.d.sync += last.eq(left == 1)
                m.next = "read"
            with m.State("read"):
                m.d.comb += self.access.valid.eq(room)
                with m.If(fired(self.access)):
                    m.d.sync += [left.eq(left - 1), last.eq(left == 2)]
                    with m.If(last):
                        m.next = "drain"
            with m.State("drain"), m.If(unanswered == 0):
                m.next = "idle"
                with m.If(in_directory):
                    m.d.sync += [address.eq(entries[:32]), left.eq(entries[32:])]
                    m.d.sync += in_directory.eq(0)
                    m.next = "measure"
        m.d.comb += self.busy.eq(~fsm.ongoing("idle") | shuffler.busy | owed.any())
        return m
