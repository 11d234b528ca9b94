"""`tables`: what a table at the limits costs to load, under a 4 GB cap (Linux; two minutes).

`backgrounds`: MNIST's accuracy on other backgrounds (a minute).
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import synloom
from synloom.host.data.arrays import read_idx_set
from synloom.host.data.named import locate

LOAD = """
import re, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
from synloom import SynloomError
from synloom.host.data import DataSection, load_dataset
try:
    outcome = f"{load_dataset(DataSection(source=sys.argv[1])).features} features"
except SynloomError:
    outcome = "refused"
peak = int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
print(f"{outcome}, {time.process_time():.1f} s, {peak / 2**20:.2f} GB")
"""
RANDOM = np.random.default_rng(0)
TABLES = {
    "bytes": (85_000, 784, lambda size: RANDOM.integers(256, size=size)),
    "decimals": (2_050_000, 20, lambda size: RANDOM.normal(size=size).round(3)),
    "tall": (9_900_000, 5, lambda size: RANDOM.random(size).round(2)),
    "wide": (510, 65_535, lambda size: RANDOM.integers(256, size=size)),
    "past the limit": (165_000, 784, lambda size: RANDOM.integers(10, size=size)),
}
BACKGROUNDS = {"plain": (0, 255), "inverted": (255, 0), "grey": (128, 255), "faint": (100, 140)}


def tables():
    for name, (rows, columns, draw) in TABLES.items():
        with tempfile.TemporaryDirectory() as folder:
            path, names = Path(folder, "table.csv"), [f"c{n}" for n in range(columns)]
            values = [*draw((columns, rows)), RANDOM.integers(3, size=rows)]
            csv.write_csv(pa.table(values, [*names, "label"]), path)
            print(f"{name}, {rows:,} × {columns:,}, {path.stat().st_size >> 20} MB:", flush=True)
            subprocess.run([sys.executable, "-c", LOAD, path], check=True)


def backgrounds():
    x, y, test_x, test_y = read_idx_set(locate("mnist"))
    for name, (paper, ink) in BACKGROUNDS.items():
        levels = np.linspace(paper, ink, 256).round().astype(np.uint8)
        for preset in "mnist-mlp", "mnist-binary-small", "mnist-binary-1":
            result = synloom.run(preset, (levels[x], y, levels[test_x], test_y))
            print(f"{name}, {preset}: {result.accuracy:.2%}", flush=True)


{"tables": tables, "backgrounds": backgrounds}[sys.argv[1]]()
