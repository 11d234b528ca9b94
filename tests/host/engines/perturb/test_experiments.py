"""The presets, users' tables and devices, and what is refused."""

import json
from contextlib import closing

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job
from synloom.host.engines.loading import load_experiment
from synloom.host.runs.session import Session
from synloom.host.runs.targets import open_target
from synloom.sim_models.perturb.device import LoopDevice

ADDER = [(a, b, c, a ^ b ^ c, (a + b + c) // 2) for a in (0, 1) for b in (0, 1) for c in (0, 1)]


@pytest.mark.parametrize("cv", [0, 0.1, 0.3])
def test_xor_converges(cv):
    result = synloom.run("xor", overrides={"device.cv": cv})
    assert result["trials"] == result["train_samples"] == 1000
    assert result["converged"] >= 0.995
    assert result["median_loops"] <= 30 or cv > 0.1
    assert result.accuracy == 1


def test_parity_and_iris():
    assert synloom.run("parity3")["converged"] >= 0.99
    iris = synloom.run("iris")
    assert [row["tested"] for row in iris.history] == [30] * 5
    assert iris.accuracy >= 0.93


@pytest.mark.parametrize(
    ("keys", "trials", "least", "most"),
    [
        ({"device.cv": 0}, 150, 0.55, 0.8),
        ({}, 60, 0.8, 1),
        ({"device.cv": 0.3}, 20, 0, 0.15),
        ({"training.eta": 0.1}, 20, 0, 0.15),
    ],
)
def test_the_papers_convergence(keys, trials, least, most):
    result = synloom.run("xor-paper", trials=trials, overrides=keys)
    assert least <= result["converged"] <= most
    if keys == {"device.cv": 0}:
        loops = result.outputs["loops"][result.outputs["converged"]]
        assert np.bincount(loops // 200).argmax() == 1


def test_a_trial_that_does_not_converge_says_so(cli):
    keys = ["--set", "network.hidden=1", "--set", "network.swing=0.2", "--set", "training.loops=9"]
    figures = json.loads(cli("run", "xor", "--trials", 5, *keys, "--json").stdout)
    assert (figures["converged"], figures["not_converged"]) == (0, 5)
    assert figures["median_loops"] is None
    assert figures["final_error"] > 1


def test_any_trial_can_be_read_out():
    keys = {"training.keep": 7, "training.pulses": True}
    outputs = synloom.run("xor", trials=9, overrides=keys).outputs
    assert len(outputs["curve"]) == outputs["loops"][7] == outputs["pulse_loop"][-1] + 1
    assert outputs["curve"][-1] == outputs["error"][7] <= 0.1 < outputs["curve"][0]
    assert list(outputs["pulse_device"][:26]) == list(range(26))


def test_kept_devices_classify_and_go_on_learning_in_the_gateware():
    keys = {"training.loops": 1, "training.goal": 0, "data.folds": 1, "network.hidden": 2}
    job = load_job("iris", overrides=keys, trials=1)
    x, y = job.encode(job.data.train_x), job.data.train_y
    with closing(open_target(job, "golden")) as machine:
        job.start(session := Session(machine))
        job.run_stage(session, 0)
        state, before = session.state(), job.classify(session, x)["scores"]
    found = []
    for target in "golden", "rtl":
        with closing(open_target(job, target)) as machine:
            job.start(session := Session(machine))
            session.restore(state)
            assert np.array_equal(job.classify(session, x)["scores"], before)
            for _ in range(5):
                job.train_more(session, x, y)
            found.append(job.classify(session, x)["scores"])
    wanted = 4096 * (2 * np.eye(3)[y] - 1)
    assert np.array_equal(*found)
    assert np.square(found[0] - wanted).sum() < 0.8 * np.square(before - wanted).sum()


def test_a_loop_in_other_volts_and_siemens_learns_alike():
    volts = np.linspace(-30, 30, 121)
    rising, falling = (
        2e-9 + 60e-9 / (1 + np.exp(-(volts - at) / k)) for at, k in ((12, 2), (-9, 3))
    )
    device = LoopDevice("wide", "a formula", volts, rising, falling, cv=0.05)
    result = synloom.run("xor", device=device, trials=200, overrides={"training.pulses": True})
    assert result["converged"] == 1
    assert result["median_loops"] <= 30
    assert result.outputs["pulse_volts"].max() > 12
    saved = json.loads(load_experiment("xor", device=device, trials=200).model_dump_json())
    assert synloom.run(saved)["median_loops"] == result["median_loops"]


@pytest.mark.data
@pytest.mark.parametrize(("preset", "least"), [("xor", 0.99), ("xor-paper", 0.5)])
def test_a_measured_loop_replaces_the_papers(data_folder, preset, least):
    device = data_folder / "devices/layouts/gv_loop.csv"
    assert synloom.run(preset, device=device, trials=30)["converged"] >= least


@pytest.mark.parametrize(
    ("header", "row", "options", "sizes"),
    [
        ("a,b,c,sum,carry", "{},{},{},{},{}", {}, (3, 2)),
        ("", "{} {} {} {} {}", {}, (3, 2)),
        ("x;y;z;parity", "{};{};{};{}", {}, (3, 1)),
        ("a,sum,b,carry,c,Notes", "{0},{3},{1},{4},{2},seen", {}, (3, 2)),
        ("out,a,b,c", "{3},{0},{1},{2}", {}, (3, 1)),
        ("s,k,a,b,c", "{3},{4},{0},{1},{2}", {"label": "s,k"}, (3, 2)),
    ],
)
def test_a_truth_table_in_a_file(tmp_path, header, row, options, sizes):
    path = tmp_path / "adder.csv"
    path.write_text("\n".join([header, *(row.format(*bits) for bits in ADDER)]))
    job = load_job("xor", path, **options)
    assert np.array_equal(
        np.c_[job.truth.inputs, job.truth.outputs], np.array(ADDER)[:, : sum(sizes)]
    )
    assert (job.shape.inputs, job.shape.outputs) == sizes


def test_an_adder_is_learnt_from_arrays():
    table = 2 * np.array(ADDER) - 1
    result = synloom.run("xor", (table[:, :3], table[:, 3:]), trials=20)
    assert result["converged"] >= 0.9
    assert np.array_equal(np.sign(result.outputs["scores"]), table[:, 3:])


def test_a_small_table_is_scored_on_rows_held_out(tmp_path):
    points = np.random.default_rng(0).normal(size=(120, 2))
    lines = [f"{x:.3f},{y:.3f},{'above' if y > x else 'below'}" for x, y in points]
    (path := tmp_path / "points.csv").write_text("\n".join(["u,v,side", *lines]))
    result = synloom.run("xor", path, trials=4)
    assert result["test_samples"] == 30
    assert result.accuracy >= 0.9 > result["majority_baseline"]


def test_a_slip_in_a_truth_table_is_named(tmp_path, refusal):
    (path := tmp_path / "xor.csv").write_text("a,b,y\n0,0,0\n0,1,1\n1,0,2\n1,1,0\n")
    assert 'line 4: column "y" holds "2"' in refusal("run", "xor", "--data", path)
    rows = [",".join(f"{n:04b}{11 if n == 6 else n % 2:X}") for n in range(16)]
    path.write_text("\n".join(["a,b,c,d,y", *rows]))
    assert 'line 8: column "y" holds "B"' in refusal("run", "xor", "--data", path)


@pytest.mark.parametrize(
    ("preset", "setting", "words"),
    [
        ("xor", "training.target=1.2", "training.target = 1.2 is beyond network.rail"),
        ("xor-paper", "training.target=3", "training.target = 3 does not fit"),
        ("xor", "training.smallest_step=0.019", "training.smallest_step = 0.019 is below one code"),
        ("xor", "training.smallest_step=1", "is above training.largest_step"),
        ("xor-paper", "training.probe=0.004", "training.probe = 0.004 is below one code"),
        ("xor-paper", "training.eta=1e-6", "training.eta = 1e-06 is below one code"),
        ("xor-paper", "training.eta=5", "training.eta = 5 is too large"),
        ("xor", "training.eta=0.1", "unknown key training.eta"),
        ("xor", "training.initial=[0.5, 0.99]", "within training.limits"),
        ("xor", "training.keep=1000", "count from 0 to 999"),
        ("xor", "data.limit=2", "--trials"),
        ("xor", "device.source=3", "device.source"),
        ("xor", "build.cores=0", "build.cores"),
        ("xor", "rule=hebb", "no rule hebb"),
        ("iris", "data.kind=truth", "no truth table"),
    ],
)
def test_refusals(refusal, preset, setting, words):
    assert words in refusal("run", preset, "--set", setting)


def test_a_network_past_the_limit_is_refused(refusal):
    assert "synapses" in refusal("run", "iris", "--data", "digits", "--set", "network.hidden=64")
