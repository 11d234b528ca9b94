"""A figure against a varied key, with its intervals; and a sweep's result and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..runs.job import Row
from ..runs.plots import percent_axis
from ..support.page import Page, Plot, Table, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


MARKERS = "osD^v"
BESIDE: Any = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False, "fontsize": 9}
BOOLEANS = ("true", "false")


@dataclass
class Sweep:
    """``runs`` has a row for each run, and ``summary`` one for each grid point and figure.

    Both are lists of dicts, ready for ``pandas.DataFrame``. Neither holds a time, so they are
    the same whatever ran them.
    """

    keys: list[str]
    runs: list[Row]
    summary: list[Row]
    metric: str
    folder: Path | None

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.runs if row["error"]]


def sweep_report(sweep: Sweep, description: str, target: str) -> Page:
    page = Page(f"Synloom sweep: {description}" if description else "Synloom sweep")
    varied = " and ".join(sweep.keys) or "the seed"
    page.text(f"{len(sweep.runs):,} runs on {target}, varying {varied}.")
    rows = [row for row in sweep.summary if row["metric"] == sweep.metric]
    figure = new_figure(7.6 if len(sweep.keys) > 1 else 6.4, 4)
    axes = figure.subplots()
    if sweep.keys:
        draw_intervals(axes, rows, sweep.keys)
        caption = f"{sweep.metric}: the mean over the seeds, and its 95% confidence interval."
    else:
        runs = [run | {"mean": run[sweep.metric]} for run in sweep.runs]
        axes.plot([str(run["seed"]) for run in runs], [run["mean"] for run in runs], "o")
        axes.axhline(rows[0]["mean"], linestyle="--")
        axes.set(xlabel="seed")
        caption = f"{sweep.metric} for each seed, and the mean."
    axes.set(ylabel=literal(sweep.metric))
    page.plot(Plot("sweep", caption, figure, Table.of(rows)))
    page.table(Table.of(rows))
    if sweep.failed:
        page.heading("Runs that failed")
        columns = [*sweep.keys, "seed", "error"]
        page.table(Table(columns, [[run[column] for column in columns] for run in sweep.failed]))
    return page


def share_figure(
    rows: Sequence[Row],
    keys: Sequence[str],
    labels: tuple[str, str],
    published: Sequence[tuple[float, float]] = (),
) -> "Figure":
    """``draw_intervals`` in per cent, with the axes' ``labels`` and a star for each (x, y)."""
    figure = new_figure(7.6, 4)
    axes = figure.subplots()
    draw_intervals(axes, rows, keys)
    if published:
        axes.plot(*zip(*published, strict=True), "k*", markersize=11, label="published", zorder=5)
        axes.legend(**BESIDE)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    percent_axis(axes)
    return figure


def draw_intervals(axes: "Axes", rows: Sequence[Row], keys: Sequence[str]) -> None:
    """``mean`` and ``ci_low`` … ``ci_high`` along one key, with a line for each of the others.

    The axis goes to the first numeric key with several values, or else to the first key.
    """
    levels = {key: list(dict.fromkeys(row[key] for row in rows)) for key in keys}
    numeric = [key for key in keys if all(isinstance(v, int | float) for v in levels[key])]
    across = next((key for key in numeric if len(levels[key]) > 1), keys[0])
    others = [key for key in keys if key != across]
    series: dict[str, list[Row]] = {}
    for row in rows:
        # A lone name needs no key before it.
        bare = (
            len(others) == 1
            and str(row[others[0]])[:1].isalpha()
            and row[others[0]] not in BOOLEANS
        )
        name = ", ".join(str(row[key]) if bare else f"{key} = {row[key]}" for key in others)
        series.setdefault(name, []).append(row)
    for index, (name, line) in enumerate(series.items()):
        if across in numeric:
            line = sorted(line, key=lambda row: row[across])
            x = [row[across] for row in line]
        else:
            shift = 0.4 * (index - (len(series) - 1) / 2) / len(series)
            x = [levels[across].index(row[across]) + shift for row in line]
        bars = [
            [0 if row[end] is None else abs(row[end] - row["mean"]) for row in line]
            for end in ("ci_low", "ci_high")
        ]
        style = MARKERS[index % len(MARKERS)] + ("-" if across in numeric else "")
        means = [row["mean"] for row in line]
        axes.errorbar(x, means, bars, fmt=style, capsize=3, markersize=5, label=literal(name))
    if across in numeric:
        _scale(axes, sorted(levels[across]))
    else:
        names = [literal(level) for level in levels[across]]
        slant: Any = {"rotation": 30, "ha": "right"} if len("".join(names)) > 45 else {}
        axes.set_xticks(range(len(names)), names, **slant)
        axes.set_xlim(-0.5, len(names) - 0.5)
    axes.set(xlabel=literal(across))
    axes.grid(alpha=0.3)
    if others:
        axes.legend(**BESIDE)


def _scale(axes: "Axes", levels: Sequence[float]) -> None:
    """Logarithmic if the values crowd at the low end, with room for a zero."""
    positive = [level for level in levels if level > 0]
    crowded = len(positive) > 2 and positive[len(positive) // 2] < 0.35 * positive[-1]
    if levels[0] >= 0 and crowded and positive[-1] >= 15 * positive[0]:
        if levels[0] > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=positive[0], linscale=0.5)
            axes.set_xlim(-0.3 * positive[0], 1.4 * positive[-1])
        if len(levels) <= 9:
            axes.set_xticks(levels, [f"{level:g}" for level in levels])
            axes.set_xticks([], minor=True)
    elif all(isinstance(level, int) for level in levels):
        axes.locator_params("x", integer=True)
