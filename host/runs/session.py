"""A job's view of a machine: checked, digested and timed."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...driver.machine import Advance, Machine, Progress, no_progress
from ...driver.packing import Head, record_count
from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.model import Records

Phase = Literal["train", "test"]


@dataclass
class State:
    """All that an engine keeps: its counters, and the regions that it changes."""

    counters: dict[str, int]
    regions: dict[str, Array]


class Session:
    """Refuses what does not fit the layout, and chains every output into ``digest``.

    ``totals`` gathers ``train_samples``, ``train_seconds``, ``train_cycles`` and the same for
    ``test``. ``title`` names the present work on the progress bar. Unless the run is to be
    ``whole``, ``classify`` leaves the scores in the machine, and the chain has their checksum.
    """

    def __init__(
        self, machine: Machine, progress: Progress = no_progress, *, whole: bool = True
    ) -> None:
        self.whole = whole
        self.machine, self.layout, self.progress = machine, machine.layout, progress
        self.digest = ""
        self.title = ""
        self.totals: Any = Counter()
        self.settings: dict[str, Any] = {
            field.name: np.zeros(field.count, field.dtype) if field.count else 0
            for field in self.layout.settings
        }
        self.write_counters({counter.name: 0 for counter in self.layout.counters})

    def configure(self, **settings: ArrayLike) -> None:
        """Change some settings; all start at zero."""
        fields = {field.name: field for field in self.layout.settings}
        for name, value in settings.items():
            fitted = fields[name].fit(value)
            self.settings[name] = fitted.reshape(-1) if fields[name].count else int(fitted)
        self.machine.configure(self.settings)

    def write(self, region: str, values: ArrayLike) -> None:
        place = self.layout.region(region)
        fitted = place.element.fit(values)
        if fitted.shape != place.shape:
            raise SynloomError(
                f"{region} has shape {fitted.shape}: this engine needs {place.shape}"
            )
        self.machine.write(region, fitted)

    def read(self, region: str) -> Array:
        return self.machine.read(region)

    def write_counters(self, counters: Mapping[str, int]) -> None:
        fields = self.layout.counter_fields
        self.machine.write_counters({f.name: int(f.fit(counters[f.name])) for f in fields})
        self._cycles = 0

    def read_counters(self) -> dict[str, int]:
        return self.machine.read_counters()

    def state(self) -> State:
        regions = {r.name: self.read(r.name) for r in self.layout.regions if r.state}
        return State(self.read_counters(), regions)

    def restore(self, state: State) -> None:
        self.write_counters(state.counters)
        for name, values in state.regions.items():
            self.write(name, values)

    def process(
        self,
        samples: Records,
        phase: Phase = "test",
        shuffle: int | None = None,
        *,
        digest: bool = True,
    ) -> Records:
        """Present the samples and give every result. Keep results that follow the build out of
        the ``digest``, and ``absorb`` what they add up to."""
        samples = self._fit(samples)
        with self._timed(samples, phase) as advance:
            results = self.machine.process(samples, shuffle, advance)
        if digest:
            self.absorb(*results.values())
        return results

    def classify(self, samples: Records) -> Records:
        """A test pass of an engine whose results begin with their ``label``."""
        if self.whole:
            return self.process(samples)
        samples = self._fit(samples)
        with self._timed(samples, "test") as advance:
            labels, checksum = self.machine.label(samples, advance)
        self.absorb(labels, np.array(checksum, np.uint32))
        return {"label": labels}

    def train(self, samples: Records, shuffle: int | None, first: int | None = None) -> None:
        """Present the samples, or the ``first`` so many of that order. Their results reach the
        digest, but need not leave a board."""
        samples = self._fit(samples)
        if first is not None:
            samples, shuffle = Head(samples, shuffle, first), None
        with self._timed(samples, "train") as advance:
            checksum = self.machine.train(samples, shuffle, advance)
        self.absorb(np.array(checksum, np.uint32))

    def absorb(self, *arrays: Array) -> None:
        digest = hashlib.sha256(self.digest.encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        self.digest = digest.hexdigest()

    def _fit(self, samples: Records) -> Records:
        fitted = {}
        for field in self.layout.sample.fields:
            values = fitted[field.name] = field.fit(samples[field.name])
            if values.shape[1:] != ((field.count,) if field.count else ()):
                raise SynloomError(
                    f"the samples' {field.name} have shape {values.shape[1:]}: "
                    f"this engine was built for {field.count or 1} a sample"
                )
        return fitted

    @contextmanager
    def _timed(self, samples: Records, phase: Phase) -> Iterator[Advance]:
        count = record_count(samples)
        self.machine.prepare(samples, self.progress)
        advance = self.progress(f"{self.title} {phase}".strip(), count)
        start = time.perf_counter()
        yield advance
        self.totals[f"{phase}_seconds"] += time.perf_counter() - start
        self.totals[f"{phase}_samples"] += count
        if (cycles := self.machine.cycles()) is not None:
            self.totals[f"{phase}_cycles"] += cycles - self._cycles
            self._cycles = cycles
