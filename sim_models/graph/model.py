"""Golden model of a trained network on programmed devices."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ..fixed import Array
from ..model import Model, Records
from ..pulse.formats import FULL
from ..randomness import draw
from ..threads import on_cores
from .layers import Readouts, Stage, linear, packed, pool, weighted_sum
from .products import BATCH
from .shape import GraphShape

CHUNK_VALUES = 1 << 13
"""Small networks take several batches at a time, up to about this many values of a sample."""
MOST_LIVE_VALUES = 1 << 22
"""Of a sample, over all threads: 512 MB."""

Step = Callable[[list[Array], Array, Array], None]
"""Fills a layer's output from its sources, under the samples' keys."""


class GraphModel(Model):
    """Gives the scores of each sample. Only ``step`` changes."""

    def __init__(self, shape: GraphShape) -> None:
        super().__init__()
        self.shape = shape

    def process(self, samples: Records, order: Array) -> Records:
        shape, steps, first = self.shape, self._steps(), self.counters["step"]
        size = BATCH * max(CHUNK_VALUES // shape.live_values, 1)

        def scores(start: int) -> Array:
            inputs = samples["inputs"][order[start : start + size]]
            for tensor in self._tensors(steps, inputs, first + start):
                last = tensor
            return _by_sample(last, shape.labels)[: len(inputs)]

        starts, most = range(0, len(order) or 1, size), MOST_LIVE_VALUES // shape.live_values
        found = np.concatenate(list(on_cores(scores, starts, most)))
        self.counters["step"] += len(order)
        return {"label": found.argmax(axis=1), "scores": found}

    def outputs(self, inputs: Array) -> Iterator[Array]:
        """Each layer's output for these samples, in rows. Nothing changes."""
        tensors = self._tensors(self._steps(), inputs, self.counters["step"])
        for tensor, layer in zip(tensors, self.shape.layers, strict=True):
            yield _by_sample(tensor, math.prod(layer.size))[: len(inputs)]

    def _tensors(self, steps: list[Step], inputs: Array, step: int) -> Iterator[Array]:
        shape, batches = self.shape, -(-len(inputs) // BATCH)
        keys = draw(self.settings.get("key", 0), step + np.arange(batches * BATCH))
        keys = keys.astype(np.uint32).reshape(batches, BATCH)
        rows = np.pad(inputs, [(0, -len(inputs) % BATCH), (0, shape.size[2])])
        rows = rows.reshape(batches, BATCH, rows.shape[1]).transpose(0, 2, 1)
        live = {0: np.ascontiguousarray(rows, np.int16)}
        for number, (layer, run) in enumerate(zip(shape.layers, steps, strict=True)):
            y = np.empty((batches, (layer.pixels + 1) * layer.columns, BATCH), np.int16)
            y[:, -layer.columns :] = 0
            run([live[source] for source in layer.sources], y, keys)
            live = {n: x for n, x in live.items() if shape.last_readers[n] > number}
            live[number + 1] = y
            yield y

    @cached_property
    def _starts(self) -> list[Array]:
        """For each layer, where the values under each tap begin."""
        sizes = (self.shape.sizes[layer.sources[0]] for layer in self.shape.layers)
        pairs = zip(self.shape.layers, sizes, strict=True)
        return [layer.window.pixels(size) * size[2] for layer, size in pairs]

    def _steps(self) -> list[Step]:
        regions = self.regions
        variances = regions.get("variances", np.zeros(1)).astype(np.int16)
        readouts = Readouts(regions["trims"].astype(np.int16), regions["biases"], variances)
        return [self._step(number, readouts) for number in range(len(self.shape.layers))]

    def _step(self, number: int, readouts: Readouts) -> Step:
        shape, starts = self.shape, self._starts[number]
        layer, extent = shape.layers[number], shape.extents[number]
        weights = self.regions["weights"][extent.weights].reshape(-1, layer.columns)
        stage = self.regions["stages"][number].copy()
        if number + 1 < len(shape.layers):
            stage[-2:] = stage[-2:].clip(-FULL, FULL)
        own = extent.readouts.start, readouts, Stage(*stage)
        if layer.pools:
            return lambda x, y, keys: pool(x[0], y, starts, layer.kind == "max", *own)
        if layer.kind == "sum":
            return lambda x, y, keys: weighted_sum(x[0], x[-1], y, weights, *own)
        sizes = extent.rows, shape.tile_rows, layer.groups
        words = packed(weights, shape.tile_rows, layer.groups)
        return lambda x, y, keys: linear(
            x[0], y, starts, *sizes, words, *own, keys, shape.readout_bits
        )


def _by_sample(tensor: Array, values: int) -> Array:
    return tensor[:, :values].transpose(0, 2, 1).reshape(-1, values)
