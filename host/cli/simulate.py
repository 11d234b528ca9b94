"""``run`` and ``check``."""

from pathlib import Path
from typing import Any

import click

from .console import print_figures, print_table, progress_bars
from .options import (
    Decorator,
    array_option,
    experiment_options,
    json_option,
    overwrite_option,
    target_options,
    together,
)

verbose_option = click.option("--verbose", is_flag=True, help="Print the counters too.")


def print_run(figures: dict[str, Any], as_json: bool, verbose: bool) -> None:
    from ..runs.summary import figure_lines, opening

    if as_json:
        return print_figures(figures, as_json)
    for line in opening(figures):
        click.echo(line)
    print_table(figure_lines(figures, verbose))


def out_options(purpose: str) -> Decorator:
    return together(
        click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help=purpose),
        overwrite_option,
    )


@click.command("run")
@experiment_options
@target_options("golden")
@array_option
@out_options("Save the run, its state and a report in this folder, or resume it from there.")
@click.option(
    "--digest/--no-digest",
    default=True,
    help="Without it a board sends labels and a checksum, not scores and arrays, and ends sooner.",
)
@json_option
@verbose_option
def run_command(as_json: bool, verbose: bool, **arguments: Any) -> None:
    """Run a preset or an experiment file."""
    from ..api import run

    with progress_bars() as progress:
        result = run(progress=progress, **arguments)
    print_run(result.figures, as_json, verbose)


@click.command("check")
@experiment_options
@target_options("rtl")
@out_options("Save the run, its state and a report in this folder.")
@json_option
@verbose_option
def check_command(as_json: bool, verbose: bool, **arguments: Any) -> None:
    """Run on a target and on the golden model, and compare every value."""
    from ..api import check

    with progress_bars() as progress:
        verdict = check(progress=progress, **arguments)
    print_run(verdict.figures, as_json, verbose)
    if not verdict.match:
        raise SystemExit(1)
