"""The FPGA families. Adding one is a subclass of ``Family`` and an entry in ``FAMILIES``."""

import re

from ...rtl.resources import Resources
from .ecp5 import Ecp5
from .family import Family
from .gowin import Gowin
from .ice40 import Ice40
from .intel import Intel
from .others import MachXo, OtherXilinx
from .series7 import Series7

FAMILIES = (Ice40(), Ecp5(), Gowin(), Series7(), Intel(), OtherXilinx(), MachXo())


def find_part(part: str) -> tuple[Family, Resources] | None:
    for family in FAMILIES:
        for pattern, resources in family.parts.items():
            if re.match(pattern, part, re.IGNORECASE):
                return family, resources
    return None
