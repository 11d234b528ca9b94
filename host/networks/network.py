"""A trained network, reduced to the three kinds of layer that the gateware runs.

Tensors are height × width × channels. Tensor 0 is the input, and layer n gives tensor n + 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from ...sim_models.fixed import Array
from ...sim_models.window import Size, Window


@dataclass(frozen=True, kw_only=True)
class Layer:
    """``size`` is that of its output, which is clipped to ``low`` … ``high``: 0 … ∞ is ReLU."""

    name: str
    sources: tuple[int, ...]
    size: Size
    low: float = -inf
    high: float = inf


@dataclass(frozen=True, kw_only=True)
class Linear(Layer):
    """A convolution. A dense layer is one whose window covers its source.

    ``weights`` is kernel height × kernel width × the input channels of a group × output channels.
    """

    window: Window
    weights: Array
    bias: Array
    groups: int = 1


@dataclass(frozen=True, kw_only=True)
class Pool(Layer):
    """The largest or the mean of each window, channel by channel.

    Padding is never the largest, and enters a mean as zeros only if it ``counts_padding``.
    """

    window: Window
    largest: bool
    counts_padding: bool = False


@dataclass(frozen=True, kw_only=True)
class Sum(Layer):
    """Σ gain × source + bias, over one or two sources of its own size, with gains by source and
    channel: a residual sum, or a batch norm or clip that no other layer can take in."""

    gains: Array
    bias: Array


@dataclass(frozen=True)
class Network:
    """The last layer is 1 × 1 × the labels, and gives the scores before any softmax.

    ``reference`` is the original, run by its own tool: float32 inputs of (samples, *``size``)
    give its outputs, of (samples, labels). ``order`` has the shape of one of the original's own
    inputs, and holds each value's flat index in ``size``. ``classes`` and ``columns`` are the
    names of the outputs and of a table's features, where the original states them.
    """

    size: Size
    layers: tuple[Layer, ...]
    reference: Callable[[Array], Array]
    order: Array | None = None
    classes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    @property
    def sizes(self) -> list[Size]:
        return [self.size, *(layer.size for layer in self.layers)]
