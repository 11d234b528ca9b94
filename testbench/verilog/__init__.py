"""Components as Verilog-2005 that a person can review.

Yosys's output, which ``emit`` gives, is a list of numbered cells. This keeps what the source has:
ports as the signatures declare them, registers and states by name, conditions, and docstrings.
"""

from .modules import Port, RamInstance, Verilog
from .names import KEYWORDS

__all__ = ["KEYWORDS", "Port", "RamInstance", "Verilog"]
