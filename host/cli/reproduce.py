"""``reproduce``."""

from pathlib import Path
from typing import Any

import click

from .console import print_figures, print_table, progress_bars
from .options import json_option
from .simulate import out_options
from .sweep import worker_options


@click.command("reproduce")
@click.argument("paper", required=False)
@click.option(
    "--on",
    default="golden",
    show_default=True,
    type=click.Choice(["golden", "rtl"]),
    help="With rtl, a sample of each result is also checked there.",
)
@click.option("--quick", is_flag=True, help="Few seeds and short runs: only to try it out.")
@worker_options
@out_options("Keep the runs, the table and the report here; by default ./reproduction.")
@json_option
def reproduce_command(as_json: bool, out: Path | None, **arguments: Any) -> None:
    """Set the papers' results beside ours.

    PAPER is kim2019, ueda2014, wen2014 or seo2018, or its engine's name; by default, all four.
    """
    from ..studies.reproduce import reproduce
    from ..support.page import shown

    variant = arguments["paper"], arguments["on"] == "rtl" and "rtl", arguments["quick"] and "quick"
    folder = out or Path("-".join(["reproduction", *filter(None, variant)]))
    with progress_bars() as progress:
        found = reproduce(out=folder, progress=progress, **arguments)
    if as_json:
        print_figures(found.figures, as_json)
    else:
        for name, paper in found.papers.items():
            for title, table in found.tables(name):
                click.echo(f"{paper.title}: {title.lower()}")
                print_table([table.columns, *(list(map(shown, row)) for row in table.rows)])
                click.echo()
    for error in dict.fromkeys(row["error"] for row in found.rows if row["error"]):
        click.echo(f"Not run: {error}", err=True)
    if found.quick:
        click.echo("These runs were cut short: leave out --quick for figures that count.", err=True)
    click.echo(f"The report, with the readings and plots, is {found.report}", err=True)
    if not found.complete:
        raise SystemExit(1)
