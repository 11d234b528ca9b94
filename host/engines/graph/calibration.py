"""What the calibration samples do in the floating-point network: each tensor's range, and the
levels that drive each layer's rows."""

import math
from dataclasses import dataclass

import numpy as np

from ....sim_models.fixed import Array, to_fixed
from ....sim_models.graph.formats import SIGNED_LEVEL_BITS
from ....sim_models.pulse.formats import FULL, SCORE_BITS
from ...data.dataset import some_places
from ...networks import Network, evaluate
from ...networks.network import Layer, Linear, Pool, Sum
from ..pulse.ranges import least_error_range

KEPT_VALUES, PATCH_VALUES, LEAST_PATCHES = 1 << 17, 1 << 19, 256
CHUNK_VALUES = 1 << 23
SHARES = 2.0 ** (-np.arange(-2, 40) / 8)
"""The ranges on offer, as shares of the largest value that was seen."""
SCORE_ROOM = 4
MOST_CANCELLING = 32
"""A tensor's range is at least the terms that make it up over this, or they would not fit."""


@dataclass(frozen=True)
class Calibration:
    """``units`` has the value of one level in each tensor. ``patches`` has, by the number of each
    convolution, the levels under its window at some places: (places, taps, channels)."""

    units: list[float]
    patches: dict[int, Array]


def calibrate(network: Network, inputs: Array) -> Calibration:
    """``network`` takes these rows of bytes. It runs in double precision, so that every machine
    comes to the same integers."""
    values, patches = _gathered(network, inputs)
    units = [1.0]
    for number, layer in enumerate(network.layers):
        peak = float(np.abs(values[number]).max())
        if number == 0 and isinstance(layer, Sum):
            reach = float(np.abs([layer.bias, layer.bias + FULL * layer.gains[0]]).max())
        elif number + 1 == len(network.layers):
            reach = SCORE_ROOM * peak * FULL / 2 ** (SCORE_BITS - 1)
        elif isinstance(layer, Pool) and layer.largest:
            reach = FULL * units[layer.sources[0]]
        else:
            ends = np.minimum(peak * SHARES, max(-layer.low, layer.high))
            reach = least_error_range(values[number], ends, SIGNED_LEVEL_BITS)
        terms = _largest_term(layer, units, patches.get(number))
        units.append(max(reach, terms / MOST_CANCELLING, 1e-30) / FULL)
    sources = {n: units[network.layers[n].sources[0]] for n in patches}
    levels = {n: to_fixed(x / sources[n], 0).clip(-FULL, FULL) for n, x in patches.items()}
    return Calibration(units, {n: x.astype(np.int16) for n, x in levels.items()})


def _largest_term(layer: Layer, units: list[float], patches: Array | None) -> float:
    if isinstance(layer, Sum):
        sizes = np.abs(layer.gains).T @ [FULL * units[source] for source in layer.sources]
        return float(sizes.max() + np.abs(layer.bias).max())
    if isinstance(layer, Linear) and patches is not None:
        weights = layer.weights.reshape(layer.window.taps, layer.weights.shape[2], layer.groups, -1)
        by_group = patches.reshape(*patches.shape[:2], layer.groups, -1)
        sums = np.einsum("ptgc,tcgo->pgo", by_group, weights.astype(float), optimize=True)
        return float(np.abs(sums).max() + np.abs(layer.bias).max())
    return FULL * units[layer.sources[0]]


def _gathered(network: Network, inputs: Array) -> tuple[list[Array], dict[int, Array]]:
    """Some of each layer's outputs, with the largest; and some of each convolution's patches."""
    sizes, count = network.sizes, len(inputs)
    kept = [some_places(count * math.prod(size), KEPT_VALUES) for size in sizes[1:]]
    taps, places = {}, {}
    for number, layer in enumerate(network.layers):
        if isinstance(layer, Linear):
            taps[number] = layer.window.pixels(size := sizes[layer.sources[0]])
            wanted = max(PATCH_VALUES // (layer.window.taps * size[2]), LEAST_PATCHES)
            places[number] = some_places(count * len(taps[number]), wanted)
    values: list[list[Array]] = [[] for _ in kept]
    patches: dict[int, list[Array]] = {number: [] for number in taps}
    step = max(CHUNK_VALUES // sum(map(math.prod, sizes)), 1)
    for start in range(0, count, step):
        tensors = evaluate(network, inputs[start : start + step], np.float64)
        for found, wanted_places, tensor in zip(values, kept, tensors[1:], strict=True):
            own = _within(wanted_places, start * tensor[0].size, tensor.size)
            found += [tensor.ravel()[own], np.abs(tensor).max(keepdims=True).ravel()]
        for number, pixels in taps.items():
            source = tensors[network.layers[number].sources[0]]
            source = np.pad(
                source.reshape(len(source), -1, source.shape[3]), [(0, 0), (0, 1), (0, 0)]
            )
            own = _within(places[number], start * len(pixels), len(source) * len(pixels))
            patches[number].append(source[own[:, None] // len(pixels), pixels[own % len(pixels)]])
    return list(map(np.concatenate, values)), {n: np.concatenate(x) for n, x in patches.items()}


def _within(places: Array, start: int, count: int) -> Array:
    return np.asarray(places[slice(*np.searchsorted(places, [start, start + count]))] - start)
