"""The layers of a trained network, and how they are cut into tiles."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

from ..fixed import bits_for
from ..window import Size, Window


@dataclass(frozen=True)
class LayerShape:
    """``linear`` is a convolution on devices. The others are digital: the ``mean`` or ``max`` of
    each window, and a ``sum`` of the sources with a weight for each source and channel."""

    kind: Literal["linear", "mean", "max", "sum"]
    sources: tuple[int, ...]
    size: Size
    window: Window = field(default_factory=Window)
    groups: int = 1

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def columns(self) -> int:
        return self.size[2]

    @property
    def pools(self) -> bool:
        return self.kind in ("mean", "max")


class Extent(NamedTuple):
    """A layer's part of the memories.

    Its weights are ``rows`` × columns, and a row of a convolution is a tap and then a channel of
    the column's group. Each of its ``readouts`` has trims of its own: there is one for each tile
    and column, or in a pool one for each number of padded taps.
    """

    rows: int
    tiles: int
    weights: slice
    readouts: slice


@dataclass(frozen=True)
class GraphShape:
    """Tensor 0, of ``size``, is the sample; layer n gives tensor n + 1, and the last the scores."""

    size: Size
    layers: tuple[LayerShape, ...]
    tile_rows: int
    noisy: bool = False
    """Whether it has the logic for read noise."""

    @cached_property
    def sizes(self) -> list[Size]:
        return [self.size, *(layer.size for layer in self.layers)]

    @property
    def inputs(self) -> int:
        return math.prod(self.size)

    @property
    def labels(self) -> int:
        return self.layers[-1].columns

    @cached_property
    def extents(self) -> list[Extent]:
        found, weights, readouts = [], 0, 0
        for layer in self.layers:
            rows, tiles, count = 0, 1, layer.columns
            if layer.kind == "linear":
                rows = layer.window.taps * self.sizes[layer.sources[0]][2] // layer.groups
                tiles = -(-rows // self.tile_rows)
                count *= tiles
            elif layer.kind == "sum":
                rows = len(layer.sources)
            else:
                count = 1 + layer.window.taps * any(layer.window.before + layer.window.after)
            own = slice(weights, weights + rows * layer.columns), slice(readouts, readouts + count)
            found.append(Extent(rows, tiles, *own))
            weights, readouts = own[0].stop, own[1].stop
        return found

    @property
    def weights(self) -> int:
        return self.extents[-1].weights.stop

    @property
    def readouts(self) -> int:
        return self.extents[-1].readouts.stop

    @property
    def readout_bits(self) -> int:
        """A reading's draw has the index pixel << ``readout_bits`` | readout."""
        return bits_for(self.readouts - 1)

    @cached_property
    def products(self) -> int:
        """On devices, for one sample."""
        pairs = zip(self.layers, self.extents, strict=True)
        return sum(x.pixels * x.columns * own.rows for x, own in pairs if x.kind == "linear")

    @cached_property
    def last_readers(self) -> list[int]:
        """For each tensor, the layer after which it is no longer needed."""
        last = [max(tensor - 1, 0) for tensor in range(len(self.sizes))]
        for number, layer in enumerate(self.layers):
            for source in layer.sources:
                last[source] = number
        return last

    @property
    def live_values(self) -> int:
        """The most values that are needed at once."""
        changes = [0] * (len(self.layers) + 1)
        for tensor, (size, last) in enumerate(zip(self.sizes, self.last_readers, strict=True)):
            changes[max(tensor - 1, 0)] += math.prod(size)
            changes[last + 1] -= math.prod(size)
        return max(accumulate(changes))
