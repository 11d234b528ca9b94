"""How a build goes through each layer: its loops, and where its tensors and weights lie."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...sim_models.fixed import Array
from ...sim_models.graph.shape import GraphShape
from ...sim_models.window import Window
from ..layout import in_words

LOOPS = ("run", "tap_x", "tap_y", "block", "group", "x", "y")
"""From the innermost. A step of ``run`` reads neighbouring channels, and a ``block`` is the
columns that are summed together."""
GAP = 4
"""The least cycles from one tile's end to the next."""


@dataclass(frozen=True)
class Walk:
    """One layer. ``counts`` has the length of each of the ``LOOPS``, and ``strides`` what a step
    of some of them adds to a position, which starts at its ``origins``.

    ``slots`` and ``columns`` have three values: the usual one, that in the last run or block, and
    that in the last of the last group.
    """

    counts: dict[str, int]
    strides: dict[str, dict[str, int]]
    origins: dict[str, int]
    slots: tuple[int, ...]
    columns: tuple[int, ...]
    tile_steps: int
    source_size: tuple[int, int]

    @property
    def steps(self) -> int:
        """For one block."""
        return math.prod(self.counts[name] for name in LOOPS[:3])

    @property
    def blocks(self) -> int:
        return self.counts["block"] * self.counts["group"]

    @property
    def spacing(self) -> int:
        return max(self.columns[0], GAP)

    @property
    def cycles(self) -> int:
        """About."""
        whole, rest = divmod(self.steps, self.tile_steps)
        block = whole * max(self.tile_steps, self.spacing) + (rest and max(rest, self.spacing))
        return block * self.blocks * self.counts["x"] * self.counts["y"]


@dataclass(frozen=True)
class Schedule:
    """For an array that multiplies ``rows`` values into ``lanes`` columns in a cycle."""

    shape: GraphShape
    lanes: int
    rows: int

    @cached_property
    def bases(self) -> list[int]:
        """Where each tensor but the scores starts: the largest first, each as low as it can."""
        last, sizes = self.shape.last_readers, [math.prod(size) for size in self.shape.sizes[:-1]]
        placed: dict[int, int] = {}
        for tensor in sorted(range(len(sizes)), key=lambda n: -sizes[n]):
            base = 0
            for other in sorted(placed, key=placed.__getitem__):
                together = max(tensor, other) - 1 <= min(last[tensor], last[other])
                if together and placed[other] < base + sizes[tensor]:
                    base = max(base, placed[other] + sizes[other])
            placed[tensor] = base
        return [placed[tensor] for tensor in range(len(sizes))]

    @cached_property
    def values(self) -> int:
        """The size of the tensors' memory."""
        return max(b + math.prod(s) for b, s in zip(self.bases, self.shape.sizes, strict=False))

    @cached_property
    def walks(self) -> list[Walk]:
        return [self._walk(number) for number in range(len(self.shape.layers))]

    @cached_property
    def words(self) -> list[int]:
        """Of weights, for each layer: one for each step of a pixel."""
        pairs = zip(self.shape.layers, self.walks, strict=True)
        return [0 if layer.pools else walk.steps * walk.blocks for layer, walk in pairs]

    @property
    def cycles(self) -> int:
        return self.shape.inputs + sum(walk.cycles for walk in self.walks)

    def arrange(self, index: Array) -> Array:
        """The weights' indices by word, lane and slot, with −1 for those that stay zero."""
        parts = []
        for layer, extent, walk in zip(
            self.shape.layers, self.shape.extents, self.walks, strict=True
        ):
            own: Array = index[extent.weights].reshape(-1, layer.columns)
            take = walk.slots[0]
            if layer.kind == "linear":
                own = own.reshape(walk.steps // walk.counts["run"], -1, layer.columns)
                own = in_words(own.transpose(0, 2, 1), take, -1).transpose(0, 2, 3, 1)
                own = own.reshape(walk.steps, take, layer.groups, -1)
                own = in_words(own, self.lanes, -1).transpose(2, 3, 0, 4, 1)
            else:  # Each channel has a lane and a slot to itself.
                own = in_words(own, take, -1).transpose(1, 0, 2)[..., None]
                own = np.where(np.eye(take, dtype=bool), own, -1)
            own = own.reshape(-1, *own.shape[-2:])
            room = [(0, 0), (0, self.lanes - own.shape[1]), (0, self.rows - take)]
            parts.append(np.pad(own, room, constant_values=-1))
        return np.concatenate(parts)

    def _walk(self, number: int) -> Walk:
        shape = self.shape
        layer, extent = shape.layers[number], shape.extents[number]
        (height, width, depth), window = shape.sizes[layer.sources[0]], layer.window
        first, last = (self.bases[layer.sources[n]] for n in (0, -1))
        if layer.kind == "linear":
            if window == Window((height, width)) and layer.groups == 1:  # Dense: one long run.
                (height, width, depth), window = (1, 1, extent.rows), Window()
            groups, run, own = layer.groups, depth // layer.groups, layer.columns // layer.groups
            take = min(self.rows, run)
            if extent.tiles > 1:  # A tile must end between two steps.
                take = math.gcd(self.rows, shape.tile_rows, run if window.taps > 1 else 0)
            block = min(self.lanes, own)
            slots, columns = (take, *[_last(run, take)] * 2), (block, *[_last(own, block)] * 2)
        else:
            run = own = take = block = min(self.rows, self.lanes, depth)
            groups = -(-depth // take)
            slots = columns = take, take, _last(depth, take)
        if layer.kind == "sum":  # Its sources are two taps at the same place.
            window = Window((1, len(layer.sources)), dilation=(0, 0))
        sizes = (
            -(-run // take),
            *window.kernel[::-1],
            -(-own // block),
            groups,
            *layer.size[1::-1],
        )
        across = {"tap_x": window.dilation[1], "x": window.stride[1]}
        down = {"tap_y": window.dilation[0], "y": window.stride[0]}
        address = {name: step * depth for name, step in across.items()}
        address |= {name: step * width * depth for name, step in down.items()}
        address["tap_x"] += last - first
        top, left = window.before
        return Walk(
            dict(zip(LOOPS, sizes, strict=True)),
            {
                "address": address | {"run": take, "group": run},
                "across": across,
                "down": down,
                "readout": {"block": 0, "group": 0}
                if layer.pools
                else {"block": block, "group": own},
            },
            {
                "address": first - (top * width + left) * depth,
                "across": -left,
                "down": -top,
                "readout": extent.readouts.start,
            },
            slots,
            columns,
            shape.tile_rows // take if extent.tiles > 1 else math.prod(sizes[:3]),
            (height, width),
        )


def _last(total: int, size: int) -> int:
    """What is left for the last piece."""
    return (total - 1) % size + 1
