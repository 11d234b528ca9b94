"""The engines by name. Each is imported when first used, so that a run loads only its own."""

from importlib import import_module
from typing import Any

from ...sim_models.errors import SynloomError
from ..devices.files import ENGINE_OF, DeviceModel, kind_of
from ..runs.experiment import Experiment
from ..runs.job import Job
from .engine import Assessed, Engine, Task

ENGINES = ("binary", "perturb", "cellular", "pulse", "graph")
"""Each is a folder here, whose ``ENGINE`` is an ``Engine``."""


def find_engine(name: object, source: str = "the experiment") -> Engine:
    if name not in ENGINES:
        found = "engine is missing" if name is None else f"there is no engine {name}"
        raise SynloomError(f"{source}: {found}: set engine to one of {', '.join(ENGINES)}")
    engine: Engine = import_module(f".{name}", __package__).ENGINE
    return engine


def model_experiment(model: object) -> dict[str, Any]:
    """The keys that run a trained network from another tool."""
    return {"engine": "graph", "model": {"source": model}}


def task_of(experiment: Experiment) -> Task[Any, Any]:
    return find_engine(experiment.engine).task(dict(experiment))


def job_for(experiment: Experiment, data: Any = None) -> Job:
    """``data`` is a Python caller's, in place of what the experiment names."""
    job: Job = task_of(experiment).job(experiment, data)
    return job


def assessed_as(model: DeviceModel) -> Assessed:
    assessed = find_engine(ENGINE_OF[kind_of(type(model))]).assessed
    assert assessed
    return assessed
