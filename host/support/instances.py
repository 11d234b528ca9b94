"""Objects that a user names as ``file.py:Class``."""

import runpy
from pathlib import Path
from typing import Any

from ...sim_models.errors import SynloomError


def instance_of(given: Any) -> Any:
    """That class, called with no arguments. Anything but text is passed on as it is."""
    if not isinstance(given, str):
        return given
    file, _, name = given.rpartition(":")
    path = Path(file).expanduser()
    if not path.is_file():
        raise SynloomError(f"{given} names no file and class: write it as file.py:Class")
    try:
        make = runpy.run_path(str(path)).get(name)
        instance = make() if callable(make) else None
    except (Exception, SystemExit) as error:
        raise SynloomError(f"cannot make {given} ({type(error).__name__}: {error})") from error
    if instance is None:
        raise SynloomError(f"{file} has no class {name}: write it as file.py:Class")
    return instance
