"""A trained network tested again: after time, with noisy inputs, and on arrays with wires."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....sim_models.fixed import Array
from ...runs.floating import float_curve
from ...runs.runner import Result, begin, run_job
from ...runs.targets import open_target
from ...runs.trends import Trend, curve_of, input_noise, learning_trend
from .job import PulseJob
from .periphery import MOST_WIRED_LINES

YEAR = 365 * 86_400
TIMES = {1: "1 s", 60: "1 min", 3600: "1 h", 86_400: "1 day", YEAR // 12: "", YEAR: "1 year"}
LOSSES = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95)
USUAL_OHMS = 1.5
"""A wire's segment at 32 nm, by NeuroSim's formula."""
SEEDS_BY_WORK = ((1e10, 3), (2e11, 1))
"""The seeds that a report spends on each curve, up to so many samples × pairs in a run."""


def ideal_keys() -> dict[str, Any]:
    return {"device": {"source": "ideal"}, "array": {}, "readout": {}}


def compared_curves(job: PulseJob, result: Result) -> Trend:
    """The run's learning beside the ideal device's and floating point's, where that is quick."""
    work = job.stages * len(job.data.train_y) * job.shape.products
    count = next((seeds for most, seeds in SEEDS_BY_WORK if work <= most), 0)
    seeds = [(job.experiment.seed + n) % 2**32 for n in range(count)]

    def curve(seed: int, keys: dict[str, Any]) -> list[float]:
        other = job.with_keys({"seed": seed} | keys)
        return curve_of(run_job(other, open_target(other, "golden")))

    series = {"this run": [curve_of(result), *(curve(seed, {}) for seed in seeds[1:])]}
    ideal = job.experiment.with_keys(ideal_keys())
    if seeds and ideal.model_dump(mode="json") != job.experiment.model_dump(mode="json"):
        series["ideal device"] = [curve(seed, ideal_keys()) for seed in seeds]
    if seeds and not (job.shape.convolutions or job.trained):
        hidden = job.shape.sizes[1:-1]
        series["floating point"] = [float_curve(job.data, hidden, job.stages, s) for s in seeds]
    return learning_trend(series)


def trends(job: PulseJob, result: Result) -> Iterator[Trend]:
    outputs = result.outputs or {}
    codes = outputs.get("trained", outputs.get("programmed", result.state.regions["conductances"]))
    # Noise of a fixed size goes with no logic for tiles, which these tests need.
    fresh = job.with_keys({"readout.noise": "devices"})
    yield _over_time(fresh, codes.astype(np.int64))
    yield from input_noise(job, result)
    if job.device.g_max:
        yield _over_sizes(fresh, codes.astype(np.int64))


def _over_time(job: PulseJob, trained: Array) -> Trend:
    device, series = job.device, {}
    lawful = device.relaxation_seconds is not None or device.drift_exponent is not None
    times = [*TIMES, 10 * YEAR]
    if tau := device.relaxation_seconds:
        times = (tau * np.geomspace(0.01, 10, len(times))).tolist()
    losses = [device.loss_after(time) for time in times] if lawful else LOSSES
    aged = [job.drifted(trained, loss) for loss in losses]
    for title, compensated in ("as it is", False), ("outputs rescaled", True):
        other = job.with_keys({"readout.compensate_drift": compensated})
        session = begin(other, open_target(other, "golden"))
        series[title] = [[other.test(session, codes, False, trained) for codes in aged]]
    if lawful:
        caption = "Accuracy against the time since training, by the device's retention law."
        ticks: Any = None if tau else TIMES
        axis = "Time after training" + (" (s)" if tau else "")
        return Trend("retention", caption, axis, times, series, True, ticks)
    caption = "The device has no retention law, so this is against the loss, and not against time."
    axis = "Loss after training (% of the way to rest)"
    return Trend("retention", caption, axis, [100 * loss for loss in losses], series)


def _over_sizes(job: PulseJob, trained: Array) -> Trend:
    ohms = job.experiment.array.wire_ohms or USUAL_OHMS
    whole = min(max(max(x.rows, x.columns) for x in job.shape.layers), MOST_WIRED_LINES)
    sizes = sorted({max(-(-whole // 2**n), 2) for n in range(4)})
    found = []
    for size in sizes:
        other = job.with_keys({"array.rows": size, "array.columns": size, "array.wire_ohms": ohms})
        found.append(other.test(begin(other, open_target(other, "golden")), trained, True))
    caption = (
        f"The trained weights, with no further training, on tiles of each size with {ohms:g} Ω of "
        "wire from one device to the next, solved exactly."
    )
    if job.shape.wires:
        caption += (
            f" They suit the wires that they were trained with, at {job.shape.tile_rows} rows."
        )
    ticks: Any = {size: str(size) for size in sizes}
    return Trend("array-size", caption, "Lines of a tile", sizes, {"test": [found]}, True, ticks)
