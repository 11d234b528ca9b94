"""Golden model of what follows where a line and a column have fired in the same slot."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..compiling import ones
from ..fixed import Array
from .algorithms import accumulated, chopper
from .firing import BATCH, COLUMNS, LINES, NAME, SLOTS, VECTOR, Lists
from .schemes import KEY, STEP, take_steps
from .settings import Layer, Settings, kernel
from .tile import TURNS, Devices

lowest_bit: Any = trailing_zeros


@kernel(forceinline=True)
def fired_in(odds: Array, count: int, slot: int, names: Array) -> Any:
    found = np.uint64(0)
    for n in range(count):
        names[found] = odds[NAME, n]
        found += np.uint64(odds[SLOTS, n] >> slot & 1)
    return found


@kernel()
def meet(
    layer: Layer,
    rows: int,
    columns: int,
    keys: Array,
    salt: int,
    s: Settings,
    devices: Devices,
    accumulators: Array | None,
    lists: Lists,
) -> None:
    """Step each such weight or, with ``accumulators``, its fast device or its accumulator."""
    if accumulators is not None and not s.fast:
        gather(layer, rows, columns, keys, salt, s, devices, accumulators, lists)
        return
    odds, ends, lines = lists.odds[layer.number], lists.fired[COLUMNS], lists.fired[LINES]
    steps, step_keys, due = lists.queue[STEP], lists.queue[KEY], np.uint64(0)
    planes = layer.planes
    for slot in range(len(keys)):
        key, end_count = keys[slot] ^ salt, fired_in(odds[COLUMNS], columns, slot, ends)
        for r in range(fired_in(odds[LINES], rows if end_count else 0, slot, lines)):
            row = np.int64(lines[r])
            line = layer.address | row << layer.row_shift
            line |= chopper(layer, row, devices.totals[TURNS], s) if s.fast else 0
            if planes > 1:
                for c in range(end_count):
                    steps[due], step_keys[due] = line ^ ends[c], key
                    plane = (ends[c] >> 1) * planes // layer.columns
                    due += np.uint64(plane == row * planes // layer.rows)
            else:
                for first in range(0, np.int64(end_count), 8):  # Eight are one instruction.
                    at, some = due + np.uint64(first), ends[np.uint64(first) :]
                    for c in range(8):
                        steps[at + np.uint64(c)] = line ^ some[c]
                    for c in range(8):
                        step_keys[at + np.uint64(c)] = key
                due += end_count
            if due >= BATCH:
                take_steps(layer, lists.queue, due, s, devices)
                due = np.uint64(0)
    if due:
        take_steps(layer, lists.queue, due, s, devices)


@kernel()
def gather(
    layer: Layer,
    rows: int,
    columns: int,
    keys: Array,
    salt: int,
    s: Settings,
    devices: Devices,
    accumulators: Array,
    lists: Lists,
) -> None:
    """Mixed precision. No pair affects another, so each takes all of its slots at once; only
    one that may reach the threshold has to take them in turn."""
    odds, width = lists.odds[layer.number], layer.columns
    slots, down = lists.fired[0], lists.fired[1]
    steps, step_keys, due = lists.queue[STEP], lists.queue[KEY], np.uint64(0)
    bound = np.int16(min(s.threshold, s.most_gathered))
    slots[: width + VECTOR] = 0
    for c in range(columns):
        name = odds[COLUMNS, NAME, c]
        slots[name >> 1], down[name >> 1] = odds[COLUMNS, SLOTS, c], name & 1
    for r in range(rows):
        row, line_slots = np.int64(odds[LINES, NAME, r]), odds[LINES, SLOTS, r]
        for first in range(0, width if line_slots else 0, VECTOR):
            own = accumulators[np.uint64(layer.first_pair + row * width + first) :]
            theirs, signs, hits = slots[np.uint64(first) :], down[np.uint64(first) :], np.uint32(0)
            for n in range(VECTOR):
                before, count = own[n], np.int16(ones(np.uint32(line_slots & theirs[n])))
                after = np.int16(before - count if signs[n] else before + count)
                calm = (np.int16(abs(before)) < bound) & (np.int16(abs(after)) < bound)
                own[n] = after if calm else before
                hits = np.uint32(hits | np.uint32(not calm) << np.uint32(n))
            while hits:
                at, hits = np.uint64(lowest_bit(hits)), np.uint32(hits & hits - 1)
                both, amount = np.int64(line_slots & theirs[at]), 1 - 2 * np.int64(signs[at])
                address = layer.address | row << layer.row_shift | first + np.int64(at) << 1
                total = np.int64(own[at])
                while both:
                    total, step = accumulated(total, amount, 1, s)
                    steps[due], step_keys[due] = address | (step < 0), keys[lowest_bit(both)] ^ salt
                    due, both = due + np.uint64(step != 0), both & both - 1
                    # An accumulator that was loaded beyond the threshold may step the other way.
                    if due >= BATCH or step == -amount:
                        take_steps(layer, lists.queue, due, s, devices)
                        due = np.uint64(0)
                own[at] = total
    if due:
        take_steps(layer, lists.queue, due, s, devices)
