"""The report of one run."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..support.page import Page, Plot, Table, column_style
from ..support.toml import commented_toml
from .identity import versions
from .job import Job
from .runner import Result
from .summary import figure_lines, methods, opening

Plots = Callable[[Any, Result], Iterable[Plot]]
"""An engine's plots of one of its jobs."""


def run_report(
    job: Job, result: Result, plots: Plots, targets: Sequence[str] = ("golden",)
) -> Page:
    experiment, figures = job.experiment, result.figures
    data = getattr(getattr(job, "data", None), "name", None)
    title = f"the {experiment.engine} engine" + (f" on {data}" if data else "")
    page = Page(f"Synloom run: {experiment.description or title}")
    for line in *opening(figures), *job.notes:
        page.text(line)
    page.heading("Plots")
    with column_style():
        for plot in plots(job, result):
            page.plot(plot)
    page.heading("Methods")
    page.text(methods(job, figures.get("assumptions", ()), " then ".join(targets)))
    page.heading("Figures")
    page.table(Table(("Figure", "Value"), list(figure_lines(figures, verbose=False))))
    page.heading("Experiment")
    lines = commented_toml(experiment).splitlines()
    page.listing("\n".join(line for line in lines if not line.startswith("#")))
    page.text(", ".join(f"{name} {number}" for name, number in versions().items()))
    return page
