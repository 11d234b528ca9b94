"""A folder of results, held by one process and never overwritten unasked."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...sim_models.errors import SynloomError
from ..support.files import check_outputs, write_text
from ..support.page import Page
from .identity import label

REPORT, PLOTS = "report.html", "plots"


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Make the folder, keep other processes out, and clear what a killed one left half-written."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise SynloomError(f"{folder} is a file: give --out a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise SynloomError(
            f"another process is writing to {folder}: wait for it, or choose another --out"
        ) from None
    with lock:
        for place in folder, folder / PLOTS, folder / "points":
            for scratch in place.glob(".synloom-*"):
                shutil.rmtree(scratch, ignore_errors=True)
        yield


def occupied(folder: Path, what: str) -> SynloomError:
    return SynloomError(f"{folder} holds {what}: choose another --out, or pass --overwrite")


def check_folder(
    folder: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[object] = ()
) -> None:
    """``check_outputs`` for these files of a folder, with its report and plots."""
    if folder.is_dir():
        paths = [folder / name for name in (*names, REPORT, PLOTS)]
        check_outputs(paths, overwrite, inputs, folders=True)


def clear(folder: Path, names: Iterable[str]) -> None:
    """Remove an earlier result: these files, the report, and the plots that it lists."""
    index = folder / PLOTS / ".index"
    listed = index.read_text("utf-8").split() if index.exists() else []
    for plot in (folder / PLOTS).glob("*"):
        if plot.stem in listed and plot.suffix in (".svg", ".png", ".pdf", ".csv"):
            plot.unlink()
    for name in (*names, REPORT):
        (folder / name).unlink(missing_ok=True)


def save_report(folder: Path, page: Page) -> None:
    page.save(folder / REPORT, folder / PLOTS)
    write_text(folder / PLOTS / ".index", "\n".join(plot.name for plot in page.plots))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, default=label) + "\n")
