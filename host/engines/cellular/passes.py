"""Running instructions on a picture of any size: in passes, and tile by tile."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, product
from typing import Any, cast

import numpy as np

from ....driver.machine import GoldenMachine
from ....rtl.cellular.engine import CellularLayout
from ....sim_models.cellular.shape import BAND_SHIFT, FRACTION_BITS, ROW_BITS, CellularShape
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.model import Records
from ...runs.session import Session
from .compiler import Code, Instruction, Settle
from .pixels import Pixels
from .program import Program

BAND_PIXELS = 1 << 21
"""Enough for a 1080p frame in one piece."""

MODEL_STAGES, MODEL_BAND_PIXELS = 10, 1 << 18
"""On its own the golden model takes any number of stages, and is quickest on a cacheful."""

SETTLE_STEPS = 30
"""Steps between looks at a settling template. It is the same for every build, so the bits are."""


class Passes:
    """Holds the cells between passes through the engine."""

    def __init__(self, session: Session, shape: CellularShape, program: Program) -> None:
        self.session, self.shape, self.program = session, shape, program
        layout = cast(CellularLayout, session.layout)
        self.stages, self.line, self.band_pixels = layout.stages, layout.line, BAND_PIXELS
        if isinstance(session.machine, GoldenMachine):
            self.stages, self.band_pixels = MODEL_STAGES, MODEL_BAND_PIXELS

    def run(self, code: Code, picture: Pixels, frozen: Array | None) -> Pixels:
        """The program's output. Only that counts towards the digest, so any build gives the same.

        A short program runs to its end on one band of rows after another, which spares memory.
        """
        output = replace(picture, array=picture.array.copy())
        height, width, channels = picture.colours.shape
        halo = len(code) * self.shape.radius
        settles = any(isinstance(item, Settle) for item in code)
        bands = _spans(height, height if settles else self._rows(width, halo), halo)
        for channel, (top, first, stop, bottom) in product(range(channels), bands):
            self.session.title = f"channel {channel + 1}, rows to {stop:,} of {height:,},"
            u = picture.rows(top, bottom).input(channel)
            y = self._band(code, u, None if frozen is None else frozen[top:bottom])
            output.rows(first, stop).store(channel, y[first - top : stop - top])
        self.session.absorb(output.array)
        return output

    def _rows(self, width: int, halo: int) -> int:
        return max(self.band_pixels // width, 12 * halo)

    def _band(self, code: Code, u: Array, frozen: Array | None) -> Array:
        program = self.program
        frozen = np.zeros(u.shape, np.uint8) if frozen is None else frozen.astype(np.uint8)
        if program.border is not None:
            u = np.pad(u, 1, constant_values=to_fixed(program.border, FRACTION_BITS))
            frozen = np.pad(frozen, 1, constant_values=1)
        self.cells = {"x": u, "z": u.copy(), "frozen": frozen, "held": np.zeros_like(frozen)}
        if program.bands:
            bands = to_fixed(program.bands, FRACTION_BITS) >> BAND_SHIFT
            self.session.configure(screen=1, bands=bands)
        for kind, items in groupby(code, type):
            if kind is Settle:
                for item in items:
                    self._settle(cast(Settle, item))
            else:
                self._passes(cast(list[Instruction], list(items)))
        y = self.cells["x"]
        self.cells = {}
        return y if program.border is None else y[1:-1, 1:-1]

    def _settle(self, settle: Settle) -> None:
        for done in range(0, settle.most, SETTLE_STEPS):
            before = self.cells["x"].copy()
            self._passes([settle.step] * min(SETTLE_STEPS, settle.most - done))
            if np.array_equal(before, self.cells["x"]):
                return
        logging.getLogger("synloom").warning(
            "The picture had not been seen to settle after %d steps: raise steps", settle.most
        )

    def _passes(self, code: Sequence[Instruction]) -> None:
        depth = self.stages
        if self.cells["x"].shape[1] > self.line:
            # At least half of each tile is to be kept.
            depth = min(depth, self.line // (4 * self.shape.radius))
        for start in range(0, len(code), depth):
            part = list(code[start : start + depth])
            self._load(part + [Instruction()] * (self.stages - len(part)))
            self._sweep(len(part) * self.shape.radius)
            self.session.configure(screen=0)

    def _load(self, code: Sequence[Instruction]) -> None:
        settings: dict[str, list[Any]] = {}
        for field in self.shape.instruction:
            values = settings[field.name] = [getattr(step, field.name) for step in code]
            if field.count:
                settings[field.name] = [taps or (0,) * field.count for taps in values]
        self.session.configure(**settings)

    def _sweep(self, halo: int) -> None:
        """One pass, in place. Tiles overlap by ``halo``, as far as a false border can be felt."""
        height, width = self.cells["x"].shape
        rows = min(2 * self._rows(width, halo), 1 << ROW_BITS)
        if height <= rows and width <= self.line:
            self.cells = self._frame(self.cells)
            return
        above = {name: plane[:0] for name, plane in self.cells.items()}
        for top, first, stop, bottom in _spans(height, rows, halo):
            band = {n: np.concatenate([above[n], p[first:bottom]]) for n, p in self.cells.items()}
            above = {n: plane[stop - halo - top : stop - top] for n, plane in band.items()}
            for left, start, end, right in _spans(width, self.line, halo):
                tile = self._frame({name: plane[:, left:right] for name, plane in band.items()})
                for name, plane in self.cells.items():
                    kept = tile[name][first - top : stop - top, start - left : end - left]
                    plane[first:stop, start:end] = kept

    def _frame(self, tile: Records) -> Records:
        rows, columns = tile["x"].shape
        self.session.configure(last_row=rows - 1, last_column=columns - 1)
        samples = {name: plane.ravel() for name, plane in tile.items()}
        results = self.session.process(samples, digest=False)
        return {name: values.reshape(rows, columns) for name, values in results.items()}


def _spans(size: int, most: int, halo: int) -> list[tuple[int, int, int, int]]:
    """Overlapping spans of at most ``most``: where each starts, the part kept, and its end."""
    spans, kept = [], 0
    while kept < size:
        start = max(kept - halo, 0)
        end = min(start + most, size)
        spans.append((start, kept, size if end == size else end - halo, end))
        kept = spans[-1][2]
    return spans
