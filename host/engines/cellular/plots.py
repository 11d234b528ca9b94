"""Plots of a `cellular` run."""

from collections.abc import Iterator, Mapping

import numpy as np

from ....sim_models.fixed import Array
from ...runs.runner import Result
from ...support.page import Plot, Table, new_figure
from .job import PictureJob
from .pixels import Pixels

MAX_SIDE = 640


def plots(job: PictureJob, result: Result) -> Iterator[Plot]:
    outputs, figures = result.outputs or {}, result.figures
    psnr = {"input": figures.get("psnr_in"), "output": figures.get("psnr")}
    panels = {
        title + (f", {psnr[name]:.1f} dB" if psnr.get(name) else ""): outputs[name]
        for name, title in (("clean", "Clean"), ("input", "Before"), ("output", "After"))
        if name in outputs
    }
    caption = f"The picture before and after {job.experiment.program.source}."
    numbers = Table(("picture", "psnr_db"), list(psnr.items()))
    yield pictures("pictures", caption, panels, job.picture.white, numbers, job.picture.black)


def pictures(
    name: str,
    caption: str,
    panels: Mapping[str, Array],
    white: float,
    numbers: Table | None = None,
    black: float = 0,
) -> Plot:
    """Side by side. A large picture is cropped, since shrinking it would hide its noise."""
    size = next(iter(panels.values())).shape[:2]
    middle = tuple(slice(max(0, (n - MAX_SIDE) // 2), (n + MAX_SIDE) // 2) for n in size)
    height = min(size[0], MAX_SIDE) / min(size[1], MAX_SIDE) * 9.6 / len(panels)
    figure = new_figure(9.6, float(np.clip(height, 1, 5)) + 0.4)
    for axes, (title, array) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        part = Pixels(array[middle], white, black)
        shares = part.unit(part.colours)
        shown = shares if shares.shape[2] == 3 else shares[..., 0]
        axes.imshow(shown, cmap="gray", vmin=0, vmax=1, interpolation="none")
        axes.set_title(title, size="medium")
        axes.set_axis_off()
    if max(size) > MAX_SIDE:
        caption += f" The middle of its {size[1]:,}×{size[0]:,} pixels is shown."
    return Plot(name, caption, figure, numbers)
