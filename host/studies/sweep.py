"""Sweeps: a grid of runs, each kept as it ends, and their table."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ...driver.machine import Progress, no_progress
from ...sim_models.errors import SynloomError
from ..engines.loading import Source
from ..runs.folder import holding, save_report
from ..runs.identity import short_hash
from ..runs.job import Row
from ..runs.targets import SIMULATED
from ..support.sections import flattened, suggestion
from ..support.statistics import mean_interval
from ..support.table import Table
from .combinations import Point, cell, grid_points
from .points import Study
from .sweep_report import Sweep, sweep_report
from .workers import Failure, run_tasks

TABLES = ("runs.csv", "summary.csv")
HEADLINES = ("converged", "accuracy", "psnr", "correlated_conductance")
"""The figure plotted by default is the first of these that the runs have."""


def sweep(
    experiment: Source,
    vary: Mapping[str, Iterable[Any]] | None = None,
    data: Any = None,
    *,
    seeds: int | None = None,
    metric: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    on: str = "golden",
    board: str | None = None,
    baud: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Sweep:
    """Run every combination of the values in ``vary``, with ``seeds`` seeds (by default 3).

    ``out`` is a folder that keeps each run as it ends, so that a repeated call does only the
    rest; a ``{grid}`` in its name stands for a hash of the grid. The other arguments are as for
    ``run``.
    """
    if isinstance(data, str | PathLike):
        options, data = options | {"data": data}, None
    points = grid_points(experiment, vary or {}, seeds, overrides or {}, options)
    target = {"on": on, "board": board, "baud": baud}
    if on not in ("golden", *SIMULATED):
        if scheduler or (workers or 1) > 1:
            raise SynloomError(f"{on} is one board: leave out --workers and --scheduler")
        workers = 1
    plan = {"target": [on, board], "points": [point.name for point in points]}
    folder = None if out is None else Path(str(out).replace("{grid}", short_hash(plan)[:8]))
    with holding(folder) if folder else nullcontext():
        study = Study(folder, plan, TABLES, overwrite, [experiment, board, *_sources(points)])
        spread = partial(run_tasks, workers=workers, scheduler=scheduler)
        outcomes = study.collect(points, data, target, spread, progress)
        result = _tabulate(points, outcomes, metric, folder)
        study.finish()
        if folder:
            for name, rows in zip(TABLES, (result.runs, result.summary), strict=True):
                Table.of(rows).save(folder / name)
            title = next(p.experiment for p in points if p.experiment).get("description", "")
            save_report(folder, sweep_report(result, title, on))
    return result


def _sources(points: list[Point]) -> set[str]:
    tables = (table for point in points for table in (point.experiment or {}).values())
    return {t["source"] for t in tables if isinstance(t, dict) and isinstance(t.get("source"), str)}


def _tabulate(
    points: list[Point], outcomes: Mapping[str, Any], metric: str | None, folder: Path | None
) -> Sweep:
    keys = list(points[0].values)
    runs: list[Row] = []
    samples: dict[tuple[Any, ...], list[float]] = {}
    for point in points:
        outcome = outcomes[point.name]
        values = {key: cell(value) for key, value in point.values.items()}
        row = values | {"seed": point.seed}
        if isinstance(outcome, Failure):
            runs.append(row | {"error": outcome.message})
            continue
        figures = {
            f"result.{name}" if name in row else name: value
            for name, value in flattened(outcome["figures"]).items()
            if "second" not in name and isinstance(value, int | float | str)
        }
        runs.append(row | figures | {"error": None})
        for name, value in figures.items():
            if not isinstance(value, str):
                samples.setdefault((*values.values(), name), []).append(value)
    if not samples:
        raise SynloomError(f"every run failed; with {points[0]}: {runs[0]['error']}")
    summary: list[Row] = []
    for (*place, name), sample in samples.items():
        found = mean_interval(sample)
        summary.append(
            dict(zip(keys, place, strict=True))
            | {"metric": name, "runs": found.count, "mean": found.mean}
            | {"deviation": found.deviation, "ci_low": found.low, "ci_high": found.high}
        )
    names = list(dict.fromkeys(row["metric"] for row in summary))
    if metric and metric not in names:
        raise SynloomError(f"these runs have no figure {metric}: {suggestion(metric, names)}")
    # A truth table has no baseline, and its accuracy is only that of the best trial.
    usual = next((name for name in HEADLINES if name in names), names[0])
    usual = "accuracy" if "majority_baseline" in names else usual
    order = [*keys, "seed", *(n for n in Table.of(runs).columns if n != "error"), "error"]
    runs = [{column: row.get(column) for column in order} for row in runs]
    return Sweep(keys, runs, summary, metric or usual, folder)
