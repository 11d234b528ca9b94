import gzip
import hashlib
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from synloom import SynloomError
from synloom.host.data import arrays, load_dataset, named
from synloom.host.data.section import DataSection

PICTURES = np.random.default_rng(0).integers(256, size=(12, 3, 4), dtype=np.uint8)
LABELS = np.arange(12, dtype=np.uint8) % 3


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def load(source, data=None, **keys):
    return load_dataset(DataSection(source=str(source), **keys), data)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "set"
    folder.mkdir()
    parts = PICTURES[:9], LABELS[:9], PICTURES[9:], LABELS[9:]
    for name, array in zip(named.IDX_FILES, parts, strict=True):
        (folder / name).write_bytes(gzip.compress(idx(array)))
    return folder


@pytest.fixture
def served(folder, tmp_path, monkeypatch):
    """The set "toy", on a server of this test's own; gives the paths that were asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        sums = [hashlib.md5((folder / name).read_bytes()).hexdigest() for name in named.IDX_FILES]
        address = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setitem(named.DOWNLOADS, "toy", (address, *sums))
        monkeypatch.setattr(named, "cache_folder", lambda: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_idx_files_by_folder_by_file_and_by_name(folder, monkeypatch):
    monkeypatch.setenv("SYNLOOM_DATA", str(folder.parent))
    for source in folder, folder / named.IDX_FILES[3], "set":
        data = load(source)
        assert np.array_equal(data.train_x, PICTURES[:9].reshape(9, 12))
        assert (data.test_y.tolist(), data.picture) == ([0, 1, 2], (3, 4))


@pytest.mark.parametrize(
    "content, fault",
    [
        (gzip.compress(idx(PICTURES[:9]))[:-20], "truncated or damaged"),
        (gzip.compress(idx(PICTURES[:9])[:-1]), "is truncated"),
        (gzip.compress(idx(PICTURES[:9]) + b"x"), "longer than its header"),
        (gzip.compress(b"<html>"), "not an IDX file"),
        (gzip.compress(struct.pack(">HBB3I", 0, 8, 3, 2**31, 28, 28)), "claims over"),
        (gzip.compress(idx(PICTURES[:8])), "one label each"),
        (gzip.compress(idx(PICTURES[:9, :2])), "the same size"),
        (None, "no images file beside it"),
    ],
    ids=range(8),
)
def test_damaged_idx_files(folder, content, fault):
    path = folder / named.IDX_FILES[0]
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(SynloomError, match=fault):
        load(folder)


def test_npz(tmp_path, monkeypatch):
    path = tmp_path / "set.npz"
    np.savez(path, X=PICTURES, y=LABELS)
    assert np.array_equal(load(path).train_x, load("", (PICTURES, LABELS)).train_x)
    with monkeypatch.context() as patch, pytest.raises(SynloomError, match="unpacks to over"):
        patch.setattr(arrays, "MAX_MEGABYTES", 0)
        load(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(SynloomError, match="cannot be read"):
        load(path)
    np.savez(path, x=PICTURES, y=LABELS.astype(object))  # needs pickle
    with pytest.raises(SynloomError, match="cannot be read"):
        load(path)
    np.savez(path, a=PICTURES)
    with pytest.raises(SynloomError, match="holds a: save x and y"):
        load(path)


def test_a_set_is_downloaded_once(served, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toy").mkdir()  # a folder of results does not hide it
    assert [len(load("toy").train_y) for _ in range(2)] == [9, 9]
    assert served == [f"/{name}" for name in named.IDX_FILES]


@pytest.mark.parametrize("content, fault", [(b"other", "checksum is wrong"), (None, "no answer")])
def test_a_bad_download_is_not_kept(served, folder, tmp_path, content, fault):
    path = folder / named.IDX_FILES[0]
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(SynloomError, match=rf"{fault}.*SYNLOOM_DATA/toy"):
        load("toy")
    assert not list((tmp_path / "cache/data/toy").iterdir())


def test_test_samples_saturate_in_the_training_range():
    data = load("", ([[0, 5], [10, 5]], ["a", "b"], [[5, 9], [99, 1], [-1, 5]], ["b", "a", "a"]))
    assert data.test_x.tolist() == [[128, 0], [255, 0], [0, 0]]


def test_validation_and_limit():
    whole, data = load("digits"), load("digits", validate_on=100, limit=40)
    assert np.array_equal(data.test_x, whole.train_x[-100:-60]) and len(data.train_y) == 40
    with pytest.raises(SynloomError, match="leaves nothing to train on"):
        load("digits", validate_on=5000)


@pytest.mark.parametrize(
    "data, fault",
    [
        (([[1], [2, 3]], [0, 1]), "all of one size"),
        (([[1], [np.nan]], [0, 1]), "sample 1 is NaN"),
        ((PICTURES, np.zeros(12)), "1 different labels"),
        ((np.zeros((900, 1)), np.arange(900) // 3), "300 different labels"),
        (([[1], [2]], [0, 1]), "too few samples"),
        ((PICTURES,), "give data as"),
        (None, "no file or data set nowhere"),
    ],
    ids=range(7),
)
def test_bad_arrays(data, fault):
    with pytest.raises(SynloomError, match=fault):
        load("nowhere", data)
