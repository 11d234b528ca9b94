import csv
import runpy
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import synloom
from synloom.host.api import load_job
from synloom.host.data.dataset import stratified
from synloom.host.runs.session import Session
from synloom.host.runs.targets import open_target
from synloom.rtl.shell import Shell
from synloom.sim_models.errors import SynloomError
from synloom.sim_models.pulse.formats import TOP
from synloom.sim_models.pulse.library import BENCHMARKS, built_in
from synloom.testbench.emit import to_rtlil

IMPERFECT = {
    "device.read_noise_share": 0.01,
    "device.variation_share": 0.2,
    "device.stuck_share": 0.02,
    "device.drift_share": 0.2,
    "device.drift_spread_share": 0.3,
    "device.read_noise_floor_share": 0.03,
    "device.g_min_variation_share": 0.2,
    "device.g_max_variation_share": 0.1,
    "device.apparent_write_noise_share": 0.01,
    "device.on_off": 5,
    "readout.adc_bits": 7,
    "readout.compensate_drift": True,
    "array.rows": 24,
    "array.wire_ohms": 100_000,
}
SHORT = {"epochs": 1, "limit": 60}


def test_digits_are_learnt():
    assert synloom.run("digits-pulse").accuracy >= 0.93


@pytest.mark.parametrize("hidden", [[], [32, 24, 16]])
def test_other_depths_need_no_tuning(hidden):
    assert synloom.run("digits-pulse", overrides={"network.hidden": hidden}).accuracy >= 0.9


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
def test_tables_come_close_to_logistic_regression(load):
    x, y = load(return_X_y=True)
    train, test = stratified(y, 0.25, 0)
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[train], y[train])
    ours = synloom.run("digits-pulse", (x[train], y[train], x[test], y[test])).accuracy
    assert ours >= peer.score(x[test], y[test]) - 0.05


@pytest.mark.parametrize(
    ("rule", "scheme"), [("gated", "refresh"), ("plain", "reference"), ("sign", "push-pull")]
)
def test_rtl_matches_with_every_imperfection(rule, scheme):
    overrides = IMPERFECT | {"training.rule": rule, "training.scheme": scheme}
    verdict = synloom.check("digits-pulse", overrides=overrides, device="ag-a-si", **SHORT)
    assert verdict.match and verdict.result["counters"]["pulses"] > 1000


@pytest.mark.parametrize("key", IMPERFECT)
def test_each_imperfection_changes_the_run(key):
    without = {name: value for name, value in IMPERFECT.items() if name != key}
    digests = {
        synloom.run("digits-pulse", overrides=o, device="ag-a-si", **SHORT).digest
        for o in (IMPERFECT, without)
    }
    assert len(digests) == 2


def test_a_change_of_device_or_rule_is_the_same_gateware():
    changed = {"training.rule": "plain", "device.stuck_share": 0.1, "device.drift_share": 0.1}
    jobs = (
        load_job("digits-pulse", None, {"array.physical_logic": True}),
        load_job("digits-pulse", device="gst-pcm"),
        load_job("digits-pulse", None, changed, device="pcmo"),
    )
    assert len({to_rtlil(Shell(job.design().core())) for job in jobs}) == 1


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        ({"relaxation_seconds": 100}, np.exp(-1)),
        ({"relaxation_seconds": 25}, np.exp(-4)),
        ({"drift_exponent": 0.1}, 100**-0.1),
        ({"drift_exponent": 0.5}, 0.1),
    ],
)
def test_drift_follows_its_law_once_after_training(keys, kept):
    overrides = {
        f"device.{k}": v for k, v in (keys | {"wait_seconds": 100, "rest_share": 0.3}).items()
    }
    fresh, aged = (synloom.run("digits-pulse", overrides=o, epochs=2) for o in ({}, overrides))
    before, after = (run.state.regions["conductances"] / TOP for run in (fresh, aged))
    assert after == pytest.approx(0.3 + (before - 0.3) * kept, abs=1 / TOP)
    assert aged["accuracy_before_drift"] == fresh.accuracy
    assert aged["counters"]["pulses"] == fresh["counters"]["pulses"]


def test_saved_pulses_are_the_counted_ones_on_every_target(tmp_path):
    arguments = {"device": "gst-pcm", "epochs": 2, "limit": 80}
    for on in "golden", "rtl":
        overrides = {"training.save_pulses": str(tmp_path / f"{on}.csv")}
        run = synloom.run("digits-pulse", on=on, overrides=overrides, **arguments)
    text = (tmp_path / "rtl.csv").read_text()
    assert text == (tmp_path / "golden.csv").read_text()
    rows, counters = list(csv.DictReader(text.splitlines())), run["counters"]
    actions = Counter(row["action"] for row in rows)
    assert actions == Counter(potentiate=counters["pulses"], erase=counters["erases"])
    assert 80 <= int(rows[-1]["sample"]) < 160
    job = load_job("digits-pulse", device="gst-pcm", limit=80)
    job.start(fresh := Session(open_target(job, "golden")))
    moved = run.state.regions["conductances"] != fresh.read("conductances")
    named = np.zeros_like(moved)
    layers = job.shape.split(named)
    for row in rows:
        side = ["G+", "G-"].index(row["device"])
        layers[int(row["layer"])][int(row["row"]), int(row["column"]), side] = True
    assert (named >= moved).all() and moved.sum() > 0.9 * named.sum()
    assert counters == synloom.run("digits-pulse", **arguments)["counters"]


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[4] / "examples/pulse_device.py"))
    assert "plain rule, mine: " in capsys.readouterr().out


def test_a_device_with_no_depression_trains_by_refresh_alone():
    device = replace(built_in("ideal"), potentiation_only=True)
    plain = {"training.rule": "plain"}
    assert synloom.run("digits-pulse", device=device, overrides=plain).accuracy > 0.9
    with pytest.raises(SynloomError, match="no depression data"):
        synloom.run("digits-pulse", device=device, overrides={"training.scheme": "push-pull"})
    with pytest.raises(SynloomError, match="no depression data"):
        synloom.run("stdp", device=device)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--device=pcm0", "did you mean pcmo"),
        ("--device=absent.csv", "absent.csv"),
        ("--set=device.source=3", "device.source"),
        ("--set=device.stuck_share=5", "stuck_share"),
        ("--set=device.wait_seconds=5", "relaxation_seconds"),
        ("--set=array.wire_ohms=1", "device.g_max"),
        ("--set=device.on_off=1", "on_off"),
        ("--set=network.gains=[1]", "give 2"),
        ("--set=network.hidden=[4096,4096]", "pairs of devices"),
        ("--set=training.save_pulses=absent/pulses.csv", "folder that exists"),
        ("--set=task=sing", "classify, colour, stdp"),
        ("--set=build.lanes=0", "build.lanes"),
    ],
)
def test_bad_input_is_refused(refusal, argument, cause):
    assert cause in refusal("run", "digits-pulse", argument)


@pytest.mark.data
@pytest.mark.parametrize(("preset", "least"), [("mnist-perceptron", 0.91), ("mnist-mlp", 0.94)])
def test_one_epoch_of_mnist(data_folder, preset, least):
    assert synloom.run(preset, epochs=1).accuracy >= least


@pytest.mark.data
@pytest.mark.parametrize("device", BENCHMARKS)
def test_benchmark_devices_learn_mnist(data_folder, device):
    assert synloom.run("mnist-mlp", device=device, epochs=3).accuracy >= 0.89
