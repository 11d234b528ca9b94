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


@pytest.mark.parametrize(
    "header",
    [[0, 1, 2, 3, "label"], [450, 550, 650, 750, "kind"], [1800.5, 1650.25, 1200, 980.75, ""]],
    ids=range(3),
)
def test_a_header_of_numbers_is_no_sample(frame, load, header):
    data = load(frame.set_axis(header, axis=1))
    assert (len(data.train_y) + len(data.test_y), len(data.classes)) == (150, 3)


def test_two_wavelengths_are_a_header(frame, load):
    assert len(load(frame[["a", "b", "kind"]].set_axis([450, 550, "kind"], axis=1)).classes) == 3


def test_none_is_a_label_only_among_words(frame, load):
    assert "None" in load(frame.assign(kind=["None", "Mild", "Severe"] * 50)).classes
    with pytest.raises(SynloomError, match=r"line 4: .*means no label"):
        load(frame.assign(kind=[0, 1, "None"] * 50))


def test_labels_are_tidied_and_a_lone_one_is_pointed_out(frame, load):
    frame.loc[0, "kind"], frame.loc[1, "kind"] = "SETOSA. ", "setsoa"
    data = load(frame)
    assert data.classes == ("setosa", "setsoa", "versicolor", "virginica")
    assert 'line 3: no other row has the label "setsoa"' in data.notes[-1]


@pytest.mark.parametrize("column", ["c", "kind"])
def test_an_empty_cell_names_its_row_and_column(frame, load, column):
    frame.loc[7, column] = None
    with pytest.raises(SynloomError, match=f't.csv, line 9: .*column "{column}",? is empty'):
        load(frame)


def test_categories_are_one_hot_and_answers_are_bits(frame, load, tmp_path):
    frame = frame.assign(site=["north", "South", "south "] * 50, wild=["Y", "n"] * 75)
    data = load(frame.assign(tall=frame.a > 5), label="kind")
    assert data.features == 4 + 2 + 1 + 1
    assert load(frame, ignore=["site", 7]).features == 4
    (tmp_path / "new.csv").write_text("tall,wild,site,a,b,c,d\nno,Yes,SOUTH,1,2,3,4\n")
    rows, _ = read_samples(str(tmp_path / "new.csv"), data.columns, None, data.categories)
    assert rows.tolist() == [[1, 2, 3, 4, 0, 1, 1, 0]]
    (tmp_path / "new.csv").write_text("tall,wild,site,a,b,c,d\nno,Y,west,1,2,3,4\n")
    with pytest.raises(SynloomError, match='"west", which no training row had'):
        read_samples(str(tmp_path / "new.csv"), data.columns, None, data.categories)


@pytest.mark.parametrize("save", [{}, {"header": False}, {"sep": ";"}, {"sep": "\t"}], ids=str)
@pytest.mark.parametrize("third", [["a", "b", "c"], ["2", "4", "more"]], ids=["words", "grades"])
def test_a_table_needs_no_column_of_numbers(load, save, third):
    choose = np.random.default_rng(0).choice
    kinds = {"hue": ["red", "blue"], "wild": ["Y", "N"], "size": third, "label": ["eat", "avoid"]}
    data = load(pandas.DataFrame({k: choose(v, 90) for k, v in kinds.items()}), save, label=4)
    assert (data.features, len(data.train_y) + len(data.test_y)) == (6, 90)


@pytest.mark.parametrize(
    "cells",
    [
        ["", "", "", "", "checked"] * 30,
        [f"leaf {n % 60} was torn" for n in range(150)],
        ["it was picked in the rain", "it was picked in the sun"] * 75,
    ],
    ids=range(3),
)
def test_free_text_is_left_out(frame, load, cells):
    data = load(frame.assign(other=cells))
    assert data.features == 4 and '"other" holds free text' in data.notes[-1]


@pytest.mark.parametrize(
    "columns, question",
    [
        ("a sex b disease", "sex, disease"),
        ("disease a sex", "disease, sex"),
        ("a sex b price", "sex, price"),
        ("disease class a b", "disease, class"),
        ("a label target", "label, target"),
    ],
)
def test_two_plausible_labels_are_a_question(frame, load, columns, question):
    rows = np.arange(150)
    frame = frame.assign(sex=["M", "F"] * 75, disease=rows // 75, price=frame.c * 1.1)
    frame = frame.assign(**dict.fromkeys(["class", "label", "target"], frame.kind))
    with pytest.raises(SynloomError, match=f"--label: {question}$"):
        load(frame[columns.split()])


def test_labels_that_take_turns_in_a_long_table_are_found(load):
    x = np.random.default_rng(0).random(10_000)
    assert load(pandas.DataFrame({"x": x, "kind": ["p", "q"] * 5000})).classes == ("p", "q")


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=900),
        lambda random: random.normal(5, 0.3, 900).round(1),
        lambda random: random.integers(18, 80, 900),
        lambda random: random.poisson(12, 900) * 5,
        lambda random: [f"${price}" for price in random.integers(10**5, size=900)],
    ],
    ids=range(5),
)
def test_a_regression_target_is_refused(load, draw):
    random = np.random.default_rng(0)
    with pytest.raises(SynloomError, match="the label is a quantity"):
        load(pandas.DataFrame({"x": random.random(900), "target": draw(random)}))


@pytest.mark.parametrize("mark", ["NA", "n/a", "?", "NULL", "nan", "-", "#N/A", "-999"])
@pytest.mark.parametrize("names", ["abc", "012"])
def test_a_missing_label_is_refused(frame, load, mark, names):
    labels = [*np.repeat(list(names), 50)[:-1], mark]
    with pytest.raises(SynloomError, match=r"line 151: .*means no label"):
        load(frame.assign(kind=labels), label="kind")


@pytest.mark.parametrize(
    "names", [("1.1", "1.10", "1.2"), ("CO", "Co", "Ni"), ("# 1", "# 2", "# 3"), ("+", "-", "0")]
)
def test_labels_that_look_alike_stay_apart(frame, load, names):
    data = load(frame.assign(kind=np.repeat(names, 50))[["kind", *"abcd"]], label="kind")
    assert data.classes == names and len(data.train_y) + len(data.test_y) == 150


def test_a_column_gives_the_split(frame, load):
    data = load(frame.assign(part=["train", "train", "Train", "valid", "test"] * 30))
    assert (len(data.train_y), len(data.test_y), data.features) == (90, 30, 4)
    assert "30 validation samples are not used" in data.notes[-1]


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


@pytest.mark.parametrize(
    "form, marks",
    [("${:,.2f}", ",."), ("{:,.2f} €", ".,"), ("{:,.2f} mS", " ,"), ("{:.2f}%", ",.")],
)
def test_prices_and_units_are_features(frame, load, form, marks):
    values = np.random.default_rng(0).normal(0, 3000, 150).round(2)
    cells = [form.format(value).translate(str.maketrans(",.", marks)) for value in values]
    data = load(frame.assign(e=cells), {"sep": ";", "decimal": marks[1]}, label="kind")
    plain = load(frame.assign(e=values), label="kind")
    assert np.array_equal(data.train_x, plain.train_x)
    assert np.array_equal(data.scaling.high, plain.scaling.high)
