"""Plots of a `perturb` run."""

from collections.abc import Iterator

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.perturb.loop import Loop
from ...runs.job import Row
from ...runs.plots import classifier_plots, confusion_matrix
from ...runs.runner import Result
from ...support.page import Plot, Table, new_figure
from .job import PerturbJob
from .node import NodeJob


def plots(job: PerturbJob, result: Result) -> Iterator[Plot]:
    outputs = result.outputs or {}
    if len(outputs["curve"]):
        yield error_curve(outputs["curve"], result.figures["kept_trial"])
    if job.trials * job.stages > 1:
        yield loop_histogram(converged_loops(result.history), job.trials * job.stages, job.loops)
    if job.data:
        yield confusion_matrix(job.folds[-1].test_y, outputs["label"], job.data.titles)
    yield hysteresis_loop(job.loop)


def node_plots(job: NodeJob, result: Result) -> Iterator[Plot]:
    yield from classifier_plots(job.data, result)
    yield hysteresis_loop(job.loop)


def converged_loops(history: list[Row]) -> Array:
    """The loops that each trial took, of those that converged."""
    return np.concatenate([np.repeat(*np.array(row["loop_counts"], int)) for row in history])


def error_curve(errors: Array, trial: int) -> Plot:
    figure = new_figure()
    axes = figure.subplots()
    loops = np.arange(1, len(errors) + 1)
    axes.plot(loops, errors, marker="o" if len(errors) <= 60 else None, markersize=4)
    axes.set(xlabel="Loop", ylabel="Summed square error", ylim=(0, None))
    axes.locator_params("x", integer=True)
    axes.grid(alpha=0.3)
    numbers = Table.from_columns({"loop": loops.tolist(), "error": errors.tolist()})
    return Plot("learning-curve", f"E_sum after each loop of trial {trial}.", figure, numbers)


def loop_histogram(loops: Array, trials: int, limit: int) -> Plot:
    """Bins of a round width; the trials that did not converge stand apart, in grey."""
    longest = int(loops.max(initial=1))
    width = next(m * 10**p for p in range(6) for m in (1, 2, 5) if 16 * m * 10**p >= longest)
    counts = np.bincount(np.maximum(loops - 1, 0) // width, minlength=1)
    starts, failed = width * np.arange(len(counts)), trials - len(loops)
    figure = new_figure()
    axes, beside = figure.subplots(1, 2, sharey=True, width_ratios=(8, 1))
    axes.bar(starts, counts, width, align="edge", edgecolor="white")
    axes.set(xlabel="Loops to converge", ylabel="Trials", xlim=(0, None))
    axes.locator_params(integer=True)
    beside.bar_label(beside.bar(["not\nconverged"], [failed], color="grey"))
    rows = [[start + 1, start + width, n] for start, n in zip(starts, counts, strict=True)]
    numbers = Table(("from loop", "to loop", "trials"), [*rows, [limit + 1, None, failed]])
    caption = f"Of {trials:,} trials, {len(loops) / trials:.1%} converge within {limit:,} loops."
    return Plot("loops", caption, figure, numbers)


def hysteresis_loop(loop: Loop) -> Plot:
    """The device's own curves, and over them the tables that the engine emulates it with."""
    device, levels, table = loop.device, np.arange(loop.levels), loop.table()
    scale, unit = (1e6, "µS") if device.rising[-1] < 0.01 else (1, "as measured")
    figure = new_figure()
    axes = figure.subplots()
    rows = []
    for branch, (name, given) in enumerate(
        (("rising", device.rising), ("falling", device.falling))
    ):
        volts = loop.volts(levels, np.array(branch))
        mean = loop.conductance(table[branch, :, 0])
        spread = mean * device.dispersion(mean)
        axes.plot(
            device.voltages, given * scale, ":", color="grey", label=None if branch else "device"
        )
        axes.plot(volts, mean * scale, label=f"emulated, {name}", color=f"C{branch}")
        band = (mean - spread) * scale, (mean + spread) * scale
        axes.fill_between(volts, *band, color=f"C{branch}", alpha=0.2, linewidth=0)
        rows += [[name, *row] for row in np.stack([volts, mean, spread], axis=1).tolist()]
    axes.set(xlabel="Write pulse (V)", ylabel=f"Conductance ({unit})")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    caption = f"The hysteresis loop of {device.name}; the bands are ± one standard deviation."
    numbers = Table(("branch", "volts", "conductance", "deviation"), rows)
    return Plot("hysteresis-loop", caption, figure, numbers)
