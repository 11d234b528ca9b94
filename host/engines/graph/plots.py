"""The plots of a trained network's run."""

from collections.abc import Iterator

import numpy as np

from ...runs.plots import confusion_matrix, energy_plots, short
from ...runs.runner import Result
from ...runs.trends import Trend
from ...support.page import Plot, Table, new_figure
from ...support.times import time_name
from .job import GraphJob

MOST_NAMED, MOST_TICKS = 32, 6


def over_time(job: GraphJob, result: Result) -> Iterator[Trend]:
    """A test at once is drawn at a tenth of the first real time."""
    if job.stages > 1:
        times = [seconds or job.times[1] / 10 for seconds in job.times]
        series = {
            job.device.name: [[row["accuracy"] for row in result.history]],
            "floating point": [[job.imported.float_accuracy] * job.stages],
        }
        named = list(zip(times, map(time_name, job.times), strict=True))
        ticks = dict(named[:: -(-job.stages // MOST_TICKS)])
        caption = "Accuracy against the time since programming."
        yield Trend("retention", caption, "Time after programming", times, series, True, ticks)


def _layer_errors(result: Result) -> Plot:
    rows = result.figures["layers"]
    figure = new_figure(height=1.6 + 0.2 * min(len(rows), MOST_NAMED))
    axes = figure.subplots()
    for key, label, style in ("error", "output", "o-"), ("weight_error", "weights", "s"):
        shares = np.array([row[key] for row in rows], float)
        axes.plot(100 * shares, range(len(rows)), style, label=label)
    axes.set(xlabel="RMS error (% of the RMS size)", ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlim(left=0)
    if len(rows) <= MOST_NAMED:
        names = [row["name"] if len(row["name"]) < 18 else f"…{row['name'][-16:]}" for row in rows]
        axes.set_yticks(range(len(rows)), list(map(short, names)))
    else:
        axes.set(ylabel="Layer")
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2)
    caption = (
        "Each layer against floating point, at the last time. An output's error includes those of "
        "the layers before it, and is from the golden model on the first test samples."
    )
    return Plot("layer-errors", caption, figure, Table.of(rows))


def plots(job: GraphJob, result: Result) -> Iterator[Plot]:
    yield from (trend.plot() for trend in over_time(job, result))
    yield _layer_errors(result)
    if result.outputs and len(job.data.classes) <= 256:
        yield confusion_matrix(job.data.test_y, result.outputs["label"], job.data.titles)
    yield from energy_plots(result.figures)
