"""Exports put to work as their users would: from the JSON alone, and through the C driver."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job

READER = Path(__file__).parents[4] / "examples/use_an_export.py"
WIRES = {"array.wire_ohms": 2.0, "array.rows": 32, "device.source": "ag-a-si"}
RUNS = {
    "binary": ("digits-binary", {}),
    "windowed": ("digits-windowed", {"training.epochs": 2, "inputs.coding": "local"}),
    "perturb": ("iris", {"training.trials": 2, "training.loops": 20}),
    "pulse": ("digits-pulse", {"training.epochs": 1}),
    "graph": ("digits-onnx", {"data.limit": 20}),
    "cellular": ("denoise", {}),
    "small picture": ("denoise", {"data.size": [24, 40]}),
    "wires": ("digits-pulse", {"training.epochs": 1, "data.limit": 60} | WIRES),
    "colour": ("colour-optic", {"data.source": "digits", "data.limit": 60, "training.epochs": 1}),
    "timing": ("stdp", {"training.duration_ms": 200, "training.epochs": 1}),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @cache
    def run(name):
        folder, (preset, keys) = tmp_path_factory.mktemp("run"), RUNS[name]
        return folder, synloom.run(preset, overrides=keys, out=folder)

    return run


@pytest.mark.parametrize("name", ["binary", "windowed", "perturb", "pulse", "graph", "cellular"])
def test_a_program_with_no_synloom_gives_the_golden_answers(cli, saved, no_plots, tmp_path, name):
    run, result = saved(name)
    cli("export", run, "--out", tmp_path)
    found = json.loads(subprocess.check_output([sys.executable, "-I", "-S", READER, tmp_path]))
    if name == "cellular":
        pixels = (np.array(found)[:, 0] + 32768) * 255 + 32768 >> 16
        assert np.array_equal(pixels, result.outputs["output"].ravel())
    else:
        assert found == result.outputs["label"].tolist()
        assert len(set(found)) > 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            (name, bus)
            for name in ("binary", "perturb", "pulse", "small picture")
            for bus in ("wishbone", "axi-lite")
        ),
        ("graph", "wishbone"),
        ("windowed", "axi-lite --axi-stream"),
        ("wires", "wishbone"),
        ("colour", "wishbone --axi-stream"),
        ("timing", "axi-lite"),
    ],
)
def test_the_c_example_passes(cli, saved, no_plots, tmp_path, name, options):
    cli("export", saved(name)[0], "--out", tmp_path, "--bus", *options.split())
    strict = "CFLAGS=-std=c99 -Wall -Wextra -pedantic -Werror"
    done = make(tmp_path, "lint", "example", strict)
    assert done.stdout.endswith("PASS: the C example\n"), done.stdout + done.stderr
    if name == "binary":
        right = round(saved(name)[1].accuracy * 451)
        assert f"451 samples have the golden scores, and {right} their true" in done.stdout
        results = tmp_path / "test/results.csv"
        results.write_text(results.read_text().rstrip() + "1\n")
        assert "FAIL: another score, for sample (450)" in make(tmp_path, "example").stdout


def make(folder, *arguments):
    return subprocess.run(["make", "-s", *arguments], cwd=folder, capture_output=True, text=True)


def test_names_stay_text_and_raw_values_are_scaled_as_in_training(cli, no_plots, tmp_path):
    """The run's data is gone by the time of the export."""
    names = ['a"b\\', "*/ µ | <b>", "??/"]
    values = np.random.default_rng(0).normal(size=(90, 3)) * [1e-6, 1, 300]
    labels = np.array(names)[np.arange(90) % 3]
    synloom.run("digits-pulse", (values, labels), epochs=1, out=tmp_path / "run")
    cli(
        "export",
        tmp_path / "run",
        "--bus",
        "wishbone",
        "--name",
        "n",
        "--out",
        out := tmp_path / "n",
    )
    assert "<b>" not in (out / "README.md").read_text("utf-8")
    rows = values[:20] * 1.5
    (out / "c/try.c").write_text(f"""
        #include <stdio.h>
        #include "n.h"
        const double rows[] = {{{", ".join(map(repr, rows.ravel().tolist()))}}};
        int main(void) {{
            uint8_t f[3];
            for (int n = 0; n < 3; n++) puts(n_labels[n]);
            for (int n = 0; n < 60; n += 3)
                n_scale(rows + n, f), printf("%d %d %d ", f[0], f[1], f[2]);
        }}""")
    subprocess.run(["cc", "-std=c99", "c/try.c", "c/n_data.c", "-o", "try"], cwd=out, check=True)
    *found, features = subprocess.check_output([out / "try"], encoding="utf-8").split("\n")
    data = load_job("digits-pulse", (values, labels)).data
    assert tuple(found) == data.classes and set(found) == set(names)
    assert list(map(int, features.split())) == data.scaling(rows).ravel().tolist()
