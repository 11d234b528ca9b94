"""Reading users' files within limits, and writing so that none is ever left half-written."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...sim_models.errors import SynloomError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path of the same name, and move it over ``path`` if the block succeeds."""
    if not path.parent.is_dir():
        raise SynloomError(f"cannot write {path}: make the folder {path.parent} first")
    with tempfile.TemporaryDirectory(prefix=".synloom-", dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16. A code page's bytes stay distinct, as escapes: µ is ``\\xb5``."""
    raw = path.read_bytes()
    return raw.decode(json.detect_encoding(raw), "backslashreplace")


def check_unpacked_size(path: Path, most_gigabytes: int) -> None:
    """Refuse a zip archive, such as an .npz or .xlsx file, before any of it is unpacked."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > most_gigabytes << 30:
            raise SynloomError(f"{path} unpacks to over {most_gigabytes} GB: use a part of it")
