"""New samples, coded as a training set's were."""

import logging
from collections.abc import Sized
from itertools import zip_longest
from os import PathLike
from typing import Any

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from . import read_samples
from .dataset import Dataset, checked
from .scaling import Look
from .section import DataSection
from .table import category_bits

log = logging.getLogger("synloom")


def new_features(
    trained: Dataset, data: Any, section: DataSection, checks: bool
) -> tuple[Array, list[str] | None]:
    """Rows of bytes, and a name for each where they have one. ``data`` is as for ``predict``."""
    name, names = "the data", None
    if isinstance(data, str | PathLike):
        name = str(data)
        data, names = read_samples(
            name, trained.columns, trained.picture, trained.categories, section
        )
    return _scaled(data, trained, name, checks), names


def _scaled(samples: Any, data: Dataset, name: str, checks: bool) -> Array:
    if data.columns and set(data.columns) <= set(getattr(samples, "columns", ())):
        parts = [
            category_bits(list(map(str, samples[key])), known, f"{name}: {key}")
            if known
            else samples[key]
            for key, known in zip_longest(data.columns, data.categories)
        ]
        samples = np.column_stack(parts)
    x, _ = checked(samples, np.zeros(len(samples) if isinstance(samples, Sized) else 0), name)
    rows = x.reshape(len(x), -1)
    if rows.shape[1] != data.features or (x.ndim == 3 and data.picture not in (None, x.shape[1:])):
        size = "×".join(map(str, data.picture or [data.features]))
        raise SynloomError(
            f"{name} has {'×'.join(map(str, x.shape[1:]))} values a sample, and the network was "
            f"trained on {size}: give the same features, without the label"
        )
    if fault := Look.of(data.train_x).misfit(data.scaling, rows, bool(data.picture)):
        if checks:
            raise SynloomError(f"{name}: {fault}, or pass --no-checks")
        log.info("%s: %s", name, fault)
    return data.scaling(rows)
