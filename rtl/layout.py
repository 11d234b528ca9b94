"""What an engine declares to the shell, the link and the driver: its layouts."""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from amaranth import Shape
from amaranth.lib import data

from ..sim_models.fixed import Array, Field, bits_for

SETTINGS, COUNTERS, FIRST_REGION = 0, 1, 2
"""Numbers of the shell's spaces; an engine's regions follow in the order declared."""

CYCLES = Field("cycles", 40, meaning="Clock cycles with a sample offered or in flight.")
"""The shell's own counter, after the engine's."""


def byte_count(bits: int) -> int:
    return -(-bits // 8)


class Struct(data.StructLayout):
    """A layout that keeps its ``described`` fields, for the data sheet."""

    described: dict[str, Field]


def struct(fields: Iterable[Field]) -> data.StructLayout:
    """The fields side by side, the first in the lowest bits."""
    members: dict[str, Any] = {}
    described = {field.name: field for field in fields}
    for field in described.values():
        shape = Shape(field.width, field.signed)
        members[field.name] = data.ArrayLayout(shape, field.count) if field.count else shape
    layout = Struct(members)
    layout.described = described
    return layout


def index_field(name: str, count: int, meaning: str) -> Field:
    """One that picks among ``count`` things."""
    return Field(name, bits_for(count - 1), meaning=meaning)


def in_words(array: Array, lanes: int, fill: int = 0) -> Array:
    """Cut the last axis into groups of ``lanes``, padded with ``fill``: (…, groups, lanes)."""
    groups = -(-array.shape[-1] // lanes)
    pad = [(0, 0)] * (array.ndim - 1) + [(0, groups * lanes - array.shape[-1])]
    return np.pad(array, pad, constant_values=fill).reshape(*array.shape[:-1], groups, lanes)


@dataclass(frozen=True)
class Counter:
    """A total that the engine adds to, by at most ``2**step_width - 1`` a cycle."""

    name: str
    width: int = 40
    step_width: int = 1
    _: KW_ONLY
    meaning: str = ""

    @property
    def field(self) -> Field:
        return Field(self.name, self.width, meaning=self.meaning)


@dataclass(frozen=True)
class Region:
    """A memory of ``depth`` words, seen by the host as an array of ``shape``.

    ``element`` gives the name, the format, and as its ``count`` the elements in a word.
    ``arrange`` takes an array of ``shape`` to the order in memory, with -1 as padding; by default
    each run along the last axis starts a new word. A region that the engine changes is ``state``:
    only those can be read back, and they count towards the digest. ``axes`` names each axis of
    ``shape`` for the data sheet, and for the cell that ``check`` reports.
    """

    element: Field
    shape: tuple[int, ...]
    depth: int
    state: bool = True
    arrange: Callable[[Array], Array] | None = None
    _: KW_ONLY
    axes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.element.name

    @property
    def word_bytes(self) -> int:
        return byte_count(self.element.bits)

    def placement(self) -> Array:
        """Flat logical index of each lane of each word, or -1: (depth, lanes)."""
        lanes = self.element.count or 1
        index = np.arange(math.prod(self.shape), dtype=np.int32).reshape(self.shape)
        placed = self.arrange(index) if self.arrange else in_words(index, lanes, -1)
        return placed.reshape(self.depth, lanes)


@dataclass(frozen=True)
class SampleFormat:
    """A sample: ``scalars``, and perhaps one ``vector`` that is cut into beats.

    Every beat repeats the scalars, and ``last`` marks a sample's final beat. With ``lanes`` the
    vector is dense: a beat holds that many elements, the last padded with zeros, and is whole
    bytes unless it holds the whole vector. With ``lanes=None`` it is sparse: a beat holds the
    ``index`` and ``value`` of one element that is not zero, in rising order, and the final
    element is always sent. Sparse elements are 1, 2, 4 or 8 bits wide.
    """

    scalars: tuple[Field, ...]
    vector: Field | None = None
    lanes: int | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        return (*self.scalars, self.vector) if self.vector else self.scalars

    @property
    def plain_bytes(self) -> int:
        """A sample's length on the link, with no zeros left out."""
        scalars = byte_count(sum(field.bits for field in self.scalars))
        return scalars + (byte_count(self.vector.bits) if self.vector else 0)

    @property
    def beat(self) -> tuple[Field, ...]:
        vector = self.vector
        if vector is None:
            return self.scalars
        last = Field("last", 1, meaning="1 on the final beat of a sample.")
        if self.lanes:
            return (*self.scalars, replace(vector, count=self.lanes), last)
        place = f"Which element of `{vector.name}` this beat carries."
        index = Field("index", bits_for((vector.count or 1) - 1), meaning=place)
        return (*self.scalars, index, replace(vector, name="value", count=None), last)


@dataclass(frozen=True)
class Layout:
    """An engine's whole interface.

    ``patience`` bounds the cycles for which a working engine may move neither stream; a
    simulation that waits longer reports a hang. ``about`` opens the data sheet: what the engine
    computes, and how many results a sample gives.
    """

    settings: tuple[Field, ...]
    counters: tuple[Counter, ...]
    regions: tuple[Region, ...]
    sample: SampleFormat
    result: tuple[Field, ...]
    patience: int = 1 << 20
    _: KW_ONLY
    about: str = ""

    @property
    def counter_fields(self) -> tuple[Field, ...]:
        return tuple(counter.field for counter in self.counters)

    @property
    def counter_bytes(self) -> int:
        """With the shell's own counter."""
        return byte_count(sum(field.bits for field in (*self.counter_fields, CYCLES)))

    @property
    def result_bytes(self) -> int:
        return byte_count(sum(field.bits for field in self.result))

    def region(self, name: str) -> Region:
        return {region.name: region for region in self.regions}[name]

    def space(self, name: str) -> int:
        return FIRST_REGION + [region.name for region in self.regions].index(name)
