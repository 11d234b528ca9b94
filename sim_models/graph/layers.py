"""Golden model of each kind of layer.

A tensor is (batches, values, ``BATCH``), and ends with one more pixel, of zeros: the padding.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..compiling import compiled
from ..fixed import Array
from ..pulse.formats import POWER_SHIFT, SCORE_BITS
from ..pulse.readout import convert_trimmed
from ..pulse.settings import kernel
from ..pulse.tile import read_noise
from ..randomness import draw
from .products import BATCH, COLUMNS, column_sums

ADC_LIMIT = 2 ** (SCORE_BITS - 1) - 1


class Stage(NamedTuple):
    """A layer's loaded settings, in the order of ``formats.STAGE``."""

    shift: int
    loudness: int
    adc_lacks: int
    drop: int
    low: int
    high: int


class Readouts(NamedTuple):
    """Of the whole network."""

    trims: Array
    biases: Array
    variances: Array


@kernel(forceinline=True)
def add_noise(sums: Array, powers: Array, keys: Array, index: int, variance: Any, s: Stage) -> None:
    for n in range(len(sums)):
        noise = read_noise(powers[n] * variance, draw(keys[n], index), s.loudness & 15)
        sums[n] = min(max(sums[n] + noise, -(1 << 31)), (1 << 31) - 1)  # Beyond any score.


@kernel(forceinline=True)
def add_part(totals: Array, sums: Array, readout: int, readouts: Readouts, s: Stage) -> None:
    """Convert a tile's column, and add that and its digital bias."""
    gain, scale = readouts.trims[readout, 0], readouts.trims[readout, 1]
    bias = readouts.biases[readout]
    shift, mask = s.shift & 15, (1 << (s.adc_lacks & 15)) - 1
    for n in range(len(sums)):
        totals[n] += bias + convert_trimmed(sums[n], shift, gain, scale, mask, ADC_LIMIT)


@kernel(forceinline=True)
def store(levels: Array, totals: Array, s: Stage) -> None:
    for n in range(len(totals)):
        levels[n] = min(max(totals[n] >> (s.drop & 7), s.low), s.high)
        totals[n] = 0


@kernel(forceinline=True)
def drive(line: Array, powers: Array, low: Array, high: Array) -> None:
    """Put two rows' levels in the halves of ``line``, and add their squares to ``powers``."""
    for n in range(len(line)):
        line[n] = low[n] & 0xFFFF | high[n] << 16
        powers[n] += low[n] * low[n] + high[n] * high[n]


@register_jitable
def row_of(pixels: Array, taps: Array, channels: Array, row: int) -> Any:
    return np.uint64(pixels[taps[row]] + channels[row])


@compiled(nogil=True)
def linear(
    x: Array,
    y: Array,
    pixels: Array,
    rows: int,
    tile_rows: int,
    groups: int,
    weights: Array,
    first: int,
    readouts: Readouts,
    s: Stage,
    keys: Array,
    readout_bits: int,
) -> None:
    """``pixels`` has where each tap's values start, ``weights`` is as ``packed`` gives them, and
    ``first`` is the layer's first readout."""
    columns, depth = y.shape[1] // (len(pixels) + 1), rows // pixels.shape[1]
    own, batch, noisy = columns // groups, x.shape[2], readouts.variances.any()
    lines, powers = np.empty((tile_rows // 2 + 1, batch), np.int32), np.empty(batch, np.int32)
    sums, totals = np.empty((COLUMNS, batch), np.int32), np.zeros((own, batch), np.int32)
    taps, channels = np.arange(rows) // depth, np.arange(rows) % depth
    for b in range(len(x)):
        for pixel in range(len(pixels)):
            word = 0
            for group in range(groups):
                levels, starts = x[b, group * depth :], pixels[pixel]
                for tile, top in enumerate(range(0, rows, tile_rows)):
                    end = min(top + tile_rows, rows)
                    powers[:] = 0
                    for row in range(top, end, 2):
                        low, high = levels[row_of(starts, taps, channels, row)], levels[-1]
                        if row + 1 < end:
                            high = levels[row_of(starts, taps, channels, row + 1)]
                        drive(lines[(row - top) >> 1], powers, low, high)
                    powers >>= POWER_SHIFT
                    pairs = (end - top + 1) >> 1
                    for column in range(own):
                        if column % COLUMNS == 0:
                            column_sums(sums, lines, weights, word, pairs)
                            word += pairs
                        z, readout = (
                            sums[column % COLUMNS],
                            first + tile * columns + group * own + column,
                        )
                        if noisy:
                            index = pixel << readout_bits | readout
                            add_noise(z, powers, keys[b], index, readouts.variances[readout], s)
                        add_part(totals[column], z, readout, readouts, s)
                for column in range(own):
                    store(y[b, pixel * columns + group * own + column], totals[column], s)


def packed(weights: Array, tile_rows: int, groups: int) -> Array:
    """Rows × columns, in the order that ``linear`` reads: by group, tile, ``COLUMNS`` columns and
    pair of rows."""
    by_group, parts = weights.reshape(len(weights), groups, -1), []
    for top in range(0, len(weights), tile_rows):
        tile = by_group[top : top + tile_rows]
        tile = np.pad(tile, [(0, len(tile) % 2), (0, 0), (0, -tile.shape[2] % COLUMNS)])
        tile = tile.reshape(len(tile) // 2, 2, groups, -1, COLUMNS).transpose(2, 3, 0, 4, 1)
        parts.append(tile.reshape(groups, -1))
    return np.ascontiguousarray(np.hstack(parts), np.int16).view(np.int32).reshape(-1, COLUMNS)


@compiled(nogil=True)
def pool(
    x: Array, y: Array, pixels: Array, largest: bool, first: int, readouts: Readouts, s: Stage
) -> None:
    width = y.shape[1] // (len(pixels) + 1) * BATCH
    sums, totals = np.empty(width, np.int32), np.zeros(width, np.int32)
    for b in range(len(x)):
        levels, outputs = x[b].ravel(), y[b].ravel()
        for pixel in range(len(pixels)):
            sums[:], readout = -256 if largest else 0, first
            for start in pixels[pixel]:
                tap = levels[start * BATCH :]
                if len(tap) == width:
                    readout += 1
                    continue
                for n in range(width):
                    sums[n] = max(sums[n], tap[n]) if largest else sums[n] + tap[n]
            add_part(totals, sums, readout, readouts, s)
            store(outputs[pixel * width :], totals, s)


@compiled(nogil=True)
def weighted_sum(
    one: Array, other: Array, y: Array, weights: Array, first: int, readouts: Readouts, s: Stage
) -> None:
    """With one row of ``weights``, ``other`` is not read."""
    columns, batch = weights.shape[1], y.shape[2]
    sums, totals = np.empty(batch, np.int32), np.zeros(batch, np.int32)
    for b in range(len(y)):
        for value in range(y.shape[1] - columns):
            column = value % columns
            near, far = weights[0, column], weights[1, column] if len(weights) > 1 else np.int16(0)
            for n in range(batch):
                sums[n] = near * one[b, value, n] + far * other[b, value, n]
            add_part(totals, sums, first + column, readouts, s)
            store(y[b, value], totals, s)
