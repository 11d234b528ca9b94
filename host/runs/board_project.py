"""A board's project as a folder for the user's own tools."""

from pathlib import Path

from ...boards.fitting import Fitting
from ...boards.project import plan
from ..support.files import replacing

README = """\
# The `{engine}` engine for {board}

`sh build_top.sh`, or `build_top.bat` on Windows, builds it with {tools}.
An environment variable in capitals names a tool that goes by another name, such as `{variable}`.

The clock is {mhz:g} MHz, and the UART runs at {baud} baud. Once the board is loaded:

    synloom doctor --on PORT --baud {baud}

{caveat}
"""
OPEN = """\
nextpnr stops if timing is missed. `synloom build` runs the same steps, and also times the cells
that nextpnr does not: the iCE40's multipliers, and Gowin's multipliers and narrow LUTs."""
VENDOR = """\
Synloom's projects have not been through {tools}. Read its timing report before you use the
bitstream, since it writes one even where timing is missed; then try a lower `--clock`."""


def write_project(fitting: Fitting, folder: Path) -> list[str]:
    """Gives the names of the files."""
    project, family = plan(fitting), fitting.board.family
    tools = "Yosys and nextpnr" if family.router else family.vendor_tools
    readme = README.format(
        engine=fitting.design.engine,
        board=fitting.board.name,
        tools=tools,
        variable=project.commands[0][0].upper(),
        mhz=fitting.link.clock_hz / 1e6,
        baud=fitting.link.baud,
        caveat=OPEN if family.router else VENDOR.format(tools=tools),
    )
    with replacing(folder) as scratch:
        project.write(scratch)
        (scratch / "README.md").write_text(readme, "utf-8")
    return sorted([*project.files, "README.md"])
