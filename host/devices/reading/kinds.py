"""Deciding what was measured. What a file states outranks any slope or clustering of its reads,
and where two readings remain, the user is asked."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ....sim_models.errors import SynloomError
from ..options import FitOptions
from .decay import check_rest, clock, fit_decay, time_constant
from .glitches import without_glitches
from .ramps import REPEATS, Ramps, check_orientation, cut
from .rhythm import find_ripple
from .series import Series, runs
from .states import States, is_two_state, named_states, read_states
from .traces import one_read_a_pulse
from .turns import find_turns, roughness
from .units import direction, mentions, words
from .voltages import is_loop, refuse_sweep, with_polarity

RETENTION = r"retention|retain\w*|drift|relax\w*|decay|forget\w*|bake"
NEUTRAL = rf"{REPEATS}|col(umn)?|arr|unnamed|synap\w+|weights?|ltp|ltd|norm\w*|[a-z]"
"""Words that a heading may have without naming some quantity."""
LONG_RAMP = 300


@dataclass(frozen=True)
class Loop:
    scans: list[Series]


@dataclass(frozen=True)
class Measurement:
    """``retention`` holds the logs of conductance against time that came beside ``reads``."""

    reads: Ramps | Loop | States
    series: list[Series]
    retention: list[Series]


def decide(found: list[Series], options: FitOptions, notes: list[str]) -> Measurement:
    check_orientation(found)
    if options.kind == "loop":
        for series in found:
            refuse_sweep(series, options)
        return Measurement(Loop(found), found, [])
    found = [one_read_a_pulse(replace(s, stepped=options.stepped), options, notes) for s in found]
    logs = [] if named_states(found) else [s for s in found if _is_retention(s, found, options)]
    if len(logs) == len(found):
        raise SynloomError(
            f"{found[0].place} is conductance against time, which shows drift and not pulses: give "
            "it beside the ramps as --retention, --kind pulse if a pulse came before each read, "
            "or --kind trace if fewer did"
        )
    found = [series for series in found if all(series is not log for log in logs)]
    for series in found:
        refuse_sweep(series, options)
        if series.unit.siemens != found[0].unit.siemens:
            raise SynloomError(
                f"only one of {found[0].place} and {series.place} has a unit: give --unit"
            )
    if options.kind is None and all(map(is_loop, found)):
        return Measurement(Loop(found), found, logs)
    found = [with_polarity(series) for series in found]
    if options.kind == "two-state" or (not _told(options) and is_two_state(found)):
        return Measurement(read_states(found, options), found, logs)
    found = [without_glitches(series, notes) for series in found]
    for series in found:
        _check_rests(series, options)
    ramps = cut(found, options, notes)
    if options.unit is None:
        _check_quantity(found, ramps, options)
    if not _told(options) and any(s.seconds is not None and not s.pulsed for s in found):
        _check_sampling(found[0], ramps)
    if not _told(options) and not any(s.pulsed or _named(s) for s in found):
        _check_axis(found, ramps)
    return Measurement(ramps, found, logs)


def _told(options: FitOptions) -> bool:
    """Whether the user has said that these are ramps."""
    return bool(options.kind or options.pulses or options.directions)


def _named(series: Series) -> int:
    return direction(series.name) or direction(series.file)


def _is_retention(series: Series, found: list[Series], options: FitOptions) -> bool:
    """Reads against time, with no pulse between them, that go one way or nowhere."""
    named = mentions(f"{series.name} {series.file} {series.titles}", RETENTION)
    unnamed_axis = series.counts is not None and not series.axis
    if series.pulsed or (series.seconds is None and not (named and unnamed_axis)):
        return False
    values = series.values
    one_way = np.std(values) < 2 * roughness(values) or len(find_turns(values)) == 2
    if named:
        alone = all(other.grid is series.grid for other in found)
        return (one_way or not alone or not _named(series)) and not (alone and _told(options))
    timed_pair = any(other.seconds is not None and _named(other) for other in found)
    return one_way and not (_named(series) or _told(options) or timed_pair)


def _check_rests(series: Series, options: FitOptions) -> None:
    """Rows marked as having no pulse, after pulses that raised the conductance."""
    if series.signs is not None:
        for pulses, rest in pairwise(runs(series.signs)[:21]):
            if not series.signs[rest.start]:
                check_rest(series, slice(rest.start - 1, rest.stop), pulses.start, options)


def _check_quantity(found: list[Series], ramps: Ramps, options: FitOptions) -> None:
    """Reads of no stated quantity are taken as conductance only if they cannot well be ohms."""
    first = found[0]
    values = np.concatenate([series.values for series in found])
    stated = options.directions or first.marks or any(_named(series) > 0 for series in found)
    tiny_or_signed = np.abs(values).max() < 0.01 or values.min() <= 0.02 * values.max() < 0.025
    if first.unit.unit.quantity or stated or tiny_or_signed or values.min() < 0:
        return
    unknown = [word for word in words(first.name) if not re.fullmatch(NEUTRAL, word)]
    if unknown or ramps.falls_first or np.median(values) >= 1000:
        raise SynloomError(
            f"{first.place} could be a conductance or a resistance: give --unit, such as uS or "
            "ohm, or --unit none for a conductance in no unit"
        )


def _check_axis(found: list[Series], ramps: Ramps) -> None:
    """Nothing speaks of pulses, so the rows may just as well be times or whole cycles."""
    series, remedy = found[0], "give --kind pulse if a pulse came before each read"
    ends = [np.concatenate([r.values for r in side]) for side in (ramps.up, ramps.down) if side]
    overlap = min(map(np.max, ends)) - max(map(np.min, ends)) > np.ptp(np.concatenate(ends)) / 2
    spaced = (
        series.counts is not None and not series.axis and np.median(np.diff(series.counts)) != 1
    )
    if (spaced or series.axis == "cycle") and not (ramps.down and overlap):
        counted = "cycles of an endurance test" if series.axis else "times of a retention test"
        raise SynloomError(
            f"{series.grid.name}: the first column could be pulse numbers, or the {counted}: "
            f"{remedy}"
        )
    if series.seconds is None or not ramps.down:
        return
    # Under a steady light and then in the dark, a volatile device also rises and falls.
    rise, fall = ramps.up[0], ramps.down[0]
    tick = float(np.median(np.diff(clock(series))))
    growth = fit_decay(rise.pulses, -rise.values, -rise.values.max())
    decay = fit_decay(fall.pulses, fall.values, fall.values.min())
    relaxes = decay.size > 0 and decay.tau < fall.pulses[-1]
    equal = abs(rise.pulses[-1] - fall.pulses[-1]) <= 2 and abs(growth.tau / decay.tau - 1) > 0.15
    programmed = not series.current and (len(ramps.up) > 1 or equal)
    if relaxes and not programmed:
        raise SynloomError(
            f"{series.place} seems volatile: it rises, and decays with "
            f"{time_constant(series, decay.tau * tick)}; {remedy}, the falling ones too"
        )


def _check_sampling(series: Series, ramps: Ramps) -> None:
    """Against time alone, a ramp may have many samples a pulse that noise hides."""
    rise = ramps.up[0].values
    if len(rise) > LONG_RAMP or find_ripple(rise):
        raise SynloomError(
            f"{series.place} is a trace in time that does not mark its pulses: give --kind trace "
            "to look for them, or --kind pulse if a pulse came before each read"
        )
