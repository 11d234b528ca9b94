"""Golden model of the cellular network."""

from typing import Any

import numpy as np
from numba import int16, int32, int64, njit, uint64

from ..compiling import compiled
from ..fixed import Array
from ..model import Model, Records
from .shape import BAND_SHIFT, CELL, ONE, RATE_BITS, STATE_TOP, CellularShape, Op
from .synapse import level

# Numba widens every operation to 64 bits; the casts let it put more pixels in a vector.


@compiled()
def screen(x: Array, frozen: Array, bands: Array) -> None:
    """Freeze the cells whose output lies in neither band."""
    a, b, c, d = bands
    for cell in range(len(x)):
        y = min(max(x[cell], -ONE), ONE) >> BAND_SHIFT
        frozen[cell] |= not ((a <= y) & (y <= b) | (c <= y) & (y <= d))


@compiled()
def encode(x: Array, length: int, radius: int, line: Array) -> None:
    """A row's signals 2M − N, with the edge pixel repeated beyond each end."""
    inside, n = line[radius:], int32(length)
    for column in range(len(x)):
        y = min(max(x[column], int32(-ONE)), int32(ONE))
        inside[column] = int32(2 * level(int32(y + ONE), n)) - n
    line[:radius] = inside[0]
    inside[len(x) :] = inside[len(x) - 1]


@njit(inline="always")
def product(weight: Any, signal: Any, reference: Any, limit: Any) -> Any:
    return int32(weight * min(max(int16(signal - reference), int16(-limit)), limit))


@compiled()
def integrate(total: Array, weights: Array, signals: Array, reference: Array, limit: int) -> None:
    """Add the products of three neighbouring synapses, along a row."""
    a, b, c, most = weights[0], weights[1], weights[2], int16(limit)
    for column in range(len(total)):
        centre = reference[column]
        total[column] += (
            product(a, signals[column], centre, most)
            + product(b, signals[column + 1], centre, most)
            + product(c, signals[column + 2], centre, most)
        )


@njit(inline="always")
def scaled(factor: Any, value: Any, shift: Any) -> Any:
    """⌊factor·value / 2**shift⌋. It fits 32 bits, so the quicker unsigned shift gives it too."""
    return int32(uint64(int64(int32(factor)) * int32(value)) >> uint64(shift))


@compiled()
def update(cells: Any, total: Array, shift: int, instruction: Any) -> None:
    """Carry out a stage's operation on a row of cells."""
    x, z, frozen, held = cells
    op, gain, rate, driven, bias, clip = instruction
    low, high = (int32(-ONE), int32(ONE)) if clip else (int32(-STATE_TOP - 1), int32(STATE_TOP))
    v = total
    for column in range(len(x)):
        gap = (z[column] & -driven) - x[column]
        v[column] = scaled(gain, total[column], shift) + scaled(rate, gap, RATE_BITS) + bias
    if op == Op.STEP:
        for column in range(len(x)):
            new = min(max(int32(x[column] + v[column]), low), high)
            x[column] += (new - x[column]) * ((frozen[column] | held[column]) ^ 1)
    elif op == Op.DRIVE:
        for column in range(len(x)):
            z[column] = min(max(v[column], low), high)
    else:
        for column in range(len(x)):
            held[column] = (v[column] >= -ONE) & (v[column] < ONE)


@compiled()
def stage(
    cells: Any, length: int, shift: int, weights: Array, relative: int, limit: int, instruction: Any
) -> None:
    """One stage over one frame, in place: a row is encoded before any neighbour changes.

    The rows of ``weights`` are padded with zeros to a multiple of three.
    """
    x, z, frozen, held = cells
    rows, columns = x.shape
    side, padded = weights.shape
    radius = side // 2
    lines = np.zeros((side, columns + padded - 1), np.int16)
    zero, total = np.zeros(columns, np.int16), np.empty(columns, np.int32)
    for row in range(-2 * radius, rows):
        newest = min(max(row + radius, 0), rows - 1)
        encode(x[newest], length, radius, lines[(row + radius) % side])
        if row < 0:
            continue
        reference = lines[row % side, radius:] if relative else zero
        total[:] = 0
        for i in range(side):
            line = lines[(row + i - radius) % side]
            for j in range(0, padded, 3):
                integrate(total, weights[i, j:], line[j:], reference, limit)
        update((x[row], z[row], frozen[row], held[row]), total, shift, instruction)


class CellularModel(Model):
    """Whole frames through as many stages as the settings have instructions."""

    def __init__(self, shape: CellularShape) -> None:
        super().__init__()
        self.shape = shape

    def process(self, samples: Records, order: Array) -> Records:
        settings = self.settings
        if not len(order):
            self._frame([np.zeros((1, 1), field.dtype) for field in CELL])
            return {field.name: np.zeros(0, field.dtype) for field in CELL}
        # Frames come in raster order, so ``order`` only counts the pixels.
        cells = {field.name: samples[field.name][: len(order)].copy() for field in CELL}
        if settings["screen"]:
            screen(cells["x"], cells["frozen"], settings["bands"])
        size = (-1, settings["last_row"] + 1, settings["last_column"] + 1)
        for frame in zip(*(plane.reshape(size) for plane in cells.values()), strict=True):
            self._frame(frame)
        return cells

    def _frame(self, cells: Any) -> None:
        shape, settings, side = self.shape, self.settings, self.shape.side
        signed = np.where(settings["negative"], -1, 1) * settings["weights"]
        weights = np.zeros((len(settings["op"]), side, side + -side % 3), np.int16)
        weights[..., :side] = signed.reshape(-1, side, side)
        names = ("relative", "limit", "op", "gain", "rate", "driven", "bias", "clip")
        columns = (settings[name].tolist() for name in names)
        for template, relative, limit, op, *rest in zip(weights, *columns, strict=True):
            if op != Op.IDLE:
                arguments = (template, relative, limit, (op, *rest))
                stage(tuple(cells), shape.length, shape.gain_shift, *arguments)
