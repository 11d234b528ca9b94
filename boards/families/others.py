"""Families for which Synloom writes a project and runs no tool."""

from ...rtl.resources import Resources
from .family import BLOCKS_9K, Family
from .series7 import xilinx_part


class OtherXilinx(Family):
    name = "Xilinx Spartan-3, Spartan-6 and UltraScale"
    vendor_tools = "ISE or Vivado"
    parts = {
        "xc3s200a": xilinx_part(3584, 16, 16, 25),
        "xc6slx9": xilinx_part(5720, 32, 16, 50),
        "xc6slx45": xilinx_part(27_288, 116, 58, 50),
        "xcku040": xilinx_part(242_400, 1200, 1920, 125),
        "xczu48dr": xilinx_part(425_280, 2160, 4272, 125),
    }
    pin_attributes = {"IOSTANDARD": "LVCMOS33"}


def _machxo(luts: int, ram_blocks: int) -> Resources:
    return Resources(luts, ram_blocks, 0, 0, BLOCKS_9K[1:], 24, 12)


class MachXo(Family):
    name = "MachXO2 and MachXO3"
    vendor_tools = "Diamond"
    parts = {
        "LCMXO2-256": _machxo(256, 0),
        "LCMXO2-1200": _machxo(1280, 7),
        "LCMXO2-4000": _machxo(4320, 10),
        "LCMXO2-7000|LCMXO3LF?-6900": _machxo(6864, 26),
    }
    pin_attributes = {"IO_TYPE": "LVCMOS33"}
