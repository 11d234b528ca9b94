"""Hashes of what a job has loaded, which saved runs and sweeps keep to know their inputs by.

Stored hashes must stay true, so what they cover is listed here, and a released list never changes.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...sim_models.pulse.device import PulseDevice
from ...sim_models.pulse.library import NEUROSIM
from .job import Job
from .runner import begin
from .targets import open_target

_PULSE_JOB = """device data shape stages tuning settings.margin settings.revive settings.refill_cap
    settings.slack settings.adc_mask settings.adc_limit settings.shift settings.noise"""

VERSION_1 = {
    "Dataset": "train_x train_y test_x test_y scaling picture columns",
    "Scaling": "low high",
    # binary
    "PaperJob": "data coding cells shape stages rates",
    "PaperShape": "inputs labels buckets input_bits hidden_bits planes faults",
    "WindowedJob": "data cells levels shape stages margin coding novelty",
    "WindowedShape": """height width window_height window_width step_down step_across rows banks
        labels bucket faults""",
    "Coding": "thresholds picture",
    "Cells": """device faulty settings.stuck settings.stuck_on settings.failed settings.contrast
        settings.stuck_keys""",
    "TwoStateDevice": "g_on g_off on_off stuck_on stuck_off failed_writes",
    # pulse
    "PulseJob": _PULSE_JOB,
    "ColourJob": _PULSE_JOB,
    "PulseShape": "sizes bias planes",
    "Tuning": "device refresh revive margin shifts initial_shares powers pulses",
    "TimingJob": "shape device",
    "TimingShape": "inputs",
    "PulseDevice": """steps pulses_up pulses_down potentiation_only g_min g_max on_off
        read_noise_share variation_share stuck_share stuck_high_share drift_share
        drift_spread_share rest_share pulse_energy_joules two_terminal pulse_volts pulse_seconds""",
    # perturb
    "PerturbJob": "target truth data folds stages rows shape loops restart trials loop table codes",
    "PerturbShape": "inputs hidden outputs rows level_bits",
    "TruthTable": "inputs outputs",
    "Loop": "device levels _branches _low _high theta unit pitch reference floor",
    "LoopDevice": "voltages rising falling cv cv_conductances cv_values reset_low reset_high",
    # cellular
    "NoisyPictureJob": "picture reference frozen figures program shape code",
    "CellularShape": "length radius",
    "Pixels": "array white",
    "Program": "template border bands",
    "Template": "A B I h steps settle start slope flag bistable",
    "Instruction": "op weights negative relative limit gain rate driven bias clip",
}
"""By class, the attributes that are hashed, in order. Text never counts: it names files."""

VERSION_2: dict[str, str] = {
    "Dataset": "categories",
    "Pixels": "black",
    "PulseDevice": """stepped_pulses g_min_variation_share g_max_variation_share
        apparent_write_noise_share drift_rate_spread_share""",
    "PulseJob": "physics variances trained",
    "ColourJob": "physics variances trained",
    "PulseShape": "algorithm convolutions",
    "Trained": "weights gains",
    "TwoStateDevice": "on_spread_share off_spread_share read_noise_share read_noise_floor_share",
    "NodeJob": "data shape stages centre loop table codes",
    "OutsideNodeJob": "data shape stages centre loop table codes",
    "OneTrialJob": VERSION_1["PerturbJob"],
    "PinJob": VERSION_1["PerturbJob"],
    "PinShape": f"{VERSION_1['PerturbShape']} dac_bits adc_bits full_scale",
    "PaperShape": "noisy",
    "WindowedShape": "noisy",
    "Cells": "settings.on_noise settings.off_noise",
    "GraphJob": "file data device times",
    "GraphShape": "size layers tile_rows noisy",
    "LayerShape": "sources size groups",
    "ModelFile": "content",
}
"""Attributes added since. One counts only where it is set: not None, false, zero or empty."""


def fingerprint(job: Job, inference: bool = False) -> str:
    """Of a job that has not yet started.

    For ``inference`` the schedule does not count, and a saved state brings its own settings.
    """
    if not inference:
        return hash_of(job)
    session = begin(job, open_target(job, "golden"))
    tables = [session.read(region.name) for region in session.layout.regions if not region.state]
    return hash_of([job.shape, getattr(job, "data", None), tables])


def hash_of(value: Any) -> str:
    digest = hashlib.sha256()
    for part in _numbers(value):
        digest.update(part)
    return digest.hexdigest()


def _numbers(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "buif":
            yield repr(value.shape).encode()
            yield np.ascontiguousarray(value).data
    elif isinstance(value, int | float | np.number):
        yield f"{value},".encode()
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _numbers(item)
    elif type(value).__module__.startswith("synloom."):
        kind = type(value).__name__
        if isinstance(value, PulseDevice) and value.source == NEUROSIM:
            # In version 1 these had no electrical figures, which follow from their names anyway.
            unknown: dict[str, Any] = dict.fromkeys(
                ("g_min", "g_max", "pulse_volts", "pulse_seconds")
            )
            value = replace(value, two_terminal=False, **unknown)
        assert kind in VERSION_1 | VERSION_2, f"list the attributes of {kind} in {__name__}"
        for path in VERSION_1.get(kind, "").split():
            yield from _numbers(_own(value, path))
        for path in VERSION_2.get(kind, "").split():
            added = _own(value, path)
            if isinstance(added, np.ndarray) or added:
                yield path.encode()
                yield from _numbers(added)


def _own(value: Any, path: str) -> Any:
    """An attribute of the instance itself, or after a dot one of its keys; None if it has none."""
    name, _, key = path.partition(".")
    found = vars(value).get(name)
    return found.get(key) if key and found else found
