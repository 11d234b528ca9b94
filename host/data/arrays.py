"""Data sets in IDX, .npy and .npz files."""

import gzip
import logging
import math
import re
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ..support.files import check_unpacked_size
from .dataset import MAX_VALUES

MAX_MEGABYTES = 4096
IDX_NAME = re.compile(r"(images|labels)[-._]idx\d[-._]ubyte(\.gz)?$", re.IGNORECASE)
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
NPZ_KEYS = (
    ("x_train", "y_train", "x_test", "y_test"),
    ("train_x", "train_y", "test_x", "test_y"),
    ("train_images", "train_labels", "test_images", "test_labels"),
    ("x", "y"),
    ("images", "labels"),
    ("data", "target"),
)


def read_idx(path: Path) -> Array:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            zero, kind, rank = struct.unpack(">HBB", file.read(4))
            if zero or kind not in IDX_TYPES:
                raise SynloomError(f"{path} is not an IDX file: fetch it again")
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            if math.prod(shape) > MAX_VALUES:
                raise SynloomError(f"{path} claims over {MAX_VALUES:,} values: use a part of it")
            size = math.prod(shape) * np.dtype(IDX_TYPES[kind]).itemsize
            content = file.read(size + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error, struct.error):
        raise SynloomError(f"{path} is truncated or damaged: fetch it again") from None
    if len(content) != size:
        fault = "is truncated" if len(content) < size else "is longer than its header says"
        raise SynloomError(f"{path} {fault}: it should hold {size:,} bytes of data; fetch it again")
    return np.frombuffer(content, IDX_TYPES[kind]).reshape(shape)


def idx_files(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if IDX_NAME.search(path.name) and path.is_file()
    )


def read_idx_set(path: Path) -> list[Array]:
    """Samples and labels, then the test set's if there is one, from a folder or any one file."""
    folder = path if path.is_dir() else path.parent
    found: dict[str, dict[tuple[bool, str], Path]] = {}
    family = ""
    for file in idx_files(folder):
        stem, kind = IDX_NAME.split(file.name.lower())[:2]
        name = re.sub("train|test|t10k", "", stem)
        found.setdefault(name, {}).setdefault((bool(re.search("test|t10k", stem)), kind), file)
        family = name if file == path or path == folder else family
    if path == folder and len(found) > 1:
        raise SynloomError(f"{folder} holds several IDX data sets: name one of the files")
    files, arrays = found[family], []
    for test in sorted({test for test, _ in files}):
        for kind, other in ("images", "labels"), ("labels", "images"):
            if (test, kind) not in files:
                raise SynloomError(f"{files[test, other]} has no {kind} file beside it: add it")
            arrays.append(read_idx(files[test, kind]))
    return arrays


def read_numpy(path: Path, labelled: bool = True) -> list[Array]:
    """Samples and labels, then the test set's if there is one; unless ``labelled``, samples
    alone will do."""
    try:
        if path.suffix.lower() == ".npy":
            return [np.asarray(np.load(path, "r", allow_pickle=False))]
        check_unpacked_size(path, MAX_MEGABYTES)
        with np.load(path, allow_pickle=False) as arrays:
            names = {name.lower(): name for name in arrays.files}
            alone = [(keys[-2],) for keys in NPZ_KEYS] + ([tuple(names)] if len(names) == 1 else [])
            for keys in NPZ_KEYS if labelled else (*NPZ_KEYS, *alone):
                if set(keys) <= set(names):
                    if labelled and (others := sorted(set(names) - set(keys))):
                        logging.getLogger("synloom").info(
                            "%s: left out %s.", path, ", ".join(others[:20])
                        )
                    return [arrays[names[key]] for key in keys]
    except SynloomError:
        raise
    except (ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise SynloomError(f"{path} cannot be read ({error}): save it with numpy.savez") from None
    wanted = "x and y, or x_train, y_train, x_test and y_test" if labelled else "the samples as x"
    raise SynloomError(f"{path} holds {', '.join(names) or 'nothing'}: save {wanted}")
