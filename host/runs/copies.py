"""The copies of a job's inputs that make a saved run whole, wherever it is moved."""

import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..data import keep_dataset
from ..data.dataset import Dataset
from ..data.named import BUILT_IN, DOWNLOADS
from ..devices.files import save_device
from .identity import outside_sources
from .job import Copy, Job

DATA, DEVICE = "kept-data.npz", "kept-device.toml"


def copies_of(job: Job, data: Any) -> list[Copy]:
    """``data`` is what a Python caller gave in the place of ``data.source``, or None."""
    own, found = job.own_copies(data), dict[str, Copy | None]()
    for table, source in outside_sources(job.experiment).items():
        if table == "device":
            found[table] = Copy(DEVICE, partial(_keep_device, source), {"device.source": DEVICE})
        elif table not in own:
            name = f"kept-{table}{Path(source).suffix.lower()}"
            found[table] = Copy(name, partial(shutil.copyfile, source), {f"{table}.source": name})
    if isinstance(getattr(job, "data", None), Dataset):
        section = vars(job.experiment)["data"]
        write = partial(keep_dataset, section=section, data=data)
        found["data"] = data_copy(section.source, data, write, job.void_keys)
    elif data is not None:
        found["data"] = job.copy_of(data)
    return [copy for copy in (found | own).values() if copy]


def data_copy(
    source: str | None, data: Any, write: Callable[[Path], object], void: Mapping[str, Any] = {}
) -> Copy | None:
    """None for a built-in set."""
    if data is None and source in BUILT_IN:
        return None
    # A download's name means the same everywhere, but predicting must not wait for it.
    keys = {} if data is None and source in DOWNLOADS else {"data.source": DATA}
    return Copy(DATA, write, {**keys, **void})


def kept_sources(folder: Path, experiment: Mapping[str, Any]) -> dict[str, str]:
    """The keys that put a folder's copies in the place of its saved experiment's inputs."""
    keys = {"data.source": str(folder / DATA)} if (folder / DATA).exists() else {}
    for table, values in experiment.items():
        source = values.get("source", "") if isinstance(values, dict) else ""
        if Path(source).stem == f"kept-{table}" and Path(source).name == source:
            keys[f"{table}.source"] = str(folder / source)
    return keys


def _keep_device(source: Any, path: Path) -> None:
    if isinstance(source, str):
        from ..devices.device import DeviceRecord

        source = DeviceRecord.load(source).model
    save_device(source, path)
