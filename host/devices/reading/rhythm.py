"""Finding evenly spaced pulses in a trace that does not mark them."""

import numpy as np

from ....sim_models.fixed import Array
from .series import runs
from .turns import roughness

LEAST_PERIODS = 4
MAX_SAMPLES = 200_000
"""Of a longer trace, this many give the period."""


def find_period(values: Array) -> tuple[int, float]:
    """The samples after which the steps repeat, or 0; and how far the level builds up from period
    to period, over the swing within one."""
    from scipy.signal import fftconvolve, find_peaks

    steps = np.diff(values[:MAX_SAMPLES])
    steps = steps - steps.mean()
    count = len(steps)
    if count < 4 * LEAST_PERIODS or not steps.any():
        return 0, 0.0
    likeness = fftconvolve(steps, steps[::-1])[count:] / (steps @ steps)
    chance = 1 / np.sqrt(count)
    peaks, about = find_peaks(
        likeness[: count // LEAST_PERIODS], 4.5 * chance, prominence=4 * chance
    )
    if not len(peaks):
        return 0, 0.0
    period = int(peaks[np.argmax(about["prominences"] >= 0.3 * about["prominences"].max())]) + 1
    between, again = likeness[period : 2 * period - 1], likeness[2 * period - 2 : 2 * period + 1]
    if again.max() - between.min() < 3 * chance or again.max() < 0.5 * likeness[period - 1]:
        return 0, 0.0  # chance does not strike again at twice the lag
    if likeness[period - 1] - between.min() < 4 * chance:
        return 0, 0.0
    ripple = find_ripple(values)
    if ripple and period > 1.5 * ripple and abs(period / ripple - round(period / ripple)) < 0.15:
        period = ripple if likeness[ripple - 1] > 1.5 * chance else period
    blocks = values[: len(values) // period * period].reshape(-1, period)
    level = blocks.mean(axis=1)
    if np.mean(np.diff(level) ** 2) > np.var(level):  # it scatters, and builds nothing
        return period, 0.0
    return period, float(np.ptp(level) / (np.quantile(np.ptp(blocks, axis=1), 0.9) or 1))


def find_pulses(values: Array, rough: int) -> tuple[Array, int]:
    """The last sample before each pulse, and the samples from there to the response's peak."""
    steps = np.diff(values)
    period = _exact_period(steps[:MAX_SAMPLES], rough)
    rough = round(period)
    # The first pulses all push one way, so their steps add up to a pulse's outline.
    level = values[: len(values) // rough * rough].reshape(-1, rough).mean(axis=1)
    moved = level - level[0]
    sign = np.sign(moved[np.argmax(np.abs(moved) >= 0.3 * np.abs(moved).max())]) or 1
    far = int(np.argmax(sign * moved >= 0.8 * (sign * moved).max()))
    early = np.arange(min(max(far + 1, LEAST_PERIODS) * rough, len(steps)))
    outline = sign * _folded(steps[early], period, rough)
    steepest = phase = int(outline.argmax())
    while phase > steepest - rough // 2 and outline[(phase - 1) % rough] > 0.25 * outline.max():
        phase -= 1
    outline = np.roll(outline, -phase)
    onsets = np.ceil(np.arange(phase % rough * period / rough - period, len(steps), period) - 0.5)
    onsets = onsets[(onsets > -rough / 4) & (onsets + 0.75 * rough <= len(steps))].astype(int)
    onsets = onsets.clip(0)
    if len(onsets) < 2:
        return onsets, 1
    height = np.cumsum(outline)
    top = np.flatnonzero(height >= 0.9 * height.max())
    peak = int(top[-1] if height[-1] < 0.7 * height.max() else top[0]) + 1
    return onsets[_present(values, onsets, rough)], peak


def find_ripple(values: Array) -> int:
    """The period of a ripple too faint to show from step to step, or 0."""
    from scipy.ndimage import median_filter
    from scipy.signal import periodogram

    if len(values) < 60:
        return 0
    rates, power = periodogram(np.diff(values[:MAX_SAMPLES]), window="hann")
    lines = (power > 30 * median_filter(power, 21, mode="mirror")) & (power > 1e-4 * power.max())
    lines[: 2 * LEAST_PERIODS] = False
    first = int(lines.argmax())
    return round(1 / rates[first + power[first : first + 3].argmax()]) if lines.any() else 0


def _folded(steps: Array, period: float, bins: int) -> Array:
    """The mean at each phase."""
    phase = ((np.arange(len(steps)) + 0.5) / period % 1 * bins).astype(int)
    return np.asarray(np.bincount(phase, steps, bins) / np.bincount(phase, None, bins).clip(1))


def _exact_period(steps: Array, rough: int) -> float:
    """The instrument's clock need not divide the pulses'."""
    from scipy.ndimage import uniform_filter1d

    # Over several samples a pulse's edge adds up, and noise cancels.
    steps = uniform_filter1d(uniform_filter1d(steps, rough // 4 + 1), rough // 4 + 1)
    period, width = float(rough), rough / 8
    for periods in 24, 200, len(steps):
        power = np.abs(steps[: periods * rough])
        candidates = period + np.linspace(-width, width, 81)
        sharpness = np.array([np.var(_folded(power, each, rough)) for each in candidates])
        best = candidates[sharpness >= 0.999 * sharpness.max()]
        period, width = float(best[len(best) // 2]), width / 10
    whole = np.var(_folded(np.abs(steps), round(period), rough))
    return round(period) if rough < 4 or whole >= 0.9 * sharpness.max() else period


def _present(values: Array, onsets: Array, period: int) -> Array:
    """Which periods hold a pulse. Where responses fade into the noise, all are taken to."""
    from scipy.signal import detrend

    around = (onsets[:, None] + np.arange(period) - period // 4).clip(0, len(values) - 1)
    shapes = detrend(values[around])
    kicks = shapes @ np.linalg.svd(shapes, full_matrices=False)[2][0]
    clear = np.abs(kicks) > max(4 * roughness(values), 0.02 * np.abs(kicks).max())
    present = np.ones(len(onsets), bool)
    for run in runs(clear):
        if not clear[run.start] and clear.any():
            inside = kicks[run]
            edges = (kicks[: run.start][-3:], inside[:3]), (kicks[run.stop :][:3], inside[-3:])
            present[run] = any(
                len(beyond) and np.median(within / beyond[np.abs(beyond).argmin()]) > 0.25
                for beyond, within in edges
            )
    return present
