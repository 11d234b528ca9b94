"""How many dies of a floating-point array learn XOR, and in how many measurements."""

import runpy
import statistics
from pathlib import Path

import synloom

example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "analog_array.py"))
runs = [synloom.run("xor", array=example["AnalogArray"](seed), seed=seed) for seed in range(1, 101)]
print(f"{sum(run['converged'] for run in runs):.0f} of {len(runs)} dies learn XOR")
for figure in "measurements", "pulses":
    print(f"median {figure}: {statistics.median(run[figure] for run in runs):,.0f}")
