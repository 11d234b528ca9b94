"""An assessment as an HTML page, with each plot as SVG and PDF and its numbers as CSV."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...sim_models.errors import SynloomError
from ..devices.figures import figure_rows
from ..runs import floating
from ..runs.plots import confusion_matrix, energy_plots
from ..runs.trends import learning_trend
from ..support.page import Page, Plot, Table, column_style, literal, new_figure, percent_axis
from ..support.statistics import Estimate
from .findings import DEVICE, FLOAT, IDEAL, RIVAL, Findings
from .variants import VALIDATION_SHARE
from .verdict import method_table, ranking_table, verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT, PLOTS = "assessment.html", "assessment-plots"


def check_folder(folder: Path) -> None:
    """Refuse, before any training, a place where the report could not be written."""
    if folder.is_file() or not folder.parent.is_dir():
        raise SynloomError(f"cannot write a report into {folder}: name a folder in one that exists")


def methods_paragraph(found: Findings) -> str:
    own = found.details.methods if found.details else ""
    text = (
        f"{own} Each variant chose its {found.plan.rates.key} on {VALIDATION_SHARE:.0%} of the "
        f"training samples, held out, in steps of {found.plan.rates.factor:g}× that went on until "
        f"the best lay between two others. It was then trained with {len(found.seeds)} seeds, from "
        f"{found.seeds[0]}, and tested. Intervals are 95% Student intervals over those paired "
        "seeds, and leave out the choice of the rate and of the test set."
    )
    floated = f" The floating-point network had the same sizes, and learnt {floating.METHOD}."
    return text + floated if FLOAT in found.outcomes else text


def save_report(found: Findings, folder: Path) -> Path:
    check_folder(folder)
    device, page = found.device, Page(f"Will {found.names[0]} learn?")
    for sentence in verdict(found):
        page.text(sentence)
    with column_style():
        page.heading("Rules and schemes")
        page.table(method_table(found))
        for plot in _learning(found):
            page.plot(plot)
        if found.effects:
            page.heading("What costs accuracy")
            page.table(ranking_table(found))
            page.plot(_effects(found))
        if found.details:
            page.heading(f"The network trained under {found.method}")
            page.plot(confusion_matrix(found.data.test_y, found.details.labels, found.data.titles))
            for plot in (
                *(t.plot() for t in found.details.trends),
                *energy_plots(found.details.figures),
            ):
                page.plot(plot)
        page.heading("The device")
        for note in f"Source: {device.model.source}.", *device.notes:
            page.text(note)
        page.table(Table(("figure", "value"), figure_rows(device.figures)))
        page.plot(device.plot())
        page.heading("Methods")
        page.text(methods_paragraph(found))
        page.plot(_search(found))
    folder.mkdir(exist_ok=True)
    page.save(folder / REPORT, folder / PLOTS)
    return folder / REPORT


def _learning(found: Findings) -> Iterator[Plot]:
    titles = {DEVICE: found.names[0], IDEAL: IDEAL, FLOAT: FLOAT, RIVAL: found.names[1]}
    curves = {
        title: found.outcomes[variant][found.method].curves
        for variant, title in titles.items()
        if found.method in found.outcomes.get(variant, ())
    }
    if len(curves[titles[DEVICE]][0]) > 1:
        yield learning_trend(curves, under=f" under {found.method}").plot()

    methods = sorted(found.outcomes[DEVICE], key=str, reverse=True)
    series = {
        titles[variant]: {str(m): found.accuracy(variant, m) for m in found.outcomes[variant]}
        for variant in (DEVICE, RIVAL)
        if variant in found.outcomes
    }
    plot = interval_figure(list(map(str, methods)), series, "Test accuracy (%)", found.pass_mark)
    rows = [
        (variant, str(method), outcome.rate, seed, accuracy)
        for variant, outcomes in found.outcomes.items()
        for method, outcome in outcomes.items()
        for seed, accuracy in zip(found.seeds, outcome.accuracies, strict=True)
    ]
    caption = "Each rule and scheme, with 95% intervals. From the dashed line on, a device learns."
    yield Plot(
        "accuracy", caption, plot, Table(("variant", "method", "rate", "seed", "accuracy"), rows)
    )


def interval_figure(
    names: list[str], series: dict[str, dict[str, Estimate]], axis: str, line: float | None
) -> "Figure":
    """A row for each name, with a point and its interval for each series."""
    figure = new_figure(height=1.3 + 0.3 * len(names))
    axes = figure.subplots()
    for index, (label, estimates) in enumerate(series.items()):
        axes.errorbar(
            [100 * estimate.mean for estimate in estimates.values()],
            np.array(list(map(names.index, estimates))) + 0.3 * (index - (len(series) - 1) / 2),
            xerr=100 * np.transpose([estimate.bars for estimate in estimates.values()]),
            fmt="os"[index],
            capsize=1.5,
            label=literal(label[:24]),
        )
    if line is not None:
        axes.axvline(100 * line, color="grey", linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=axis)
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _effects(found: Findings) -> Plot:
    series = {str(m): {e.name: e.gains[m] for e in found.effects} for m in found.plan.methods}
    names = [effect.name for effect in found.effects]
    figure = interval_figure(names, series, "Gain without it (points)", 0)
    rows = [
        (name, method, gain.mean, gain.low, gain.high)
        for method, gains in series.items()
        for name, gain in gains.items()
    ]
    caption = "One imperfection removed at a time, with 95% intervals."
    return Plot(
        "effects", caption, figure, Table(("imperfection", "method", "gain", "low", "high"), rows)
    )


def _search(found: Findings) -> Plot:
    figure = new_figure(height=4.4)
    axes = figure.subplots()
    for method, outcome in found.outcomes[DEVICE].items():
        rates, scores = list(outcome.search), list(outcome.search.values())
        axes.plot(
            rates, scores, marker="o", markevery=[rates.index(outcome.rate)], label=str(method)
        )
    axes.set(xscale="log", xlabel=found.plan.rates.key, ylabel="Validation accuracy")
    tried = sorted({rate for outcome in found.outcomes[DEVICE].values() for rate in outcome.search})
    axes.set_xticks(tried, [f"{rate:.2g}" if rate < 10 else f"{rate:g}" for rate in tried])
    axes.minorticks_off()
    percent_axis(axes)
    figure.legend(loc="outside upper center", ncols=2)
    rows = [
        (variant, str(method), *pair)
        for variant, outcomes in found.outcomes.items()
        for method, outcome in outcomes.items()
        for pair in outcome.search.items()
    ]
    numbers = Table(("variant", "method", "rate", "validation_accuracy"), rows)
    return Plot(
        "rate-search", "The search for the device's rates; dots mark the choice.", figure, numbers
    )
