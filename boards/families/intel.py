"""Intel's Cyclone and MAX 10. They run from the board's own clock, with no PLL."""

import re
from pathlib import Path

from ...rtl.resources import Resources
from .family import BLOCKS_9K, Family, VendorReport

ROWS = {
    "luts": r"Total logic elements|Logic utilization \(in ALMs\)",
    "memory_bits": "Total (?:block )?memory bits",
    "dsps": "Embedded Multiplier 9-bit elements|Total DSP Blocks",
}
"""Rows of the fitter's summary."""


def _part(luts: int, ram_blocks: int, dsps: int) -> Resources:
    return Resources(luts, ram_blocks, dsps, 0, BLOCKS_9K, 50, 50)


class Intel(Family):
    name = "Intel"
    vendor_tools = "Quartus"
    parts = {
        "EP3C16|EP4CE15": _part(15_408, 56, 56),
        "EP3C25|10CL025": _part(24_624, 66, 66),
        "EP4CE6": _part(6272, 30, 15),
        "EP4CE10": _part(10_320, 46, 23),
        "EP4CE22": _part(22_320, 66, 66),
        "EP4CE115": _part(114_480, 432, 266),
        "10M08": _part(8064, 42, 24),
        "10M50": _part(49_760, 182, 144),
        # An ALM counts as two LUTs, and an M10K block as an M9K.
        "5CEBA4": _part(36_960, 308, 132),
        "5CSEMA5": _part(64_140, 397, 174),
        "5CSEBA6": _part(83_820, 553, 224),
    }
    pin_attributes = {"io_standard": "3.3-V LVTTL"}
    bitstream = "top.rbf"

    def vendor_report(self, folder: Path) -> VendorReport:
        """Quartus exits with 0 and writes a bitstream even when it misses timing."""
        used = (folder / "top.fit.summary").read_text(errors="replace").replace(",", "")
        utilization = {
            resource: {"used": int(count), "available": int(available)}
            for resource, row in ROWS.items()
            for count, available in re.findall(rf"(?m)^(?:{row}) : (\d+) / (\d+)", used)
        }
        timing = (folder / "top.sta.summary").read_text(errors="replace")
        slacks = re.findall(r"Type +: (.*)\nSlack +: (\S+)", timing)
        setup = min(float(slack) for kind, slack in slacks if "Setup" in kind)
        met = all(float(slack) >= 0 for _, slack in slacks)
        return VendorReport(utilization, setup, met, folder / "top.sta.rpt")
