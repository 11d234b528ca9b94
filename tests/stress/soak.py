"""Check RTL against the golden model on random shapes, builds, devices, settings and data."""

import argparse
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from onnx_graphs import random_model
from synloom.host.api import load_job
from synloom.host.networks import read_network
from synloom.host.runs.runner import check_job
from synloom.sim_models.errors import GatewareError
from synloom.testbench.compiled import CompiledDriver
from synloom.testbench.twin import DifferenceError

from .differential import cut_short, differential

POWERS = [1, 2, 4, 8, 16]


def labelled(rng, count, picture):
    """Sparse and dense rows, with an all-zero one, an all-full one and a repeat among them."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    size = (rng.randint(3, 9), rng.randint(3, 9)) if picture else (rng.choice([1, 2, 7, 13, 33]),)
    x = numbers.integers(0, 256, (count, *size), np.uint8)
    x *= numbers.random(x.shape) < rng.choice([0.1, 0.5, 1])
    x[0], x[1], x[2] = 0, 255, x[3]
    y = np.arange(count) % rng.choice([2, 3, 5, 7])
    return x, y, x, y


def cell_faults(rng):
    faults = {"stuck": rng.random() / 4, "failed_writes": rng.random() / 2, "on_off": 4.0}
    noise = {f"{key}_share": rng.random() / 3 for key in ("on_spread", "off_spread", "read_noise")}
    return rng.choice([{}, faults | {"read_noise_floor_share": 0}, faults | noise])


def paper(rng, count, folder):
    network = {
        "buckets": [rng.randint(1, 9) for _ in range(rng.randint(1, 3))],
        "input_bits": rng.choice([1, 2, 4, 8]),
        "hidden_bits": rng.randint(1, 8),
        "negative_array": rng.random() < 0.7,
        "scores": rng.choice(["neuron", "raw"]),
    }
    return {
        "engine": "binary",
        "rule": "paper",
        "network": network,
        "training": {
            "gamma": rng.choice([0.05, 0.5, 1]),
            "initial": rng.choice(["zero", "random"]),
        },
        "device": cell_faults(rng),
        "build": {key: rng.choice(POWERS) for key in ("lanes", "hidden_lanes", "compare_lanes")},
    }, labelled(rng, count, picture=False)


def windowed(rng, count, folder):
    banks = rng.choice([1, 2, 4])
    network = {"banks": banks, "rows": banks * rng.choice([2, 4]), "bucket": rng.choice([1, 2, 8])}
    return {
        "engine": "binary",
        "rule": "windowed",
        "network": network,
        "training": {"epochs": 2, "gamma": rng.choice([0.25, 1])},
        "device": cell_faults(rng),
        "build": {"lanes": rng.choice([1, 2, 4]), "label_lanes": rng.randint(1, 7)},
    }, labelled(rng, count, picture=rng.random() < 0.6)


def pulse(rng, count, folder):
    shares = [
        "write_noise_share",
        "read_noise_share",
        "variation_share",
        "stuck_share",
        "drift_share",
        "g_min_variation_share",
        "g_max_variation_share",
        "apparent_write_noise_share",
    ]
    device = {key: rng.random() / 10 for key in shares if rng.random() < 0.5}
    training = {
        "epochs": 2,
        "rule": rng.choice(["gated", "plain"]),
        "scheme": rng.choice(["refresh", "push-pull", "reference"]),
        "learning_rate": rng.choice([0.5, 1, 4]),
    }
    hidden = [rng.randint(1, 13) for _ in range(rng.randint(0, 2))]
    return {
        "engine": "pulse",
        "network": {"hidden": hidden, "bias": rng.random() < 0.7},
        "training": training,
        "device": device | {"source": rng.choice(["ideal", "pcmo", "ag-a-si"]), "g_max": 1e-4},
        "array": {"rows": rng.choice([3, 8, 256]), "wire_ohms": rng.choice([0, 20])},
        "readout": {"adc_bits": rng.choice([None, 4, 8]), "compensate_drift": rng.random() < 0.3},
        "build": {"lanes": rng.choice([1, 2, 4, 8]), "overlap": rng.random() < 0.5},
    }, labelled(rng, count, picture=False)


def pulse_algorithms(rng, count, folder):
    """The same, under any algorithm, and half of the time behind convolutions."""
    experiment, data = pulse(rng, count, folder)
    training = experiment["training"]
    training["algorithm"] = rng.choice(["pulses", "mixed-precision", "tiki-taka"])
    training["substeps"] = rng.choice([1, 2, 5])
    if training["algorithm"] == "tiki-taka":
        training |= {"scheme": "reference", "chop_readings": rng.choice([1, 1, 64])}
        training["reference_error_share"] = rng.choice([0, 0.05])
    if training["algorithm"] != "pulses" and rng.random() < 0.5:
        return experiment, data
    data = labelled(rng, max(count // 8, 8), picture=True)
    side, network = min(data[0].shape[1:]), {"convolutions": [], "kernel": [], "pool": []}
    for _ in range(rng.randint(1, 2)):
        kernel = rng.randint(1, min(side, 3))
        pool = rng.randint(1, min(side - kernel + 1, 3))
        side = (side - kernel + 1) // pool
        for key, value in zip(network, (rng.randint(1, 5), kernel, pool), strict=True):
            network[key].append(value)
    experiment["network"] |= network
    experiment["build"]["copies"] = rng.randint(1, 3)
    return experiment, data


def perturb(rng, count, folder):
    return {
        "engine": "perturb",
        "rule": rng.choice(["adaptive", "paper"]),
        "data": {"source": rng.choice(["xor", "parity3"])},
        "network": {"hidden": rng.randint(1, 5)},
        "device": {"cv": rng.choice([0, 0.1, 0.3]), "variation": rng.choice([0, 0.05])},
        "training": {"trials": 1 + count // 20, "loops": rng.randint(1, 12)},
        "build": {"cores": rng.randint(1, 2)},
    }, None


def node(rng, count, folder):
    return {
        "engine": "perturb",
        "rule": "node",
        "network": {"hidden": rng.randint(1, 6), "level_bits": rng.randint(6, 10)},
        "training": {"epochs": 2, "output_rate": 0.2, "hidden_rate": rng.choice([0.05, 0.3])},
        "device": {"cv": rng.random() / 3, "variation": rng.choice([0, 0.2])},
    }, labelled(rng, count, picture=False)


def cellular(rng, count, folder):
    size = (rng.choice([1, 2, 1 + count // 4]), rng.choice([1, 2, 23, 71]))
    pixels = np.random.default_rng(rng.getrandbits(32)).integers(0, 256, size, np.uint8)
    Image.fromarray(pixels).save(folder / "picture.png")
    return {
        "engine": "cellular",
        "data": {"source": str(folder / "picture.png")},
        "program": {"source": rng.choice(["impulse", "smooth", "binary", "edge", "dilate"])},
        "network": {"length": rng.choice([32, 100, 255])},
        "build": {"stages": rng.randint(1, 3), "line": 64},
    }, None


def graph(rng, count, folder):
    onnx.save(random_model(rng.getrandbits(16)), path := folder / "model.onnx")
    sizes = read_network(path).sizes
    x = np.random.default_rng(rng.getrandbits(32)).random((4 + count // 40, *sizes[0]), np.float32)
    source = rng.choice(["ideal", "pcm", "reram", "epiram"])
    return {
        "engine": "graph",
        "model": {"source": str(path)},
        "data": {"checks": False, "channels": "last"},
        "after": [1, 1e5] if source in ("pcm", "reram") else [],
        "device": {"source": source, "g_max": 1e-4, "stuck_share": rng.choice([0, 0.05])},
        "array": {"rows": rng.choice([3, 8, 20, 256]), "wire_ohms": rng.choice([0, 20])},
        "readout": {"adc_bits": rng.choice([None, 4, 8])},
        "build": {"lanes": rng.randint(1, 9), "rows": rng.choice([1, 2, 4, 8])},
    }, (x, np.arange(len(x)) % sizes[-1][2])


KINDS = [paper, windowed, pulse, perturb, cellular, node, graph, pulse_algorithms]


def random_job(number, count, folder):
    """Case ``number`` alone decides the shape."""
    experiment, data = KINDS[number % len(KINDS)](random.Random(number), count, folder)
    return load_job(experiment, data, seed=number)


def check_case(number, count):
    """A whole experiment after a reset in mid-command, then arbitrary state; all under stalls.

    Gives the experiment's working cycles.
    """
    with tempfile.TemporaryDirectory() as folder:
        job = random_job(number, count, Path(folder))
        design = job.design()
        with closing(CompiledDriver.of(design, stall_seed=number + 1)) as driver:
            cut_short(design, driver, number)
            verdict = check_job(job, driver)
            if verdict.difference:
                raise verdict.difference
            cut_short(design, driver, number + 1)
            differential(design, driver, number, 8)
    return sum(verdict.figures.get(f"{phase}_cycles", 0) for phase in ("train", "test"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, default=200, help="at least this many")
    parser.add_argument("--cycles", type=float, default=1e9, help="at least this many in all")
    parser.add_argument("--first", type=int, default=0, help="the first case's number")
    parser.add_argument("--samples", type=int, default=8000)
    arguments = parser.parse_args()
    shapes = cycles = failures = 0
    while shapes < arguments.shapes or cycles < arguments.cycles:
        number, outcome = arguments.first + shapes, "match"
        try:
            cycles += check_case(number, arguments.samples)
        except (DifferenceError, GatewareError) as error:
            failures, outcome = failures + 1, error
        shapes += 1
        print(f"case {number}: {outcome}; {cycles:,} cycles so far", flush=True)
    print(f"{shapes} shapes, {cycles:,} cycles, {failures} mismatches")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
