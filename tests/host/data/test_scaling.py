"""The input coding: backgrounds, outliers, and samples on another scale."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

import synloom
from synloom import SynloomError
from synloom.host.data import load_dataset
from synloom.host.data.section import DataSection

DIGITS, IRIS = load_digits(), load_iris()
X, Y = DIGITS.images[:600], DIGITS.target[:600]
PAPERS = {
    "white": lambda x: (255 - 15 * x).astype(np.uint8),
    "grey, light ink": lambda x: (127 + 8 * x).astype(np.uint8),
    "grey, dark ink": lambda x: (128 - 8 * x).astype(np.uint8),
    "faint": lambda x: (230 - 2 * x).astype(np.uint8),
    "floats": lambda x: 1 - x / 16,
    "signed": lambda x: x / 8 - 1,
    "16 bits": lambda x: (60_000 - 1000 * x).astype(np.uint16),
}


def load(*arrays, **keys):
    return load_dataset(DataSection(**keys), arrays)


def differ(a, b):
    return np.abs(a.astype(int) - b).max()


@pytest.mark.parametrize("shape", [(8, 8), (64,)], ids=["pictures", "rows"])
@pytest.mark.parametrize("paper", PAPERS)
def test_any_background_gives_the_bytes_of_black(paper, shape):
    x = X.reshape(-1, *shape)
    plain, data = load(x, Y), load(PAPERS[paper](x), Y)
    assert differ(data.train_x, plain.train_x) <= 1 and differ(data.test_x, plain.test_x) <= 1


@pytest.mark.parametrize("noise", [(600, 8, 8), (600, 1, 1)], ids=["grain", "lighting"])
def test_uneven_paper_is_coded_near_zero(noise):
    scans = 200 - 10 * X + np.random.default_rng(0).normal(0, 6, noise)
    plain, data = load(X, Y), load(scans, Y)
    assert data.train_x[plain.train_x == 0].mean() < 4
    assert data.train_x[plain.train_x == 255].mean() > 200


def test_the_coding_can_be_left_alone():
    data = load(PAPERS["white"](X), Y, background="keep")
    assert data.train_x[:, 0].min() == 255 and not data.notes


@pytest.mark.parametrize("preset", ["digits-pulse", "digits-binary", "digits-windowed"])
def test_every_engine_learns_dark_on_white_and_the_run_keeps_the_coding(preset, tmp_path, no_plots):
    white = 255 - 15 * (X // 16 * 17).astype(np.uint8)
    plain = synloom.run(preset, (255 - white, Y), epochs=2)
    assert synloom.run(preset, (white, Y), epochs=2, out=tmp_path).digest == plain.digest
    assert np.mean(synloom.predict(tmp_path, white).labels == Y.astype(str)) > 0.4
    with pytest.raises(SynloomError, match="same scale and background"):
        synloom.predict(tmp_path, 255 - white)


@pytest.mark.parametrize(
    "rows, columns, value",
    [
        ([60], slice(None), -999),
        ([3], 0, 51),
        ([3, 70, 140], 2, 1e30),
        (slice(0, None, 3), 1, -9999),
        (slice(0, None, 9), slice(None), 65535),
    ],
    ids=range(5),
)
def test_outliers_leave_the_scale_alone_and_are_named(rows, columns, value):
    x = IRIS.data.copy()
    x[rows, columns] = value
    data = load(x, IRIS.target, repeats="apart")
    assert (data.scaling.low >= IRIS.data.min(axis=0)).all()
    assert (data.scaling.high <= IRIS.data.max(axis=0)).all()
    assert f"sample {np.arange(150)[rows][0]}: {value:g} in feature" in data.notes[0]


@pytest.mark.parametrize("shape", [(8, 8), (64,)], ids=["pictures", "rows"])
@pytest.mark.parametrize(
    "place, value",
    [((5, 3, 3), 65535), ((5, 0, 0), 4000), ((slice(None), 2, 4), 4095), ((7,), -999)],
    ids=["hot", "corner", "stuck", "frame"],
)
def test_hot_pixels_leave_the_others_alone(place, value, shape):
    x = X.copy()
    x[place] = value
    hit = (x != X).reshape(600, 64)
    plain, data = (load(a.reshape(-1, *shape), Y) for a in (X, x))
    rows = X.reshape(600, 64)
    assert np.mean((data.scaling(rows) != plain.scaling(rows))[~hit]) < 0.002


def test_rare_and_telling_values_are_no_outliers():
    random = np.random.default_rng(0)
    y = (np.arange(400) % 20 == 0).astype(int)
    x = np.column_stack([random.normal(500 * y), random.random(400) < 0.02])
    data = load(x, y)
    assert data.scaling.high[0] > 500 and data.scaling.high[1] == 1 and not data.notes


def test_labels_that_take_turns_are_all_seen():
    y = np.arange(16_000) % 4
    x = np.random.default_rng(0).normal(100 * y[:, None], size=(16_000, 2))
    assert load(x[:12_000], y[:12_000], x[12_000:], y[12_000:]).notes == ()


@pytest.mark.parametrize(
    "x, y, change",
    [
        (15 * X, Y, lambda x: x / 255),
        (X / 16, Y, lambda x: x * 255),
        (15 * X, Y, lambda x: 255 - x),
        (255 - 15 * X, Y, lambda x: x / 255),
        (X.reshape(-1, 64), Y, lambda x: x / 16),
        (IRIS.data, IRIS.target, lambda x: x * 10),
        (IRIS.data, IRIS.target, lambda x: x / 100),
        (IRIS.data, IRIS.target, lambda x: x * [0.01, 1, 1, 1]),
        (IRIS.data, IRIS.target, lambda x: (x - x.mean(axis=0)) / x.std(axis=0)),
    ],
    ids=range(9),
)
def test_a_test_set_on_another_scale_is_refused(x, y, change):
    load(x[::2], y[::2], x[1::2], y[1::2])
    arrays = x[::2], y[::2], change(x[1::2]), y[1::2]
    with pytest.raises(SynloomError, match=r"in the test set.*use the same"):
        load(*arrays)
    assert len(load(*arrays, checks=False).test_y) == len(y) // 2


@pytest.mark.parametrize(
    "labels", [Y.astype(str), Y + 1, np.array(list("abcdefghij"))[Y], Y + 0.5], ids=range(4)
)
def test_test_labels_of_another_type_are_refused(labels):
    assert len(load(X[:400], Y[:400], X[400:], Y[400:].astype(float)).classes) == 10
    with pytest.raises(SynloomError, match="write both in the same way"):
        load(X[:400], Y[:400], X[400:], labels[400:])
