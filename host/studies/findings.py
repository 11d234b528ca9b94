"""What an assessment measured: each variant's accuracies, and each imperfection's cost."""

from dataclasses import dataclass, field
from functools import cached_property

from ..data import Dataset
from ..devices.device import DeviceRecord
from ..engines.plan import Method, Plan
from ..support.statistics import Estimate, difference_interval, mean_interval
from .variants import Details, Outcome

DEVICE, IDEAL, FLOAT, RIVAL = "this device", "ideal device", "floating point", "the other device"
ENOUGH = 0.9
"""A device learns if it has this share of the ideal device's lead over the commonest label."""
LEAST_LEAD = 0.05
"""With less of a lead than this, the ideal device has learnt nothing to compare with."""


@dataclass(frozen=True)
class Effect:
    """The accuracy that removing an imperfection gains, under each method."""

    name: str
    gains: dict[Method, Estimate]

    @property
    def method(self) -> Method:
        """The one under which it gains most."""
        return max(self.gains, key=lambda method: self.gains[method].mean)

    @property
    def gain(self) -> Estimate:
        return self.gains[self.method]

    @property
    def shows(self) -> bool:
        return self.gain.low is not None and self.gain.low > 0

    def overlaps(self, other: "Effect") -> bool:
        reach = self.gain.bars[0] + other.gain.bars[0]
        return abs(self.gain.mean - other.gain.mean) <= reach


@dataclass(frozen=True)
class Target:
    """The least change to an imperfection that the search found to reach its goal."""

    imperfection: str
    aim: str
    method: Method
    accuracy: Estimate


@dataclass(frozen=True)
class Findings:
    """``outcomes`` is by variant and then by method. A variant is one of the four names above, an
    imperfection that was removed, or one of the plan's doubts."""

    device: DeviceRecord
    plan: Plan
    data: Dataset
    seeds: range
    outcomes: dict[str, dict[Method, Outcome]]
    rival: DeviceRecord | None = None
    targets: list[Target] = field(default_factory=list)

    @property
    def method(self) -> Method:
        """The one that gives the verdict."""
        return self.plan.methods[0]

    @property
    def details(self) -> Details | None:
        return self.outcomes[DEVICE][self.method].details

    @property
    def names(self) -> tuple[str, str]:
        """Of the device and its rival."""
        own, other = self.device.model.name, self.rival.model.name if self.rival else ""
        return (f"{own} (A)", f"{other} (B)") if own == other else (own, other)

    def accuracy(self, variant: str = DEVICE, method: Method | None = None) -> Estimate:
        return mean_interval(self.outcomes[variant][method or self.method].accuracies)

    def gain(self, variant: str, method: Method) -> Estimate:
        """Over the device itself, seed by seed."""
        changed, own = (self.outcomes[name][method].accuracies for name in (variant, DEVICE))
        return difference_interval(changed, own)

    @property
    def pass_mark(self) -> float | None:
        """The least accuracy that counts as learning; None if not even the ideal device learns."""
        ideal = self.accuracy(IDEAL)
        lead = ideal.mean - self.data.baseline
        return self.data.baseline + ENOUGH * lead if lead > max(LEAST_LEAD, ideal.bars[0]) else None

    def passes(self, variant: str = DEVICE, method: Method | None = None) -> bool | None:
        mark = self.pass_mark
        return None if mark is None else self.accuracy(variant, method).mean >= mark

    @property
    def learns(self) -> bool | None:
        """Under the first method; None if the data gives no verdict."""
        return self.passes()

    @property
    def algorithms(self) -> list[Method]:
        """Under the first method's rule: the best way to pulse the weights directly, and then
        each algorithm. None of them, for an engine that has no algorithms."""
        own = [method for method in self.outcomes[DEVICE] if method.rule == self.method.rule]
        direct = [method for method in own if method.direct]
        best = max(direct, key=lambda method: self.accuracy(DEVICE, method).mean)
        return [best, *(m for m in own if not m.direct)] if len(own) > len(direct) else []

    @property
    def needed(self) -> Method | None:
        """The first of those with which it learns."""
        return next((method for method in self.algorithms if self.passes(DEVICE, method)), None)

    @cached_property
    def effects(self) -> list[Effect]:
        """The costliest imperfection first."""
        found = [
            Effect(name, {method: self.gain(name, method) for method in self.plan.methods})
            for name in self.plan.imperfections
        ]
        return sorted(found, key=lambda effect: -effect.gain.mean)

    def ties(self, effect: Effect) -> list[str]:
        return [e.name for e in self.effects if e is not effect and e.overlaps(effect)]
