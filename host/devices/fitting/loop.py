"""From scans of conductance against pulse voltage to a hysteretic device."""

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.perturb.device import LoopDevice
from ..files import rounded
from ..options import FitOptions
from ..reading.series import Series
from .result import MAX_SHOWN, Fit, conductance_range

MAX_VOLTAGES = 256


def fit_loop(
    found: list[Series], name: str, source: str, options: FitOptions, notes: list[str]
) -> Fit:
    from scipy.optimize import isotonic_regression

    volts, values, rising = _scans(found)
    stride = -(-len(values) // MAX_SHOWN)
    # The engine wants conductance to grow with the voltage; a mirrored device is as good.
    if sum(_slope(volts[side], values[side]) for side in (rising, ~rising)) < 0:
        volts, rising = -volts, ~rising
        notes.append("Conductance falls as the voltage rises, so the voltages were negated.")
    measured = {"order_volts": rounded(volts[::stride]), "order_reads": rounded(values[::stride])}
    curves, scatter, errors, repeats = [], [], [], 0
    for side, kept in ("rising", rising), ("falling", ~rising):
        at, index, counts = _gathered(volts[kept])
        if len(at) < 3:
            raise SynloomError(f"{source} has no {side} sweep: a loop needs both directions")
        means = np.bincount(index, values[kept]) / counts
        curve = np.maximum(isotonic_regression(means, weights=counts).x, 0)
        curves.append((at, curve))
        usable = means[index] > 0
        scatter.append(values[kept][usable] / means[index][usable] - 1)
        repeats += int(np.sum(counts[means > 0] - 1))
        errors.append(curve - means)
        measured |= {f"{side}_volts": rounded(at), f"{side}_reads": rounded(means)}
    cv = float(np.sqrt(np.sum(np.concatenate(scatter) ** 2) / repeats)) if repeats >= 5 else None
    if cv is None and options.write_noise is None:
        notes.append("One scan shows no dispersion, so none was assumed (--write-noise).")
    cv = cv if options.write_noise is None else options.write_noise
    grid, up, down = _closed(*curves)
    low, high = float(min(up[0], down[0])), float(max(up[-1], down[-1]))
    scans = round(len(values) / sum(len(at) for at, _ in curves))
    notes.append(
        f"A G–V loop for the perturb engine: {scans} scan{'s' if scans > 1 else ''} "
        f"from {grid[0]:g} to {grid[-1]:g} V, averaged and smoothed to monotonic. "
        "For a pulse device whose pulses grow, give --stepped."
    )
    figures = conductance_range(low, high, found[0].unit, notes) | {
        "scans": scans,
        "cv": cv,
        "threshold_rising": float(np.interp((low + high) / 2, up, grid)),
        "threshold_falling": float(np.interp((low + high) / 2, down, grid)),
        "residual_rms": float(np.sqrt(np.mean(np.concatenate(errors) ** 2)) / (high - low or 1)),
    }
    model = LoopDevice(name, source, rounded(grid), rounded(up), rounded(down), cv or 0.0)
    return Fit(model, figures, measured)


def _scans(found: list[Series]) -> tuple[Array, Array, Array]:
    """Every read's voltage and conductance, and whether the voltage was rising."""
    parts = []
    for series in found:
        if series.volts is None:
            raise SynloomError(
                f"{series.place} has no changing voltage beside it: "
                'a loop needs a column such as "Pulse voltage (V)"'
            )
        if np.ptp(series.values) <= 1e-9 * series.values.max():
            raise SynloomError(f"{series.place} is constant: give reads that change (--columns)")
        moves = np.sign(np.diff(series.volts))
        moves = np.r_[moves[np.argmax(moves != 0)], moves]
        latest = np.maximum.accumulate(np.where(moves != 0, np.arange(len(moves)), 0))
        moves = moves[latest]
        if series.groups is not None:  # a scan's first read goes the way of its second
            starts = np.flatnonzero(np.diff(series.groups)[:-1] != 0) + 1
            moves[starts] = moves[starts + 1]
        parts.append((series.volts, series.values, moves > 0))
    volts, values, rising = (np.concatenate(part) for part in zip(*parts, strict=True))
    return volts, values, rising


def _slope(volts: Array, values: Array) -> float:
    return float((volts - volts.mean()) @ values) if len(volts) else 0.0


def _gathered(volts: Array) -> tuple[Array, Array, Array]:
    """The distinct voltages, each read's place among them, and the reads at each."""
    span = float(np.ptp(volts)) if len(volts) else 0.0
    slots = np.round(volts / (span or 1) * MAX_VOLTAGES)
    _, index, counts = np.unique(slots, return_inverse=True, return_counts=True)
    return np.round(np.bincount(index, volts) / counts, 6), index, counts


def _closed(up: tuple[Array, Array], down: tuple[Array, Array]) -> tuple[Array, Array, Array]:
    """Both branches on one grid. Each starts where the other ends, and keeps that conductance
    as far as 0 V, since a pulse of no amplitude writes nothing."""
    (up_at, up_g), (down_at, down_g) = up, down
    if down_at[0] < up_at[0]:
        start = 0.0 if down_at[0] < 0 < up_at[0] else down_at[0]
        up_at, up_g = np.r_[start, up_at], np.r_[min(down_g[0], up_g[0]), up_g]
    if up_at[-1] > down_at[-1]:
        start = 0.0 if down_at[-1] < 0 < up_at[-1] else up_at[-1]
        down_at, down_g = np.r_[down_at, start], np.r_[down_g, max(up_g[-1], down_g[-1])]
    grid = np.union1d(up_at, down_at)
    return grid, np.interp(grid, up_at, up_g), np.interp(grid, down_at, down_g)
