"""CIFAR-10 (Krizhevsky 2009), in its binary version: the other one is a pickle."""

import tarfile
import zlib
from pathlib import Path

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array

ARCHIVE = "cifar-10-binary.tar.gz"
BATCHES = (*(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin")
RECORD = 1 + 3 * 32 * 32
"""A label, and then the red, green and blue planes, row by row."""
MAX_BYTES = 10_000 * RECORD


def cifar_files(path: Path) -> list[Path]:
    """The batches or else the archive, at ``path`` or in that folder; or none."""
    for folder in path, path / "cifar-10-batches-bin":
        if (folder / BATCHES[-1]).is_file():
            return [folder / name for name in BATCHES]
    return [file for file in (path, path / ARCHIVE) if file.name == ARCHIVE and file.is_file()]


def read_cifar(files: list[Path]) -> list[Array]:
    """Pictures of 32 × 32 × 3 and labels, and then the test set's."""
    found = {}
    try:
        if len(files) == 1:
            with tarfile.open(files[0], "r|gz") as archive:
                for member in archive:
                    name = Path(member.name).name
                    if (
                        name in BATCHES
                        and member.isfile()
                        and (file := archive.extractfile(member))
                    ):
                        found[name] = _records(file.read(MAX_BYTES + 1))
        else:
            for path in files:
                with path.open("rb") as file:
                    found[path.name] = _records(file.read(MAX_BYTES + 1))
        train, test = np.concatenate([found[name] for name in BATCHES[:-1]]), found[BATCHES[-1]]
    except (OSError, EOFError, KeyError, ValueError, tarfile.TarError, zlib.error):
        place = files[0] if len(files) == 1 else files[0].parent
        raise SynloomError(
            f"{place} is not all of CIFAR-10, or is damaged: fetch it again"
        ) from None
    return [
        part
        for records in (train, test)
        for part in (records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), records[:, 0])
    ]


def _records(content: bytes) -> Array:
    records = np.frombuffer(content, np.uint8).reshape(-1, RECORD)
    if records[:, 0].max() > 9:
        raise ValueError
    return records
