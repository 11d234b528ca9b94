"""The cellular golden model against the same Euler steps on SciPy, and its memory on 24 MP."""

import tempfile
import time
from pathlib import Path

import numpy as np
from children import command_line
from PIL import Image
from scipy.ndimage import correlate

import synloom
from synloom.host.cli.console import print_table
from synloom.host.engines.cellular.programs import Conditions, load_program
from synloom.host.engines.cellular.samples import cut, photograph


def with_scipy(picture, template, kind):
    a, b = np.array(template.A, kind), np.array(template.B, kind)
    x = picture.astype(kind) / 127.5 - 1
    z = correlate(x, b, mode="nearest") + template.I
    for _ in range(template.steps):
        x += template.h * (correlate(x.clip(-1, 1), a, mode="nearest") + z - x)
    return ((x.clip(-1, 1) + 1) * 127.5).round().astype(np.uint8)


def best_time(function, *arguments):
    times = []
    for _ in range(5):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def speed():
    china, (template,) = photograph("china"), load_program("smooth", Conditions()).template
    rows = [("smooth, 8 steps", "Mpixel/s", "× SciPy float64", "× SciPy float32", "largest gap")]
    for size in (512, 512), (1080, 1920), (2000, 3000):
        picture = cut(china, *size)
        gap = synloom.image("smooth", picture) - with_scipy(picture, template, float).astype(int)
        ours = best_time(synloom.image, "smooth", picture)
        ratios = (best_time(with_scipy, picture, template, kind) / ours for kind in "df")
        figures = (f"{value:.1f}" for value in (picture.size / ours / 1e6, *ratios))
        rows.append((f"{size[1]}×{size[0]}", *figures, f"{abs(gap).max()} levels"))
    print_table(rows)


def memory():
    grey = cut(photograph("china"), 4000, 6000)
    with tempfile.TemporaryDirectory() as folder:
        for kind, picture in ("grey", grey), ("RGB", np.dstack([grey] * 3)):
            source = Path(folder, "in.tif")
            Image.fromarray(picture).save(source)
            seconds, peak = command_line("image", "impulse", source, source.with_stem(kind))
            print(f"synloom image impulse, 6000×4000 {kind}: {peak:.0f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    speed()
    memory()
