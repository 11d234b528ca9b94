"""Folders of labelled pictures."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.randomness import draws
from .cells import tidy
from .dataset import MAX_VALUES, Dataset, stratified
from .section import DataSection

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


def picture_files(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, without hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def read_pictures(files: Sequence[Path], size: tuple[int, int]) -> Array:
    """Grey pictures of (height, width), upright, on the scale of 8 bits whatever their depth."""
    from PIL import Image, ImageOps

    if len(files) * size[0] * size[1] > MAX_VALUES // 4:
        raise SynloomError(f"{len(files):,} pictures of that size are too many: lower data.size")
    pictures = np.empty((len(files), *size), np.float32)
    for index, file in enumerate(files):
        try:
            with (
                warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
                file.open("rb") as stream,  # by name, Pillow garbles a turned, uncompressed TIFF
                Image.open(stream) as opened,
            ):
                picture = ImageOps.exif_transpose(opened)
                deep = picture.mode.startswith("I")
                if picture.has_transparency_data and not deep:
                    paper = Image.new("RGBA", picture.size, "white")
                    picture = Image.alpha_composite(paper, picture.convert("RGBA"))
                grey = picture if deep or picture.mode == "F" else picture.convert("L")
                grey = Image.fromarray(np.asarray(grey, np.float32) / (257 if deep else 1))
                pictures[index] = np.asarray(grey.resize(size[::-1], Image.Resampling.BOX))
        except (Image.DecompressionBombWarning, Image.DecompressionBombError):
            raise SynloomError(f"{file} has too many pixels: scale it down") from None
        except (OSError, ValueError, SyntaxError):
            raise SynloomError(f"{file} is damaged or not a picture: remove it") from None
    return pictures


def read_folder(folder: Path, section: DataSection) -> Dataset:
    files = picture_files(folder)
    if not files:
        raise SynloomError(f"{folder} holds no pictures or IDX files: name a data file itself")
    size = (section.size, section.size) if isinstance(section.size, int) else section.size
    parts = [file.relative_to(folder).parts for file in files]
    presplit = {part[0].lower() for part in parts} == {"train", "test"}
    labels, how = _labels(folder, [part[presplit:] for part in parts])
    pictures = read_pictures(files, size)
    _, first, kind = np.unique(pictures, axis=0, return_index=True, return_inverse=True)
    notes = [
        f"{folder}: {len(files)} pictures, read as grey at {size[0]}×{size[1]}, with "
        f"{len(set(labels))} labels from {how}, such as {labels[0]}."
    ]
    if presplit:
        order = np.argsort(draws(section.split_seed, "split", len(files)))
        tested = np.array([part[0].lower() == "test" for part in parts])[order]
        train, test = order[~tested], order[tested]
        if repeats := int(np.isin(kind[test], kind[train]).sum()):
            notes.append(f"{folder}: {repeats} test pictures are also training pictures.")
    else:
        originals = np.sort(first)
        train, test = (
            _with_copies(originals[side], first[kind])
            for side in stratified(labels[originals], section.test_share, section.split_seed)
        )
        if repeats := len(files) - len(first):
            notes.append(f"{folder}: {repeats} pictures repeat others, and stay on their side.")
    if not len(test):
        raise SynloomError(f"{folder} has too few pictures of each label to hold any out: add more")
    data = Dataset.from_arrays(
        pictures[train], labels[train], pictures[test], labels[test], str(folder)
    )
    return replace(data, notes=tuple(notes))


def _with_copies(chosen: Array, original: Array) -> Array:
    """The ``chosen`` pictures in their order, each followed by its copies."""
    rank = np.full(len(original), -1)
    rank[chosen] = np.arange(len(chosen))
    order = np.argsort(rank[original], kind="stable")
    return order[rank[original][order] >= 0]


def _labels(folder: Path, parts: list[tuple[str, ...]]) -> tuple[Array, str]:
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
