import pickle
from math import inf

import numpy as np
import onnx
import pytest
from scipy import special

from onnx_graphs import Graph, random_model
from synloom import SynloomError
from synloom.host.networks import evaluate, network_bytes, read_network, reading
from synloom.host.networks.limits import LIMITS
from synloom.host.networks.operators import OPERATORS

RNG = np.random.default_rng(0)
ENDINGS = {
    "Softmax": lambda scores: special.softmax(scores, 1),
    "LogSoftmax": lambda scores: special.log_softmax(scores, 1),
    "Sigmoid": special.expit,
}
PICTURE, CHANNELS = (2, 5, 6), np.array([0.5, 2.0]).reshape(2, 1, 1)


def read(model):
    return reading.network_of(model.SerializeToString(), "model")


def agrees(network, model, inputs):
    expected, scores = network.reference(inputs), evaluate(network, inputs)[-1][:, 0, 0]
    for node in model.graph.node:
        scores = ENDINGS.get(node.op_type, np.asarray)(scores)
    np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=1e-4)


def convolved(graph, x="x"):
    return graph.add("Conv", x, RNG.normal(size=(2, 2, 3, 3)), RNG.normal(size=2), pads=[1] * 4)


def scored(graph, x):
    flat = graph.add("Flatten", x)
    width = graph.run(flat, np.zeros((1, *graph.shape))).shape[1]
    return graph.model(graph.add("MatMul", flat, RNG.normal(size=(width, 3))))


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_agree_with_onnxruntime(seed):
    network = read(model := random_model(seed))
    inputs = RNG.random((32, *network.size), np.float32)
    agrees(network, model, inputs)
    tensors = evaluate(network, inputs)
    assert [tensor.shape[1:] for tensor in tensors] == network.sizes
    assert all(x.std(0).mean() > 0.02 and np.abs(x).max() < 30 for x in tensors)


def test_random_graphs_are_seeded_and_hold_every_operator():
    assert random_model(3) == random_model(3) != random_model(4)
    found = {node.op_type for seed in range(90) for node in random_model(seed).graph.node}
    assert found >= set(OPERATORS)


@pytest.mark.data
@pytest.mark.parametrize(
    "name, scale, layers",
    [("mnist_cnn", 1, 5), ("resnet8_cifar10", 255, 14), ("resnet14_cifar10", 1, 23)],
)
def test_trained_networks_agree_with_onnxruntime(data_folder, name, scale, layers):
    network = read_network(path := data_folder / f"models/{name}.onnx")
    assert len(network.layers) == layers
    agrees(network, onnx.load(path), scale * RNG.random((5, *network.size), np.float32))


@pytest.mark.parametrize("batch", ["batch", 1, 3])
@pytest.mark.parametrize(
    "shape, moves, own",
    [
        ((2, 5, 6), [], lambda x: x.transpose(0, 3, 1, 2)),
        ((5, 6, 2), [[0, 3, 1, 2]], lambda x: x),
        ((5, 6, 2), [[0, 3, 2, 1]], lambda x: x),
        ((2, 5, 6), [[0, 1, 3, 2]], lambda x: x.transpose(0, 3, 1, 2)),
    ],
)
def test_the_input_keeps_its_rows_and_columns(batch, shape, moves, own):
    graph, x = Graph(shape, batch), "x"
    for perm in moves:
        x = graph.add("Transpose", x, perm=perm)
    x = graph.add("Conv", x, RNG.normal(size=(3, 2, 2, 3)), strides=[2, 1], pads=[1, 0, 0, 0])
    output = graph.add("Flatten", graph.add("GlobalMaxPool", x))
    network, inputs = read(graph.model()), RNG.random((6, 5, 6, 2))
    expected = graph.run(output, own(inputs))
    assert network.size == (5, 6, 2)
    np.testing.assert_allclose(evaluate(network, inputs)[-1][:, 0, 0], expected, atol=1e-5)
    copy = pickle.loads(pickle.dumps(network))
    np.testing.assert_allclose(copy.reference(inputs[:4]), expected[:4], atol=1e-5)


def largest(graph, x):
    return graph.add("MaxPool", x, kernel_shape=[2, 2])


def padded(graph, x):
    return graph.add("Pad", x, [0, 0, 1, 1, 0, 0, 0, 1])


@pytest.mark.parametrize(
    "steps, kinds",
    [
        (lambda g, x: g.add("Relu", g.add("Sub", CHANNELS, g.add("Div", x, CHANNELS))), "L"),
        (lambda g, x: g.add("Mul", g.add("Relu", x), CHANNELS), "L"),
        (lambda g, x: g.add("Add", g.add("Relu", x), CHANNELS), "LS"),
        (lambda g, x: g.add("Mul", g.add("Clip", x, 0.0, 1.0), CHANNELS), "LS"),
        (lambda g, x: g.add("Neg", g.add("Clip", x, 0.0, 1.0)), "L"),
        (lambda g, x: g.add("Mul", g.add("Relu", x), 0.0), "LS"),
        (lambda g, x: g.add("Add", g.add("Relu", x), x), "LSS"),
        (lambda g, x: g.add("Add", g.add("Mul", "x", CHANNELS), x), "LS"),
        (lambda g, x: g.add("Add", x, x), "L"),
        (lambda g, x: [g.add("Relu", x), g.add("Mul", x, CHANNELS)][1], "L"),
        (lambda g, x: g.add("Relu", g.add("Mul", largest(g, x), CHANNELS)), "LP"),
        (lambda g, x: g.add("Neg", largest(g, x)), "LPS"),
        (lambda g, x: largest(g, padded(g, g.add("Relu", x))), "LP"),
        (lambda g, x: largest(g, padded(g, x)), "LPP"),
        (lambda g, x: g.add("Mul", g.add("Relu", x), RNG.normal(size=PICTURE)), "L"),
        (padded, "L"),
    ],
)
def test_only_what_is_exact_is_folded(steps, kinds):
    graph = Graph(PICTURE)
    network = read(model := scored(graph, steps(graph, convolved(graph))))
    assert "".join(type(layer).__name__[0] for layer in network.layers) == kinds + "L"
    agrees(network, model, RNG.normal(size=(8, *network.size)))


def test_a_relu_after_a_max_pool_goes_before_it():
    graph = Graph(PICTURE)
    network = read(scored(graph, graph.add("Relu", largest(graph, convolved(graph)))))
    assert [layer.low for layer in network.layers] == [0, -inf, -inf]


def test_one_logit_becomes_two_scores():
    graph = Graph([2])
    graph.add("Sigmoid", graph.add("Gemm", "x", [[2.0], [-4.0]], [1.0]))
    network, inputs = read(graph.model()), np.array([[1, 0], [0, 1]])
    assert evaluate(network, inputs)[-1].reshape(2, 2).tolist() == [[-1.5, 1.5], [1.5, -1.5]]
    np.testing.assert_allclose(network.reference(inputs), special.expit([[-3, 3], [3, -3]]), 1e-5)


@pytest.mark.parametrize(
    "steps, fault",
    [
        (lambda g, x: g.add("Tanh", x), r"'tanh1' \(Tanh\): the gateware has no such"),
        (lambda g, x: g.add("Relu", x, domain="other"), r"\(other.Relu\)"),
        (lambda g, x: g.add("Add", x, g.add("RandomNormal", shape=[1])), r"\(RandomNormal\): the"),
        (lambda g, x: g.add("Concat", x, x, axis=1), r"\(Concat\)"),
        (lambda g, x: g.add("Mul", x, x), "both its inputs"),
        (lambda g, x: g.add("Div", 1.0, x), "or over one"),
        (lambda g, x: g.add("Div", x, 0.0), "NaN or infinite"),
        (lambda g, x: g.add("Mul", x, np.where(np.eye(5, 6), np.nan, 1)), "NaN or infinite"),
        (lambda g, x: g.add("Conv", x, np.full((2, 2, 1, 1), np.nan)), "'conv1'.*NaN"),
        (lambda g, x: g.add("Clip", x, np.nan), "NaN"),
        (lambda g, x: g.add("Conv", x, x), "must be fixed"),
        (lambda g, x: g.add("Conv", x, np.ones((2, 3, 1, 1))), "malformed"),
        (lambda g, x: g.add("Conv", x, np.ones((2, 2, 7, 1))), "does not fit"),
        (lambda g, x: g.add("MaxPool", x, kernel_shape=[1, 1], strides=[0, 1]), "out of range"),
        (lambda g, x: g.add("MaxPool", x, kernel_shape=[1, 1], pads=[1] * 4), "nothing but pad"),
        (lambda g, x: g.add("Relu", g.add("Sigmoid", x)), "follows a Sigmoid"),
        (lambda g, x: g.add("Softmax", x, axis=1), "all of the scores"),
        (lambda g, x: g.add("Pad", x, [0, 0, 1, 1] * 2, mode="reflect"), "only padding with zeros"),
        (lambda g, x: g.add("Pad", x, [0, 0, 1, 1] * 2, 1.0), "only padding with zeros"),
        (lambda g, x: largest(g, g.add("Pad", x, [0, 1, 0, 0] * 2)), "channels are padded"),
        (lambda g, x: g.add("Add", padded(g, x), 1.0), "follows a Pad"),
        (lambda g, x: g.add("ReduceMean", x, [1]), "over channels"),
        (lambda g, x: largest(g, g.add("Reshape", x, [1, 2, 6, 5])), "another picture"),
        (lambda g, x: g.add("Add", x, g.add("GlobalMaxPool", x)), "only like tensors"),
        (lambda g, x: g.add("MatMul", x, np.ones((6, 2))), "other than the channels"),
        (lambda g, x: largest(g, g.add("Add", x, np.eye(5, 6))), "within a channel"),
        (lambda g, x: g.add("Dropout", x, 0.5, True), "training mode"),
        (lambda g, x: g.add("Cast", x, to=onnx.TensorProto.INT8), "unquantised"),
        (lambda g, x: g.add("Relu", "lost"), "no earlier node"),
        (lambda g, x: x, "not a score for each label"),
        (lambda g, x: g.add("GlobalMaxPool", x, odd=1), "onnxruntime cannot run it"),
        (lambda g, x: g.add("ConstantOfShape", [1 << 20] * 2), "computed constants"),
        (lambda g, x: g.add("Expand", 1.0, [1 << 20] * 2), "computed constants"),
        (lambda g, x: g.add("Add", np.ones((1 << 14, 1)), np.ones(1 << 14)), "computed constants"),
        (lambda g, x: g.add("Gather", np.ones((1, 1 << 14)), [0] * (1 << 14)), "computed const"),
        (lambda g, x: g.add("Pad", x, [0, 0, 1 << 62, 1 << 62] * 2), "values in one tensor"),
        (lambda g, x: g.add("Conv", x, np.ones((2, 2, 1, 1)), pads=[1 << 20] * 4), "in one tensor"),
        (lambda g, x: g.add("MatMul", x, g.add("Expand", 1.0, [6, 6 << 20])), "weights are too"),
    ],
)
def test_what_cannot_run_is_refused_by_name(steps, fault):
    graph = Graph(PICTURE)
    output = steps(graph, convolved(graph))
    with pytest.raises(SynloomError, match=f"^model: .*{fault}"):
        read(graph.model(output))


@pytest.mark.parametrize(
    "step", [("Reshape", [1, -1]), ("Transpose",), ("ReduceMean", [0]), ("Pad", [1, 0, 0, 0])]
)
def test_the_samples_of_a_batch_stay_apart(step):
    graph = Graph([4], batch=4)
    graph.add(step[0], graph.add("MatMul", "x", np.eye(4)), *step[1:])
    with pytest.raises(SynloomError, match="mixes the samples"):
        read(graph.model())


@pytest.mark.parametrize(
    "change, fault",
    [
        (lambda g: g.input.add(name="y"), "2 inputs"),
        (lambda g: g.output.add(name="x"), "one output"),
        (lambda g: g.input[0].type.tensor_type.shape.dim[2].Clear(), r"\(\?, 2, \?, 6\)"),
        (lambda g: setattr(g.input[0].type.tensor_type, "elem_type", 2), "32-bit floats"),
        (lambda g: setattr(g.initializer[0], "raw_data", b"1234"), "'c0' is damaged"),
    ],
)
def test_a_graph_of_another_form_is_refused(change, fault):
    graph = Graph(PICTURE)
    change((model := scored(graph, convolved(graph))).graph)
    with pytest.raises(SynloomError, match=fault):
        read(model)


@pytest.mark.parametrize("what", LIMITS)
def test_every_limit_is_held(what, monkeypatch, tmp_path):
    graph = Graph(PICTURE)
    onnx.save(scored(graph, graph.add("Relu", convolved(graph))), tmp_path / "m.onnx")
    monkeypatch.setitem(LIMITS, what, 1)
    with pytest.raises(SynloomError, match=f"over 1 {what} are too many"):
        read_network(tmp_path / "m.onnx")


def test_a_misreading_is_caught(monkeypatch):
    graph = Graph(PICTURE)
    model = scored(graph, graph.add("Relu", convolved(graph)))
    monkeypatch.setitem(OPERATORS, "Relu", OPERATORS["Identity"])
    with pytest.raises(SynloomError, match="read it differently"):
        read(model)


@pytest.fixture
def outside(tmp_path):
    """A model whose weights are in a file beside it."""
    (tmp_path / "folder").mkdir()
    path, keys = tmp_path / "folder/m.onnx", {"size_threshold": 0, "convert_attribute": True}
    onnx.save(random_model(1), path, save_as_external_data=True, location="m.data", **keys)
    return path


def test_external_data_is_taken_in(outside, tmp_path):
    (tmp_path / "whole.onnx").write_bytes(network_bytes(outside))
    outside.with_suffix(".data").unlink()
    assert onnx.load(tmp_path / "whole.onnx") == random_model(1)
    assert network_bytes(tmp_path / "whole.onnx") == (tmp_path / "whole.onnx").read_bytes()
    with pytest.raises(SynloomError, match=r"'m\.data', which is missing"):
        read_network(outside)


@pytest.mark.parametrize("location", ["../m.data", "{}/m.data", "link", "up/m.data"])
def test_external_data_stays_in_the_folder(outside, tmp_path, location):
    outside.with_suffix(".data").rename(tmp_path / "m.data")
    (outside.parent / "link").symlink_to(tmp_path / "m.data")
    (outside.parent / "up").symlink_to(tmp_path)
    model = onnx.load(outside, load_external_data=False)
    constants = [node.attribute[0].t for node in model.graph.node if node.op_type == "Constant"]
    for tensor in *model.graph.initializer, *constants:
        tensor.external_data[0].value = location.format(tmp_path)
    outside.write_bytes(model.SerializeToString())
    with pytest.raises(SynloomError, match="outside the model's folder"):
        read_network(outside)


def test_cut_and_large_files_are_refused(outside):
    outside.with_suffix(".data").write_bytes(b"cut")
    with pytest.raises(SynloomError, match="cut short"):
        read_network(outside)
    with outside.open("ab") as file:
        file.truncate(257 << 20)
    with pytest.raises(SynloomError, match="over 256 MB"):
        read_network(outside)


@pytest.mark.parametrize(
    "content, fault",
    [(b"", "cut short"), (b"PK\x03\x04", "an archive"), (pickle.dumps({}), "a pickle")],
)
def test_other_formats_are_named(tmp_path, content, fault):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(SynloomError, match=f"no ONNX model, but {fault}"):
        read_network(tmp_path / "m.onnx")


def test_a_damaged_file_is_read_or_refused(tmp_path):
    content, rng, refused = random_model(2).SerializeToString(), np.random.default_rng(0), 0
    for trial in range(200):
        damaged = bytearray(content[: rng.integers(len(content))] if trial < 20 else content)
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        (tmp_path / "m.onnx").write_bytes(damaged)
        try:
            read_network(tmp_path / "m.onnx")
        except SynloomError:
            refused += 1
    assert refused > 50
