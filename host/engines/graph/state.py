"""What the engine is loaded with, for a network on its tiles at some time."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ....sim_models.fixed import Array, to_fixed
from ....sim_models.graph import formats as g
from ....sim_models.graph.shape import Extent, GraphShape
from ....sim_models.pulse import formats as f
from ...networks.network import Linear, Pool, Sum
from ..pulse.cells import variance_codes
from .imported import Imported
from .tiles import Reading

FULL_SCALE = 2 ** (f.SCORE_BITS - 1)
MOST_TRIM, MOST_BIAS = 2**g.TRIM_BITS - 1, 2 ** (g.BIAS_BITS - 1) - 1
ONE = 1 << g.WEIGHT_POINT


@dataclass
class Readouts:
    """A layer's, in its own terms. A sum lies within ± ``reaches``, and is worth ``factors`` ×
    ``boosts`` of the output; ``sigmas`` are its read noise, in codes of a weight."""

    reaches: Array
    factors: Array
    biases: Array
    boosts: Array
    sigmas: Array

    @classmethod
    def of(cls, extent: Extent) -> "Readouts":
        count = extent.readouts.stop - extent.readouts.start
        return cls(*(np.full(count, value) for value in (1.0, 0.0, 0.0, 1.0, 0.0)))


def regions(
    imported: Imported, shape: GraphShape, readings: Iterable[Reading], adc_bits: int | None
) -> dict[str, Array]:
    units, by_layer = imported.calibration.units, defaultdict(list)
    for reading in readings:
        by_layer[reading.tile.layer].append(reading)
    weights, stages, parts = np.zeros(shape.weights, np.int16), [], []
    for number, (layer, extent) in enumerate(
        zip(imported.network.layers, shape.extents, strict=True)
    ):
        own, matrix = Readouts.of(extent), weights[extent.weights].reshape(-1, layer.size[2])
        inputs = np.array([units[source] for source in layer.sources])
        if isinstance(layer, Linear):
            _linear(own, matrix, layer, by_layer[number], inputs[0])
        elif isinstance(layer, Sum):
            _sum(own, matrix, layer, inputs)
        elif isinstance(layer, Pool):
            _pool(own, layer, inputs[0])
        if not adc_bits:  # The range is then only a number format, and may follow the drift.
            own.reaches, own.factors = own.reaches / own.boosts, own.factors * own.boosts
            own.boosts[:] = 1
        unit = units[number + 1]
        shift, drop, trims, biases = _trimmed(own, unit)
        biases[: len(biases) // extent.tiles] += (1 << drop) >> 1  # So that the drop rounds.
        variances, loudness = variance_codes(own.sigmas, g.VARIANCE_BITS)
        lacks = f.SCORE_BITS - adc_bits if adc_bits and isinstance(layer, Linear) else 0
        ends = np.clip([layer.low / unit, layer.high / unit], -FULL_SCALE, FULL_SCALE - 1)
        stages.append([shift, loudness, lacks, drop, *to_fixed(ends, 0)])
        parts.append((trims, biases, variances))
    names = ("trims", "biases", "variances")[: 2 + shape.noisy]
    found = {name: np.concatenate(part) for name, *part in zip(names, *parts, strict=False)}
    return {"weights": weights, "stages": np.array(stages)} | found


def _linear(
    own: Readouts, matrix: Array, layer: Linear, readings: list[Reading], unit: float
) -> None:
    own.biases[: layer.size[2]] = layer.bias
    for reading in readings:
        tile = reading.tile
        matrix[tile.rows, tile.columns] = reading.weights
        place = np.arange(layer.size[2])[tile.columns] + tile.number * layer.size[2]
        own.reaches[place], own.boosts[place] = reading.reach, reading.boost
        own.factors[place], own.sigmas[place] = unit * tile.peaks / ONE, reading.sigmas * ONE


def _sum(own: Readouts, matrix: Array, layer: Sum, units: Array) -> None:
    gains = layer.gains * units[:, None]
    own.factors[:], own.biases[:] = np.abs(gains).max(axis=0) / ONE, layer.bias
    matrix[:] = to_fixed(gains / np.where(own.factors, own.factors, 1), 0)
    own.reaches[:] = (f.FULL + 1) * np.abs(matrix).sum(axis=0)


def _pool(own: Readouts, layer: Pool, unit: float) -> None:
    taps = layer.window.taps
    real = np.maximum(taps - np.arange(len(own.reaches)), 1)
    own.reaches[:] = (f.FULL + 1) * (1 if layer.largest else real)
    own.factors[:] = unit / (1 if layer.largest else taps if layer.counts_padding else real)


def _trimmed(own: Readouts, unit: float) -> tuple[int, int, Array, Array]:
    """The shift and the gains that fill the converter's range, and the scales and the biases that
    keep the most bits below an output's ``unit``, of which there are ``drop``."""
    shift = max(math.ceil(math.log2(max(own.reaches.max(), 1) / FULL_SCALE)), 0)
    shift = min(shift, 2**f.SHIFT_BITS - 1)
    gains = FULL_SCALE * 2.0 ** (shift + f.GAIN_POINT) / np.maximum(own.reaches, 1)
    gains = np.floor(gains).clip(1, MOST_TRIM)
    scales, biases = own.factors / unit * 2.0 ** (shift + f.GAIN_POINT) / gains, own.biases / unit
    used = max(
        scales.max(),
        (scales * own.boosts).max() * 2**f.SCALE_POINT / MOST_TRIM,
        2 * np.abs(biases).max() / MOST_BIAS,
        2.0**-g.MOST_DROP,
    )
    drop = max(math.floor(-math.log2(used)), 0)
    scales = to_fixed(scales * own.boosts, drop + f.SCALE_POINT).clip(0, MOST_TRIM)
    return shift, drop, np.stack([gains.astype(int), scales], axis=1), to_fixed(biases, drop)
