"""Choosing a board's clock, and making it."""

from typing import Any

from amaranth import ClockSignal, Const, Module, Signal, Value
from amaranth.lib import io

from ..sim_models.errors import SynloomError
from .families.family import Family, Pll

NEAR = 0.1


def crystal(platform: Any) -> Any:
    """The resource of the default clock, or of the first clock pin if that is an oscillator
    inside the FPGA: those stray by 10% or more, and a serial line bears 2%."""
    clocks = [resource for resource in platform.resources.values() if resource.clock]
    default = (resource for resource in clocks if resource.name == platform.default_clk)
    pins = (resource for resource in clocks if resource.name.startswith("clk"))
    return next(default, None) or next(pins, None)


def nearest_pll(family: Family, platform: Any, mhz: float, *, insist: bool = False) -> Pll | None:
    """The setting nearest to ``mhz``; or, if none is near, the fastest one below it.

    None stands for the pin's own clock, where no setting is within the PLL's limits.
    """
    input_hz = crystal(platform).clock.frequency
    plls = list(family.plls(input_hz, platform))
    pll = min(plls, key=lambda pll: round(abs(pll.hz - mhz * 1e6)), default=None)
    found = (pll.hz if pll else input_hz) / 1e6
    if abs(found - mhz) <= NEAR * mhz:
        return pll
    if insist:
        raise SynloomError(f"this board cannot make {mhz:g} MHz: try --clock {found:g}")
    return max((pll for pll in plls if pll.hz < mhz * 1e6), key=lambda pll: pll.hz, default=pll)


def drive_clock(m: Module, platform: Any, family: Family, pad: Any, pll: Pll | None) -> Value:
    """Clock the ``sync`` domain from the PLL, or with none from the pad; gives "locked"."""
    if pll and family.takes_pad(pad):
        source = pad.io
    else:
        m.submodules.clock_pin = pin = io.Buffer(io.Direction.Input, pad)
        source = pin.i
    if pll is None:
        m.d.comb += ClockSignal().eq(source)
        return Const(1)
    clock = Signal()
    m.d.comb += ClockSignal().eq(clock)
    return family.make_clock(m, platform, pll, source, clock)
