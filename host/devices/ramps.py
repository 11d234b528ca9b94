"""Cutting series of reads into ramps of potentiation and of depression."""

from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from pathlib import PurePath

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .measurement import Series
from .options import FitOptions
from .turns import find_turns, roughness
from .units import direction, mentions

LEAST_READS = 3
REPEATS = r"cycles?|r(a)?mps?|runs?|dev(ice)?s?|cells?|samples?|trials?|dies?"
DEVICES = r"dev(ice)?s?|cells?|samples?|dies?|dut"


@dataclass(frozen=True)
class Ramp:
    """Reads, and the number of pulses before each: 0 is the state that the ramp starts from."""

    sign: int
    pulses: Array
    values: Array


@dataclass(frozen=True)
class Ramps:
    up: list[Ramp]
    down: list[Ramp]
    estimated: bool
    """The turns were not marked, and were found from the reads."""
    of_devices: bool


def cut(found: list[Series], options: FitOptions, notes: list[str]) -> Ramps:
    _check_orientation(found)
    found = [_without_spikes(series, notes) for series in found]
    _check_levels(found)
    stated = _stated_directions(found, options)
    cuts = [_cut(series, options, bool(options.directions), notes) for series in found]
    if not options.directions:
        _check_ambiguity(found, [pieces for pieces, _ in cuts], stated)
    ramps = []
    for series, (pieces, _), sign in zip(found, cuts, stated, strict=True):
        if sign and {piece.sign for piece in pieces} == {-sign}:
            pieces = _mirrored(series, pieces, sign, options, notes)
        ramps += pieces
    up, down = ([ramp for ramp in ramps if ramp.sign == sign] for sign in (1, -1))
    if not up:
        raise SynloomError(
            f"{found[0].place} holds only depression, by its name or its fall: add the "
            "potentiation measurement, or give --directions, or for resistances --unit ohm"
        )
    names = [f"{series.name} {series.group_name}" for series in found]
    devices = all(mentions(name, DEVICES) for name in names) and len(up) > 1
    of_devices = options.ramps == "devices" if options.ramps else devices
    return Ramps(up, down, any(estimated for _, estimated in cuts), of_devices)


def _check_orientation(found: list[Series]) -> None:
    reads = min(len(series.values) for series in found)
    if len(found) > max(reads, 7) and len({id(series.grid) for series in found}) == 1:
        block = np.array([series.values[:reads] for series in found])
        down, across = np.ptp(block, axis=1).mean(), np.ptp(block, axis=0).mean()
        if across > (1 if reads < 8 else 2) * down:
            raise SynloomError(
                f"{found[0].grid.name} seems to hold a ramp in each row: add --transpose"
            )


def _check_levels(found: list[Series]) -> None:
    """Columns of one sort of device cover much the same range; times and the like do not."""
    first = found[0].values
    for series in found[1:]:
        sizes = np.abs(first).max(), np.abs(series.values).max()
        if max(sizes) > 50 * min(sizes):
            raise SynloomError(
                f"{found[0].place} and {series.place} differ too much in size to be one device: "
                "choose the reads with --columns, or give each its unit"
            )


def _without_spikes(series: Series, notes: list[str]) -> Series:
    """A lone read far from both its neighbours is a fault of the contact or of the meter."""
    values = series.values
    if len(values) < 20:
        return series
    steps = np.diff(values)
    limit = max(10 * np.quantile(np.abs(steps), 0.9), np.ptp(np.quantile(values, [0.1, 0.9])) / 4)
    lone = np.minimum(np.abs(steps[1:]), np.abs(steps[:-1])) > limit
    spikes = np.r_[False, lone & (steps[1:] * steps[:-1] < 0), False]
    if not spikes.any():
        return series
    first = series.line(int(spikes.argmax()))
    notes.append(f"{first}: a lone spike was left out ({spikes.sum()} in {series.title}).")
    return series.only(~spikes)


def _stated_directions(found: list[Series], options: FitOptions) -> list[int]:
    """From the option, or else the column's name, or else that of the sheet or the file."""
    files = list(dict.fromkeys(id(series.grid) for series in found))
    given = [1 if word == "up" else -1 for word in options.directions]
    if len(given) == len(found):
        return given
    if len(given) == len(files):
        return [given[files.index(id(series.grid))] for series in found]
    if given:
        raise SynloomError(
            f"--directions has {len(given)} entries for {len(found)} columns in "
            f"{len(files)} files: give one for each column, or one for each file"
        )

    def of_file(series: Series) -> int:
        named = direction(PurePath(series.grid.name).name)
        return named if len(files) > 1 or (len(found) == 1 and named < 0) else 0

    return [direction(series.name) or of_file(series) for series in found]


def _check_ambiguity(found: list[Series], cuts: list[list[Ramp]], stated: list[int]) -> None:
    if any(ramp.sign < 0 for pieces in cuts for ramp in pieces) or -1 in stated:
        return
    pair = len(found) == 2 or len({id(series.grid) for series in found}) == 2
    repeats = all(
        mentions(f"{series.name} {PurePath(series.grid.name).name}", REPEATS) for series in found
    )
    if pair and not repeats and not all(stated):
        raise SynloomError(
            f"{found[0].place} and {found[-1].place} both rise: give --directions up,down if the "
            "second is depression listed from its end, or --directions up,up if not"
        )


def _mirrored(
    series: Series, pieces: list[Ramp], sign: int, options: FitOptions, notes: list[str]
) -> list[Ramp]:
    """Depression that rises is listed from its end, as NeuroSim plots it."""
    if sign > 0:
        remedy = "give --directions" if series.siemens else "for resistances give --unit ohm"
        if options.directions or series.siemens:
            remedy = "give the ramp that raises the conductance as up, in --directions"
        raise SynloomError(f"{series.place} is named as potentiation but falls: {remedy}")
    notes.append(f"{series.place} is depression but rises, so it was read from its end.")
    return [Ramp(sign, r.pulses[-1] - r.pulses[::-1], r.values[::-1]) for r in pieces]


def _cut(
    series: Series, options: FitOptions, whole: bool, notes: list[str]
) -> tuple[list[Ramp], bool]:
    """A series' ramps, and whether any turn had to be estimated."""
    values = series.values
    if len(values) < LEAST_READS:
        raise SynloomError(f"{series.place} has {len(values)} reads: give at least {LEAST_READS}")
    if np.ptp(values) <= 1e-9 * np.abs(values).max():
        raise SynloomError(
            f"{series.place} is constant: give reads that change with the pulses (--columns)"
        )
    _check_trend(series)
    counts = series.rows.astype(float) if series.counts is None else series.counts
    if series.counts is not None and (np.diff(counts) < 0).all():
        series, counts = series.only(np.arange(len(values))[::-1]), counts[::-1]
        values = series.values
    if options.pulses:
        return _by_count(series, counts, options.pulses), False
    ramps: list[Ramp] = []
    estimated = False
    marks = _marks(series, counts)
    for first, end in pairwise(marks):
        run, pulses = values[first:end], counts[first:end] - counts[first]
        if len(run) < 2 and first == 0:
            continue
        single = whole or series.signs is not None or not np.ptp(run)
        turns = [0, len(run) - 1] if single else find_turns(run)
        estimated |= len(turns) > 2
        pieces = [_ramp(pulses[a : b + 1], run[a : b + 1]) for a, b in pairwise(turns)]
        if len(marks) > 2:
            pieces[0] = _with_start(series, counts, marks, first, pieces[0])
        ramps += [piece for piece in pieces if len(piece.values) > 1]
    if len(marks) > 2 and any(ramp.pulses[0] for ramp in ramps):
        notes.append(f"{series.place}: each row was taken as the read after its pulse.")
    return ramps, estimated


def _check_trend(series: Series) -> None:
    """Reads that change no more over many pulses than over one are noise."""
    values = series.values
    if len(values) >= 20 and np.std(values) < 1.3 * roughness(values) and series.signs is None:
        blocks = np.array([part.mean() for part in np.array_split(values, 5)])
        if np.ptp(blocks) < 6 * np.std(values) / np.sqrt(len(values) / 5):
            raise SynloomError(
                f"{series.place} is constant within its noise: "
                "give reads that change with the pulses (--columns)"
            )


def _ramp(pulses: Array, values: Array) -> Ramp:
    slope = (pulses - pulses.mean()) @ values
    return Ramp(1 if slope > 0 else -1, pulses - pulses[0], values)


def _marks(series: Series, counts: Array) -> list[int]:
    """Where the table itself starts a new run: by sign, by group, or by counting again."""
    starts = np.diff(counts) < 0
    if series.signs is not None:
        starts |= np.diff(series.signs) != 0
    if series.groups is not None:
        starts |= np.diff(series.groups) != 0
    if (repeats := (np.diff(counts) == 0) & ~starts).any():
        read = repeats.argmax()
        raise SynloomError(
            f"{series.line(read + 1)}: pulse number {counts[read]:g} comes twice: "
            "keep one read for each pulse"
        )
    return [0, *(np.flatnonzero(starts) + 1).tolist(), len(counts)]


def _with_start(series: Series, counts: Array, marks: list[int], first: int, ramp: Ramp) -> Ramp:
    """A marked run's first row follows a pulse, unless it is numbered 0."""
    numbered = series.counts is not None
    if numbered and counts[first] == 0:
        return ramp
    again = first == 0 or counts[first] <= counts[first - 1]
    gap = 1.0 if not numbered else counts[first] if again else counts[first] - counts[first - 1]
    if first == 0:
        # One row more than the next run has is the state before any pulse.
        spare = marks[1] - 1 in np.diff(marks[1:4])
        return ramp if spare or gap > ramp.pulses[-1] else replace(ramp, pulses=ramp.pulses + gap)
    before = series.values[first - 1]
    if len(ramp.values) == 1:
        ramp = replace(ramp, sign=1 if ramp.values[0] > before else -1)
    elif ramp.sign * (before - ramp.values[0]) > np.ptp(ramp.values) / 2:
        # A fresh ramp, which does not go on from the last one.
        return replace(ramp, pulses=ramp.pulses + gap) if numbered and again else ramp
    return Ramp(ramp.sign, np.r_[0, ramp.pulses + gap], np.r_[before, ramp.values])


def _by_count(series: Series, counts: Array, pulses: tuple[int, ...]) -> list[Ramp]:
    """Cut after ``--pulses`` of the first direction and of the second, in turn."""
    if (np.diff(counts) <= 0).any():
        counts = series.rows.astype(float)
    counts = counts - counts[0]
    lengths = (pulses * 2)[:2]
    if (counts[-1] + 1) % sum(lengths) == 0:  # no read before the first pulse
        counts = counts + 1
    ramps, start = [], 0
    for length in cycle(lengths):
        part = slice(
            np.searchsorted(counts, start), np.searchsorted(counts, start + length, "right")
        )
        if part.stop - part.start > 1:
            sign = _ramp(counts[part], series.values[part]).sign
            ramps.append(Ramp(sign, counts[part] - start, series.values[part]))
        start += length
        if start >= counts[-1]:
            break
    if not ramps or any(a.sign == b.sign for a, b in pairwise(ramps)):
        raise SynloomError(f"{series.place} does not turn where --pulses says: check the counts")
    return ramps
