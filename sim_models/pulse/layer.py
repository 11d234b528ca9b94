"""Golden model of a layer: its lines, cut into tiles, and their scores."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..fixed import Array
from ..randomness import draw
from . import formats as f
from .readout import as_score, convert, convert_trimmed
from .settings import Layer, Settings, kernel
from .tile import Devices, Scratch, read_columns


@kernel()
def driven_rows(layer: Layer, levels: Array, rows: Array) -> Any:
    """List the rows with an input, the bias first, and count them."""
    rows[0], count = layer.inputs, np.uint64(layer.rows - layer.inputs)
    for row in range(layer.inputs):
        rows[count] = row
        count += np.uint64(levels[row] != 0)
    return np.int64(count)


@register_jitable
def through_wires(level: Any, share: Any) -> Any:
    return min((level * np.int64(share) + (1 << (f.WIRE_POINT - 1))) >> f.WIRE_POINT, f.FULL)


@kernel()
def forward(
    layer: Layer,
    levels: Array,
    rows: Array,
    key: int,
    s: Settings,
    devices: Devices,
    wires: Array,
    trims: Array,
    room: Scratch,
    scores: Array,
) -> None:
    """Fill ``scores`` from the ``levels`` of the driven ``rows``."""
    scores, shift, bias = scores[: layer.columns], layer.shift, layer.rows - layer.inputs
    sums, noise = room.sums, layer.noise
    for row in rows:
        share = wires[layer.number, row] if layer.wires else 1 << f.WIRE_POINT
        room.drives[row] = through_wires(levels[row], share)
    if not layer.tile_rows:
        read_columns(layer, 0, rows, key, s, devices, room)
        for column in range(len(scores)):
            chance = draw(key, f.FOR_READ | layer.address | column << 1) if noise else 0
            scores[column] = convert(sums[column], shift, noise, chance, s.adc_mask, s.adc_limit)
        return

    scores[:] = 0
    start = 0
    while start < len(rows):  # A tile with no driven row adds nothing.
        tile = 0 if start < bias else (rows[start] + bias) // layer.tile_rows
        end = start + 1
        while end < len(rows) and rows[end] + bias < (tile + 1) * layer.tile_rows:
            end += 1
        read_columns(layer, tile, rows[start:end], key, s, devices, room)
        own, start = trims[layer.number, tile], end
        for column in range(len(scores)):
            gain, scale = np.int32(own[2 * column]), np.int32(own[2 * column + 1])
            part = convert_trimmed(sums[column], shift, gain, scale, s.adc_mask, s.adc_limit)
            scores[column] = as_score(scores[column] + part)
