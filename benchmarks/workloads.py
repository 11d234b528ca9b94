"""Inputs that nothing was tuned on. A ``scale`` of 1 is the usual size of a job."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import synloom
from synloom.host.api import load_job
from synloom.host.engines.cellular.pixels import Pixels
from synloom.host.engines.cellular.samples import add_noise, cut, photograph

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


WORKLOADS = {make.__name__: make for make in (binary, pulse, perturb, cellular)}
