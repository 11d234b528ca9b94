"""The Basys 3, which amaranth-boards lacks. The pins are from Digilent's master constraints."""

from typing import Any

from amaranth.build import Attrs, Clock, Pins, Resource
from amaranth.vendor import XilinxPlatform
from amaranth_boards.resources import LEDResources, UARTResource

LOGIC = Attrs(IOSTANDARD="LVCMOS33")
CONFIGURATION = """
set_property CFGBVS VCCO [current_design]
set_property CONFIG_VOLTAGE 3.3 [current_design]
"""


class Basys3Platform(XilinxPlatform):
    device, package, speed = "xc7a35t", "cpg236", "1"
    default_clk: Any = "clk100"
    resources: Any = [
        Resource("clk100", 0, Pins("W5", dir="i"), Clock(100e6), LOGIC),
        *LEDResources(pins="U16 E19 U19", attrs=LOGIC),
        UARTResource(0, rx="B18", tx="A18", attrs=LOGIC),
    ]
    connectors: Any = []

    def toolchain_prepare(self, fragment: Any, name: str, **options: Any) -> Any:
        return super().toolchain_prepare(fragment, name, add_constraints=CONFIGURATION, **options)
