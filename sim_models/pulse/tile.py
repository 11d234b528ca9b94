"""Golden model of the devices: reading them forwards and backwards, and pulsing them."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import register_jitable

from ..fixed import Array
from ..randomness import bell, draw
from . import formats as f
from .settings import Layer, Settings, kernel
from .table import is_stuck, pulsed, pulsed_between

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
def read_row(
    layer: Layer, row: int, columns: Array, errors: Array, key: int, s: Settings, devices: Devices
) -> int:
    """The current that ``errors`` on ``columns`` send backwards into a row."""
    first = layer.first_weight + row * layer.stride
    total = variance = 0
    for c in range(len(columns)):
        place = np.uint64(first + columns[c])
        total += errors[c] * devices.weights[place]
        if s.noisy:
            variance += power_of(errors[c]) * devices.variances[place]
    if s.noisy:
        chance = draw(key, f.FOR_READ | layer.address | row << layer.row_shift | 1)
        total += read_noise(variance, chance, s.loudness)
    return total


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
    if totals[EVENTS] < len(devices.events):
        devices.events[totals[EVENTS]] = action << f.ACTION_SHIFT | address
    totals[EVENTS] += 1
    code: Any = np.int64(pair[side])
    chance, noise = draw(key, address ^ salt), 0
    if s.noisy & verified:
        variance = variance_of(as_read(pair, s), devices.variance_table) * power_of(f.FULL)
        noise = read_noise(variance, chance, s.loudness) >> f.LEVEL_BITS
    own = draw(s.device_key, address) if s.stuck | s.spread | s.own_ends else 0
    working = not is_stuck(own, s.stuck)
    if working and s.own_ends:
        code = pulsed_between(devices.steps, code, action, chance, own, s.gain, s.spread, s.ends)
    elif working:
        code = pulsed(devices.steps, code, int(action == f.DEPRESS), chance, own, s.gain, s.spread)
        code = 0 if action == f.ERASE else code
    pair[side] = code
    return min(max(code + noise, 0), f.TOP), working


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
