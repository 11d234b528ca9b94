"""A branch's mean curve: its nonlinearity, and the smooth form that the reads support."""

from dataclasses import dataclass

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.pulse.device import MAX_NONLINEARITY, progress
from ..files import MAX_PULSES
from ..reading.ramps import Ramp

MAX_POINTS = 1000
SPLINE_SIZES = (0, 4, 5, 6, 8, 11, 15, 20, 28, 40)
STIFF = 11
FEW_READS = 10


@dataclass(frozen=True)
class Form:
    """Curves that are a ν curve, plus ``splines`` B-splines, plus perhaps a first ``jump``."""

    pulses: float
    nonlinearity: float
    splines: int = 0
    jump: bool = False

    def basis(self, pulses: Array) -> Array:
        from scipy.interpolate import BSpline

        share = np.clip(pulses / self.pulses, 0, 1)
        bowed = progress(share, self.nonlinearity)
        columns = [bowed[:, None]] + [(pulses == 0)[:, None]] * self.jump
        if not self.splines:
            return np.hstack([*columns, np.ones((len(pulses), 1))])
        # The knots lie closer where the curve is steep.
        knots = np.r_[0, 0, 0, np.linspace(0, 1, self.splines - 2), 1, 1, 1]
        place = np.clip(0.7 * share + 0.3 * bowed, 0, 1)
        return np.hstack([*columns, BSpline.design_matrix(place, knots, 3).toarray()])


@dataclass(frozen=True)
class Branch:
    """``measured`` is the mean of the ramps after ``at`` pulses; ``curve`` is its smooth,
    monotonic form after 0, 1, … ``pulses``."""

    sign: int
    pulses: int
    nonlinearity: float
    at: Array
    measured: Array
    curve: Array
    form: Form


def fit_branch(ramps: list[Ramp]) -> Branch:
    from scipy.optimize import isotonic_regression

    sign = ramps[0].sign
    lengths = np.sort([ramp.pulses[-1] for ramp in ramps])
    count = max(1, round(lengths[len(lengths) // 2]))
    if count > MAX_PULSES:
        raise SynloomError(
            f"a ramp of {count:,} pulses is over the limit of {MAX_PULSES:,}: use a part"
        )
    at, mean, weights = _thinned(*_mean_curve(ramps, count))
    nu = nonlinearity(at / count, mean, weights)
    every = np.arange(count + 1.0)
    if len(at) < FEW_READS and at[0] == 0:
        form, curve = Form(count, nu), np.interp(every, at, mean)
    else:
        form, coefficients = _best_form(count, nu, sign > 0, at, mean, weights)
        knots = every if count <= 20 * MAX_POINTS else np.union1d(at, every[[0, 1, -1]])
        curve = np.interp(every, knots, form.basis(knots) @ coefficients)
    curve = isotonic_regression(curve, increasing=sign > 0).x
    return Branch(sign, count, nu, at, mean, curve, form)


def nonlinearity(share: Array, values: Array, weights: Array | None = None) -> float:
    """ν of the least-squares curve, with both ends free."""
    from scipy.optimize import minimize_scalar

    if len(share) < 3:
        return 0.0
    weights = np.ones(len(share)) if weights is None else weights
    y = values - np.average(values, weights=weights)
    y = y / (np.abs(y).max() or 1)

    def unexplained(nu: float) -> float:
        x = progress(share, nu)
        x = x - np.average(x, weights=weights)
        return float(-(((weights * x) @ y) ** 2) / max((weights * x) @ x, 1e-300))

    grid = np.sinh(np.linspace(-1, 1, 41) * np.arcsinh(MAX_NONLINEARITY))
    best = int(np.argmin([unexplained(nu) for nu in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(minimize_scalar(unexplained, bounds=bounds, method="bounded").x)


def _mean_curve(ramps: list[Ramp], count: int) -> tuple[Array, Array]:
    """Steps are averaged, not levels, so that a ramp that ends early leaves no kink."""
    at = np.unique(np.concatenate([ramp.pulses for ramp in ramps]))
    at = at[at <= count]
    steps, present = np.zeros(len(at) - 1), np.zeros(len(at) - 1)
    spans, levels = [], []
    for ramp in ramps:
        first, end = np.searchsorted(at, (ramp.pulses[0], ramp.pulses[-1] + 1e-9))
        if end > first:
            values = np.interp(at[first:end], ramp.pulses, ramp.values)
            steps[first : end - 1] += values[1:] - values[:-1]
            present[first : end - 1] += 1
            spans.append((first, end))
            levels.append(values.sum())
    shape = np.r_[0, np.cumsum(steps / np.maximum(present, 1))]
    totals, (first, end) = np.r_[0, np.cumsum(shape)], np.transpose(spans)
    return at, shape + (sum(levels) - (totals[end] - totals[first]).sum()) / (end - first).sum()


def _thinned(at: Array, values: Array) -> tuple[Array, Array, Array]:
    """Means of blocks that grow along the ramp, and their sizes."""
    if len(at) <= MAX_POINTS:
        return at, values, np.ones(len(at))
    edges = np.unique((np.linspace(0, 1, MAX_POINTS) ** 2 * len(at)).astype(int))
    sizes = np.diff(edges)
    at, values = (np.add.reduceat(array, edges[:-1]) / sizes for array in (at, values))
    return at, values, sizes.astype(float)


def _best_form(
    count: int, nu: float, rises: bool, at: Array, values: Array, weights: Array
) -> tuple[Form, Array]:
    """As much freedom as the reads pay for, by the Bayesian information criterion."""
    from scipy.optimize import isotonic_regression

    root, reads, fits = np.sqrt(weights), len(at), []
    floor = (1e-6 * np.ptp(values)) ** 2 + 1e-300
    shapes = [(nu, False)]
    if at[0] == 0 and at[1] == 1:
        shapes.append((nonlinearity(at[1:] / count, values[1:], weights[1:]), True))
    for bow, jump in shapes:
        for splines in (size for size in SPLINE_SIZES if size <= reads / 2.5):
            form = Form(count, bow, splines, jump)
            basis = form.basis(at)
            coefficients = np.linalg.lstsq(basis * root[:, None], values * root, rcond=1e-8)[0]
            if jump and (coefficients[1] > 0) == rises:
                continue  # a first step that falls short is noise
            steady = isotonic_regression(basis @ coefficients, weights=weights, increasing=rises).x
            fits.append((root * (steady - values), form, coefficients))
    stiff = [errors for errors, form, _ in fits if form.splines <= STIFF]
    memory = _memory(min(stiff, key=lambda errors: errors @ errors))
    independent = max(reads / memory, min(reads, 60))

    def criterion(fit: tuple[Array, Form, Array]) -> float:
        errors, form, coefficients = fit
        free = len(coefficients) + form.jump
        price = free * np.log(reads) * reads / max(reads - free - 1, 1)
        return float(independent * np.log(np.mean(errors**2) + floor) + price)

    return min(fits, key=criterion)[1:]


def _memory(errors: Array) -> float:
    """How many neighbouring reads share an error: slow noise is not the device's shape."""
    total, power = 1.0, errors @ errors + 1e-300
    for lag in range(1, len(errors) // 4):
        shared = errors[lag:] @ errors[:-lag] / power
        if shared < 2 / np.sqrt(len(errors)):
            break
        total += 2 * shared
    return total
