"""Golden model of the table device."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..compiling import compiled
from ..fixed import Array
from ..randomness import bell, draw
from .formats import (
    BIN_BITS,
    CODE_BITS,
    DEPRESS,
    DEVICE_BELL_BITS,
    DITHER_BITS,
    END_BELL_BITS,
    END_SHIFT,
    ERASE,
    GAIN_BITS,
    GAIN_SHIFT,
    QUANTILE_BITS,
    QUANTILES,
    SPREAD_SHIFT,
    STUCK_BITS,
    TOP,
)


@register_jitable
def is_stuck(own: Any, stuck: int) -> Any:
    """Whether the device whose fixed draw is ``own`` ignores every write."""
    return own >> (32 - STUCK_BITS) < stuck


@register_jitable
def gain_of(own: Any, gain: int, spread: int) -> Any:
    own_gain = gain + ((spread * bell(own, DEVICE_BELL_BITS)) >> SPREAD_SHIFT)
    return min(max(own_gain, 0), 2**GAIN_BITS - 1)


@register_jitable
def step_of(
    table: Array, level: Any, depress: int, chance: int, own: int, gain: int, spread: int
) -> int:
    """One pulse's change, from the bin ``level``. ``chance`` is its draw, ``own`` the device's."""
    entry = table[np.uint64(depress), np.uint64(level), chance & QUANTILES - 1]
    dither = (chance >> QUANTILE_BITS & 2**DITHER_BITS - 1) << (GAIN_SHIFT - DITHER_BITS)
    step: int = (entry * gain_of(own, gain, spread) + dither) >> GAIN_SHIFT
    return step


@register_jitable
def pulsed(
    table: Array, code: Any, depress: int, chance: int, own: int, gain: int, spread: int
) -> int:
    """The code after one pulse, of a device whose range is that of the codes."""
    level = code >> (CODE_BITS - BIN_BITS)
    moved: int = code + step_of(table, level, depress, chance, own, gain, spread)
    return min(max(moved, 0), TOP)


class Ends(NamedTuple):
    """Where devices' ranges lie among the codes, and their write noise that does not add up."""

    low_end: int = 0
    high_end: int = TOP
    low_spread: int = 0
    high_spread: int = 0
    jitter: int = 0


@register_jitable
def own_ends(own: Any, ends: Ends) -> tuple[Any, Any]:
    """A device's G_min and G_max. If they cross, it has no range."""
    low = ends.low_end + ((ends.low_spread * bell(own >> 16, END_BELL_BITS)) >> END_SHIFT)
    high = ends.high_end + ((ends.high_spread * bell(own >> 24, END_BELL_BITS)) >> END_SHIFT)
    low = np.minimum(np.maximum(low, 0), TOP)
    return low, np.minimum(np.maximum(high, low), TOP)


@register_jitable
def jittered(state: Any, chance: Any, jitter: int) -> Any:
    """The code that a state reads as until its next pulse."""
    which, dither = chance >> 12 & 3, chance >> 14 & 3
    code = np.minimum(np.maximum(state + jitter * (2 * which - 3) + dither, 0), TOP)
    return code & ~3 | which if jitter else state


@register_jitable
def pulsed_between(
    table: Array, code: int, action: int, chance: int, own: int, gain: int, spread: int, ends: Ends
) -> Any:
    """The code after a pulse or an erase, of a device that has its own ends."""
    low, high = own_ends(own, ends)
    state = (code & ~3) - ends.jitter * (2 * (code & 3) - 3) if ends.jitter else code
    state = min(max(state, low), high)
    level = np.uint32((state - low) << BIN_BITS) // np.uint32(high - low + 1)
    state += step_of(table, level, action // DEPRESS, chance, own, gain, spread)
    return jittered(low if action == ERASE else min(max(state, low), high), chance, ends.jitter)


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
