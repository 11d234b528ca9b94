"""The search for the first sample at which a target leaves the golden model."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..driver.machine import Advance, Machine, checksum
from ..driver.packing import record_count, take
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from ..sim_models.randomness import sample_order
from .compiled import CompiledDriver
from .twin import Twin, first_wrong

OVERLAP = 8
"""Samples that a replay begins early, so that a fault which needs a full pipeline shows again."""
SCAN_BYTES, SLOW_SCAN_BYTES = 1 << 23, 1 << 15
"""State that may be read back to rule out an earlier difference that has healed."""
WINDOW = 2000
"""Cycles of waveforms on either side of the cause."""


def _quiet(count: int) -> None:
    pass


@dataclass
class Snapshot:
    settings: Mapping[str, Any]
    counters: dict[str, int]
    regions: dict[str, Array]

    def load(self, machine: Machine) -> None:
        machine.configure(self.settings)
        machine.write_counters(self.counters)
        for name, values in self.regions.items():
            machine.write(name, values)


@dataclass
class Finding:
    """A value that differs: a ``cell`` of a region, a counter, or a field of a ``result``."""

    where: str
    golden: int
    target: int
    cell: tuple[str, tuple[int, ...]] | None = None
    result: int | None = None


@dataclass
class Replay:
    """``samples`` after the state ``before``. They begin in the cycle ``start`` of their pass."""

    before: Snapshot
    samples: Records
    start: int

    def watch(self, machine: Machine, cycle: int) -> None:
        """On a machine that saves waveforms. A compiled one saves those near ``cycle`` alone."""
        if not isinstance(machine, CompiledDriver):
            self.before.load(machine)
            machine.process(self.samples, None, _quiet)
            return
        machine.watch(range(0))
        self.before.load(machine)
        cycle -= self.start
        machine.watch(range(max(cycle - WINDOW, 0), cycle + WINDOW), self.start)
        machine.process_until(self.samples, cycle=cycle + WINDOW)


@dataclass
class CauseError(Exception):
    """``sample`` and ``cycle`` count from the start of the pass; ``row`` is before shuffling."""

    pass_number: int
    sample: int
    row: int
    finding: Finding
    cycle: int
    replay: Replay | None = field(repr=False)

    @property
    def figures(self) -> dict[str, Any]:
        place = {"pass": self.pass_number, "sample": self.sample, "row": self.row}
        values = {name: vars(self.finding)[name] for name in ("where", "golden", "target")}
        return place | values | {"cycle": self.cycle}


class Searcher(Twin):
    """Compares the state too after every pass, and raises the cause within the first that differs.

    ``defined`` says whether samples under some settings leave the regions defined. An engine that
    is not ``restorable`` to an earlier sample is compared after every one.
    """

    def __init__(
        self,
        golden: Machine,
        target: Machine,
        defined: Callable[[Mapping[str, Any]], bool],
        restorable: bool,
    ) -> None:
        super().__init__(golden, target)
        self.defined, self.restorable = defined, restorable
        self.regions = [region for region in self.layout.regions if region.state]
        self.settings: Mapping[str, Any] = {}

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)
        super().configure(settings)

    def train(self, samples: Records, shuffle: int | None, advance: Advance) -> int:
        return checksum(self.layout, self.process(samples, shuffle, advance))

    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        self.passes += 1
        order = sample_order(record_count(samples), shuffle)
        before, samples = self._snapshot(), take(samples, order)
        if not self.restorable:
            return self._one_by_one(samples, order)
        results, finding = self._present(samples, advance)
        if finding:
            self._search(before, samples, order)
        return results

    def _one_by_one(self, samples: Records, order: Array) -> Records:
        first, parts = self.target.cycles() or 0, []
        for n, row in enumerate(order.tolist()):
            results, finding = self._present(take(samples, slice(n, n + 1)))
            if finding:
                cycle = (self.target.cycles() or 0) - first
                raise CauseError(self.passes, n, row, finding, cycle, None)
            parts.append(results)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _snapshot(self) -> Snapshot:
        regions = {region.name: self.golden.read(region.name) for region in self.layout.regions}
        return Snapshot(self.settings, self.golden.read_counters(), regions)

    def _present(
        self, samples: Records, advance: Advance = _quiet
    ) -> tuple[Records, Finding | None]:
        """Gives the golden results, and what differs after them: state before all else."""
        before = self._snapshot()
        expected = self.golden.process(samples, None, _quiet)
        results = self.target.process(samples, None, advance)
        return expected, self._in_state(before) or _in_results(expected, results)

    def _in_state(self, before: Snapshot) -> Finding | None:
        for region in self.regions if self.defined(self.settings) else ():
            golden, target = self.golden.read(region.name), self.target.read(region.name)
            # A cell that the target has written has a cycle to name; one that it missed has none.
            rank = (golden != target) * (1 + (target != before.regions[region.name]))
            if rank.any():
                cell = tuple(map(int, np.unravel_index(rank.argmax(), rank.shape)))
                index = ", ".join(f"{axis} {n}" for axis, n in zip(region.axes, cell, strict=True))
                values = int(golden[cell]), int(target[cell])
                return Finding(f"{region.name}[{index}]", *values, cell=(region.name, cell))
        totals = self.target.read_counters()
        for name, total in self.golden.read_counters().items():
            if total != totals[name]:
                return Finding(f"counter {name}", total, totals[name])
        return None

    def _search(self, before: Snapshot, samples: Records, order: Array) -> None:
        """Raises the cause, unless the difference does not come again."""

        def golden_after(count: int) -> Snapshot:
            before.load(self.golden)
            self.golden.process(take(samples, slice(count)), None, _quiet)
            return self._snapshot()

        def replayed(start: int, stop: int) -> Finding | None:
            golden_after(start).load(self.target)
            return self._present(take(samples, slice(start, stop)))[1]

        good, bad, start = 0, len(order), 0
        if self.regions:  # Without state, a pass may be one piece, such as a frame.
            # Doubling finds an early cause soon, and halving then closes in on it.
            while bad - good > 1:
                middle = min(2 * good + 1, (good + bad) // 2)
                if replayed(early := max(good - OVERLAP, 0), middle):
                    bad, start = middle, early
                else:
                    good = middle
            if (healed := self._scan(before, take(samples, slice(good)))) is not None:
                bad, start = healed + 1, healed
            # The shortest replay that shows it keeps other samples' writes out of the picture.
            starts = bad - 1, max(bad - OVERLAP, start)
            start = next((early for early in starts if replayed(early, bad)), start)
        if not (finding := replayed(start, bad)):
            return
        state, part = golden_after(start), take(samples, slice(start, bad))
        first = self._cycles(before, take(samples, slice(bad))) - self._cycles(state, part)
        cycle = first + self._moment(state, part, finding)
        sample = bad - 1 if self.regions else finding.result or 0
        replay = Replay(state, part, first)
        raise CauseError(self.passes, sample, int(order[sample]), finding, cycle, replay)

    def _scan(self, before: Snapshot, samples: Records) -> int | None:
        """The first of the samples after which anything differs, as far as the budget reaches."""
        budget = SCAN_BYTES if isinstance(self.target, CompiledDriver) else SLOW_SCAN_BYTES
        size = sum(r.depth * r.word_bytes for r in self.regions)
        before.load(self)
        for n in range(min(record_count(samples), budget // size)):
            if self._present(take(samples, slice(n, n + 1)))[1]:
                return n
        return None

    def _cycles(self, before: Snapshot, samples: Records) -> int:
        before.load(self.target)
        self.target.process(samples, None, _quiet)
        return self.target.cycles() or 0

    def _moment(self, before: Snapshot, samples: Records, finding: Finding) -> int:
        """The cycle in which a compiled target gives that result or writes that cell; otherwise
        that in which it finishes the samples."""
        target, end = self.target, self._cycles(before, samples)
        if not isinstance(target, CompiledDriver):
            return end
        if finding.result is not None:
            before.load(target)
            return target.process_until(samples, results=finding.result + 1) - 1
        if finding.cell is None:
            return end
        region, cell = finding.cell

        def written(cycle: int) -> bool:
            before.load(target)
            target.process_until(samples, cycle=cycle)
            return bool(target.read(region)[cell] == finding.target)

        return end if written(0) else bisect_left(range(end), True, key=written)


def _in_results(expected: Records, results: Records) -> Finding | None:
    count = min(record_count(expected), record_count(results))
    good = first_wrong(take(expected, slice(count)), take(results, slice(count)))
    for name, values in expected.items() if good < count else ():
        golden, target = np.ravel(values[good]), np.ravel(results[name][good])
        if (wrong := golden != target).any():
            n = wrong.argmax()
            where = f"result {name}{f'[{n}]' if values.ndim > 1 else ''}"
            return Finding(where, int(golden[n]), int(target[n]), result=good)
    if record_count(expected) != record_count(results):
        return Finding("number of results", record_count(expected), record_count(results))
    return None
