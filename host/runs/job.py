"""An experiment with its inputs loaded: what to do on whichever machine runs it."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from ...rtl.design import Design
from ...rtl.resources import Resources
from ...sim_models.errors import SynloomError
from ...sim_models.model import Model, Records
from .experiment import Experiment
from .session import Session

if TYPE_CHECKING:
    from ...testbench.vectors import Step

Row = dict[str, Any]
"""Figures by name, all fit for JSON."""


@dataclasses.dataclass(frozen=True)
class Copy:
    """An input as a saved run keeps it: a file's name, its writer, and the keys that read it."""

    name: str
    write: Callable[[Path], object]
    keys: dict[str, Any]


class Job(ABC):
    """The schedule of a run: ``start``, then ``stages`` stages, then ``summarise``.

    Between stages, all that later ones need is in the machine and in the rows so far. So a run
    can be saved there, and resumed on any target.
    """

    experiment: Experiment
    design_type: type[Design]
    shape: Any
    stages: int = 1

    notes: tuple[str, ...] = ()
    """What the user should know about how the inputs were read."""

    arguments: str = "EXPERIMENT"
    """The experiment and its options as typed, for messages that quote a command."""

    inputs: tuple[object, ...] = ()
    """What it was loaded from, for ``check_outputs``."""

    files: tuple[Path, ...] = ()
    """The files that its keys ask for, which ``write_files`` writes."""

    void_keys: Mapping[str, Any] = MappingProxyType({})
    """Keys that the caller's arrays made void, with the values that say so in a file."""

    outputs: Records | None = None
    """What the last stage or ``summarise`` leaves for Python callers and plots."""

    @abstractmethod
    def __init__(self, experiment: Any, data: Any) -> None:
        """Load the inputs, or take ``data`` from a Python caller, and derive the shape."""

    @abstractmethod
    def model(self) -> Model:
        """A fresh golden model of ``shape``."""

    @abstractmethod
    def start(self, session: Session) -> None:
        """Write the settings and every region."""

    @abstractmethod
    def run_stage(self, session: Session, stage: int) -> Row:
        """Run one epoch, or the like, and give its line of the history."""

    @abstractmethod
    def summarise(self, session: Session, history: list[Row]) -> Row:
        """The run's figures."""

    @abstractmethod
    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        """Golden test vectors for one of ``design.blocks()``, to be exported with it."""

    def write_files(self) -> None:  # noqa: B027
        """Write ``files``. Only ``run`` and ``check`` call this, after the last stage."""

    def copy_of(self, data: Any) -> Copy:
        """The arrays that it was given, where they make no ``Dataset``."""
        raise SynloomError("a run on these arrays cannot be saved: give them as a file")

    def shortened(self, keys: Mapping[str, Any]) -> Self:
        """The same job under its experiment's ``BRIEF`` or ``TINY`` keys."""
        return type(self)(self.experiment.with_keys(keys), None)

    def design(self, resources: Resources | None = None) -> Design:
        """The gateware for an FPGA, or for simulation, with the experiment's ``[build]`` keys."""
        build = self.design_type.default_build(self.shape, resources)
        known = [field.name for field in dataclasses.fields(build)]
        if unknown := self.experiment.build.keys() - known:
            raise SynloomError(
                f"unknown key build.{min(unknown)}: this engine has {', '.join(known)}"
            )
        return self.design_type(self.shape, dataclasses.replace(build, **self.experiment.build))


def refuse_over(remedy: str, *limits: tuple[str, int, int]) -> None:
    """Each limit is what is counted, how many there are, and how many there may be."""
    for what, size, limit in limits:
        if size > limit:
            raise SynloomError(
                f"this experiment has {size:,} {what}, over the limit of {limit:,}: {remedy}"
            )
