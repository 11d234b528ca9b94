"""Mixed precision, Tiki-Taka and trained convolutions: accuracy, speed and core rates.

    python benchmarks/pulse_algorithms.py accuracy [convolutions] [cycles] [devices] [speed]
        [--peer PYTHON_WITH_AIHWKIT] [--keep FOLDER] [--seeds N]

`devices` and `speed` need the peer. Tuning it takes an hour, so `--keep` holds its answers.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

import synloom
from synloom.host.api import load_job
from synloom.host.cli.console import print_table
from synloom.host.runs.runner import begin, checkpoint
from synloom.host.runs.targets import open_target
from synloom.sim_models.pulse.device import NORMAL_QUANTILES, PulseDevice
from synloom.sim_models.randomness import sample_order

PRESETS = {"mixed-precision": "mnist-mixed", "tiki-taka": "mnist-tiki-taka"}
NOISY = {"device.read_noise_share": 0.01, "readout.adc_bits": 8}
PEER_EPOCHS, SAMPLED = 6, 200


@cache
def mnist():
    return load_job("mnist-mlp").data


def percent(preset, keys, **options):
    seeds = range(1, ARGUMENTS.seeds + 1)
    data = None if preset == "fashion-cnn" else mnist()
    runs = [synloom.run(preset, data, overrides=keys, seed=seed, **options) for seed in seeds]
    return ", ".join(f"{100 * run.figures['accuracy']:.2f}" for run in runs)


@cache
def peer(task):
    with tempfile.TemporaryDirectory() as folder:
        kept = Path(
            ARGUMENTS.keep if ARGUMENTS.keep and task != "speed" else folder, f"{task}.json"
        )
        if not kept.exists():
            names, path = ("train_x", "train_y", "test_x", "test_y"), Path(folder, "mnist.npz")
            np.savez(path, **{name: getattr(mnist(), name) for name in names})
            command = [
                ARGUMENTS.peer,
                Path(__file__).with_name("aihwkit_algorithms.py"),
                path,
                task,
            ]
            environment = os.environ | {"OMP_NUM_THREADS": "1"}
            kept.write_bytes(subprocess.check_output(command, env=environment))
        return json.loads(kept.read_text().splitlines()[-1])


def fitted(name):
    table = peer("tables")[name]
    means, sigmas = np.array(table["means"]), np.array(table["sigmas"])
    return PulseDevice(
        name,
        "aihwkit's preset",
        means[..., None] + sigmas[..., None] * NORMAL_QUANTILES,
        *(round(1 / abs(branch.mean())) for branch in means),
        read_noise_floor_share=0.0,
        variation_share=table["variation"],
        apparent_write_noise_share=table["passing_noise"],
    )


def accuracy():
    yield "asymmetric, by seed", "gated", "plain"
    error = {"training.reference_error_share": 0.05}
    for title, preset, keys in (
        ("pulses", "mnist-mixed", {"training.algorithm": "pulses"}),
        ("mixed precision", "mnist-mixed", {}),
        ("Tiki-Taka", "mnist-tiki-taka", {}),
        ("Tiki-Taka, reference off by 5%", "mnist-tiki-taka", error),
    ):
        yield title, *(percent(preset, keys | {"training.rule": r}) for r in ("gated", "plain"))


def convolutions():
    yield "ideal device", "by seed"
    for preset in ARGUMENTS.presets or ("mnist-cnn", "fashion-cnn"):
        yield preset, percent(preset, {})


def devices():
    yield "device", *(f"{name}: {side}" for name in PRESETS for side in ("here", "aihwkit"))
    theirs = peer("accuracy")
    for name in theirs["tiki-taka"]:
        cells = []
        for algorithm, preset in PRESETS.items():
            cells.append(percent(preset, {}, device=fitted(name), epochs=PEER_EPOCHS))
            cells.append(f"{100 * theirs[algorithm][name]['accuracy']:.2f}")
        yield name, *cells


def speed():
    yield "the first samples of a run", "a CPU-second: here", "aihwkit", "ratio", "accuracies"
    for title, (count, other, accuracy) in peer("speed").items():
        name, device = title.split()
        keys = NOISY | {"training.rule": "plain", "training.scheme": "reference"}
        job = load_job(PRESETS.get(name, "mnist-cnn"), mnist(), keys, device=fitted(device))
        session = begin(job, open_target(job, "golden"))
        job.begin_training(session, 0)
        samples = {key: values[:count] for key, values in job.training_set.items()}
        session.machine.prepare(samples, session.progress)
        start = time.process_time()
        session.train(samples, job.shuffle(0))
        rate = count / (time.process_time() - start)
        both = f"{job.test(session, session.read('conductances'), True):.1%}, {accuracy:.1%}"
        yield title, f"{rate:,.0f}", f"{other:,.0f}", f"{rate / other:.1f}", both


def cycles():
    """The gateware trains on some samples from the middle of each of the golden model's epochs."""
    yield "cycles a sample on the ULX3S", "test", "training, by epoch", "mean"
    for preset in ARGUMENTS.presets or (*PRESETS.values(), "mnist-cnn"):
        job, means = load_job(preset, mnist()), []
        golden = begin(job, open_target(job, "golden"))
        with closing(open_target(job, "rtl", board="ulx3s-85f")) as machine:
            for stage in range(job.stages):
                order = sample_order(len(job.data.train_y), job.shuffle(stage))
                first, second = (
                    {name: x[half] for name, x in job.training_set.items()}
                    for half in np.array_split(order, 2)
                )
                job.begin_training(golden, stage)
                golden.train(first, None)
                rtl = begin(job, machine, point=checkpoint(job, golden, []))
                rtl.train({name: x[:SAMPLED] for name, x in second.items()}, None)
                means.append(rtl.totals["train_cycles"] / SAMPLED)
                golden.train(second, None)
            job.classify(rtl, job.test_inputs[:SAMPLED])
        test, each = rtl.totals["test_cycles"] / SAMPLED, " ".join(f"{n:.0f}" for n in means)
        yield preset, f"{test:,.0f}", each, f"{np.mean(means):,.0f}"


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, convolutions, devices, speed, cycles)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--peer")
    parser.add_argument("--keep")
    parser.add_argument("--presets", nargs="+")
    ARGUMENTS = parser.parse_args()
    for chosen in ARGUMENTS.tables:
        print_table(tables[chosen]())
        print(flush=True)
