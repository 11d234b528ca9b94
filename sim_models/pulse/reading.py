"""Golden model of the forward pass."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..compiling import compiled
from ..fixed import Array
from ..randomness import draw
from . import formats as f
from .table import bell

kernel: Any = partial(compiled, _nrt=False)
"""Compiles a function that allocates nothing, and so need not count references to arrays."""

RUN = 1024
"""Products that a 32-bit sum always holds."""


class Settings(NamedTuple):
    key: int
    device_key: int
    gain: int
    spread: int
    stuck: int
    learn: int
    rule: int
    refresh: int
    revive: int
    last_slot: int
    margin: int
    refill_cap: int
    slack: int
    adc_mask: int
    adc_limit: int


SIZES = ("inputs", "rows", "columns", "planes")
PLACES = ("first_pair", "first_weight", "stride", "address", "row_shift")
LAYER_SETTINGS = ("shift", "noise", "line_rate", "column_rate")
LAYER = np.dtype([(name, np.int64) for name in (*SIZES, *PLACES, *LAYER_SETTINGS)])
"""A layer for the compiled loops; ``address`` is that of its first device."""
Layer = Any


@register_jitable
def convert(z: int, shift: int, noise: int, chance: int, adc_mask: int, adc_limit: int) -> int:
    """A column's sum as a score: scaled, with read noise, and through the ADC."""
    limit = 2 ** (f.SCORE_BITS - 1)
    score = min(max(z >> shift, -limit), limit - 1)
    score += (noise * bell(chance, f.READ_BELL_BITS) + (1 << (f.NOISE_SHIFT - 1))) >> f.NOISE_SHIFT
    return min(max(score + ((adc_mask + 1) >> 1), ~adc_limit), adc_limit) & ~adc_mask


@register_jitable
def level_of(score: int) -> int:
    return min(max(score >> (f.SCORE_POINT - f.LEVEL_BITS), 0), f.FULL)


@kernel()
def driven_rows(layer: Layer, levels: Array, rows: Array) -> Any:
    """List the rows with an input, the bias first, and count them."""
    rows[0], count = layer.inputs, np.uint64(layer.rows - layer.inputs)
    for row in range(layer.inputs):
        rows[count] = row
        count += np.uint64(levels[row] != 0)
    return np.int64(count)


@kernel()
def add_products(z: Array, weights: Array, levels: Array, rows: Array) -> None:
    """z += Σ level × weight over ``rows``, four at a time as far as they go."""
    width = np.uint64(len(z))
    for n in range(0, len(rows) - 3, 4):
        a, b, c, d = rows[n], rows[n + 1], rows[n + 2], rows[n + 3]
        xa, xb, xc, xd = levels[a], levels[b], levels[c], levels[d]
        for j in range(width):
            near = xa * weights[a * width + j] + xb * weights[b * width + j]
            z[j] += near + xc * weights[c * width + j] + xd * weights[d * width + j]
    for a in rows[len(rows) // 4 * 4 :]:
        xa = levels[a]
        for j in range(width):
            z[j] += xa * weights[a * width + j]


@kernel()
def forward(
    layer: Layer,
    weights: Array,
    levels: Array,
    rows: Array,
    key: int,
    s: Settings,
    sums: Array,
    scores: Array,
) -> None:
    """Fill ``scores`` from the ``levels`` of the driven ``rows``."""
    z, scores = sums[: layer.stride], scores[: layer.columns]
    scores[:] = 0
    for start in range(0, len(rows), RUN):
        z[:] = 0
        add_products(z, weights[layer.first_weight :], levels, rows[start : start + RUN])
        for column in range(len(scores)):
            scores[column] += z[column]
    shift, noise, address = layer.shift, layer.noise, f.FOR_READ | layer.address
    for column in range(len(scores)):
        chance = draw(key, address | column << 1) if noise else 0
        scores[column] = convert(scores[column], shift, noise, chance, s.adc_mask, s.adc_limit)
