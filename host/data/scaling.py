"""Choosing the input coding from the training samples, and noticing samples on another scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...sim_models.fixed import Array
from .dataset import NO_VALUE, Scaling, some_rows
from .section import DataSection

WIDE = 16
"""From this many features on, a sample can have a background."""
LIGHT = 153
"""Bytes whose mean is above this are mostly background, and are inverted."""
ENOUGH = 20
"""Fewer training samples than this show little of the range."""


def fit_scaling(rows: Array, labels: Array, pictures: bool, section: DataSection) -> Scaling:
    """From the training rows. Pictures share one range; a table has one for each column."""
    low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
    some = some_rows(rows).astype(float)
    if section.outliers == "clip":
        floor, ceiling = _picture_fences(some) if pictures else _column_fences(some)
        middle = np.median(some)
        for column in np.flatnonzero((low < floor) | (high > ceiling)):
            values = rows[:, column]
            usual = (floor[column] <= values) & (values <= ceiling[column])
            if not pictures:
                usual |= _marks_a_label(~usual, labels)
            kept = values[usual] if usual.any() else middle
            low[column], high[column] = kept.min(), kept.max()
    coded = section.background == "auto" and rows.shape[1] >= WIDE
    if pictures:
        ends = low.min(), high.max()
        found = _background_and_ink(some.clip(*ends), *ends) if coded else None
        if not coded and rows.dtype == np.uint8 and ends[1] >= 128:
            ends = 0, 255
        low, high = (np.full(rows.shape[1], float(end)) for end in found or ends)
    varying = high > low
    if coded and varying.sum() >= WIDE and Scaling(low, high)(some)[:, varying].mean() > LIGHT:
        return Scaling(high, low)
    return Scaling(low, high)


def _column_fences(some: Array) -> tuple[Array, Array]:
    """3 interdecile or 30 interquartile ranges out, whichever is nearer.

    The median's copies do not count, so that a column of mostly zeros keeps its other values.
    Nor do the codes for a missing value, however many there are.
    """
    ordered = np.sort(np.where(np.isin(some, NO_VALUE), np.nan, some), axis=0)
    half = (np.isfinite(ordered).sum(axis=0, keepdims=True) - 1) // 2
    middle = np.take_along_axis(ordered, half, axis=0)[0]
    others = np.sort(np.where(ordered == middle, np.nan, ordered), axis=0)
    count = np.isfinite(others).sum(axis=0)
    floor, ceiling = np.full(len(middle), -np.inf), np.full(len(middle), np.inf)
    for share, reach in (0.1, 3), (0.25, 30):
        skipped = np.ceil(share * count).astype(int)
        places = np.stack([skipped, count - 1 - skipped]).clip(0, len(some) - 1)
        low, high = np.take_along_axis(others, places, axis=0)
        low, high = np.minimum(low, middle), np.maximum(high, middle)
        floor = np.where(count >= 8, np.maximum(floor, low - reach * (high - low)), floor)
        ceiling = np.where(count >= 8, np.minimum(ceiling, high + reach * (high - low)), ceiling)
    if len(middle) >= WIDE:  # A pixel that is seldom inked may be as dark as the others.
        seldom, ends = count < len(some) / 2, (low[count >= 8], high[count >= 8])
        lowest, highest = (np.median(end) if len(end) else np.nan for end in ends)
        floor = np.where(seldom, np.fmin(floor, 2 * lowest - highest), floor)
        ceiling = np.where(seldom, np.fmax(ceiling, 2 * highest - lowest), ceiling)
    # A column that is nearly constant, and small, keeps all but such a code.
    small = (count < 8) & (len(some) >= ENOUGH) & ~(np.abs(ordered) >= 10).any(axis=0)
    return np.where(small, -98, floor), np.where(small, 998, ceiling)


def _picture_fences(some: Array) -> tuple[Array, Array]:
    """One range beyond what most pictures reach without their few most extreme pixels."""
    pixels, ordered = some.shape[1], np.sort(some, axis=1)
    few = min(1 + pixels // 200, pixels - 1)
    low, high = np.quantile(ordered[:, few], 0.1), np.quantile(ordered[:, -1 - few], 0.9)
    floor, ceiling = 2 * low - high, 2 * high - low
    beyond = (some < floor) | (some > ceiling)
    stuck = beyond.mean(axis=0) > 0.1
    # Spots in many pictures and at many places are what the pictures show.
    if high <= low or beyond[:, ~stuck].any(axis=1).mean() > 0.2 or stuck.sum() > few:
        floor, ceiling = -np.inf, np.inf
    return np.full(pixels, floor), np.full(pixels, ceiling)


def _marks_a_label(far: Array, labels: Array) -> Array:
    """Values that most samples of some label share are no outliers."""
    counts = np.bincount(labels)
    typical = (2 * np.bincount(labels, far) > counts) & (counts > 2)
    return np.asarray(typical[labels])


def _background_and_ink(some: Array, low: float, high: float) -> tuple[float, float] | None:
    """The background is a narrow band that holds a third of all pixels, with ink on one side."""
    levels = np.sort(some, axis=None)
    third = len(levels) // 3
    widths = levels[third:] - levels[:-third]
    narrowest = np.flatnonzero(widths == widths.min())
    level = levels[narrowest[len(narrowest) // 2] + third // 2]
    noise = 1.25 * widths.min()
    lighter, darker = ((sign * (levels - level) - 2 * noise).clip(0).sum() for sign in (1, -1))
    ink = high if lighter > darker else low
    if 10 * min(lighter, darker) >= max(lighter, darker) or 4 * noise > abs(ink - level):
        return None
    return level + np.copysign(noise, ink - level), ink


def far_outside(scaling: Scaling, rows: Array) -> tuple[Array, Array]:
    """The rows and columns of values that lie more than a whole range outside it."""
    low, high = np.minimum(scaling.low, scaling.high), np.maximum(scaling.low, scaling.high)
    reach = np.where(high > low, high - low, np.inf)
    if len(low) >= WIDE:  # Columns with the common background are pixels, some seldom inked.
        pixels = scaling.low == np.median(scaling.low)
        reach[pixels] = np.maximum(reach[pixels], np.median(high - low))
    floor, ceiling = low - reach, high + reach
    columns = np.flatnonzero((rows.min(axis=0) < floor) | (rows.max(axis=0) > ceiling))
    part = rows[:, columns]
    row, index = np.nonzero((part < floor[columns]) | (part > ceiling[columns]))
    return row, columns[index]


@dataclass(frozen=True)
class Look:
    """What training samples are like as bytes: their number, highest mean and least contrast."""

    count: int
    brightest: float
    faintest: float

    @classmethod
    def of(cls, scaled: Array) -> Self:
        some = some_rows(scaled)
        return cls(len(some), some.mean(axis=1).max(), np.quantile(np.ptp(some, axis=1), 0.05))

    def misfit(self, scaling: Scaling, rows: Array, pictures: bool) -> str | None:
        """How raw ``rows`` are on another scale than the training samples, if they are."""
        some, varying = some_rows(rows), np.flatnonzero(scaling.low != scaling.high)
        if not len(varying):
            return None
        low, high = scaling.low[varying], scaling.high[varying]
        unit = (some[:, varying] - low) / (high - low)
        outside = np.maximum(-unit, unit - 1)
        wrong = (outside > 3).mean(axis=1) > 0.05
        if self.count >= ENOUGH:
            # Uneven paper lies well below the level that stands for it.
            wrong |= ((unit - 1 if pictures else outside) > 0.5).mean(axis=1) > 0.25
            wrong |= len(some) >= ENOUGH and 0 < np.quantile(np.ptp(unit, axis=0), 0.9) < 0.02
        if self.count >= ENOUGH and len(varying) >= WIDE:
            scaled = scaling(some)
            unlike = np.ptp(scaled, axis=1) < self.faintest / 4
            unlike |= scaled.mean(axis=1) > self.brightest + 50
            wrong |= unlike & (some.min(axis=1) < some.max(axis=1))
        shifted = (outside > 0.5).mean(axis=0) > 0.9
        shifted &= self.count >= ENOUGH and len(some) >= ENOUGH
        columns = np.flatnonzero(shifted | ((outside > 3).mean(axis=0) > 0.5))
        if wrong.mean() > 0.5 and (pictures or len(columns) != 1):
            what, values, ends = "the values run", some, np.append(low, high)
        elif len(columns) and not pictures:
            what, column = f"feature {varying[columns[0]] + 1} runs", columns[0]
            values, ends = some[:, varying[column]], np.array([low[column], high[column]])
        else:
            return None
        remedy = "use the same scale and background" if pictures else "use the same units"
        return (
            f"{what} from {values.min():g} to {values.max():g}, around {np.median(values):g}, "
            f"unlike the training samples, from {ends.min():g} to {ends.max():g}: {remedy}"
        )
