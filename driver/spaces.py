"""Settings, counters and regions as the bytes of a shell's spaces."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..rtl.layout import CYCLES, Layout, Region
from ..sim_models.fixed import Array, Field
from .packing import pack


def settings_bytes(layout: Layout, settings: Mapping[str, Any]) -> bytes:
    return _record(layout.settings, settings)


def counter_bytes(layout: Layout, counters: Mapping[str, int]) -> bytes:
    """With no cycles counted."""
    return _record((*layout.counter_fields, CYCLES), {**counters, CYCLES.name: 0})


def region_words(region: Region, values: Array) -> Array:
    """A row of bytes for each word of the region's memory."""
    words = np.append(values.ravel(), values.dtype.type(0))[region.placement()]
    return pack([region.element], {region.name: words})


def _record(fields: Sequence[Field], values: Mapping[str, Any]) -> bytes:
    record = {field.name: np.asarray(values[field.name])[None] for field in fields}
    return pack(fields, record).tobytes()
