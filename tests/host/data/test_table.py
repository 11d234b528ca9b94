import json

import numpy as np
import pandas
import pytest
from sklearn.datasets import load_iris

from synloom import SynloomError
from synloom.host.data import load_dataset, read_samples
from synloom.host.data.section import DataSection


@pytest.fixture
def frame():
    iris = load_iris()
    features = pandas.DataFrame(iris.data, columns=["a", "b", "c", "d"])
    return features.assign(kind=iris.target_names[iris.target])


@pytest.fixture
def load(tmp_path):
    def load(frame, save=None, **keys):
        frame.to_csv(tmp_path / "t.csv", **{"index": False} | (save or {}))
        return load_dataset(DataSection(source=str(tmp_path / "t.csv"), **keys))

    return load


@pytest.mark.parametrize(
    "save", [{}, {"index": True}, {"header": False}, {"sep": ";", "decimal": ","}], ids=str
)
def test_a_table_gives_what_its_arrays_give(frame, load, save):
    data, built_in = load(frame, save), load_dataset(DataSection(source="iris"))
    assert data.classes == ("setosa", "versicolor", "virginica")
    for part in "train_x", "train_y", "test_x", "test_y":
        assert np.array_equal(getattr(data, part), getattr(built_in, part))


def test_the_split_is_seeded_and_stratified_and_each_column_is_scaled(frame, load):
    data = load(frame.assign(a=frame.a * 1e6), test_share=0.2)
    assert np.bincount(data.test_y).tolist() == [10, 10, 10]
    assert (data.train_x.min(axis=0) == 0).all() and (data.train_x.max(axis=0) == 255).all()
    assert not np.array_equal(data.test_y, load(frame, test_share=0.2, split_seed=1).test_y)


def test_identifiers_are_left_out_and_pointed_out(frame, load):
    rows = np.arange(150)
    data = load(frame.assign(PatientID=rows * 7, n=rows + 1, name=[f"p{i}" for i in rows]))
    assert data.columns == ("a", "b", "c", "d")
    assert sum("identifies the rows" in note for note in data.notes) == 3


def test_choosing_the_label(frame, load):
    numbers = frame.assign(kind=np.repeat([10, 2, 1], 50))
    assert load(numbers).classes == ("1", "2", "10")
    two = numbers.assign(site=np.arange(150) % 2)
    with pytest.raises(SynloomError, match="--label: kind, site"):
        load(two)
    assert load(two, label="SITE").classes == load(two, label=6).classes == ("0", "1")
    with pytest.raises(SynloomError, match="no column sort: choose from a, b"):
        load(two, label="sort")


def test_a_header_of_numbers_is_no_sample(frame, load):
    data = load(frame.set_axis([0, 1, 2, 3, "label"], axis=1))
    assert (len(data.train_y) + len(data.test_y), len(data.classes)) == (150, 3)


def test_labels_are_tidied_and_a_lone_one_is_pointed_out(frame, load):
    frame.loc[0, "kind"], frame.loc[1, "kind"] = "SETOSA ", "setsoa"
    data = load(frame)
    assert data.classes == ("setosa", "setsoa", "versicolor", "virginica")
    assert 'line 3: no other row has the label "setsoa"' in data.notes[-1]


@pytest.mark.parametrize("column", ["c", "kind"])
def test_an_empty_cell_names_its_row_and_column(frame, load, column):
    frame.loc[7, column] = None
    with pytest.raises(SynloomError, match=f't.csv, line 9: .*column "{column}",? is empty'):
        load(frame)


def test_columns_of_text(frame, load):
    assert load(frame.assign(wild=frame.a > 5), label="kind").features == 5
    frame["site"] = ["north", "south"] * 75
    with pytest.raises(SynloomError, match=r"site.*data.ignore=\[6\]"):
        load(frame, label="kind")
    assert load(frame, ignore=[6]).features == 4


def test_new_rows_are_read_by_the_training_columns(frame, load, tmp_path):
    columns, path = load(frame).columns, tmp_path / "new.csv"
    wanted = frame[list(columns)].to_numpy()
    for new, header in (frame[["kind", "d", "c", "b", "a"]], True), (frame[list(columns)], False):
        new.to_csv(path, index=False, header=header)
        rows, names = read_samples(str(path), columns)
        assert np.array_equal(rows, wanted) and names[0] == str(1 + header)
    frame[["a", "b", "d"]].to_csv(path, index=False)
    with pytest.raises(SynloomError, match="no column c"):
        read_samples(str(path), columns)


def test_a_workbook_trains(frame, cli, tmp_path):
    frame.to_excel(tmp_path / "iris.xlsx")
    result = cli("run", "digits-pulse", "--data", tmp_path / "iris.xlsx", "--epochs", 50, "--json")
    assert json.loads(result.stdout)["accuracy"] > 0.7
    assert 'the label is column "kind"' in result.stderr
