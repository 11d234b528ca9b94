"""Operators on constants: the arithmetic of shapes, and weights that are worked out."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from onnx import helper

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .limits import Budget
from .nodes import Node

RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


def _divide(a: Array, b: Array) -> Array:
    return np.asarray(
        a / b if a.dtype.kind == "f" else np.sign(a) * np.sign(b) * (abs(a) // abs(b))
    )


ELEMENTWISE: dict[str, Callable[..., Array]] = {
    "Identity": np.asarray,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Pow": np.power,
    "Neg": np.negative,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Equal": np.equal,
    "Where": np.where,
}
COMPUTED = {
    *ELEMENTWISE,
    *RESHAPES,
    *("Constant", "ConstantOfShape", "Transpose", "Cast", "Concat", "Gather", "Slice"),
    *("ReduceProd", "Expand"),
}


def new_shape(node: Node, shape: tuple[int, ...]) -> tuple[int, ...]:
    """What one of ``RESHAPES`` makes of ``shape``."""
    dummy = np.empty(shape, np.dtype([]))  # It takes no memory.
    if node.operator == "Flatten":
        axis = node.attributes.get("axis", 1)
        return prod(shape[:axis]), prod(shape[axis:])
    if node.operator == "Reshape":
        copies = not node.attributes.get("allowzero")
        sides = node.whole_numbers(1, "shape")
        return dummy.reshape(
            [shape[i] if copies and not n else n for i, n in enumerate(sides)]
        ).shape
    axes = tuple(node.whole_numbers(1, "axes"))
    if node.operator == "Squeeze":
        return dummy.squeeze(axes or None).shape
    return np.expand_dims(dummy, axes).shape


def computed(node: Node, budget: Budget) -> Array:
    """The output of a node of ``COMPUTED`` whose inputs are all constants."""
    values, keys = [node.constant(i) for i in range(len(node.inputs))], node.attributes

    def reserve(count: int) -> None:
        budget.spend("computed constants", abs(count))

    if node.operator == "Constant":
        ((key, value),) = keys.items()
        kinds = {"value_float": np.float32, "value_int": np.int64, "value": None}
        return np.asarray(value, kinds[key.removesuffix("s")])
    first = values[0]
    if node.operator in ELEMENTWISE:
        reserve(prod(np.broadcast_shapes(*(value.shape for value in values))))
        operands = values[: getattr(ELEMENTWISE[node.operator], "nin", None)]
        return np.asarray(ELEMENTWISE[node.operator](*operands))
    reserve(sum(value.size for value in values if value is not None))
    if node.operator in RESHAPES:
        return first.reshape(new_shape(node, first.shape))
    match node.operator:
        case "Transpose":
            return first.transpose(keys.get("perm"))
        case "Cast":
            if (kind := helper.tensor_dtype_to_np_dtype(keys["to"])).hasobject:
                raise SynloomError("it makes text: export only the network itself")
            return first.astype(kind)
        case "Concat":
            return np.concatenate(values, keys["axis"])
        case "Gather":
            axis = keys.get("axis", 0)
            reserve(first.size // max(first.shape[axis], 1) * values[1].size)
            return np.asarray(np.take(first, values[1], axis))
        case "Slice":
            return first[_slices(node, first.ndim)]
        case "ReduceProd":
            axes = tuple(node.whole_numbers(1, "axes")) or None
            return np.asarray(first.prod(axes, keepdims=bool(keys.get("keepdims", 1))))
        case "ConstantOfShape":
            reserve(prod(shape := node.whole_numbers(0)))
            return np.full(shape, np.ravel(keys.get("value", np.float32(0)))[0])
        case _:  # Expand
            reserve(prod(sides := np.broadcast_shapes(first.shape, tuple(node.whole_numbers(1)))))
            return np.broadcast_to(first, sides)


def _slices(node: Node, rank: int) -> tuple[slice, ...]:
    starts, ends, axes, steps = map(
        node.whole_numbers, (1, 2, 3, 4), ("starts", "ends", "axes", "")
    )
    parts = [slice(None)] * rank
    for index, axis in enumerate(normalize_axis_tuple(axes or range(len(starts)), rank)):
        parts[axis] = slice(starts[index], ends[index], steps[index] if steps else 1)
    return tuple(parts)
