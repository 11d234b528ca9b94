"""The top level: a ``Station`` with a board's clock, pins and LEDs."""

from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Elaboratable, Module, ResetSignal, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from ..rtl.link.station import Station
from .clocks import drive_clock
from .fitting import Fitting
from .pins import Pins

RESET_BITS = 8
"""Reset lasts 2**7 cycles past PLL lock; iCE40 block RAM is not ready for 3 µs after loading."""


class Top(Elaboratable):
    def __init__(self, fitting: Fitting, pins: Pins) -> None:
        self.fitting, self.pins = fitting, pins

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fitting, pins = self.fitting, self.pins
        m.domains.sync = ClockDomain()
        m.domains.boot = ClockDomain(reset_less=True, local=True)
        m.d.comb += ClockSignal("boot").eq(ClockSignal())
        steady, age = Signal(), Signal(RESET_BITS)
        locked = drive_clock(m, platform, fitting.board.family, pins.clock, fitting.pll)
        m.submodules.lock = FFSynchronizer(locked, steady, o_domain="boot")
        with m.If(~steady):
            m.d.boot += age.eq(0)
        with m.Elif(~age[-1]):
            m.d.boot += age.eq(age + 1)
        reset = Signal(init=1)
        m.d.boot += reset.eq(~age[-1])
        m.d.comb += ResetSignal().eq(reset)

        m.submodules.station = station = Station(fitting.design, fitting.link)
        m.submodules.rx = rx = io.Buffer(io.Direction.Input, pins.uart.rx)
        m.d.comb += station.rx.eq(rx.i)
        lights: list[Any] = [station.alive, station.busy, station.error]
        if len(pins.leds) < 3:
            lights = [station.error, station.alive | station.busy][2 - len(pins.leds) :]
        outputs = [(pins.uart.tx, station.tx), *zip(pins.leds, lights, strict=True)]
        for number, (pad, value) in enumerate(outputs):
            m.submodules[f"output{number}"] = buffer = io.Buffer(io.Direction.Output, pad)
            m.d.comb += buffer.o.eq(value)
        # An output that is never enabled keeps its pad, and so the pull-up in its constraints.
        for number, pad in enumerate(pins.pulled_up):
            m.submodules[f"pulled_up{number}"] = buffer = io.Buffer(io.Direction.Output, pad)
            m.d.comb += [buffer.o.eq(1), buffer.oe.eq(0)]
        if pins.pads:
            self._pads(m, station)
        if pins.sdram:
            self._sdram(m, pins.sdram, station)
        return m

    def _pads(self, m: Module, station: Station) -> None:
        driven, sensed = [], []
        for pad, port in zip(self.fitting.design.pads, self.pins.pads, strict=True):
            buffer = io.Buffer(io.Direction.Input if pad.is_input else io.Direction.Output, port)
            m.submodules[pad.name] = buffer
            if pad.is_input:
                sensed.append(buffer.i)
            else:
                driven.append(buffer.o)
        m.d.comb += [Cat(driven).eq(station.pads), station.sensed.eq(Cat(sensed))]

    def _sdram(self, m: Module, pads: Any, station: Station) -> None:
        """Every pin is registered in its pad. The chip's clock is inverted, so that it samples
        in the middle of each cycle."""
        pins = station.sdram
        ddr: Any = io.DDRBuffer
        m.submodules.sdram_clock = clock = ddr("o", pads.clk)
        m.submodules.sdram_data = both = ddr("io", pads.dq)
        m.submodules.sdram_orders = orders = ddr(
            "o", pads.ras + pads.cas + pads.we + pads.ba + pads.a + pads.dqm + pads.cs + pads.clk_en
        )
        m.d.comb += [
            clock.o.eq(0b10),
            orders.o.eq(Cat(pins.order, pins.bank, pins.address, pins.mask, 1, 1).replicate(2)),
            both.o.eq(pins.data.replicate(2)),
            both.oe.eq(pins.drive),
            station.sdram_sampled.eq(both.i),
        ]
