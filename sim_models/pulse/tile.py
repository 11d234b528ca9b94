"""Golden model of the devices: reading them forwards and backwards, and pulsing them."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import register_jitable

from ..fixed import Array
from ..randomness import bell, draw
from . import formats as f
from .settings import Layer, Settings, kernel
from .table import Ends, gain_of, is_stuck, own_ends, pulsed, pulsed_between

READS, PULSES, ERASES, EVENTS, TURNS = range(5)
RUN = 256
"""Products that a 32-bit sum always holds."""
BIN_SHIFT = f.CODE_BITS - f.VARIANCE_BIN_BITS
clear_bits: Any = leading_zeros


class Devices(NamedTuple):
    """Every layer's pairs. ``weights`` and ``variances`` follow from ``cells``, to spare work."""

    cells: Array
    weights: Array
    variances: Array
    steps: Array
    variance_table: Array
    wear: Array
    """Pulses and erases for each device."""
    totals: Array
    events: Array


@register_jitable
def power_of(level: Any) -> Any:
    return (level * level + (1 << (f.POWER_SHIFT - 1))) >> f.POWER_SHIFT


@register_jitable
def root_of(top: Any) -> Any:
    """8 × the square root, in six bits. No value comes near a tie, so every machine agrees."""
    root = np.int32(np.sqrt(np.float32(64 * top + 32)) + np.float32(0.5))
    return min(root, 63) if top else 0


@kernel(forceinline=True)
def read_noise(variance: int, chance: int, loudness: int) -> Any:
    """What to add to a sum, from the sum of its devices' variances × their lines' powers."""
    half = max(64 - clear_bits(variance) - f.ROOT_BITS + 1, 0) >> 1
    size = root_of(np.int32(variance >> (2 * half) & 63)) * bell(chance >> 16, f.DEVICE_BELL_BITS)
    return (size << min(half + loudness, f.MOST_NOISE_SHIFT)) >> f.NOISE_SHIFT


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


@kernel(forceinline=True)
def column_sums(sums: Array, weights: Array, levels: Array, rows: Array, narrow: Array) -> None:
    """``narrow`` is room for a row of ``weights``, in 32 bits."""
    sums[:] = 0
    for start in range(0, len(rows), RUN):
        narrow[:] = 0
        add_products(narrow, weights, levels, rows[start : start + RUN])
        for column in range(len(sums)):
            sums[column] += narrow[column]


class Scratch(NamedTuple):
    """Room for a layer's rows or columns."""

    drives: Array
    powers: Array
    narrow: Array
    sums: Array
    variances: Array


@register_jitable
def scratch(width: int) -> Scratch:
    lines, sums = np.zeros((2, width), np.int16), np.zeros((2, width), np.int64)
    return Scratch(lines[0], lines[1], np.zeros(width, np.int32), sums[0], sums[1])


@kernel(forceinline=True)
def read_columns(
    layer: Layer, tile: int, rows: Array, key: int, s: Settings, devices: Devices, room: Scratch
) -> None:
    """Put a tile's currents in ``room.sums``, from ``room.drives`` on its driven ``rows``."""
    sums, narrow = room.sums[: layer.columns], room.narrow[: layer.stride]
    column_sums(sums, devices.weights[layer.first_weight :], room.drives, rows, narrow)
    if s.noisy:
        for row in rows:
            room.powers[row] = power_of(room.drives[row])
        variances = room.variances[: layer.columns]
        column_sums(variances, devices.variances[layer.first_weight :], room.powers, rows, narrow)
        address = f.FOR_READ | layer.address | tile << layer.row_shift
        for column in range(len(sums)):
            chance = draw(key, address | column << 1)
            sums[column] += read_noise(variances[column], chance, s.loudness)


@kernel(forceinline=True)
def read_rows(
    layer: Layer,
    rows: Array,
    columns: Array,
    errors: Array,
    key: int,
    s: Settings,
    devices: Devices,
    room: Scratch,
) -> None:
    """Put in ``room.sums`` the currents that ``errors`` on ``columns`` send back into ``rows``."""
    sums, variances, stride = (
        room.sums[: len(rows)],
        room.variances[: len(rows)],
        np.uint64(layer.stride),
    )
    sums[:] = variances[:] = 0
    for c in range(len(columns)):
        first, error = np.uint64(layer.first_weight + columns[c]), errors[c]
        for n in range(len(rows)):
            place = first + rows[n] * stride
            sums[n] += error * devices.weights[place]
            if s.noisy:
                variances[n] += power_of(error) * devices.variances[place]
    address, shift = f.FOR_READ | layer.address | 1, layer.row_shift
    for n in range(len(rows) if s.noisy else 0):
        chance = draw(key, address | np.int64(rows[n]) << shift)
        sums[n] += read_noise(variances[n], chance, s.loudness)


@register_jitable
def variance_of(pair: Any, table: Array) -> Any:
    return np.int64(table[pair[0] >> BIN_SHIFT]) + np.int64(table[pair[1] >> BIN_SHIFT])


@register_jitable
def as_read(pair: Array, s: Settings) -> tuple[Any, Any]:
    """A weight's device, and what it is read against."""
    return np.int64(pair[0]), s.reference if s.fast else np.int64(pair[1])


@kernel(forceinline=True)
def operate(
    place: int, address: int, action: int, salt: int, key: int, s: Settings, devices: Devices
) -> tuple[int, bool]:
    """Pulse or erase the device at ``address``, in the pair at ``place``.

    Gives the code that a verifying read then finds, and whether the device works. ``salt`` sets
    apart the draws of several pulses on one device.
    """
    pair, totals, side = devices.cells[place], devices.totals, address & 1
    verified = s.scheme == f.REFRESH
    totals[ERASES if action == f.ERASE else PULSES] += 1
    totals[READS] += verified & (action != f.ERASE)
    devices.wear[place, side] += 1
    trace(totals[EVENTS], action, address, devices)
    totals[EVENTS] += 1
    chance, noise = draw(key, address ^ salt), 0
    if s.noisy & verified:
        variance = variance_of(as_read(pair, s), devices.variance_table) * power_of(f.FULL)
        noise = read_noise(variance, chance, s.loudness) >> f.LEVEL_BITS
    own = draw(s.device_key, address) if s.stuck | s.spread | s.own_ends else 0
    working = not is_stuck(own, s.stuck)
    if working:
        low, high = own_ends(own, s.ends) if s.own_ends else (0, 0)
        gain = gain_of(own, s.gain, s.spread)
        pair[side] = moved(pair[side], action, chance, gain, low, high, s, devices.steps)
    return min(max(pair[side] + noise, 0), f.TOP), working


@kernel(forceinline=True)
def trace(number: int, action: int, address: int, devices: Devices) -> None:
    if number < len(devices.events):
        devices.events[number] = action << f.ACTION_SHIFT | address


@kernel(forceinline=True)
def moved(
    code: Any, action: int, chance: Any, gain: Any, low: Any, high: Any, s: Settings, steps: Array
) -> Any:
    """The code after a pulse or an erase, of a working device with this gain and these ends."""
    code, chance, gain = np.int64(code), np.int64(chance), np.int64(gain)
    low, high = np.int64(low), np.int64(high)
    if s.own_ends:
        ends = Ends(low, high, 0, 0, s.ends.jitter)
        return pulsed_between(steps, code, action, chance, 0, gain, 0, ends)
    code = pulsed(steps, code, action // f.DEPRESS, chance, 0, gain, 0)
    return 0 if action == f.ERASE else code


@kernel(forceinline=True)
def renew(place: int, weight_place: int, s: Settings, devices: Devices) -> None:
    """Bring a pair's weight and variance up to date with its cells."""
    pair = as_read(devices.cells[place], s)
    devices.weights[weight_place] = pair[0] - pair[1]
    if s.noisy:
        devices.variances[weight_place] = variance_of(pair, devices.variance_table)


@kernel()
def renew_all(layers: Array, s: Settings, devices: Devices) -> None:
    for k in range(len(layers)):
        layer = layers[k]
        for row in range(layer.rows):
            for column in range(layer.columns):
                place = layer.first_pair + row * layer.columns + column
                renew(place, layer.first_weight + row * layer.stride + column, s, devices)
