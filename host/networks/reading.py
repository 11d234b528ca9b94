"""From an ONNX graph to a ``Network``."""

import json
from dataclasses import replace
from math import inf, prod
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy import special

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.randomness import draws
from ...sim_models.window import Size
from .constants import COMPUTED, computed
from .evaluation import evaluate
from .folding import folded
from .limits import check_limit
from .network import Layer, Linear, Network
from .nodes import Node, View
from .operators import FLOATS, MOVES, OPERATORS
from .perceptron import CLASSES, COLUMNS
from .reference import Reference
from .tracing import InputReached, Trace, places_of

DOMAINS = ("", "ai.onnx")
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
"""What NumPy and onnx raise on inputs and attributes that do not fit together."""


def network_of(content: bytes, name: str) -> Network:
    try:
        with np.errstate(all="ignore"):
            return _network(content)
    except SynloomError as error:
        raise SynloomError(f"{name}: {error}") from None


def _network(content: bytes) -> Network:
    model = onnx.ModelProto.FromString(content)
    constants = {tensor.name: _array(tensor) for tensor in model.graph.initializer}
    port, batch, shape = _input(model.graph, constants)

    def follow(trace: Trace, order: Array) -> View:
        return _follow(model, trace, {**constants, port: View(0, order[None])})

    try:
        follow(Trace((1, 1, prod(shape)), batch, scouting=True), places_of(shape))
        raise SynloomError("it has no convolution or dense layer: give a trained network")
    except InputReached as reached:
        size, order = _layout(shape, reached.picture)
    output = follow(trace := Trace(size, batch), order)
    layers = _scoring(trace, output)
    reference = Reference(content, order, batch, output.places.size, output.ending)
    stated = {entry.key: entry.value for entry in model.metadata_props}
    classes = _names(stated, CLASSES, layers[-1].size[2])
    network = Network(size, layers, reference, order, classes, _names(stated, COLUMNS, prod(size)))
    _compare(network, reference)
    return network


def _array(tensor: onnx.TensorProto) -> Array:
    if tensor.data_type == onnx.TensorProto.STRING:
        raise SynloomError(f"the tensor {tensor.name!r} holds text: export only the network itself")
    try:
        return numpy_helper.to_array(tensor)
    except MALFORMED:
        raise SynloomError(f"the tensor {tensor.name!r} is damaged: export it again") from None


def _input(graph: onnx.GraphProto, constants: dict[str, Array]) -> tuple[str, int, tuple[int, ...]]:
    """Its name, the batch, and a sample's shape. A batch of any size is taken as one of 1."""
    inputs = [port for port in graph.input if port.name not in constants]
    if len(inputs) != 1:
        names = ", ".join(repr(port.name) for port in inputs[:5])
        raise SynloomError(f"it has {len(inputs)} inputs ({names}): export it with one")
    name, kind = inputs[0].name, inputs[0].type.tensor_type
    if kind.elem_type not in FLOATS:
        raise SynloomError(f"its input {name!r} is not of 32-bit floats: export it with those")
    sides = [side.dim_value for side in kind.shape.dim]
    if not 2 <= len(sides) <= 4 or min(sides[1:]) < 1:
        raise SynloomError(
            f"its input {name!r} has the shape ({', '.join(str(n or '?') for n in sides)}): "
            "export it with a batch and then one to three axes of fixed size"
        )
    batch = max(sides[0], 1)
    check_limit("values in one tensor", prod(sides[1:]))
    check_limit("values in one tensor of a batch", batch * prod(sides[1:]))
    return name, batch, tuple(sides[1:])


def _layout(shape: tuple[int, ...], picture: Array | None) -> tuple[Size, Array]:
    """The input's size, and its ``Network.order``."""
    if picture is None:  # Any layout is exact, so take the likeliest.
        picture = places_of({1: (1, 1, *shape), 2: (*shape, 1)}.get(len(shape), shape))
        if len(shape) == 3 and shape[0] < shape[2]:
            picture = np.moveaxis(picture, 0, -1)
    else:
        height, width, _ = picture.shape
        across = min(height, width) > 1 and picture[1, 0, 0] < picture[0, 1, 0]
        if across or (width == 1 and len(shape) < 3):
            picture = picture.swapaxes(0, 1)
    height, width, channels = picture.shape
    return (height, width, channels), np.argsort(picture, None).astype(np.int32).reshape(shape)


def _follow(model: onnx.ModelProto, trace: Trace, values: dict[str, View | Array]) -> View:
    """Trace every node, and give the output."""
    opset = max(
        (entry.version for entry in model.opset_import if entry.domain in DOMAINS), default=0
    )
    for index, proto in enumerate(model.graph.node, 1):
        name = str(proto.name or next(iter(proto.output), index))
        operator = str(proto.op_type)
        operator = operator if proto.domain in DOMAINS else f"{proto.domain}.{operator}"
        try:
            if lost := [source for source in proto.input if source and source not in values]:
                raise SynloomError(f"it reads {lost[0]!r}, which is no earlier node's first output")
            inputs = [values[source] if source else None for source in proto.input]
            keys = {attribute.name: _attribute(attribute) for attribute in proto.attribute}
            values[proto.output[0]] = _apply(trace, Node(name, operator, inputs, keys, opset))
        except MALFORMED as error:
            known = isinstance(error, SynloomError)
            fault = error if known else f"it is malformed ({error}): export the network again"
            raise SynloomError(f"node {name!r} ({operator[:80]}): {fault}") from None
    outputs = [values.get(port.name) for port in model.graph.output]
    if len(outputs) > 1 or not isinstance(outputs[0], View):
        names = ", ".join(repr(port.name) for port in model.graph.output[:5])
        raise SynloomError(f"it gives {names}: export it with one output, the scores")
    return outputs[0]


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return _array(value) if isinstance(value, onnx.TensorProto) else value


def _apply(trace: Trace, node: Node) -> View | Array:
    views = [value for value in node.inputs if isinstance(value, View)]
    if node.operator == "Shape":
        shape = trace.shape(views[0]) if views else node.constant(0).shape
        return np.array(shape[node.attributes.get("start") : node.attributes.get("end")], np.int64)
    if node.operator == "CastLike":
        like = np.dtype(np.float32) if isinstance(node.inputs[1], View) else node.constant(1).dtype
        keys = {"to": helper.np_dtype_to_tensor_dtype(like)}
        return _apply(
            trace, replace(node, operator="Cast", inputs=node.inputs[:1], attributes=keys)
        )
    if not views and node.operator in COMPUTED:
        return computed(node, trace.budget)
    if not views or node.operator not in OPERATORS:
        raise SynloomError(
            "the gateware has no such operator: build the network from convolutions, dense layers, "
            "batch norms, ReLU or clips, pools and sums"
        )
    if node.operator not in MOVES and (ending := max(view.ending for view in views)):
        raise SynloomError(f"it follows a {ending}, which is read only as the last step")
    made = len(trace.layers)
    found = OPERATORS[node.operator](trace, node)
    if not np.may_share_memory(found.places, views[0].places) and made == len(trace.layers):
        trace.budget.spend("values in all tensors", found.places.size)
    numbers = [v for layer in trace.layers[made:] for v in vars(layer).values()]
    if not all(np.isfinite(v).all() for v in numbers if isinstance(v, np.ndarray)):
        raise SynloomError("its weights are NaN or infinite: export a network that trained well")
    return found


def _scoring(trace: Trace, output: View) -> tuple[Layer, ...]:
    """The layers that give the output. One logit z becomes the scores −z / 2 and z / 2."""
    count = output.places.size
    in_order = np.array_equal(output.places.ravel(), np.arange(count))
    if trace.sizes[output.tensor] != (1, 1, count) or not in_order or output.pending:
        raise SynloomError(
            f"its output, of shape {trace.shape(output)}, is not a score for each label: "
            "give a classifier that ends in a dense layer or a global pool"
        )
    check_limit("outputs", count)
    layers = folded(trace.layers, output.tensor)
    if not any(isinstance(layer, Linear) for layer in layers):
        raise SynloomError("it has no convolution or dense layer: give a trained network")
    if count > 1:
        return layers
    last = layers[-1]
    if not isinstance(last, Linear) or (last.low, last.high) != (-inf, inf):
        raise SynloomError("its one output is no dense layer's logit: give a score for each label")
    halves = np.array([-0.5, 0.5])
    last = replace(last, size=(1, 1, 2), weights=last.weights * halves, bias=last.bias * halves)
    return (*layers[:-1], last)


def _names(stated: dict[str, str], key: str, count: int) -> tuple[str, ...]:
    try:
        names = tuple(map(str, json.loads(stated.get(key, "[]"))))
        if len(set(names)) == len(names) and len(names) in (0, count):
            return names
    except (ValueError, TypeError, RecursionError):
        pass
    raise SynloomError(f"its metadata {key} is no JSON list of {count} different names: correct it")


def _compare(network: Network, reference: Reference) -> None:
    """Hold the layers to the original on two samples, so that no misreading goes unseen."""
    inputs = (draws(0, "probe", 2 * prod(network.size)) / 2**32).astype(np.float32)
    inputs = inputs.reshape(2, *network.size)
    expected, scores = reference(inputs), evaluate(network, inputs)[-1][:, 0, 0]
    if not np.isfinite(scores).all():
        raise SynloomError("its scores overflow: export a network that trained well")
    slack = 1e-3 * np.abs(scores).max() + 1e-5
    if reference.ending == "LogSoftmax":
        scores = special.log_softmax(scores, 1)
    elif reference.ending:
        each = reference.ending == "Sigmoid" and reference.outputs > 1
        scores = special.expit(scores) if each else special.softmax(scores, 1)
    if not np.abs(scores - expected).max() <= slack:
        raise SynloomError(
            "onnxruntime and Synloom read it differently, so neither result can be trusted: "
            "export it with operator set 19 or later, and without ceil_mode or auto_pad"
        )
