"""Nothing but the features may tell the label, and what is measured stays a feature."""

import numpy as np
import pandas
import pytest

import synloom
from synloom import SynloomError
from synloom.host.data import load_dataset
from synloom.host.data.section import DataSection
from synloom.host.engines.loading import load_job

RANDOM = np.random.default_rng(0)
NOISE = pandas.DataFrame(RANDOM.normal(size=(200, 2)).round(3), columns=["a", "b"])
LABELS = np.repeat([0, 1], 100)
GAPS = np.cumsum(RANDOM.integers(1, 5, 200))
MOMENTS = pandas.Timestamp("2024-03-01") + pandas.to_timedelta(GAPS, "h")


@pytest.fixture
def load(tmp_path):
    def load(columns, shuffled=False, **keys):
        frame = pandas.DataFrame(columns).join(NOISE).assign(label=LABELS)
        frame = frame.sample(frac=1, random_state=0) if shuffled else frame
        frame.to_csv(tmp_path / "t.csv", index=False)
        return load_dataset(DataSection(source=str(tmp_path / "t.csv"), **keys))

    return load


@pytest.mark.parametrize(
    "name, values",
    [
        ("n", np.arange(200)),
        ("n", np.arange(200)[::-1]),
        ("", GAPS),
        ("patient", 1000 + 97 * GAPS),
        ("patient", -GAPS),
        ("stamp", 1.7e9 + 0.37 * GAPS),
        ("Time (s)", 0.25 * GAPS),
        ("date", 45_000 + GAPS // 20),
        ("when", MOMENTS),
        ("when", MOMENTS.strftime("%d.%m.%Y")),
        ("when", MOMENTS.strftime("%d %b %Y")),
        ("when", MOMENTS.strftime("%b %d, %Y")),
        ("file", [f"s{n}.wav" for n in GAPS]),
        ("class_code", 7 * LABELS),
        ("Subject", np.arange(200) // 4),
        ("who", [f"S{n // 5}" for n in range(200)]),
    ],
    ids=range(16),
)
def test_counters_and_clocks_are_left_out(load, name, values):
    data = load({name: values})
    assert data.columns == ("a", "b") and "was left out (see data.keep)" in data.notes[-1]
    assert load({name: values}, keep=[1]).features > 2


@pytest.mark.parametrize("name, values", [("patient", GAPS), ("PatientID", 97 * GAPS)], ids=[0, 1])
def test_a_counter_is_found_in_shuffled_rows(load, name, values):
    assert load({name: values}, shuffled=True).columns == ("a", "b")


@pytest.mark.parametrize("step, shuffled", [(0.013, False), (3600, True)])
def test_an_order_that_could_be_a_measurement_is_a_question(load, step, shuffled):
    with pytest.raises(SynloomError, match=r"data.ignore=\[1\].*data.keep=\[1\]"):
        load({"V": step * GAPS}, shuffled)
    assert load({"V": step * GAPS}, keep=["V"]).columns == ("V", "a", "b")


@pytest.mark.parametrize("name", ["Body mass index", "Id", "ID", "index", "No", "time"])
@pytest.mark.parametrize("digits", [0, 2])
def test_a_measurement_is_a_feature_whatever_its_name(load, name, digits):
    values = np.random.default_rng(1).normal(22 + 9 * LABELS, 2).round(digits)
    assert load({name: values}).columns == (name, "a", "b")


@pytest.mark.parametrize("copies", [2, 5])
@pytest.mark.parametrize("digits, columns", [(3, 6), (1, 2)])
def test_copies_stay_on_one_side(copies, digits, columns):
    random = np.random.default_rng(0)
    picks = random.permutation(100 * copies) % 100
    x, y = random.normal(size=(100, columns)).round(digits)[picks], picks % 2
    folds = load_job("iris", (x, y)).folds
    for data in load_dataset(DataSection(), (x, y)), *folds:
        assert len(data.train_y) + len(data.test_y) == 100 * copies
        assert not set(map(bytes, data.train_x)) & set(map(bytes, data.test_x))


def test_rows_that_repeat_by_nature_are_on_both_sides():
    x = np.random.default_rng(0).integers(2, size=(400, 4))
    data = load_dataset(DataSection(), (x, x.sum(axis=1) % 2))
    assert len(set(map(bytes, data.train_x))) == 16 and not data.notes


def test_training_samples_leave_a_given_test_set():
    x = NOISE.to_numpy()
    data = load_dataset(DataSection(), (x[:150], GAPS[:150] % 2, x[100:], GAPS[100:] % 2))
    assert len(data.test_y) == 50 and "50 of 100 test samples are training" in data.notes[0]


@pytest.mark.parametrize("keys", [{"limit": 30}, {"validate_on": 30}], ids=str)
def test_sorted_arrays_are_shuffled_before_a_cut(keys):
    x, y = np.random.default_rng(0).random((400, 3)), np.tile(np.repeat(range(4), 50), 2)
    data = load_dataset(DataSection(**keys), (x[:200], y[:200], x[200:], y[200:]))
    assert set(data.train_y) == set(data.test_y) == {0, 1, 2, 3}


def test_noise_in_a_sorted_table_scores_by_chance(tmp_path):
    NOISE.assign(patient=GAPS, label=LABELS).to_csv(tmp_path / "t.csv")
    assert synloom.run("digits-pulse", tmp_path / "t.csv").accuracy < 0.7
