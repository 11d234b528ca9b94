"""The report of one run."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..support.page import Page, Plot, Table, shown
from ..support.sections import flattened
from ..support.toml import commented_toml
from .identity import versions
from .job import Job
from .runner import Result

Plots = Callable[[Any, Result], Iterable[Plot]]
"""An engine's plots of one of its jobs."""


def run_report(
    job: Job, result: Result, plots: Plots, targets: Sequence[str] = ("golden",)
) -> Page:
    experiment = job.experiment
    page = Page(f"Synloom run: {experiment.description or experiment.engine}")
    page.text(f"Engine {experiment.engine}, seed {experiment.seed}, on {' then '.join(targets)}.")
    for note in job.notes:
        page.text(note)
    figures = [
        (key.replace("_", " ").replace(".", ": "), shown(value))
        for key, value in flattened(result.figures).items()
        if value is not None and not isinstance(value, list)
    ]
    page.table(Table(("Figure", "Value"), figures))
    page.heading("Plots")
    for plot in plots(job, result):
        page.plot(plot)
    page.heading("Experiment")
    lines = commented_toml(experiment).splitlines()
    page.listing("\n".join(line for line in lines if not line.startswith("#")))
    page.text(", ".join(f"{name} {number}" for name, number in versions().items()))
    return page
