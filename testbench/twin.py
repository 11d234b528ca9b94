"""Comparison with the golden model, value by value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..driver.machine import Advance, Machine, Progress, checksum
from ..driver.packing import record_count
from ..sim_models.fixed import Array
from ..sim_models.model import Records


@dataclass
class DifferenceError(Exception):
    """The first value in which a target and the golden model differ."""

    where: str
    golden: int
    target: int

    def __str__(self) -> str:
        return f"{self.where}: golden {self.golden}, target {self.target}"


def first_wrong(expected: Records, results: Records) -> int:
    """The number of records that are equal from the start."""
    wrong = np.zeros(record_count(expected), bool)
    for name, values in expected.items():
        wrong |= (values != results[name]).any(axis=tuple(range(1, values.ndim)))
    return int(wrong.argmax()) if wrong.any() else len(wrong)


class Twin(Machine):
    """Does everything on both machines, and raises at the first value that differs."""

    def __init__(self, golden: Machine, target: Machine) -> None:
        self.golden, self.target, self.layout = golden, target, target.layout
        self.compared = 0
        self.passes = 0
        self._stored = False

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.golden.configure(settings)
        self.target.configure(settings)

    def write(self, region: str, values: Array) -> None:
        self.golden.write(region, values)
        self.target.write(region, values)

    def write_counters(self, counters: Mapping[str, int]) -> None:
        self.golden.write_counters(counters)
        self.target.write_counters(counters)

    def read(self, region: str) -> Array:
        values = self.target.read(region)
        self._compare(f"region {region}", self.golden.read(region), values)
        return values

    def read_counters(self) -> dict[str, int]:
        totals = self.target.read_counters()
        for name, expected in self.golden.read_counters().items():
            self._compare(f"counter {name}", expected, totals[name])
        return totals

    def prepare(self, samples: Records, progress: Progress) -> bool:
        self.golden.prepare(samples, progress)
        self._stored = self.target.prepare(samples, progress)
        return self._stored

    def cycles(self) -> int | None:
        return self.target.cycles()

    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        self.passes += 1
        expected = self.golden.process(samples, shuffle, lambda count: None)
        results = self.target.process(samples, shuffle, advance)
        count = record_count(expected)
        if record_count(results) != count:
            raise DifferenceError(f"pass {self.passes}, results", count, record_count(results))
        good = first_wrong(expected, results)
        self.compared += sum(values[:good].size for values in expected.values())
        if good < count:
            for name, values in expected.items():
                where = f"pass {self.passes}, result {good}, {name}"
                self._compare(where, values[good], results[name][good])
        return results

    def train(self, samples: Records, shuffle: int | None, advance: Advance) -> int:
        if not self._stored:
            return checksum(self.layout, self.process(samples, shuffle, advance))
        self.passes += 1
        expected = self.golden.train(samples, shuffle, lambda count: None)
        found = self.target.train(samples, shuffle, advance)
        self._compare(f"pass {self.passes}, checksum of the results", expected, found)
        return found

    def _compare(self, what: str, golden: Any, target: Any) -> None:
        golden, target = np.asarray(golden), np.asarray(target)
        self.compared += golden.size
        wrong = golden != target
        if wrong.any():
            index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            where = f"{what}{list(index) if index else ''}"
            raise DifferenceError(where, int(golden[index]), int(target[index]))
