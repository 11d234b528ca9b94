"""What the jobs on a user's own array share, and those on an object in Python."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .....driver.machine import GoldenMachine, Machine
from .....rtl.design import Design
from .....rtl.perturb.node.design import FixedBuild
from .....rtl.perturb.outside.relay import RelayDesign, RelayShape
from .....rtl.resources import Resources
from .....sim_models.errors import SynloomError
from .....sim_models.fixed import Array
from .....sim_models.model import Model, Records
from .....sim_models.perturb.loop import Loop
from .....sim_models.perturb.model import LearnerModel
from .....sim_models.perturb.node import NodeModel
from .....sim_models.perturb.port import Payload
from .....sim_models.perturb.shape import Mode, PerturbShape
from ....runs.job import Job, Row
from ....runs.session import Session
from ....runs.usage import Usage
from ..experiment import LoopExperiment, NodeExperiment, PerturbExperiment
from ..job import PerturbJob
from ..node import NodeJob
from .laboratory import Laboratory, Limits, check_methods
from .log import NAME, ArrayLog
from .relay import RelayMachine


class OutsideJob(Job):
    """Keeps the log, and is the far end of the port: that of its laboratory, once it has one."""

    emulated = False
    ABSENT = (
        "this experiment is for an array of your own: only `run` with --array file.py:Class, or "
        "array= in Python, can reach that"
    )

    experiment: LoopExperiment
    shape: PerturbShape
    loop: Loop
    limits: Limits
    log: ArrayLog | None = None
    _array: Any = None
    _laboratory: Laboratory | None = None
    _place: tuple[Path, bool] | None = None

    def answer(self, command: Payload) -> list[Payload]:
        if not self._laboratory:
            raise SynloomError(self.ABSENT)
        return self._laboratory.answer(command)

    def advance(self) -> None:
        self._advance(1)

    @contextmanager
    def attached(self, array: Any, folder: Path | None, overwrite: bool) -> Iterator[None]:
        """With no ``folder`` the log is kept in a temporary one, which stays if the run stops."""
        if array is not None:
            check_methods(array, self.shape.rule)
        place = folder or Path(tempfile.mkdtemp(prefix="synloom-array-"))
        self._array, self._place, stopped = array, (place / NAME, overwrite), False
        try:
            yield
        except BaseException as error:
            if stopped := bool(self.log and self.log.counts):
                hint = f"The log is {place / NAME}: to go on, run again with --out {place}"
                hint += ", and no --overwrite" if overwrite else ""
                if isinstance(error, SynloomError):
                    raise SynloomError(f"{error}. {hint}") from error.__cause__
                logging.getLogger("synloom").warning("%s", hint)
            raise
        finally:
            if self.log:
                self.log.close()
            if not folder and not stopped:
                shutil.rmtree(place)

    def begin_stage(self, session: Session, stage: int, title: str, length: int) -> ArrayLog:
        """Open the log, now that the run holds its folder."""
        if not self._place:
            raise SynloomError(self.ABSENT)
        if not self.log:
            path, overwrite = self._place
            if overwrite:
                path.unlink(missing_ok=True)
            self.log = ArrayLog(path)
            logging.getLogger("synloom").info(
                "Up to %s pulses, within %g to %g V, on the loop of %s",
                *(f"{self.limits.budget:,}", self.limits.lowest, self.limits.highest),
                self.loop.device.name,
            )
            if self._array is not None:
                parts = self.shape, self.loop, self.experiment.array.signal_volts, self.limits
                self._laboratory = Laboratory(self._array, *parts, self.log)
        self.log.stage, self._advance = stage, session.progress(title, length)
        return self.log

    def spent(self) -> Row:
        """Figures from the log; its pulses also go into ``outputs``."""
        if not self.log:  # The run was stopped only after its last stage.
            assert self._place
            self.log = ArrayLog(self._place[0])
        devices, volts = np.array(self.log.pulses).reshape(-1, 2).T
        pulses = {"pulse_device": devices.astype(np.int64), "pulse_volts": volts}
        self.outputs = (self.outputs or {}) | pulses
        figures = {"pulses": len(volts)}
        measurements = self.log.counts["measure"] + self.log.counts["nudge"]
        return figures | ({"measurements": measurements} if measurements else {})

    def design(self, resources: Resources | None = None) -> Design:
        return RelayDesign(RelayShape(**vars(self.shape)), FixedBuild())

    def open(self, on: str, opener: Callable[[], Machine]) -> Machine:
        design = self.design()
        assert isinstance(design, RelayDesign)
        if on == "golden":
            return GoldenMachine(self.model(), design.inner)
        return RelayMachine(design, opener(), self)

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        raise SynloomError(
            "an engine on your own array has no golden results to export: give --block"
        )


class OneTrialJob(OutsideJob, PerturbJob):
    """The adaptive or the paper's rule. There is one array, so one trial and one fold."""

    experiment: PerturbExperiment

    def __init__(self, experiment: PerturbExperiment, data: Any) -> None:
        if (experiment.training.trials or 1) > 1:
            raise SynloomError("an array of your own makes one trial: leave out --trials")
        PerturbJob.__init__(
            self, experiment.with_keys({"training.trials": 1, "data.folds": 1}), data
        )
        self.limits = Limits.of(experiment.array, self.loop, self.shape)

    def model(self) -> Model:
        return LearnerModel(self.shape, self)

    def methods(self) -> list[str]:
        shape = self.shape
        return [
            f"A {shape.inputs}-{shape.hidden}-{shape.outputs} network on an external array was "
            f"trained by weight perturbation, under the {shape.rule} rule, in one trial of up to "
            f"{self.loops:,} loops. Its {self.loop.levels} pulse levels came from the loop of "
            f"{self.loop.device.name}."
        ]

    def run_stage(self, session: Session, stage: int) -> Row:
        self.begin_stage(session, stage, "loops", self.loops)
        return PerturbJob.run_stage(self, session, stage)

    def summarise(self, session: Session, history: list[Row]) -> Row:
        return PerturbJob.summarise(self, session, history) | self.spent()

    def _keep(self, session: Session, keys: Array, pulses: bool) -> Records:
        session.configure(mode=Mode.KEEP)
        return session.process(self._samples(keys), "train")


class OutsideNodeJob(OutsideJob, NodeJob):
    experiment: NodeExperiment

    def __init__(self, experiment: NodeExperiment, data: Any) -> None:
        if experiment.array.kind == "pins":
            raise SynloomError("the pins carry no nudge: use another rule, or --array")
        NodeJob.__init__(self, experiment, data)
        self.limits = Limits.of(experiment.array, self.loop, self.shape)

    def model(self) -> Model:
        return NodeModel(self.shape, self)

    def run_stage(self, session: Session, stage: int) -> Row:
        samples = len(self.data.train_y) + len(self.data.test_y)
        self.begin_stage(session, stage, f"{stage + 1}/{self.stages} on the array", samples)
        return NodeJob.run_stage(self, session, stage)

    def summarise(self, session: Session, history: list[Row]) -> Row:
        return NodeJob.summarise(self, session, history) | self.spent()
