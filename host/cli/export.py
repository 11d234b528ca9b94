"""``export``."""

from pathlib import Path
from typing import Any

import click

from .console import print_figures
from .options import experiment_options, json_option, overwrite_option


@click.command("export")
@experiment_options
@click.option("--block", metavar="NAME", help="One block, not the whole engine.")
@click.option("--board", metavar="BOARD", help="Use this board's build.")
@click.option("--name", help="The top module's name, which the others' begin with.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder; by default, the name.")
@overwrite_option
@json_option
def export_command(
    block: str | None,
    board: str | None,
    name: str | None,
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Write Verilog, with memory images, golden test vectors and a self-checking bench."""
    from ...boards.table import find_board
    from ..api import load_job
    from ..runs.export import export_job

    job = load_job(**arguments)
    design = job.design(find_board(board).resources if board else None)
    folder = export_job(job, design, block, out, name, overwrite)
    print_figures({"folder": str(folder), "blocks": " ".join(design.blocks())}, as_json)
