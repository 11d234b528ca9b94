"""A network's weights, cut into tiles of devices, and what those tiles then do."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.graph import formats as g
from ....sim_models.graph.shape import GraphShape
from ....sim_models.pulse import wires
from ...networks.network import Linear
from ..pulse.cells import Cells
from ..pulse.ranges import least_error_range
from .calibration import SHARES
from .experiment import GraphExperiment
from .imported import Imported
from .programming import Programmed, program

ROOM = 2
"""With no ADC, a sum may be this × the largest in calibration."""
LIMIT = 2 ** (g.WEIGHT_BITS - 1) - 1


@dataclass(frozen=True)
class Tile:
    """``rows`` × ``columns`` of a ``layer``'s weights, the ``number``-th tile down. Its ``pairs``
    are among the programmed ones, and ``levels`` drive its rows in calibration. Each column has
    its ``peaks`` weight at G_max, and ``targets`` are the weights as shares of those."""

    layer: int
    number: int
    rows: slice
    columns: slice
    pairs: slice
    levels: Array
    peaks: Array
    targets: Array

    @cached_property
    def powers(self) -> Array:
        """Each row's mean level²."""
        return np.asarray(np.square(self.levels, dtype=float).mean(axis=0))

    def own(self, conductances: Array) -> Array:
        """Its part of those: (rows, columns, 2)."""
        return conductances[self.pairs].reshape(*self.targets.shape, 2)


@dataclass(frozen=True)
class Reading:
    """A tile at some time. ``weights`` are codes, with the wires. ``reach`` is its ADC's range,
    in units of a sum; ``boost`` undoes the drift; and ``sigmas`` are of each column's mean pair,
    as shares of the range."""

    tile: Tile
    weights: Array
    reach: float
    boost: float
    sigmas: Array


class Tiles:
    """All of them, programmed."""

    def __init__(
        self, imported: Imported, shape: GraphShape, cells: Cells, experiment: GraphExperiment
    ) -> None:
        self.cells, self.experiment = cells, experiment
        device, ohms = cells.device, experiment.array.wire_ohms
        if ohms and device.g_max is None:
            raise SynloomError(
                f"array.wire_ohms needs conductances in siemens, which {device.name} lacks: "
                "set device.g_max"
            )
        self.segment = (device.g_max or 0) / (1 + device.off_share) * ohms
        """The device's range over a wire segment's conductance."""
        self.tiles = list(_cut(imported, shape, experiment.array.columns))

    @cached_property
    def programmed(self) -> Programmed:
        weights = np.concatenate([[], *(tile.targets.ravel() for tile in self.tiles)])
        return program(self.cells, weights, self.experiment)

    @cached_property
    def _at_first(self) -> list[tuple[float, float]]:
        """Each tile's ADC range and mean output, which are set once it is programmed."""
        conductances, found = self.programmed.conductances(None), []
        bits = self.experiment.readout.adc_bits
        for tile in self.tiles:
            weights = self._weights(tile.own(conductances))
            sums = tile.levels.astype(float) @ weights
            peak = max(np.abs(sums).max(), 1 << g.WEIGHT_POINT)
            reach = least_error_range(sums, peak * SHARES, bits) if bits else ROOM * peak
            found.append((reach, float(np.abs(weights).mean())))
        return found

    def readings(self, seconds: float) -> Iterator[Reading]:
        conductances = self.programmed.conductances(seconds)
        for tile, (reach, first) in zip(self.tiles, self._at_first, strict=True):
            weights = self._weights(own := tile.own(conductances))
            now = float(np.abs(weights).mean())  # The output for one row at a time.
            boost = first / now if now and self.experiment.readout.compensate_drift else 1.0
            variances = np.square(self.cells.read_sigma(own)).sum(axis=2)
            sigmas = np.sqrt(np.average(variances, axis=0, weights=tile.powers + 1e-6))
            yield Reading(tile, weights, reach, boost, sigmas)

    def _weights(self, conductances: Array) -> Array:
        plus, minus = conductances[..., 0], conductances[..., 1]
        if self.segment:
            plus, minus = (wires.effective(x * self.segment) / self.segment for x in (plus, minus))
        return to_fixed(plus - minus, g.WEIGHT_POINT).clip(-LIMIT, LIMIT)


def _cut(imported: Imported, shape: GraphShape, most_columns: int) -> Iterator[Tile]:
    """Each group of a convolution has tiles of its own."""
    pairs = 0
    for k, patches in imported.calibration.patches.items():
        layer = imported.network.layers[k]
        assert isinstance(layer, Linear)
        weights = layer.weights.astype(float).reshape(-1, layer.size[2])
        by_group = patches.reshape(*patches.shape[:2], layer.groups, -1)
        for group, own in enumerate(np.split(np.arange(layer.size[2]), layer.groups)):
            levels = by_group[:, :, group].reshape(len(patches), -1)
            for number, top in enumerate(range(0, len(weights), shape.tile_rows)):
                for left in own[::most_columns]:
                    rows = slice(top, top + shape.tile_rows)
                    columns = slice(left, min(left + most_columns, own[-1] + 1))
                    part = weights[rows, columns]
                    peaks = np.abs(part).max(axis=0)
                    place, pairs = slice(pairs, pairs + part.size), pairs + part.size
                    targets = part / np.where(peaks, peaks, 1)
                    yield Tile(k, number, rows, columns, place, levels[:, rows], peaks, targets)
