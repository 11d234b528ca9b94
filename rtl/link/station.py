"""All of a board's logic between its pads."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.pipeline import delayed
from ..design import Design
from ..pads import pad_ports
from ..shell import Shell
from .executor import BEAT_BITS, Executor
from .memories import OnChipMemory
from .protocol import LinkBuild, identity
from .receiver import Receiver
from .sdram import PINS, SdramController
from .sender import Sender
from .store import Store
from .uart import Uart

RESET_BITS = 7
"""A hello resets the engine for 2**6 cycles, which outlasts any read of the store's memory."""
PHASE_BITS = 18
"""Of the accumulator that counts microseconds."""


class Station(wiring.Component):
    """An engine in its shell, behind the link.

    Members
    -------
    rx : In(1)
    tx : Out(1)
    alive : Out(1)
        Blinks about once a second.
    busy : Out(1)
    error : Out(1)
        The engine is stuck.
    sdram : Out(PINS)
    sdram_sampled : In(data.ArrayLayout(16, 2))
        As on ``SdramController``; unused with any other store.
    pads, sensed
        As in ``pad_ports``, for an engine with pins of its own.
    """

    rx: Signal
    tx: Signal
    alive: Signal
    busy: Signal
    error: Signal
    sdram: Any
    sdram_sampled: Any
    pads: Signal
    sensed: Signal

    def __init__(self, design: Design, link: LinkBuild) -> None:
        self.design, self.link = design, link
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "alive": Out(1),
                "busy": Out(1),
                "error": Out(1),
                "sdram": Out(PINS),
                "sdram_sampled": In(data.ArrayLayout(16, 2)),
            }
            | pad_ports(design.pads)
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        link = self.link
        m.submodules.uart = uart = Uart(link.clock_hz, link.baud)
        m.submodules.receiver = receiver = Receiver()
        m.submodules.sender = sender = Sender(link.send_bytes)
        store = None
        if link.store != "none":
            store = Store(link.store_bytes, prefetch=512 if link.store == "sdram" else 32)
        core: Any = self.design.core()
        executor = Executor(Shell(core, self.design.boot), identity(self.design, link), store)
        if self.design.pads:
            phase = Signal(PHASE_BITS + 1)
            step = min(round(2**PHASE_BITS * 1e6 / link.clock_hz), 2**PHASE_BITS)
            m.d.sync += phase.eq(phase[:-1] + step)
            m.d.comb += [self.pads.eq(core.pads), core.sensed.eq(self.sensed)]
            m.d.comb += core.microsecond.eq(phase[-1])

        resetting = Signal(RESET_BITS)
        with m.If(receiver.heard & receiver.header.hello):
            m.d.sync += resetting.eq(2**RESET_BITS - 1)
        with m.Elif(resetting[-1]):
            m.d.sync += resetting.eq(resetting - 1)
        m.submodules.executor = ResetInserter(resetting[-1])(executor)

        m.d.comb += [uart.rx.eq(self.rx), self.tx.eq(uart.tx)]
        wiring.connect(m, uart.received, receiver.i)
        wiring.connect(m, receiver.o, executor.i)
        wiring.connect(m, executor.o, sender.i)
        wiring.connect(m, sender.o, uart.send)
        for name in ("heard", "header", "expected", "greeted"):
            m.d.comb += getattr(sender, name).eq(getattr(receiver, name))

        ticks = Signal(link.clock_hz.bit_length())
        m.d.sync += ticks.eq(ticks + 1)
        beat = ticks[BEAT_BITS - 1]
        m.d.sync += executor.beat.eq(beat & ~delayed(m, beat, reset=True))
        m.d.comb += sender.heartbeat.eq(self.busy & executor.beat)
        m.d.sync += sender.done.eq(executor.done & receiver.empty)
        m.d.comb += sender.stuck.eq(executor.stuck)
        m.d.sync += Cat(self.alive, self.busy, self.error).eq(
            Cat(ticks[-1], ~executor.done, executor.stuck)
        )

        if store:
            memory: Any
            if link.store == "sdram":
                memory = SdramController(link.clock_hz)
                m.d.comb += [memory.capture.eq(executor.mode.capture), self.sdram.eq(memory.pins)]
                m.d.comb += memory.sampled.eq(self.sdram_sampled)
            else:
                memory = OnChipMemory(link.store_bytes, spram=link.store == "spram")
            m.submodules.memory = memory
            wiring.connect(m, store.access, memory.access)
            wiring.connect(m, memory.data, store.data)
        return m
