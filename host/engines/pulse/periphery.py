"""What the host works out from the conductances between passes: ADC ranges, and the wires."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.pulse import formats as f
from ....sim_models.pulse import wires
from ....sim_models.pulse.shape import PulseShape
from .cells import Cells
from .experiment import PulseExperiment
from .ranges import least_error_range

FULL_SCALE = 2 ** (f.SCORE_BITS - 1 - f.SCORE_POINT)
RANGES = FULL_SCALE * 2.0 ** (-np.arange(29) / 4)
"""The ADC ranges on offer, in full inputs."""
GROWTH = 4
"""How far training takes the scores, over the margin; chosen on MNIST's validation samples."""
MOST_WIRED_LINES = 1024


class Block(NamedTuple):
    """One tile: the ``number``-th down its layer. Its ``rows`` are in their order in the array."""

    layer: int
    number: int
    rows: Array
    columns: slice


@dataclass(frozen=True)
class Periphery:
    """``shifts`` turn each layer's sums into scores, and ``margin`` is the score that training
    aims at. Methods take the ``codes`` of the conductances."""

    experiment: PulseExperiment
    shape: PulseShape
    cells: Cells
    shifts: list[int]
    margin: float

    def __post_init__(self) -> None:
        device = self.cells.device
        if self.shape.wires and device.g_max is None:
            raise SynloomError(
                f"array.wire_ohms needs conductances in siemens, which {device.name} lacks: "
                "set device.g_max"
            )
        sizes = (max(len(b.rows), b.columns.stop - b.columns.start) for b in self.blocks)
        if self.shape.wires and max(sizes) > MOST_WIRED_LINES:
            raise SynloomError(
                f"wires are solved for tiles of up to {MOST_WIRED_LINES:,} lines each way: "
                "lower array.rows and array.columns"
            )

    @cached_property
    def blocks(self) -> list[Block]:
        return list(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        array = self.experiment.array
        for k, layer in enumerate(self.shape.layers):
            order = np.roll(np.arange(layer.rows), layer.rows - layer.inputs)
            for number, top in enumerate(range(0, layer.rows, array.rows)):
                for left in range(0, layer.columns, array.columns):
                    columns = slice(left, min(left + array.columns, layer.columns))
                    yield Block(k, number, order[top : top + array.rows], columns)

    def levels(self, codes: Array, inputs: Array) -> list[Array]:
        """What drives each layer's rows for these samples, without noise, wires or an ADC.

        They are whole numbers, so that the sums are exact on every machine. A convolution has a
        row for each sample and position.
        """
        found, x = [], inputs.astype(float)
        layers = zip_longest(self.shape.split(codes), self.shifts, self.shape.convolutions)
        for pairs, shift, c in layers:
            if c:
                x = x[:, c.corners()[..., None] + c.offsets()].reshape(-1, c.inputs)
            found.append(np.pad(x, [(0, 0), (0, int(self.shape.bias))], constant_values=f.FULL))
            scale = 2.0 ** (f.LEVEL_BITS - f.SCORE_POINT - shift)
            x = np.floor(found[-1] @ _weights(pairs) * scale).clip(0, f.FULL)
            if c:
                x = x.reshape(-1, c.pool**2, c.channels).max(axis=1).reshape(len(inputs), -1)
        return found

    def regions(self, codes: Array, inputs: Array, before: Array | None = None) -> dict[str, Array]:
        """The trims and the wires' factors, calibrated on ``inputs``.

        If ``codes`` have drifted from ``before``, the ADCs keep the ranges that they had then.
        """
        shape, readout = self.shape, self.experiment.readout
        if not shape.tile_rows:
            return {}
        before = codes if before is None else before
        levels, depth = self.levels(before, inputs), len(shape.layers)
        row_shares, column_shares = self._wire_shares(codes)
        trims = np.zeros((depth, 1 << shape.tile_bits, 1 << shape.column_bits, 2), np.int64)
        for block in self.blocks:
            outputs = self._outputs(block, levels, before)
            scale = self._adc_range(block, outputs) / FULL_SCALE
            gain = column_shares[block.layer, block.number, block.columns] / scale
            if readout.compensate_drift and before is not codes:
                now = np.abs(self._outputs(block, levels, codes)).mean()
                scale *= np.abs(outputs).mean() / now if now else 1
            place = trims[block.layer, block.number, block.columns]
            place[:, 0], place[:, 1] = to_fixed(gain, f.GAIN_POINT), to_fixed(scale, f.SCALE_POINT)
        found = {"trims": trims.clip(0, 2**f.TRIM_BITS - 1)}
        return found | ({"wires": to_fixed(row_shares, f.WIRE_POINT)} if shape.wires else {})

    def exact(self, codes: Array, regions: dict[str, Array]) -> dict[str, Array]:
        """Regions that give the wired array's exact currents: effective weights, in place of the
        factors in ``regions``."""
        effective = codes.astype(np.int64)
        for block in self.blocks:
            g, unit = self._segments(block, codes)
            currents = wires.effective(g[..., 0]) - wires.effective(g[..., 1])
            weights = to_fixed(currents / unit * self.cells.span * f.TOP, 0).clip(-f.TOP, f.TOP)
            pairs = self.shape.split(effective)[block.layer]
            shared = np.minimum(pairs[block.rows, block.columns].min(axis=2), f.TOP - abs(weights))
            sides = np.stack([weights, -weights], axis=2).clip(0)
            pairs[block.rows, block.columns] = shared[..., None] + sides
        trims, shares = regions["trims"].copy(), self._wire_shares(codes)[1]
        trims[..., 0] = to_fixed(trims[..., 0] / shares, 0).clip(0, 2**f.TRIM_BITS - 1)
        whole = np.full_like(regions["wires"], 1 << f.WIRE_POINT)
        return {"conductances": effective, "trims": trims, "wires": whole}

    def wire_loss(self, codes: Array) -> float:
        """The mean share of a device's current that the wires take, to first order."""
        shares = [self._reaching(block, codes).ravel() for block in self.blocks]
        return float(1 - np.concatenate(shares).mean())

    def _outputs(self, block: Block, levels: list[Array], codes: Array) -> Array:
        """In full inputs."""
        weights = _weights(self.shape.split(codes)[block.layer][block.rows, block.columns])
        sums = levels[block.layer][:, block.rows] @ weights
        return np.asarray(sums / 2.0 ** (self.shifts[block.layer] + f.SCORE_POINT))

    def _adc_range(self, block: Block, outputs: Array) -> float:
        """The one with the least error of clipping plus rounding, but no less than what the
        outputs will grow to in training."""
        readout = self.experiment.readout
        if not readout.adc_bits or readout.adc_range:
            return (readout.adc_range if readout.adc_bits else None) or FULL_SCALE
        share = len(block.rows) / self.shape.layers[block.layer].rows
        hidden = block.layer + 1 < len(self.shape.layers)
        if hidden and share == 1:
            # A hidden unit clips at 1. The top code must reach it, or the rule cannot tell.
            return _on_the_grid(1 / (1 - 2 / 2**readout.adc_bits))
        grown = 1 if hidden else min(max(self.margin, 1) * GROWTH, FULL_SCALE)
        ranges = RANGES[grown * share**0.5 <= RANGES]
        return _on_the_grid(least_error_range(outputs, ranges, readout.adc_bits))

    def _segments(self, block: Block, codes: Array) -> tuple[Array, float]:
        """A tile's conductances over a wire segment's, and the same for the device's range."""
        device = self.cells.device
        unit = (device.g_max or 0) / (1 + device.off_share) * self.experiment.array.wire_ohms
        pairs = self.shape.split(codes)[block.layer][block.rows, block.columns]
        return self.cells.conductance(pairs) * unit, unit

    def _reaching(self, block: Block, codes: Array) -> Array:
        return wires.reaching(self._segments(block, codes)[0].mean(axis=2))

    def _wire_shares(self, codes: Array) -> tuple[Array, Array]:
        """A factor for each row and one for each tile's column, whose products fit the wires."""
        shape, depth = self.shape, len(self.shape.layers)
        rows = np.zeros((depth, 1 << shape.row_bits))
        columns = np.ones((depth, 1 << shape.tile_bits, 1 << shape.column_bits))
        found = [(b, self._reaching(b, codes)) for b in self.blocks] if shape.wires else []
        for block, shares in found:
            part = shares.shape[1] / shape.layers[block.layer].columns
            means = shares.mean(axis=1)
            rows[block.layer, block.rows] += part * means / max(means.max(), 1e-300)
        for block, shares in found:
            own = rows[block.layer, block.rows, None]
            fitted = (own * shares).sum(axis=0) / max(np.square(own).sum(), 1e-300)
            columns[block.layer, block.number, block.columns] = np.maximum(
                fitted, 2.0**-f.GAIN_POINT
            )
        return rows, columns


def _on_the_grid(adc_range: float) -> float:
    return float(to_fixed(adc_range / FULL_SCALE, f.SCALE_POINT) / 2**f.SCALE_POINT * FULL_SCALE)


def _weights(pairs: Array) -> Array:
    return np.asarray(pairs[..., 0].astype(float) - pairs[..., 1])
