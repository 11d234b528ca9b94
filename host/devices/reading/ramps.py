"""Cutting series of reads into ramps of potentiation and of depression."""

from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ..options import FitOptions
from .series import Series, runs
from .turns import roughness, turns_among
from .units import direction, mentions

LEAST_READS = 3
FLAT = 0.25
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
    """``each`` is in the order measured."""

    each: list[Ramp]
    turns: int
    """How many turns were not marked, and were found from the reads."""
    marked: bool
    """The file states every ramp's direction."""
    of_devices: bool
    stepped: bool
    estimated: bool
    """Whether the pulses were counted from the reads."""

    @property
    def up(self) -> list[Ramp]:
        return [ramp for ramp in self.each if ramp.sign > 0]

    @property
    def down(self) -> list[Ramp]:
        return [ramp for ramp in self.each if ramp.sign < 0]

    @property
    def falls_first(self) -> bool:
        return self.each[0].sign < 0


def cut(found: list[Series], options: FitOptions, notes: list[str]) -> Ramps:
    _check_levels(found)
    stated = given_directions(found, options) or _named_directions(found)
    span = float(np.ptp(np.concatenate([series.values for series in found])))
    cuts = [_cut(s, sign, span, options, notes) for s, sign in zip(found, stated, strict=True)]
    if not options.directions:
        _check_ambiguity(found, [pieces for pieces, _ in cuts], stated)
    ramps = []
    for series, (pieces, _), sign in zip(found, cuts, stated, strict=True):
        if sign and {piece.sign for piece in pieces} == {-sign}:
            pieces = _mirrored(series, pieces, sign, options, notes)
        ramps += [_stretched(p, options.pulses) for p in pieces] if _in_shares(series) else pieces
    rising = sum(ramp.sign > 0 for ramp in ramps)
    if not rising:
        raise SynloomError(
            f"{found[0].place} holds only depression, by its name or its fall: add the "
            "potentiation measurement, or give --directions, or for resistances --unit ohm"
        )
    devices = all(mentions(f"{s.name} {s.group_name}", DEVICES) for s in found) and rising > 1
    return Ramps(
        ramps,
        sum(turns for _, turns in cuts),
        all(sign or s.signs is not None for s, sign in zip(found, stated, strict=True)),
        options.ramps == "devices" if options.ramps else devices,
        any(series.stepped for series in found),
        any(turns for _, turns in cuts)
        or any(s.estimated or (_in_shares(s) and not options.pulses) for s in found),
    )


def check_orientation(found: list[Series]) -> None:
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
        named = direction(series.file) and series.grid is not found[0].grid
        if max(sizes) > 50 * min(sizes) and not (direction(series.name) or named):
            raise SynloomError(
                f"{found[0].place} and {series.place} differ too much in size to be one device: "
                "choose the reads with --columns, or give each its unit"
            )


def given_directions(found: list[Series], options: FitOptions) -> list[int]:
    """A sign for each series from ``--directions``; empty without it."""
    files = list(dict.fromkeys(series.grid.name for series in found))
    given = [1 if word == "up" else -1 for word in options.directions]
    if len(given) in (0, len(found)):
        return given
    if len(given) == len(files):
        return [given[files.index(series.grid.name)] for series in found]
    raise SynloomError(
        f"--directions has {len(given)} entries for {len(found)} columns in "
        f"{len(files)} files: give one for each column, or one for each file"
    )


def _named_directions(found: list[Series]) -> list[int]:
    """From the column's name, or else that of the sheet or the file."""
    several = len({series.grid.name for series in found}) > 1

    def of_file(series: Series) -> int:
        named = direction(series.file)
        return named if several or (len(found) == 1 and named < 0) else 0

    return [direction(series.name) or of_file(series) for series in found]


def _check_ambiguity(found: list[Series], cuts: list[list[Ramp]], stated: list[int]) -> None:
    if any(ramp.sign < 0 for pieces in cuts for ramp in pieces) or -1 in stated:
        return
    pair = (len(found) == 2 and found[0].grid is found[1].grid) or len(
        {series.grid.name for series in found}
    ) == 2
    repeats = all(mentions(f"{series.name} {series.file}", REPEATS) for series in found)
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
        remedy = "give --directions" if series.unit.siemens else "for resistances give --unit ohm"
        if options.directions or series.unit.siemens:
            remedy = "give the ramp that raises the conductance as up, in --directions"
        raise SynloomError(f"{series.place} is named as potentiation but falls: {remedy}")
    notes.append(f"{series.place} is depression but rises, so it was read from its end.")
    return [Ramp(sign, r.pulses[-1] - r.pulses[::-1], r.values[::-1]) for r in pieces]


def _cut(
    series: Series, stated: int, span: float, options: FitOptions, notes: list[str]
) -> tuple[list[Ramp], int]:
    """A series' ramps, and how many turns had to be estimated."""
    values = series.values
    if len(values) < LEAST_READS:
        raise SynloomError(f"{series.place} has {len(values)} reads: give at least {LEAST_READS}")
    if span <= 1e-9 * np.abs(values).max():
        raise SynloomError(
            f"{series.place} is constant: give reads that change with the pulses (--columns)"
        )
    if not stated and series.signs is None:
        _check_trend(series)
    counts = _counts(series)
    shares = _in_shares(series)
    if shares and not options.pulses and np.ptp(np.diff(counts)) < 0.1 * np.diff(counts).max():
        counts = _counts(series := replace(series, counts=None))
    elif shares and not options.pulses:
        raise SynloomError(
            f"{series.place}: its pulse numbers are shares of a ramp: give the pulses up and down "
            "with --pulses, such as 64,64"
        )
    if options.pulses and not shares:
        return _by_count(series, counts, options.pulses), 0
    ramps: list[Ramp] = []
    estimated = 0
    marks, signs = _marks(series, counts), _directions(series)
    for first, end in pairwise(marks):
        run, pulses = values[first:end], counts[first:end] - counts[first]
        if (len(run) < 2 and first == 0) or (signs is not None and not signs[first]):
            continue
        # After a reset in one pulse, nothing is left but noise, whose slope means nothing.
        flat = np.ptp(run) <= FLAT * span and np.std(run) <= 2 * roughness(run)
        single = bool(options.directions) or signs is not None or flat or not np.ptp(run)
        turns = [0, len(run) - 1] if single else turns_among(pulses, run)
        estimated += len(turns) - 2
        pieces = [_ramp(pulses[a : b + 1], run[a : b + 1]) for a, b in pairwise(turns)]
        if signs is not None:
            pieces = [replace(pieces[0], sign=int(signs[first]))]
        elif (flat or len(run) == 1) and (stated or first):
            rose = run.mean() > values[first - 1]
            pieces = [replace(pieces[0], sign=stated or (1 if rose else -1))]
        if len(marks) > 2 or (series.stepped and series.counts is None and _has_sizes(series)):
            pieces[0] = _with_start(series, counts, marks, first, pieces[0])
        ramps += [piece for piece in pieces if len(piece.values) > 1]
    if len(marks) > 2 and any(ramp.pulses[0] for ramp in ramps):
        notes.append(f"{series.place}: each row was taken as the read after its pulse.")
    return ramps, estimated


def _has_sizes(series: Series) -> bool:
    """Whether each row gives the size of a pulse, and so follows one."""
    return series.volts is not None or series.widths is not None


def _in_shares(series: Series) -> bool:
    """Whether the pulse numbers were normalised."""
    counts = _counts(series)
    return len(counts) > 4 and np.ptp(counts) < 2.5 and bool((counts % 1).any())


def _stretched(ramp: Ramp, pulses: tuple[int, ...]) -> Ramp:
    if not pulses:
        return ramp
    return replace(ramp, pulses=ramp.pulses / ramp.pulses[-1] * pulses[0 if ramp.sign > 0 else -1])


def _counts(series: Series) -> Array:
    return 1.0 * (series.slots - series.slots[0]) if series.counts is None else series.counts


def _directions(series: Series) -> Array | None:
    """Each row's direction by its mark. The reads only say which polarity potentiates."""
    signs, values = series.signs, series.values
    if signs is None:
        return None
    stretches = runs(signs)
    ends = [values[run][-max(1, (run.stop - run.start) // 4) :].mean() for run in stretches]
    start = values[: max(1, stretches[0].stop // 4)].mean()
    follows = signs[[run.start for run in stretches]] @ np.diff(np.r_[start, ends]) >= 0
    if series.marks and not follows:
        remedy = "correct the marks" if series.unit.siemens else "for resistances give --unit ohm"
        raise SynloomError(f"{series.place} is marked as potentiation where it falls: {remedy}")
    return signs if follows else -signs


def _check_trend(series: Series) -> None:
    """Reads that change no more over many pulses than over one have no turns to find."""
    values = series.values
    if len(values) >= 20 and np.std(values) < 1.3 * roughness(values):
        blocks = np.array([part.mean() for part in np.array_split(values, 5)])
        if np.ptp(blocks) < 6 * np.std(values) / np.sqrt(len(values) / 5):
            raise SynloomError(
                f"{series.place} is constant within its noise, so the reads do not follow the "
                "pulses: choose others with --columns, or give --kind two-state or --pulses"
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
        # One row more than the next run has is the state before any pulse, if that run ends there.
        second, end = ramp.values[:2][-1], series.values[marks[:3][-1] - 1]
        near = abs(ramp.values[0] - end) < abs(second - ramp.values[0]) / 2 + 4 * roughness(
            ramp.values
        )
        lengths = np.diff(marks[1:4])
        spare = marks[1] - 1 in lengths[1:] or (
            marks[1] - 1 in lengths and near and marks[1] not in lengths
        )
        return ramp if spare or gap > ramp.pulses[-1] else replace(ramp, pulses=ramp.pulses + gap)
    before = series.values[first - 1]
    if len(ramp.values) > 1 and ramp.sign * (before - ramp.values[0]) > np.ptp(ramp.values) / 2:
        # A fresh ramp, which does not go on from the last one.
        return replace(ramp, pulses=ramp.pulses + gap) if numbered and again else ramp
    return Ramp(ramp.sign, np.r_[0, ramp.pulses + gap], np.r_[before, ramp.values])


def _by_count(series: Series, counts: Array, pulses: tuple[int, ...]) -> list[Ramp]:
    """Cut after ``--pulses`` of the first direction and of the second, in turn."""
    if (np.diff(counts) <= 0).any():
        counts = _counts(replace(series, counts=None))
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
