"""Putting a table's reads in the order in which they were measured."""

from dataclasses import replace

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from .series import Series, runs


def in_order(series: Series, notes: list[str]) -> Series:
    """Times and pulse numbers state the order, whatever that of the rows."""
    series = _untangled(series)
    key = series.counts
    if series.seconds is not None:
        ticks = np.diff(series.seconds)
        key = series.seconds if key is None or (ticks < 0).sum() > 9 * (ticks > 0).sum() else key
    if key is None or not (back := np.diff(key) < 0).any():
        return series
    order = np.arange(len(key))
    steps = np.diff(key)
    ahead = steps > 0
    # Counting again goes back by a whole ramp at once.
    again = back & (-steps > 0.5 * key[:-1]) if back.sum() < ahead.sum() else None
    if again is None and (steps[ahead] > 0.5 * key[1:][ahead]).all():
        order = order[::-1]
    elif again is not None and (again == back).all():
        return series
    elif len(np.unique(key)) == len(key) and min(back.sum(), ahead.sum()) > len(runs(back)) * 3:
        return _there_and_back(series, key)
    elif len(np.unique(key)) == len(key):
        order = np.argsort(key)
    elif len(runs(back)) * 3 < len(key) and key is series.counts:
        return _there_and_back(series, key)
    else:
        raise SynloomError(
            f"{series.line(int(back.argmax()) + 1)}: the pulse numbers or times are out of order, "
            "and some come twice: sort the rows as they were measured"
        )
    notes.append(f"{series.place}: the rows were put in the order of their numbers or times.")
    return replace(series.only(order), slots=series.slots)


def _untangled(series: Series) -> Series:
    """A long table, sorted by pulse number, in which several ramps take turns row by row."""
    labels = [column for column in (series.signs, series.groups) if column is not None]
    if series.counts is None or not labels or (np.diff(series.counts) < 0).any():
        return series
    rows = np.c_[series.counts, *labels]
    if np.mean(np.diff(series.counts) == 0) < 0.3 or len(np.unique(rows, axis=0)) < len(rows):
        return series
    if series.axis == "cycle" or (series.signs is not None and not series.signs.all()):
        return series  # a set and a reset in each cycle, or a write and a read for each pulse
    return series.only(np.lexsort([-column for column in labels]))


def _there_and_back(series: Series, counts: Array) -> Series:
    """Pulse numbers that count up and then down again, as on a plot that closes its loop."""
    moved = np.r_[True, np.diff(counts) != 0]
    steps = np.diff(counts[moved])
    return replace(
        series.only(moved),
        counts=np.r_[0, np.cumsum(np.abs(steps))],
        signs=np.r_[0, np.sign(steps)] if series.signs is None else series.signs[moved],
    )
