"""What a changing voltage says: a sweep, a loop, or pulses of fixed or of growing amplitude."""

from dataclasses import replace

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ..options import FitOptions
from .columns import PULSED, WRITES
from .series import Series, runs
from .turns import roughness
from .units import mentions

SAME = 0.03
"""Amplitudes within this share of the largest are one amplitude."""
NEEDED = "a pulse curve is one read after each pulse, at one small voltage"


def levels(volts: Array) -> Array:
    """The distinct amplitudes; a sweep has many, however fine its steps."""
    ordered, found = np.unique(volts), []
    tolerance = SAME * np.abs(ordered).max()
    index = 0
    while index < len(ordered):
        end = int(np.searchsorted(ordered, ordered[index] + tolerance, "right"))
        found.append(float(np.median(ordered[index:end])))
        index = end
    return np.array(found)


def polarities(volts: Array) -> Array:
    return np.where(np.abs(volts) < SAME * np.abs(volts).max(), 0, np.sign(volts))


def refuse_sweep(series: Series, options: FitOptions) -> None:
    """A current that the changing voltage drives is no read of a state, nor is V / I."""
    volts, currents = series.volts, series.currents
    if volts is None or currents is None:
        return
    sizes, flows = np.abs(volts), np.abs(np.nan_to_num(currents))
    swept = len(levels(volts)) > 5
    both_ways = volts.min() < 0 < volts.max() and np.nanmin(currents) < 0 < np.nanmax(currents)
    turns = both_ways and abs(np.mean(np.sign(volts * np.nan_to_num(currents))[sizes > 0])) > 0.9
    vanishes = flows[sizes <= sizes.min() + SAME * sizes.max()].max() < 0.2 * flows.max()
    written = series.axis == "pulse" or mentions(series.volts_name, PULSED)
    place = series.line(1)
    if swept and turns:
        raise SynloomError(f"{place}: this is an I–V sweep, not a pulse curve: {NEEDED}")
    traced = vanishes or (series.current and _retraced(volts))
    if swept and traced and not (written or options.kind or options.stepped):
        raise SynloomError(
            f"{place}: this seems an I–V sweep, not a pulse curve: if each current was read at one "
            "small voltage after a pulse, give --kind loop, or for growing pulses --stepped"
        )
    if turns and series.current:
        raise SynloomError(f"{place}: the current is that of the pulses themselves, but {NEEDED}")


def _retraced(volts: Array) -> bool:
    """Whether the amplitude also shrinks step by step, and does not only grow."""
    steps = np.diff(np.abs(volts))[volts[1:] * volts[:-1] > 0]
    return bool((steps < 0).sum() >= max(3, 0.25 * (steps > 0).sum()))


def is_loop(series: Series) -> bool:
    """A voltage that sweeps both ways, out from 0 V or back again, with no pulses counted."""
    volts = series.volts
    if volts is None or series.axis == "pulse" or series.stepped or len(levels(volts)) <= 5:
        return False
    steps = np.diff(volts)
    if min((steps > 0).sum(), (steps < 0).sum()) < 3:
        return False
    from_zero = np.abs(volts).min() <= 1.5 * np.median(np.abs(steps[steps != 0]))
    stated = mentions(series.group_name, "scans?|sweeps?|loops?")
    written = not series.current or mentions(series.volts_name, WRITES)
    return written and (_retraced(volts) or from_zero or stated)


def with_polarity(series: Series) -> Series:
    """Turn voltages, widths and light into marks of each pulse's sort."""
    signs, stepped = None, series.stepped
    if series.volts is not None:
        signs = polarities(series.volts)
        found = levels(_steadied(series.volts, signs)[signs != 0])
        if (
            len(found) == 2
            and found[0] * found[1] > 0
            and len(runs(series.volts > found.mean())) > 2
        ):
            signs = signs * np.where(series.volts > found.mean(), -1, 1)  # set and reset, unipolar
        elif max((found > 0).sum(), (found < 0).sum()) > 1:
            _check_growth(series, np.abs(series.volts), signs, "amplitude")
            stepped = True
    if series.light is not None:
        signs = series.light if signs is None else np.where(series.light, 1, -np.abs(signs))
    if series.signs is not None:
        signs = series.signs
    if series.widths is not None:
        sorts = np.ones(len(series.widths)) if signs is None else signs
        if any(len(levels(series.widths[sorts == sort])) > 2 for sort in set(sorts) - {0}):
            _check_growth(series, series.widths, sorts, "width")
            stepped = True
    groups = series.groups
    if signs is None or not np.ptp(signs):
        signs, sizes = None, series.widths if series.volts is None else np.abs(series.volts)
        if stepped and sizes is not None:
            groups = np.cumsum(np.r_[0, np.diff(sizes) < -0.5 * np.ptp(sizes)])
    return replace(series, signs=signs, groups=groups, stepped=stepped)


def _steadied(volts: Array, signs: Array) -> Array:
    """Amplitudes that were measured, and only scatter, as the ones that were meant."""
    steady = volts.copy()
    for sign in -1, 1:
        same = volts[signs == sign]
        if len(same) and np.std(same) < min(1.5 * roughness(same), 0.1 * abs(same.mean())):
            steady[signs == sign] = same.mean()
    return steady


def _check_growth(series: Series, sizes: Array, signs: Array, what: str) -> None:
    """Within a ramp stepped pulses never shrink; between ramps they start again."""
    steps, span = np.diff(sizes), np.ptp(sizes[signs != 0])
    within = (signs[1:] == signs[:-1]) & (signs[1:] != 0)
    shrinks = within & (steps < 0) & (steps > -0.5 * span)
    grows = within & (steps > 0)
    if -steps[shrinks].sum() > 0.5 * steps[grows].sum() or not grows.any():
        raise SynloomError(
            f"{series.line(int(shrinks.argmax()) + 1)}: the pulses' {what} varies, and does not "
            "grow along each ramp: give identical or growing pulses, or for a G–V loop --kind loop"
        )
