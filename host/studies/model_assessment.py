"""Does a trained network survive on a device, and which imperfection costs it most?"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...driver.machine import Progress, no_progress
from ...sim_models.errors import SynloomError
from ..engines.graph.imported import Imported
from ..engines.graph.job import GraphJob
from ..engines.graph.plan import IDEAL, removals
from ..engines.graph.plots import over_time
from ..engines.loading import Source, load_job
from ..engines.plan import Keys, on
from ..engines.pulse.plan import NOT_MODELLED
from ..runs.runner import Result, run_job
from ..runs.summary import assumed, listed, methods
from ..runs.targets import open_target
from ..runs.trends import over_seeds
from ..support.page import Page, Plot, Table, column_style
from ..support.statistics import Estimate, difference_interval, mean_interval
from .assessment_report import PLOTS, REPORT, check_folder, interval_figure
from .findings import ENOUGH
from .verdict import percent, points
from .workers import run_all

WORTH_SAYING = 0.01
WORKERS_PAY = 1e12
"""Products in all, from which worker processes repay their start."""


@dataclass(frozen=True)
class ModelAssessment:
    """``runs`` has a result for each seed on the device. The others have accuracies on the same
    seeds: of the ``ideal`` device, of a ``rival``, and ``without`` each imperfection."""

    job: GraphJob
    runs: list[Result]
    ideal: list[float]
    without: dict[str, list[float]]
    rival: tuple[str, list[float]] | None

    @cached_property
    def accuracies(self) -> list[float]:
        return [run.figures["accuracy"] for run in self.runs]

    @property
    def pass_mark(self) -> float:
        baseline = self.job.imported.samples.baseline
        return baseline + ENOUGH * (self.job.imported.float_accuracy - baseline)

    @property
    def learns(self) -> bool:
        """Whether the network keeps what it has learnt."""
        return bool(np.mean(self.accuracies) >= self.pass_mark)

    @cached_property
    def gains(self) -> dict[str, Estimate]:
        """The costliest imperfection first."""
        found = {n: difference_interval(x, self.accuracies) for n, x in self.without.items()}
        return dict(sorted(found.items(), key=lambda item: -item[1].mean))

    @cached_property
    def verdict(self) -> list[str]:
        job, own = self.job, mean_interval(self.accuracies)
        lines = [
            f"On {job.device.name}, {job.imported.name} {'keeps' if self.learns else 'loses'} what "
            f"it learnt of {job.data.name}: {percent(own)}, against {np.mean(self.ideal):.1%} on "
            f"an ideal device and {job.imported.float_accuracy:.1%} in floating point.",
            f"To keep it is to score {self.pass_mark:.1%} or more: {ENOUGH:.0%} of the way from "
            "the commonest label's share to floating point.",
        ]
        shown = [f"{n} ({points(x)})" for n, x in self.gains.items() if x.low and x.low > 0]
        lines.append(
            f"Points are gained by removing {listed(shown)}."
            if shown
            else "Removing any one imperfection gains nothing distinguishable from zero."
        )
        if (lost := job.imported.float_accuracy - float(np.mean(self.ideal))) > WORTH_SAYING:
            lines.append(
                f"Rounding alone costs {100 * lost:.1f} points, since some weights or values lie "
                "far below the largest beside them. A run's report shows in which layer."
            )
        if self.rival:
            gap = points(difference_interval(self.rival[1], self.accuracies))
            lines.append(f"On paired seeds {self.rival[0]} differs by {gap} points.")
        lines += assumed([x for x in self.runs[0].figures["assumptions"] if "one draw" not in x])
        return [*lines, f"Not modelled: {'; '.join(NOT_MODELLED)}."]

    @property
    def tables(self) -> list[Table]:
        rows = [[name, points(gain)] for name, gain in self.gains.items()]
        return [Table(["imperfection", "points gained without"], rows)]

    @property
    def figures(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        gap = self.rival and difference_interval(self.rival[1], self.accuracies)
        return {
            "learns": self.learns,
            "pass_mark": self.pass_mark,
            "seeds": len(self.runs),
            "accuracy": asdict(mean_interval(self.accuracies)),
            "ideal_accuracy": asdict(mean_interval(self.ideal)),
            "float_accuracy": self.job.imported.float_accuracy,
            "against": gap and {"difference": asdict(gap)},
            "ranking": [{"name": name, "gain": asdict(x)} for name, x in self.gains.items()],
            "verdict": self.verdict,
        }

    def __str__(self) -> str:
        return "\n".join(self.verdict)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report and its plots into a folder, and give the report's path."""
        check_folder(folder := Path(folder))
        job, page = self.job, Page(f"{self.job.imported.name} on {self.job.device.name}")
        for sentence in *self.verdict, *job.notes:
            page.text(sentence)
        with column_style():
            for trends in zip(*(over_time(job, run) for run in self.runs), strict=True):
                page.plot(over_seeds(trends).plot())
            if self.gains:
                series, axis = {"gain": self.gains}, "Gain without it (points)"
                figure = interval_figure(list(self.gains), series, axis, 0)
                numbers = Table.of([{"without": n} | asdict(x) for n, x in self.gains.items()])
                caption = "One imperfection removed at a time, with 95% intervals."
                page.plot(Plot("effects", caption, figure, numbers))
        page.heading("Methods")
        page.text(
            f"{methods(job)} Intervals are 95% Student intervals over {len(self.runs)} paired "
            "seeds, and leave out the choice of the test set."
        )
        folder.mkdir(exist_ok=True)
        page.save(folder / REPORT, folder / PLOTS)
        return folder / REPORT


def assess_model(
    model: Source,
    device: Any,
    data: Any,
    rival: Any,
    seeds: range,
    workers: int | None,
    overrides: Mapping[str, Any] | None,
    progress: Progress = no_progress,
    **options: Any,
) -> ModelAssessment:
    """``device`` and ``rival`` are as for ``device.source``."""
    job = load_job(model, data, overrides, device=device, seed=seeds[0], **options)
    if not isinstance(job, GraphJob):
        raise SynloomError(f"--model takes a trained network, such as an .onnx file: not {model}")
    variants: list[Keys] = [{}, IDEAL, *(without := removals(job)).values()]
    other = rival and GraphJob(job.experiment.with_keys(on(rival)), job.imported)
    variants += [on(other.device)] if other else []
    experiments = (job.experiment.with_keys(keys) for keys in variants)
    tasks = [partial(_runs, each, job.imported, seeds) for each in experiments]
    work = len(tasks) * len(seeds) * len(job.data.test_y) * job.shape.products
    workers = workers or (None if work > WORKERS_PAY else 1)
    own, *others = run_all(tasks, workers, progress("imperfections", len(tasks)))
    ideal, *rest = ([run.figures["accuracy"] for run in runs] for runs in others)
    found = dict(zip(without, rest, strict=False))
    against = (other.device.name, rest[-1]) if other else None
    return ModelAssessment(job, own, ideal, found, against)


def _runs(experiment: Any, imported: Imported, seeds: range) -> list[Result]:
    jobs = (GraphJob(experiment.with_keys({"seed": seed % 2**32}), imported) for seed in seeds)
    return [run_job(job, open_target(job, "golden")) for job in jobs]
