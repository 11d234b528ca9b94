"""Components as RTLIL and Verilog, with no initial values."""

from collections.abc import Iterator
from pathlib import Path

from amaranth import Signal, Value
from amaranth.back.rtlil import convert
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from ..boards.tools import cached, yosys

NO_INITIAL_VALUES = "delete t:$meminit_v2 a:preloaded %m %d; setattr -unset init"
"""But for the memories that a ``Boot`` has filled."""


def flat_ports(component: wiring.Component) -> Iterator[tuple[str, Signal, bool]]:
    """Name, signal and whether it is an input, of each port but a stream's constant ones."""
    for path, member, value in component.signature.flatten(component):
        if isinstance(signal := Value.cast(value), Signal):
            yield "__".join(map(str, path)), signal, member.flow == wiring.In


def to_rtlil(
    component: wiring.Component, name: str = "top", platform: object = None, *, lines: bool = False
) -> str:
    """With ``lines``, each cell names the line of Python that made it."""
    ports = [
        (port, signal, PortDirection.Input if is_input else PortDirection.Output)
        for port, signal, is_input in flat_ports(component)
    ]
    return str(convert(component, name=name, platform=platform, ports=ports, emit_src=lines))


def to_verilog(component: wiring.Component, name: str = "top") -> Path:
    """A cached file with module ``name``; its submodules' names begin with ``name`` too."""
    text = to_rtlil(component, name)
    script = f"""
        read_rtlil design.il; proc -norom; {NO_INITIAL_VALUES}; opt_clean; memory_collect
        write_verilog -noattr -noparallelcase design.v
    """

    def make(folder: Path) -> None:
        (folder / "design.il").write_text(text)
        yosys(script, folder)

    return cached("verilog", [text, script], make) / "design.v"
