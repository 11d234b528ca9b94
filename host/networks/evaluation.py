"""A network's tensors, in floating point."""

from math import inf, prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...sim_models.fixed import Array
from ...sim_models.window import Window
from .network import Layer, Linear, Network, Pool, Sum

PATCH_VALUES = 1 << 20
"""About how many values under a convolution's windows are copied at a time."""


def evaluate(network: Network, inputs: Array, dtype: type = np.float32) -> list[Array]:
    """Every tensor, the input first, as (samples, height, width, channels)."""
    tensors: list[Array] = [np.asarray(inputs, dtype).reshape(len(inputs), *network.size)]
    for layer in network.layers:
        values = _unclipped(layer, [tensors[source] for source in layer.sources])
        tensors.append(np.clip(values, layer.low, layer.high).astype(dtype, copy=False))
    return tensors


def _unclipped(layer: Layer, sources: list[Array]) -> Array:
    first = sources[0]
    match layer:
        case Linear():
            return _convolved(layer, first)
        case Pool(largest=True):
            return _patches(first, layer.window, -inf).max((3, 4))
        case Pool():
            ones = np.ones((1, *first.shape[1:3], 1), first.dtype)
            counts = _patches(ones, layer.window, float(layer.counts_padding)).sum((3, 4))
            return _patches(first, layer.window, 0.0).sum((3, 4)) / counts
    assert isinstance(layer, Sum)
    terms = (gain * x for gain, x in zip(layer.gains.astype(first.dtype), sources, strict=True))
    return sum(terms, layer.bias.astype(first.dtype))


def _patches(pictures: Array, window: Window, fill: float) -> Array:
    """A view of (samples, down, across, kernel height, kernel width, channels)."""
    pads = [(0, 0), *zip(window.before, window.after, strict=True), (0, 0)]
    spans = [(k - 1) * d + 1 for k, d in zip(window.kernel, window.dilation, strict=True)]
    found = sliding_window_view(np.pad(pictures, pads, constant_values=fill), spans, (1, 2))
    steps = (slice(None, None, step) for step in (1, *window.stride, 1, *window.dilation))
    return np.moveaxis(found[tuple(steps)], 3, -1)


def _convolved(layer: Linear, pictures: Array) -> Array:
    groups, taps, depth = layer.groups, layer.window.taps, layer.weights.shape[2]
    weights = layer.weights.astype(pictures.dtype).reshape(taps * depth, groups, -1).swapaxes(0, 1)
    found = np.empty((len(pictures), *layer.size), pictures.dtype)
    step = max(1, PATCH_VALUES // (prod(layer.size[:2]) * taps * pictures.shape[3]))
    for start in range(0, len(pictures), step):
        patches = _patches(pictures[start : start + step], layer.window, 0.0)
        rows = np.moveaxis(patches.reshape(*patches.shape[:5], groups, depth), 5, 0)
        sums = rows.reshape(groups, -1, taps * depth) @ weights
        found[start : start + step] = sums.swapaxes(0, 1).reshape(-1, *layer.size)
    return found + layer.bias.astype(pictures.dtype)
