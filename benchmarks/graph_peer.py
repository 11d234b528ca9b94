"""Imported networks on phase-change memory, here and in aihwkit. The models are in $SYNLOOM_DATA.

python benchmarks/graph_peer.py PYTHON_WITH_AIHWKIT [conductances] [accuracy] [speed]
"""

import json
import os
import pickle
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
from children import command_line, peer

from synloom.host.api import load_job
from synloom.host.cli.console import print_table
from synloom.host.engines.graph.job import GraphJob
from synloom.host.engines.graph.programming import program
from synloom.host.runs.runner import begin, run_job
from synloom.host.runs.targets import open_target

MODELS = Path(os.environ["SYNLOOM_DATA"], "models")
TIMES, SEEDS = (1, 365 * 86_400), 5
RESNET = {"data.mean": [0.485, 0.456, 0.406], "data.deviation": [0.229, 0.224, 0.225]}
RESNET |= {"device.source": "pcm", "after": 1, "readout.adc_bits": 8, "array.wire_ohms": 0.35}


def theirs(task, job=None, **problem):
    if job:
        samples = job.imported.samples
        problem["layers"] = [
            {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in asdict(layer).items()}
            | {"kind": type(layer).__name__}
            for layer in samples.network.layers
        ]
        problem |= {"x": samples.inputs(samples.test_x).tobytes(), "y": samples.test_y.tolist()}
        problem |= {"size": job.shape.size, "rows": job.experiment.array.rows}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problem.pickle")
        path.write_bytes(pickle.dumps(problem | {"task": task, "times": TIMES}))
        return peer(sys.argv[1], "aihwkit_inference.py", path)


def conductances():
    yield "target", "seconds", "mean, µS", "aihwkit", "σ, µS", "aihwkit"
    job, targets, count = load_job("digits-onnx", device="pcm"), (0, 0.05, 0.25, 0.5, 1), 200_000
    there = theirs("conductances", targets=targets, devices=count)
    for target, figures in zip(targets, there, strict=True):
        devices = program(job.tiles.cells, np.full(count, float(target)), job.experiment)
        for seconds, (mean, sigma) in zip(TIMES, figures, strict=True):
            g = 25 * devices.conductances(seconds)[:, 0]
            yield target, seconds, *(f"{x:.4f}" for x in (g.mean(), mean, g.std(), sigma))


def accuracy():
    """With no read noise or ADC on either side, since their forms differ."""
    keys = {"after": TIMES, "device.read_noise_floor_share": 0}
    job = load_job(MODELS / "mnist_cnn.onnx", "mnist", keys, device="pcm")
    jobs = (GraphJob(job.experiment.with_keys({"seed": n}), job.imported) for n in range(SEEDS))
    runs = [run_job(each, open_target(each, "golden")) for each in jobs]
    here = [[row["accuracy"] for row in run.history] for run in runs]
    there = np.reshape(theirs("accuracy", job, seeds=SEEDS), (SEEDS, -1))
    yield "mnist_cnn, % after seconds", "Synloom", "aihwkit"
    for seconds, *sides in zip(TIMES, np.transpose(here), there.T, strict=True):
        yield seconds, *(f"{100 * x.mean():.2f} ± {100 * x.std(ddof=1):.2f}" for x in sides)


def speed():
    """Here the hundred pictures come ten times over, since a batch is 64."""
    model, data = MODELS / "resnet14_cifar10.onnx", MODELS / "cifar10_test100.npz"
    start = time.process_time()
    job = load_job(model, data, RESNET)
    session = begin(job, open_target(job, "golden"))
    prepared = time.process_time() - start
    rates = []
    for copies in 1, 1, 10:
        start, x = time.process_time(), np.tile(job.data.test_x, (copies, 1))
        labels = job.classify(session, x)["label"]
        rates.append(len(x) / (time.process_time() - start))
    yield "ResNet-14", "pictures a CPU-second", "accuracy", "Synloom over it: 100 pictures", "1,000"
    score = np.mean(labels == np.tile(job.data.test_y, 10))
    yield "Synloom", f"{rates[1]:,.0f} of 100, {rates[2]:,.0f} of 1,000", f"{score:.0%}", "", ""
    for kind, (rate, score) in theirs("speed", job, adc_bits=8).items():
        ratios = (f"{own / rate:.1f}×" for own in rates[1:])
        yield f"aihwkit's {kind} tile", f"{rate:,.0f}", f"{score:.0%}", *ratios
    keys = (f"--set={key}={json.dumps(value)}" for key, value in RESNET.items())
    seconds, megabytes = command_line("run", model, "--data", data, *keys)
    yield (
        "preparing",
        f"{prepared:.1f} s",
        "the whole command",
        f"{seconds:.1f} s",
        f"{megabytes:.0f} MB",
    )


if __name__ == "__main__":
    for table in conductances, accuracy, speed:
        if table.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print_table(table())
