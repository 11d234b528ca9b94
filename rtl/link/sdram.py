"""A controller for 16-bit single-data-rate SDRAM."""

import enum
import math
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.pipeline import delayed
from .memories import memory_ports

COLUMN_BITS, BANK_BITS, ROW_BITS = 9, 2, 13
SDRAM_BYTES = 2 << (COLUMN_BITS + BANK_BITS + ROW_BITS)
CAS_LATENCY = 3
CAPTURES = 16
ALL_BANKS = 1 << 10


class Order(enum.IntEnum):
    """An SDRAM command as RAS, CAS and WE (lowest bit first), 1 where the pin is driven low."""

    NOP = 0b000
    ACTIVATE = 0b001
    READ = 0b010
    WRITE = 0b110
    PRECHARGE = 0b101
    REFRESH = 0b011
    SET_MODE = 0b111


@dataclass(frozen=True)
class Timing:
    """Waits in nanoseconds, each longer than the ULX3S's chips ask for."""

    power_up: float = 250_000
    precharge: float = 25
    activate: float = 25
    row_open: float = 52
    refresh: float = 90
    refresh_interval: float = 7000


PINS = data.StructLayout(
    {"order": 3, "bank": BANK_BITS, "address": ROW_BITS, "mask": 2, "data": 16, "drive": 1}
)


class SdramController(wiring.Component):
    """A byte-wide memory on SDRAM, with one row open at a time.

    Reads within a row burst at one a cycle. It initialises the chip after reset, and refreshes
    it whatever the traffic.

    Members
    -------
    access, data
        As ``memory_ports``.
    capture : In(range(CAPTURES))
        Which half cycle after a READ holds its data. The host finds it by trial.
    pins : Out(PINS)
        To the pad registers.
    sampled : In(data.ArrayLayout(16, 2))
        The data pins at the two edges of the clock, the earlier first.
    """

    access: Any
    data: Any
    capture: Signal
    pins: Any
    sampled: Any

    def __init__(self, clock_hz: int, timing: Timing | None = None) -> None:
        self.clock_hz, self.timing = clock_hz, timing or Timing()
        super().__init__(
            memory_ports(SDRAM_BYTES)
            | {
                "capture": In(range(CAPTURES)),
                "pins": Out(PINS),
                "sampled": In(data.ArrayLayout(16, 2)),
            }
        )

    def _cycles(self, nanoseconds: float) -> int:
        return max(1, math.ceil(nanoseconds * self.clock_hz / 1e9))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timing, pins = self.timing, self.pins
        held, pending, hit = Signal.like(self.access.payload), Signal(), Signal()
        column, page = held.address[1 : 1 + COLUMN_BITS], held.address[1 + COLUMN_BITS :]
        issue = Signal()
        m.d.comb += self.access.ready.eq(~pending | issue)
        with m.If(self.access.ready):
            m.d.sync += pending.eq(self.access.valid)
            with m.If(self.access.valid):
                m.d.sync += held.eq(self.access.payload)
                m.d.sync += hit.eq(hit & (self.access.payload.address[1 + COLUMN_BITS :] == page))

        first, interval = self._cycles(timing.power_up), self._cycles(timing.refresh_interval)
        timer = Signal(range(max(first, interval) + 1), init=first)
        due = Signal()
        m.d.sync += timer.eq(timer - 1)
        with m.If(timer == 0):
            m.d.sync += [timer.eq(interval - 1), due.eq(1)]

        # Waits are thermometer codes: zero in the lowest bit means that the time has passed.
        longest = max(self._cycles(timing.refresh), self._cycles(timing.row_open), CAS_LATENCY + 3)
        wait, until_close, until_write = (Signal(longest) for _ in range(3))
        m.d.sync += [code.eq(code >> 1) for code in (wait, until_close, until_write)]
        m.d.sync += [pins.order.eq(Order.NOP), pins.drive.eq(0), pins.mask.eq(0)]
        m.d.sync += pins.data.eq(held.data.replicate(2))
        refreshes = Signal(4)

        def send(order: Order, address: Any, cycles: int, following: str) -> None:
            m.d.sync += [pins.order.eq(order), pins.address.eq(address)]
            m.d.sync += wait.eq(2 ** (cycles - 1) - 1)
            m.next = following

        precharge, refresh = self._cycles(timing.precharge), self._cycles(timing.refresh)
        with m.FSM():
            with m.State("power up"):
                m.d.sync += pins.mask.eq(0b11)
                with m.If(due):
                    send(Order.PRECHARGE, ALL_BANKS, precharge, "initialise")
            with m.State("initialise"), m.If(~wait[0]):
                m.d.sync += refreshes.eq(refreshes + 1)
                with m.If(refreshes[-1]):
                    send(Order.SET_MODE, CAS_LATENCY << 4, 3, "closed")
                with m.Else():
                    send(Order.REFRESH, 0, refresh, "initialise")
            with m.State("closed"), m.If(~wait[0]):
                with m.If(due):
                    m.d.sync += due.eq(0)
                    send(Order.REFRESH, 0, refresh, "closed")
                with m.Elif(pending):
                    m.d.sync += [pins.bank.eq(page), hit.eq(1)]
                    m.d.sync += until_close.eq(2 ** (self._cycles(timing.row_open) - 1) - 1)
                    send(Order.ACTIVATE, page[BANK_BITS:], self._cycles(timing.activate), "open")
            with m.State("open"), m.If(~wait[0]):
                with m.If(due | ~hit):
                    with m.If(~until_close[0]):
                        send(Order.PRECHARGE, ALL_BANKS, precharge, "closed")
                with m.Elif(pending & ~held.write):
                    m.d.comb += issue.eq(1)
                    m.d.sync += until_write.eq(2 ** (CAS_LATENCY + 2) - 1)
                    send(Order.READ, column, 1, "open")
                with m.Elif(pending & ~until_write[0]):
                    m.d.comb += issue.eq(1)
                    m.d.sync += [pins.drive.eq(1), pins.mask.eq(Mux(held.address[0], 0b01, 0b10))]
                    # Write recovery: two clocks and one to spare before the row closes.
                    m.d.sync += until_close.eq(until_close >> 1 | Const(0b11))
                    send(Order.WRITE, column, 1, "open")

        reads, upper = Signal(CAPTURES // 2), Signal(CAPTURES // 2)
        m.d.sync += reads.eq(Cat(delayed(m, issue & ~held.write, CAS_LATENCY, reset=True), reads))
        m.d.sync += upper.eq(Cat(delayed(m, held.address[0], CAS_LATENCY), upper))
        word = delayed(m, Mux(self.capture[0], self.sampled[1], self.sampled[0]))
        m.d.sync += self.data.valid.eq(reads.bit_select(self.capture[1:], 1))
        m.d.sync += self.data.payload.eq(word.word_select(upper.bit_select(self.capture[1:], 1), 8))
        return m
