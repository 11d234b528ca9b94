"""A ``Dataset`` in a file, as a saved run keeps it: already split and scaled."""

import dataclasses
import zipfile
from pathlib import Path
from typing import Any

from ...sim_models.errors import SynloomError
from ..support.archive import read_archive, write_archive
from .dataset import Dataset, Scaling
from .section import DataSection

STILL_OPEN = {"source", "limit", "validate_on", "shuffle", "checks"}
"""The keys that a kept data set has not settled."""


def write_kept(path: Path, data: Dataset, section: DataSection) -> None:
    fields = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    more = {"scaling": vars(data.scaling), "keys": _settled(section)}
    write_archive(path, fields | more, compress=True)


def is_kept(path: Path, array: str = "scaling/low") -> bool:
    """Whether it is a state file that holds ``array``."""
    if path.suffix.lower() != ".npz":
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return {"header.npy", f"{array}.npy"} <= set(archive.namelist())
    except zipfile.BadZipFile:
        return False


def read_kept(path: Path, section: DataSection) -> tuple[Dataset, DataSection]:
    """The data, and ``section`` without what has been done to it already."""
    content = read_archive(path)
    if (keys := content.pop("keys", None)) is None:  # Version 1 kept it as cut.
        section = section.model_copy(update={"validate_on": None})
    check_settled(path, keys or {}, section, "split and scaled")
    fields = {key: tuples(value) for key, value in content.items()}
    try:
        return Dataset(scaling=Scaling(**fields.pop("scaling")), **fields), section
    except (KeyError, TypeError):
        raise SynloomError(f"{path} is not a run's data: restore it from a copy") from None


def check_settled(path: Path, keys: dict[str, Any], section: DataSection, done: str) -> None:
    """Refuse a key that is set to another value than the kept data was made with."""
    for key, value in _settled(section).items():
        if key in section.model_fields_set and keys.get(key, value) != value:
            raise SynloomError(
                f"{path} was {done} with data.{key} = {keys[key]}: "
                "to change that, give the original data with --data"
            )


def _settled(section: DataSection) -> dict[str, Any]:
    return section.model_dump(mode="json", include=DataSection.model_fields.keys() - STILL_OPEN)


def tuples(value: Any) -> Any:
    return tuple(map(tuples, value)) if isinstance(value, list) else value
