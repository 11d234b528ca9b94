"""An epoch of MNIST on 784-100-10, here and in aihwkit, with the same tables, rule and rates.

python benchmarks/pulse_peer.py PYTHON_WITH_AIHWKIT [accuracy] [speed] [wires]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import synloom
from synloom.host.api import load_job
from synloom.host.cli.console import print_table
from synloom.host.engines.pulse.tuning import UNIT_GAIN_SHIFT
from synloom.host.runs.runner import begin
from synloom.host.runs.targets import open_target
from synloom.sim_models.pulse.device import NORMAL_QUANTILES, PulseDevice
from synloom.sim_models.pulse.formats import TOP

# Pulses, ν up, ν down, and write noise as a share of the step, which is the form that aihwkit has.
DEVICES = [
    (500, 0, 0, 0),
    (200, 1, 1, 0.3),
    (100, 1.4, 1.4, 0.3),
    (64, 2, 3, 1),
    (150, 3.5, 4.5, 0.3),
    (50, 5, 7, 0.5),
]
NOISY = {"device.read_noise_share": 0.01, "device.variation_share": 0.3, "readout.adc_bits": 8}
SEEDS = (1, 2, 3)
DATA = load_job("mnist-mlp").data


def job_for(parameters, scheme, seed, keys):
    device = PulseDevice.from_parameters(*parameters[:3], read_noise_floor_share=0.0)
    steps = device.mean_steps[..., None] * (1 + parameters[3] * NORMAL_QUANTILES)
    keys = {"training.rule": "plain", "training.scheme": scheme} | keys
    return load_job("mnist-mlp", DATA, keys, device=replace(device, steps=steps), seed=seed)


def ours(job):
    session = begin(job, open_target(job, "golden"))
    job.begin_training(session, 0)
    session.machine.prepare(job.training_set, session.progress)
    start = time.process_time()
    session.train(job.training_set, job.shuffle(0))
    rate = len(DATA.train_y) / (time.process_time() - start)
    labels = job.classify(session, job.test_inputs)["label"]
    return {"samples_per_second": rate, "accuracy": np.mean(labels == DATA.test_y)}


def theirs(job, write_noise):
    pair, tuning = job.experiment.training.scheme == "push-pull", job.tuning
    layers = job.shape.split(begin(job, open_target(job, "golden")).read("conductances") / TOP)
    problem = {f"weights{k}": (g[..., 0] - g[..., 1]).T.copy() for k, g in enumerate(layers)}
    problem |= {name: getattr(DATA, name) for name in ("train_x", "train_y", "test_x", "test_y")}
    problem |= {
        "pair": pair,
        "seed": job.experiment.seed,
        "steps": job.device.mean_steps,
        "step": np.abs(job.device.mean_steps).mean(),
        "write_noise": write_noise,
        "variation": job.device.variation_share,
        "read_noise": job.device.read_noise_share * 2**0.5,
        "adc_bits": job.experiment.readout.adc_bits or 0,
        "gains": 2.0 ** (UNIT_GAIN_SHIFT - np.array(tuning.shifts)),
        "pulses": tuning.pulses,
        "margin": tuning.margin,
    }
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "problem.npz"), **problem)
        command = [sys.argv[1], Path(__file__).with_name("aihwkit_tile.py"), path]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def both(parameters, scheme, keys):
    """Each side's accuracy in per cent, with its σ over the seeds, and its best rates."""
    jobs = [job_for(parameters, scheme, seed, keys) for seed in SEEDS]
    runs = [(ours(job), theirs(job, parameters[3])) for job in jobs]
    return [
        {key: max(run[key] for run in side) for key in side[0]}
        | {"accuracy": f"{np.mean(shares):.1f} ± {np.std(shares, ddof=1):.1f}"}
        for side in zip(*runs, strict=True)
        for shares in [[100 * run["accuracy"] for run in side]]
    ]


def accuracy():
    yield "pulses, ν, ν, noise", "reference", "aihwkit", "push-pull", "aihwkit"
    for parameters in DEVICES:
        sides = [*both(parameters, "reference", {}), *both(parameters, "push-pull", {})]
        yield parameters, *(side["accuracy"] for side in sides)


def speed():
    yield "samples a CPU-second", "accuracies", "Synloom", "aihwkit's tile calls", "and its rule"
    for scheme in "reference", "push-pull":
        here, there = both(DEVICES[1], scheme, NOISY)
        rate, rivals = here["samples_per_second"], ("samples_per_second", "with_the_rule")
        cells = (f"{there[key]:,.0f}: {rate / there[key]:.1f}×" for key in rivals)
        yield scheme, f"{here['accuracy']}, {there['accuracy']}", f"{rate:,.0f}", *cells


def wires():
    def seconds(ohms):
        start = time.process_time()
        synloom.run("mnist-mlp", DATA, device="epiram", overrides=NOISY | {"array.wire_ohms": ohms})
        return time.process_time() - start

    without, wired = np.min([[seconds(0), seconds(1)] for _ in SEEDS], axis=0)
    yield "a whole run, CPU-seconds", "no wires", "1 Ω", "ratio"
    yield "mnist-mlp on epiram", f"{without:.2f}", f"{wired:.2f}", f"{wired / without:.2f}"


if __name__ == "__main__":
    for table in accuracy, speed, wires:
        if table.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print_table(table())
