"""A fitted scikit-learn perceptron, written as ONNX."""

import json
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .limits import check_limit

CLASSES, COLUMNS = "synloom.classes", "synloom.columns"
"""Keys of a model's metadata, each for a JSON list of names."""


def perceptron_model(source: Any) -> onnx.ModelProto:
    from sklearn.pipeline import Pipeline

    steps = [step for _, step in source.steps] if isinstance(source, Pipeline) else [source]
    *scalers, mlp = [step for step in steps if step not in (None, "passthrough")] or [None]
    _check(mlp)
    weights, biases = ([np.array(a, float) for a in part] for part in (mlp.coefs_, mlp.intercepts_))
    hidden = "Relu" if mlp.activation == "relu" else "Identity"
    last = "Softmax" if len(biases[-1]) > 1 else "Sigmoid"
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []
    source = "x0"
    for n, scaler in enumerate(scalers):
        names = [f"centre{n}", f"gain{n}"]
        arrays = _affine(scaler, len(weights[0]))
        constants += map(numpy_helper.from_array, (a.astype(np.float32) for a in arrays), names)
        nodes.append(helper.make_node("Sub", [source, names[0]], [f"centred{n}"]))
        nodes.append(helper.make_node("Mul", [f"centred{n}", names[1]], [source := f"scaled{n}"]))
    for n, arrays in enumerate(zip(weights, biases, strict=True), 1):
        names = [f"weights{n}", f"bias{n}"]
        constants += map(numpy_helper.from_array, (a.astype(np.float32) for a in arrays), names)
        nodes += [
            helper.make_node("Gemm", [source, *names], [f"sums{n}"], f"dense{n}"),
            helper.make_node(
                hidden if n < len(weights) else last, [f"sums{n}"], [source := f"x{n}"]
            ),
        ]
    first, final = (
        helper.make_tensor_value_info(f"x{n}", onnx.TensorProto.FLOAT, ["batch", width])
        for n, width in ((0, len(weights[0])), (len(weights), len(biases[-1])))
    )
    graph = helper.make_graph(nodes, "perceptron", [first], [final], constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    stated = {CLASSES: mlp.classes_, COLUMNS: getattr([*scalers, mlp][0], "feature_names_in_", ())}
    helper.set_model_props(model, {k: json.dumps(list(map(str, v))) for k, v in stated.items()})
    return model


def _check(mlp: Any) -> None:
    from sklearn.neural_network import MLPClassifier

    if not isinstance(mlp, MLPClassifier):
        raise SynloomError(
            f"a {type(mlp).__name__} is no network that can be read: "
            "give the path of an .onnx file, or a fitted MLPClassifier"
        )
    if not hasattr(mlp, "coefs_"):
        raise SynloomError("the MLPClassifier is not fitted: call its fit first")
    if mlp.activation not in ("relu", "identity"):
        raise SynloomError(f'the MLPClassifier uses {mlp.activation}: fit it with "relu"')
    if mlp.out_activation_ != "softmax" and mlp.n_outputs_ > 1:
        raise SynloomError("the MLPClassifier gives several labels at once: fit it to one each")
    if len(mlp.classes_) < 2:
        raise SynloomError("the MLPClassifier knows one label: fit it to two or more")
    check_limit("weights", sum(layer.size for layer in mlp.coefs_))


def _affine(scaler: Any, width: int) -> tuple[Array, Array]:
    """What it takes off each feature, and the gain that it then gives."""
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    name = type(scaler).__name__
    if type(scaler) not in (StandardScaler, MinMaxScaler) or getattr(scaler, "clip", False):
        raise SynloomError(
            f"the pipeline's {name} is not a StandardScaler or a MinMaxScaler without clip: "
            "transform the data with it, and give the MLPClassifier alone"
        )
    if getattr(scaler, "n_features_in_", None) != width:
        raise SynloomError(f"the pipeline's {name} is not fitted: call the pipeline's fit first")
    if isinstance(scaler, MinMaxScaler):
        return -scaler.min_ / scaler.scale_, scaler.scale_
    gain = 1 / scaler.scale_ if scaler.with_std else np.ones(width)
    return scaler.mean_ if scaler.with_mean else np.zeros(width), gain
