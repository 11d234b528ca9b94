"""Plots that the classifying engines share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim_models.fixed import Array
from ..data.dataset import Dataset
from ..support.page import Plot, Table, literal, new_figure
from .job import Row
from .runner import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_MAPS = 40
MAX_NAMED = 30


def percent_axis(axes: "Axes") -> None:
    from matplotlib.ticker import PercentFormatter

    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)


def short(name: object) -> str:
    text = str(name)
    return literal(text if len(text) <= 18 else f"{text[:17]}…")


def classifier_plots(data: Dataset, result: Result) -> Iterator[Plot]:
    scored = [row for row in result.history if row.get("accuracy") is not None]
    if len(scored) > 1:
        epochs = [row.get("epoch", n + 1) for n, row in enumerate(scored)]
        yield learning_curve(epochs, [row["accuracy"] for row in scored])
    labels = (result.outputs or {}).get("label")
    if labels is not None and labels.shape == data.test_y.shape:
        yield confusion_matrix(data.test_y, labels, data.classes)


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


def learning_curve(epochs: Sequence[int], accuracy: Sequence[float]) -> Plot:
    figure = new_figure()
    axes = figure.subplots()
    axes.plot(epochs, accuracy, marker="o" if len(epochs) <= 60 else None, markersize=4)
    axes.set(xlabel="Epoch", ylabel="Test accuracy")
    axes.locator_params("x", integer=True)
    percent_axis(axes)
    numbers = Table.from_columns({"epoch": epochs, "accuracy": accuracy})
    return Plot("learning-curve", "Test accuracy after each pass over the data.", figure, numbers)


def confusion_matrix(truth: Array, predicted: Array, classes: Sequence[str]) -> Plot:
    size = len(classes)
    counts = np.zeros((size, size), np.int64)
    np.add.at(counts, (truth, predicted), 1)
    side = min(7.0, 3.4 + 0.17 * size)
    figure = new_figure(side + 0.9, side)
    axes = figure.subplots()
    image = axes.imshow(counts, cmap="Blues", vmin=0, interpolation="none")
    figure.colorbar(image, label="Test samples", shrink=0.8)
    axes.set(xlabel="Predicted label", ylabel="True label")
    if size <= MAX_NAMED:
        names = [short(name) for name in classes]
        slanted = max(map(len, names)) > 3
        axes.set_xticks(range(size), names, rotation=40 * slanted)
        axes.set_yticks(range(size), names)
        for tick in axes.get_xticklabels() if slanted else ():
            tick.set(horizontalalignment="right", rotation_mode="anchor")
    for row, column in np.argwhere(counts) if size <= 20 else ():
        colour = "white" if counts[row, column] > 0.6 * counts.max() else "black"
        axes.text(column, row, counts[row, column], color=colour, ha="center", va="center", size=8)
    rows = [[name, *line] for name, line in zip(classes, counts.tolist(), strict=True)]
    caption = "Confusion matrix on the test set: right answers lie on the diagonal."
    return Plot("confusion-matrix", caption, figure, Table(["true label", *classes], rows))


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
        columns = min(count, 5 if count <= 15 else 8)
        rows = -(-count // columns)
        side = 1.3 if columns <= 5 else 1.0
        figure = new_figure(side * columns + 1.2, (side + 0.25) * rows + 0.5)
        grid = figure.subplots(rows, columns, squeeze=False).ravel()
        for axes, row, title in zip(grid, weights[:count], titles, strict=False):
            image = axes.imshow(row.reshape(picture), **colours)
            axes.set(xticks=[], yticks=[])
            axes.set_title(short(title), size=9)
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
