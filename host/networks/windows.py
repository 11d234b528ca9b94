"""Convolutions and pools."""

from dataclasses import replace
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.window import Size, Window
from .network import Linear, Pool
from .nodes import Node, View
from .tracing import Picture, Trace

MAX_STEP = 1 << 22


def convolution(trace: Trace, node: Node) -> View:
    picture, rank = trace.picture(node.view()), node.view().places.ndim
    trace.budget.spend("weights", np.size(node.constant(1)))
    weights, groups = node.weights(1), node.attributes.get("group", 1)
    channels = trace.sizes[picture.tensor][2]
    if weights.ndim != rank or weights.shape[1] * groups != channels or len(weights) % groups:
        raise ValueError(f"weights of {weights.shape} in {groups} groups, on {channels} channels")
    window, pads = _window(node, picture, weights.shape[2:])
    window = _padded(window, picture.zeros + pads)
    layer = Linear(
        name=node.name,
        sources=(picture.tensor,),
        size=_size(window, picture.shape, len(weights)),
        window=window,
        weights=weights.reshape(*weights.shape[:2], *window.kernel).transpose(2, 3, 1, 0),
        bias=node.weights(2, 0.0) + np.zeros(len(weights)),
        groups=groups,
    )
    return trace.windowed(layer, picture.turned, rank)


def pool(trace: Trace, node: Node) -> View:
    """Padding is ``zeros``, which are values, or ``void``. A layer has one kind, so where a node
    has both, a pool of one tap writes the zeros first."""
    view, largest = node.view(), "Max" in node.operator
    picture, rank = trace.picture(view), view.places.ndim
    whole = node.operator.startswith("Global")
    kernel = view.places.shape[2:] if whole else node.attributes["kernel_shape"]
    window, void = _window(node, picture, kernel)
    zeros = picture.zeros
    overhang = _overhang(window, picture, void) if node.attributes.get("ceil_mode") else 0
    if node.attributes.get("count_include_pad"):
        zeros, void = zeros + void, 0 * void
    void[1] += overhang

    def add(
        tensor: int, shape: tuple[int, int], window: Window, largest: bool, counts: bool
    ) -> View:
        layer = Pool(
            name=node.name,
            sources=(tensor,),
            size=_size(window, shape, trace.sizes[tensor][2]),
            window=window,
            largest=largest,
            counts_padding=counts,
        )
        found = trace.windowed(layer, picture.turned, rank)
        if not counts and not _always_covers(window, shape):
            raise SynloomError("a window of it holds nothing but padding: pad it less")
        return found

    tensor, shape, merged = picture.tensor, picture.shape, _padded(window, zeros + void)
    unsigned = tensor > 0 and trace.layers[tensor - 1].low >= 0
    if not zeros.any() or (largest and unsigned and _always_covers(merged, shape)):
        return add(tensor, shape, merged, largest, False)
    if not largest and not void.any():
        return add(tensor, shape, merged, False, True)
    border = _padded(Window(), zeros)
    tensor = add(tensor, shape, border, False, True).tensor
    return add(tensor, border.places((*shape, 1)), _padded(window, void), largest, False)


def reduction(trace: Trace, node: Node) -> View:
    """The mean or the largest over the height, the width or both, wherever those axes are."""
    view, keys = node.view(), node.attributes
    given, rank = node.whole_numbers(1, "axes"), view.places.ndim
    if not given and keys.get("noop_with_empty_axes"):
        return view
    axes = normalize_axis_tuple(given or range(rank), rank)
    trace.keep_batch(0 not in axes)
    trace.reach_input()
    size = trace.sizes[trace.plain(view).tensor]
    rows, columns, channels = np.unravel_index(view.places, size)
    down, across, mixed = (np.ptp(part, axes).any() for part in (rows, columns, channels))
    window = Window(kernel=(size[0] if down else 1, size[1] if across else 1))
    if mixed or window.taps != prod(view.places.shape[axis] for axis in axes):
        raise SynloomError("it reduces over channels, and only height and width are pooled")
    layer = Pool(
        name=node.name,
        sources=(view.tensor,),
        size=_size(window, size[:2], size[2]),
        window=window,
        largest="Max" in node.operator,
    )
    keep = bool(keys.get("keepdims", 1))
    corners = tuple(part.min(axes, keepdims=keep) for part in (rows, columns, channels))
    return View(trace.add(layer), np.asarray(np.ravel_multi_index(corners, layer.size)))


def _window(node: Node, picture: Picture, kernel: tuple[int, ...]) -> tuple[Window, Array]:
    """The window without padding, and the node's own, as (before, after) × axis."""
    keys, axes = node.attributes, node.view().places.ndim - 2
    steps = np.ones((3, 2), np.int64)
    steps[:, -axes:] = [kernel, *(keys.get(key, [1] * axes) for key in ("strides", "dilations"))]
    pads = np.zeros((2, 2), np.int64)
    pads[:, -axes:] = np.reshape(keys.get("pads", [0] * 2 * axes), (2, axes))
    if steps.min() < 1 or pads.min() < 0 or max(steps.max(), pads.max()) > MAX_STEP:
        raise ValueError("a kernel, stride, dilation or padding is out of range")
    window = Window(*map(_pair, steps))
    mode = keys.get("auto_pad", b"").decode()
    if mode.startswith("SAME"):
        shape = picture.shape + picture.zeros.sum(0)
        total = np.maximum(0, (shape - 1) // steps[1] * steps[1] + _span(window) - shape)
        halves = np.array([total // 2, total - total // 2])
        pads = halves if mode == "SAME_UPPER" else halves[::-1]
    return window, 0 * pads if mode == "VALID" else pads


def _overhang(window: Window, picture: Picture, pads: Array) -> Array:
    """What ``ceil_mode`` adds: room for one more window, unless that would start in the padding."""
    end = picture.shape + picture.zeros.sum(0) + pads[0]
    room = end + pads[1] - _span(window)
    extra = -room % window.stride
    return np.where(room + extra < end, extra, 0)


def _always_covers(window: Window, shape: tuple[int, int]) -> bool:
    """Whether it has a tap on the picture at each of its places."""
    for axis, places in enumerate(window.places((*shape, 1))):
        starts = np.arange(places) * window.stride[axis] - window.before[axis]
        skipped = np.maximum(0, -(starts // window.dilation[axis]))
        first = starts + skipped * window.dilation[axis]
        if (skipped >= window.kernel[axis]).any() or (first >= shape[axis]).any():
            return False
    return True


def _size(window: Window, shape: tuple[int, int], channels: int) -> Size:
    size = (*window.places((*shape, channels)), channels)
    if min(size) < 1:
        raise SynloomError(f"its window of {window.kernel} does not fit its input of {shape}")
    return size


def _span(window: Window) -> Array:
    return (np.array(window.kernel) - 1) * window.dilation + 1


def _padded(window: Window, pads: Array) -> Window:
    return replace(window, before=_pair(pads[0]), after=_pair(pads[1]))


def _pair(values: Array) -> tuple[int, int]:
    return int(values[0]), int(values[1])
