"""A trained network with its samples: all of a run that does not depend on the devices."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.graph.shape import GraphShape, LayerShape
from ...data.dataset import Dataset
from ...networks import Network, Samples, float_labels, load_samples
from ...networks.network import Layer, Linear, Pool
from ...networks.reading import network_of
from ...runs.job import refuse_over
from .calibration import Calibration, calibrate
from .coding import on_bytes
from .experiment import GraphExperiment, ModelFile

MOST_LAYERS, MOST_LABELS, MOST_VALUES, MOST_POOLED = 512, 1024, 1 << 22, 1 << 16


@dataclass(frozen=True)
class Imported:
    """``network`` takes the bytes of ``data``, whose training part is the calibration set.
    ``float_labels`` are the original's answers on the test set."""

    file: ModelFile
    network: Network
    samples: Samples
    data: Dataset
    float_labels: Array
    calibration: Calibration

    @property
    def name(self) -> str:
        return Path(self.file.name).name

    @property
    def float_accuracy(self) -> float:
        return float(np.mean(self.float_labels == self.data.test_y))


def import_network(experiment: GraphExperiment, given: Any) -> Imported:
    file = ModelFile.of(experiment.model.source)
    original = network_of(file.content.tobytes(), file.name)
    samples = load_samples(experiment.data, given, original)
    network, scaling = on_bytes(original, samples)
    shape_of(network, experiment.array.rows)
    labels = float_labels(original, samples)
    first, test = (scaling(x.reshape(len(x), -1)) for x in (samples.calibration, samples.test_x))
    height, width, channels = network.size
    data = Dataset(
        first,
        samples.calibration_y,
        test,
        samples.test_y,
        samples.classes,
        scaling,
        picture=(height, width) if channels == 1 < height else None,
        notes=samples.notes,
        columns=original.columns or samples.stored.columns,
        name=samples.name,
    )
    return Imported(file, network, samples, data, labels, calibrate(network, first))


def shape_of(network: Network, tile_rows: int, noisy: bool = False) -> GraphShape:
    """Tiles that no layer fills are as tall as the tallest layer, and so share a bitstream."""
    layers = tuple(map(_layer_shape, network.layers))
    tallest = max(extent.rows for extent in GraphShape(network.size, layers, tile_rows).extents)
    shape = GraphShape(network.size, layers, min(tile_rows, max(tallest, 2)), noisy)
    pixels = max(layer.pixels for layer in layers)
    refuse_over(
        "use a smaller network",
        ("layers", len(layers), MOST_LAYERS),
        ("labels", shape.labels, MOST_LABELS),
        ("values of a sample at once", shape.live_values, MOST_VALUES),
        ("values in a pool's window", max(x.window.taps * x.pools for x in layers), MOST_POOLED),
    )
    readings = pixels << shape.readout_bits
    refuse_over("raise array.rows", ("pixels × columns of tiles", readings, 1 << 32))
    return shape


def _layer_shape(layer: Layer) -> LayerShape:
    if isinstance(layer, Linear):
        return LayerShape("linear", layer.sources, layer.size, layer.window, layer.groups)
    if isinstance(layer, Pool):
        kind: Any = "max" if layer.largest else "mean"
        return LayerShape(kind, layer.sources, layer.size, layer.window)
    return LayerShape("sum", layer.sources, layer.size)
