"""A model of a 32 MB, 16-bit SDRAM that reports any broken rule.

It is gateware, so that the compiled simulator and cocotb run the same model. The limits
are at least those of Table 16 in the AS4C32M16SB-7's data sheet, and of LiteDRAM's tables for the
other chips fitted to ULX3S boards: MT48LC16M16, AS4C16M16 and IS42S16160.
"""

import enum
import math
from typing import Any

from amaranth import Array, Cat, ClockSignal, Instance, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..rtl.link.sdram import PINS

POWER_UP_NS, REFRESH_INTERVAL_NS = 200_000, 64e6 / 8192
T_RCD, T_RP, T_RAS, T_RC, T_RFC, T_RRD, T_WR = 21, 21, 45, 70, 70, 15, 15
T_MRD_CLOCKS = 2

# RAS#, CAS# and WE#, as the truth table prints them.
NOP, ACTIVE, READ, WRITE, PRECHARGE, REFRESH, LOAD_MODE = 7, 3, 5, 4, 2, 1, 0

CELLS = """
module sdram_cells(input clk, input [23:0] address, input [1:0] write, input [15:0] d,
                   output reg [15:0] q);
  reg [15:0] cells [0:16777215];
  always @(posedge clk) begin
    if (write[0]) cells[address][7:0] <= d[7:0];
    if (write[1]) cells[address][15:8] <= d[15:8];
    q <= cells[address];
  end
endmodule
"""
"""The storage alone is Verilog: an Amaranth memory would spell out 32 MB of initial values."""


class Violation(enum.IntEnum):
    NONE = 0
    POWER_UP = enum.auto()
    NOT_INITIALISED = enum.auto()
    MODE = enum.auto()
    BANK_STATE = enum.auto()
    T_RCD = enum.auto()
    T_RP = enum.auto()
    T_RAS = enum.auto()
    T_RC = enum.auto()
    T_RFC = enum.auto()
    T_RRD = enum.auto()
    T_WR = enum.auto()
    T_MRD = enum.auto()
    MISSED_REFRESH = enum.auto()
    BUS_CONTENTION = enum.auto()


class SdramModel(wiring.Component):
    """Burst length 1 and CAS latency 3 only; any other mode counts as a violation.

    Read data is sound for one clock, ``flight`` half cycles after the CAS latency, which stands
    for the pads and the board; at other times the bus holds its complement.

    Members
    -------
    pins : In(PINS)
    sampled : Out(data.ArrayLayout(16, 2))
    violation : Out(5)
        The first ``Violation``.
    """

    pins: Any
    sampled: Any
    violation: Signal

    def __init__(self, clock_hz: int, flight: int = 7) -> None:
        self.clock_hz, self.flight = clock_hz, flight
        super().__init__(
            {"pins": In(PINS), "sampled": Out(data.ArrayLayout(16, 2)), "violation": Out(5)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pins, banks = self.pins, range(4)
        order = ~pins.order[::-1]

        def never(condition: Any, violation: Violation) -> None:
            with m.If(condition & (self.violation == 0)):
                m.d.sync += self.violation.eq(violation)

        def within(event: Any, nanoseconds: float, least: int = 1, start: bool = False) -> Any:
            """High while less than this long has passed since ``event``."""
            cycles = max(least, math.ceil(nanoseconds * self.clock_hz / 1e9)) - 1
            left = Signal(range(cycles + 2), init=cycles * start)
            m.d.sync += left.eq(Mux(event, cycles, left - left.any()))
            return left.any()

        refreshes, ready, precharged = Signal(2), Signal(), Signal()
        opened = Signal(4)
        rows = Array(Signal(13, name=f"row{bank}") for bank in banks)
        accessing = (order == READ) | (order == WRITE)
        all_idle = (order == REFRESH) | (order == LOAD_MODE)
        never((order != NOP) & within(0, POWER_UP_NS, start=True), Violation.POWER_UP)
        never((order == ACTIVE) & ~ready | all_idle & ~precharged, Violation.NOT_INITIALISED)
        never((order == LOAD_MODE) & (pins.address != 0b011_0_000), Violation.MODE)
        never(accessing & pins.address[10] | (order == 0b110), Violation.MODE)
        never((order != NOP) & within(order == REFRESH, T_RFC), Violation.T_RFC)
        never((order != NOP) & within(order == LOAD_MODE, 0, T_MRD_CLOCKS), Violation.T_MRD)
        never((order == ACTIVE) & within(order == ACTIVE, T_RRD), Violation.T_RRD)
        fresh = within(order == REFRESH, REFRESH_INTERVAL_NS)
        never(ready & ~fresh & (order != REFRESH), Violation.MISSED_REFRESH)
        never((order == WRITE) != pins.drive, Violation.BUS_CONTENTION)
        never(pins.drive & within(order == READ, 0, 5), Violation.BUS_CONTENTION)
        for bank in banks:
            here = pins.bank == bank
            activate, write = (order == ACTIVE) & here, (order == WRITE) & here
            close = (order == PRECHARGE) & (here | pins.address[10])
            never((activate | all_idle) & opened[bank], Violation.BANK_STATE)
            never(accessing & here & ~opened[bank], Violation.BANK_STATE)
            never(accessing & here & within(activate, T_RCD), Violation.T_RCD)
            never((activate | all_idle) & within(close, T_RP), Violation.T_RP)
            never(close & within(activate, T_RAS), Violation.T_RAS)
            never(activate & within(activate, T_RC), Violation.T_RC)
            never(close & within(write, T_WR, 2), Violation.T_WR)
            with m.If(activate):
                m.d.sync += [opened[bank].eq(1), rows[bank].eq(pins.address)]
            with m.If(close):
                m.d.sync += opened[bank].eq(0)
        with m.If((order == PRECHARGE) & pins.address[10]):
            m.d.sync += precharged.eq(1)
        with m.If(order == REFRESH):
            m.d.sync += refreshes.eq(Cat(1, refreshes))
        with m.If(order == LOAD_MODE):
            m.d.sync += ready.eq(refreshes.all())

        stored, was_read = Signal(16), Signal()
        m.submodules.cells = Instance(
            "sdram_cells",
            i_clk=ClockSignal(),
            i_address=Cat(pins.address[:9], pins.bank, rows[pins.bank]),
            i_write=Mux(order == WRITE, ~pins.mask, 0),
            i_d=pins.data,
            o_q=stored,
        )
        m.d.sync += was_read.eq((order == READ) & (pins.mask == 0))
        bus = [Mux(was_read, stored, ~stored)]
        for _ in range(2 + (self.flight + 1) // 2):
            bus.append(Signal(16, name="bus"))
            m.d.sync += bus[-1].eq(bus[-2])
        m.d.comb += self.sampled.eq(Cat(bus[-1], bus[-1 - self.flight % 2]))
        return m
