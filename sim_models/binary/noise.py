"""The spread between cells and their read noise, as they show in a sum of many cells."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from ..randomness import bell, draw
from .shape import BELL_BITS, CONTRAST_BITS, LINE_SHIFT, ROOT_BITS, SIGMA_BITS

SIGMAS = ("on_spread", "off_spread", "on_noise", "off_noise")


class Noise(NamedTuple):
    """One array's noise settings, and the number of its next read. The defaults give none."""

    spread_key: int = 0
    read_key: int = 0
    reads: int = 0
    on_spread: int = 0
    off_spread: int = 0
    on_noise: int = 0
    off_noise: int = 0

    @classmethod
    def of(cls, settings: Mapping[str, Any], array: int, reads: int) -> Self:
        spread, read = (int(settings[name][array]) for name in ("spread_keys", "read_keys"))
        return cls(spread, read, reads, *(settings[name] for name in SIGMAS))


@register_jitable(inline="always")
def root(count: Any) -> Any:
    """√count with ``ROOT_BITS`` fraction bits, rounded down. A double holds it exactly."""
    return np.int64(np.sqrt(np.float64(count << (2 * ROOT_BITS))))


@register_jitable(inline="always")
def noisy_sum(
    total: Any, on: Any, driven: Any, column: Any, read: Any, contrast: int, noise: Noise
) -> Any:
    """What is sensed, to the nearest on cell, where ideal cells would give ``total``.

    ``driven`` is Σ level² over the sum's cells, and ``on`` the part of it from those that are on.
    The spread is drawn from ``column`` and ``total``, so a pattern meets the same error each time;
    the read noise from ``read``, which numbers the sums.
    """
    fixed = draw(noise.spread_key, column << LINE_SHIFT | total & ((1 << LINE_SHIFT) - 1))
    fresh = draw(noise.read_key, read)
    high = noise.on_spread * bell(fixed, BELL_BITS) + noise.on_noise * bell(fresh, BELL_BITS)
    low = noise.off_spread * bell(fixed >> 16, BELL_BITS)
    low += noise.off_noise * bell(fresh >> 16, BELL_BITS)
    error = (root(on) * high + root(driven - on) * low) >> (SIGMA_BITS + ROOT_BITS - CONTRAST_BITS)
    return (total * contrast + error + (1 << (CONTRAST_BITS - 1))) >> CONTRAST_BITS


@register_jitable(inline="always")
def within(value: Any, bits: int) -> Any:
    """Saturated to a signed field."""
    return min(max(value, -(1 << (bits - 1))), (1 << (bits - 1)) - 1)
