"""Does `device assess` rank a planted defect first, among mild ones? And how long does it take?

python benchmarks/device_assess.py [defects] [times]
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np

from synloom import Device
from synloom.sim_models.pulse.device import PulseDevice

# Each defect's parameter, and the range that it is drawn from.
DEFECTS = {
    "few states": ("states", 3, 6),
    "nonlinearity": ("nonlinearity_up", 6, 10),
    "unequal pulse counts": ("pulses_down", 8, 16),
    "the erase": ("depression", 0, 0.001),
    "write noise": ("write_noise_share", 0.05, 0.1),
    "passing write noise": ("apparent_write_noise_share", 0.2, 0.35),
    "the off current": ("on_off", 1.01, 1.04),
    "read noise": ("read_noise_share", 0.2, 0.4),
    "step variation": ("variation_share", 0.9, 1),
    "variation of the ends": ("g_max_variation_share", 0.7, 1),
    "stuck cells": ("stuck_share", 0.3, 0.5),
    "drift": ("drift_share", 0.96, 0.99),
    "the ADC": ("readout.adc_bits", 2, 2),
    "wire resistance": ("array.wire_ohms", 300, 600),
}
EVERYTHING = {
    "device.apparent_write_noise_share": 0.005,
    "device.read_noise_share": 0.02,
    "device.variation_share": 0.1,
    "device.g_max_variation_share": 0.05,
    "device.stuck_share": 0.01,
    "device.drift_share": 0.1,
    "readout.adc_bits": 7,
    "array.wire_ohms": 2,
}


def planted(seed, defect):
    """A good device with mild imperfections, and one defect; and the keys of its array."""
    uniform = np.random.default_rng(seed).uniform
    values = {"states": uniform(150, 250), "nonlinearity_up": uniform(0.2, 0.8), "depression": 1}
    values |= {"on_off": uniform(10, 50), "write_noise_share": uniform(0, 0.002)}
    values |= {"stuck_share": uniform(0, 0.005), "variation_share": uniform(0, 0.1)}
    if defect:
        key, low, high = DEFECTS[defect]
        values[key] = uniform(low, high)
    values |= {
        k: round(values[k]) for k in ("states", "pulses_down", "readout.adc_bits") if k in values
    }
    keys = {key: values.pop(key) for key in list(values) if "." in key}
    sides = np.reshape([1, values.pop("depression")], (2, 1, 1))
    model = PulseDevice.from_parameters(**values, g_max=2e-5)
    means = model.mean_steps[..., None]
    return Device(replace(model, steps=model.steps + means * (sides - 1))), keys


def defects():
    """Thirty devices with a defect, and then four with none, in a quick look."""
    names, first = [*(list(DEFECTS) * 3)[:30], *[None] * 4], 0
    for seed, defect in enumerate(names):
        device, keys = planted(seed, defect)
        found = device.assess(seeds=3, workers=1, overrides=keys)
        first += found.effects[0].name == defect
        gains = ", ".join(f"{e.name} {100 * e.gain.mean:+.1f}" for e in found.effects[:2])
        print(
            f"{defect!s:22} {found.accuracy().mean:6.1%} learns: {found.learns!s:6} {gains}",
            flush=True,
        )
    print(f"The defect ranks first in {first} of 30")


def times():
    """The whole command, on a device with all 14 imperfections."""
    keys = [f"--set={key}={value}" for key, value in EVERYTHING.items()]
    with tempfile.TemporaryDirectory() as folder:
        Device.from_parameters((64, 90), nonlinearity=(2, 3), write_noise=0.01, on_off=8).save(
            f"{folder}/d.toml"
        )
        for seeds in "3", "10":
            command = ["synloom", "device", "assess", "d.toml", "--set=device.g_max=2e-5", *keys]
            start = time.perf_counter()
            subprocess.run(
                [*command, "--seeds", seeds], cwd=folder, check=True, capture_output=True
            )
            print(f"--seeds {seeds}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    for part in defects, times:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
