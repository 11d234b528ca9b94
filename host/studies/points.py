"""Running a study's points, and keeping each in a folder as it ends."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ...driver.machine import Progress
from ...sim_models.errors import SynloomError
from ..engines.loading import load_experiment
from ..engines.register import job_for
from ..runs.experiment import VERSION
from ..runs.fingerprint import fingerprint
from ..runs.folder import check_folder, clear, occupied, write_json
from ..runs.identity import versions
from ..runs.job import Row
from ..runs.runner import run_job
from ..runs.targets import open_target
from .combinations import Point
from .workers import Failure, Task

PLAN, POINTS = "plan.json", "points"


def collect(
    points: Sequence[Point],
    data: Any,
    target: Mapping[str, Any],
    folder: Path | None,
    kept: Mapping[str, Row],
    spread: Callable[[Mapping[str, Task]], Iterator[tuple[str, Any]]],
    progress: Progress,
) -> dict[str, Any]:
    """Each point's outcome or ``Failure``, by name. ``spread`` runs the tasks."""
    version = _version(_read(folder / PLAN)) if folder else VERSION
    tasks = {
        point.name: partial(
            run_point, point.experiment, version, data, target, kept.get(point.name)
        )
        for point in points
        if point.experiment
    }
    if kept:
        logging.getLogger("synloom").info("%d of %d runs are in %s", len(kept), len(tasks), folder)
    outcomes: dict[str, Any] = {point.name: Failure(point.error) for point in points if point.error}
    advance = progress("runs", len(tasks))
    for name, outcome in spread(tasks):
        outcomes[name] = outcome
        if folder and not isinstance(outcome, Failure):
            if name not in kept:
                write_json(folder / POINTS / f"{name}.json", outcome)
            elif outcome["inputs"] != kept[name]["inputs"]:
                raise occupied(folder, "runs on data or a device that has since changed")
        advance(1)
    return outcomes


def run_point(
    raw: Row, version: int, data: Any, target: Mapping[str, Any], kept: Row | None
) -> Row:
    """One run's figures. If they are ``kept`` already, only see what its inputs now hold."""
    job = job_for(load_experiment(raw).under(version), data)
    if job.files and not kept:
        raise SynloomError(f"a sweep does not write {job.files[0]}: use `synloom run` for that")
    inputs = fingerprint(job)
    if kept:
        return kept | {"inputs": inputs}
    with closing(open_target(job, **target)) as machine:
        result = run_job(job, machine)
    return {
        "experiment": raw,
        "inputs": inputs,
        "figures": result.figures,
        "history": result.history,
    }


def claim(folder: Path, plan: Row, tables: Sequence[str], overwrite: bool) -> dict[str, Row]:
    """Write the plan, and give the runs that are done. A study may grow, but not shrink."""
    earlier = None
    if overwrite:
        for path in (folder / POINTS).glob(f"{'[0-9a-f]' * 16}.json"):
            path.unlink()
        clear(folder, tables)
    elif not (folder / PLAN).exists():
        check_folder(folder, (*tables, POINTS), False)
    elif not (earlier := _read(folder / PLAN, "versions", "target", "points")):
        raise occupied(folder, f"a damaged {PLAN}")
    elif _version(earlier) > VERSION:
        raise occupied(folder, f"a study by a later Synloom, {earlier['versions']['synloom']}")
    elif any((folder / POINTS).glob("*.json")) and (
        earlier["target"] != plan["target"] or not set(earlier["points"]) <= set(plan["points"])
    ):
        raise occupied(folder, "another study")
    write_json(folder / PLAN, {"version": _version(earlier), "versions": versions()} | plan)
    (folder / POINTS).mkdir(exist_ok=True)
    found = {n: _read(folder / POINTS / f"{n}.json", "inputs", "figures") for n in plan["points"]}
    return {name: outcome for name, outcome in found.items() if outcome}


def _version(plan: Row | None) -> int:
    """Of the defaults under which a study goes on."""
    return int(plan.get("version", 1)) if plan else VERSION


def _read(path: Path, *keys: str) -> Row | None:
    """A JSON object with these keys, or None if the file is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return content if isinstance(content, dict) and set(keys) <= content.keys() else None
