"""Which compiler turns RTL into a simulator."""

import ctypes

from ..sim_models.errors import SynloomError
from . import cxxrtl, verilator
from .emit import NO_INITIAL_VALUES

READ = f"""
    read_rtlil design.il; {NO_INITIAL_VALUES}; read_verilog -lib instances.v; hierarchy -top top
    proc -norom
"""
NAMED = f"{READ}opt_clean; memory_collect"
# Registers with enables become branches, so logic that is at rest costs nothing.
FLATTEN = f"""{READ}
    flatten -noscopeinfo; opt_expr; opt_clean -purge; opt -keepdc; wreduce -keepdc
    splitnets -driver; opt_clean -purge; memory_collect
"""


def compile_rtl(
    rtlil: str, loop: str, *, verilog: str = "", waves: str | None = None
) -> ctypes.CDLL:
    """Build module ``top``; ``verilog`` has the modules that it instantiates.

    Verilator is many times faster on a large design, and alone writes ``waves`` as "fst". CXXRTL
    comes with Synloom, and writes "vcd". Both keep the hierarchy's names in them.
    """
    if waves == "vcd" or not (waves or verilator_usable()):
        return cxxrtl.compile_library(rtlil, loop, verilog=verilog, waves=bool(waves))
    script = NAMED if waves else FLATTEN
    return verilator.compile_library(
        {"design.il": rtlil}, script, loop, verilog=verilog, waves=waves
    )


def verilator_usable() -> bool:
    try:
        return bool(verilator.version())
    except SynloomError:
        return False
