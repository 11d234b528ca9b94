"""The runs that are pinned, in terms that 0.1.0 and every later release understand."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, load_iris

import synloom

HERE = Path(__file__).parent
NOISY = {
    "device.write_noise_share": 0.02,
    "device.read_noise_share": 0.01,
    "device.variation_share": 0.1,
    "device.stuck_share": 0.02,
    "device.drift_share": 0.2,
    "device.drift_spread_share": 0.1,
    "readout.adc_bits": 7,
}
FAULTY = {"device.stuck": 0.05, "device.failed_writes": 0.1, "device.on_off": 8}
BRIEF = {"data.limit": 60, "training.epochs": 2}

RUNS = {
    "paper": ("zvn", {"training.epochs": 3}),
    "windowed": ("digits-windowed", BRIEF | FAULTY),
    "pulse": ("digits-pulse", BRIEF),
    "pulse-noisy": ("digits-pulse", BRIEF | NOISY | {"device.source": "pcmo"}),
    "pulse-own": ("digits-pulse", {"training.epochs": 2, "network.hidden": [6]}),
    "colour": ("colour-optic", BRIEF | {"data.source": "digits"}),
    "stdp": ("stdp", {"training.duration_ms": 300}),
    "perturb": ("iris", {"data.folds": 2, "training.trials": 2, "training.loops": 10}),
    "truth": ("xor", {"training.trials": 5}),
    "cellular": ("denoise", {"data.size": [12, 16]}),
}
"""Saved runs, each finished and unfinished. ``pulse-own`` brings its own arrays and device."""

SWEEP = ("digits-pulse", {"device": ["ideal", "pcmo"]}, {"seeds": 2, "limit": 40, "epochs": 1})


def arguments(name):
    """Those of ``synloom.run``, for one of ``RUNS``."""
    preset, overrides = RUNS[name]
    found = {"experiment": preset, "overrides": overrides}
    if name == "pulse-own":
        device = synloom.Device.load(HERE / "devices/pulse.toml")
        found |= {"data": load_iris(return_X_y=True), "device": device}
    return found


def new_samples(name):
    """Samples for one of ``RUNS`` to label, or None if it holds no classifier."""
    if name in ("windowed", "pulse", "pulse-noisy"):
        return load_digits().images[-8:]
    if name in ("pulse-own", "perturb"):
        return load_iris().data[::20]
    return np.eye(9, dtype=int).reshape(9, 3, 3) if name == "paper" else None


def stand_in():
    """The digits as 28×28 bytes, for presets whose own data is not in the repository."""
    digits = load_digits()
    large = np.kron(digits.images[:400].astype(int) * 255 // 16, np.ones((3, 3), int))
    return np.pad(large, [(0, 0), (2, 2), (2, 2)]).astype(np.uint8), digits.target[:400]


def digest(case):
    """Of a table of ``digests.toml``."""
    data = stand_in() if case.get("data") == "stand-in" else None
    return synloom.run(case["preset"], data, overrides=case["set"]).digest
