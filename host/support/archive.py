"""The state file: an .npz of plain arrays, with a versioned JSON header and a checksum."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .files import check_unpacked_size, replacing

FORMAT = "synloom-state"
VERSION = 2


def write_archive(path: Path, content: Mapping[str, Any], compress: bool = False) -> None:
    """Save JSON values and arrays, in dicts of any depth."""
    arrays: dict[str, Any] = {}
    tree = _lift(content, "", arrays)
    header = {"format": FORMAT, "version": VERSION, "sha256": _sum(tree, arrays), "content": tree}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as scratch, scratch.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **arrays)
        file.flush()
        os.fsync(file.fileno())


def read_archive(path: Path) -> dict[str, Any]:
    damaged = SynloomError(
        f"{path} is damaged or is not a Synloom state file: "
        "restore it from a copy, or run again with --overwrite"
    )
    with path.open("rb") as file:
        try:
            check_unpacked_size(path, 4096)
            with np.load(file, allow_pickle=False) as members:
                header = json.loads(members["header"].tobytes())
                if header["format"] != FORMAT:
                    raise damaged
                if header["version"] > VERSION:
                    raise SynloomError(
                        f"{path} has format {header['version']}, and this Synloom reads up to "
                        f"{VERSION}: upgrade Synloom"
                    )
                arrays = {name: members[name] for name in members.files if name != "header"}
            if header["sha256"] != _sum(header["content"], arrays):
                raise damaged
            return dict(_lower(header["content"], arrays))
        except SynloomError:
            raise
        except Exception:  # Damage can surface as almost any error of zipfile, zlib or NumPy.
            raise damaged from None


def _lift(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """``value`` with each array moved to ``arrays``, and its name left in its place."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, Mapping):
        prefix = f"{name}/" if name else ""
        return {key: _lift(item, prefix + key, arrays) for key, item in value.items()}
    return value


def _lower(value: Any, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]]
    return {key: _lower(item, arrays) for key, item in value.items()}


def _sum(tree: Any, arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
