"""An experiment with its inputs loaded: what to do on whichever machine runs it."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from numpy.random import Generator

from ...driver.machine import GoldenMachine, Machine
from ...driver.packing import take
from ...rtl.design import Design
from ...rtl.resources import Resources
from ...sim_models.errors import SynloomError
from ...sim_models.model import Model, Records
from .experiment import Experiment
from .session import Session
from .usage import Usage, Witness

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

    restorable: bool = True
    """Whether counters and regions hold all that the engine keeps between two samples."""

    emulated: bool = True
    """Whether its devices are all in the machine, so that a simulation alone can run it."""

    notes: tuple[str, ...] = ()
    """What the user should know about how the inputs were read."""

    arguments: str | None = None
    """The experiment and its options as typed, for messages that quote a command."""

    inputs: tuple[object, ...] = ()
    """What it was loaded from, for ``check_outputs``."""

    files: tuple[Path, ...] = ()
    """The files that its keys ask for, which ``write_files`` writes."""

    void_keys: Mapping[str, Any] = MappingProxyType({})
    """Keys that the caller's arrays made void, with the values that say so in a file."""

    last_test_only: bool = False
    """Lets it leave out the tests on the way, which changes the random draws after them."""

    first_set: str = "training"
    """What the samples that are not for testing are for."""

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

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        """Golden test vectors for one of ``design.blocks()``, if it has any."""
        raise KeyError(block)

    def methods(self) -> Iterable[str]:
        """Sentences on the network, its rule and its devices, for a paper."""
        return ()

    def open(self, on: str, opener: Callable[[], Machine]) -> Machine:
        """The machine for the target ``on``; ``opener`` gives the gateware of ``design``."""
        return GoldenMachine(self.model(), self.design().layout) if on == "golden" else opener()

    def attached(
        self, array: Any, folder: Path | None, overwrite: bool
    ) -> AbstractContextManager[None]:
        """Surrounds a run, to give a job that is not ``emulated`` its array and its log."""
        return nullcontext()

    def pad_model(self, array: Any) -> Callable[[int, float], int] | None:
        """What a simulated board has on the design's ``pads``, with ``array`` behind it."""
        if array is not None:
            raise SynloomError("--array stands behind a board's pins: set array.kind to pins")
        return None

    def write_files(self) -> None:  # noqa: B027
        """Write ``files``. Only ``run`` and ``check`` call this, after the last stage."""

    def copy_of(self, data: Any) -> Copy:
        """The arrays that it was given, where they make no ``Dataset``."""
        raise SynloomError("a run on these arrays cannot be saved: give them as a file")

    def weight_cost(self, figures: Row) -> Row | None:
        """The ``devices``, ``digital_bits`` and ``pulses`` that a weight took in a finished run."""
        return None

    def own_copies(self, data: Any) -> dict[str, Copy | None]:
        """By table, the inputs that it keeps in its own way; None for one that needs no copy."""
        return {}

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        """Present the test set, or about ``count`` samples of it, as an export's user would.

        After the first pass, each must take the results of the one before as its samples. By
        default it is the last pass of the first stage.
        """
        witness = Witness(GoldenMachine(self.model(), session.layout))
        self.start(scratch := Session(witness))
        self.run_stage(scratch, 0)
        session.configure(**witness.passes[-1].settings)
        session.process(take(witness.passes[-1].samples, slice(count)))
        return Usage()

    def prepare_training(
        self, session: Session, trained: bool, count: int | None
    ) -> Records | None:
        """Write what training needs, at its start or to go on from its end, and give samples
        that train on ``count`` examples, or on as many as is usual. None if it never learns."""
        return None

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:  # noqa: B027
        """Put the engine through arbitrary settings, state and samples, for its exported bench."""

    def leaves_state(self, settings: Mapping[str, Any]) -> bool:
        """Whether the state is defined after samples under these settings."""
        return True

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
