"""Seeded random ONNX graphs of odd sizes, with every operator and attribute that is read.

Each is scaled for inputs that are uniform in 0 … 1, and is small enough to simulate in RTL.
"""

from math import prod

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """Builds a model node by node. An array among a node's inputs becomes an initializer."""

    def __init__(self, shape, batch="batch", opset=19):
        self.shape, self.batch, self.opset = tuple(shape), batch, opset
        self.nodes, self.constants = [], []

    def constant(self, value):
        value = np.asarray(value)
        value = value.astype(np.float32) if value.dtype.kind == "f" else value
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator, *inputs, **keys):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        name = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **keys))
        return name

    def model(self, output=None):
        graph = helper.make_graph(
            self.nodes,
            "graph",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, [self.batch, *self.shape])],
            [helper.make_tensor_value_info(output or self.nodes[-1].name, TensorProto.FLOAT, None)],
            self.constants,
        )
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, ir_version=9, opset_imports=opsets)

    def run(self, output, inputs):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(self.model(output).SerializeToString(), options)
        step = self.batch if isinstance(self.batch, int) else len(inputs)
        parts = np.split(inputs.astype(np.float32), len(inputs) // step)
        return np.concatenate([session.run(None, {"x": part})[0] for part in parts])


def random_model(seed: int) -> onnx.ModelProto:
    rng = np.random.default_rng(seed)
    while True:
        graph = _RandomGraph(rng)
        model = graph.build()
        if graph.weakest > 0.05:  # The largest of clipped values is often the same for all samples.
            return model


class _RandomGraph(Graph):
    """Between steps a tensor is (batch, channels, length) or (batch, channels, height, width)."""

    def __init__(self, rng):
        self.rng, self.weakest = rng, 1.0
        self.axes = self.pick(2, 2, 2, 1)
        self.last, self.flat = self.chance(0.3), self.chance(0.1)
        self.picture = (self.pick(1, 2, 3), *(self.between(5, 11) for _ in range(self.axes)))
        shape = (*self.picture[1:], self.picture[0]) if self.last else self.picture
        self.stored = shape
        batch, opset = self.pick("batch", "batch", 1, 3), self.pick(10, 11, 13, 19, 22)
        super().__init__([prod(shape)] if self.flat else shape, batch, opset)
        self.trial = rng.random((48, *self.shape))

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, share=0.5):
        return bool(self.rng.random() < share)

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def sides(self, x):
        return self.run(x, self.trial[:3]).shape[1:]

    def with_axes(self, operator, x, axes, since=13, **keys):
        if self.opset < since:
            return self.add(operator, x, axes=axes, **keys)
        return self.add(operator, x, axes, **keys)

    def to_last(self, x):
        return self.add("Transpose", x, perm=[0, *range(2, self.axes + 2), 1])

    def to_first(self, x):
        return self.add("Transpose", x, perm=[0, self.axes + 1, *range(1, self.axes + 1)])

    def build(self):
        x = self.add("Reshape", "x", [-1, *self.stored]) if self.flat else "x"
        x = self.to_first(x) if self.last else x
        x = self.convolution(self.arithmetic(x) if self.chance(0.3) else x)
        steps = self.convolution, self.pool, self.pool, self.residual, self.norm, self.arithmetic
        for _ in range(self.between(2, 5)):
            x = self.pick(*steps, self.activation, self.passing, self.pointwise)(x)
        x = self.pick(self.flatten, self.flatten, self.reduce)(x)
        if self.chance():
            x = self.dense(x, self.between(5, 13))
            x = self.activation(self.norm(x) if self.chance(0.3) else x)
        x = self.dense(x, self.between(3, 7))
        if ending := self.pick("", "", "Softmax", "LogSoftmax", "Sigmoid"):
            x = self.add(ending, x)
        return self.model(self.add("Identity", x) if self.chance(0.2) else x)

    def standardised(self, make, weights, axis=1):
        """``make(weights, bias)``, with each output near a mean of 0.3 and a deviation of 1.
        The outputs are the first axis of ``weights``, and ``axis`` of the tensor."""
        nodes, constants = len(self.nodes), len(self.constants)
        values = np.moveaxis(self.run(make(weights, np.zeros(len(weights))), self.trial), axis, 0)
        del self.nodes[nodes:], self.constants[constants:]
        self.weakest = min(self.weakest, values.std(1).mean())
        values = values.reshape(len(weights), -1)
        gain = np.round(1 / np.maximum(values.std(1), 0.02), 1).clip(0.1)
        return make((weights.T * gain).T, np.round(0.3 - gain * values.mean(1), 1))

    def window(self, x, dilates):
        """Perhaps a Pad, and the attributes of a window that fits."""
        if self.chance(0.25):
            x = self.pad(x)
        sides = self.sides(x)[1:]
        kernel = [self.between(1, min(3, side)) for side in sides]
        keys = {"kernel_shape": kernel}
        keys["strides"] = [self.pick(1, 1, 2, 3) if side > 4 else 1 for side in sides]
        if self.chance(0.3):
            # With a stride beyond the kernel, the standard asks for negative padding.
            keys["strides"] = list(map(min, keys["strides"], kernel))
            return x, keys | {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
        if dilates and self.chance(0.3):
            keys["dilations"] = [1 + (side >= 2 * k) for side, k in zip(sides, kernel, strict=True)]
        return x, keys | {"pads": [self.between(0, k - 1) for k in kernel * 2]}

    def pad(self, x):
        last = self.chance()
        ends = [[self.between(0, 1) for _ in range(self.axes)] for _ in range(2)]
        pads = [n for end in ends for n in ([0, *end, 0] if last else [0, 0, *end])]
        x = self.to_last(x) if last else x
        x = self.add("Pad", x, pads=pads) if self.opset < 11 else self.add("Pad", x, pads)
        return self.to_first(x) if last else x

    def convolution(self, x, like=None):
        channels = self.sides(x)[0]
        groups = self.pick(1, 1, *(n for n in range(1, channels + 1) if not channels % n))
        if like:
            outputs, keys = channels, {"kernel_shape": [self.pick(1, 3)] * self.axes}
            keys["auto_pad"] = "SAME_UPPER"
        else:
            x, keys = self.window(x, dilates=True)
            outputs = groups * self.between(-(-3 // groups), max(1, 7 // groups))
        weights = self.rng.normal(size=(outputs, channels // groups, *keys["kernel_shape"]))
        apart = self.chance(0.3)

        def make(weights, bias):
            found = self.add("Conv", x, weights, *([] if apart else [bias]), group=groups, **keys)
            return self.add("Add", found, bias.reshape(-1, *[1] * self.axes)) if apart else found

        found = self.standardised(make, weights)
        found = self.norm(found) if self.chance(0.3) else found
        return self.activation(found) if self.chance(0.7) else found

    def pool(self, x):
        largest = self.chance()
        x, keys = self.window(x, dilates=largest or self.opset >= 19)
        if "pads" in keys:
            # Before set 22, onnx infers a size with a last window that starts in the padding.
            room = np.subtract(keys["kernel_shape"], keys["strides"]) - keys["pads"][self.axes :]
            keys["ceil_mode"] = self.pick(0, 1, 1) if self.opset >= 22 or room.min() >= 0 else 0
        if not largest:
            keys["count_include_pad"] = self.pick(0, 1)
        if self.axes == 1 and self.chance():  # as converters from Keras do, along the height
            more = {key: [*v, 1] for key, v in keys.items() if key != "pads" and type(v) is list}
            more |= {"pads": [keys["pads"][0], 0, keys["pads"][1], 0]} if "pads" in keys else {}
            x = self.with_axes("Unsqueeze", x, [3])
            x = self.add("MaxPool" if largest else "AveragePool", x, **keys | more)
            return self.with_axes("Squeeze", x, [3])
        return self.add("MaxPool" if largest else "AveragePool", x, **keys)

    def residual(self, x):
        branch, shortcut = self.convolution(x, like=True), self.norm(x) if self.chance(0.3) else x
        found = self.add(self.pick("Add", "Add", "Sub", "Sum"), branch, shortcut)
        return self.activation(found) if self.chance() else found

    def gains(self, shape):
        return self.rng.uniform(0.7, 1.4, shape) * self.rng.choice([1, 1, 1, -1], shape)

    def norm(self, x):
        values = np.moveaxis(self.run(x, self.trial), 1, 0)
        values = values.reshape(len(values), -1)
        moments = values.mean(1).round(1), values.var(1).round(1) + 0.1
        scale, bias = self.gains(len(values)), self.rng.uniform(0, 0.5, len(values))
        return self.add("BatchNormalization", x, scale, bias, *moments, epsilon=1e-3)

    def arithmetic(self, x):
        shape = self.pick((), (self.sides(x)[0], *[1] * self.axes))
        for _ in range(self.between(1, 2)):
            operator = self.pick("Add", "Sub", "Mul", "Div")
            value = self.gains(shape) * (0.3 if operator in ("Add", "Sub") else 1)
            if self.chance(0.3):
                tensor = numpy_helper.from_array(np.asarray(value, np.float32))
                value = self.add("Constant", value=tensor)
            x = self.add(
                operator, *((value, x) if operator != "Div" and self.chance() else (x, value))
            )
        return x

    def activation(self, x):
        """A clip that leaves a good part of the values as they are."""
        low, high = np.quantile(self.run(x, self.trial), [0.3, 0.9]).round(1).tolist()
        if high > 0.5 and self.chance(0.6):
            return self.add("Relu", x)
        high = max(high, low + 0.5)
        if self.chance(0.2):
            return self.add("Min", self.add("Max", x, low), high)
        if self.opset < 11:
            return self.add("Clip", x, min=low, max=high)
        return self.add("Clip", x, *self.pick((low, high), (low,), ("", high)))

    def passing(self, x):
        operator = self.pick("Identity", "Dropout", "Cast", "Neg")
        return self.add(operator, x, **({"to": TensorProto.FLOAT} if operator == "Cast" else {}))

    def pointwise(self, x):
        """Keras's dense layer on a picture."""
        weights = self.rng.normal(size=(self.between(3, 6), self.sides(x)[0]))
        x = self.to_last(x)

        def make(weights, bias):
            return self.add("Add", self.add("MatMul", x, weights.T), bias)

        return self.to_first(self.standardised(make, weights, -1))

    def flatten(self, x):
        count = prod(self.sides(x))
        x = self.to_last(x) if self.chance(0.4) else x
        if self.chance(0.3):
            x = self.add("Flatten", x)
        elif self.chance():
            x = self.add("Reshape", x, self.pick([0, -1], [-1, count]))
        else:
            shape = self.add("Shape", x)
            if self.chance():
                batch = self.with_axes("Unsqueeze", self.add("Gather", shape, 0), [0])
            else:
                batch = self.add("Slice", self.add("Cast", shape, to=TensorProto.INT32), [0], [1])
                batch = self.add("Cast", batch, to=TensorProto.INT64)
            x = self.add("Reshape", x, self.add("Concat", batch, [-1], axis=0))
        return self.norm(x) if self.chance(0.2) else x

    def reduce(self, x):
        spatial, kind = list(range(2, self.axes + 2)), self.pick("Mean", "Mean", "Max")
        if self.chance(0.4):
            x = self.add("GlobalAveragePool" if kind == "Mean" else "GlobalMaxPool", x)
            return self.with_axes("Squeeze", x, spatial)
        if self.chance():
            x, spatial = self.to_last(x), [axis - 1 for axis in spatial]
        keep = self.pick(0, 1)
        for axes in self.pick([spatial], [[axis] for axis in reversed(spatial)]):
            x = self.with_axes(f"Reduce{kind}", x, axes, 18, keepdims=keep)
        return self.add("Flatten", x)

    def dense(self, x, outputs):
        weights = self.rng.normal(size=(outputs, self.sides(x)[0]))
        gemm, turned, across = (
            self.chance(0.7),
            self.pick(0, 1),
            self.batch != 3 and self.chance(0.2),
        )
        alpha, beta = self.pick(1.0, 0.5), self.pick(1.0, 2.0)

        def make(weights, bias):
            if not gemm:
                return self.add("Add", bias, self.add("MatMul", x, self.add("Transpose", weights)))
            keys = {"alpha": alpha, "beta": beta, "transA": int(across), "transB": turned}
            source = self.add("Transpose", x) if across else x
            return self.add("Gemm", source, weights if turned else weights.T, bias / beta, **keys)

        return self.standardised(make, weights)
