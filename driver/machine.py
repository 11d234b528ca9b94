"""What an experiment runs on: the golden model, or gateware behind the driver."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..rtl.layout import Layout
from ..sim_models.fixed import Array
from ..sim_models.model import Model, Records
from ..sim_models.randomness import sample_order
from .packing import pack, record_count

Advance = Callable[[int], None]
"""Told how many more samples are under way, for progress bars."""

Progress = Callable[[str, int], Advance]
"""Starts a progress bar, from its title and length."""


def no_progress(title: str, total: int) -> Advance:
    return lambda count: None


def checksum(layout: Layout, results: Records) -> int:
    """CRC-32 of the packed results, as a board computes it."""
    return zlib.crc32(pack(layout.result, results).tobytes())


class Machine(ABC):
    """One engine, wherever it runs. Arrays are in logical order and already fit their fields."""

    layout: Layout

    @abstractmethod
    def configure(self, settings: Mapping[str, Any]) -> None:
        """Write every setting."""

    @abstractmethod
    def write(self, region: str, values: Array) -> None: ...

    @abstractmethod
    def read(self, region: str) -> Array: ...

    @abstractmethod
    def write_counters(self, counters: Mapping[str, int]) -> None: ...

    @abstractmethod
    def read_counters(self) -> dict[str, int]: ...

    @abstractmethod
    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        """Present the samples in ``sample_order``, wait until idle, and give the results."""

    def train(self, samples: Records, shuffle: int | None, advance: Advance) -> int:
        """As ``process``, but give only the results' ``checksum``, which spares a slow link."""
        return checksum(self.layout, self.process(samples, shuffle, advance))

    def label(self, samples: Records, advance: Advance) -> tuple[Array, int]:
        """As ``process``, but give only each result's first field, and their ``checksum``."""
        results = self.process(samples, None, advance)
        return results[self.layout.result[0].name], checksum(self.layout, results)

    def prepare(self, samples: Records, progress: Progress) -> bool:
        """Compile or upload ahead of a timed pass; say whether ``train`` will run from a store."""
        return False

    def reset(self) -> None:  # noqa: B027
        """Reset the gateware, where there is any. Its memories stay."""

    def close(self) -> None:  # noqa: B027
        """Let go of the simulator or the port."""

    def cycles(self) -> int | None:
        """Working clock cycles so far, where there is a clock."""
        return None


class GoldenMachine(Machine):
    """A golden model behind the same interface."""

    def __init__(self, model: Model, layout: Layout) -> None:
        self.model, self.layout = model, layout
        model.regions = {r.name: np.zeros(r.shape, r.element.dtype) for r in layout.regions}

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.model.settings = dict(settings)

    def write(self, region: str, values: Array) -> None:
        self.model.regions[region][...] = values

    def read(self, region: str) -> Array:
        return self.model.regions[region].copy()

    def write_counters(self, counters: Mapping[str, int]) -> None:
        self.model.counters = dict(counters)

    def read_counters(self) -> dict[str, int]:
        return {name: int(total) for name, total in self.model.counters.items()}

    def prepare(self, samples: Records, progress: Progress) -> bool:
        self.model.process(samples, sample_order(0, None))
        return False

    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        order = sample_order(record_count(samples), shuffle)
        results = self.model.process(samples, order)
        advance(len(order))
        return {field.name: field.fit(results[field.name]) for field in self.layout.result}
