"""What each ONNX operator does to a tensor that depends on the input."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from math import inf, isnan, prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from onnx import TensorProto

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.window import Window
from .constants import RESHAPES, new_shape
from .limits import check_limit
from .network import Linear
from .nodes import PADDING, Node, View
from .tracing import Trace, places_of
from .windows import convolution, pool, reduction

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
NO_BOUND = 3e38
"""Exporters write the largest float for a clip's open end."""


def _identity(trace: Trace, node: Node) -> View:
    if node.operator == "Cast" and node.attributes["to"] not in FLOATS:
        raise SynloomError("it leaves 32-bit floats: export the network in those, unquantised")
    if node.operator == "Dropout" and node.constant(2):
        raise SynloomError("it is in training mode: export the network in evaluation mode")
    return node.view()


def _reshape(trace: Trace, node: Node) -> View:
    view = node.view()
    shape = new_shape(node, trace.shape(view))
    trace.keep_batch(shape[:1] == (trace.batch,))
    return replace(view, places=view.places.reshape(shape if trace.batch == 1 else (1, *shape[1:])))


def _transpose(trace: Trace, node: Node) -> View:
    view = node.view()
    axes = node.attributes.get("perm", range(view.places.ndim)[::-1])
    trace.keep_batch(0 in axes[:1])
    return replace(view, places=view.places.transpose(axes))


def _pad(trace: Trace, node: Node) -> View:
    view, rank = node.view(), node.view().places.ndim
    pads = np.zeros((rank, 2), np.int64)
    axes = normalize_axis_tuple(node.whole_numbers(3) or range(rank), rank)
    pads[list(axes)] = np.reshape(node.whole_numbers(1, "pads"), (2, -1)).T
    zeros = node.attributes.get("mode", b"constant") == b"constant"
    if pads.any() and (not zeros or np.any(node.constant(2, "value", 0)) or pads.min() < 0):
        raise SynloomError("it reflects, repeats, crops or fills: only padding with zeros is read")
    trace.keep_batch(not pads[0].any())
    sides = (side + sum(pad) for side, pad in zip(view.places.shape, pads.tolist(), strict=True))
    check_limit("values in one tensor", prod(sides))
    return replace(view, places=np.pad(view.places, pads, constant_values=PADDING))


def _arithmetic(trace: Trace, node: Node) -> View:
    def combine(left: View | Array | None, right: View | Array | None) -> View:
        sign = -1.0 if node.operator == "Sub" else 1.0
        adds = node.operator not in ("Mul", "Div")
        if isinstance(left, View) and isinstance(right, View):
            if not adds:
                raise SynloomError("both its inputs depend on the samples, and one must be fixed")
            return trace.sum(node, [left, right], np.array([[1.0], [sign]]))
        view, other = (left, right) if isinstance(left, View) else (right, left)
        if not isinstance(view, View) or (node.operator == "Div" and view is right):
            raise SynloomError("only a tensor of the samples with a constant, or over one, is read")
        value = np.asarray(other, np.float64)
        if not adds:
            return trace.affine(node, view, value if node.operator == "Mul" else 1 / value, 0.0)
        return trace.affine(node, view, *((1.0, sign * value) if view is left else (sign, value)))

    return reduce(combine, node.inputs[1:], node.inputs[0])  # type: ignore[return-value]


def _negate(trace: Trace, node: Node) -> View:
    return trace.affine(node, node.view(), -1.0, 0.0)


def _batch_norm(trace: Trace, node: Node) -> View:
    if node.attributes.get("training_mode"):
        raise SynloomError("it is in training mode: export the network in evaluation mode")
    view = node.view()
    shape = (-1,) + (1,) * (view.places.ndim - 2)
    scale, bias, mean, variance = (node.weights(index).reshape(shape) for index in (1, 2, 3, 4))
    gain = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return trace.affine(node, view, gain, bias - gain * mean)


def _clip(trace: Trace, node: Node) -> View:
    if node.operator in ("Max", "Min"):
        first, second = (0, 1) if isinstance(node.inputs[0], View) else (1, 0)
        view, bound = node.view(first), node.constant(second)
        if len(node.inputs) > 2 or bound.size > 1 or bound.ndim > view.places.ndim:
            raise SynloomError("it is read only as a clip, at one number")
        bounds = (bound, inf) if node.operator == "Max" else (-inf, bound)
    else:
        view, floor = node.view(), 0.0 if node.operator == "Relu" else -inf
        bounds = node.constant(1, "min", floor), node.constant(2, "max", inf)
    low, high = (float(np.asarray(bound).item()) for bound in bounds)
    if isnan(low) or isnan(high) or low > NO_BOUND or high < -NO_BOUND:
        raise SynloomError("a bound of it is NaN or infinite: export the network again")
    low, high = -inf if low < -NO_BOUND else low, inf if high > NO_BOUND else high
    return trace.sum(node, [view], np.ones((1, 1)), 0.0, min(low, high), high)


def _dense(trace: Trace, node: Node) -> View:
    view, keys = node.view(), node.attributes
    trace.keep_batch(not keys.get("transA") and view.places.ndim > 1)
    trace.reach_input()
    trace.budget.spend("weights", np.size(node.constant(1)))
    places = view.places.T if keys.get("transA") else view.places
    matrix = keys.get("alpha", 1.0) * (node.weights(1).T if keys.get("transB") else node.weights(1))
    if matrix.ndim != 2 or len(matrix) != places.shape[-1]:
        raise ValueError(f"weights of {matrix.shape}, on an input of {trace.shape(view)}")
    size, outputs = trace.sizes[view.tensor], matrix.shape[1]
    bias = keys.get("beta", 1.0) * node.weights(2, 0.0)
    bias = np.broadcast_to(bias, (1, outputs))[0].copy()
    rows = places.reshape(-1, len(matrix))
    if len(rows) == 1:
        window, taps, pixels = Window(kernel=size[:2]), rows[0], np.zeros(1, np.int32)
    else:
        window, (pixels, taps) = Window(), np.divmod(rows, size[2])
        trace.plain(view)
        if len(matrix) != size[2] or np.ptp(pixels, 1).any() or np.ptp(taps, 0).any():
            raise SynloomError("it multiplies along an axis other than the channels: flatten first")
        pixels, taps = pixels[:, 0], taps[0]
    weights = np.empty((window.taps * size[2], outputs))
    weights[taps[taps != PADDING]] = matrix[taps != PADDING]
    if view.pending:
        weights, bias = view.pending[0][:, None] * weights, bias + view.pending[1] @ weights
    layer = Linear(
        name=node.name,
        sources=(view.tensor,),
        size=(*window.places(size), outputs),
        window=window,
        weights=weights.reshape(*window.kernel, size[2], outputs),
        bias=bias,
    )
    tensor = trace.add(layer)
    found = places_of(layer.size).reshape(-1, outputs)[pixels]
    return View(tensor, found.reshape(*places.shape[:-1], outputs))


def _ending(trace: Trace, node: Node) -> View:
    view = trace.plain(node.view())
    if node.operator != "Sigmoid":
        shape, old = view.places.shape, node.opset < 13
        axis = normalize_axis_index(node.attributes.get("axis", 1 if old else -1), len(shape))
        trace.keep_batch(axis > 0)
        if not 1 < prod(shape[axis:] if old else [shape[axis]]) == view.places.size:
            raise SynloomError("it is read only over all of the scores, of which there are several")
    return replace(view, ending=node.operator)


MOVES = ("Identity", "Dropout", "Cast", "Transpose", *RESHAPES)
"""These leave every value as it is, so they may follow the last softmax."""

_GROUPS: list[tuple[Callable[[Trace, Node], View], tuple[str, ...]]] = [
    (convolution, ("Conv",)),
    (_dense, ("Gemm", "MatMul")),
    (pool, ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")),
    (reduction, ("ReduceMean", "ReduceMax")),
    (_batch_norm, ("BatchNormalization",)),
    (_clip, ("Relu", "Clip", "Max", "Min")),
    (_arithmetic, ("Add", "Sub", "Mul", "Div", "Sum")),
    (_negate, ("Neg",)),
    (_pad, ("Pad",)),
    (_transpose, ("Transpose",)),
    (_reshape, RESHAPES),
    (_identity, ("Identity", "Dropout", "Cast")),
    (_ending, ("Softmax", "LogSoftmax", "Sigmoid")),
]
OPERATORS = {name: function for function, names in _GROUPS for name in names}
