"""``predict``."""

import sys
from pathlib import Path
from typing import Any

import click

from .console import print_figures, progress_bars
from .options import json_option, target_options


@click.command("predict")
@click.argument("run")
@click.argument("data")
@target_options("golden")
@click.option("--scores", is_flag=True, help="Add a column for each class's score.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the CSV here.")
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
@json_option
def predict_command(
    scores: bool, out: Path | None, overwrite: bool, as_json: bool, **arguments: Any
) -> None:
    """Label new DATA with the run that `run --out RUN` saved."""
    from ...sim_models.errors import SynloomError
    from ..api import predict
    from ..support.table import Table

    if out and out.exists() and not overwrite:
        raise SynloomError(f"{out} exists: choose another --out, or pass --overwrite")
    with progress_bars() as progress:
        found = predict(progress=progress, **arguments)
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
