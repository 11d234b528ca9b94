"""From logs of conductance against time to a pulse device's drift law."""

from dataclasses import replace

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.pulse.device import PulseDevice
from ..files import rounded
from ..options import FitOptions
from ..reading.series import Series, runs
from ..reading.turns import roughness
from ..reading.units import Conversion, seconds_in
from .result import Fit

MAX_POINTS = 300
EVIDENCE = 15
"""In variances: what a law, or a rest level inside the range, must explain to be believed."""
LEAST_LOGS = 3
RESTS = np.linspace(0, 1, 101)


def with_retention(
    fit: Fit, logs: list[Series], unit: Conversion, options: FitOptions, notes: list[str]
) -> Fit:
    """Each log has its own start, and all share the law and the level that they rest at."""
    if not isinstance(fit.model, PulseDevice):
        raise SynloomError(f"{logs[0].place} shows retention, which only a pulse device takes")
    options.refuse(("drift",), "a device with a retention log")
    low, high = fit.measured["low"], fit.measured["high"]
    curves = [
        (times, (values - low) / (high - low))
        for log in logs
        for times, values in _curves(log, unit, options)
    ]
    if not all(-0.25 < np.median(shares[:3]) < 1.25 for _, shares in curves):
        raise SynloomError(
            f"{logs[0].place} starts outside the range of the ramps: give both in their true unit "
            "(--unit), or leave it out and give --drift"
        )
    longest = max(times[-1] for times, _ in curves)
    rates = {
        "drift_exponent": np.geomspace(1e-4, 2, 400),
        "relaxation_seconds": longest * np.geomspace(1e-4, 1e4, 800),
    }
    errors = {law: _errors(curves, law, values) for law, values in rates.items()}
    count = sum(len(times) for times, _ in curves)
    variance = min(map(np.min, errors.values())) / max(count - len(curves) - 2, 1) + 1e-12
    for table in errors.values():
        table[:, 1:-1] += EVIDENCE * variance
    law = min(errors, key=lambda law: errors[law].min())
    rate, rest = np.unravel_index(errors[law].argmin(), errors[law].shape)
    steady = sum(np.var(shares) * len(shares) for _, shares in curves)
    noise = max(roughness(shares) for _, shares in curves)
    figures = {"retention_seconds": float(longest), "retention_noise": noise}
    if steady - errors[law].min() < EVIDENCE * variance:
        notes.append(f"Retention: no drift shows in {longest:,.0f} s.")
        figures["retention_rms"] = float(np.sqrt(steady / count))
        return replace(fit, figures=fit.figures | figures)
    value = float(f"{rates[law][rate]:.3g}")
    form = f"(t / 1 s)^−{value:g}" if law == "drift_exponent" else f"e^(−t / {value:g} s)"
    notes.append(
        f"Retention over {longest:,.0f} s: the distance to {RESTS[rest]:.0%} of the range falls as "
        f"{form}."
    )
    figures["retention_rms"] = float(np.sqrt(variance))
    model = replace(fit.model, rest_share=round(float(RESTS[rest]), 2), **{law: value})  # type: ignore[arg-type]
    alone = [_errors([curve], law, rates[law])[:, rest] for curve in curves]
    if (
        spread := _spread(curves, alone, rates[law] ** (1 if law == "drift_exponent" else -1))
    ) is not None:
        figures["retention_rms"] = float(np.sqrt(sum(map(np.min, alone)) / count))
        model = replace(model, drift_rate_spread_share=spread)
        notes.append(f"The logs' rates differ by a σ of {spread:.0%}, and so will the devices'.")
    times, shares = (rounded(np.concatenate(part)) for part in zip(*curves, strict=True))
    measured = {"retention_times": times, "retention_reads": shares}
    return Fit(model, fit.figures | figures, fit.measured | measured)


def _spread(curves: list[tuple[Array, Array]], alone: list[Array], rates: Array) -> float | None:
    """Of the rates of the logs that each show their own, as a share of the mean. ``alone`` has each
    log's errors at those ``rates``."""
    own = []
    for (times, _), errors in zip(curves, alone, strict=True):
        likely = rates[errors <= errors.min() * (1 + 4 / len(times))]
        if likely.max() < 1.5 * likely.min():
            own.append(rates[errors.argmin()])
    if len(own) < LEAST_LOGS:
        return None
    return min(round(float(np.std(own, ddof=1) / np.mean(own)), 2), 1.0)


def kept(law: str, rate: Array | float, times: Array) -> Array:
    """The share of its distance to the rest level that a device keeps."""
    if law == "drift_exponent":
        return np.asarray(np.maximum(times, 1) ** -rate)
    return np.asarray(np.exp(-times / rate))


def _curves(log: Series, unit: Conversion, options: FitOptions) -> list[tuple[Array, Array]]:
    """Seconds and reads, for each time that the clock starts again."""
    times, timed = log.seconds, log.timed
    if times is None and log.counts is not None and not log.axis:
        scale = seconds_in(options.time_unit or "")
        times, timed = log.counts * (scale or 1), scale is not None
    if times is None:
        raise SynloomError(f'{log.place} has no times beside it: add a column such as "Time (s)"')
    if not timed:
        raise SynloomError(f"{log.place}: its times have no unit: give --time-unit, such as s")
    sorts = {(each.unit.quantity, each.unit.scale is None) for each in (log.unit, unit)}
    if log.unit.siemens != unit.siemens or (not unit.siemens and len(sorts) > 1):
        raise SynloomError(f"{log.place} and the ramps are not in one unit: give --unit")
    curves = []
    for run in runs(np.cumsum(np.r_[0, np.diff(times) < 0])):
        at, values = times[run], log.values[run]
        if len(at) < 4 or not np.ptp(at):
            raise SynloomError(f"{log.place} has too few times for a drift law: give at least 4")
        at = at - at[0] if at[0] > np.ptp(at) or at[0] < 0 else at  # the time of day
        picked = np.unique((np.linspace(0, 1, MAX_POINTS) ** 2 * (len(at) - 1)).round().astype(int))
        picked = picked if len(at) > MAX_POINTS else np.arange(len(at))
        curves.append((at[picked], values[picked]))
    return curves


def _errors(curves: list[tuple[Array, Array]], law: str, rates: Array) -> Array:
    """The sum of squares for each rate and each of ``RESTS``."""
    total = np.zeros((len(rates), len(RESTS)))
    for times, shares in curves:
        shapes, distances = kept(law, rates[:, None], times), shares - RESTS[:, None]
        explained = (shapes @ distances.T) ** 2 / ((shapes**2).sum(axis=1)[:, None] + 1e-300)
        total += (distances**2).sum(axis=1) - explained
    return np.maximum(total, 0)
