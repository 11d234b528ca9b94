"""Data sets: built in, by name, and users' own."""

import logging
import shutil
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .arrays import IDX_NAME, idx_files
from .assembly import cut, from_arrays
from .cifar import cifar_files
from .dataset import Categories, Dataset
from .kept import is_kept, read_kept, write_kept
from .named import BUILT_IN, locate, read_arrays
from .pictures import SUFFIXES, picture_files, read_folder, read_pictures
from .section import DataSection
from .table import read_labelled, read_rows


def load_dataset(section: DataSection, data: Any = None) -> Dataset:
    """The data that ``section`` names, or ``data``: a ``Dataset``, or two or four arrays."""
    if data is None and (path := _kept_path(section)):
        found = cut(*read_kept(path, section))
    else:
        found = cut(_read(section, data), section)
    return found if data is not None else replace(found, name=Path(section.source).name)


def keep_dataset(path: Path, section: DataSection, data: Any = None) -> None:
    """Save a file that ``load_dataset`` takes as the source, and then gives the same."""
    if data is None and (kept := _kept_path(section)):
        shutil.copyfile(kept, path)
    else:
        write_kept(path, _read(section, data), section)


def read_samples(
    name: str,
    columns: tuple[str | int, ...] = (),
    picture: tuple[int, int] | None = None,
    categories: Categories = (),
    section: DataSection = DataSection(),  # noqa: B008, as it is frozen
) -> tuple[Array, list[str] | None]:
    """New samples, as raw rows for ``Dataset.scaling``, and a name for each where they have one.

    Of a set with a test part, that part. ``columns``, ``picture`` and ``categories`` are the
    training set's, and ``section`` has this file's sheet and decimal mark.
    """
    if arrays := read_arrays(name, labelled=False):
        return arrays[-2 if len(arrays) > 1 else 0], None
    path = locate(name)
    if not path.is_dir() and path.suffix.lower() not in SUFFIXES:
        rows, lines, notes = read_rows(path, columns, categories, section)
        for note in notes:
            logging.getLogger("synloom").info("%s", note)
        return rows, lines
    files = picture_files(path) if path.is_dir() else [path]
    if picture is None:
        raise SynloomError(f"{path}: this network was not trained on pictures: give a table")
    if not files:
        raise SynloomError(f"{path} holds no pictures: name a table or a picture")
    return read_pictures(files, picture).reshape(len(files), -1), list(map(str, files))


def data_files(source: object) -> Iterator[Path]:
    """The files behind a data set's name or path."""
    if not isinstance(source, str | PathLike) or source in BUILT_IN:
        return
    path = locate(str(source))
    if path.is_dir():
        yield from cifar_files(path) or idx_files(path) or picture_files(path)
    else:
        yield from idx_files(path.parent) if IDX_NAME.search(path.name) else [path]


def _kept_path(section: DataSection) -> Path | None:
    path = Path(section.source).expanduser()
    return path if path.is_file() and is_kept(path) else None


def _read(section: DataSection, data: Any) -> Dataset:
    if data is not None:
        return _assemble(data, section, "the data")
    if arrays := read_arrays(section.source, labelled=True):
        return _assemble(arrays, section, section.source)
    path = locate(section.source)
    return read_folder(path, section) if path.is_dir() else read_labelled(path, section)


def _assemble(data: Any, section: DataSection, name: str) -> Dataset:
    match data:
        case Dataset():
            return data
        case (_, _) | (_, _, _, _):
            return from_arrays(tuple(data), name, section)
    raise SynloomError(f"{name}: give data as (x, y) or as (x_train, y_train, x_test, y_test)")
