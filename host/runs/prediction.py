"""Labelling new samples with a saved run, on any target."""

import logging
from collections.abc import Callable, Iterator, Sized
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...driver.machine import Machine, Progress
from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ..data import data_files, read_samples
from ..data.dataset import Dataset, checked
from ..data.scaling import Look
from ..data.section import DataSection
from ..data.table import category_bits
from .classifier import Classifying
from .runner import Checkpoint, begin
from .saved import FILES

log = logging.getLogger("synloom")


@dataclass
class Prediction:
    """For each of ``samples`` (line numbers, file names or indices), a label and class scores."""

    samples: list[str]
    labels: Array
    scores: Array
    classes: tuple[str, ...]


def prediction_inputs(run: str | PathLike[str], data: Any, board: str | None) -> Iterator[object]:
    """The ``inputs`` of ``check_outputs`` for a prediction."""
    yield from (board, *(Path(run, name) for name in FILES), *Path(run).glob("kept-*"))
    yield from data_files(data)


def label_samples(
    job: Classifying,
    trained: Dataset,
    point: Checkpoint,
    data: Any,
    section: DataSection,
    opener: Callable[[], Machine],
    progress: Progress,
) -> Prediction:
    """``job`` has learnt ``trained`` as far as ``point``; ``data`` is as for ``predict``.

    ``section`` says how to read its file, since the training file's keys say nothing about that.
    """
    name, names = "the data", None
    if isinstance(data, str | PathLike):
        name = str(data)
        data, names = read_samples(
            name, trained.columns, trained.picture, trained.categories, section
        )
    checks = section.checks and getattr(job.experiment, "data", section).checks
    rows = _scaled(data, trained, name, checks)
    with closing(opener()) as machine:
        results = job.classify(begin(job, machine, progress, point), job.encode(rows))
    labels = np.array(trained.classes)[results["label"]]
    names = names or list(map(str, range(len(rows))))
    return Prediction(names, labels, results["scores"], trained.classes)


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
