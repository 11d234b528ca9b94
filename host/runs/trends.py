"""Test accuracy against one quantity, over one seed or several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..support.page import Plot, Table, literal, new_figure, percent_axis
from .classifier import ClassifierJob
from .runner import Result, begin
from .targets import open_target

INPUT_NOISES = (0, 0.05, 0.1, 0.2, 0.3, 0.5)
STYLES = ("o-", "s--", "^:", "D-.")


@dataclass(frozen=True)
class Trend:
    """Each of ``series`` has a list for each seed, of the accuracies at the values ``at``."""

    name: str
    caption: str
    axis: str
    at: Sequence[float]
    series: Mapping[str, Sequence[Sequence[float]]]
    log: bool = False
    ticks: Mapping[float, str] | None = None

    def plot(self) -> Plot:
        figure = new_figure()
        axes, rows = figure.subplots(), []
        seeds = max(map(len, self.series.values()))
        for (title, runs), style in zip(self.series.items(), STYLES, strict=False):
            mean, spread = np.mean(runs, axis=0), np.std(runs, axis=0, ddof=min(len(runs) - 1, 1))
            [line] = axes.plot(self.at, mean, style[len(self.at) > 30 :], label=literal(title[:24]))
            band = (mean - spread).clip(0, 1), (mean + spread).clip(0, 1)
            axes.fill_between(self.at, *band, color=line.get_color(), alpha=0.2, linewidth=0)
            rows += [[title, *row, len(runs)] for row in zip(self.at, mean, spread, strict=True)]
        axes.set(xlabel=self.axis, ylabel="Test accuracy", xscale="log" if self.log else "linear")
        low, high = axes.get_ylim()  # A flat line must look flat.
        axes.set_ylim(max(min(low, high - 0.1), 0), min(high + 0.005, 1.005))
        if self.ticks:
            axes.set_xticks(list(self.ticks), list(self.ticks.values()))
            axes.minorticks_off()
        elif not self.log:
            axes.locator_params("x", integer=all(isinstance(x, int) for x in self.at))
        if len(self.series) > 1:
            figure.legend(loc="outside upper center", ncols=3 if len(self.series) == 3 else 2)
        percent_axis(axes)
        band_is = f" Bands are ± 1 standard deviation over {seeds} seeds." if seeds > 1 else ""
        numbers = Table(("series", self.axis, "accuracy", "deviation", "seeds"), rows)
        return Plot(self.name, self.caption + band_is, figure, numbers)


def over_seeds(trends: Sequence[Trend]) -> Trend:
    """The same trend, from several runs."""
    series = {t: [run for each in trends for run in each.series[t]] for t in trends[0].series}
    return replace(trends[0], series=series)


def learning_trend(
    series: Mapping[str, Sequence[Sequence[float]]], first: int = 1, under: str = ""
) -> Trend:
    epochs = range(first, first + len(next(iter(series.values()))[0]))
    return Trend(
        "learning-curve", f"Test accuracy after each epoch{under}.", "Epoch", epochs, series
    )


def curve_of(result: Result) -> list[float]:
    """Of the epochs that ended with a test."""
    return [row["accuracy"] for row in result.history if row.get("accuracy") is not None]


def input_noise(job: ClassifierJob, result: Result) -> Iterable[Trend]:
    session = begin(job, open_target(job, "golden"))
    session.restore(result.state)
    x, y = job.data.test_x, job.data.test_y
    noise = np.random.default_rng(job.experiment.seed).standard_normal(x.shape, np.float32)
    found = []
    for share in INPUT_NOISES:
        noisy = (x + 255 * share * noise).round().clip(0, 255).astype(np.uint8)
        found.append(float(np.mean(job.classify(session, job.encode(noisy))["label"] == y)))
    caption = "The trained network on test samples with normal noise, clipped to the inputs' range."
    axis = "σ of the noise on each input (% of its range)"
    yield Trend("input-noise", caption, axis, [100 * s for s in INPUT_NOISES], {"test": [found]})
