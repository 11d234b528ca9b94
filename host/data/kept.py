"""A ``Dataset`` in a file, as a saved run keeps it: already split and scaled."""

import dataclasses
import zipfile
from pathlib import Path
from typing import Any

from ...sim_models.errors import SynloomError
from ..support.archive import read_archive, write_archive
from .dataset import Dataset, Scaling


def write_dataset(path: Path, data: Dataset) -> None:
    fields = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    write_archive(path, fields | {"scaling": vars(data.scaling)}, compress=True)


def is_kept(path: Path) -> bool:
    if path.suffix.lower() != ".npz":
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return {"header.npy", "scaling/low.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def read_dataset(path: Path) -> Dataset:
    fields = {key: _tuples(value) for key, value in read_archive(path).items()}
    try:
        return Dataset(scaling=Scaling(**fields.pop("scaling")), **fields)
    except (KeyError, TypeError):
        raise SynloomError(f"{path} is not a run's data: restore it from a copy") from None


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
