"""Labelled samples as they are stored: not split, scaled or clipped, for a trained network."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.window import Size
from ..support.archive import read_archive, write_archive
from .assembly import Samples
from .dataset import checked
from .kept import check_settled, is_kept, tuples
from .named import BUILT_IN, locate, read_arrays
from .pictures import list_folder, picture_files, read_bytes, upright
from .section import DataSection
from .table import table_samples

SETTLED = {"label", "ignore", "keep", "sheet", "decimal", "size"}
"""The keys that made a ``RawData``, and that a kept one cannot change."""


@dataclass(frozen=True)
class RawData:
    """Without a training set, ``test_x`` is all there is. ``columns`` are a table's features."""

    name: str
    test_x: Array
    test_y: Array
    train_x: Array | None = None
    train_y: Array | None = None
    notes: tuple[str, ...] = ()
    columns: tuple[str | int, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()

    def keep(self, path: Path, section: DataSection) -> None:
        """Save a file that ``read_raw`` takes as the source, and then gives the same."""
        keys = section.model_dump(mode="json", include=SETTLED)
        write_archive(path, {"raw": vars(self), "keys": keys}, compress=True)


def read_raw(section: DataSection, data: Any, size: Size) -> RawData:
    """``data``, or else what ``section`` names. Pictures in files are fitted to ``size``."""
    if data is not None:
        return _from_arrays(data, "the given arrays")
    name = Path(section.source).name
    if section.source not in BUILT_IN and is_kept(path := locate(section.source), "raw/test_x"):
        return _read_kept(path, section)
    if arrays := read_arrays(section.source, labelled=True):
        return _from_arrays(arrays, name)
    if not path.is_dir():
        samples, sides, columns, categories = table_samples(path, section)
        return _sided(name, samples, sides, columns=columns, categories=categories)
    size = picture_size(picture_files(path), size, section)
    form = f"{'colour' if size[2] == 3 else 'grey'} at {size[0]}×{size[1]}"
    files, labels, given, notes = list_folder(path, form)
    found = Samples(str(path), read_bytes(files, size), *np.unique_inverse(labels)[::-1], str)
    found.notes += notes
    return _sided(name, found, np.array(given) if given else None)


def picture_size(files: list[Path], size: Size, section: DataSection) -> Size:
    """``size`` if that is a picture's. Else ``data.size`` or the first file's, if that fills it."""
    given = "size" in section.model_fields_set
    if not files or (min(size[:2]) > 1 and size[2] in (1, 3) and not given):
        return size
    sides = section.size if given else upright(files[0]).size[::-1]
    height, width = (sides, sides) if isinstance(sides, int) else sides
    if prod(size) not in (height * width, 3 * height * width):
        raise SynloomError(
            f"the network takes {' × '.join(map(str, size))} values, which a grey or colour "
            f"picture of {height}×{width} does not give: set data.size to its pictures' sides"
        )
    return height, width, prod(size) // (height * width)


def _from_arrays(data: Any, name: str) -> RawData:
    if not isinstance(data, tuple | list) or len(data) not in (2, 4):
        raise SynloomError(f"{name}: give data as (x, y) or as (x_train, y_train, x_test, y_test)")
    *train, test = (_pair(x, y, name) for x, y in zip(data[::2], data[1::2], strict=True))
    if train and train[0][0].shape[1:] != test[0].shape[1:]:
        raise SynloomError(
            f"{name}: training samples are {train[0][0].shape[1:]} but test samples "
            f"{test[0].shape[1:]}: give both the same size"
        )
    # A data frame's columns have names, which may be in another order than the network's.
    frames = {tuple(getattr(x, "columns", ())) for x in data[::2]}
    if len(frames) > 1:
        raise SynloomError(f"{name}: the two sets have other columns: give both the same")
    columns = tuple(column for column in frames.pop() if isinstance(column, str))
    train_x, train_y = train[0] if train else (None, None)
    return RawData(name, *test, train_x, train_y, columns=columns)


def _pair(x: Any, y: Any, name: str) -> tuple[Array, Array]:
    """Labels may be one-hot, as Keras has them."""
    try:
        bits = np.asarray(y)
    except ValueError:
        raise SynloomError(f"{name}: give one label for each sample") from None
    wide = bits.ndim == 2 and bits.shape[1] > 1 and bits.dtype.kind in "buif"
    one_hot = wide and np.isin(bits, (0, 1)).all() and (bits.sum(1) == 1).all()
    return checked(x, bits.argmax(1) if one_hot else bits, name)


def _sided(name: str, samples: Samples, sides: Array | None, **more: Any) -> RawData:
    x, y = samples.x, samples.classes[samples.labels]
    if sides is None:
        return RawData(name, x, y, notes=tuple(samples.notes), **more)
    test, train = sides == samples.tested_side(sides), sides == "train"
    train_x, train_y = (x[train], y[train]) if train.any() else (None, None)
    return RawData(name, x[test], y[test], train_x, train_y, tuple(samples.notes), **more)


def _read_kept(path: Path, section: DataSection) -> RawData:
    content = read_archive(path)
    check_settled(path, content["keys"], section, "read")
    return RawData(**{key: tuples(value) for key, value in content["raw"].items()})
