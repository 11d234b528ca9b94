"""Synaptic-device emulation and on-chip training, with the same bits from NumPy to FPGA."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .host.api import check, predict, run
    from .host.data.dataset import Dataset
    from .host.engines.cellular.api import image
    from .host.runs.runner import Result
    from .host.runs.saved import load_run
    from .host.studies.assess import Device
    from .host.studies.estimators import BinaryClassifier, PerturbClassifier, PulseClassifier
    from .host.studies.sweep import sweep
    from .sim_models.errors import SynloomError

_HOMES = {
    "BinaryClassifier": "host.studies.estimators",
    "Dataset": "host.data.dataset",
    "Device": "host.studies.assess",
    "PerturbClassifier": "host.studies.estimators",
    "PulseClassifier": "host.studies.estimators",
    "Result": "host.runs.runner",
    "SynloomError": "sim_models.errors",
    "check": "host.api",
    "image": "host.engines.cellular.api",
    "load_run": "host.runs.saved",
    "predict": "host.api",
    "run": "host.api",
    "sweep": "host.studies.sweep",
}
__all__ = [
    "BinaryClassifier",
    "Dataset",
    "Device",
    "PerturbClassifier",
    "PulseClassifier",
    "Result",
    "SynloomError",
    "check",
    "image",
    "load_run",
    "predict",
    "run",
    "sweep",
]

if not TYPE_CHECKING:  # A type checker would take any misspelt name for this function's result.

    def __getattr__(name: str) -> object:
        # Imported when first used, so that the command line starts at once.
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
