import dataclasses
import json
import shutil
import tomllib

import pytest

import synloom
from released.cases import HERE, RUNS, SWEEP, arguments, digest, new_samples
from synloom.host.api import load_job
from synloom.host.engines.loading import load_experiment, preset_names
from synloom.host.runs import fingerprint

DIGESTS = tomllib.loads((HERE / "digests.toml").read_text())
EXPECTED = json.loads((HERE / "expected.json").read_text())
NEWER_PRESETS = {
    "digits-onnx",
    "digits-perturb",
    "mnist-perturb",
    "mnist-cnn",
    "fashion-cnn",
    "mnist-mixed",
    "mnist-tiki-taka",
}
COUNTED_BY_THE_JOB = {
    *("one_pulse_reset", "read_noise_floor_share", "drift_exponent", "relaxation_seconds"),
    *("physical", "ends", "tile_rows", "wires", "fixed_noise", "trace"),
}


def old_defaults(preset, keys):
    return load_experiment(preset, keys).old_defaults()


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=name, marks=[pytest.mark.data] if case.get("data") == "own" else [])
        for name, case in DIGESTS.items()
    ],
)
def test_a_short_run_keeps_its_digest(case):
    """Presets on their own devices keep it by default; other devices, under the old defaults."""
    if case["set"].keys() & {"device.source", "device.on_off"}:
        case = case | {"set": case["set"] | old_defaults(case["preset"], case["set"])}
    assert digest(case) == case["digest"]


def test_every_preset_is_pinned_without_the_data_sets():
    pinned = {case["preset"] for case in DIGESTS.values() if case.get("data") != "own"}
    assert pinned == set(preset_names()) - NEWER_PRESETS


@pytest.mark.parametrize("name", EXPECTED["experiments"])
def test_an_experiment_file_runs_as_it_did(name):
    assert synloom.run(HERE / f"experiments/{name}.toml").digest == EXPECTED["experiments"][name]


@pytest.mark.parametrize(
    ("kind", "run"), [("pulse",) * 2, ("loop", "truth"), ("two-state", "paper")]
)
def test_a_device_file_is_the_same_device(kind, run):
    path, expected = HERE / f"devices/{kind}.toml", EXPECTED["devices"][kind]
    figures = synloom.Device.load(path).figures
    assert {key: figures[key] for key in expected["figures"]} == pytest.approx(expected["figures"])
    preset, keys = RUNS[run]
    keys = keys | old_defaults(preset, keys)
    assert synloom.run(preset, overrides=keys, device=path).digest == expected["digest"]


@pytest.mark.parametrize("name", RUNS)
def test_a_finished_run_opens_and_predicts(name, tmp_path):
    folder = shutil.copytree(HERE / "runs" / name / "finished", tmp_path / "moved")
    expected, state = EXPECTED["runs"][name], (folder / "state.npz").read_bytes()
    assert synloom.load_run(folder).result.digest == expected["digest"]
    assert synloom.run(**arguments(name), out=folder).digest == expected["digest"]
    assert (folder / "state.npz").read_bytes() == state
    if "scores" in expected:
        assert synloom.predict(folder, new_samples(name)).scores.tolist() == expected["scores"]


@pytest.mark.parametrize("name", RUNS)
def test_an_unfinished_run_resumes(name, tmp_path):
    folder = shutil.copytree(HERE / "runs" / name / "unfinished", tmp_path / "moved")
    assert synloom.load_run(folder).figures is None
    assert synloom.run(**arguments(name), out=folder).digest == EXPECTED["runs"][name]["digest"]


def test_a_sweep_goes_on(tmp_path, caplog):
    folder = shutil.copytree(HERE / "sweep", tmp_path / "moved")
    min((folder / "points").iterdir()).unlink()
    with caplog.at_level("INFO", "synloom"):
        runs = synloom.sweep(*SWEEP[:2], **SWEEP[2], workers=1, out=folder).runs
    assert "3 of 4 runs are in" in caplog.text
    for run, expected in zip(runs, EXPECTED["sweep"], strict=True):
        assert (run["digest"], run["accuracy"]) == (expected["digest"], expected["accuracy"])


@pytest.mark.parametrize("name", RUNS)
def test_a_fingerprint_forgets_no_field_of_a_shape_a_device_or_a_data_set(name):
    job = load_job(**arguments(name))
    before, job.novel = fingerprint.fingerprint(job), 1
    assert fingerprint.fingerprint(job) == before
    data = getattr(job, "data", None)
    owner = getattr(job, "cells", getattr(job, "loop", job))
    for part in filter(None, [job.shape, data, data and data.scaling, getattr(owner, "device", 0)]):
        lists = fingerprint.VERSION_1, fingerprint.VERSION_2
        listed = " ".join(each.get(type(part).__name__, "") for each in lists).split()
        text = {"name", "source", "classes", "notes", "rule"} | COUNTED_BY_THE_JOB
        assert {field.name for field in dataclasses.fields(part)} - text == set(listed) - text
