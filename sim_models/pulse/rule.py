"""Golden model of the rules: the errors, and their way back."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..fixed import Array
from . import formats as f
from .readout import level_of
from .settings import Layer, Settings, kernel
from .tile import READS, Devices, Scratch, read_rows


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
    room: Scratch,
    units: Array,
    unit_errors: Array,
) -> Any:
    """List the hidden units below that have an error, and count them.

    A saturated unit may only fall, and a silent one only rise.
    """
    read = count = np.uint64(0)
    for row in range(layer.inputs if len(columns) else 0):
        units[read], room.drives[read] = row, levels[row]
        read += np.uint64((levels[row] != 0) | s.revive)
    read_rows(layer, units[:read], columns, errors, key, s, devices, room)
    devices.totals[READS] += np.int64(read) * len(columns)
    for n in range(read):
        level, total = room.drives[n], room.sums[n] + (1 << (f.CODE_BITS - 1))
        error = min(max(total >> f.CODE_BITS, -f.FULL * (level > 0)), f.FULL * (level < f.FULL))
        room.sums[n] = error >> f.REVIVE_SHIFT * (level == 0)
    for n in range(read):
        units[count], unit_errors[count] = units[n], room.sums[n]
        count += np.uint64(room.sums[n] != 0)
    return np.int64(count)
