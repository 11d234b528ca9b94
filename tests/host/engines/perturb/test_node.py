"""The node rule on the emulated array."""

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job
from synloom.host.runs.runner import begin
from synloom.host.runs.targets import open_target
from synloom.sim_models.perturb.shape import NodeMode


@pytest.mark.parametrize(("cv", "least"), [(0.1, 0.95), (0.3, 0.92)])
def test_the_digits_are_learnt(cv, least):
    assert synloom.run("digits-perturb", overrides={"device.cv": cv}).accuracy >= least


@pytest.mark.data
def test_mnist_is_learnt():
    assert synloom.run("mnist-perturb").accuracy >= 0.92


def test_labels_at_random_are_not():
    random = np.random.default_rng(0)
    x, y = random.integers(256, size=(800, 20)), random.integers(4, size=800)
    assert synloom.run("digits-perturb", (x, y), epochs=3).accuracy < 0.35


def test_a_sample_moves_every_synapse_down_the_gradient():
    """Against back-propagation in floating point, on neurons that stay off their rails."""
    keys = {"network.hidden": 5, "training.initial": 0.2, "training.threshold": 5}
    job = load_job(
        "digits-perturb", "iris", keys | {"training.nudge": 1 / 32, "training.epochs": 1}
    )
    session, shape = begin(job, open_target(job, "golden")), job.shape
    sample = {name: values[:1] for name, values in job.training_set.items()}
    session.configure(mode=NodeMode.PLACE)
    scores = session.process(sample)["scores"][0] / 4096
    before = shape.unpacked(session.read("controls"))[:, 0]
    job.begin_training(session, 0)
    session.process(sample)
    moved = (shape.unpacked(session.read("controls"))[:, 0] - before) / 1024 / job.loop.in_levels(1)

    weights = session.read("conductances").astype(float) @ [1, -1] / 4096
    outer, inner = weights[:18].reshape(3, 6), weights[18:].reshape(5, 5)
    x = np.append(sample["inputs"][0] / 64, 1)
    h = np.append(inner @ x, 1)
    assert scores == pytest.approx(outer @ h, abs=0.002)
    miss = 2 * np.eye(3)[sample["label"][0]] - 1 - outer @ h
    assert moved[:18] == pytest.approx(0.01 * np.outer(miss, h).ravel(), abs=2e-4)
    wanted = 0.02 * np.outer(miss @ outer[:, :5], x).ravel()
    assert moved[18:] == pytest.approx(wanted, abs=0.1 * abs(wanted).max())


def test_the_rule_may_be_named_under_training():
    spelt = {"engine": "perturb", "training": {"rule": "node"}}
    assert synloom.run(spelt, epochs=1).digest == synloom.run("digits-perturb", epochs=1).digest


def test_pooling_averages_the_middle_of_a_picture():
    x = np.zeros((8, 8, 8), np.uint8)
    x[:, 1:4, 4:7], x[:, 0] = 255, np.arange(8)[:, None]
    y = np.arange(8) % 2
    job = load_job("digits-perturb", (x, y, x, y), {"network.pool": 3})
    assert (job.test_inputs == (np.array([0, 255, 0, 0]) - job.centre) // 2).all()


def test_a_saved_run_predicts_as_it_was_tested_on_the_gateware(tmp_path):
    keys = {"network.hidden": 4, "device.variation": 0.1}
    verdict = synloom.check("digits-perturb", "iris", epochs=8, overrides=keys, out=tmp_path)
    assert verdict.match and verdict.result["writes"] > 200
    found = [synloom.predict(tmp_path, "iris", on=on).scores for on in ("golden", "rtl")]
    assert np.array_equal(*found) and np.ptp(found[0], axis=0).all()


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("network.pool=9", "needs pictures"),
        ("training.hidden_rate=1e300", "lower it"),
        ("training.output_rate=1e-9", "raise it"),
        ("data.source=xor", "labelled samples"),
        ("array.kind=pins", "no nudge"),
    ],
)
def test_a_bad_key_is_refused(refusal, key, message):
    assert message in refusal("run", "digits-perturb", "--set", key)


def test_a_short_run_keeps_its_digest():
    assert synloom.run("digits-perturb", epochs=2, limit=100).digest.startswith("e7dbec24a580a87f")
