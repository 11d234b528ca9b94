"""``predict``."""

import sys
from pathlib import Path
from typing import Any

import click

from .console import print_figures, progress_bars
from .options import json_option, overwrite_option, target_options


@click.command("predict")
@click.argument("run")
@click.argument("data")
@target_options("golden")
@click.option("--sheet", help="A workbook's sheet, by name or number.")
@click.option("--decimal", type=click.Choice([".", ","]), help="A table's decimal mark.")
@click.option(
    "--no-checks",
    "checks",
    flag_value=False,
    default=True,
    help="Label even samples unlike the training ones.",
)
@click.option("--scores", is_flag=True, help="Add a column for each class's score.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the CSV here.")
@overwrite_option
@json_option
def predict_command(
    scores: bool, out: Path | None, overwrite: bool, as_json: bool, **arguments: Any
) -> None:
    """Label new DATA with the run that `run --out RUN` saved."""
    from ..api import predict
    from ..runs.prediction import prediction_inputs
    from ..support.files import check_outputs
    from ..support.table import Table

    inputs = prediction_inputs(arguments["run"], arguments["data"], arguments["board"])
    check_outputs([out, arguments["vcd"]], overwrite, inputs)
    with progress_bars() as progress:
        found = predict(progress=progress, overwrite=overwrite, **arguments)
    columns = {"sample": found.samples, "label": found.labels.tolist()}
    if scores:
        names = [f"score {name}" for name in found.classes]
        columns |= dict(zip(names, found.scores.T.tolist(), strict=True))
    if out:
        Table.from_columns(columns).save(out)
    if as_json:
        arrays = {"labels": found.labels.tolist(), "scores": found.scores.tolist()}
        print_figures(vars(found) | arrays, as_json)
    elif not out:
        Table.from_columns(columns).write(sys.stdout)
