"""Golden model of what mixed precision and Tiki-Taka put between the rule and the weights."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..fixed import Array
from ..randomness import bell, draw
from . import formats as f
from .settings import Layer, Settings, kernel
from .tile import READS, TURNS, Devices, operate, power_of, read_noise, renew, variance_of


@register_jitable(inline="always")
def accumulated(total: Any, amount: Any, judged: int, s: Settings) -> tuple[Any, Any]:
    """An accumulator plus ``amount`` and, if ``judged``, the step that cleared it: ±1 or 0."""
    total = min(max(np.int64(total) + amount, ~s.most_gathered), s.most_gathered)
    due = judged & (abs(total) >= s.threshold)
    return total & due - 1, due * (total >> 63 | 1)


@register_jitable
def chopper(layer: Layer, row: Any, turn: int, s: Settings) -> Any:
    """Whether a row's sign is flipped. It flips once in 2^``chop_bits`` of the row's readings."""
    return (turn + (1 << layer.turn_bits) - 1 - row) >> (layer.turn_bits + s.chop_bits) & 1


@kernel()
def transfer(
    layers: Array, key: int, s: Settings, devices: Devices, accumulators: Array, steps: Array
) -> None:
    """Read rows of the fast devices into the accumulators, and pulse the weights that are due.

    If the choppers flip at every reading, only each second one is judged, when the reference's
    error has just cancelled.
    """
    totals = devices.totals
    for _ in range(s.last_turn + 1):
        for k in range(len(layers)):
            layer = layers[k]
            row = totals[TURNS] & (1 << layer.turn_bits) - 1
            if row >= layer.rows:
                continue
            first, address = layer.first_pair + row * layer.columns, row << layer.row_shift
            address |= layer.address
            flipped = chopper(layer, row, totals[TURNS], s)
            judged = flipped | (s.chop_bits > 0)
            readings = steps[: layer.columns]
            read_fast(devices.cells[first:], address, key, s, devices.variance_table, readings)
            totals[READS] += layer.columns
            for column in range(layer.columns):
                place = np.uint64(first + column)
                amount = -readings[column] if flipped else readings[column]
                accumulators[place], step = accumulated(accumulators[place], amount, judged, s)
                if step:
                    action = np.int64(f.POTENTIATE if step > 0 else f.DEPRESS)
                    operate(place, address | column << 1, action, np.int64(0), key, s, devices)
                    weight = np.uint64(layer.first_weight + row * layer.stride + column)
                    renew(place, weight, s, devices)
        totals[TURNS] += 1


@kernel(forceinline=True)
def read_fast(
    cells: Array, address: int, key: int, s: Settings, table: Array, readings: Array
) -> None:
    """Each of a row's fast devices less its own reference, in the accumulators' units."""
    for column in range(len(readings)):
        readings[column] = variance_of((cells[column, 1], s.reference), table)
    for column in range(len(readings)):
        own = address | column << 1 | 1
        variance, chance = readings[column] * power_of(f.FULL), draw(key, own ^ f.FOR_TRANSFER)
        current = f.FULL * (np.int64(cells[column, 1]) - s.reference)
        current += read_noise(variance, chance, s.loudness)
        error = s.reference_spread * bell(draw(s.device_key, own | f.FOR_READ), f.DEVICE_BELL_BITS)
        reading = (current >> f.LEVEL_BITS) - s.symmetry_offset - (error >> f.SPREAD_SHIFT)
        readings[column] = min(max(reading >> s.transfer_shift, ~s.most_gathered), s.most_gathered)
