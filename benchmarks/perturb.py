"""Trials a CPU-second of the `perturb` golden model, beside compiled RTL in the same run.

python benchmarks/perturb.py
"""

import time
from contextlib import closing

from synloom.host.api import load_job
from synloom.host.runs.runner import run_job
from synloom.host.runs.targets import open_target

TRIALS = {"xor": (20_000, 100), "parity3": (2000, 20), "xor-paper": (200, 1)}
"""For the golden model, and for RTL."""


def measure(preset, trials, target):
    """Trials a CPU-second and cycles a trial, once everything is compiled."""
    job = load_job(preset, trials=trials)
    with closing(open_target(job, target)) as machine:
        run_job(load_job(preset, overrides={"training.loops": 1}, trials=1), machine)
        start = time.process_time()
        figures = run_job(job, machine).figures
        return trials / (time.process_time() - start), figures.get("train_cycles", 0) / trials


print(f"{'preset':10}{'golden/s':>10}{'rtl/s':>8}{'ratio':>7}{'cycles a trial':>16}")
for preset, (many, few) in TRIALS.items():
    golden, (rtl, cycles) = measure(preset, many, "golden")[0], measure(preset, few, "rtl")
    print(f"{preset:10}{golden:10,.0f}{rtl:8.1f}{golden / rtl:7.0f}{cycles:16,.0f}")
