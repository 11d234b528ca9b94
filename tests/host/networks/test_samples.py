import hashlib
import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from onnx_graphs import Graph
from synloom import SynloomError
from synloom.host.data import cifar, data_files, load_dataset, named
from synloom.host.data.section import DataSection
from synloom.host.networks import InputSection, float_labels, load_samples, read_network
from synloom.host.networks.reading import network_of

RNG = np.random.default_rng(0)


def brightest(*shape):
    """A network that names the brightest channel of (channels, height, width)."""
    graph = Graph(shape)
    x = graph.add("Conv", "x", np.eye(shape[0]).reshape(shape[0], -1, 1, 1))
    graph.add("Flatten", graph.add("GlobalAveragePool", x))
    return network_of(graph.model().SerializeToString(), "model")


def dense(inputs, outputs=3):
    graph = Graph([inputs])
    graph.add("MatMul", "x", np.eye(inputs, outputs))
    return network_of(graph.model().SerializeToString(), "model")


def pictures(count, size=(5, 6, 3)):
    y = np.arange(count) % size[2]
    x = RNG.integers(100, size=(count, *size)) + 150 * np.eye(size[2])[y][:, None, None]
    return x.astype(np.uint8), y


COLOURS, (X, Y) = brightest(3, 5, 6), pictures(60)


def load(data=None, network=COLOURS, **keys):
    return load_samples(InputSection(**keys), data, network)


def test_bytes_become_inputs_and_floats_pass():
    samples = load((X, Y))
    assert samples.test_x.dtype == np.uint8 and np.array_equal(samples.test_x, X)
    assert samples.classes == ("0", "1", "2") and samples.train_x is None
    assert np.array_equal(float_labels(COLOURS, samples), Y)
    signed = X / 10 - 7
    for x, keys, expected in (
        (X, {}, X / 255),
        (X, {"scale": 1}, X),
        (X, {"mean": (0.1, 0.2, 0.3), "deviation": 2}, (X / 255 - [0.1, 0.2, 0.3]) / 2),
        (signed, {}, signed),
        (signed, {"deviation": (1, 2, 4)}, signed / [1, 2, 4]),
        (X.astype(int), {"scale": 255}, X / 255),
    ):
        samples = load((x, np.eye(3)[Y]), **keys)
        inputs = samples.inputs(samples.test_x)
        assert inputs.dtype == np.float32
        np.testing.assert_allclose(inputs, expected, atol=1e-6)
        assert np.array_equal(samples.test_y, Y)


def test_calibration_is_from_all_over_whatever_the_limit():
    x, y = np.arange(2000.0)[:, None] * [1, 1, 1], np.arange(2000) // 700
    whole, cut = (load((x, y, -x, y), dense(3), limit=limit) for limit in (None, 2))
    assert np.array_equal(whole.calibration, cut.calibration) and len(cut.train_x) == 2000
    assert np.array_equal(cut.calibration[:, 0, 0, 0] // 4, np.arange(500))
    assert len(cut.test_x) == 2 and np.array_equal(cut.test_y, -cut.test_x[:, 0, 0, 0] // 700)
    alone = load((x, y), dense(3), limit=2)
    assert np.array_equal(alone.calibration, whole.calibration)
    assert "one set of 2,000 samples" in alone.notes[0] and "500 from all over" in alone.notes[0]
    held = load((x, y, -x, y), dense(3), validate_on=100)
    assert len(held.test_x) == 100 and not np.isin(held.test_x, held.calibration).any()
    assert held.test_x.min() >= 0 and set(held.test_y) == {0, 1, 2}


def test_a_layout_is_found_or_asked_for():
    first = X.transpose(0, 3, 1, 2)
    assert np.array_equal(load((first, Y)).test_x, X)
    cube = X[:, :3, :3]
    for network, given, channels, expected in (
        (COLOURS, first.reshape(60, -1), "first", X),
        (COLOURS, X.reshape(60, -1), "last", X),
        (brightest(3, 3, 3), cube, "last", cube),
        (brightest(3, 3, 3), cube.transpose(0, 3, 1, 2), "first", cube),
        (dense(90), X, "first", first),
        (dense(90), first, "first", first),
        (dense(90), first, "last", X),
    ):
        with pytest.raises(SynloomError, match=r"set data\.channels"):
            load((given, Y), network)
        found = load((given, Y), network, channels=channels).test_x
        assert np.array_equal(found.ravel(), expected.ravel())
    assert np.array_equal(load((X[..., 0], Y), dense(30)).test_x.ravel(), X[..., 0].ravel())


def test_a_network_that_shapes_its_own_row_takes_rows_or_pictures():
    graph = Graph([90])
    x = graph.add("Conv", graph.add("Reshape", "x", [-1, 3, 5, 6]), np.eye(3).reshape(3, 3, 1, 1))
    graph.add("GlobalAveragePool", x)
    network = network_of(graph.model().SerializeToString(), "model")
    for given in X, X.transpose(0, 3, 1, 2).reshape(60, -1):
        assert np.array_equal(load((given, Y), network).test_x, X)


@pytest.mark.parametrize(
    "names, keys, classes",
    [
        (["ant", "bee", "cat"], {}, ("ant", "bee", "cat")),
        ([1, 2, 3], {}, ("1", "2", "3")),
        ([0.0, 1.0, 2.0], {}, ("0", "1", "2")),
        (["red", "green", "blue"], {"classes": ["Red", "Green", "Blue"]}, ("Red", "Green", "Blue")),
        ([0, 1, 2], {"classes": ["r", "g", "b"]}, ("r", "g", "b")),
        ([2, 0, 1], {"classes": [2, 0, 1]}, ("2", "0", "1")),
    ],
)
def test_labels_find_their_outputs(names, keys, classes):
    samples = load((X, np.array(names)[Y]), **keys)
    assert samples.classes == classes and np.array_equal(samples.test_y, Y)


@pytest.mark.parametrize("order", [list, sorted])
def test_numbered_folders_may_have_been_sorted_as_text(order):
    names, y = order(map(str, range(12))), np.arange(48) % 12
    samples = load((np.eye(12)[y], np.array(names)[y]), dense(12, 12))
    assert samples.classes == tuple(names) and np.array_equal(samples.test_y, y)


@pytest.mark.parametrize(
    "data, keys, fault",
    [
        (None, {}, "needs samples.*--data"),
        (X, {}, r"as \(x, y\)"),
        ((X[:, :4], Y), {}, "4 × 6 × 3 values, but the network takes 3 × 5 × 6"),
        ((X.swapaxes(1, 2), Y), {}, "6 × 5 × 3 values"),
        ((X.astype(int), Y), {}, "may or may not be bytes"),
        ((X, Y, X / 255, Y), {}, "one set is bytes"),
        ((X, Y, X, Y.astype(str)), {}, "labels are text"),
        ((X * np.nan, Y), {}, "NaN"),
        ((X, Y), {"mean": (1, 2)}, "data.mean has 2 numbers"),
        ((X, Y), {"validate_on": len(X)}, "needs a larger training set"),
        ((X, np.array(["red", "green", "blue"])[Y]), {}, 'data.classes=."blue","green","red"'),
        ((X, np.array(["a", "c", "b"])[Y]), {}, "which output is which"),
        ((X, np.arange(60) % 4), {}, "4 labels, from 0 to 3, and the network 3 outputs"),
        ((X, Y), {"classes": [1, 2, 3]}, 'label "0" is none'),
        ((X, Y), {"classes": [1, 1, 2]}, "3 different labels"),
    ],
)
def test_what_is_open_or_wrong_stops(data, keys, fault):
    with pytest.raises(SynloomError, match=fault):
        load(data, **keys)


def test_a_network_near_chance_is_refused_whatever_the_limit():
    with pytest.raises(SynloomError, match=r"near chance.*data\.scale, data\.mean and data\.dev"):
        float_labels(COLOURS, load((X, Y), mean=(-9, 0, 0), limit=1))
    assert not float_labels(COLOURS, load((X, Y), mean=(-9, 0, 0), checks=False)).any()
    unlucky = np.r_[2, 2, Y[2:]]
    assert float_labels(COLOURS, load((X, unlucky), limit=2)).tolist() == [0, 1]
    assert float_labels(COLOURS, load((X[Y == 1].repeat(2, 0), [1] * 40))).all()


def test_new_samples_take_the_same_form():
    samples = load((X, Y), mean=0.5, deviation=0.25)
    for new in X, X.transpose(0, 3, 1, 2), X.tolist(), X.astype(float), X / 255:
        found = samples.inputs(samples.arrange(new, "new"))
        np.testing.assert_allclose(found, samples.inputs(X), atol=1e-6)
    assert np.array_equal(samples.arrange(X[7], "new"), X[7:8])
    for run, new in (
        (samples, X / 128 - 1),
        (load((X, Y), scale=1), X / 255),
        (load((X / 255, Y)), X / 2),
    ):
        with pytest.raises(SynloomError, match="same units"):
            run.arrange(new, "new")
        assert np.array_equal(run.arrange(new, "new", checks=False), new)


@pytest.fixture
def folder(tmp_path):
    for index, (x, y) in enumerate(zip(X, Y, strict=True)):
        path = tmp_path / "set" / ("train" if index < 45 else "test") / "abc"[y] / f"{index:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(x.repeat(2, 0).repeat(2, 1)).save(path)
    return tmp_path / "set"


def test_folders_give_colour_bytes(folder):
    samples, order = load(source=str(folder)), 45 + np.argsort(Y[45:], kind="stable")
    assert np.array_equal(samples.test_x, X[order]) and np.array_equal(samples.test_y, Y[order])
    assert len(samples.train_x) == 45 and "colour at 5×6" in samples.notes[0]
    x, names = samples.read(folder / "test/b")
    assert np.array_equal(x, X[46::3]) and names[0].endswith("46.png")
    keys = {"source": str(folder), "classes": ("a", "b", "c")}
    with pytest.raises(SynloomError, match=r"10×12 does not give: set data\.size"):
        load(network=dense(30), **keys)
    grey = load(network=dense(30), size=(5, 6), **keys).test_x
    np.testing.assert_allclose(grey.ravel(), (X[order] @ [0.299, 0.587, 0.114]).ravel(), atol=0.51)


def test_a_table_is_neither_scaled_nor_clipped(tmp_path):
    x = RNG.normal(size=(60, 3)).round(3)
    x[5, 1] = -1e6
    rows = [f"{i},{a},{b},{c},{Y[i]}" for i, (a, b, c) in enumerate(x)]
    (path := tmp_path / "t.csv").write_text("\n".join(["id,a,b,c,label", *rows]))
    samples = load(network=dense(3), source=str(path))
    assert np.array_equal(samples.test_x[:, 0, 0], x)
    for new in path, pd.DataFrame(x[:, ::-1], columns=list("cba")):
        assert np.array_equal(samples.read(new)[0], samples.test_x)
    with pytest.raises(SynloomError, match=r'takes 4.*"id" identifies the rows'):
        load(network=dense(4), source=str(path))


def test_kept_samples_are_the_same(folder, tmp_path):
    first = load(source=str(folder), limit=4, mean=0.5)
    first.keep(path := tmp_path / "kept.npz")
    again = load(source=str(path), limit=4, mean=0.5)
    for key in "name", "notes", "classes", "calibration", "test_x", "test_y", "train_x", "train_y":
        assert np.array_equal(getattr(first, key), getattr(again, key))
    assert len(load(source=str(path)).test_y) == 15
    with pytest.raises(SynloomError, match="give the original data"):
        load(source=str(path), size=9)


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """CIFAR-10's layout, with four pictures a batch."""
    monkeypatch.setenv("SYNLOOM_DATA", str(tmp_path / "data"))
    x, y = pictures(24, (32, 32, 3))
    records = np.c_[y, x.transpose(0, 3, 1, 2).reshape(24, -1)].astype(np.uint8)
    (path := tmp_path / "data/cifar10" / cifar.ARCHIVE).parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as file:
        for name, part in reversed(list(zip(cifar.BATCHES, np.split(records, 6), strict=True))):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = part.size
            file.addfile(member, io.BytesIO(part.tobytes()))
    return path, x, y


def test_cifar10_by_name_packed_or_not(archive, tmp_path):
    path, x, y = archive
    with tarfile.open(path) as file:
        file.extractall(tmp_path / "unpacked", filter="data")
    for source in "cifar10", str(path), str(tmp_path / "unpacked"):
        samples = load(network=brightest(3, 32, 32), source=source)
        assert np.array_equal(samples.train_x, x[:20]) and np.array_equal(samples.test_x, x[20:])
        assert np.array_equal(samples.test_y, y[20:])
    assert list(data_files("cifar10")) == [path]
    assert load_dataset(DataSection(source="cifar10")).features == 3072
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(SynloomError, match="damaged: fetch it again"):
        load(source="cifar10")


def test_cifar10_is_downloaded_and_checked(archive, tmp_path, monkeypatch):
    content, asked = archive[0].read_bytes(), []

    def fetch(url, output, *_):
        asked.append(url)
        Path(output).write_bytes(content)

    monkeypatch.delenv("SYNLOOM_DATA")
    monkeypatch.setenv("SYNLOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("pooch.core.choose_downloader", lambda *_, **__: fetch)
    with pytest.raises(SynloomError, match="checksum is wrong"):
        load(source="cifar10")
    address = named.DOWNLOADS["cifar10"][0]
    monkeypatch.setitem(named.DOWNLOADS, "cifar10", (address, hashlib.md5(content).hexdigest()))
    for _ in range(2):
        assert len(load(network=brightest(3, 32, 32), source="cifar10").test_y) == 4
    assert asked == [address + "cifar-10-binary.tar.gz"] * 2


@pytest.mark.data
@pytest.mark.parametrize(
    "name, keys, accuracy",
    [
        ("mnist_cnn", {"source": "mnist"}, 0.9893),
        ("resnet8_cifar10", {"scale": 1}, 0.88),
        (
            "resnet14_cifar10",
            {"mean": (0.485, 0.456, 0.406), "deviation": (0.229, 0.224, 0.225)},
            0.9,
        ),
    ],
)
def test_trained_networks_reach_their_accuracy(data_folder, name, keys, accuracy):
    network = read_network(data_folder / f"models/{name}.onnx")
    keys = {"source": str(data_folder / "models/cifar10_test100.npz"), **keys}
    samples = load(network=network, **keys)
    assert np.mean(float_labels(network, samples) == samples.test_y) == accuracy
