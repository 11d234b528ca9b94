"""What an export's bench plays: runs of steps, each from reset."""

import copy
from dataclasses import dataclass

import numpy as np

from ....driver.machine import GoldenMachine
from ....rtl.design import Design
from ....sim_models.errors import SynloomError
from ....testbench.vectors import Recorder, Step
from ..job import Job
from ..runner import begin, run_job
from ..session import Session
from .contents import Contents

SAMPLES = 12
BLOCK_RUNS = 6
MOST_ROUNDS = 12
EXERCISE_BYTES = 24_000
"""An exercise loads every memory in each round, so a large design gets fewer."""


@dataclass(frozen=True)
class Length:
    """``--limit`` and ``--epochs``, where they are given."""

    limit: int | None = None
    epochs: int | None = None

    def __post_init__(self) -> None:
        for option, value in vars(self).items():
            if value is not None and value < 1:
                raise SynloomError(f"--{option} {value}: give 1 or more")


def block_runs(job: Job, design: Design, block: str, length: Length) -> list[list[Step]]:
    """The block's vectors under one seed after another."""
    runs = []
    for number in range(BLOCK_RUNS * (length.epochs or 1)):
        other = copy.copy(job)
        other.experiment = job.experiment.with_keys(
            {"seed": (job.experiment.seed + number) % 2**32}
        )
        runs.append(other.block_vectors(design, block))
    return runs


def engine_runs(contents: Contents, length: Length) -> list[list[Step]]:
    """The engine at its work, and then on arbitrary settings, state and samples."""
    job, design = contents.job, contents.design
    work, exercise = _recorder(contents), _recorder(contents)
    if contents.point:
        session = begin(job, work, point=contents.point)
        job.demonstrate(session, length.limit or SAMPLES)
        if samples := job.prepare_training(session, True, length.limit or SAMPLES):
            for _ in range(length.epochs or 1):
                session.process(samples)
        session.state()
    else:
        keys, options = dict(job.experiment.TINY), job.experiment.OPTIONS
        if length.limit:
            keys = {key: value for key, value in keys.items() if not key.startswith("data.")}
            keys[options["limit"]] = length.limit
        if length.epochs and options["epochs"] in keys:
            keys[options["epochs"]] = length.epochs
        run_job(job.shortened(keys), work)
    size = sum(region.depth * region.word_bytes for region in design.layout.regions)
    rounds = min(max(EXERCISE_BYTES // max(size, 1), 2), MOST_ROUNDS) * (length.epochs or 1)
    job.exercise(Session(exercise), design, np.random.default_rng(job.experiment.seed), rounds)
    return [work.steps, exercise.steps]


def first_steps(contents: Contents) -> list[Step]:
    """For the timing diagram: the settings, a read, and a few samples."""
    recorder = _recorder(contents)
    recorder.configure(contents.passes[0].settings)
    recorder.golden.write_counters(contents.counters)
    recorder.read_counters()
    session = begin(contents.job, shown := _recorder(contents), point=contents.point)
    loaded = len(shown.steps)
    contents.job.demonstrate(session, 2)
    return [*recorder.steps, *shown.steps[loaded:]]


def _recorder(contents: Contents) -> Recorder:
    return Recorder(GoldenMachine(contents.job.model(), contents.design.layout))
