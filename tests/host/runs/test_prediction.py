import csv
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_iris

import synloom
from synloom import SynloomError
from synloom.host.api import predict
from synloom.host.data.named import zvn

pytestmark = pytest.mark.usefixtures("no_plots")

IRIS = load_iris()
HEADER = ["sepal length", "sepal width", "petal length", "petal width", "species"]
ROWS = [[*map(str, x), IRIS.target_names[y]] for x, y in zip(IRIS.data, IRIS.target, strict=True)]


def save_table(path, rows, separator=",", decimal=".", title=""):
    lines = [separator.join(cell.replace(".", decimal) for cell in row) for row in rows]
    path.write_text(title + "\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("on", ["golden", "rtl"])
def test_trained_on_golden_it_labels_the_test_set_alike_anywhere(on, tmp_path):
    result = synloom.run("zvn", out=tmp_path)
    found = predict(tmp_path, zvn()[2], on=on)
    assert (found.scores == result.outputs["scores"]).all()
    assert np.mean(found.labels == zvn()[3]) == result.accuracy


@pytest.mark.parametrize("preset", ["digits-pulse", "iris"])
def test_other_engines_predict(preset, tmp_path):
    x, y = IRIS.data, IRIS.target_names[IRIS.target]
    result = synloom.run(preset, (x[::2], y[::2], x[1::2], y[1::2]), out=tmp_path)
    assert np.mean(predict(tmp_path, x[1::2]).labels == y[1::2]) == result.accuracy > 0.8


def test_the_folder_needs_no_training_file_and_finds_columns_by_name(cli, tmp_path):
    table = save_table(tmp_path / "train.csv", [HEADER, *ROWS])
    cli(
        "run",
        "digits-binary",
        "--data",
        table,
        "--set",
        "data.validate_on=9",
        "--out",
        tmp_path / "a",
    )
    table.unlink()
    (tmp_path / "a").rename(run := tmp_path / "b")
    expected = predict(run, IRIS.data).labels.tolist()
    assert len(set(expected)) > 1
    reordered = save_table(tmp_path / "new.csv", [row[::-1] for row in (HEADER, *ROWS)], ";", ",")
    rows = list(csv.DictReader(cli("predict", run, reordered, "--scores").stdout.splitlines()))
    assert [row["label"] for row in rows] == expected
    assert rows[0]["sample"] == "2" and "score setosa" in rows[0]
    assert (
        predict(run, pd.DataFrame(IRIS.data[:, ::-1], None, HEADER[3::-1])).labels.tolist()
        == expected
    )


@pytest.mark.parametrize(
    "style",
    [{"separator": "\t"}, {"separator": ";", "decimal": ","}, {"title": "Irises, spring\n\n"}],
)
def test_a_table_as_people_save_it_trains_as_a_clean_one(style, tmp_path):
    saved = save_table(tmp_path / "saved.csv", [HEADER, *ROWS], **style)
    assert synloom.run("digits-binary", saved).digest == synloom.run("digits-binary", "iris").digest


def test_an_empty_cell_is_named(refusal, tmp_path):
    rows = [HEADER, *ROWS[:4], ["5.0", "", "1.4", "0.2", "setosa"], *ROWS[5:]]
    message = refusal("run", "digits-binary", "--data", save_table(tmp_path / "gap.csv", rows))
    assert "6" in message.split("gap.csv")[1] and "sepal width" in message


def test_arrays_and_pictures_in_files(cli, refusal, tmp_path):
    x, y = (load_digits().images * 15).astype(np.uint8), load_digits().target
    synloom.run("digits-binary", (x, y), out=(run := tmp_path / "run"))
    expected = predict(run, x[:9]).labels.tolist()
    np.save(tmp_path / "x.npy", x[:9])
    np.savez(tmp_path / "x.npz", x_train=x[9:20], x_test=x[:9])
    (tmp_path / "pictures").mkdir()
    for index in range(9):
        Image.fromarray(x[index]).save(tmp_path / "pictures" / f"{index}.png")
    for name in "x.npy", "x.npz", "pictures":
        assert (
            json.loads(cli("predict", run, tmp_path / name, "--json").stdout)["labels"] == expected
        )
    arguments = "predict", run, tmp_path / "x.npy", "--out", tmp_path / "labels.csv"
    cli(*arguments)
    assert (tmp_path / "labels.csv").read_text().split()[1] == f"0,{expected[0]}"
    assert "--overwrite" in refusal(*arguments)
    (tmp_path / "x.npz").write_bytes(b"PK\x03\x04")
    assert "cannot be read" in refusal("predict", run, tmp_path / "x.npz")


def test_other_units_are_refused(cli, refusal, tmp_path):
    x, y = (load_digits().images * 15).astype(np.uint8), load_digits().target
    synloom.run("digits-binary", (x, y), epochs=1, out=tmp_path)
    for rows in x[:1], x:
        np.save(tmp_path / "x.npy", rows / 255)
        assert "use the same scale" in refusal("predict", tmp_path, tmp_path / "x.npy")
    assert "same scale" in cli("predict", tmp_path, tmp_path / "x.npy", "--no-checks").stderr
    for one in x[:50]:
        predict(tmp_path, one[None])


def test_refusals(refusal, tmp_path):
    assert "no saved run" in refusal("predict", tmp_path, "zvn")
    synloom.run("zvn", out=tmp_path / "run")
    assert "trained on 3×3" in refusal("predict", tmp_path / "run", "digits")
    for samples in np.full((1, 9), np.nan), np.zeros((0, 9)), 5:
        with pytest.raises(SynloomError):
            predict(tmp_path / "run", samples)
    with pytest.raises(ZeroDivisionError):
        synloom.run("zvn", out=tmp_path / "cut", progress=lambda title, total: 1 / 0)
    assert "stopped after 0 of 24" in refusal("predict", tmp_path / "cut", "zvn")
    synloom.run("xor", trials=2, out=tmp_path / "xor")
    assert "no classifier" in refusal("predict", tmp_path / "xor", "zvn")
