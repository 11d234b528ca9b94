"""The schedule that the classifying engines share."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from ...sim_models.fixed import Array
from ...sim_models.model import Records
from ...sim_models.randomness import draw, sample_order, stream_key
from ..data.dataset import Dataset
from ..data.new import new_features
from ..data.section import DataSection
from .job import Job, Row
from .session import Session
from .usage import Usage

TRAINING_SAMPLES = 24


class Classifying(Job):
    """A job whose trained machine labels new samples."""

    data: Any
    """A ``Dataset``, if it was given labelled samples."""

    @abstractmethod
    def encode(self, features: Array) -> Array:
        """Rows of 8-bit features as the engine's inputs."""

    @abstractmethod
    def classify(self, session: Session, inputs: Array) -> Records:
        """A ``label`` and ``scores`` for each of the encoded inputs."""

    def read_features(self, data: Any, section: DataSection) -> tuple[Array, list[str] | None]:
        """New samples as rows of 8-bit features, and their names where they have any."""
        checks = section.checks and getattr(self.experiment, "data", section).checks
        return new_features(self.data, data, section, checks)

    def input_coding(self, features: Array) -> dict[str, Any] | None:
        """``encode`` as data, for an export: by default one table, if it gives these inputs."""
        every = np.arange(256, dtype=np.uint8)[:, None].repeat(features.shape[1], axis=1)
        table = self.encode(every)[:, 0]
        fits = np.array_equal(table[features], self.encode(features))
        return {"kind": "table", "table": table} if fits else None


class ClassifierJob(Classifying):
    """Each stage is a shuffled pass over the training set, and then one over the test set.

    Samples are a ``label`` and ``inputs``; results have a ``label`` and ``scores``.
    """

    data: Dataset

    @abstractmethod
    def begin_training(self, session: Session, stage: int) -> None:
        """Write the settings for this stage's training pass."""

    @abstractmethod
    def begin_testing(self, session: Session) -> None:
        """Write the settings that make the engine classify, and learn nothing."""

    def tested_after(self, stage: int) -> bool:
        """Whether a score means anything yet. It must after the last stage."""
        return True

    @cached_property
    def training_set(self) -> Records:
        return {"label": self.data.train_y, "inputs": self.encode(self.data.train_x)}

    @cached_property
    def test_inputs(self) -> Array:
        return self.encode(self.data.test_x)

    def shuffle(self, stage: int) -> int | None:
        return int(draw(stream_key(self.experiment.seed, "order"), stage))

    def classify(self, session: Session, inputs: Array) -> Records:
        """The engine is not shown their labels."""
        self.begin_testing(session)
        return session.classify({"label": np.zeros(len(inputs), np.uint8), "inputs": inputs})

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        features = self.data.test_x[:count]
        answers = self.classify(session, self.encode(features))["label"]
        coding = self.input_coding(features)
        return Usage("", coding, features, self.data.test_y[:count], answers, "scores")

    def prepare_training(self, session: Session, trained: bool, count: int | None) -> Records:
        self.begin_training(session, self.stages - 1 if trained else 0)
        chosen = sample_order(len(self.data.train_y), self.shuffle(self.stages))
        chosen = chosen[: count or TRAINING_SAMPLES]
        return {
            "label": self.data.train_y[chosen],
            "inputs": self.encode(self.data.train_x[chosen]),
        }

    def run_stage(self, session: Session, stage: int) -> Row:
        self.begin_training(session, stage)
        session.train(self.training_set, self.shuffle(stage))
        row: Row = {"epoch": stage + 1, "accuracy": None}
        if self.tested_after(stage):
            self.outputs = self.classify(session, self.test_inputs)
            row["accuracy"] = float(np.mean(self.outputs["label"] == self.data.test_y))
        return row

    def summarise(self, session: Session, history: list[Row]) -> Row:
        known = {"majority_baseline": self.data.baseline, "test_set_size": len(self.data.test_y)}
        return {"accuracy": history[-1]["accuracy"]} | known
