"""Carries out the host's commands."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue, Slot
from ..layout import struct
from ..shell import Op, Shell
from .crc import ByteCrc
from .protocol import CRC_BYTES, MODE, Command, brief_bytes
from .store import Store
from .unpacker import Unpacker

SETTLE = 6
BEAT_BITS = 16


class Executor(wiring.Component):
    """Owns a shell, and the ``store`` if there is one; the store's memory is the caller's.

    Members
    -------
    i : In(stream.Signature(8))
        Commands.
    o : Out(stream.Signature(8))
        Answers: results, read-back, checksums, and the identity.
    beat : In(1)
        Strobe, every ``2**BEAT_BITS`` cycles.
    mode : Out(struct(MODE))
    done : Out(1)
        Between commands, with nothing under way.
    stuck : Out(1)
        The engine has outlasted its layout's patience. It stays high until reset.
    """

    i: Any
    o: Any
    beat: Signal
    mode: Any
    done: Signal
    stuck: Signal

    def __init__(self, shell: Shell, identity: bytes, store: Store | None) -> None:
        self.shell, self.identity, self.store = shell, identity, store
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "o": Out(stream.Signature(8)),
                "beat": In(1),
                "mode": Out(struct(MODE)),
                "done": Out(1),
                "stuck": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.shell = shell = self.shell
        layout, store = shell.core.layout, self.store
        m.submodules.unpacker = unpacker = Unpacker(layout.sample)
        m.submodules.feed = feed = Queue(8) if store else Slot(8)
        m.submodules.crc = crc = ByteCrc()
        wiring.connect(m, feed.o, unpacker.i)
        wiring.connect(m, unpacker.o, shell.samples)
        m.d.comb += [unpacker.coded.eq(self.mode.coded), feed.i.payload.eq(self.i.payload)]

        # One register takes each byte that is to be sent, or summed, or both.
        answer, summed = stream.Signature(8).create(), Signal()
        m.d.comb += [answer.ready.eq(self.o.ready), crc.data.eq(self.o.payload)]
        m.d.sync += crc.valid.eq(summed & answer.ready)
        with m.If(answer.ready):
            m.d.sync += [self.o.payload.eq(answer.payload), self.o.valid.eq(answer.valid)]

        results, index = shell.results, Signal(range(layout.result_bytes + 1))
        unwanted = self.mode.brief & Cat(index != n for n in range(brief_bytes(layout))).all()
        m.d.comb += answer.payload.eq(Value.cast(results.payload).word_select(index, 8))
        with m.If(results.valid):
            m.d.comb += [summed.eq(1), answer.valid.eq(~self.mode.mute & ~unwanted)]
        with m.If(results.valid & answer.ready):
            m.d.sync += index.eq(index + 1)
            with m.If(index == layout.result_bytes - 1):
                m.d.comb += results.ready.eq(1)
                m.d.sync += index.eq(0)
        m.d.comb += shell.readback.ready.eq(answer.ready)
        with m.If(shell.readback.valid):
            m.d.comb += [answer.payload.eq(shell.readback.payload), answer.valid.eq(1)]

        working = shell.busy | shell.control.valid | unpacker.busy | feed.o.valid | self.o.valid
        verifying = Signal()
        if store:
            m.submodules.store = store
            working |= store.busy
            m.d.comb += [store.shuffle.eq(self.mode.shuffle), store.i.payload.eq(self.i.payload)]
            m.d.comb += store.o.ready.eq(Mux(verifying, answer.ready, feed.i.ready))
            with m.If(store.o.valid & verifying):
                m.d.comb += [answer.payload.eq(store.o.payload), summed.eq(1)]
            with m.Elif(store.o.valid):
                m.d.comb += [feed.i.payload.eq(store.o.payload), feed.i.valid.eq(1)]
        calm = Signal(SETTLE)
        m.d.sync += calm.eq(Cat(1, calm))
        with m.If(delayed(m, working, reset=True)):
            m.d.sync += calm.eq(0)

        code, count, more = Signal(4), Signal(16), Signal()
        command = delayed(m, Cat(code == known for known in Command), reset=True)
        step, letter = Signal(), Signal(8)
        # The identity is logic, not a memory, so that it needs no initial values.
        letters = [0, *reversed(self.identity)]
        place = count[: len(self.identity).bit_length()]
        for bit in range(8):
            column = Cat(Const(value >> bit & 1, 1) for value in letters)
            m.d.sync += letter[bit].eq(column.bit_select(place, 1))
        if shell.boot:
            writing = command[Command.WRITE] | command[Command.CLEAR]
            written = Signal(reset_less=True)  # No reset brings the memories back.
            m.d.sync += written.eq(written | step & writing)
            with m.If(place == 2):
                m.d.sync += letter[0].eq(written)
        m.d.sync += crc.unload.eq(0)
        with m.If(fired(shell.control)):
            m.d.sync += shell.control.valid.eq(0)
        # As with the shell's counters, an addend that is the multiplexer's select spares its LUTs.
        counting, shift = Signal(), Signal()
        with m.If(step | shift):
            less = count + counting.replicate(len(count))
            m.d.sync += count.eq(Mux(counting, less, Cat(count[8:], self.i.payload)))
            m.d.sync += more.eq(count != 1)
        with m.FSM() as fsm:
            for state, following in ("command", "low"), ("low", "high"), ("high", "wait"):
                with m.State(state):
                    m.d.comb += [self.i.ready.eq(1), shift.eq(self.i.valid)]
                    with m.If(self.i.valid):
                        m.next = following
                        if state == "command":
                            m.d.sync += [code.eq(self.i.payload), counting.eq(0)]
            with m.State("wait"), m.If(calm[-1] | command[Command.SAMPLES]):
                m.d.sync += [more.eq(count != 0), verifying.eq(command[Command.VERIFY])]
                m.next = "begin"
            with m.State("begin"):
                m.d.sync += counting.eq(1)
                m.next = "repeat"
                self._begin(m, command, count, more)
            with m.State("repeat"):
                m.next = "byte"
                with m.If(~more):
                    m.d.comb += crc.start.eq(command[Command.CHECKSUM])
                    m.next = "command"
            with m.State("byte"):
                self._byte(m, command, step, feed.i)
                with m.If(command[Command.IDENTIFY] | command[Command.CHECKSUM]):
                    m.d.comb += answer.payload.eq(Mux(command[Command.CHECKSUM], crc.low, letter))
                    m.d.comb += [answer.valid.eq(1), step.eq(answer.ready)]
                    m.d.comb += summed.eq(command[Command.CHECKSUM])
                    m.d.sync += crc.unload.eq(1)
                with m.If(step):
                    m.next = "repeat"
        if store:
            m.d.comb += store.halt.eq(delayed(m, step, reset=True) & ~more)
        m.d.comb += self.done.eq(fsm.ongoing("command") & calm[-1])

        # A starved engine is not stuck, nor is one that waits for the host to take its results.
        waited = Signal(((layout.patience >> BEAT_BITS) + 1).bit_length() + 1)
        wanted = shell.samples.valid | fsm.ongoing("wait") & shell.busy
        moved = fired(shell.samples) | results.valid | shell.readback.valid
        m.d.sync += [waited.eq(waited + self.beat), self.stuck.eq(self.stuck | waited[-1])]
        with m.If(delayed(m, ~wanted | moved, reset=True)):
            m.d.sync += waited.eq(0)
        return m

    def _order(self, m: Module, op: Op, byte: Any) -> None:
        control = self.shell.control
        m.d.sync += [control.payload.op.eq(op), control.payload.data.eq(byte), control.valid.eq(1)]

    def _begin(self, m: Module, command: Any, count: Signal, more: Signal) -> None:
        """What a command does once."""
        with m.If(command[Command.MODE]):
            m.d.sync += [self.mode.eq(count), more.eq(0)]
        with m.If(command[Command.SELECT]):
            self._order(m, Op.SELECT, count)
            m.d.sync += more.eq(0)
        for code, size in (Command.IDENTIFY, len(self.identity)), (Command.CHECKSUM, CRC_BYTES):
            with m.If(command[code]):  # Their argument is zero.
                m.d.sync += [count[n].eq(1) for n in range(len(count)) if size >> n & 1]
                m.d.sync += more.eq(1)
        if self.store:
            m.d.comb += self.store.seek.eq(command[Command.STORE])
            m.d.comb += self.store.verify.eq(command[Command.VERIFY])
            m.d.comb += self.store.replay.eq(command[Command.REPLAY])

    def _byte(self, m: Module, command: Any, step: Signal, feed: Any) -> None:
        """What a command does ``count`` times; ``step`` ends each."""
        free = ~self.shell.control.valid

        def take(ready: Any) -> None:
            m.d.comb += [self.i.ready.eq(ready), step.eq(self.i.valid & ready)]

        m.d.comb += step.eq(1)
        with m.If(command[Command.WRITE]):
            take(free)
            with m.If(self.i.valid & free):
                self._order(m, Op.WRITE, self.i.payload)
        for code, op in (Command.READ, Op.READ), (Command.CLEAR, Op.WRITE):
            with m.If(command[code]):
                m.d.comb += step.eq(free)
                with m.If(free):
                    self._order(m, op, 0)
        with m.If(command[Command.SAMPLES]):
            take(feed.ready)
            m.d.comb += feed.valid.eq(self.i.valid)
        if self.store:
            with m.If(command[Command.STORE]):
                take(self.store.i.ready)
                m.d.comb += self.store.i.valid.eq(self.i.valid)
            with m.If(command[Command.REPLAY]):
                m.d.comb += step.eq(self.store.begun | ~self.store.busy)
            with m.If(command[Command.PARAMETERS]):
                take(1)
                given = Value.cast(self.store.parameters)
                with m.If(self.i.valid):
                    m.d.sync += given.eq(Cat(given[8:], self.i.payload))
