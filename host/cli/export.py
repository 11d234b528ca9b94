"""``export``."""

from pathlib import Path
from typing import Any

import click

from ...sim_models.errors import SynloomError
from .console import print_figures
from .options import experiment_options, json_option, overwrite_option

UART_MHZ, UART_BAUD = 50, 115_200


@click.command("export")
@experiment_options
@click.option("--block", metavar="NAME", help="One block, not the whole engine.")
@click.option("--board", metavar="BOARD", help="Use this board's build.")
@click.option("--bus", type=click.Choice(["wishbone", "axi-lite"]), help="Add a bus and C code.")
@click.option("--axi-stream", is_flag=True, help="Carry the streams as AXI-Stream.")
@click.option("--link", type=click.Choice(["uart"]), help="A top level for `--on PORT`.")
@click.option(
    "--clock",
    type=click.FloatRange(1, 2000),
    metavar="MHZ",
    help=f"The link's clock.  [default: {UART_MHZ}]",
)
@click.option("--baud", type=click.IntRange(1200), help=f"The link's rate.  [default: {UART_BAUD}]")
@click.option("--name", help="The top module's name, which the others' begin with.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder; by default, the name.")
@overwrite_option
@json_option
def export_command(
    block: str | None,
    board: str | None,
    bus: str | None,
    axi_stream: bool,
    link: str | None,
    clock: float | None,
    baud: int | None,
    name: str | None,
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Write Verilog with a data sheet, memory images and a self-checking bench.

    EXPERIMENT may be a saved run's folder, whose trained state is then exported.
    --limit and --epochs lengthen the bench's vectors.
    """
    from ...boards.table import find_board
    from ...rtl.link.protocol import LinkBuild
    from ..engines.loading import is_run, job_or_run
    from ..runs.export.benches import Length
    from ..runs.export.folder import Interface, export_job

    if not link and (clock or baud):
        raise SynloomError("--clock and --baud belong to --link uart: add it, or leave them out")
    serial = LinkBuild(round(1e6 * (clock or UART_MHZ)), baud or UART_BAUD) if link else None
    interface = Interface(bus, axi_stream, serial)
    length = Length(arguments["limit"], arguments["epochs"])
    if block or is_run(arguments["experiment"]):
        arguments |= {"limit": None, "epochs": None}
    job, point = job_or_run(**arguments)
    design = job.design(find_board(board).resources if board else None)
    folder = export_job(
        job, design, block, out, name, overwrite, point=point, interface=interface, length=length
    )
    figures = {"folder": str(folder), "trained": bool(point and not block)}
    figures |= {"clock_mhz": serial.clock_hz / 1e6, "baud": serial.baud} if serial else {}
    print_figures(figures | {"blocks": " ".join(design.blocks()) or "none"}, as_json)
