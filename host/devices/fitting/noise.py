"""Telling read noise from write noise.

A write error stays in the device, so its variance grows with the lag between two reads; a read
error does not. The steps between reads are therefore a moving average: each has the variance
``write² × pulses + 2 read²``, and neighbours have the covariance ``−read²``. Both σ come from the
restricted likelihood of that model, with the mean curve and each ramp's own size left free.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.pulse.device import progress
from ..reading.ramps import Ramp
from .curves import STIFF, Branch

MAX_STEPS = 12_000
"""For each branch. More ramps, or longer ones, are sampled."""
RATIOS = np.r_[0, np.geomspace(1e-5, 1e3, 57)]
"""Candidates for write variance over read variance."""
EVIDENCE = 3.84
"""Twice the gain in log likelihood that write noise must bring; chance gives it under 2.5%."""
ZONES = 4
LAG_FACTOR, LEAST_LAGS = 3, 30


@dataclass(frozen=True)
class Noise:
    """σ of a read and of a pulse, in the unit of the reads.

    ``write_bound`` is the largest write noise that the reads allow. ``zones`` scales the write
    noise along each branch, and ``variation`` is σ of the ramps' sizes over their mean, beyond
    what the noise explains; None if there is one ramp each way.
    """

    read: float = 0.0
    write: float = 0.0
    write_bound: float | None = None
    zones: tuple[Array, ...] = ()
    variation: float | None = None


@dataclass(frozen=True)
class _Steps:
    """One branch's steps, ramp after ramp."""

    ramp: Array
    gaps: Array
    changes: Array
    expected: Array
    trend: Array
    zone: Array


def measure_noise(branches: list[Branch], ramps: list[list[Ramp]]) -> Noise:
    """Slow read noise, such as telegraph noise, looks like write noise over a few pulses. But it
    stops growing with the lag, so the estimate from longer lags wins where it is clearly lower."""
    noise = _at_lag(branches, ramps, 1)
    lag = LAG_FACTOR
    while noise.write and lag * LEAST_LAGS <= min(len(branch.at) for branch in branches):
        longer = _at_lag(branches, ramps, lag)
        if longer.write_bound is not None and longer.write_bound < 0.9 * noise.write:
            noise = longer
        lag *= LAG_FACTOR
    return noise


def _at_lag(branches: list[Branch], ramps: list[list[Ramp]], lag: int) -> Noise:
    sets = [_steps(branch, some, lag) for branch, some in zip(branches, ramps, strict=True)]
    fits = [[_fit(steps, ratio) for steps in sets] for ratio in RATIOS]
    squares, freedom, logs = np.array([[fit[:3] for fit in row] for row in fits]).sum(axis=1).T
    if freedom[0] < 4:
        return Noise()
    variances = np.maximum(squares / freedom, (1e-7 * np.ptp(branches[0].curve)) ** 2)
    deviance = freedom * np.log(variances) + logs
    best = int(np.argmin(deviance))
    bound = np.sqrt((RATIOS * variances)[deviance <= deviance[best] + EVIDENCE].max())
    best = best if deviance[0] - deviance[best] > EVIDENCE else 0
    read, write = variances[best], RATIOS[best] * variances[best]
    excess = [
        np.var(sizes, ddof=1) - read * np.mean(errors)
        for *_, sizes, errors in fits[best]
        if len(sizes) > 1
    ]
    return Noise(
        float(np.sqrt(read)),
        float(np.sqrt(write)),
        float(bound),
        tuple(_zones(steps, write, read) for steps in sets),
        float(np.sqrt(max(np.mean(excess), 0))) if excess else None,
    )


def _steps(branch: Branch, ramps: list[Ramp], lag: int) -> _Steps:
    total = sum(len(ramp.values) for ramp in ramps)
    kept = ramps[:: max(1, min(total // MAX_STEPS, len(ramps) // 8))]
    stride = lag * -(-sum(len(ramp.values) for ramp in kept) // (2 * MAX_STEPS))
    # A lone ramp's wander must not pass for its trend, so few ramps get a stiff one.
    most = max(4 * len(ramps) + 1, min(len(branch.at) // lag // 7, STIFF))
    form = replace(branch.form, splines=min(branch.form.splines, most))
    form = replace(form, jump=form.jump and stride == 1)
    reads = [(r.pulses[::stride], r.values[::stride]) for r in kept]
    reads = [(at[at <= branch.pulses], values[at <= branch.pulses]) for at, values in reads]
    at, values = (np.concatenate(part) for part in zip(*reads, strict=True))
    ramp = np.repeat(np.arange(len(reads)), [len(pulses) for pulses, _ in reads])
    within = np.diff(ramp) == 0
    basis = form.basis(at)
    level = np.interp(at, np.arange(branch.pulses + 1), branch.curve)
    smooth = basis @ np.linalg.lstsq(basis, level, rcond=1e-8)[0]
    bend = progress(at / branch.pulses, form.nonlinearity + 0.01) - basis[:, 0]
    trend = np.diff(np.c_[basis, bend], axis=0)[within]
    zone = np.abs(level - branch.curve[0])[:-1] / (np.ptp(branch.curve) or 1) * ZONES
    return _Steps(
        np.unique(ramp[1:][within], return_inverse=True)[1],
        np.diff(at)[within],
        np.diff(values)[within],
        np.diff(smooth)[within],
        trend / np.maximum(np.abs(trend).max(axis=0), 1e-9),
        np.minimum(zone[within].astype(int), ZONES - 1),
    )


def _fit(steps: _Steps, ratio: float) -> tuple[float, int, float, Array, Array]:
    """Generalised least squares for a read variance of 1.

    Gives the sum of squares, the degrees of freedom, the log determinants, and each ramp's size
    with its variance.
    """
    from scipy.linalg import cholesky_banded
    from scipy.linalg.lapack import dtbtrs

    joined = np.r_[np.diff(steps.ramp) == 0, False]
    factor = cholesky_banded([ratio * steps.gaps + 2, -1.0 * joined], lower=True)
    columns = np.c_[steps.expected, steps.changes, steps.trend]
    white = dtbtrs(factor, columns, uplo="L")[0]
    starts = np.flatnonzero(np.r_[True, ~joined[:-1]])
    products = np.add.reduceat(white[:, :1] * white, starts)
    norms = np.maximum(products[:, 0], 1e-300)
    rest = white[:, 1:] - white[:, :1] * (products[:, 1:] / norms[:, None])[steps.ramp]
    gram = rest.T @ rest
    # Which trends remain beside the ramps' own sizes must not depend on the ratio.
    sizes, axes = np.linalg.eigh(gram[1:, 1:])
    rank = _rank(steps)
    sizes, axes = np.maximum(sizes[len(sizes) - rank :], 1e-300), axes[:, len(sizes) - rank :]
    squares = gram[0, 0] - np.sum((axes.T @ gram[1:, 0]) ** 2 / sizes)
    logs = 2 * np.log(factor[0]).sum() + np.log(norms).sum() + np.log(sizes).sum()
    freedom = len(steps.gaps) - len(starts) - rank
    return max(squares, 0), freedom, logs, products[:, 1] / norms, 1 / norms


def _rank(steps: _Steps) -> int:
    sizes = np.linalg.eigvalsh(steps.trend.T @ steps.trend)
    return max(int((sizes > 1e-9 * sizes.max()).sum()) - 1, 0)


def _zones(steps: _Steps, write: float, read: float) -> Array:
    """Write noise in each part of a branch over that of the whole, shrunk where reads are few."""
    factors = np.ones(ZONES)
    if not write:
        return factors
    residuals = steps.changes - steps.expected
    lasting = residuals * (residuals + 2 * np.r_[residuals[1:] * (np.diff(steps.ramp) == 0), 0])
    for zone in range(ZONES):
        inside = steps.zone == zone
        if count := inside.sum():
            gap = steps.gaps[inside].mean()
            doubt = 6 / count * (1 + 2 * read / (write * gap)) ** 2
            found = np.clip(lasting[inside].mean() / (write * gap), 0.1, 5)
            factors[zone] = 1 + (found - 1) * 0.1 / (0.1 + doubt)
    return np.sqrt(factors)
