"""Golden model of the table device."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..compiling import compiled
from ..fixed import Array
from ..randomness import draw
from .formats import (
    BIN_BITS,
    CODE_BITS,
    DEVICE_BELL_BITS,
    DITHER_BITS,
    GAIN_BITS,
    GAIN_SHIFT,
    QUANTILE_BITS,
    QUANTILES,
    SPREAD_SHIFT,
    STUCK_BITS,
    TOP,
)


@register_jitable
def bell(bits: Any, width: int) -> Any:
    """The centred sum of the four lowest fields of ``width`` bits."""
    mask = (1 << width) - 1
    low = (bits & mask) + (bits >> width & mask)
    return low + (bits >> (2 * width) & mask) + (bits >> (3 * width) & mask) - 2 * mask


@register_jitable
def is_stuck(own: Any, stuck: int) -> Any:
    """Whether the device whose fixed draw is ``own`` ignores every write."""
    return own >> (32 - STUCK_BITS) < stuck


@register_jitable
def pulsed(
    table: Array, code: Any, depress: int, chance: int, own: int, gain: int, spread: int
) -> int:
    """The code after one pulse. ``chance`` is the pulse's draw, and ``own`` the device's."""
    entry = table[depress, code >> (CODE_BITS - BIN_BITS), chance & QUANTILES - 1]
    own_gain = gain + ((spread * bell(own, DEVICE_BELL_BITS)) >> SPREAD_SHIFT)
    own_gain = min(max(own_gain, 0), 2**GAIN_BITS - 1)
    dither = (chance >> QUANTILE_BITS & 2**DITHER_BITS - 1) << (GAIN_SHIFT - DITHER_BITS)
    moved: int = code + ((entry * own_gain + dither) >> GAIN_SHIFT)
    return min(max(moved, 0), TOP)


@compiled()
def pulse_train(
    table: Array,
    start: Array,
    depress: Array,
    key: int,
    device_key: int,
    gain: int,
    spread: int,
    stuck: int,
) -> Array:
    """Each device's code at the start and after every pulse."""
    codes = np.empty((len(start), len(depress) + 1), np.int64)
    for device in range(len(start)):
        own, train_key = draw(device_key, device), draw(key, device)
        code = codes[device, 0] = start[device]
        for n in range(len(depress)):
            if not is_stuck(own, stuck):
                code = pulsed(table, code, depress[n], draw(train_key, n), own, gain, spread)
            codes[device, n + 1] = code
    return codes
