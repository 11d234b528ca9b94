"""For a device: how to train it, the ideal to compare with, and what can be removed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

Keys = Mapping[str, Any]
"""Changes to an experiment."""


@dataclass(frozen=True)
class Imperfection:
    """``left`` gives the keys that leave a share of it, and ``target`` says that as an aim."""

    left: Callable[[float], Keys]
    target: Callable[[float], str] | str


@dataclass(frozen=True)
class Method:
    rule: str
    scheme: str = ""
    keys: Keys = field(default_factory=dict, compare=False)
    algorithm: str = "pulses"
    """What stands between the rule and the weights, unless it pulses them directly."""

    @property
    def direct(self) -> bool:
        return self.algorithm == "pulses"

    def __str__(self) -> str:
        return "/".join(filter(None, (self.rule, self.scheme if self.direct else self.algorithm)))


@dataclass(frozen=True)
class Rates:
    """The search for ``key`` starts with ``middle`` and its neighbours, a ``factor`` away."""

    key: str
    middle: float
    factor: float
    least: float
    most: float
    exhausting: Callable[[Any, Mapping[str, Any]], bool] | None = None
    """Whether a job's figures show so much work that no higher rate is to be tried."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    device: Keys
    ideal: Keys
    methods: tuple[Method, ...]
    """Imperfections are removed under each of these. The first gives the verdict."""
    other_methods: tuple[Method, ...] = ()
    impossible: Mapping[str, str] = field(default_factory=dict)
    """Schemes that the device cannot take, each with the reason."""
    rates: Rates
    presentations: int | None = None
    """Sets the default number of epochs, for engines that have them."""
    hidden: tuple[int, ...] | None = None
    """Of the same network in floating point, if there is such a thing."""
    imperfections: Mapping[str, Imperfection]
    doubts: Mapping[str, Keys] = field(default_factory=dict)
    """The other bound of what the measurement leaves open, by a clause that starts with "if"."""
    not_given: tuple[str, ...]
    """What could be modelled, but was neither measured nor set."""
    not_modelled: tuple[str, ...]


def on(device: Any) -> Keys:
    return {"device": {"source": device}}


def under(title: str, size: float, of: str = "") -> Callable[[float], str]:
    """The target for an imperfection whose size is a share."""

    def target(left: float) -> str:
        part = "half" if left == 0.5 else f"1/{1 / left:g}"
        return f"{title} under {100 * size * left:.2g}%{of}, which is {part} of it"

    return target
