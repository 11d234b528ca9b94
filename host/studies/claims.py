"""A published result, the runs that measure ours, and the verdict."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..runs.job import Row
from ..support.page import Plot
from ..support.statistics import Estimate, mean_interval

Reading = Literal["as printed", "guessed", "fitted", ""]
"""Whether the set-up is the paper's, has gaps filled without regard to the published figure,
or was chosen to meet that figure. It is blank for what the paper does not have."""

PERCENT, DECIBELS, COUNT = "{:.1%}", "{:.1f} dB", "{:.3g}"


@dataclass(frozen=True)
class Run:
    """A preset with overrides, for each of the seeds 1 … ``seeds``.

    ``splits`` gives each seed its own split of the data too. A result that is measured on the
    spot names a run of no seeds, for the RTL sample alone.
    """

    preset: str
    overrides: Mapping[str, Any] = field(default_factory=dict)
    seeds: int = 3
    splits: bool = False
    shorter: Mapping[str, Any] = field(default_factory=dict)
    """Overrides beyond the experiment's ``BRIEF``, for a sample or a quick run."""


Outcomes = Callable[[Run], list[Row]]
"""A run's ``figures`` and ``history`` for each seed."""


def histories(outcomes: Outcomes, run: Run) -> list[list[Row]]:
    return [outcome["history"] for outcome in outcomes(run)]


def accuracy_row(outcomes: Outcomes, run: Run) -> Row:
    """The mean accuracy and its interval, for ``draw_intervals``."""
    found = mean_interval(outcome["figures"]["accuracy"] for outcome in outcomes(run))
    return {"mean": found.mean, "ci_low": found.low, "ci_high": found.high}


@dataclass(frozen=True)
class Claim:
    """``measure`` is the name of a figure of ``run``, or gives our values from the outcomes.

    A mean ``within`` these bounds counts as reproducing the ``published`` figure; a claim with
    none has nothing in the paper to meet. ``run`` is also what ``--on rtl`` samples.
    """

    result: str
    run: Run
    published: str = ""
    within: tuple[float, float] | None = None
    reading: Reading = ""
    measure: str | Callable[[Outcomes], Sequence[float]] = "accuracy"
    form: str = PERCENT

    def values(self, outcomes: Outcomes) -> list[float]:
        if isinstance(self.measure, str):
            found = [outcome["figures"][self.measure] for outcome in outcomes(self.run)]
            return [value for value in found if value is not None]
        return list(self.measure(outcomes))

    def verdict(self, ours: Estimate) -> str:
        if self.within is None:
            return ""
        low, high = self.within
        return "no: lower" if ours.mean < low else "no: higher" if ours.mean > high else "yes"

    @property
    def criterion(self) -> str:
        if self.within is None:
            return ""
        low, high = (self.form.format(bound).replace(".0%", "%") for bound in self.within)
        if math.isinf(self.within[0]):
            return f"≤ {high}"
        return (
            f"≥ {low}" if math.isinf(self.within[1]) else low if low == high else f"{low} to {high}"
        )


@dataclass(frozen=True)
class Paper:
    """``readings`` say how the paper was read; ``runs`` are any that only its ``plots`` need."""

    engine: str
    title: str
    readings: Sequence[str]
    claims: Sequence[Claim]
    plots: Callable[[Outcomes], Iterator[Plot]]
    runs: Sequence[Run] = ()
