"""What the host needs of an engine."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ...rtl.design import Design
from ...sim_models.errors import SynloomError
from ...sim_models.model import Model
from ..runs.experiment import Experiment
from ..runs.job import Job
from ..runs.runner import Result
from ..runs.trends import Trend
from ..support.page import Plot
from .plan import Plan

ItsExperiment = TypeVar("ItsExperiment", bound=Experiment)
ItsJob = TypeVar("ItsJob", bound=Job)


@dataclass(frozen=True)
class Task(Generic[ItsExperiment, ItsJob]):
    """A kind of experiment, the job that runs it on some data, and that job's plots."""

    experiment: type[ItsExperiment]
    job: Callable[[ItsExperiment, Any], ItsJob]
    plots: Callable[[ItsJob, Result], Iterable[Plot]]
    trends: Callable[[ItsJob, Result], Iterable[Trend]] = lambda job, result: ()
    """Further tests of the trained network, which `assess` gathers over its seeds."""


@dataclass(frozen=True)
class Assessed:
    """`assess` runs this preset, by default on this data. ``plan`` takes the experiment with the
    device in it, and the figures of that device's fit."""

    preset: str
    data: str
    plan: Callable[[Any, Mapping[str, Any]], Plan]


@dataclass(frozen=True, kw_only=True)
class Engine:
    key: str
    """The key of an experiment that chooses among ``tasks``, of which the first is the default."""
    tasks: Mapping[str, Task[Any, Any]]
    designs: Mapping[type[Design], tuple[Callable[[Any], Model], Callable[..., object]]]
    """For each design, its golden model, and what puts the two through arbitrary work."""
    demo: tuple[str, dict[str, Any]]
    """A preset on built-in data, and overrides that make it brief."""
    shown: dict[str, Any] = field(default_factory=dict)
    """Overrides for the whole run of that preset that `demo` shows."""
    headline: str
    """A format string over that run's figures."""
    devices: Mapping[str, str]
    """A line about each built-in device, by name."""
    assessed: Assessed | None
    """How to assess one of its devices, if it takes any."""

    def task(self, raw: Mapping[str, Any]) -> Task[Any, Any]:
        """The one that an experiment's keys ask for."""
        name = raw.get(self.key, next(iter(self.tasks)))
        if self.key == "rule" and isinstance(training := raw.get("training"), Mapping):
            name = training.get("rule", name)
        if not isinstance(name, str) or name not in self.tasks:
            raise SynloomError(
                f"there is no {self.key} {name}: set {self.key} to one of {', '.join(self.tasks)}"
            )
        return self.tasks[name]
