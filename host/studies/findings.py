"""What an assessment measured: each variant's accuracies, and each imperfection's cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..devices.device import DeviceRecord
from ..engines.plan import Plan
from ..support.statistics import Estimate, difference_interval, mean_interval

DEVICE, IDEAL = "this device", "ideal device"
SEARCH_SEEDS = 3
VALIDATION_SHARE = 0.25


@dataclass(frozen=True)
class Outcome:
    """One variant under one rule: validation accuracy by rate, and test accuracy by seed."""

    search: dict[float, float]
    rate: float
    accuracies: list[float]


@dataclass(frozen=True)
class Effect:
    """The accuracy that removing an imperfection gains: over the rules, and under each."""

    name: str
    gain: Estimate
    by_rule: dict[str, Estimate]

    @property
    def shows(self) -> bool:
        return self.gain.low is not None and self.gain.low > 0

    def overlaps(self, other: "Effect") -> bool:
        reach = self.gain.bars[0] + other.gain.bars[0]
        return abs(self.gain.mean - other.gain.mean) <= reach


@dataclass(frozen=True)
class Findings:
    """``outcomes`` is by variant and then by rule."""

    device: DeviceRecord
    plan: Plan
    data_name: str
    baseline: float
    setup: str
    seeds: range
    outcomes: dict[str, dict[str, Outcome]]

    def accuracy(self, variant: str, rule: str) -> Estimate:
        return mean_interval(self.outcomes[variant][rule].accuracies)

    def gain(self, variant: str, rule: str | None = None) -> Estimate:
        """Over the device itself, seed by seed; with no ``rule``, the mean of the rules."""
        rules = [rule] if rule else self.plan.rules
        changed, device = (
            np.mean([self.outcomes[name][each].accuracies for each in rules], axis=0)
            for name in (variant, DEVICE)
        )
        return difference_interval(changed, device)

    @cached_property
    def effects(self) -> list[Effect]:
        """The costliest imperfection first."""
        found = [
            Effect(name, self.gain(name), {rule: self.gain(name, rule) for rule in self.plan.rules})
            for name in self.plan.removals
        ]
        return sorted(found, key=lambda effect: -effect.gain.mean)

    def ties(self, effect: Effect) -> list[str]:
        return [e.name for e in self.effects if e is not effect and e.overlaps(effect)]
