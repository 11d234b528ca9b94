"""The layers that a graph's nodes have made so far."""

from dataclasses import dataclass, replace
from math import inf, prod

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.window import Size, Window
from .limits import Budget, check_limit
from .network import Layer, Linear, Pool, Sum
from .nodes import PADDING, Node, View


def places_of(size: tuple[int, ...]) -> Array:
    return np.arange(prod(size), dtype=np.int32).reshape(size)


class InputReached(Exception):  # noqa: N818, as it is no error
    """Ends a scouting trace. ``picture`` is the input's places as height × width × channels,
    or None if the first layer takes no picture."""

    def __init__(self, picture: Array | None) -> None:
        self.picture = picture


@dataclass(frozen=True)
class Picture:
    """A tensor as a convolution or a pool sees it: inside a border of ``zeros``, and ``turned``
    if its first axis runs across. ``zeros`` is (before, after) × (first axis, second axis)."""

    tensor: int
    shape: tuple[int, int]
    zeros: Array
    turned: bool


class Trace:
    """A file does not say which axis of its input holds the channels. So a first trace is
    ``scouting``: it takes the input as a vector, and stops at the first layer that shows."""

    def __init__(self, size: Size, batch: int, scouting: bool = False) -> None:
        self.sizes, self.batch, self.scouting = [size], batch, scouting
        self.layers: list[Layer] = []
        self.budget = Budget()

    def add(self, layer: Layer) -> int:
        """Gives the number of its tensor."""
        source = self.sizes[layer.sources[0]]
        check_limit("values in one tensor", prod(layer.size))
        check_limit("values in one tensor of a batch", self.batch * prod(layer.size))
        self.budget.spend("values in all tensors", prod(layer.size))
        if isinstance(layer, Linear | Pool):
            window, places = layer.window, layer.size[0] * layer.size[1]
            padded = [source[a] + window.before[a] + window.after[a] for a in (0, 1)]
            read = max(places * window.taps, prod(padded)) * source[2]
            check_limit("values under one layer's windows", read)
            products = places * layer.weights.size if isinstance(layer, Linear) else read
            self.budget.spend("products for a sample", products)
        self.layers.append(layer)
        self.sizes.append(layer.size)
        return len(self.layers)

    def reach_input(self, picture: Array | None = None) -> None:
        if self.scouting:
            raise InputReached(picture)

    def shape(self, view: View) -> tuple[int, ...]:
        return view.places.shape if self.batch == 1 else (self.batch, *view.places.shape[1:])

    def keep_batch(self, kept: bool) -> None:
        """A batch of one may go anywhere."""
        if self.batch > 1 and not kept:
            raise SynloomError("it moves or mixes the samples of a batch: export a batch of 1")

    def plain(self, view: View, padded: bool = False) -> View:
        """``view``, which must be its tensor's values as they are."""
        if view.pending:
            raise SynloomError(
                "its input is scaled or shifted differently within a channel, which only a dense "
                "layer can take in: do that to the data, before the network"
            )
        if not padded and view.places.size != prod(self.sizes[view.tensor]):
            raise SynloomError(
                "it follows a Pad, which only a convolution, pool or dense layer may"
            )
        return view

    def picture(self, view: View) -> Picture:
        """Of (1, channels, height, width), or (1, channels, length) at a height of 1."""
        places = view.places
        if places.ndim not in (3, 4) or len(places) != 1:
            raise SynloomError(
                f"its input has the shape {self.shape(view)}, and only windows along one or two "
                "axes of each sample are read"
            )
        places = np.moveaxis(places[0] if places.ndim == 4 else places[0, :, None], 0, -1)
        rows, columns = (np.flatnonzero((places != PADDING).any(axes)) for axes in ((1, 2), (0, 2)))
        start, end = np.array([[rows[0], columns[0]], [rows[-1] + 1, columns[-1] + 1]])
        inner = places[start[0] : end[0], start[1] : end[1]]
        if (inner == PADDING).any():
            raise SynloomError("its input's channels are padded, and only height and width may be")
        self.reach_input(inner)
        whole = places_of(self.sizes[self.plain(view, padded=True).tensor])
        for turned, expected in (False, whole), (True, whole.swapaxes(0, 1)):
            if np.array_equal(inner, expected):
                zeros = np.array([start, places.shape[:2] - end])
                return Picture(view.tensor, inner.shape[:2], zeros, turned)
        raise SynloomError(
            "its input was reshaped or shuffled into another picture, which the gateware cannot "
            "do: between windows, only change the order of the axes"
        )

    def windowed(self, layer: Linear | Pool, turned: bool, rank: int) -> View:
        """Add a layer that is described along the axes of a ``Picture``."""
        if turned:
            window = Window(**{key: pair[::-1] for key, pair in vars(layer.window).items()})
            layer = replace(layer, window=window, size=(*layer.size[1::-1], layer.size[2]))
            if isinstance(layer, Linear):
                layer = replace(layer, weights=layer.weights.swapaxes(0, 1))
        tensor = self.add(layer)
        places = places_of(layer.size).transpose((2, 1, 0) if turned else (2, 0, 1))[None]
        return View(tensor, places if rank == 4 else places[:, :, 0])

    def affine(self, node: Node, view: View, gain: Array | float, bias: Array | float) -> View:
        """``gain`` × ``view`` + ``bias``, with ONNX's broadcasting."""
        shape = np.broadcast_shapes(view.places.shape, np.shape(gain), np.shape(bias))
        if prod(shape) != view.places.size:
            raise SynloomError(f"its constant would repeat the input, of shape {self.shape(view)}")
        self.keep_batch(len(shape) == view.places.ndim)
        size, places = self.sizes[view.tensor], view.places.reshape(shape)
        self.plain(replace(view, pending=None))
        self.budget.spend("values in all tensors", places.size)
        gains, biases = np.empty((2, places.size))
        gains[places], biases[places] = gain, bias
        if view.pending:
            gains, biases = gains * view.pending[0], gains * view.pending[1] + biases
        by_channel = np.stack([gains, biases]).reshape(2, -1, size[2])
        if (by_channel != by_channel[:, :1]).any() and np.isfinite(by_channel).all():
            self.budget.spend("computed constants", by_channel.size)
            return View(view.tensor, places, (gains, biases))
        # The largest is the channel's one value, or else shows what is not finite.
        gains, biases = by_channel.max(1) + 0 * by_channel.min(1)
        return self.sum(node, [View(view.tensor, places)], gains[None], biases)

    def sum(
        self,
        node: Node,
        views: list[View],
        gains: Array,
        bias: Array | float = 0.0,
        low: float = -inf,
        high: float = inf,
    ) -> View:
        """``gains`` has a row for each view, of one value or of one for each channel."""
        first, last = self.plain(views[0]), self.plain(views[-1])
        size = self.sizes[first.tensor]
        if size != self.sizes[last.tensor] or not np.array_equal(first.places, last.places):
            raise SynloomError(
                f"it adds tensors of the shapes {self.shape(first)} and {self.shape(last)}, "
                "which differ in size or in order: only like tensors are added"
            )
        self.budget.spend("computed constants", size[2] * len(views))
        gains = gains.sum(0, keepdims=True) if first.tensor == last.tensor else gains
        layer = Sum(
            name=node.name,
            sources=(first.tensor, last.tensor)[: len(gains)],
            size=size,
            gains=gains * np.ones(size[2]),
            bias=bias + np.zeros(size[2]),
            low=low,
            high=high,
        )
        return View(self.add(layer), first.places)
