"""Means and shares, with their 95% confidence intervals."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A ``mean`` of ``count`` values, their standard ``deviation``, and the mean's interval.

    A single value has neither a deviation nor an interval: they are None.
    """

    mean: float
    count: int
    deviation: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def bars(self) -> tuple[float, float]:
        """How far the interval reaches below and above the mean, for an error bar."""
        if self.low is None or self.high is None:
            return 0.0, 0.0
        return max(0.0, self.mean - self.low), max(0.0, self.high - self.mean)


def mean_interval(values: Iterable[float]) -> Estimate:
    """Student's t interval, for independent runs such as those of different seeds."""
    from scipy.special import stdtrit

    sample = [float(value) for value in values]
    mean, count = statistics.fmean(sample), len(sample)
    if count == 1:
        return Estimate(mean, count)
    deviation = statistics.stdev(sample)
    reach = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * deviation / math.sqrt(count)
    return Estimate(mean, count, deviation, mean - reach, mean + reach)


def share_interval(successes: int, count: int) -> Estimate:
    """Wilson's interval for the share of ``count`` trials that succeed; it stays within 0 … 1."""
    from scipy.stats import binomtest

    share = successes / count
    low, high = binomtest(successes, count).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(share, count, math.sqrt(share * (1 - share)), float(low), float(high))


def difference_interval(first: Iterable[float], second: Iterable[float]) -> Estimate:
    """``first`` less ``second``, for runs that are paired by their seeds."""
    return mean_interval(a - b for a, b in zip(first, second, strict=True))
