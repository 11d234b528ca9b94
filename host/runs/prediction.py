"""Labelling new samples with a saved run, on any target."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...driver.machine import Machine, Progress
from ...sim_models.fixed import Array
from ..data import data_files
from ..data.section import DataSection
from .classifier import Classifying
from .runner import Checkpoint, begin
from .saved import FILES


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
    point: Checkpoint,
    data: Any,
    section: DataSection,
    opener: Callable[[], Machine],
    progress: Progress,
) -> Prediction:
    """``job`` has learnt as far as ``point``; ``data`` is as for ``predict``.

    ``section`` says how to read its file, since the training file's keys say nothing about that.
    """
    rows, names = job.read_features(data, section)
    with closing(opener()) as machine:
        results = job.classify(begin(job, machine, progress, point), job.encode(rows))
    labels = np.array(job.data.classes)[results["label"]]
    names = names or list(map(str, range(len(rows))))
    return Prediction(names, labels, results["scores"], job.data.classes)
