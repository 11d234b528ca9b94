"""All that differs between one kind of FPGA and another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, ClockSignal, Const, Module, Signal, Value

from ...rtl.resources import Resources

BLOCKS_9K = ((36, 256), (18, 512), (9, 1024), (4, 2048), (2, 4096), (1, 8192))
BLOCKS_18K = tuple((width, 2 * depth) for width, depth in BLOCKS_9K)

Utilization = dict[str, dict[str, int]]
"""``used`` and ``available``, for each resource."""


@dataclass(frozen=True)
class Pll:
    """The clock is the input ÷ ``pre`` × ``feedback`` ÷ ``post``."""

    input_hz: float
    pre: int
    feedback: int
    post: int

    @property
    def compared_hz(self) -> float:
        return self.input_hz / self.pre

    @property
    def vco_hz(self) -> float:
        return self.compared_hz * self.feedback

    @property
    def hz(self) -> float:
        return self.vco_hz / self.post


@dataclass(frozen=True)
class VendorReport:
    """``slack_ns`` is the worst of setup; ``met`` covers hold and pulse widths too."""

    utilization: Utilization
    slack_ns: float
    met: bool
    log: Path


@dataclass(frozen=True)
class CellTiming:
    """A cell's delays: from the clock to its ``output``, if a register inside drives that;
    from each input to a register inside; and from each input straight to the output."""

    output: str
    launch_ns: float | None
    setup_ns: Mapping[str, float]
    through_ns: Mapping[str, float]


class Family:
    """By itself, a family with no PLL whose projects the user takes to the vendor's tools."""

    name: str
    vendor_tools = "the vendor's tools"
    parts: Mapping[str, Resources]
    """By a regular expression for the start of the part's name."""

    toolchain: Mapping[str, str] = {}
    """Arguments of the Amaranth platform."""
    pin_attributes: Mapping[str, str] = {}
    """Those of a 3.3 V pin."""
    bitstream: str | None = None
    """The file that the tools leave, if ``build`` can run them."""

    synthesis: str | None = None
    """Yosys's command for the family."""
    multiplier_option = ""
    """What that command needs in order to use the multipliers."""
    router: str | None = None
    packer: str | None = None
    """The open tools that come with Synloom, after Yosys."""
    cells: Mapping[str, Mapping[str, int]] = {}
    """For each resource, the cell types that use it, and how much of it each takes. The first
    is its name in nextpnr's report."""

    def plls(self, input_hz: float, platform: Any) -> Iterator[Pll]:
        """Every setting within the data sheet's limits; of equal clocks, the better first."""
        return (Pll(input_hz, 1, 1, 2**halvings) for halvings in range(5))

    def takes_pad(self, pad: Any) -> bool:
        """Whether the PLL is given the clock's pad itself, with no input buffer."""
        return False

    def make_clock(self, m: Module, platform: Any, pll: Pll, source: Any, clock: Signal) -> Value:
        """Drive ``clock`` from ``source``, and give "locked". Here a counter divides it."""
        if pll.post == 1:
            m.d.comb += clock.eq(source)
        else:
            m.domains.pin = ClockDomain(reset_less=True, local=True)
            count = Signal(range(pll.post))
            m.d.pin += count.eq(count + 1)
            m.d.comb += [ClockSignal("pin").eq(source), clock.eq(count[-1])]
            platform.add_clock_constraint(clock, pll.hz)
        return Const(1)

    def untimed(self, cell: str, parameters: Mapping[str, str]) -> CellTiming | None:
        """The delays of a packed cell of this type, if nextpnr does not know them."""
        return None

    def command(self, template: str) -> str:
        """Amaranth's template of a build step, or a tool's name, as today's tools need it."""
        return template

    def vendor_report(self, folder: Path) -> VendorReport:
        """What the vendor's tools say of the project that they have built."""
        raise NotImplementedError(f"{self.vendor_tools}'s reports cannot be read")
