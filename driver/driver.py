"""The driver: an engine's layouts on one side, bytes for the shell on the other."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..rtl.layout import COUNTERS, CYCLES, SETTINGS, Layout
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from .machine import Advance, Machine
from .packing import unpack
from .spaces import counter_bytes, region_words, settings_bytes


class Driver(Machine, ABC):
    """Drives a shell. A subclass carries the bytes: through a simulator's ports, or the link."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @abstractmethod
    def write_space(self, space: int, data: bytes) -> None: ...

    @abstractmethod
    def read_space(self, space: int, size: int) -> bytes: ...

    @abstractmethod
    def stream(self, samples: Records, shuffle: int | None, advance: Advance) -> Array:
        """Present the samples and give a row of bytes for each result."""

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.write_space(SETTINGS, settings_bytes(self.layout, settings))

    def write(self, region: str, values: Array) -> None:
        words = region_words(self.layout.region(region), values)
        self.write_space(self.layout.space(region), words.tobytes())

    def read(self, region: str) -> Array:
        place = self.layout.region(region)
        data = self.read_space(self.layout.space(region), place.depth * place.word_bytes)
        rows = np.frombuffer(data, np.uint8).reshape(place.depth, place.word_bytes)
        values = np.zeros(np.prod(place.shape) + 1, place.element.dtype)
        values[place.placement()] = unpack([place.element], rows)[region].reshape(place.depth, -1)
        return values[:-1].reshape(place.shape)

    def write_counters(self, counters: Mapping[str, int]) -> None:
        self.write_space(COUNTERS, counter_bytes(self.layout, counters))

    def read_counters(self) -> dict[str, int]:
        totals = self._totals()
        del totals[CYCLES.name]
        return totals

    def cycles(self) -> int | None:
        return self._totals()[CYCLES.name]

    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        return unpack(self.layout.result, self.stream(samples, shuffle, advance))

    def _totals(self) -> dict[str, int]:
        fields = (*self.layout.counter_fields, CYCLES)
        data = self.read_space(COUNTERS, self.layout.counter_bytes)
        record = unpack(fields, np.frombuffer(data, np.uint8)[None])
        return {name: int(total[0]) for name, total in record.items()}
