"""Reading users' files within limits, and writing so that none is ever left half-written."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...sim_models.errors import SynloomError


def check_outputs(
    outputs: Iterable[str | os.PathLike[str] | None],
    overwrite: bool,
    inputs: Iterable[object] = (),
    folders: bool = False,
) -> None:
    """The rule for every output: what exists needs ``overwrite``, and an input is never replaced.

    Call it before the work. ``inputs`` are a command's arguments, of which those that name files
    count. With ``folders`` an output may be one, and stands for all that it holds.
    """
    paths = [Path(output) for output in outputs if output]
    places = [os.path.realpath(path) for path in paths]
    for path, place in zip(paths, places, strict=True):
        if places.count(place) > 1:
            raise SynloomError(f"{path} is named for two outputs: give each its own name")
        if not path.parent.is_dir():
            raise SynloomError(f"cannot write {path}: name a place in a folder that exists")
        if path.exists() and not (path.is_file() or (folders and path.is_dir())):
            raise SynloomError(f"cannot write {path}, which is not a file: choose another name")
    taken = [p for p in paths if (any(p.iterdir()) if p.is_dir() else os.path.lexists(p))]
    for source in _named_files(inputs) if taken else ():
        for path in filter(Path.exists, taken):
            if path.samefile(source) or source.resolve().is_relative_to(path.resolve()):
                raise SynloomError(
                    f"this command reads {source}, and never replaces an input: "
                    "choose another name for its output"
                )
    if taken and not overwrite:
        raise SynloomError(f"{taken[0]} exists: choose another name, or pass --overwrite")


def _named_files(arguments: Iterable[object]) -> Iterator[Path]:
    """An argument may be a path, several with commas between, or a board's ``file.py:Class``."""
    for text in (str(item) for item in arguments if isinstance(item, str | os.PathLike)):
        for name in map(os.path.expanduser, {text, *text.split(","), text.rpartition(":")[0]}):
            if os.path.isfile(name):  # noqa: PTH113, as Path raises if the name is too long
                yield Path(name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path of the same name, and move it over ``path`` if the block succeeds.

    If the block makes it a folder, its files join those of a folder that is there already.
    """
    if not path.parent.is_dir():
        raise SynloomError(f"cannot write {path}: make the folder {path.parent} first")
    with tempfile.TemporaryDirectory(prefix=".synloom-", dir=path.parent) as folder:
        scratch = Path(folder, path.name or "here")
        yield scratch
        _move(scratch, path)


def _move(source: Path, target: Path) -> None:
    if source.is_dir() and target.is_dir():
        for child in source.iterdir():
            _move(child, target / child.name)
    else:
        source.replace(target)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or the Western code page of Windows."""
    from bs4.dammit import UnicodeDammit

    raw = path.read_bytes()
    encodings = [json.detect_encoding(raw), "cp1252", "latin-1"]
    return UnicodeDammit(raw, user_encodings=encodings).unicode_markup or ""


def check_unpacked_size(path: Path, most_megabytes: int) -> None:
    """Refuse a zip archive, such as an .npz or .xlsx file, before any of it is unpacked."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_megabytes << 20:
            raise SynloomError(f"{path} unpacks to over {most_megabytes:,} MB: use a part of it")
