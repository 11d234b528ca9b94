"""`synloom image` on pictures as people have them."""

import json
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from synloom import SynloomError, image
from synloom.host.engines.cellular.pictures import read_picture


@pytest.fixture
def smoothed(cli, tmp_path):
    """Runs `smooth` on a file in the scratch folder, and gives the path of the output."""

    def run(source, target="out.png"):
        cli("image", "smooth", tmp_path / source, tmp_path / target)
        return tmp_path / target

    return run


@pytest.mark.parametrize(
    ("mode", "suffix", "becomes"),
    [
        *((mode, suffix, mode) for mode in ("1", "L", "RGB") for suffix in ("png", "TIF", "bmp")),
        *((mode, suffix, mode) for mode in ("LA", "RGBA") for suffix in ("png", "tiff")),
        ("P", "png", "RGB"),
        ("P", "bmp", "RGB"),
        ("L", "gif", "L"),
        ("RGB", "jpg", "RGB"),
        ("CMYK", "jpeg", "RGB"),
    ],
)
def test_8_bit_files(mode, suffix, becomes, smoothed, tmp_path, random):
    picture = Image.fromarray(random.integers(0, 256, (9, 13, 4), np.uint8))
    picture = picture if "A" in mode else picture.convert("RGB")
    picture.convert(mode).save(tmp_path / f"in.{suffix}")
    given = np.atleast_3d(Image.open(tmp_path / f"in.{suffix}").convert(becomes))
    output = Image.open(smoothed(f"in.{suffix}", "out.png" if mode != becomes else "out.tif"))
    assert output.mode == becomes
    for band, before, after in zip(
        output.getbands(), given.T, np.atleast_3d(output).T, strict=True
    ):
        before = before.astype(np.uint8) > 0 if mode == "1" else before
        assert ((before.T if band == "A" else image("smooth", before.T)) == after.T).all()


def test_a_palettes_transparency_becomes_alpha(smoothed, tmp_path, random):
    picture = Image.fromarray(random.integers(0, 256, (9, 13, 3), np.uint8)).quantize(8)
    picture.save(tmp_path / "in.png", transparency=3)
    alpha = np.asarray(Image.open(smoothed("in.png")).getchannel("A"))
    assert ((alpha == 0) == (np.asarray(picture) == 3)).all()
    assert (image("smooth", picture) == image("smooth", np.asarray(picture.convert("RGB")))).all()


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}])
def test_16_bit_files_keep_every_bit(channels, options, smoothed, tmp_path, random):
    values = random.integers(0, 65_536, (9, 13, *channels), np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", values, **options)
    once = image("smooth", values)
    assert (tifffile.imread(smoothed("in.tif", "out.tif")) == once).all()
    assert (read_picture(smoothed("in.tif", "out.png")).array == once).all()
    high_bytes = np.asarray(Image.open(tmp_path / "out.png"))
    assert (high_bytes == (once >> 8 if channels else once)).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_turned_photograph_comes_out_upright(suffix, smoothed, tmp_path, random):
    exif, stored = Image.Exif(), random.integers(0, 256, (9, 13), np.uint8)
    exif[0x0112] = 6
    Image.fromarray(stored).save(tmp_path / f"in.{suffix}", exif=exif, dpi=(300, 300))
    if suffix == "jpg":
        stored = np.asarray(Image.open(tmp_path / "in.jpg"))
    upright = image("smooth", np.rot90(stored, -1))
    assert np.array_equal(Image.open(smoothed(f"in.{suffix}")), upright)
    output = Image.open(smoothed(f"in.{suffix}", "out.jpg"))
    assert output.size == (9, 13) and output.getexif().get(0x0112, 1) == 1
    assert output.info["dpi"] == (300, 300)


def test_psnr_and_mask_from_files(cli, tmp_path, photograph, salted, psnr):
    clean = photograph("coins")[:80, :80]
    noisy, mask = salted(clean), np.tri(80, dtype=bool)
    paths = [tmp_path / f"{name}.png" for name in ("noisy", "clean", "mask", "out")]
    for path, array in zip(paths, (noisy, clean, mask), strict=False):
        Image.fromarray(array).save(path)
    command = [
        "image",
        "impulse",
        paths[0],
        paths[3],
        "--reference",
        paths[1],
        "--freeze",
        paths[2],
    ]
    figures = json.loads(cli(*command, "--json").stdout)
    output = np.asarray(Image.open(paths[3]))
    assert (output == noisy)[mask].all() and psnr(output[~mask], clean[~mask]) > 30
    assert figures["psnr"] == pytest.approx(psnr(output, clean))
    assert f"{figures['psnr']:.2f} dB" in cli(*command, "--overwrite").stdout


def claiming(png, columns, rows):
    header = b"IHDR" + struct.pack(">II", columns, rows) + png[24:29]
    return png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:]


@pytest.mark.parametrize(
    ("damage", "target", "options", "reason"),
    [
        (lambda png: b"", "out.png", [], "not a picture"),
        (lambda png: png[:200], "out.png", [], "truncated"),
        (lambda png: claiming(png, 13_000, 13_000), "out.png", [], "150,000,000"),
        (lambda png: claiming(png, 10**6, 10**6), "out.png", [], "150,000,000"),
        (bytes, "out.jpg", [], "alpha"),
        (bytes, "out.txt", [], "end its name"),
        (bytes, "out.png", ["--sigma", 0.1], "only to gaussian"),
        (bytes, "out.png", ["--sigma", 25], "divide grey levels"),
        (bytes, "out.png", ["--bits", 12], "cannot hold 12 bits"),
        (bytes, "out.png", ["--set", "noise.amount=1"], "does not apply"),
        (bytes, "out.png", ["--set", "network.length=3"], "network.length"),
        (bytes, "out.png", ["--reference", "nowhere.png"], "nowhere.png"),
    ],
)
def test_a_refusal_keeps_the_old_output(damage, target, options, reason, refusal, tmp_path, random):
    source, target = tmp_path / "in.png", tmp_path / target
    Image.fromarray(random.integers(0, 256, (20, 20, 4), np.uint8)).save(source)
    source.write_bytes(damage(source.read_bytes()))
    target.write_bytes(b"old")
    assert reason in refusal("image", "smooth", source, target, *options, "--overwrite")
    assert target.read_bytes() == b"old"


def test_a_failed_write_keeps_the_old_output(refusal, tmp_path, monkeypatch):
    def fill_the_disk(picture, path, *arguments, **options):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    Image.new("L", (4, 4)).save(path := tmp_path / "in.png")
    (old := tmp_path / "old.png").write_bytes(b"old")
    monkeypatch.setattr(Image.Image, "save", fill_the_disk)
    assert "No space" in refusal("image", "smooth", path, old, "--overwrite")
    assert old.read_bytes() == b"old" and sorted(tmp_path.iterdir()) == [path, old]


def test_a_stack_is_not_cut_down_to_its_first_page(refusal, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", np.zeros((5, 8, 8), np.uint8))
    assert "several pictures" in refusal("image", "smooth", tmp_path / "in.tif", tmp_path / "o.tif")


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.zeros(5), "shape"),
        (np.zeros((3, 8, 8)), "channels last"),
        (np.zeros((0, 4)), "pixels"),
        (np.full((4, 4), 200.0), "scale it"),
        (np.full((4, 4), np.nan), "nan"),
        (np.full((4, 4), -1), "within 0"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "150,000,000"),
    ],
)
def test_arrays_that_are_not_pictures(array, reason):
    with pytest.raises(SynloomError, match=reason):
        image("smooth", array)


@pytest.mark.parametrize("program", ["smooth", "gaussian", "impulse"])
@pytest.mark.parametrize("black, white", [(-1, 1), (-0.5, 0.5), (-0.01, 0.01), (-0.3, 1.3)])
def test_floats_beyond_0_and_1_are_filtered_as_any_others(program, black, white, random):
    ramp = np.linspace(0.1, 0.9, 48) + random.normal(0, 0.02, (48, 48))
    picture = np.where(random.random(ramp.shape) < 0.05, random.integers(2, size=ramp.shape), ramp)
    output = image(program, black + picture * (white - black))
    assert (output - black) / (white - black) == pytest.approx(image(program, picture), abs=0.01)


def test_a_black_and_white_result_has_no_overshoot():
    picture = np.tile(np.linspace(-0.2, 1.1, 16), (16, 1))
    assert set(image("dilate", picture).flat) == {0, 1}
    assert set(image("dilate", picture / 1.3 - 0.5).flat) == {
        s * (0.5 + 0.2 / 1.3) for s in (1, -1)
    }
    assert (image("dilate", picture, freeze=np.ones((16, 16), bool)) == picture).all()


@pytest.mark.parametrize("kind", [np.uint8, np.int64, np.float32, ">u2"])
def test_an_array_keeps_its_type_and_is_not_changed(kind, random):
    levels = random.integers(0, 256, (7, 5, 3), np.uint8)
    scale = 255 if kind is np.float32 else 1
    given = (levels / scale).astype(kind)
    output = image("smooth", given)
    assert output.dtype == given.dtype and (np.round(given * scale) == levels).all()
    assert output * scale == pytest.approx(image("smooth", levels), abs=0.51)
