"""How a job's engine is put to work, for those who have only its export."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...driver.machine import Advance, Machine
from ...driver.packing import record_count, take
from ...sim_models.fixed import Array
from ...sim_models.model import Records
from ...sim_models.randomness import sample_order

CODINGS = {
    "table": "inputs[k] = table[features[k]].",
    "threshold": (
        "inputs[k] is 0 where sources[k] is −1. "
        "Elsewhere it is 1 if features[sources[k]] ≥ thresholds[k], and else 0."
    ),
    "local": (
        "inputs[k] is 0 where sources[k] is −1. Elsewhere, take the pixel p = features[sources[k]] "
        "of the picture of `height` rows and `width` columns, and the sum s of the 5×5 pixels "
        "centred on it, with the edge's pixels repeated beyond the edge. inputs[k] is 1 if "
        "s − 25 p > 25 × thresholds[k], and else 0."
    ),
    "planes": (
        "With n inputs, look at the features j = k, k + n, k + 2 n and so on. inputs[k] is the "
        "largest levels[j] among those with features[j] ≥ `threshold`, or 0 if there is none."
    ),
    "pixel": (
        "A pixel p, from 0 to `white`, is the cell x = z = round(65536 × p / white) − 32768, with "
        "`frozen` and `held` 0. The filtered pixel is ((x + 32768) × white + 32768) >> 16."
    ),
}
"""The rule of each kind of input coding. The C driver's template has those of classifiers."""


@dataclass
class Usage:
    """What ``Job.demonstrate`` tells beside the samples that it presents.

    The ``coding`` is a ``kind`` of ``CODINGS`` and its values. A classifier gives the 8-bit
    ``features`` behind the samples, their true ``labels``, the labels that it gave as ``answers``,
    and the result's field that holds the ``scores``.
    ``variants`` are further sets of settings, as changes to those for training.
    """

    text: str = ""
    coding: dict[str, Any] | None = None
    features: Array | None = None
    labels: Array | None = None
    answers: Array | None = None
    scores: str | None = None
    variants: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass
class Pass:
    settings: dict[str, Any]
    samples: Records
    results: Records


class Witness(Machine):
    """Stands before a machine, and keeps every pass, with its samples in the order presented."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.layout = machine, machine.layout
        self.passes: list[Pass] = []
        self._settings: dict[str, Any] = {}

    def configure(self, settings: Mapping[str, Any]) -> None:
        self._settings = dict(settings)
        self.machine.configure(settings)

    def write(self, region: str, values: Array) -> None:
        self.machine.write(region, values)

    def read(self, region: str) -> Array:
        return self.machine.read(region)

    def write_counters(self, counters: Mapping[str, int]) -> None:
        self.machine.write_counters(counters)

    def read_counters(self) -> dict[str, int]:
        return self.machine.read_counters()

    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        ordered = take(samples, sample_order(record_count(samples), shuffle))
        results = self.machine.process(ordered, None, advance)
        self.passes.append(Pass(self._settings, ordered, dict(results)))
        return results
