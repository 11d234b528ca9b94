"""A saved run needs no file outside its folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_iris

import synloom
from released.cases import HERE
from synloom import SynloomError
from synloom.host.data import named
from synloom.host.runs.saved import load_run

pytestmark = pytest.mark.usefixtures("no_plots")

X, Y = load_iris(return_X_y=True)
DIGITS = load_digits()
PICTURE = np.random.default_rng(0).integers(256, size=(12, 16), dtype=np.uint8)
BITS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
FEW = {"training.trials": 2, "training.loops": 5}
CUT = {"data.validate_on": 30, "data.limit": 50, "training.epochs": 2}

# The preset, its data and its keys. Files are in the folder "own".
RUNS = {
    "arrays": ("digits-pulse", (X, Y), CUT),
    "table": ("digits-binary", "own/iris.csv", CUT),
    "by name": ("digits-binary", "iris.csv", CUT),
    "pulse device": ("digits-pulse", "iris", CUT | {"device.source": "own/pulse.toml"}),
    "measurement": ("digits-pulse", "iris", CUT | {"device.source": "own/reads.csv"}),
    "two-state": ("zvn", None, {"device.source": "own/two-state.toml"}),
    "folds": ("iris", (X, Y), FEW | {"data.folds": 2, "device.source": "own/loop.toml"}),
    "no folds": ("iris", (X[::2], Y[::2], X[1::2], Y[1::2]), FEW | {"data.folds": 2}),
    "truth arrays": ("xor", (BITS, BITS[::-1]), FEW),
    "truth file": ("xor", "own/truth.csv", FEW),
    "colour": ("colour-optic", (DIGITS.images, DIGITS.target), CUT | {"data.validate_on": 300}),
    "picture": ("denoise", "own/in.png", {"program.source": "own/blur.toml", "data.size": [9, 9]}),
    "picture array": ("denoise", PICTURE / 255 - 0.5, {"data.size": [9, 9]}),
}


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch, measure):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYNLOOM_DATA", "own")
    shutil.copytree(HERE / "devices", "own")
    np.savetxt("own/iris.csv", np.c_[X, Y], "%g", ",", header="a,b,c,d,label", comments="")
    np.savetxt("own/reads.csv", measure(), header="G (uS)", comments="")
    Path("own/truth.csv").write_text("a,b,out\n0,0,1\n0,1,1\n1,0,1\n1,1,0\n")
    Path("own/blur.toml").write_text("B = [0.2, 0.1, 0.1]\n")
    Image.fromarray(PICTURE).save("own/in.png")


@pytest.mark.parametrize("name", RUNS)
def test_a_moved_run_repeats_opens_and_predicts(name):
    preset, data, keys = RUNS[name]
    result = synloom.run(preset, data, overrides=keys, out="run")
    assert synloom.run(preset, data, overrides=keys, out="run").figures == result.figures
    classifies = preset in ("digits-pulse", "digits-binary", "iris")
    scores = classifies and synloom.predict("run", X).scores.tolist()
    shutil.rmtree("own")
    Path("run").rename("moved")
    assert synloom.run("moved/experiment.toml").digest == result.digest
    assert synloom.run("moved/experiment.toml", out="moved").figures == result.figures
    assert synloom.run("moved/experiment.toml", out="second").digest == result.digest
    assert not classifies or synloom.predict("second", X).scores.tolist() == scores


@pytest.mark.parametrize("stage", ["1/", "2/"])
def test_a_moved_run_resumes(stage):
    def progress(title, total):
        return 1 / 0 if title.startswith(stage) else lambda count: None

    with pytest.raises(ZeroDivisionError):
        synloom.run("digits-pulse", (X, Y), epochs=3, out="run", progress=progress)
    Path("run").rename("moved")
    resumed = synloom.run("moved/experiment.toml", out="moved")
    assert resumed.digest == synloom.run("digits-pulse", (X, Y), epochs=3).digest


def test_a_downloaded_set_is_not_needed_again(monkeypatch):
    monkeypatch.setitem(named.DOWNLOADS, "iris.csv", ())
    synloom.run("digits-pulse", "iris.csv", epochs=1, out="run")
    shutil.rmtree("own")
    assert len(synloom.predict("run", X).labels) == 150


def test_an_export_has_the_shape_of_the_arrays(cli):
    synloom.run("digits-binary", (X, Y), epochs=1, out="run")
    names = [
        json.loads(cli("export", *source, "--overwrite", "--json").stdout)["folder"]
        for source in (["run/experiment.toml"], ["digits-binary", "--data", "iris"])
    ]
    assert names[0] == names[1]


def test_a_copy_cannot_be_split_anew():
    synloom.run("digits-pulse", "own/iris.csv", epochs=1, limit=10, out="run")
    assert synloom.run("run/experiment.toml", limit=20)["train_samples"] == 20
    with pytest.raises(SynloomError, match=r"data\.split_seed = 0: to change that"):
        synloom.run("run/experiment.toml", overrides={"data.split_seed": 1})


def test_overwriting_leaves_no_copy_of_the_old_inputs():
    preset, data, keys = RUNS["picture"]
    synloom.run(preset, data, overrides=keys, out="run")
    assert len(list(Path("run").glob("kept-*"))) == 2
    synloom.run("zvn", epochs=1, out="run", overwrite=True)
    assert not list(Path("run").glob("kept-*"))


def test_a_version_1_run_from_arrays_repeats_on_them():
    folder = HERE / "runs/pulse-own/finished"
    again = synloom.run(folder / "experiment.toml")
    assert again["train_samples"] == load_run(folder).result["train_samples"]
