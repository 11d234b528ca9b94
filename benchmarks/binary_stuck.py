"""MNIST accuracy against the share of stuck cells, under both rules; draws the docs' plot.

python benchmarks/binary_stuck.py [OUT.svg]
"""

import sys

import matplotlib
from matplotlib.figure import Figure

import synloom

SHARES = (0, 5, 10, 15, 20)
PRESETS = ("mnist-binary", "mnist-binary-small", "mnist-binary-2")

figure = Figure(figsize=(6, 3.6), layout="constrained")
axes = figure.subplots()
for preset, marker in zip(PRESETS, "os^", strict=True):
    runs = (synloom.run(preset, overrides={"device.stuck": share / 100}) for share in SHARES)
    scores = [100 * run.accuracy for run in runs]
    print(preset, *(f"{score:.2f}" for score in scores), flush=True)
    axes.plot(SHARES, scores, marker=marker, label=preset)
axes.set(xlabel="Stuck cells, half on and half off (%)", ylabel="Test accuracy (%)", xticks=SHARES)
axes.grid(alpha=0.3)
axes.legend()
with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "synloom"}):
    out = sys.argv[1] if sys.argv[1:] else "docs/measured/binary-stuck.svg"
    figure.savefig(out, metadata={"Date": None})
