"""Running a job on a machine, and checking a machine against the golden model."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...boards.tools import log
from ...driver.machine import Machine, Progress, no_progress
from ...sim_models.errors import GatewareError, SynloomError
from ...sim_models.model import Records
from ...testbench.cause import CauseError, Searcher
from ...testbench.twin import DifferenceError, Twin
from .job import Job, Row
from .session import Session, State
from .targets import open_target


@dataclass
class Result:
    """A finished run. ``figures`` is what ``--json`` prints; ``result["accuracy"]`` reads it."""

    figures: Row
    history: list[Row]
    outputs: Records | None
    state: State

    def __getitem__(self, key: str) -> object:
        return self.figures[key]

    @property
    def digest(self) -> str:
        """A hash of every output and of the final state: the same on every target."""
        if self.figures["digest"] is None:
            raise SynloomError('this run had digest=False: compare result["checksum"]')
        return str(self.figures["digest"])

    @property
    def accuracy(self) -> float | None:
        return self.figures.get("accuracy")


@dataclass
class Verdict:
    """A finished check. It is true if every value matched; ``result`` is then the run's."""

    compared: int
    difference: DifferenceError | None
    result: Result | None
    cause: CauseError | None = None
    """Where the two first part, which may be long before a ``difference`` shows."""

    @property
    def match(self) -> bool:
        return self.difference is None

    def __bool__(self) -> bool:
        return self.match

    @property
    def figures(self) -> Row:
        difference = vars(self.difference) if self.difference else None
        verdict = {"match": self.match, "compared": self.compared, "difference": difference}
        cause = {"cause": self.cause.figures if self.cause else None}
        return verdict | cause | (self.result.figures if self.result else {})


@dataclass
class Checkpoint:
    """A run between two stages: all that any target needs to go on from there."""

    history: list[Row]
    digest: str
    totals: dict[str, Any]
    settings: dict[str, Any]
    state: State
    outputs: Records | None


Keep = Callable[[Checkpoint], None]


def checkpoint(job: Job, session: Session, history: list[Row]) -> Checkpoint:
    totals, settings = dict(session.totals), dict(session.settings)
    return Checkpoint(list(history), session.digest, totals, settings, session.state(), job.outputs)


def begin(
    job: Job,
    machine: Machine,
    progress: Progress = no_progress,
    point: Checkpoint | None = None,
    *,
    digest: bool = True,
) -> Session:
    """A session in which the job has started, and has reached ``point`` if there is one."""
    session = Session(machine, progress, whole=digest)
    job.start(session)
    if point:
        # An earlier release may have had other settings, which its stages wrote afresh.
        session.configure(**{k: v for k, v in point.settings.items() if k in session.settings})
        session.restore(point.state)
        session.digest, job.outputs = point.digest, point.outputs
        session.totals.clear()
        session.totals.update(point.totals)
    return session


def run_stages(
    job: Job,
    session: Session,
    history: list[Row],
    stages: int | None = None,
    keep: Keep | None = None,
) -> None:
    """Add to ``history`` until it has ``stages`` rows, by default all of the job's."""
    for stage in range(len(history), job.stages if stages is None else stages):
        session.title = f"{stage + 1}/{job.stages}"
        history.append(job.run_stage(session, stage))
        if keep:
            keep(checkpoint(job, session, history))


def run_job(
    job: Job,
    machine: Machine,
    progress: Progress = no_progress,
    *,
    resume: Checkpoint | None = None,
    keep: Keep | None = None,
    digest: bool = True,
) -> Result:
    """Run the stages, or those left after ``resume``, and hand ``keep`` a checkpoint of each."""
    session = begin(job, machine, progress, resume, digest=digest)
    history = list(resume.history) if resume else []
    run_stages(job, session, history, keep=keep)
    return finish(job, session, history)


def finish(job: Job, session: Session, history: list[Row]) -> Result:
    """Summarise, read the state back, and close the digest.

    A session that is not ``whole`` reads only the counters, and its chain is the ``checksum``.
    """
    figures = job.summarise(session, history)
    state = session.state() if session.whole else State(session.read_counters(), {})
    session.absorb(np.array(list(state.counters.values()), np.int64), *state.regions.values())
    usual: Row = {"digest": session.digest, "accuracy": None}
    usual |= {"train_samples": 0, "train_seconds": 0.0}
    if not session.whole:
        usual |= {"digest": None, "checksum": session.digest}
    figures = usual | dict(session.totals) | figures | {"counters": state.counters}
    return Result(figures, history, job.outputs, state)


def check_job(
    job: Job, machine: Machine, progress: Progress = no_progress, *, keep: Keep | None = None
) -> Verdict:
    twin = Twin(open_target(job, "golden"), machine)
    try:
        result = run_job(job, twin, progress, keep=keep)
    except DifferenceError as difference:
        return Verdict(twin.compared, difference, None, _cause(job, machine, progress))
    return Verdict(twin.compared, None, result)


def save_waves(job: Job, machine: Machine, cause: CauseError | None, progress: Progress) -> None:
    """Repeat a check on a machine that saves waveforms: its cause, or else all that it ran."""
    with closing(machine), suppress(DifferenceError, GatewareError):
        if cause and cause.replay:
            cause.replay.watch(machine, cause.cycle)
        else:
            run_job(job, Twin(open_target(job, "golden"), machine), progress)


def _cause(job: Job, machine: Machine, progress: Progress) -> CauseError | None:
    """None if it does not come again, or if the target hangs meanwhile."""
    log.info("A value differs: running again to find the cause")
    try:
        machine.reset()
        searcher = Searcher(open_target(job, "golden"), machine, job.leaves_state, job.restorable)
        run_job(job, searcher, progress)
    except CauseError as cause:
        return cause
    except (DifferenceError, SynloomError):
        pass
    return None
