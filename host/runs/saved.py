"""Saved runs: writing a run's folder, resuming it, and reading it back."""

import dataclasses
import json
import logging
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ...driver.machine import Machine, Progress
from ...sim_models.errors import SynloomError
from ..support.archive import read_archive, write_archive
from ..support.files import replacing, write_text
from ..support.sections import assign, flattened
from ..support.table import Table
from ..support.toml import commented_toml
from .copies import DATA, DEVICE, copies_of, kept_sources
from .experiment import VERSION
from .fingerprint import fingerprint
from .folder import check_folder, clear, holding, occupied, save_report, write_json
from .identity import OWN, deciding_keys, outside_sources, resolved, versions
from .job import Job, Row
from .report import Plots, run_report
from .runner import Checkpoint, Result, Verdict, check_job, run_job
from .session import State

STATE, EXPERIMENT = "state.npz", "experiment.toml"
FILES = (EXPERIMENT, "versions.json", "metrics.json", "metrics.csv", DATA, DEVICE, STATE)

log = logging.getLogger("synloom")


@dataclass
class SavedRun:
    """What ``state.npz`` holds.

    ``keys`` and ``inputs`` identify the run, and ``network`` the part of it that prediction
    needs. ``targets`` are those that it has run on. ``point``
    is None before the first stage ends, and ``figures`` is None until the last has. ``version``
    is that of the defaults that it began under.
    """

    experiment: dict[str, Any]
    keys: dict[str, Any]
    inputs: str
    network: str
    stages: int
    targets: list[str]
    point: Checkpoint | None = None
    figures: Row | None = None
    version: int = VERSION

    @property
    def stages_done(self) -> int:
        return len(self.point.history) if self.point else 0

    def finished_point(self) -> Checkpoint:
        if self.figures is None or self.point is None:
            raise SynloomError(
                f"this run stopped after {self.stages_done} of {self.stages} stages: "
                "finish it by repeating the command that started it"
            )
        return self.point

    @property
    def result(self) -> Result:
        point = self.finished_point()
        return Result(self.figures or {}, point.history, point.outputs, point.state)

    def save(self, folder: Path) -> None:
        point = self.point and vars(self.point) | {"state": vars(self.point.state)}
        write_archive(folder / STATE, vars(self) | {"point": point}, self.figures is not None)


def load_run(folder: str | PathLike[str]) -> SavedRun:
    """The run that ``out`` saved in a folder; its ``result`` is what ``run`` returned."""
    path = Path(folder, STATE)
    if not path.is_file():
        raise SynloomError(f"{folder} holds no saved run: make one with `synloom run --out`")
    content = read_archive(path)
    content.setdefault("version", 1)
    if content.keys() != {field.name for field in dataclasses.fields(SavedRun)}:
        raise SynloomError(f"{path} is not a run's state: restore it, or run with --overwrite")
    if point := content["point"]:
        content["point"] = Checkpoint(**point | {"state": State(**point["state"])})
    return SavedRun(**content)


def version_in(folder: Path) -> int:
    """Of the defaults under which the run in a folder goes on, if it holds one."""
    return load_run(folder).version if (folder / STATE).exists() else VERSION


class RunFolder:
    """Runs a job on the machine that ``opener`` gives, saving it after every stage.

    ``data`` is what a Python caller gave in the place of ``data.source``, or None.
    """

    def __init__(
        self,
        folder: Path,
        job: Job,
        plots: Plots,
        target: str,
        opener: Callable[[], Machine],
        data: Any,
    ) -> None:
        self.folder, self.job, self.target, self.opener = folder, job, target, opener
        self.plots, self.copies, self.begun = plots, copies_of(job, data), False
        self.files = tuple(dict.fromkeys([*FILES, *(copy.name for copy in self.copies)]))
        raw, keys = resolved(job.experiment), deciding_keys(job.experiment)
        for copy in self.copies:
            for key, value in copy.keys.items():
                assign(raw, key, value)
                keys[key] = OWN if key.endswith(".source") else value
        self.saved = SavedRun(
            raw, keys, fingerprint(job), fingerprint(job, inference=True), job.stages, [target]
        )

    def run(self, overwrite: bool, progress: Progress) -> Result:
        with holding(self.folder):
            if not overwrite:
                self._take_over()
            if self.saved.figures is not None:
                log.info("%s already holds this run: these are its saved figures", self.folder)
                return self.saved.result
            with closing(self.opener()) as machine:
                if not self.begun:
                    self._begin()
                point = self.saved.point
                result = run_job(self.job, machine, progress, resume=point, keep=self._keep)
            if len(self.saved.targets) > 1:
                # Cycle counts that cover part of a run would give a false rate.
                result.figures = {k: v for k, v in result.figures.items() if "cycles" not in k}
            self._end(result, result.figures)
            return result

    def check(self, overwrite: bool, progress: Progress) -> Verdict:
        """A check vouches for the whole run, so it never resumes."""
        with holding(self.folder):
            if not overwrite:
                check_folder(self.folder, self.files, False)
            with closing(self.opener()) as machine:
                self._begin()
                verdict = check_job(self.job, machine, progress, keep=self._keep)
            if verdict.result:
                self._end(verdict.result, verdict.figures)
            else:
                self._write_metrics(verdict.figures)
            return verdict

    def _take_over(self) -> None:
        if not (self.folder / STATE).exists():
            check_folder(self.folder, self.files, False)
            return
        earlier, now = load_run(self.folder), self.saved
        self._compare(earlier.keys)
        if newer := now.keys.keys() - earlier.keys.keys():  # These are newer than the run.
            meant = self.job.experiment.model_validate(earlier.experiment).under(earlier.version)
            self._compare({k: v for k, v in deciding_keys(meant).items() if k in newer})
        if earlier.inputs != now.inputs:
            raise occupied(self.folder, "a run on other data or another device")
        if earlier.figures is not None and earlier.targets[-1] != self.target:
            raise occupied(self.folder, f"this run, finished on {earlier.targets[-1]}")
        now.version = earlier.version
        # The folder's own experiment file is written last, so all that it names is there.
        own = (self.folder / EXPERIMENT).resolve()
        read = [Path(item).resolve() for item in self.job.inputs if isinstance(item, str | Path)]
        self.begun = bool(earlier.point) or own in read
        if earlier.point:
            if earlier.figures is None:
                log.info("Resuming after stage %d of %d", earlier.stages_done, earlier.stages)
            others = [target for target in earlier.targets if target != self.target]
            self.saved = dataclasses.replace(earlier, targets=[*others, self.target])

    def _compare(self, earlier: dict[str, Any]) -> None:
        """Version 1 stored the keys as given, and not as they read the copies."""
        given = deciding_keys(self.job.experiment)
        for key, was in earlier.items():
            if was not in (self.saved.keys.get(key), given.get(key)):
                now = self.saved.keys.get(key)
                raise occupied(self.folder, f"a run with {key} = {was}, not {now}")

    def _begin(self) -> None:
        stale = [*self.files]
        with suppress(SynloomError):
            sources = kept_sources(self.folder, load_run(self.folder).experiment)
            stale += [Path(source).name for source in sources.values()]
        check_folder(self.folder, set(stale), True, self.job.inputs)
        # The state file goes first: it is what marks the other files as this run's.
        self.saved.save(self.folder)
        clear(self.folder, set(stale) - {STATE})
        for copy in self.copies:
            with replacing(self.folder / copy.name) as scratch:
                copy.write(scratch)
        write_json(self.folder / "versions.json", versions())
        origins = "".join(
            f"# {table}.source is a copy of {json.dumps(source, ensure_ascii=False)}.\n"
            for table, source in outside_sources(self.job.experiment).items()
            if isinstance(source, str)
        )
        experiment = commented_toml(self.job.experiment.model_validate(self.saved.experiment))
        write_text(self.folder / EXPERIMENT, origins + experiment)

    def _keep(self, point: Checkpoint) -> None:
        self.saved.point = point
        self.saved.save(self.folder)
        self._write_metrics({})

    def _end(self, result: Result, figures: Row) -> None:
        assert self.saved.point
        self.job.write_files()
        self._write_metrics(figures)
        save_report(self.folder, run_report(self.job, result, self.plots, self.saved.targets))
        point = dataclasses.replace(self.saved.point, state=result.state, outputs=result.outputs)
        self.saved.point, self.saved.figures = point, result.figures
        self.saved.save(self.folder)
        log.info("Saved the run in %s; its report is report.html", self.folder)

    def _write_metrics(self, figures: Row) -> None:
        history = self.saved.point.history if self.saved.point else []
        metrics = figures | {"targets": self.saved.targets, "history": history}
        write_json(self.folder / "metrics.json", metrics)
        rows = [{k: v for k, v in flattened(r).items() if not isinstance(v, list)} for r in history]
        Table.of(rows).save(self.folder / "metrics.csv")
