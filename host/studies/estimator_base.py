"""An engine behind scikit-learn's classifier interface."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.model import Records
from ...sim_models.randomness import draw, stream_key
from ..data.dataset import MAX_CLASSES, Dataset, Scaling
from ..data.scaling import Look, fit_scaling
from ..engines.loading import load_experiment
from ..engines.register import job_for
from ..runs.runner import Checkpoint, begin, checkpoint, run_stages
from ..runs.session import Session
from ..runs.targets import open_target
from .combinations import plain


class EngineClassifier(ClassifierMixin, BaseEstimator, ABC):
    """What the engines' classifiers share.

    Parameters
    ----------
    overrides : dict, optional
        Any other keys of the engine's experiment, dotted.
    on : str
        The target of ``fit`` and ``predict``. It may be changed between them.
    board : str, optional
        On a simulated target, use this board's build.
    random_state : int, RandomState or None
        The experiment's seed.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_
        As usual in scikit-learn.
    scaling_ : Scaling
        The input coding: the values of each feature that become 0 and 255.
    digest_ : str
        A hash of the training and of the state that it left: the same on every target.
    state_ : State
        The engine's counters and its arrays of devices.
    """

    engine: ClassVar[str]
    overrides: Mapping[str, Any] | None
    on: str
    board: str | None
    random_state: Any
    scaling_: Scaling

    @abstractmethod
    def _keys(self) -> dict[str, Any]:
        """The parameters as dotted keys; None leaves a key to the engine."""

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Train afresh, through the engine's whole schedule."""
        rows, y = self._checked(X, y, reset=True)
        self._prepare(rows, y, unique_labels(y))
        self._run(self._job.stages)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:  # noqa: N803
        """One more pass over these samples, at a constant rate.

        The first call needs all ``classes``. Its samples also set whatever the engine derives
        from the data, so give it a few of each class. Later calls widen the features' ranges.
        """
        first = not self.__sklearn_is_fitted__()
        rows, y = self._checked(X, y, reset=first)
        if first:
            if classes is None:
                raise SynloomError("classes must be passed on the first call to partial_fit")
            self._prepare(rows, y, unique_labels(classes))
            self._run(self._first_stages())
            return self
        if classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise SynloomError(f"classes differs from the first call's: pass {self.classes_}")
        labels, old = self._indices(y), self.scaling_
        seen = fit_scaling(rows, labels, bool(self._picture()), self._job.experiment.data)
        ends = np.sort([old.low, old.high, seen.low, seen.high], axis=0)[[0, -1]]
        scaling = Scaling(*(ends[::-1] if (old.low > old.high).any() else ends))
        with self._training() as session:
            self._train_more(session, self._job.encode(scaling(rows)), labels)
        self.scaling_, self._look = scaling, Look(0, 0, 0)  # A stream may have shown little yet.
        return self

    def predict(self, X: Any) -> Array:  # noqa: N803
        labels = self._classify(X)["label"]
        return np.asarray(self.classes_[labels])

    def decision_function(self, X: Any) -> Array:  # noqa: N803
        """The engine's integer class scores; of two classes, the second's lead."""
        scores = self._classify(X)["scores"].astype(float)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "_point", None) is not None

    def _picture(self) -> tuple[int, int] | None:
        picture = getattr(self, "picture", None)
        if picture is not None and np.shape(picture) != (2,):
            raise SynloomError(f"picture = {picture!r}: give it as (height, width)")
        return None if picture is None else (int(picture[0]), int(picture[1]))

    def _run(self, stages: int) -> None:
        with self._training() as session:
            run_stages(self._job, session, [], stages)
        self._stage = stages - 1

    def _first_stages(self) -> int:
        """The stages that prepare the network, and one that trains its last layer."""
        return 1 + next(filter(self._job.tested_after, range(self._job.stages)))

    def _train_more(self, session: Session, inputs: Array, labels: Array) -> None:
        key = stream_key(self._job.experiment.seed, "batches")
        self._job.begin_training(session, self._stage)
        order = int(draw(key, session.totals["train_samples"]))
        session.train({"label": labels, "inputs": inputs}, order)

    def _checked(self, samples: Any, y: Any, reset: bool) -> tuple[Array, Array]:
        rows, y = validate_data(self, samples, y, reset=reset, dtype=[np.float64, np.uint8])
        check_classification_targets(y)
        return rows, y

    def _indices(self, y: Array) -> Array:
        if unknown := set(np.unique(y).tolist()) - set(self.classes_.tolist()):
            raise SynloomError(f"the label {unknown.pop()!r} is not among classes: add it there")
        return np.searchsorted(self.classes_, y).astype(np.uint8)

    def _prepare(self, rows: Array, y: Array, classes: Array) -> None:
        self._point: Checkpoint | None = None
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise SynloomError(f"y has {len(classes)} class(es): give 2 to {MAX_CLASSES}")
        if (picture := self._picture()) and math.prod(picture) != rows.shape[1]:
            raise SynloomError(f"picture = {picture} does not fit {rows.shape[1]} features")
        self.classes_ = classes
        labels, names = self._indices(y), tuple(map(str, classes))
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        keys = {key: plain(value) for key, value in self._keys().items() if value is not None}
        experiment: Any = load_experiment(
            {"engine": self.engine}, keys | dict(self.overrides or {}), seed=int(seed)
        )
        self.scaling_ = fit_scaling(rows, labels, bool(picture), experiment.data)
        x = self.scaling_(rows)
        self._look = Look.of(x)
        # Every stage ends in a test, for which one sample will do.
        data = Dataset(x, labels, x[:1], labels[:1], names, self.scaling_, picture)
        self._job: Any = job_for(experiment, data)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with closing(open_target(self._job, self.on, board=self.board)) as machine:
            yield begin(self._job, machine, point=self._point)

    @contextmanager
    def _training(self) -> Iterator[Session]:
        with self._session() as session:
            yield session
            self._point = checkpoint(self._job, session, [])
            session.absorb(*self._point.state.regions.values())
        self.state_, self.digest_ = self._point.state, session.digest
        # A fitted model does not carry its training set about.
        self._job.data = copy.deepcopy(self._job.data.limited(1))
        for held in "training_set", "test_inputs", "folds":
            vars(self._job).pop(held, None)

    def _classify(self, samples: Any) -> Records:
        check_is_fitted(self)
        rows = validate_data(self, samples, reset=False, dtype=[np.float64, np.uint8])
        fault = self._look.misfit(self.scaling_, rows, bool(self._picture()))
        if fault and self._job.experiment.data.checks:
            raise SynloomError(f'X: {fault}, or fit with overrides={{"data.checks": False}}')
        with self._session() as session:
            return dict(self._job.classify(session, self._job.encode(self.scaling_(rows))))
