"""How samples become bytes, and the layer that makes the network's inputs of them again."""

import math
from dataclasses import replace

import numpy as np

from ....sim_models.pulse.formats import FULL
from ...data.dataset import Scaling
from ...networks import Network, Samples
from ...networks.network import Layer, Linear, Sum

MARGIN = 0.25
"""Room, as a share of a table's column, for samples beyond it. An end at zero stays."""


def on_bytes(network: Network, samples: Samples) -> tuple[Network, Scaling]:
    """The same network on bytes, and the scaling that takes raw samples, in rows, to those."""
    raw = samples.calibration if samples.train_x is None else samples.train_x
    height, width, channels = network.size
    low, high = np.zeros(channels), np.full(channels, float(FULL))
    if raw.dtype != np.uint8:
        low, high = (end(raw, axis=(0, 1, 2)).astype(float) for end in (np.min, np.max))
        spans = high - low
        room = MARGIN * spans * (height * width == 1)
        low, high = low - room * (low != 0), high + room * (high != 0)
        high[spans == 0] += spans[spans > 0].min() if spans.any() else 1
    ends = np.stack([low, high]).astype(np.uint8 if raw.dtype == np.uint8 else float)
    first, last = samples.inputs(ends[:, None, None])[:, 0, 0].astype(float)
    head, *rest = layers = network.layers
    alone = not any(0 in layer.sources for layer in rest)
    if isinstance(head, Sum) and alone and (head.low, head.high) == (-math.inf, math.inf):
        # The network's own scaling joins that of the samples.
        first, last = (head.gains[0] * end + head.bias for end in (first, last))
    else:
        rest = [replace(x, sources=tuple(source + 1 for source in x.sources)) for x in layers]
    readers = [layer for layer in rest if 1 in layer.sources]
    centre, size = np.zeros(channels), np.ones(channels)
    if height * width == 1 and all(map(_is_dense, readers)):
        # A table's features may differ by powers of ten, or lie far from zero.
        centre = np.where(first * last > 0, (first + last) / 2, 0)
        size = np.maximum(abs(first - centre), abs(last - centre))
        size = np.where(size, size, 1)

    def moved(layer: Layer) -> Layer:
        if isinstance(layer, Linear) and 1 in layer.sources and _is_dense(layer):
            weights = layer.weights.astype(float)
            bias = layer.bias + centre @ weights.sum(axis=(0, 1))
            layer = replace(layer, weights=weights * size[:, None], bias=bias)
        return layer

    gains, bias = (last - first)[None] / FULL / size, (first - centre) / size
    entry = Sum(name="input", sources=(0,), size=network.size, gains=gains, bias=bias)
    pixels = math.prod(network.size[:2])
    scaling = Scaling(np.tile(low, pixels), np.tile(high, pixels))
    return replace(network, layers=(entry, *map(moved, rest))), scaling


def _is_dense(layer: Layer) -> bool:
    return (
        isinstance(layer, Linear)
        and layer.groups == 1
        and not any(layer.window.before + layer.window.after)
    )
