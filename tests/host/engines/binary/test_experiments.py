"""The windowed rule on data of every form, its presets, and its refusals."""

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job

DEFAULT = {"engine": "binary"}


def spots(height, width, labels, count=240):
    """Noise, with a bright block whose place is the label."""
    random = np.random.default_rng(0)
    x, y = random.integers(0, 90, (count, height, width), np.uint8), np.arange(count) % labels
    for picture, label in zip(x, y, strict=True):
        picture.ravel()[label * (picture.size - 4) // (labels - 1) :][:4] = 255
    return x, y


@pytest.mark.parametrize(
    ("experiment", "data", "least"),
    [
        ("digits-windowed", None, 0.9),
        (DEFAULT, "digits", 0.93),
        (DEFAULT, "iris", 0.89),
        (DEFAULT, spots(1, 30, 2), 0.95),
        (DEFAULT, spots(17, 41, 12), 0.9),
    ],
)
def test_it_learns_by_default(experiment, data, least):
    assert synloom.run(experiment, data).accuracy >= least


@pytest.mark.parametrize("size", [(5, 9), (12, 7), (23,)])
@pytest.mark.parametrize("stride", [1, 3, 4])
def test_every_feature_reaches_a_window(size, stride):
    count = int(np.prod(size))
    x = np.eye(count, dtype=np.uint8).reshape(count, *size) * 255
    keys = {"network.window": 4, "network.stride": stride, "inputs.thresholds": [9, 99]}
    job = load_job(DEFAULT, (x, np.arange(count) % 2) * 2, keys)
    patches = job.model().patches(job.encode(job.data.train_x)).reshape(count, -1)
    assert patches.any(axis=1).all()
    assert len(np.unique(patches, axis=0)) == count


def test_the_coding_follows_the_training_data():
    random = np.random.default_rng(0)
    y = np.arange(200) % 4
    marks = (random.random((4, 16, 16)) < 0.3)[y]
    faint = marks * 30 + random.integers(0, 10, marks.shape)
    faint[:, 0] = 255
    lit = marks * -8 + random.integers(20, 250, (200, 1, 1))
    found = [load_job(DEFAULT, (x.astype(np.uint8), y)).coding for x in (faint, lit)]
    assert (found[0].kind, found[0].thresholds.tolist()) == ("fixed", [16])
    assert found[1].kind == "local"


def test_a_rare_value_in_a_table_still_gives_bits():
    x = np.ones((100, 2))
    x[:3, 0], x[:97, 1] = 0, 0
    job = load_job(DEFAULT, (x, np.arange(100) % 2) * 2, {"inputs.coding": "quantile"})
    assert job.coding(job.data.train_x).sum(axis=0).tolist() == [[97] * 8, [3] * 8]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["rule=best"], "one of windowed, paper"),
        (["network.rows=30"], "a multiple of banks"),
        (["network.crop=4"], "leaves nothing of 8×8"),
        (["network.stride=5"], "would skip inputs"),
        (["network.window=8", "inputs.levels=9"], "72 bits across a window, over the limit of 64"),
        (["training.novelty=33"], "nothing would be recruited"),
        (["inputs.thresholds=[9]"], "settles levels"),
        (["data.source=iris", "inputs.coding=local"], "needs pictures"),
        (["build.lanes=3"], "power of two"),
        (["device.stuck=0.1", "device.stuck_on=0.1"], "not both"),
        (["device.stuck_on=0.6", "device.stuck_off=0.6"], "more than 1"),
        (["device.on_off=1"], "greater than 1"),
        (["device.source=two-stat"], "did you mean two-state?"),
    ],
)
def test_refusals(refusal, settings, message):
    options = [word for setting in settings for word in ("--set", setting)]
    assert message in refusal("run", "digits-windowed", *options)


def test_too_many_templates_are_refused():
    with pytest.raises(synloom.SynloomError, match="templates, over the limit of 65,536: raise"):
        synloom.run(DEFAULT, spots(200, 200, 2, count=8))


@pytest.mark.data
@pytest.mark.parametrize(
    ("preset", "least"), [("mnist-binary", 0.97), ("mnist-binary-small", 0.95)]
)
def test_mnist(preset, least):
    assert synloom.run(preset).accuracy >= least


@pytest.mark.data
def test_faces():
    runs = [synloom.run("faces-binary", overrides={"data.split_seed": n}) for n in range(3)]
    assert np.mean([run.accuracy for run in runs]) >= 0.85
