"""Golden model of learning: errors, their way back, and pulses."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..fixed import Array
from ..randomness import draw
from . import formats as f
from .reading import Layer, Settings, kernel, level_of
from .table import is_stuck, pulsed

READS, PULSES, ERASES, EVENTS = range(4)


class Bank(NamedTuple):
    """The step table, and where the operations are counted and traced."""

    table: Array
    totals: Array
    events: Array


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
        if s.rule == f.SWEEP or (s.rule == f.SIGN and size):
            size = f.FULL
        columns[count], errors[count] = column, target * size
        count += size != 0
    return count


@kernel()
def back_propagate(
    layer: Layer,
    weights: Array,
    levels: Array,
    columns: Array,
    errors: Array,
    s: Settings,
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
            total = 1 << (f.CODE_BITS - 1)
            for c in range(len(columns)):
                total += errors[c] * weights[layer.first_weight + row * layer.stride + columns[c]]
            error = min(max(total >> f.CODE_BITS, -f.FULL * (level > 0)), f.FULL * (level < f.FULL))
            error = 1 if s.rule == f.SWEEP else error >> (f.REVIVE_SHIFT * (level == 0))
            units[count], unit_errors[count] = row, error
            count, reads = count + (error != 0), reads + len(columns)
    return count, reads


@register_jitable
def fires(size: int, rate: int, chance: int, rule: int) -> bool:
    return (chance >> (32 - f.CHANCE_BITS) < size * rate) | (rule >= f.SIGN)


@kernel(forceinline=True)
def operate(
    pair: Array, address: int, action: int, number: int, key: int, s: Settings, bank: Bank
) -> bool:
    """Pulse or erase the device at ``address``; say whether it is one that works."""
    totals, side = bank.totals, address & 1
    totals[ERASES if action == f.ERASE else PULSES] += 1
    totals[READS] += s.refresh & (action != f.ERASE)
    if totals[EVENTS] < len(bank.events):
        bank.events[totals[EVENTS]] = action << f.ACTION_SHIFT | address
    totals[EVENTS] += 1
    own = draw(s.device_key, address) if s.stuck | s.spread else 0
    if is_stuck(own, s.stuck):
        return False
    chance, depress = draw(key, address ^ number << f.REFILL_SHIFT), int(action == f.DEPRESS)
    code = pulsed(bank.table, np.int64(pair[side]), depress, chance, own, s.gain, s.spread)
    pair[side] = 0 if action == f.ERASE else code
    return True


@kernel(forceinline=True)
def update(pair: Array, address: int, key: int, s: Settings, bank: Bank) -> None:
    """Move a weight towards the device at ``address``: a pulse, then its pull or a refresh."""
    side, number = address & 1, np.int64(0)
    up, erase = np.int64(f.POTENTIATE), np.int64(f.ERASE)
    working = operate(pair, address, up, number, key, s, bank)
    own, other = np.int64(pair[side]), np.int64(pair[1 - side])
    if not s.refresh:
        operate(pair, address ^ 1, up if s.rule == f.SWEEP else f.DEPRESS, number, key, s, bank)
    elif working and own > f.REFRESH_ABOVE and f.REFRESH_PARTNER < other <= own:
        target = own - other - s.slack
        operate(pair, address ^ 1, erase, number, key, s, bank)
        operate(pair, address, erase, number, key, s, bank)
        while np.int64(pair[side]) - np.int64(pair[1 - side]) < target and number < s.refill_cap:
            number += 1
            operate(pair, address, up, number, key, s, bank)


@kernel()
def pulse_slot(
    layer: Layer,
    cells: Array,
    weights: Array,
    rows: Array,
    levels: Array,
    columns: Array,
    errors: Array,
    key: int,
    s: Settings,
    bank: Bank,
    fired: Array,
) -> None:
    """Fire columns and lines at random, and update every pair where two meet."""
    first, shift, planes = layer.address, layer.row_shift, layer.planes
    ends, lines, end_count, line_count = fired[0], fired[1], np.uint64(0), np.uint64(0)
    for c in range(len(columns)):
        chance = draw(key, f.FOR_COLUMN | first | columns[c] << 1)
        ends[end_count] = columns[c] << 1 | (errors[c] < 0)
        end_count += np.uint64(fires(abs(errors[c]), layer.column_rate, chance, s.rule))
    for r in range(len(rows) if end_count else 0):
        chance = draw(key, f.FOR_LINE | first | np.int64(rows[r]) << shift)
        lines[line_count] = rows[r]
        line_count += np.uint64(fires(levels[rows[r]], layer.line_rate, chance, s.rule))
    for r in range(line_count):
        for c in range(end_count):
            row, column = lines[r], ends[c] >> 1
            if planes == 1 or row * planes // layer.rows == column * planes // layer.columns:
                pair = cells[np.uint64(layer.first_pair + row * layer.columns + column)]
                update(pair, first | row << shift | ends[c], key, s, bank)
                place = np.uint64(layer.first_weight + row * layer.stride + column)
                weights[place] = np.int64(pair[0]) - np.int64(pair[1])
