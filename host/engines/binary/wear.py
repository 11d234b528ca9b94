"""Write counts for each cell."""

from typing import Any

from ....driver.machine import GoldenMachine
from ....sim_models.binary.faults import CellModel
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...runs.runner import run_job
from ..loading import Source, load_job


def write_counts(experiment: Source, data: Any = None, **options: Any) -> dict[str, Array]:
    """The pulses that each cell has in a run on the golden model, by region and in its shape.

    The arguments are those of ``synloom.run``.
    """
    job = load_job(experiment, data, **options)
    model = job.model()
    if not isinstance(model, CellModel):
        raise SynloomError("write_counts is for the binary engine: give one of its experiments")
    run_job(job, GoldenMachine(model, job.design().layout))
    return model.writes
