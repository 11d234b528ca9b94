"""Plots of a `binary` run."""

from collections.abc import Iterator

import numpy as np

from ....sim_models.binary.shape import WindowedShape
from ....sim_models.fixed import Array
from ...runs.classifier import ClassifierJob
from ...runs.plots import classifier_plots, weight_maps
from ...runs.runner import Result
from ...runs.trends import input_noise
from ...support.page import Plot, Table, new_figure

MAX_TEMPLATES = 64


def plots(job: ClassifierJob, result: Result) -> Iterator[Plot]:
    data, regions = job.data, result.state.regions
    yield from classifier_plots(data, result)
    yield from (trend.plot() for trend in input_noise(job, result))
    if isinstance(job.shape, WindowedShape):
        yield templates(job.shape, regions["templates"], regions["cursors"])
        yield votes(job.shape, regions, data.titles, bool(data.picture))
        return
    for number in range(1, len(job.shape.buckets) + 1):
        cells = regions[f"cells{number}"]
        weights = cells[0].astype(float) - cells[1:].sum(axis=0)
        buckets = weights.reshape(len(weights), len(data.classes), -1).mean(axis=2).T
        caption = f"Network {number}: G+ − G−, averaged over the rows of each label's bucket."
        picture = data.picture if number == 1 else None
        yield weight_maps(f"weights-{number}", caption, buckets, data.titles, picture, "G+ − G−")


def templates(shape: WindowedShape, cells: Array, cursors: Array) -> Plot:
    """The middle window's, in the order in which they were recruited."""
    window = shape.down // 2 * shape.across + shape.across // 2
    used = int(cursors[window, 0]) * shape.banks + int(cursors[window, 1])
    rows = cells[window].transpose(1, 0, 2).reshape(shape.rows, -1)[:used]
    count = min(max(used, 1), MAX_TEMPLATES)
    columns = min(count, 16 if shape.window_width <= shape.window_height else 8)
    lines = -(-count // columns)
    sheet = np.full((lines * columns, shape.window_height + 1, shape.window_width + 1), np.nan)
    sheet[: min(used, count), 1:, 1:] = rows[:count].reshape(
        -1, shape.window_height, shape.window_width
    )
    sheet = np.block([list(line) for line in np.split(sheet, lines)])
    figure = new_figure(7.2, float(np.clip(7.2 * sheet.shape[0] / sheet.shape[1], 1, 5)))
    axes = figure.subplots()
    axes.imshow(sheet, cmap="Blues", vmin=-0.15, vmax=1, interpolation="none")
    axes.set_axis_off()
    caption = (
        f"Network 1: {min(used, count)} of the {used} templates of the middle window; dark is on."
    )
    return Plot(
        "templates", caption, figure, Table(list(map(str, range(shape.patch_bits))), rows.tolist())
    )


def votes(
    shape: WindowedShape, regions: dict[str, Array], classes: tuple[str, ...], picture: bool
) -> Plot:
    """Each template, weighted by its vote for the label, laid where its window lies."""
    cells = regions["votes"]
    weights = cells[..., 0].mean(axis=2) - cells[..., 1].mean(axis=2)
    weights = weights.reshape(shape.windows, shape.rows, shape.labels)
    patterns = regions["templates"].reshape(shape.windows, shape.rows, -1).astype(float)
    patterns -= patterns.mean(axis=1, keepdims=True)
    maps = np.zeros((shape.labels, shape.height, shape.width))
    for window, (down, across) in enumerate(np.ndindex(shape.down, shape.across)):
        place = maps[:, down * shape.step_down :, across * shape.step_across :]
        patch = (weights[window].T @ patterns[window]).reshape(
            shape.labels, shape.window_height, -1
        )
        place[:, : shape.window_height, : shape.window_width] += patch
    levels = shape.step_across // shape.step_down
    maps = maps.reshape(shape.labels, shape.height, -1, levels).sum(axis=3)
    caption = "Network 2: every template in its window's place, weighted by a label's G+ − G−."
    size = (maps.shape[1], maps.shape[2]) if picture else None
    return weight_maps(
        "weights-2", caption, maps.reshape(shape.labels, -1), classes, size, "Evidence"
    )
