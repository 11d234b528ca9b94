"""An assessment as an HTML page, with each plot as SVG and its numbers as CSV."""

from pathlib import Path
from typing import Any

import numpy as np

from ...sim_models.errors import SynloomError
from ..devices.figures import figure_rows
from ..support.page import Page, Plot, Table, new_figure
from ..support.statistics import Estimate
from .findings import DEVICE, IDEAL, SEARCH_SEEDS, VALIDATION_SHARE, Findings
from .verdict import percent, ranking_rows, verdict

REPORT, PLOTS = "assessment.html", "assessment-plots"
COLOURS = ("#2b6cb0", "#c8502a", "#30363d")


def check_folder(folder: Path) -> None:
    """Refuse, before any training, a place where the report could not be written."""
    if folder.is_file() or not folder.parent.is_dir():
        raise SynloomError(f"cannot write a report into {folder}: name a folder in one that exists")


def save_report(found: Findings, folder: Path) -> Path:
    check_folder(folder)
    device, plan = found.device, found.plan
    page = Page(f"Will {device.model.name} learn?")
    for sentence in verdict(found):
        page.text(sentence)
    if found.effects:
        page.heading("What costs accuracy")
        header, *rows = ranking_rows(found)
        page.table(Table(header, rows))
        page.plot(_effects(found))
    page.heading("Test accuracy")
    page.table(
        Table(
            ("", *(title for rule in plan.rules for title in (f"{rule} rule", "its rate"))),
            [
                (
                    _title(variant),
                    *(
                        cell
                        for rule, outcome in outcomes.items()
                        for cell in (percent(found.accuracy(variant, rule)), outcome.rate)
                    ),
                )
                for variant, outcomes in found.outcomes.items()
            ],
        )
    )
    page.plot(_accuracies(found))
    page.heading("The device")
    page.text(f"Source: {device.model.source}.")
    page.table(Table(("figure", "value"), figure_rows(device.figures)))
    page.plot(device.plot())
    if device.notes:
        page.listing("\n".join(device.notes))
    page.heading("Method")
    page.text(
        f"The golden model of the preset {found.setup}, on {found.data_name}; always naming the "
        f"commonest label scores {found.baseline:.1%}. Each variant chose its {plan.rate_key} "
        f"from the same {len(plan.rates)} values, by {SEARCH_SEEDS} runs that held out "
        f"{VALIDATION_SHARE:.0%} of the training samples. It was then trained with the seeds "
        f"{found.seeds[0]} to {found.seeds[-1]} and tested. Intervals are 95% Student intervals "
        "over those paired seeds: they leave out the choice of the rate and of the test set."
    )
    page.plot(_search(found))
    folder.mkdir(exist_ok=True)
    page.save(folder / REPORT, folder / PLOTS)
    return folder / REPORT


def _title(variant: str) -> str:
    return variant if variant in (DEVICE, IDEAL) else f"{variant}: removed"


def _intervals(axes: Any, names: list[str], series: dict[str, list[Estimate]]) -> None:
    """A row for each name, with a point and its interval for each series."""
    for index, (label, estimates) in enumerate(series.items()):
        axes.errorbar(
            [100 * estimate.mean for estimate in estimates],
            np.arange(len(names)) + 0.2 * (index - (len(series) - 1) / 2),
            xerr=100 * np.transpose([estimate.bars for estimate in estimates]),
            fmt="o",
            color=COLOURS[index],
            capsize=3,
            label=label,
        )
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x", alpha=0.3)
    axes.figure.legend(loc="outside upper center", ncols=3, frameon=False)


def _effects(found: Findings) -> Plot:
    names = [effect.name for effect in found.effects]
    series = {f"{rule} rule": [e.by_rule[rule] for e in found.effects] for rule in found.plan.rules}
    if len(series) > 1:
        series["mean of the rules"] = [effect.gain for effect in found.effects]
    figure = new_figure(height=1.4 + 0.6 * len(names))
    axes = figure.subplots()
    _intervals(axes, names, series)
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_xlabel("accuracy gained by removing it (points)")
    rows = [
        (name, label, estimate.mean, estimate.low, estimate.high)
        for label, estimates in series.items()
        for name, estimate in zip(names, estimates, strict=True)
    ]
    numbers = Table(("imperfection", "rule", "gain", "low", "high"), rows)
    return Plot(
        "effects", "One imperfection removed at a time, with 95% intervals.", figure, numbers
    )


def _accuracies(found: Findings) -> Plot:
    figure = new_figure(height=1.4 + 0.45 * len(found.outcomes))
    axes = figure.subplots()
    series = {
        f"{rule} rule": [found.accuracy(variant, rule) for variant in found.outcomes]
        for rule in found.plan.rules
    }
    _intervals(axes, list(map(_title, found.outcomes)), series)
    axes.set_xlabel("test accuracy (%)")
    rows = [
        (_title(variant), rule, outcome.rate, seed, accuracy)
        for variant, outcomes in found.outcomes.items()
        for rule, outcome in outcomes.items()
        for seed, accuracy in zip(found.seeds, outcome.accuracies, strict=True)
    ]
    numbers = Table(("variant", "rule", "rate", "seed", "accuracy"), rows)
    return Plot("accuracy", "The mean over the seeds, with its 95% interval.", figure, numbers)


def _search(found: Findings) -> Plot:
    plan, rows = found.plan, []
    figure = new_figure(8.4, 3.4)
    panels = figure.subplots(1, len(plan.rules), sharey=True, squeeze=False)[0]
    for axes, rule in zip(panels, plan.rules, strict=True):
        for variant, outcomes in found.outcomes.items():
            search, chosen = outcomes[rule].search, outcomes[rule].rate
            scores = [100 * score for score in search.values()]
            mark = [plan.rates.index(chosen)]
            axes.plot(plan.rates, scores, marker="o", markevery=mark, label=_title(variant))
            rows += [(_title(variant), rule, *pair) for pair in search.items()]
        axes.set(xscale="log", xlabel=plan.rate_key, title=f"{rule} rule")
        axes.minorticks_off()
        axes.set_xticks(plan.rates, [f"{rate:g}" for rate in plan.rates])
    panels[0].set_ylabel("validation accuracy (%)")
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside right center", frameon=False, fontsize="small")
    numbers = Table(("variant", "rule", "rate", "validation_accuracy"), rows)
    return Plot(
        "rate-search", "The search for each variant's rate; dots mark the choice.", figure, numbers
    )
