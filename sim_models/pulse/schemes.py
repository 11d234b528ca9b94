"""Golden model of the schemes: the pulses that make one step of a weight."""

from typing import Any

import numpy as np

from ..fixed import Array
from ..randomness import draw
from . import formats as f
from .settings import Layer, Settings, kernel
from .table import gain_of, is_stuck, own_ends
from .tile import EVENTS, PULSES, Devices, moved, operate, renew, trace

STUCK = 1 << f.GAIN_BITS
STEP, KEY, PAIR, WEIGHT, DEVICE, CHANCE, OWN, GAIN, LOW, HIGH, QUEUE_FIELDS = range(11)
"""A queue lists steps, each as the address that it favours and its slot's key. The rest is room."""


@kernel(forceinline=True)
def erase(place: int, address: int, key: int, s: Settings, devices: Devices) -> Any:
    """One reset pulse, or depression until the device reads as erased; gives the last reading."""
    action, number = np.int64(f.DEPRESS if s.slow_erase else f.ERASE), 0
    while True:
        salt = f.FOR_READ | number << f.REFILL_SHIFT
        found = operate(place, address, action, salt, key, s, devices)[0]
        if not s.slow_erase or found < s.erased_below or number == s.erase_cap:
            return found
        number += 1


@kernel()
def refresh(place: int, address: int, weight: int, key: int, s: Settings, devices: Devices) -> None:
    """Erase both devices, and pulse the one at ``address`` back to ``weight`` above the other."""
    found = 0
    for device in address ^ 1, address:
        found = erase(place, device, key, s, devices)
    other, number = np.int64(devices.cells[place, ~address & 1]), 0
    while found - other < weight - s.slack and number < s.refill_cap:
        number += 1
        salt, up = number << f.REFILL_SHIFT, np.int64(f.POTENTIATE)
        found = operate(place, address, up, salt, key, s, devices)[0]


@kernel(forceinline=True)
def raise_and_refresh(place: int, address: int, key: int, s: Settings, devices: Devices) -> None:
    own, working = operate(place, address, np.int64(f.POTENTIATE), np.int64(0), key, s, devices)
    other = np.int64(devices.cells[place, ~address & 1])
    if working and own > s.crowded_above and s.partner_above < other <= own:
        refresh(place, address, own - other, key, s, devices)


@kernel()
def take_steps(layer: Layer, queue: Array, count: Any, s: Settings, devices: Devices) -> None:
    """Take a queue's first ``count`` steps; under Tiki-Taka, on the fast devices.

    A pair's steps must all go one way, since its two devices are pulsed in separate loops.
    """
    steps, pairs, weights = queue[STEP], queue[PAIR], queue[WEIGHT]
    first, shift, columns, stride = layer.address, layer.row_shift, layer.columns, layer.stride
    first_pair, first_weight = layer.first_pair, layer.first_weight
    for n in range(count):
        row, column = np.uint32(steps[n] - first) >> shift, (steps[n] & (1 << shift) - 1) >> 1
        pairs[n] = first_pair + row * columns + column
        weights[n] = first_weight + row * stride + column
    if s.scheme in (f.REFERENCE, f.PUSH_PULL):
        sides = 1 + (s.scheme == f.PUSH_PULL)
        for side in range(sides):
            pulse_side(queue, count, side, sides, s, devices)
        devices.totals[PULSES] += np.int64(count) * sides
        devices.totals[EVENTS] += np.int64(count) * sides
    else:
        for n in range(count):
            raise_and_refresh(pairs[n], np.int64(steps[n]), np.int64(queue[KEY, n]), s, devices)
    for n in range(0 if s.fast else np.int64(count)):
        renew(pairs[n], weights[n], s, devices)


@kernel(forceinline=True)
def pulse_side(
    queue: Array, count: Any, side: int, sides: int, s: Settings, devices: Devices
) -> None:
    """Give each step's first or second pulse, unverified. This is ``operate`` for many: what does
    not depend on a device's state is worked out first, in loops that take many at a time."""
    steps, keys, pairs, own = queue[STEP], queue[KEY], queue[PAIR], queue[DEVICE]
    chances, draws, gains = queue[CHANCE], queue[OWN], queue[GAIN]
    lows, highs, single = queue[LOW], queue[HIGH], 2 - sides
    for n in range(count):
        own[n] = (steps[n] & ~single | s.fast) ^ side
    for n in range(count):
        chances[n] = draw(keys[n], own[n])
    for n in range(count):
        draws[n] = draw(s.device_key, own[n])
    for n in range(count):
        gains[n] = STUCK if is_stuck(draws[n], s.stuck) else gain_of(draws[n], s.gain, s.spread)
    for n in range(np.int64(count) if s.own_ends else 0):
        lows[n], highs[n] = own_ends(draws[n], s.ends)
    for n in range(count):
        place, which = pairs[n], own[n] & 1
        action = f.POTENTIATE + ((steps[n] & single | side) & 1)  # The last & spares a branch.
        devices.wear[place, which] += 1
        if gains[n] != STUCK:
            code = devices.cells[place, which]
            code = moved(code, action, chances[n], gains[n], lows[n], highs[n], s, devices.steps)
            devices.cells[place, which] = code
    for n in range(np.int64(count) if len(devices.events) else 0):
        action = f.POTENTIATE + (steps[n] & single | side)
        trace(devices.totals[EVENTS] + n * sides + side, action, own[n], devices)
