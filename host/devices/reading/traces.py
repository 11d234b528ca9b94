"""Traces with many samples a pulse, reduced to one read a pulse."""

from dataclasses import dataclass, replace

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ..options import FitOptions
from .columns import WRITES
from .decay import HORIZON, VOLATILE, check_rest, clock, fit_decay, refuse_volatile
from .rhythm import find_period, find_pulses, find_ripple
from .series import Series, runs
from .units import mentions
from .voltages import SAME, levels

LEAST_PULSES = 3


@dataclass(frozen=True)
class Train:
    """``pulses`` has a sample within each pulse; ``gaps`` the samples at rest before the first
    pulse and then after each."""

    pulses: Array
    gaps: list[Array]
    how: str
    read_volts: float = 0.0
    estimated: bool = False


def one_read_a_pulse(series: Series, options: FitOptions, notes: list[str]) -> Series:
    """The series itself, unless it is a trace."""
    train = _by_stimulus(series) or _by_number(series) or _by_rhythm(series, options)
    if train is None:
        if options.kind == "trace":
            raise SynloomError(
                f"{series.place} shows no evenly spaced pulses: add a column of the voltage or the "
                "light, or for one read a pulse give --kind pulse"
            )
        return series
    usual = max(1, int(np.median([len(gap) for gap in train.gaps[1:]])))
    rested = np.concatenate(train.gaps)
    if np.median(series.values[rested]) < 0:
        series = replace(series, values=-series.values)
    # The last quarter of the wait, which is no longer after the last pulse than after any other.
    waits = [train.gaps[0][-usual:], *(gap[:usual] for gap in train.gaps[1:])]
    counts = np.flatnonzero([len(wait) for wait in waits])
    windows = [waits[count][-max(1, usual // 4) :] for count in counts]
    reads = np.array([np.median(series.values[window]) for window in windows])
    _check_decay(series, train, usual, counts, reads, options)
    found = series.only(np.r_[train.gaps[0][-1:] if counts[0] == 0 else 0, train.pulses][counts])
    unit = series.unit
    if series.current and train.read_volts and not mentions(series.volts_name, WRITES):
        if unit.read_voltage is None:
            unit, reads = replace(unit, read_voltage=train.read_volts), reads / train.read_volts
        notes.append(f"{series.place}: the reads are the samples at {train.read_volts:g} V.")
    notes.append(
        f"{series.place} is a trace of {len(train.pulses):,} pulses, {train.how}: "
        "each gave one read, from the end of the wait after it."
    )
    volts = None if found.volts is None else found.volts * (counts > 0)
    return replace(
        found,
        values=reads,
        counts=1.0 * counts,
        axis="pulse",
        unit=unit,
        volts=volts,
        currents=None,
        estimated=train.estimated,
    )


def _by_stimulus(series: Series) -> Train | None:
    """A voltage, a light or a word that returns to rest between the pulses."""
    active, level = np.zeros(len(series.values), bool), 0.0
    readable = ~active
    for marks in series.light, series.signs:
        active |= False if marks is None else marks != 0
    if series.volts is not None:
        sizes = np.abs(series.volts)
        level = _read_level(sizes)
        active |= sizes > max(1.3 * level, SAME * sizes.max())
        readable = sizes > 0.7 * level if level else readable
    pulses = [run for run in runs(active) if active[run.start]]
    if len(pulses) < LEAST_PULSES or np.mean(~active & readable) < 0.15:
        return None
    sizes = np.abs(series.volts) if series.volts is not None else 1.0 * active
    middles = np.array([run.start + int(sizes[run].argmax()) for run in pulses])
    lengths = np.array([run.stop - run.start for run in pulses])
    counted = series.axis == "pulse" and series.counts is not None and np.diff(series.counts).all()
    flat = np.median([np.median(sizes[run]) / (sizes[run].max() or 1) for run in pulses]) > 0.9
    polarity = series.signs if series.volts is None else np.sign(series.volts)
    alternate = polarity is not None and np.mean(np.diff(polarity[middles]) != 0) > 0.9
    if np.median(lengths) > 2 and (counted or not flat or (alternate and not series.current)):
        return None  # whole ramps or sweeps, with rests between them
    edges = [0, *(edge for run in pulses for edge in (run.start, run.stop)), len(active)]
    gaps = [np.arange(a, b)[readable[a:b]] for a, b in zip(edges[::2], edges[1::2], strict=True)]
    return Train(middles, gaps, "as the table marks them", level)


def _read_level(sizes: Array) -> float:
    """A small voltage that much of the trace is at, or else 0."""
    on = sizes[sizes > 0.005 * sizes.max()]
    small = on[on <= max(min(0.5, 0.5 * on.max()), 0.35 * on.max())]
    if not len(small):
        return 0.0
    level = float(np.median(small))
    steady = np.abs(sizes - level) < 0.1 * level
    return level if steady.mean() >= 0.1 and len(levels(on[on > 1.3 * level])) else 0.0


def _by_number(series: Series) -> Train | None:
    """Several rows that bear each pulse's number."""
    if series.counts is None or series.axis != "pulse":
        return None
    each = runs(series.counts)
    if not LEAST_PULSES < len(each) <= len(series.counts) / 1.9:
        return None
    if np.ptp(np.diff([series.counts[run.start] for run in each])):
        raise SynloomError(
            f"{series.place} has several reads a pulse, and uneven or repeated pulse numbers: "
            "keep one read for each pulse"
        )
    gaps = [np.arange(run.start, run.stop) for run in each]
    gaps = [gap[int(series.values[gap[: len(gap) // 2 + 1]].argmax()) :] for gap in gaps]
    if series.counts[0]:
        gaps.insert(0, np.arange(0))
    pulses = np.array([run.start for run in each])[len(each) + 1 - len(gaps) :]
    return Train(pulses, gaps, "by their numbers")


def _by_rhythm(series: Series, options: FitOptions) -> Train | None:
    """A ripple on a level that builds up. Whole cycles also repeat, but return to their start."""
    told = options.kind == "trace"
    if not told and (series.pulsed or options.kind or options.pulses or series.groups is not None):
        return None
    period, build_up = find_period(series.values)
    period = period or (find_ripple(series.values) if told else 0)
    timed = series.seconds is not None
    if not period or (build_up < (0.15 if timed else 0.5) and not told):
        return None
    if not (told or (timed and (build_up >= 0.5 or series.current))):
        raise SynloomError(
            f"{series.place} repeats every {period} rows, on a level that moves: give --kind trace "
            "if that is one pulse, or --kind pulse if each row is the read after a pulse"
        )
    onsets, peak = find_pulses(series.values, period)
    if len(onsets) < LEAST_PULSES:
        return None
    period = round(np.median(np.diff(onsets)))
    ends = np.r_[np.minimum(onsets[1:], onsets[:-1] + period + 1), len(series.values) - 1] + 1
    gaps = [np.arange(min(a + peak, b - 1), b) for a, b in zip(onsets, ends, strict=True)]
    how = f"one in about {period} samples"
    return Train(onsets + 1, [np.arange(onsets[0] + 1), *gaps], how, estimated=True)


def _check_decay(
    series: Series, train: Train, usual: int, counts: Array, reads: Array, options: FitOptions
) -> None:
    """Between the pulses that raised it, and after the last of them."""
    times, values = clock(series), series.values
    risen = reads >= reads.max() - 0.03 * np.ptp(reads)
    top = max(int(counts[risen.argmax()]), LEAST_PULSES)
    base = float(min(reads.min(), values[0]) if counts[0] else reads.min())
    gaps = [gap[:usual] for gap in train.gaps[1 + top // 2 : top + 1] if len(gap) >= usual]
    last = train.gaps[-1]
    if len(last) > 2 * usual + 3 and reads[-1] > (reads.max() + base) / 2:
        check_rest(series, slice(int(last[usual - 1]), int(last[-1]) + 1), 0, options)
    if not gaps:
        return
    mean, wait = values[np.array(gaps)].mean(axis=0), times[gaps[0]] - times[gaps[0][0]]
    decay = fit_decay(wait, mean, base)
    writing = times[train.pulses[min(top, len(train.pulses)) - 1]] - times[train.pulses[0]]
    height = mean[-1] - base
    fleeting = height < 0.15 * decay.lost(0, wait[-1])
    if decay.size and (
        fleeting or decay.lost(wait[-1], wait[-1] + HORIZON * writing) > VOLATILE * height
    ):
        refuse_volatile(series, decay.tau, "between the pulses", options)
