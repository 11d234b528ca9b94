"""Reads that show the contact or the meter, and not the device."""

import numpy as np

from ....sim_models.fixed import Array
from .series import Series, runs
from .turns import roughness

LONGEST_SPIKE = 4


def without_glitches(series: Series, notes: list[str]) -> Series:
    for find, what in (_dropouts, "a read of nothing"), (_spikes, "a lone spike"):
        if (found := find(series)).any():
            first = series.line(int(found.argmax()))
            notes.append(f"{first}: {what} was left out ({found.sum()} in {series.title}).")
            series = series.only(~found)
    return series


def _dropouts(series: Series) -> Array:
    """Reads of next to nothing, which no ramp leads down to or up from."""
    values = series.values
    # Reads that were shifted or normalised may start from 0 with a leap.
    reach = 1.5 if series.unit.unit.scale and not series.unit.change else 3
    low = np.quantile(values, 0.25)
    lost = np.abs(values) <= 1e-3 * low
    if low <= 0 or not lost.any() or values[~lost].min() < 0:
        return np.zeros(len(values), bool)
    good, noise = values[~lost], roughness(values[~lost])
    for run in runs(lost.copy()):
        for side in values[run.stop : run.stop + 3], values[: run.start][::-1][:3]:
            if lost[run.start] and len(side) == 3 and side.min() > 1e-3 * low:
                step = max(side[1] - side[0], 0)
                lowest = side[0] < good.min() + 3 * step + 4 * noise
                lost[run] &= not (lowest and side[0] <= reach * step + 4 * noise)
    return np.asarray(lost)


def _spikes(series: Series) -> Array:
    """A few reads far from those on both sides, which agree with each other."""
    values = series.values
    found = np.zeros(len(values), bool)
    if len(values) < 20:
        return found
    steps = np.diff(values)
    usual = np.quantile(np.abs(steps), 0.8)
    limit = max(8 * usual, np.ptp(np.quantile(values, [0.1, 0.9])) / 4)
    jumps = np.flatnonzero(np.abs(steps) > limit)
    for leave, back in zip(jumps[:-1].tolist(), jumps[1:].tolist(), strict=True):
        size = min(abs(steps[leave]), abs(steps[back]))
        returns = abs(values[back + 1] - values[leave]) < size / 2
        if back - leave <= LONGEST_SPIKE and returns and not found[leave]:
            found[leave + 1 : back + 1] = True
    # What recurs so often is the device, as when it switches briefly in every cycle.
    return found if found.mean() <= 0.1 else np.zeros(len(values), bool)
