"""What `assess` takes away from a trained network's devices, one thing at a time."""

from typing import Any

from ..plan import Keys
from ..pulse.imperfections import imperfections
from .job import GraphJob
from .laws import law_of

IDEAL: Keys = {"device": {}, "programming": {}, "array.wire_ohms": 0, "readout": {}, "after": ()}


def removals(job: GraphJob) -> dict[str, Keys]:
    """By each imperfection's name, the keys that leave it out."""
    experiment: Any = job.experiment
    device, drifts = job.device, job.times[-1] > 0
    found = {name: each.left(0) for name, each in imperfections(device, experiment).items() if each}
    found.pop("the erase", None)
    if law_of(device):
        found["programming error"] = {"programming.error_factor": 0}
        found |= {"drift": {"programming.drift_factor": 0}} if drifts else {}
    elif drifts:
        found["drift"] = {"after": (0,)}
    return {
        name: {"after": job.times[-1:] if drifts else (), **keys} for name, keys in found.items()
    }
