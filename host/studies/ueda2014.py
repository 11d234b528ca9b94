"""Ueda et al. 2014: XOR by weight perturbation on ferroelectric memristors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ...sim_models.fixed import Array
from ...sim_models.perturb.device import paper_device
from ...sim_models.perturb.loop import Loop
from ..engines.perturb.plots import converged_loops, hysteresis_loop, loop_histogram
from ..support.page import Plot, Table, new_figure
from ..support.statistics import share_interval
from .claims import COUNT, PERCENT, Claim, Outcomes, Paper, Run
from .sweep_report import share_figure

PUBLISHED_TRIALS = 100
LOW = (-math.inf, 0.2)
FEW_LOOPS, FEW_TRIALS = {"training.loops": 100}, {"training.trials": 8}
ETAS, CVS = (0.0, 0.001, 0.003, 0.01, 0.03, 0.1), (0.0, 0.03, 0.1, 0.2, 0.3)
RAILS, TESTS = (2.5, 3.5, 3.99), ("loop", "pattern", "device")
READINGS = list(product(RAILS, TESTS))
"""Of the two things that the paper does not print: the rail, and after what E_sum is tested."""
POINTS = {
    **{(0, 0.01): 60, (0.1, 0.01): 85, (0.1, 0): 85},
    **dict.fromkeys([(0.3, 0.01), (0.1, 0.1), (0, 0.001), (0, 0.1)]),
}
"""The paper's P_c in percent, by CV and η; None where it says only that it is small."""


def xor(cv: float, eta: float, seeds: int = 5) -> Run:
    keys = {"device.cv": float(cv), "training.eta": float(eta), "training.trials": PUBLISHED_TRIALS}
    return Run("xor-paper", keys, seeds, shorter=FEW_LOOPS)


def published(cv: float, eta: float, percent: int | None) -> Claim:
    said, within = "small", LOW
    if percent is not None:
        sampling = share_interval(percent, PUBLISHED_TRIALS)
        said, within = f"{percent}%", (round(sampling.low or 0, 2), round(sampling.high or 1, 2))
    return Claim(f"P_c at CV {cv:g}, η {eta:g}", xor(cv, eta), said, within, "fitted", "converged")


def read_as(point: tuple[float, float], rail: float, tested: str) -> Run:
    run = xor(*point, seeds=1)
    return replace(
        run, overrides={**run.overrides, "network.rail": rail, "training.tested": tested}
    )


def over_readings(outcomes: Outcomes, point: tuple[float, float]) -> Array:
    runs = (read_as(point, *reading) for reading in READINGS)
    return np.array([outcomes(run)[0]["figures"]["converged"] for run in runs])


def throughout(result: str, said: str, holds: Callable[[Outcomes], Array]) -> Claim:
    """A claim that is reproduced only if it holds under every reading."""
    title, every = f"Of {len(READINGS)} readings: {result}", (len(READINGS), len(READINGS))
    run = read_as((0.1, 0.01), RAILS[0], TESTS[-1])
    return Claim(title, run, said, every, "fitted", lambda found: [holds(found).sum()], COUNT)


def published_throughout(point: tuple[float, float]) -> Claim:
    claim = published(*point, POINTS[point])
    low, high = claim.within or LOW

    def holds(outcomes: Outcomes) -> Array:
        shares = over_readings(outcomes, point)
        return (low <= shares) & (shares <= high)

    return throughout(f"{claim.result} as published", claim.published, holds)


def readings_plot(outcomes: Outcomes) -> Plot:
    figure, rows = new_figure(), []
    shown = [point for point, percent in POINTS.items() if percent]
    panels = dict(zip(shown, figure.subplots(1, len(shown), sharey=True), strict=True))
    for (cv, eta), percent in POINTS.items():
        shares = over_readings(outcomes, (cv, eta))
        rows += [
            [cv, eta, *reading, share] for reading, share in zip(READINGS, shares, strict=True)
        ]
        if percent:
            axes = panels[cv, eta]
            axes.axhspan(*published(cv, eta, percent).within or LOW, color="grey", alpha=0.25)
            axes.plot(RAILS, shares.reshape(len(RAILS), -1), marker="o", label=TESTS)
            axes.set(title=f"CV {cv:g}, η {eta:g}", xlabel="Rail (V)", ylim=(0, 1.03))
    panels[shown[0]].set_ylabel("P_c")
    panels[shown[0]].legend(title="Tested each", loc="lower left")
    caption = (
        "P_c over the two things that the paper does not print: the rail, and how often E_sum is "
        "tested. Each point is 100 trials; the bands are the 95% intervals of the paper's figures."
    )
    return Plot("ueda-readings", caption, figure, Table(("CV", "η", "rail", "tested", "P_c"), rows))


def printed_start(claim: Claim) -> Claim:
    """The same from the paper's own initial conductances; the other gaps remain."""
    run = Run(
        "xor-paper", {**claim.run.overrides, "training.initial": [0.009, 0.0135]}, shorter=FEW_LOOPS
    )
    return replace(claim, result=f"{claim.result}, from the printed 0.9 to 1.1 µS", run=run)


def commonest_loops(outcomes: Outcomes) -> list[float]:
    """The middle of the fullest bin of 200 loops, over all seeds."""
    loops = converged_loops(
        [row for outcome in outcomes(xor(0, 0.01)) for row in outcome["history"]]
    )
    return [200.0 * np.bincount((loops - 1) // 200).argmax() + 100] if len(loops) else []


def plots(outcomes: Outcomes) -> Iterator[Plot]:
    rows = []
    for cv in CVS:
        for eta in ETAS:
            figures = outcomes(xor(cv, eta, 1))[0]["figures"]
            share = share_interval(figures["trials"] - figures["not_converged"], figures["trials"])
            rows.append(
                {"η": eta, "CV": cv, "mean": share.mean, "ci_low": share.low, "ci_high": share.high}
            )
    figure = share_figure(
        rows, ["η", "CV"], ("Learning rate η", "P_c"), [(0.01, 0.6), (0.01, 0.85), (0, 0.85)]
    )
    caption = (
        "P_c against η and CV, with the 95% interval of one seed's trials at each point. "
        "The stars are the paper's 60% at CV 0, and its 85% at CV 0.1."
    )
    yield Plot("ueda-convergence", caption, figure, Table.of(rows))
    yield readings_plot(outcomes)

    runs = outcomes(xor(0, 0.01))
    loops = converged_loops([row for outcome in runs for row in outcome["history"]])
    histogram = loop_histogram(loops, sum(run["figures"]["trials"] for run in runs), 2000)
    yield replace(histogram, name="ueda-loops", caption=f"CV 0, η 0.01. {histogram.caption}")
    yield replace(hysteresis_loop(Loop(paper_device(), 1024)), name="ueda-hysteresis")


PAPER = Paper(
    "perturb",
    "Ueda et al. 2014",
    [
        "P_c is the share of trials that learn XOR to E_sum ≤ 0.1 within 2,000 loops. Each seed "
        "has 100 trials, as the paper had; the criterion is the 95% interval of the published "
        "share at that sample size.",
        "With the printed initial conductances, 0.9 to 1.1 µS, the network starts out linear. The "
        "fitted reading starts at 9 to 11 µS, clips the neurons at 3.5 V, and lets dispersion "
        "accumulate, which implies a read-back that the paper does not state.",
        "The paper prints neither the rail nor how often E_sum is tested. The nine readings are "
        "rails of 2.5, 3.5 and 3.99 V, each with a test after every loop, pattern or device.",
    ],
    [
        printed_start(published(0, 0.01, 60)),
        printed_start(published(0.1, 0.01, 85)),
        published(0, 0.01, 60),
        Claim(
            "Commonest loop count there: middle of its bin",
            xor(0, 0.01),
            "200 to 400",
            (200, 400),
            "fitted",
            commonest_loops,
            COUNT,
        ),
        published(0.1, 0.01, 85),
        published(0.1, 0, 85),
        published(0.3, 0.01, None),
        published(0.1, 0.1, None),
        published(0, 0.001, None),
        published(0, 0.1, None),
        *map(published_throughout, POINTS),
        throughout(
            "CV 0.1 raises P_c above that at CV 0",
            "it does",
            lambda found: over_readings(found, (0.1, 0.01)) > over_readings(found, (0, 0.01)),
        ),
        *(
            Claim(
                f"Adaptive rule, XOR at CV {cv:g}: {what}",
                Run("xor", {"device.cv": cv}, shorter=FEW_TRIALS),
                measure=figure,
                form=form,
            )
            for cv in (0, 0.1, 0.3)
            for what, figure, form in (
                ("P_c", "converged", PERCENT),
                ("median loops", "median_loops", COUNT),
            )
        ),
        Claim(
            "Adaptive rule, 3-bit parity: P_c",
            Run("parity3", shorter=FEW_TRIALS),
            measure="converged",
        ),
        Claim("Adaptive rule, Iris: 5-fold accuracy", Run("iris", shorter={"training.loops": 2})),
    ],
    plots,
    [xor(cv, eta, 1) for cv in CVS for eta in ETAS]
    + [read_as(point, *reading) for point in POINTS for reading in READINGS],
)
