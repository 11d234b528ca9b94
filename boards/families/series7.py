"""Xilinx 7-series."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amaranth import Instance, Module, Signal, Value

from ...rtl.resources import Resources
from .family import BLOCKS_18K, Family, Pll, VendorReport

ROWS = {
    "luts": ("Slice LUTs", 1),
    "flip_flops": ("Slice Registers", 1),
    "ram_blocks": ("Block RAM Tile", 2),
    "dsps": ("DSPs", 1),
}
"""Rows of Vivado's utilisation report. Its tile is two of the 18-kbit blocks counted here."""


def xilinx_part(luts: int, ram_blocks: int, dsps: int, mhz: float = 75) -> Resources:
    return Resources(luts, ram_blocks, dsps, 0, BLOCKS_18K, mhz, mhz)


class Series7(Family):
    name = "Xilinx 7-series"
    vendor_tools = "Vivado"
    parts = {
        "xc7a15t": xilinx_part(10_400, 50, 45),
        "xc7a35t": xilinx_part(20_800, 100, 90),
        "xc7(a50t|s50)": xilinx_part(32_600, 150, 120),
        "xc7a75t": xilinx_part(47_200, 210, 180),
        "xc7a100t": xilinx_part(63_400, 270, 240),
        "xc7a200t": xilinx_part(133_800, 730, 740),
        "xc7s25": xilinx_part(14_600, 90, 80),
        "xc7k70t": xilinx_part(41_000, 270, 240),
        "xc7k160t": xilinx_part(101_400, 650, 600),
        "xc7k325t": xilinx_part(203_800, 890, 840),
        "xc7z007s": xilinx_part(14_400, 100, 66),
        "xc7z010": xilinx_part(17_600, 120, 80),
        "xc7z020": xilinx_part(53_200, 280, 220),
    }
    pin_attributes = {"IOSTANDARD": "LVCMOS33"}
    bitstream = "top.bit"
    synthesis = "synth_xilinx -flatten"
    cells = {
        "luts": dict.fromkeys([*(f"LUT{n}" for n in range(1, 7)), "INV", "SRL16E", "SRLC32E"], 1)
        | {"RAM32M": 4, "RAM64M": 4, "RAM64X1D": 2, "RAM128X1D": 4},
        "flip_flops": dict.fromkeys(("FDRE", "FDSE", "FDCE", "FDPE"), 1),
        "ram_blocks": {"RAMB18E1": 1, "RAMB36E1": 2},
        "dsps": {"DSP48E1": 1},
    }

    def plls(self, input_hz: float, platform: Any) -> Iterator[Pll]:
        """An MMCM of the slowest grade, which unlike the PLL takes a 12 MHz input."""
        for pre in range(1, int(input_hz / 10e6) + 1):
            for feedback in range(64, 1, -1):
                if 600e6 <= input_hz / pre * feedback <= 1200e6 and input_hz / pre <= 450e6:
                    yield from (Pll(input_hz, pre, feedback, post) for post in range(3, 129))

    def make_clock(self, m: Module, platform: Any, pll: Pll, source: Any, clock: Signal) -> Value:
        locked, loop, output = Signal(), Signal(), Signal()
        m.submodules.pll = Instance(
            "MMCME2_BASE",
            p_CLKIN1_PERIOD=round(1e9 / pll.input_hz, 3),
            p_DIVCLK_DIVIDE=pll.pre,
            p_CLKFBOUT_MULT_F=float(pll.feedback),
            p_CLKOUT0_DIVIDE_F=float(pll.post),
            i_CLKIN1=source,
            i_CLKFBIN=loop,
            i_RST=0,
            i_PWRDWN=0,
            o_CLKFBOUT=loop,
            o_CLKOUT0=output,
            o_LOCKED=locked,
        )
        m.submodules.clock_buffer = Instance("BUFG", i_I=output, o_O=clock)
        return locked

    def vendor_report(self, folder: Path) -> VendorReport:
        """Vivado exits with 0 and writes a bitstream even when it misses timing."""
        used = (folder / "top_utilization_place.rpt").read_text(errors="replace")
        utilization = {}
        for resource, (row, blocks) in ROWS.items():
            cells = re.findall(rf"(?m)^\| {row}\*? +\|(.*)\|", used)[0].split("|")
            counts = (round(blocks * float(cell)) for cell in (cells[0], cells[-2]))
            utilization[resource] = dict(zip(("used", "available"), counts, strict=True))
        log = folder / "top_timing.rpt"
        timing = log.read_text(errors="replace")
        slack = re.findall(r"WNS\(ns\).*\n[ -]+\n *(\S+)", timing)[0]
        met = "All user specified timing constraints are met" in timing
        return VendorReport(utilization, float(slack), met, log)
