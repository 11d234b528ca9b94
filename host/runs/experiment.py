"""The keys that experiment files share."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field

from ..support.sections import Section, assign

VERSION = 2
"""Of the defaults. Saved runs and sweeps keep theirs, and go on under it."""


class Experiment(Section):
    """Base of each engine's experiment."""

    OPTIONS: ClassVar[dict[str, str]] = {
        "data": "data.source",
        "label": "data.label",
        "limit": "data.limit",
        "device": "device.source",
        "seed": "seed",
        "epochs": "training.epochs",
        "trials": "training.trials",
        "array": "array.kind",
        "after": "after",
    }
    """The key behind each shared option."""

    FREE_KEYS: ClassVar[tuple[str, ...]] = ()
    """Keys that may change when a run goes on, since they only say how far it may."""

    BRIEF: ClassVar[dict[str, Any]] = {"data.limit": 200, "training.epochs": 1}
    """Overrides that keep the shape and make a short run, for measuring the core rate."""

    TINY: ClassVar[dict[str, Any]] = {"data.limit": 12, "training.epochs": 1}
    """The same for a run that Icarus finishes in seconds: an export's test vectors."""

    engine: str
    """The engine that runs the experiment."""
    description: str = ""
    """One line, shown by `synloom list`."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Seed of the initial state, the sample order and every random write."""
    build: dict[str, bool | int] = Field(default_factory=dict)
    """Lanes, cores and the like. They change speed and area, never a bit; see the engine's page."""

    def with_keys(self, keys: Mapping[str, Any]) -> Self:
        """A copy with some dotted keys changed."""
        raw = self.given()
        for key, value in keys.items():
            assign(raw, key, value)
        return self.model_validate(raw)

    def under(self, version: int) -> Self:
        """As it was meant under that version of the defaults."""
        return self if version == VERSION else self.with_keys(self.old_defaults())
