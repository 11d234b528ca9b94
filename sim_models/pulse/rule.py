"""Golden model of the rules: errors, their way back, and which devices to pulse."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from ..fixed import Array
from ..randomness import draw
from . import formats as f
from .algorithms import accumulate, chopper
from .readout import level_of
from .settings import Layer, Settings, kernel
from .tile import TURNS, Devices, operate, read_row, renew

COLUMNS, LINES = range(2)
PLACE, BOUND, NAME = range(3)
BATCH = 32
lowest_bit: Any = trailing_zeros


class Lists(NamedTuple):
    """Room for each layer's inputs, driven rows, erring columns, their errors and their odds of
    firing; and for those that fired."""

    levels: Array
    rows: Array
    columns: Array
    errors: Array
    odds: Array
    fired: Array


@register_jitable
def lists_for(depth: int, width: int) -> Lists:
    levels, errors = np.zeros((depth, width), np.int16), np.zeros((depth, width), np.int64)
    rows, columns = np.zeros((depth, width), np.uint32), np.zeros((depth, width), np.uint32)
    odds = np.zeros((depth, 2, 3, width + BATCH), np.uint32)
    return Lists(levels, rows, columns, errors, odds, np.zeros((2, width), np.int64))


@register_jitable
def output_errors(scores: Array, label: Any, s: Settings, columns: Array, errors: Array) -> int:
    """List the outputs that have an error, with that error, and count them."""
    if s.rule == f.GATED:
        rival = int(label == 0)
        for column in range(len(scores)):
            if column != label and scores[column] > scores[rival]:
                rival = column
        columns[0], errors[0], columns[1], errors[1] = label, f.FULL, rival, -f.FULL
        return 2 if scores[label] - scores[rival] < s.margin else 0
    count = 0
    for column in range(len(scores)):
        target = 1 if column == label else -1
        size = level_of(s.margin - target * scores[column])
        if s.rule == f.SIGN and size:
            size = f.FULL
        columns[count], errors[count] = column, target * size
        count += size != 0
    return count


@kernel()
def back_propagate(
    layer: Layer,
    levels: Array,
    columns: Array,
    errors: Array,
    key: int,
    s: Settings,
    devices: Devices,
    units: Array,
    unit_errors: Array,
) -> tuple[int, int]:
    """List the hidden units below that have an error; count them, and the pairs read.

    A saturated unit may only fall, and a silent one only rise.
    """
    count = reads = 0
    for row in range(layer.inputs if len(columns) else 0):
        level = levels[row]
        if level or s.revive:
            total = read_row(layer, row, columns, errors, key, s, devices)
            total += 1 << (f.CODE_BITS - 1)
            error = min(max(total >> f.CODE_BITS, -f.FULL * (level > 0)), f.FULL * (level < f.FULL))
            error >>= f.REVIVE_SHIFT * (level == 0)
            units[count], unit_errors[count] = row, error
            count, reads = count + (error != 0), reads + len(columns)
    return count, reads


@kernel(forceinline=True)
def erase(place: int, address: int, key: int, s: Settings, devices: Devices) -> Any:
    """One reset pulse, or depression until the device reads as erased; gives the last reading."""
    action, number = np.int64(f.DEPRESS if s.slow_erase else f.ERASE), 0
    while True:
        salt = f.FOR_READ | number << f.REFILL_SHIFT
        found = operate(place, address, action, salt, key, s, devices)[0]
        if not s.slow_erase or found < s.erased_below or number == s.erase_cap:
            return found
        number += 1


@kernel()
def refresh(place: int, address: int, weight: int, key: int, s: Settings, devices: Devices) -> None:
    """Erase both devices, and pulse the one at ``address`` back to ``weight`` above the other."""
    found = 0
    for device in address ^ 1, address:
        found = erase(place, device, key, s, devices)
    other, number = np.int64(devices.cells[place, ~address & 1]), 0
    while found - other < weight - s.slack and number < s.refill_cap:
        number += 1
        salt, up = number << f.REFILL_SHIFT, np.int64(f.POTENTIATE)
        found = operate(place, address, up, salt, key, s, devices)[0]


@kernel(forceinline=True)
def update(place: int, address: int, key: int, s: Settings, devices: Devices) -> None:
    """Move a weight one step towards the device at ``address``."""
    up, down, salt = np.int64(f.POTENTIATE), np.int64(f.DEPRESS), np.int64(0)
    if s.scheme == f.REFERENCE:
        operate(place, address & ~1, down if address & 1 else up, salt, key, s, devices)
        return
    own, working = operate(place, address, up, salt, key, s, devices)
    other = np.int64(devices.cells[place, ~address & 1])
    if s.scheme == f.PUSH_PULL:
        operate(place, address ^ 1, down, salt, key, s, devices)
    elif working and own > s.crowded_above and s.partner_above < other <= own:
        refresh(place, address, own - other, key, s, devices)


@kernel(forceinline=True)
def enter(
    layer: Layer, rows: Array, levels: Array, columns: Array, errors: Array, rule: int, odds: Array
) -> None:
    """Note each column's and each line's draw, and the bound below which it fires."""
    certain = (rule == f.SIGN) << f.CHANCE_BITS
    for c in range(len(columns)):
        odds[COLUMNS, PLACE, c] = f.FOR_COLUMN | layer.address | columns[c] << 1
        odds[COLUMNS, BOUND, c] = abs(errors[c]) * layer.column_rate | certain
        odds[COLUMNS, NAME, c] = columns[c] << 1 | (errors[c] < 0)
    for r in range(len(rows)):
        odds[LINES, PLACE, r] = f.FOR_LINE | layer.address | np.int64(rows[r]) << layer.row_shift
        odds[LINES, BOUND, r] = levels[rows[r]] * layer.line_rate | certain
        odds[LINES, NAME, r] = rows[r]


@kernel(forceinline=True)
def fire(odds: Array, count: int, key: int, fired: Array) -> Any:
    """List those of the first ``count`` that fire, and count them. A whole batch draws at once."""
    total = np.uint64(0)
    for first in range(0, count, BATCH):
        places, bounds, hits = odds[PLACE, first:], odds[BOUND, first:], np.uint32(0)
        for n in range(BATCH):
            chance = np.uint32(draw(key, places[n]) >> (32 - f.CHANCE_BITS))
            hits = np.uint32(hits | np.uint32(chance < bounds[n]) << np.uint32(n))
        left = np.int64(hits) & (1 << min(count - first, BATCH)) - 1
        while left:
            fired[total] = odds[NAME, np.uint64(first + lowest_bit(left))]
            total, left = total + np.uint64(1), left & left - 1
    return total


@kernel(forceinline=True)
def pulse_slot(
    layer: Layer,
    odds: Array,
    rows: int,
    columns: int,
    key: int,
    s: Settings,
    devices: Devices,
    accumulators: Array | None,
    fired: Array,
) -> None:
    """Fire columns and lines at random. Where two meet, step the weight or, with
    ``accumulators``, its fast device or its accumulator."""
    first, shift, planes = layer.address, layer.row_shift, layer.planes
    ends, lines = fired[COLUMNS], fired[LINES]
    end_count = fire(odds[COLUMNS], columns, key, ends)
    for r in range(fire(odds[LINES], rows if end_count else 0, key, lines)):
        for c in range(end_count):
            row, column = lines[r], ends[c] >> 1
            if planes == 1 or row * planes // layer.rows == column * planes // layer.columns:
                place = np.uint64(layer.first_pair + row * layer.columns + column)
                address = first | row << shift | ends[c]
                if accumulators is not None:
                    if s.fast:
                        down = (address ^ chopper(layer, row, devices.totals[TURNS], s)) & 1
                        action = np.int64(f.DEPRESS if down else f.POTENTIATE)
                        operate(place, address | 1, action, np.int64(0), key, s, devices)
                        continue
                    step = accumulate(accumulators, place, 1 - 2 * (address & 1), 1, s)
                    if not step:
                        continue
                    address = address & ~1 | (step < 0)
                update(place, address, key, s, devices)
                weight = np.uint64(layer.first_weight + row * layer.stride + column)
                renew(place, weight, s, devices)
