"""scikit-learn classifiers that train and predict on any target."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from ...sim_models.fixed import Array
from ..runs.session import Session
from .estimator_base import EngineClassifier


class BinaryClassifier(EngineClassifier):
    """Crossbars of 1-bit cells, written at random. See also ``EngineClassifier``.

    Parameters
    ----------
    rule : "windowed" or "paper"
        The error-driven rule, or that of Kim et al. 2019.
    bucket : int, optional
        Rows for each label.
    epochs : int, optional
        Passes over the samples.
    picture : (int, int), optional
        Height and width, if each sample is a flattened picture.
    device : str or device, optional
        A built-in device's name, or a device or measurement file.
    """

    engine = "binary"

    def __init__(
        self,
        rule: str = "windowed",
        *,
        bucket: int | None = None,
        epochs: int | None = None,
        picture: tuple[int, int] | None = None,
        device: Any = None,
        overrides: Mapping[str, Any] | None = None,
        on: str = "golden",
        board: str | None = None,
        random_state: Any = 1,
    ) -> None:
        self.rule, self.bucket, self.epochs, self.picture = rule, bucket, epochs, picture
        self.device, self.overrides, self.on, self.board = device, overrides, on, board
        self.random_state = random_state

    def _keys(self) -> dict[str, Any]:
        keys = {"rule": self.rule, "training.epochs": self.epochs, "device.source": self.device}
        if self.rule == "paper":
            return keys | {"network.buckets": None if self.bucket is None else [self.bucket]}
        return keys | {"network.bucket": self.bucket}

    def _train_more(self, session: Session, inputs: Array, labels: Array) -> None:
        if self._job.experiment.rule == "windowed":
            # A small first batch leaves rows free, and later ones fill them.
            session.configure(recruit=1, train=0)
            session.train({"label": labels, "inputs": inputs}, None)
        super()._train_more(session, inputs, labels)


class PulseClassifier(EngineClassifier):
    """Layers of pulse-programmed device pairs. See also ``EngineClassifier``.

    Parameters
    ----------
    hidden : int or sequence of int
        Units in each hidden layer; () is a perceptron.
    rule : "gated", "plain" or "sign"
    algorithm : "pulses", "mixed-precision" or "tiki-taka"
    convolutions : sequence of int
        Channels of each convolution before the hidden layers. They need ``picture``.
    kernel, pool : int or sequence of int
        Pixels a side of the convolutions' kernels, and of their max pooling.
    picture : (int, int), optional
        Height and width, if each sample is a flattened picture.
    epochs : int, optional
        Passes over the samples; by default, more for fewer samples.
    learning_rate : float
        Multiplies the rate that the engine derives.
    device : str or device
        A built-in device's name, or a device or measurement file.
    """

    engine = "pulse"

    def __init__(
        self,
        hidden: Any = (24,),
        *,
        rule: str = "gated",
        algorithm: str = "pulses",
        convolutions: Any = (),
        kernel: Any = 5,
        pool: Any = 2,
        picture: tuple[int, int] | None = None,
        epochs: int | None = None,
        learning_rate: float = 1.0,
        device: Any = "ideal",
        overrides: Mapping[str, Any] | None = None,
        on: str = "golden",
        board: str | None = None,
        random_state: Any = 1,
    ) -> None:
        self.hidden, self.rule, self.epochs = hidden, rule, epochs
        self.algorithm, self.convolutions = algorithm, convolutions
        self.kernel, self.pool, self.picture = kernel, pool, picture
        self.learning_rate, self.device, self.overrides = learning_rate, device, overrides
        self.on, self.board, self.random_state = on, board, random_state

    def _keys(self) -> dict[str, Any]:
        return {
            "network.hidden": [self.hidden] if isinstance(self.hidden, Integral) else self.hidden,
            "network.convolutions": self.convolutions,
            "network.kernel": self.kernel,
            "network.pool": self.pool,
            "training.algorithm": self.algorithm,
            "training.rule": self.rule,
            "training.epochs": self.epochs,
            "training.learning_rate": self.learning_rate,
            "device.source": self.device,
        }


class PerturbClassifier(EngineClassifier):
    """A small network of hysteretic devices, trained by perturbing one at a time.

    It is for tables of some hundred rows and a few features. See also ``EngineClassifier``.

    Parameters
    ----------
    hidden : int
        Hidden neurons.
    rule : "adaptive" or "paper"
    trials : int
        Independent trials, of which the one with the least training error is kept.
    loops : int, optional
        Loops over the devices before a trial gives up.
    cv : float, optional
        Dispersion of a written conductance, in place of the device's own.
    device : str or device
        A built-in device's name, or a device or measurement file.
    """

    engine = "perturb"

    def __init__(
        self,
        hidden: int = 6,
        *,
        rule: str = "adaptive",
        trials: int = 4,
        loops: int | None = None,
        cv: float | None = None,
        device: Any = "femem",
        overrides: Mapping[str, Any] | None = None,
        on: str = "golden",
        board: str | None = None,
        random_state: Any = 1,
    ) -> None:
        self.hidden, self.rule, self.trials, self.loops = hidden, rule, trials, loops
        self.cv, self.device, self.overrides = cv, device, overrides
        self.on, self.board, self.random_state = on, board, random_state

    def _keys(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "network.hidden": self.hidden,
            "training.trials": self.trials,
            "training.loops": self.loops,
            "device.cv": self.cv,
            "device.source": self.device,
        }

    def _first_stages(self) -> int:
        return 1

    def _train_more(self, session: Session, inputs: Array, labels: Array) -> None:
        self._job.train_more(session, inputs, labels)
