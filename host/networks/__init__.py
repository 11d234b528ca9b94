"""Trained networks from other tools, in floating point, and the samples that they take."""

from os import PathLike
from pathlib import Path

from .evaluation import evaluate
from .network import Network
from .samples import Samples, float_labels, load_samples
from .section import InputSection

__all__ = [
    "InputSection",
    "Network",
    "Samples",
    "evaluate",
    "float_labels",
    "load_samples",
    "network_bytes",
    "read_network",
]


def read_network(source: object) -> Network:
    """``source`` is the path of an ONNX file, or a fitted scikit-learn ``MLPClassifier``, alone
    or in a ``Pipeline`` behind scalers."""
    from .reading import network_of

    name = str(source) if isinstance(source, str | PathLike) else type(source).__name__
    return network_of(network_bytes(source), name)


def network_bytes(source: object) -> bytes:
    """One ONNX file that holds all of ``source``, and that ``read_network`` reads as the same."""
    from .files import read_model
    from .perceptron import perceptron_model

    named = isinstance(source, str | PathLike)
    model = read_model(Path(str(source)).expanduser()) if named else perceptron_model(source)
    return model.SerializeToString(deterministic=True)
