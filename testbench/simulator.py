"""Which compiler turns RTL into a simulator."""

import ctypes

from ..sim_models.errors import SynloomError
from . import cxxrtl, verilator
from .emit import NO_INITIAL_VALUES

# Registers with enables become branches, so logic that is at rest costs nothing.
FLATTEN = f"""
    read_rtlil design.il; {NO_INITIAL_VALUES}; read_verilog -lib instances.v; hierarchy -top top
    proc -norom; flatten -noscopeinfo; opt_expr; opt_clean -purge; opt -keepdc; wreduce -keepdc
    splitnets -driver; opt_clean -purge; memory_collect
"""


def compile_rtl(rtlil: str, loop: str, *, verilog: str = "", waves: bool = False) -> ctypes.CDLL:
    """Build module ``top``; ``verilog`` has the modules that it instantiates.

    Verilator is many times faster on a large design. CXXRTL comes with Synloom, and keeps the
    hierarchy's names in waveforms.
    """
    if waves or not verilator_usable():
        return cxxrtl.compile_library(rtlil, loop, verilog=verilog, waves=waves)
    return verilator.compile_library({"design.il": rtlil}, FLATTEN, loop, verilog=verilog)


def verilator_usable() -> bool:
    try:
        return bool(verilator.version())
    except SynloomError:
        return False
