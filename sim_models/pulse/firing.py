"""Golden model of how lines and columns fire at random, in each of a sample's slots."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..fixed import Array
from ..randomness import draw
from . import formats as f
from .schemes import QUEUE_FIELDS
from .settings import Layer, kernel
from .tile import Devices

COLUMNS, LINES = range(2)
PLACE, BOUND, NAME, SLOTS = range(4)
"""Of a line or a column: its draw, the bound below which it fires, its part of a step's address,
and a bit for each slot in which it has fired."""
VECTOR = 32
"""Loops run past the end of a list to a multiple of this, so that they have no remainder."""
BATCH = 256
"""Steps are taken once so many are due."""


class Lists(NamedTuple):
    """Room for each layer's inputs, driven rows, erring columns, their errors and their odds of
    firing; and for the slots' keys, those that fired, and the steps that are due."""

    levels: Array
    rows: Array
    columns: Array
    errors: Array
    odds: Array
    slot_keys: Array
    fired: Array
    queue: Array


@register_jitable
def lists_for(depth: int, width: int) -> Lists:
    levels, errors = np.zeros((depth, width), np.int16), np.zeros((depth, width), np.int64)
    rows, columns = np.zeros((depth, width), np.uint32), np.zeros((depth, width), np.uint32)
    odds = np.zeros((depth, 2, 4, width + VECTOR), np.uint32)
    keys, fired = np.zeros(2**f.SLOT_BITS, np.uint32), np.zeros((2, width + VECTOR), np.uint32)
    queue = np.zeros((QUEUE_FIELDS, BATCH + width + VECTOR), np.uint32)
    return Lists(levels, rows, columns, errors, odds, keys, fired, queue)


@kernel(forceinline=True)
def draw_slot_keys(key: int, step: int, keys: Array) -> None:
    for slot in range(len(keys)):
        keys[slot] = draw(key, step ^ slot << (32 - f.SLOT_BITS))


@register_jitable
def slots_together(devices: Devices) -> Any:
    """How many slots to take at once. Only the order of a trace's events could tell."""
    return 1 if len(devices.events) else 2**f.SLOT_BITS


@kernel(forceinline=True)
def enter_columns(layer: Layer, columns: Array, errors: Array, certain: bool, odds: Array) -> None:
    first, rate = f.FOR_COLUMN | layer.address, layer.column_rate
    for c in range(len(columns)):
        odds[COLUMNS, PLACE, c] = first | columns[c] << 1
        odds[COLUMNS, BOUND, c] = abs(errors[c]) * rate | certain << f.CHANCE_BITS
        odds[COLUMNS, NAME, c] = columns[c] << 1 | (errors[c] < 0)


@kernel(forceinline=True)
def enter_lines(layer: Layer, rows: Array, levels: Array, certain: bool, odds: Array) -> None:
    first, rate, shift = f.FOR_LINE | layer.address, layer.line_rate, layer.row_shift
    for r in range(len(rows)):
        odds[LINES, PLACE, r] = first | np.int64(rows[r]) << shift
        odds[LINES, BOUND, r] = levels[rows[r]] * rate | certain << f.CHANCE_BITS
        odds[LINES, NAME, r] = rows[r]


@kernel()
def fire(odds: Array, count: int, keys: Array, salt: int) -> bool:
    """Draw for the first ``count`` in each slot, and say whether any has fired."""
    places, bounds, slots = odds[PLACE], odds[BOUND], odds[SLOTS]
    for n in range(count):
        slots[n] = 0
    for slot in range(len(keys)):
        key, bit = keys[slot] ^ salt, np.uint32(1 << slot)
        for n in range(count + -count % VECTOR):
            chance = np.uint32(draw(key, places[n]) >> (32 - f.CHANCE_BITS))
            slots[n] |= bit if chance < bounds[n] else np.uint32(0)
    fired = np.uint32(0)
    for n in range(count):
        fired = np.uint32(fired | slots[n])
    return bool(fired)
