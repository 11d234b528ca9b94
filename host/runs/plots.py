"""Plots that the classifying engines share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...sim_models.fixed import Array
from ..data.dataset import Dataset
from ..support.page import Plot, Table, literal, new_figure, percent_axis, with_unit
from .job import Row
from .runner import Result
from .trends import Trend, curve_of, learning_trend

MAX_MAPS = 20
MAX_NAMED, MAX_WRITTEN = 24, 12


def short(name: object) -> str:
    text = str(name)
    return literal(text if len(text) <= 18 else f"{text[:17]}…")


def classifier_plots(data: Dataset, result: Result, curves: Trend | None = None) -> Iterator[Plot]:
    """``curves`` may put others beside the run's own learning."""
    own = curve_of(result)
    if len(own) > 1:
        first = len(result.history) - len(own) + 1
        yield (curves or learning_trend({"this run": [own]}, first)).plot()
    labels = (result.outputs or {}).get("label")
    if labels is not None and labels.shape == data.test_y.shape:
        yield confusion_matrix(data.test_y, labels, data.titles)


def mean_curves(name: str, caption: str, runs: Mapping[str, Sequence[Sequence[Row]]]) -> Plot:
    """For each name, its seeds' histories as one curve, with a band of one standard deviation."""
    figure = new_figure()
    axes = figure.subplots()
    rows = []
    for title, histories in runs.items():
        scores = np.array([[row["accuracy"] for row in history] for history in histories])
        epochs, mean = np.arange(1, scores.shape[1] + 1), scores.mean(axis=0)
        spread = scores.std(axis=0, ddof=min(len(scores) - 1, 1))
        axes.plot(epochs, mean, label=title)
        axes.fill_between(epochs, mean - spread, (mean + spread).clip(0, 1), alpha=0.2, linewidth=0)
        rows += [[title, *row] for row in zip(epochs, mean, spread, strict=True)]
    axes.set(xlabel="Epoch", ylabel="Test accuracy", ylim=(0, 1.02))
    axes.locator_params("x", integer=True)
    axes.legend(loc="center right" if len(runs) > 1 else "lower right", fontsize=9)
    percent_axis(axes)
    return Plot(name, caption, figure, Table(("run", "epoch", "mean", "deviation"), rows))


def confusion_matrix(truth: Array, predicted: Array, classes: Sequence[str]) -> Plot:
    """``predicted`` may have a row for each of several seeds."""
    size = len(classes)
    counts = np.zeros((size, size), np.int64)
    np.add.at(counts, (truth, predicted), 1)
    totals = counts.sum(axis=1)
    shares = 100 * counts / np.maximum(totals, 1)[:, None]
    figure = new_figure(6.4, 5.2)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    axes.set(xlabel="Predicted label", ylabel="True label")
    if size <= MAX_NAMED:
        names = [short(name) for name in classes]
        slanted = max(map(len, names)) > 3
        axes.set_xticks(range(size), names, rotation=45 if slanted else 0)
        axes.set_yticks(range(size), names)
        for tick in axes.get_xticklabels() if slanted else ():
            tick.set(horizontalalignment="right", rotation_mode="anchor")
    if size > MAX_WRITTEN:
        figure.colorbar(image, label="% of the true label's samples", shrink=0.8)
    for row, column in np.argwhere(shares > 0.5) if size <= MAX_WRITTEN else ():
        style: Any = {"color": "white" if shares[row, column] > 60 else "black", "size": "small"}
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", **style)
    rows = [[*parts[:2], *parts[2]] for parts in zip(classes, totals, shares.round(3), strict=True)]
    caption = "Confusion matrix on the test set, in per cent of each true label's samples."
    return Plot("confusion-matrix", caption, figure, Table(["true label", "count", *classes], rows))


def energy_plots(figures: Row) -> Iterator[Plot]:
    """Of the parts that are known, if any are."""
    energy = figures.get("energy") or {}
    parts = {key: energy[key] for key in ("reads", "conversions", "writes") if energy.get(key)}
    if parts:
        figure = new_figure(height=2.4)
        axes = figure.subplots()
        bars = axes.barh(list(parts), list(parts.values()), log=True)
        axes.bar_label(bars, [with_unit(joules, "J") for joules in parts.values()], padding=3)
        axes.set(xlabel="Energy of the whole run (J)", yinverted=True)
        axes.set_xlim(min(parts.values()) / 10, max(parts.values()) * 30)
        caption = f"Energy by part. For {figures['energy_basis']}."
        yield Plot("energy", caption, figure, Table(("part", "joules"), list(parts.items())))


def weight_maps(
    name: str,
    caption: str,
    weights: Array,
    titles: Sequence[str],
    picture: tuple[int, int] | None,
    unit: str,
) -> Plot:
    """``weights`` has a row for each title: drawn as pictures if the inputs are, else whole."""
    reach = float(np.abs(weights).max()) or 1.0
    colours: Any = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "interpolation": "none"}
    if picture and weights.shape[1] == math.prod(picture):
        count = min(len(weights), MAX_MAPS)
        columns = min(count, 5)
        rows = -(-count // columns)
        figure = new_figure(1.3 * columns + 1.2, 1.35 * rows + 0.4)
        grid = figure.subplots(rows, columns, squeeze=False).ravel()
        for axes, row, title in zip(grid, weights[:count], titles, strict=False):
            image = axes.imshow(row.reshape(picture), **colours)
            axes.set(xticks=[], yticks=[])
            axes.set_title(short(title), size="small", pad=2)
        for axes in grid[count:]:
            axes.set_visible(False)
        figure.colorbar(image, ax=grid, label=unit, shrink=0.9)
        if count < len(weights):
            caption += f" The first {count} of {len(weights)} are drawn."
    else:
        figure = new_figure()
        axes = figure.subplots()
        figure.colorbar(axes.imshow(weights, aspect="auto", **colours), label=unit)
        axes.set(xlabel="Input line")
        axes.locator_params(integer=True)
        if len(titles) <= MAX_NAMED:
            axes.set_yticks(range(len(titles)), [short(title) for title in titles])
        else:
            axes.set(ylabel="Output")
    lines = [[title, *row] for title, row in zip(titles, weights.round(5).tolist(), strict=True)]
    return Plot(name, caption, figure, Table(["output", *map(str, range(weights.shape[1]))], lines))
