"""The counter-based random source.

A draw is a pure function of seed, purpose, step and address::

    draw(draw(stream_key(seed, purpose), step), address)

The host writes one ``stream_key`` for each purpose into a setting; the gateware does the rest.
"""

import zlib
from typing import Any

import numpy as np
from numba.extending import register_jitable

from .fixed import Array

FIRST_SHIFT = 16
ROUNDS = ((3, 14), (8, 13), (16, 4), (8, 9), (10, 16))
"""(left, right) shifts of each add-xor round, searched for the least avalanche bias."""

SHUFFLE_ROUNDS = 8


@register_jitable(inline="always")
def draw(key: Any, index: Any) -> Any:
    """32 random bits for ``index`` under ``key``: a permutation of the indices below 2**32.

    Takes Python integers or int64 arrays, and any integer inside Numba code.
    """
    x = (key ^ index) & 0xFFFFFFFF
    x = x ^ (x >> FIRST_SHIFT)
    x = _round(x, ROUNDS[0])
    x = _round(x, ROUNDS[1])
    x = _round(x, ROUNDS[2])
    x = _round(x, ROUNDS[3])
    return _round(x, ROUNDS[4])


@register_jitable(inline="always")
def _round(x: Any, shifts: tuple[int, int]) -> Any:
    x = (x + (x << shifts[0])) & 0xFFFFFFFF
    return x ^ (x >> shifts[1])


@register_jitable
def bell(bits: Any, width: int) -> Any:
    """The centred sum of the four lowest fields of ``width`` bits."""
    mask = (1 << width) - 1
    low = (bits & mask) + (bits >> width & mask)
    return low + (bits >> (2 * width) & mask) + (bits >> (3 * width) & mask) - 2 * mask


def stream_key(seed: int, purpose: str) -> int:
    """The key of an independent stream of draws, for a seed below 2**32."""
    return int(draw(draw(zlib.crc32(purpose.encode()), seed), 0x9E3779B9))


def draws(seed: int, purpose: str, count: int) -> Array:
    """The first ``count`` 32-bit draws of a stream, as int64."""
    return np.asarray(draw(stream_key(seed, purpose), np.arange(count, dtype=np.int64)))


def sample_order(count: int, shuffle: int | None) -> Array:
    """The order in which ``count`` samples are presented under the 32-bit key ``shuffle``.

    It permutes the next power of two and drops what lies beyond ``count``, so that a board
    can walk its sample store in the same order with no table.
    """
    if shuffle is None:
        return np.arange(count, dtype=np.int64)
    mask = (1 << max(count - 1, 0).bit_length()) - 1
    x = np.arange(mask + 1, dtype=np.int64)
    for _ in range(SHUFFLE_ROUNDS):
        x = (x + (x << 2) + shuffle) & mask
        x ^= (x >> 1) ^ (x >> 7)
        shuffle = (shuffle >> 4 | shuffle << 28) & 0xFFFFFFFF
    return x[x < count]
