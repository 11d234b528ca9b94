"""The engine's settings and layers, in the forms that the compiled loops take."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..compiling import compiled
from . import formats as f
from .table import Ends

kernel: Any = partial(compiled, _nrt=False)
"""Compiles a function that allocates nothing, and so need not count references to arrays."""


class Settings(NamedTuple):
    """The defaults stand for the logic that a shape lacks."""

    key: int
    device_key: int
    gain: int
    spread: int
    stuck: int
    learn: int
    rule: int
    revive: int
    last_slot: int
    margin: int
    refill_cap: int
    slack: int
    adc_mask: int
    adc_limit: int
    scheme: int = f.REFERENCE
    loudness: int = 0
    slow_erase: int = 0
    erase_cap: int = 0
    erased_below: int = 0
    crowded_above: int = f.REFRESH_ABOVE
    partner_above: int = f.REFRESH_PARTNER
    ends: Ends = Ends()
    noisy: bool = False
    """Whether any device's reading has a variance."""
    own_ends: bool = False
    last_position_slot: int = 0
    threshold: int = 0
    most_gathered: int = 0
    """The top of an accumulator's range."""
    fast: bool = False
    reference: int = 0
    symmetry_offset: int = 0
    reference_spread: int = 0
    transfer_shift: int = 0
    chop_bits: int = 0
    last_turn: int = 0


SIZES = ("inputs", "rows", "columns", "planes", "tile_rows", "wires")
PLACES = ("number", "first_pair", "first_weight", "stride", "address", "row_shift", "turn_bits")
POOLING = ("pools", "pool_size", "first_output")
LAYER_SETTINGS = ("shift", "noise", "line_rate", "column_rate")
LAYER = np.dtype([(name, np.int64) for name in (*SIZES, *PLACES, *POOLING, *LAYER_SETTINGS)])
"""A layer for the compiled loops; ``address`` is that of its first device."""
Layer = Any
