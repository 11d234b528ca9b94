"""Taking scales, shifts and clips into the layers beside them, wherever that is exact."""

from collections import Counter
from dataclasses import replace
from math import inf

import numpy as np

from .network import Layer, Linear, Pool, Sum

Layers = dict[int, Layer]
"""By the number of the tensor that each gives."""


def folded(layers: list[Layer], output: int) -> tuple[Layer, ...]:
    """The fewest layers that give the tensor ``output``, as the last."""
    live = _needed(dict(enumerate(layers, 1)), output)
    readers = Counter(source for layer in live.values() for source in layer.sources)
    kept: Layers = {}
    moved = {0: 0}
    for number, layer in live.items():
        layer = replace(layer, sources=tuple(moved[source] for source in layer.sources))
        source = layer.sources[0]
        if (
            isinstance(layer, Sum)
            and len(layer.sources) == 1
            and _absorb(kept, source, layer, readers)
        ):
            moved[number] = source
            readers[source] += readers[number] - 1
        else:
            moved[number] = number
            kept[number] = _bypassing(layer, kept) if isinstance(layer, Sum) else layer
    kept = _needed(kept, moved[output])
    numbers = {old: new for new, old in enumerate([0, *kept])}
    return tuple(replace(x, sources=tuple(numbers[s] for s in x.sources)) for x in kept.values())


def _needed(layers: Layers, output: int) -> Layers:
    wanted = {output}
    for number in reversed(layers):
        wanted.update(layers[number].sources if number in wanted else ())
    return {number: layer for number, layer in layers.items() if number in wanted}


def _unclipped(layer: Layer) -> bool:
    return (layer.low, layer.high) == (-inf, inf)


def _absorb(layers: Layers, number: int, step: Sum, readers: Counter[int]) -> bool:
    """Make tensor ``number`` what ``step`` would make of it, if no other layer reads it."""
    gain, bias = step.gains[0], step.bias
    only_clips = (gain == 1).all() and not bias.any()
    if only_clips and _unclipped(step):
        return True
    if not number or readers[number] > 1:
        return False
    layer = layers[number]
    passes = isinstance(layer, Pool) and _commutes(layer, step)
    if passes and _absorb(layers, layer.sources[0], step, readers):
        return True
    ends = np.sort([gain * layer.low + bias, gain * layer.high + bias], axis=0)
    ends = np.clip([[-inf], [inf]] if _unclipped(layer) else ends, step.low, step.high)
    if (ends != ends[:, :1]).any():
        return False
    if isinstance(layer, Linear):
        layer = replace(layer, weights=layer.weights * gain, bias=layer.bias * gain + bias)
    elif isinstance(layer, Sum):
        layer = replace(layer, gains=layer.gains * gain, bias=layer.bias * gain + bias)
    elif not only_clips:
        return False
    layers[number] = replace(layer, low=float(ends[0, 0]), high=float(ends[1, 0]))
    return True


def _commutes(pool: Pool, step: Sum) -> bool:
    if pool.largest:
        return _unclipped(pool) and bool((step.gains > 0).all())
    return _unclipped(pool) and _unclipped(step) and not (pool.counts_padding and step.bias.any())


def _bypassing(total: Sum, layers: Layers) -> Sum:
    """With the scales and shifts before it in its own gains."""
    sources, gains, bias = list(total.sources), total.gains.copy(), total.bias
    for index, source in enumerate(total.sources):
        step = layers.get(source)
        if isinstance(step, Sum) and len(step.sources) == 1 and _unclipped(step):
            sources[index], bias = step.sources[0], bias + gains[index] * step.bias
            gains[index] *= step.gains[0]
    if len(set(sources)) < len(sources):
        sources, gains = sources[:1], gains.sum(0, keepdims=True)
    return replace(total, sources=tuple(sources), gains=gains, bias=bias)
