import numpy as np
import pytest
from PIL import Image

from synloom import SynloomError
from synloom.host.data import load_dataset, read_samples
from synloom.host.data.pictures import read_pictures
from synloom.host.data.section import DataSection


def paint(folder, names):
    for seed, name in enumerate(names):
        random = np.random.default_rng(seed)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = random.integers(256, size=(9 + seed, 20, 3), dtype=np.uint8)
        Image.fromarray(pixels).convert(("RGB", "L", "P")[seed % 3]).save(folder / name)


def load(folder, **keys):
    return load_dataset(DataSection(source=str(folder), **keys))


@pytest.mark.parametrize(
    "pattern, labels",
    [
        ("{}/{}.png", ("cat", "dog")),
        ("pets/{}/{}.PNG", ("cat", "dog")),
        ("{}_{}.png", ("big_cat", "big_dog")),
        ("{}{}.gif", ("cat", "dog")),
        ("{}face{}.bmp", ("subject01", "subject02")),
        ("{}-{}.png", ("3", "7")),
    ],
)
def test_labels_come_from_folders_or_names(tmp_path, pattern, labels):
    paint(tmp_path, [pattern.format(label, n) for label in labels for n in range(4)])
    (tmp_path / "Readme.txt").write_text("no picture")
    (tmp_path / "._hidden.png").write_text("no picture")
    data = load(tmp_path, size=(6, 8))
    assert (data.classes, data.picture, data.train_x.shape) == (labels, (6, 8), (6, 48))
    assert sorted(data.test_y) == [0, 1]


@pytest.mark.parametrize(
    "pattern",
    ["{side}/{label}/{n}", "set/{side}/{label}_{n}", "{label}/{side}/{n}", "{side}_{label}_{n}"],
)
@pytest.mark.parametrize(
    "sides", ["train test", "train val", "Training Testing Validation", "trainset holdout dev"]
)
def test_a_given_split_is_kept(tmp_path, pattern, sides):
    names = [
        pattern.format(side=side, label=label, n=n)
        for count, side in enumerate(sides.split(), 2)
        for label in "ab"
        for n in range(count)
    ]
    paint(tmp_path, [f"{name}.png" for name in names])
    data = load(tmp_path)
    assert (data.classes, len(data.train_y), len(data.test_y)) == (("a", "b"), 4, 6)


@pytest.mark.parametrize("labels", [("car", "train"), ("blood_test", "skin_test")])
def test_a_label_may_sound_like_a_split(tmp_path, labels):
    paint(tmp_path, [f"{label}/{n}.png" for label in labels for n in range(4)])
    assert load(tmp_path).classes == labels


def test_half_a_split_is_refused(tmp_path):
    paint(
        tmp_path, [f"{side}/{k}/{n}.png" for side in ("train", "new") for k in "ab" for n in "12"]
    )
    with pytest.raises(SynloomError, match="is not in train/, val/ or test/"):
        load(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_copies_stay_on_one_side(tmp_path, seed):
    paint(tmp_path, [f"{label}/{n}.png" for label in "ab" for n in range(6)])
    for file in list(tmp_path.rglob("*.png")):
        file.with_stem(f"{file.stem} copy").write_bytes(file.read_bytes())
    data = load(tmp_path, split_seed=seed)
    assert len(data.train_y) + len(data.test_y) == 24
    assert not set(map(bytes, data.train_x)) & set(map(bytes, data.test_x))


def test_depth_transparency_and_orientation_change_nothing(tmp_path):
    grey = np.arange(48, dtype=np.uint8).reshape(6, 8) * 5
    ink = np.dstack([np.zeros((6, 8, 3), np.uint8), 255 - grey])
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(ink).save(tmp_path / "ink.png")
    for name in "turned.png", "turned.tif":
        Image.fromarray(np.rot90(grey)).save(tmp_path / name, exif=turned)
    rows, names = read_samples(str(tmp_path), picture=(6, 8))
    assert len(names) == 4 and np.abs(rows - grey.ravel()).max() < 0.01


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(SynloomError, match="holds no pictures"):
        load(tmp_path)
    paint(tmp_path, [f"IMG_{n}.png" for n in range(4)])
    with pytest.raises(SynloomError, match=r"IMG_0\.png show no labels"):
        load(tmp_path)
    paint(tmp_path, ["cat/1.png"])
    with pytest.raises(SynloomError, match="in no label's folder"):
        load(tmp_path)
    file = tmp_path / "IMG_1.png"
    with pytest.raises(SynloomError, match=r"lower data\.size"):
        read_pictures([file], (10**5, 10**5))
    file.write_bytes(file.read_bytes()[:80])
    with pytest.raises(SynloomError, match=r"IMG_1\.png is damaged"):
        read_pictures([file], (4, 4))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 150)
    with pytest.raises(SynloomError, match="too many pixels"):
        read_pictures([tmp_path / "IMG_0.png"], (4, 4))


@pytest.mark.data
def test_yale_faces():
    data = load("yalefaces")
    assert len(data.classes) == 15 and len(data.train_y) + len(data.test_y) == 165
    assert len(set(map(bytes, [*data.train_x, *data.test_x]))) == 156
    assert not set(map(bytes, data.train_x)) & set(map(bytes, data.test_x))
