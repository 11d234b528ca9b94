"""Training one variant of an assessment: the search for its rate, and then its seeds."""

from collections.abc import Callable, Container
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...sim_models.fixed import Array
from ..data import Dataset
from ..engines.plan import Keys, Rates
from ..engines.register import job_for, task_of
from ..runs.experiment import Experiment
from ..runs.floating import float_curve
from ..runs.job import Job, Row
from ..runs.runner import Result, run_job
from ..runs.summary import methods
from ..runs.targets import open_target
from ..runs.trends import Trend, curve_of, over_seeds

VALIDATION_SHARE = 0.25
TREND_SEEDS = 3
WORKING_LEAD = 0.2
"""With less of a lead over the commonest label, the rate that was chosen means nothing."""
FLOAT_RATES = Rates("", 1, 3, 3**-6, 3**3)
FLOAT_PRESENTATIONS = 16_000


@dataclass(frozen=True)
class Details:
    """Of the variant that gives the verdict; ``figures`` and ``methods`` are its first seed's."""

    figures: Row
    methods: str
    labels: Array
    trends: list[Trend]


@dataclass(frozen=True)
class Outcome:
    """Validation accuracy by rate; and for each seed, the test accuracy and its learning curve."""

    search: dict[float, float]
    rate: float
    accuracies: list[float]
    curves: list[list[float]] = field(default_factory=list)
    details: Details | None = field(default=None, compare=False)
    cost: Row | None = None
    """Of a weight, with the first seed."""

    @property
    def at_the_edge(self) -> bool:
        """Only where no further rate is allowed."""
        return bool(self.search) and self.rate in (min(self.search), max(self.search))


def widening(
    rates: Rates, score: Callable[[float], float], lead: float = 0, last: Container[float] = ()
) -> tuple[dict[float, float], float]:
    """Every rate that was tried, with its score; and the best, which lies between two others
    unless it is the least, the most, or one that ``score`` has put in ``last``. To win, another
    must beat the middle by over ``lead``."""
    scores: dict[int, float] = {}

    def rate(step: int) -> float:
        return float(f"{rates.middle * rates.factor**step:.3g}")

    best = 0
    while untried := [
        step
        for step in (best, best - 1, best + 1)
        if step not in scores
        and 0.99 * rates.least <= rate(step) <= 1.01 * rates.most
        and (step <= best or rate(best) not in last)
    ]:
        scores[untried[0]] = score(rate(untried[0]))
        best = max(scores, key=lambda step: (scores[step] - lead * (step != 0), -abs(step)))
    return {rate(step): scores[step] for step in sorted(scores)}, rate(best)


@dataclass(frozen=True)
class Trainer:
    """``searching`` holds the seeds that choose a rate, and ``seeds`` those that are reported."""

    experiment: Experiment
    rates: Rates
    data: Dataset
    seeds: range
    searching: range

    def outcome(self, keys: Keys, like: Outcome | None = None, detailed: bool = False) -> Outcome:
        """Each run gives what `synloom run` would, unless it is compared with one ``like`` it.

        Then it is tested only at the end, and keeps that one's rate unless another is better by two
        standard errors: a chance difference of rates must not pass for an effect.
        """
        rates, lead, whole, last = self.rates, 0.0, like is None, set()
        if like and (best := like.search[like.rate]) > self.data.baseline + WORKING_LEAD:
            held = VALIDATION_SHARE * len(self.data.train_y)
            rates = replace(rates, middle=like.rate)
            lead = 2 * (max(best * (1 - best), 1 / held) / held) ** 0.5

        def accuracy(rate: float, seed: int, data: Dataset) -> float:
            job, result = self._run(keys, rate, seed, data, False)
            if rates.exhausting and rates.exhausting(job, result.figures):
                last.add(rate)
            return float(result.figures["accuracy"])

        search, rate = widening(rates, self._validated(accuracy), lead, last)
        runs = [self._run(keys, rate, seed, self.data, whole) for seed in self.seeds]
        accuracies = [result.figures["accuracy"] for _, result in runs]
        curves = [curve_of(result) for _, result in runs]
        cost = runs[0][0].weight_cost(runs[0][1].figures)
        return Outcome(search, rate, accuracies, curves, _details(runs) if detailed else None, cost)

    def floating(self, hidden: tuple[int, ...], epochs: int | None) -> Outcome:
        epochs = epochs or -(-FLOAT_PRESENTATIONS // len(self.data.train_y))
        score = self._validated(
            lambda rate, seed, data: float_curve(data, hidden, epochs, seed, rate)[-1]
        )
        search, rate = widening(FLOAT_RATES, score)
        curves = [float_curve(self.data, hidden, epochs, seed, rate) for seed in self.seeds]
        return Outcome(search, rate, [curve[-1] for curve in curves], curves)

    def _validated(
        self, accuracy: Callable[[float, int, Dataset], float]
    ) -> Callable[[float], float]:
        """A rate's score on training samples that are held out: the test set chooses nothing."""
        held = self.data.validating(max(1, int(VALIDATION_SHARE * len(self.data.train_y))))
        return lambda rate: float(np.mean([accuracy(rate, seed, held) for seed in self.searching]))

    def _run(
        self, keys: Keys, rate: float, seed: int, data: Dataset, whole: bool
    ) -> tuple[Job, Result]:
        own: dict[str, Any] = {self.rates.key: rate, "seed": seed % 2**32}
        job = job_for(self.experiment.with_keys({**own, **keys}), data)
        job.last_test_only = not whole
        with closing(open_target(job, "golden")) as machine:
            return job, run_job(job, machine)


def _details(runs: list[tuple[Job, Result]]) -> Details:
    job, first = runs[0]
    trends = zip(*(task_of(job.experiment).trends(*run) for run in runs[:TREND_SEEDS]), strict=True)
    return Details(
        first.figures,
        methods(job, first.figures.get("assumptions", ())),
        np.array([(result.outputs or {})["label"] for _, result in runs]),
        [over_seeds(each) for each in trends],
    )
