"""Inputs that nothing was tuned on. A ``scale`` of 1 is the usual size of a job."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import synloom
from synloom.host.api import load_job
from synloom.host.engines.cellular.pixels import Pixels
from synloom.host.engines.cellular.samples import add_noise, cut, photograph
from synloom.host.engines.loading import load_experiment

NAMES = "train_x", "train_y", "test_x", "test_y"


@dataclass
class Workload:
    """An experiment's ``keys`` and its data; ``work`` counts training samples, trials or pixels."""

    keys: dict
    work: int
    file: Path
    data: object
    estimator: object = None


def saved(arrays, folder):
    np.savez(folder / "data.npz", **dict(zip(NAMES, arrays, strict=True)))
    return folder / "data.npz", arrays


def fashion(scale):
    """Fashion-MNIST without its border; more samples than it has are shifted copies."""
    data = load_job("mnist-perceptron", "fashion-mnist").data
    count, pictures = round(60_000 * scale), data.train_x.reshape(-1, 28, 28)
    shifts = [(1, 1), *np.ndindex(3, 3)][: -(-count // 60_000)]
    x = np.concatenate([pictures[:count, i : i + 26, j : j + 26] for i, j in shifts])
    tested = data.test_x.reshape(-1, 28, 28)[: count // 6, 1:27, 1:27].copy()
    return x, np.resize(data.train_y, count), tested, data.test_y[: count // 6]


def binary(scale, folder):
    # Left to itself it may choose a dearer coding at one size than at another.
    arrays, keys = fashion(scale), {"training.epochs": 1, "inputs.coding": "fixed"}
    estimator = synloom.BinaryClassifier(picture=(26, 26), overrides=keys)
    return Workload(keys, len(arrays[0]), *saved(arrays, folder), estimator)


def pulse(scale, folder):
    """As a table, which is all that the estimator can know of it."""
    x, y, tested, answers = fashion(scale)
    arrays = x.reshape(len(x), -1), y, tested.reshape(len(tested), -1), answers
    keys = {"training.epochs": 1, "network.hidden": [64], "device.source": "epiram"}
    estimator = synloom.PulseClassifier(64, epochs=1, device="epiram")
    return Workload(keys, len(arrays[0]), *saved(arrays, folder), estimator)


def with_keys(keys):
    """`pulse` under other keys."""

    def make(scale, folder):
        load = pulse(scale, folder)
        load.estimator.set_params(overrides=keys)
        return replace(load, keys=load.keys | keys)

    return make


def convolutions(scale, folder):
    """A tenth of the others' samples, since each takes far more work."""
    arrays = fashion(scale / 10)
    keys = load_experiment("mnist-cnn").given()["network"]
    keys = {f"network.{key}": value for key, value in keys.items()} | {"training.epochs": 1}
    return Workload(keys | {"device.source": "epiram"}, len(arrays[0]), *saved(arrays, folder))


def node(scale, folder):
    arrays = fashion(scale / 10)
    keys = {"rule": "node", "network.pool": 2, "network.hidden": 16, "training.epochs": 1}
    return Workload(keys, len(arrays[0]), *saved(arrays, folder))


def graph(scale, folder):
    """Random weights in three convolutions and a dense layer, on as many test samples as the
    others train on."""
    random, nodes, weights, depth = np.random.default_rng(0), [], [], 1
    for n, (channels, kernel) in enumerate([(12, 3), (20, 3), (28, 3), (10, 2)]):
        values = random.normal(0, (2 / depth) ** 0.5 / kernel, (channels, depth, kernel, kernel))
        weights.append(numpy_helper.from_array(values.astype(np.float32), f"w{n}"))
        nodes.append(helper.make_node("Conv", [f"x{n}", f"w{n}"], [f"z{n}"], strides=[2, 2]))
        nodes.append(helper.make_node("Relu" if n < 3 else "Flatten", [f"z{n}"], [f"x{n + 1}"]))
        depth = channels
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x0", ["n", 1, 26, 26]), ("x4", ["n", 10]))
    ]
    model = helper.make_graph(nodes, "network", *ends, weights)
    model = helper.make_model(model, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (path := folder / "network.onnx").write_bytes(model.SerializeToString())
    keys = {"model.source": str(path), "data.checks": False, "device.source": "pcm"}
    keys |= {"after": "1s,1y", "readout.adc_bits": 8, "array.wire_ohms": 1}
    x, y, first, labels = fashion(scale)
    return Workload(keys, len(x), *saved((first, labels, x, y), folder))


def perturb(scale, folder):
    from sklearn.datasets import load_wine

    (x, y), trials = load_wine(return_X_y=True), max(round(200 * scale), 1)
    keys = {"training.trials": trials, "training.loops": 4, "network.hidden": 5, "data.folds": 1}
    estimator = synloom.PerturbClassifier(5, trials=trials, loops=4)
    return Workload(keys, trials, *saved((x[::2], y[::2], x[1::2], y[1::2]), folder), estimator)


def cellular(scale, folder):
    rows, columns = (round(side * scale**0.5) for side in (1080, 1920))
    clean = Pixels(cut(photograph("flower"), rows, columns), 255)
    noisy = add_noise(clean, "gaussian", 0.06, 1).array
    Image.fromarray(noisy).save(folder / "picture.tif")
    keys = {"program.source": "gaussian", "noise.kind": "none"}
    return Workload(keys, noisy.size, folder / "picture.tif", noisy)


WORKLOADS = {make.__name__: make for make in (binary, pulse, graph, perturb, cellular)}
FEATURES = {
    "pulse physical": with_keys({"readout.adc_bits": 6, "array.wire_ohms": 0.5}),
    "pulse mixed-precision": with_keys({"training.algorithm": "mixed-precision"}),
    "pulse tiki-taka": with_keys({"training.algorithm": "tiki-taka"}),
    "pulse convolutions": convolutions,
    "perturb node": node,
}
"""These are timed on the golden model alone. Each name starts with its engine."""


def fit(scale, folder):
    """Cycles of 100 pulses each way, in one column."""
    share = np.linspace(0, 1, 101)[1:]
    cycle = np.concatenate([46 - 44 * np.exp(-2 * share), 1 + 39 * np.exp(-3 * share)])
    reads = np.tile(cycle, round(500 * scale))
    reads += np.random.default_rng(0).normal(0, 0.1, len(reads))
    np.savetxt(path := folder / "reads.csv", reads, "%.3f", header="G (uS)", comments="")
    return len(reads), ["device", "fit", path, "--out", folder / "device.toml", "--overwrite"]


def table(scale, folder):
    x, y, *_ = fashion(scale)
    rows = np.column_stack([x[:, 2::4, 2::4].reshape(len(x), -1) / 7, y])
    names = ",".join([*(f"sensor {n}" for n in range(36)), "label"])
    np.savetxt(path := folder / "table.csv", rows, "%.4g", ",", header=names, comments="")
    return len(x), ["run", "digits-pulse", "--data", path, "--epochs", "1"]


def assess(scale, folder):
    x, y, tested, answers = fashion(scale / 20)
    path, _ = saved((x[:, ::3, ::3], y, tested[:, ::3, ::3], answers), folder)
    options = ["--seeds", "3", "--workers", "1", "--out", folder / "report", "--overwrite"]
    return len(x), ["device", "assess", "pcmo", "--data", path, *options]


def _trained(scale, folder):
    load = pulse(scale, folder)
    experiment, run = {"engine": "pulse"}, folder / "run"
    synloom.run(experiment, load.data, overrides=load.keys, out=run, overwrite=True)
    return load, run


def predict(scale, folder):
    load, run = _trained(scale, folder)
    np.save(path := folder / "new.npy", load.data[0])
    return load.work, ["predict", run, path, "--out", folder / "labels.csv", "--overwrite"]


def export(scale, folder):
    load, run = _trained(scale, folder)
    return len(load.data[2]), ["export", run, "--out", folder / "export", "--overwrite"]


COMMANDS = {make.__name__: make for make in (fit, table, assess, predict, export)}
"""Each gives its count of rows or samples, and a command line."""
