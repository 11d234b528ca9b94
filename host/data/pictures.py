"""Folders of labelled pictures."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.window import Size
from .assembly import Samples, side_named
from .cells import tidy
from .dataset import MAX_VALUES, Dataset
from .section import DataSection

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".pgm",
    ".ppm",
    ".pbm",
)
LABEL_RULES = (r"[^\W\d_]+\d+", r".+(?=[_ .-]\(?\d+\)?$)", r"[^_ .-]+", r"[^\W\d_]+|\d+")
"""Ways in which a file's name may begin with its label: subject01, tabby_cat, cat, 7."""

Parts = tuple[str, ...]


def picture_files(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, without hidden files."""
    return sorted(path for path in _files(folder) if path.suffix.lower() in SUFFIXES)


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
        if not hidden and path.is_file():
            yield path


def read_pictures(files: Sequence[Path], size: tuple[int, int]) -> Array:
    """Grey pictures of (height, width), on the scale of 8 bits whatever their depth."""
    if len(files) * size[0] * size[1] > MAX_VALUES // 4:
        raise SynloomError(f"{len(files):,} pictures of that size are too many: lower data.size")
    pictures = np.empty((len(files), *size), np.float32)
    for index, file in enumerate(files):
        pictures[index] = _resized(upright(file), size, "L")
    return pictures


def read_bytes(files: Sequence[Path], size: Size) -> Array:
    """Pictures as bytes of (height, width, channels): grey, or red, green and blue."""
    if len(files) * prod(size) > MAX_VALUES:
        raise SynloomError(f"{len(files):,} pictures of that size are too many: use a part of them")
    pictures = np.empty((len(files), *size), np.uint8)
    for index, file in enumerate(files):
        if (picture := upright(file)).mode == "F":
            raise SynloomError(f"{file} holds floats, and not bytes: save such samples as .npz")
        levels = _resized(picture, size[:2], "RGB" if size[2] == 3 else "L")
        pictures[index] = np.rint(np.atleast_3d(levels)).clip(0, 255)
    return pictures


def upright(file: Path) -> "Image":
    """Turned as its camera says, and laid on white where it is transparent."""
    from PIL import Image, ImageOps

    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            file.open("rb") as stream,  # by name, Pillow garbles a turned, uncompressed TIFF
            Image.open(stream) as opened,
        ):
            picture = ImageOps.exif_transpose(opened)
            if picture.mode.startswith("I"):
                return picture
            if picture.has_transparency_data:
                paper = Image.new("RGBA", picture.size, "white")
                picture = Image.alpha_composite(paper, picture.convert("RGBA"))
            return picture.convert("RGB") if picture.mode == "LAB" else picture
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        raise SynloomError(f"{file} has too many pixels: scale it down") from None
    except (OSError, ValueError, SyntaxError):
        raise SynloomError(f"{file} is damaged or not a picture: remove it") from None


def _resized(picture: "Image", size: tuple[int, int], mode: str) -> Array:
    from PIL import Image

    deep = picture.mode.startswith("I")
    bands = [picture] if deep or picture.mode == "F" else picture.convert(mode).split()
    planes = (
        Image.fromarray(np.asarray(band, np.float32) / (257 if deep else 1)) for band in bands
    )
    found = [np.asarray(plane.resize(size[::-1], Image.Resampling.BOX)) for plane in planes]
    return np.dstack(found) if len(found) > 1 else found[0]


def read_folder(folder: Path, section: DataSection) -> Dataset:
    size = (section.size, section.size) if isinstance(section.size, int) else section.size
    files, labels, sides, notes = list_folder(folder, f"grey at {size[0]}×{size[1]}")
    samples = Samples.of(read_pictures(files, size), labels, str(folder), section)
    samples.place, samples.feature = lambda i: str(files[i]), lambda i: f"pixel {i + 1}"
    samples.notes += notes
    if sides:
        return samples.sided(np.array(sides), section)
    return samples.split(section, together=True)


def list_folder(folder: Path, form: str) -> tuple[list[Path], Array, list[str], list[str]]:
    """Its pictures, their labels, their sides if it is split, and notes that name ``form``."""
    files = picture_files(folder)
    if not files:
        raise SynloomError(f"{folder} holds no pictures or IDX files: name a data file itself")
    sides, parts = _sides(folder, [file.relative_to(folder).parts for file in files])
    labels, how = _labels(folder, parts)
    notes = [
        f"{folder}: {len(files)} pictures, read as {form}, with "
        f"{len(set(labels))} labels from {how}, such as {labels[0]}."
    ]
    if others := sorted(set(_files(folder)) - set(files)):
        more = f" and {len(others) - 1:,} more files" if len(others) > 1 else ""
        notes.append(f"{folder}: left out {others[0].name}{more}, of other formats.")
    return files, labels, sides, notes


def _sides(folder: Path, paths: list[Parts]) -> tuple[list[str], list[Parts]]:
    """Each path's side of a split, if they are split, and the paths without that."""
    sides, parts = map(list, zip(*map(_side, paths), strict=True))
    found = set(sides)
    # Beside cars and planes, a train is a label, unless it has folders of its own.
    nested = any(side and len(rest) > 1 for side, rest in zip(sides, parts, strict=True))
    if len(found) == 1 or ("" in found and len(found) == 2 and not nested):
        return [], paths
    if "" in found:
        stray = Path(*paths[sides.index("")])
        raise SynloomError(
            f"{folder} is split, but {stray} is not in train/, val/ or test/: move it"
        )
    if "train" not in found:
        raise SynloomError(f"{folder} is split, but has no train/: add it")
    return sides, parts


def _side(parts: Parts) -> tuple[str, Parts]:
    """The side that a folder or the start of the file's name gives, and the path without it."""
    for index, part in enumerate(parts[:-1]):
        if side := side_named(part):
            return side, parts[:index] + parts[index + 1 :]
    start, _, rest = parts[-1].partition("_")
    return (side_named(start), (rest,)) if rest and len(parts) == 1 else ("", parts)


def _labels(folder: Path, parts: list[Parts]) -> tuple[Array, str]:
    loose = [part[0] for part in parts if len(part) == 1]
    if not loose:
        while len({part[0] for part in parts}) == 1 and all(len(part) > 1 for part in parts):
            parts = [part[1:] for part in parts]  # as an archive unpacks, inside one more folder
        if all(len(part) > 1 for part in parts):
            return np.array([tidy(part[0]) for part in parts]), "their folders"
        return _labels(folder, parts)
    if len(loose) < len(parts):
        raise SynloomError(f"{folder}: {loose[0]} is in no label's folder: move it into one")
    for rule in LABEL_RULES:
        found = [re.match(rule, tidy(Path(name).stem).casefold()) for name in loose]
        labels = [match[0] for match in found if match]
        counts = Counter(labels)
        if len(labels) == len(loose) and 2 <= len(counts) <= len(labels) / 2:
            return np.array(labels), "the start of their names"
    raise SynloomError(
        f"{folder}: names like {loose[0]} show no labels: put each label's pictures in a "
        "folder, or name them like cat_01.png"
    )
