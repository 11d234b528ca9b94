"""Running a study's points, and keeping each in a folder as it ends."""

import json
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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

PLAN, POINTS, ASIDE = "plan.json", "points", ".next"

Spread = Callable[[Mapping[str, Task]], Iterator[tuple[str, Any]]]

log = logging.getLogger("synloom")


class Study:
    """The runs that are done, and where new ones go. In a folder, it may grow but not shrink.

    To ``overwrite`` another, it gathers its runs aside, and takes that one's place in ``finish``.
    ``tables`` are the files that the caller then writes, and ``plan`` has the target and points.
    """

    def __init__(
        self,
        folder: Path | None,
        plan: Row,
        tables: Sequence[str],
        overwrite: bool,
        inputs: Iterable[object] = (),
    ) -> None:
        self.folder, self.place, self.plan, self.tables = folder, folder, plan, tables
        self.version = VERSION
        self.kept: dict[str, Row] = {}
        self.done: list[str] = []
        if folder is None:
            return
        ours = (folder / PLAN).exists()
        check_folder(folder, (*tables, PLAN, POINTS), overwrite or ours, inputs)
        replaces = overwrite and any((folder / name).exists() for name in (*tables, PLAN, POINTS))
        self.place = folder / ASIDE if replaces else folder
        if not replaces:
            self.version = _version(_earlier(folder, plan)) if ours else VERSION
            self._write_plan(folder)
        for name in plan["points"]:
            if outcome := _read(self.place / POINTS / f"{name}.json", "inputs", "figures"):
                self.kept[name] = outcome

    @property
    def replaces(self) -> bool:
        return self.place != self.folder

    def collect(
        self,
        points: Sequence[Point],
        data: Any,
        target: Mapping[str, Any],
        spread: Spread,
        progress: Progress,
    ) -> dict[str, Any]:
        """Each point's outcome or ``Failure``, by name. ``spread`` runs the tasks."""
        if self.replaces:
            self._validate(points, data, spread)
        work = partial(run_point, self.version, data, target, self.replaces)
        tasks = {
            p.name: partial(work, p.experiment, self.kept.get(p.name))
            for p in points
            if p.experiment
        }
        if self.kept:
            log.info("%d of %d runs are in %s", len(self.kept), len(tasks), self.folder)
        outcomes: dict[str, Any] = {p.name: Failure(p.error) for p in points if p.error}
        advance, told = progress("runs", len(tasks)), set()
        for name, outcome in spread(tasks):
            outcomes[name] = outcome
            if not isinstance(outcome, Failure):
                for note in outcome.pop("notes"):
                    if note not in told:
                        log.info("%s", note)
                    told.add(note)
                self._keep(name, outcome)
            advance(1)
        self.done = [name for name, found in outcomes.items() if not isinstance(found, Failure)]
        return outcomes

    def finish(self) -> None:
        """Call it once the results are known to be good."""
        if not (self.folder and self.place and self.replaces):
            return
        for path in (self.folder / POINTS).glob(f"{'[0-9a-f]' * 16}.json"):
            path.unlink()
        clear(self.folder, self.tables)
        self._write_plan(self.folder)
        for name in self.done:
            (self.place / POINTS / f"{name}.json").replace(self.folder / POINTS / f"{name}.json")
        shutil.rmtree(self.place)

    def _write_plan(self, folder: Path) -> None:
        write_json(folder / PLAN, {"version": self.version, "versions": versions()} | self.plan)
        (folder / POINTS).mkdir(exist_ok=True)

    def _validate(self, points: Sequence[Point], data: Any, spread: Spread) -> None:
        """Read every input before the long work begins."""
        faults, tasks = [f"with {point}: {point.error}" for point in points if point.error], {}
        for point in points:
            if point.values and point.experiment and point.seed == points[0].seed:
                tasks[str(point)] = partial(_check_point, point.experiment, data)
        faults = faults or [
            f"with {name}: {found.message}" for name, found in spread(tasks) if found
        ]
        if faults:
            raise SynloomError(f"{self.folder} was left as it is; {min(faults)}")

    def _keep(self, name: str, outcome: Row) -> None:
        if self.place and (self.replaces or name not in self.kept):
            (self.place / POINTS).mkdir(parents=True, exist_ok=True)
            write_json(self.place / POINTS / f"{name}.json", outcome)
        elif self.place and outcome["inputs"] != self.kept[name]["inputs"]:
            raise occupied(self.place, "runs on data or a device that has since changed")


def run_point(
    version: int, data: Any, target: Mapping[str, Any], redo: bool, raw: Row, kept: Row | None
) -> Row:
    """One run's figures. If they are ``kept`` already, only see what its inputs now hold, and
    ``redo`` it if those or the target have changed."""
    job = job_for(load_experiment(raw).under(version), data)
    if job.files and not kept:
        raise SynloomError(f"a sweep does not write {job.files[0]}: use `synloom run` for that")
    found = {"inputs": fingerprint(job), "target": dict(target)}
    notes = getattr(getattr(job, "data", None), "notes", ())
    if kept and not (redo and any(kept.get(key) != value for key, value in found.items())):
        return kept | found | {"notes": notes}
    with closing(open_target(job, **target)) as machine:
        result = run_job(job, machine)
    results = {"figures": result.figures, "history": result.history}
    return {"experiment": raw, **found, **results, "notes": notes}


def _check_point(raw: Row, data: Any) -> None:
    job_for(load_experiment(raw), data)


def _earlier(folder: Path, plan: Row) -> Row:
    """The plan in a folder, if ``plan`` can go on from it."""
    if not (earlier := _read(folder / PLAN, "versions", "target", "points")):
        raise occupied(folder, f"a damaged {PLAN}")
    if _version(earlier) > VERSION:
        raise occupied(folder, f"a study by a later Synloom, {earlier['versions']['synloom']}")
    if any((folder / POINTS).glob("*.json")) and (
        earlier["target"] != plan["target"] or not set(earlier["points"]) <= set(plan["points"])
    ):
        raise occupied(folder, "another study")
    return earlier


def _version(plan: Row) -> int:
    """Of the defaults under which a study goes on."""
    return int(plan.get("version", 1))


def _read(path: Path, *keys: str) -> Row | None:
    """A JSON object with these keys, or None if the file is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return content if isinstance(content, dict) and set(keys) <= content.keys() else None
