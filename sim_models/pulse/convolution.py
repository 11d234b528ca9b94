"""Golden model of the convolutions: one small crossbar, read and pulsed at every position."""

from typing import NamedTuple

import numpy as np

from ..fixed import Array
from ..randomness import draw
from . import formats as f
from .firing import (
    COLUMNS,
    LINES,
    Lists,
    draw_slot_keys,
    enter_columns,
    enter_lines,
    fire,
    slots_together,
)
from .layer import driven_rows, through_wires
from .meetings import meet
from .readout import as_score, convert, convert_trimmed, level_of
from .rule import back_propagate
from .settings import Layer, Settings, kernel
from .shape import PulseShape
from .tile import READS, Devices, Scratch, column_sums, power_of, read_noise


class Maps(NamedTuple):
    """The picture, and after it each convolution's pooled outputs, with room to work on them.

    Each of ``corners`` and ``salts`` is for one layer and position. Each of ``offsets`` is for
    one layer and row: that row's place in ``levels``, less the position's corner.
    """

    levels: Array
    winners: Array
    """The position in its pool that gave each level."""
    errors: Array
    corners: Array
    salts: Array
    offsets: Array
    patches: Array
    powers: Array
    scores: Array


def maps_for(shape: PulseShape) -> Maps:
    """Positions run by their place in the pool, and then by pool."""
    convolutions, starts = shape.convolutions, shape.map_starts
    most = max(c.positions for c in convolutions)
    corners, salts = np.zeros((2, len(convolutions), most), np.uint32)
    offsets = np.zeros((len(convolutions), 1 << shape.row_bits), np.uint32)
    for k, c in enumerate(convolutions):
        corners[k, : c.positions] = starts[k] + c.corners().T.ravel()
        place, pool = np.ogrid[: c.pool**2, : c.pools]
        salts[k, : c.positions] = (pool << shape.pool_bits | place).ravel() << shape.salt_shift
        offsets[k, : c.inputs] = c.offsets()
    levels, winners, errors = np.zeros((3, starts[-1]), np.int16)
    patches = np.zeros((2, max((c.inputs + 1) * c.positions for c in convolutions)), np.int16)
    scores = np.zeros(max(c.channels * c.positions for c in convolutions), np.int32)
    return Maps(levels, winners, errors, corners, salts, offsets, patches[0], patches[1], scores)


@kernel()
def unfold(layer: Layer, wires: Array, noisy: bool, maps: Maps) -> None:
    """Put in ``patches`` what drives each row at each position, and in ``powers`` its power."""
    count = layer.pools * layer.pool_size
    corners = maps.corners[layer.number]
    for row in range(layer.rows):
        drives = maps.patches[row * count : (row + 1) * count]
        if row < layer.inputs:
            levels = maps.levels[maps.offsets[layer.number, row] :]
            for p in range(count):
                drives[p] = levels[corners[p]]
        else:
            drives[:] = f.FULL
        if layer.wires:
            share = wires[layer.number, row]
            for p in range(count):
                drives[p] = through_wires(drives[p], share)
    patches, powers = maps.patches, maps.powers
    for n in range(layer.rows * count if noisy else 0):
        powers[n] = power_of(patches[n])


@kernel()
def read_channel(
    layer: Layer,
    tile: int,
    column: int,
    rows: Array,
    key: int,
    s: Settings,
    devices: Devices,
    maps: Maps,
    room: Scratch,
) -> None:
    """Put in ``room.sums`` the current of a tile's column at every position."""
    count, first = layer.pools * layer.pool_size, layer.first_weight + column
    sums, variances, narrow = room.sums[:count], room.variances[:count], room.narrow[:count]
    for row in rows:
        room.drives[row] = devices.weights[np.uint64(first + row * layer.stride)]
        room.powers[row] = devices.variances[np.uint64(first + row * layer.stride)]
    column_sums(sums, maps.patches, room.drives, rows, narrow)
    if s.noisy:
        column_sums(variances, maps.powers, room.powers, rows, narrow)
        address = f.FOR_READ | layer.address | tile << layer.row_shift | column << 1
        salts, loudness = maps.salts[layer.number], s.loudness
        for p in range(count):
            sums[p] += read_noise(variances[p], draw(key ^ salts[p], address), loudness)


@kernel()
def convolve(
    layer: Layer,
    rows: Array,
    key: int,
    s: Settings,
    devices: Devices,
    wires: Array,
    trims: Array,
    maps: Maps,
    room: Scratch,
) -> None:
    """Fill the layer's pooled map from the map before it. ``rows`` is room for its rows."""
    count, bias = layer.pools * layer.pool_size, layer.rows - layer.inputs
    shift, mask, limit, sums = layer.shift, s.adc_mask, s.adc_limit, room.sums
    unfold(layer, wires, s.noisy, maps)
    for n in range(layer.rows):
        rows[n] = n - bias if n >= bias else layer.inputs
    height = layer.tile_rows or layer.rows
    for column in range(layer.columns):
        scores = maps.scores[:count]
        scores[:] = 0
        for tile, top in enumerate(range(0, layer.rows, height)):
            own = rows[top : min(top + height, layer.rows)]
            read_channel(layer, tile, column, own, key, s, devices, maps, room)
            if layer.tile_rows:
                trim = trims[layer.number, tile]
                gain, scale = np.int32(trim[2 * column]), np.int32(trim[2 * column + 1])
                for p in range(count):
                    part = convert_trimmed(sums[p], shift, gain, scale, mask, limit)
                    scores[p] = as_score(scores[p] + part)
            else:
                for p in range(count):
                    scores[p] = convert(sums[p], shift, 0, 0, mask, limit)
        pool(layer, column, scores, maps)
    devices.totals[READS] += count * layer.rows * layer.columns


@kernel(forceinline=True)
def pool(layer: Layer, column: int, scores: Array, maps: Maps) -> None:
    """Keep each pool's largest level; the first position wins a tie."""
    pools, last = layer.pools, layer.pool_size - 1
    for place in range(layer.pool_size):
        own = scores[place * pools :]
        for n in range(pools):
            own[n] = level_of(own[n]) << 8 | last - place
        for n in range(pools if place else 0):
            scores[n] = max(scores[n], own[n])
    for n in range(pools):
        at = np.uint64(layer.first_output + n * layer.columns + column)
        maps.levels[at], maps.winners[at] = scores[n] >> 8, last - (scores[n] & 255)
        maps.errors[at] = 0


@kernel()
def learn_positions(
    layer: Layer,
    step: int,
    s: Settings,
    devices: Devices,
    accumulators: Array | None,
    maps: Maps,
    lists: Lists,
    room: Scratch,
) -> None:
    """At each position that won a pool and has an error: send that back, and then pulse.

    A kernel serves many positions, so it fires by chance under the sign rule too.
    """
    k = layer.number
    levels, rows, odds = lists.levels[k], lists.rows[k], lists.odds[k]
    columns, errors, offsets = lists.columns[k], lists.errors[k], maps.offsets[k]
    keys, together = lists.slot_keys[: s.last_position_slot + 1], slots_together(devices)
    draw_slot_keys(s.key, step, keys)
    for n in range(layer.pools):
        first = layer.first_output + n * layer.columns
        arrived, winners = maps.errors[first:], maps.winners[first:]
        for place in range(layer.pool_size):
            found = np.uint64(0)
            for column in range(layer.columns):
                columns[found], errors[found] = column, arrived[column]
                found += np.uint64((winners[column] == place) & (arrived[column] != 0))
            if not found:
                continue
            position, wrong, count = place * layer.pools + n, columns[:found], np.int64(found)
            corner, salt = maps.corners[k, position], np.int64(maps.salts[k, position])
            if k:
                units, sent = lists.columns[k - 1], lists.errors[k - 1]
                patch(layer, position, maps, levels)
                for u in range(
                    back_propagate(
                        layer, levels, wrong, errors, keys[0] ^ salt, s, devices, room, units, sent
                    )
                ):
                    at = corner + offsets[units[u]]
                    maps.errors[at] = min(max(maps.errors[at] + sent[u], -f.FULL), f.FULL)
            enter_columns(layer, wrong, errors, False, odds)
            for slot in range(0, len(keys), together):
                some = keys[slot : slot + together]
                if fire(odds[COLUMNS], count, some, salt):
                    if not k:
                        patch(layer, position, maps, levels)
                    lines = driven_rows(layer, levels, rows)
                    enter_lines(layer, rows[:lines], levels, False, odds)
                    if fire(odds[LINES], lines, some, salt):
                        meet(layer, lines, count, some, salt, s, devices, accumulators, lists)


@kernel(forceinline=True)
def patch(layer: Layer, position: int, maps: Maps, levels: Array) -> None:
    """Put in ``levels`` what lies under the kernel."""
    under, offsets = maps.levels[maps.corners[layer.number, position] :], maps.offsets[layer.number]
    for row in range(layer.inputs):
        levels[row] = under[offsets[row]]
