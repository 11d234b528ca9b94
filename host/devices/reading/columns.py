"""From a table to its series of reads, in the order measured."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...data.columns import Column, Sheet
from ..options import FitOptions
from .order import in_order
from .roles import Roles, assign, chosen, signs_of
from .series import Series
from .stamps import seconds_of
from .units import (
    CHANGE,
    ELECTRICAL,
    MOST_SIEMENS,
    RESCALED,
    Unit,
    conversion,
    direction,
    heading,
    log_base,
    mentions,
    seconds_in,
    state,
    stated_volts,
)

OVERFLOW = 1e30
"""Source meters write 9.9e37 for a read that is out of range."""
PULSES = r"(im)?pulses?|puls|脉冲数?"
STEPS = rf"{PULSES}|n|steps?"
"""These count pulses too, unless a time or a voltage is what they step through."""
PULSED = r"v?pulses?|vp|amplitude|v?write|v?prog\w*"
WRITES = rf"{PULSED}|v?gate|v?gs?"
CONDITIONS = r"temp\w*|humidity|rh|strain|pressure|field|concentration|angle|wavelength"
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})*")


def read_series(table: Sheet, options: FitOptions, notes: list[str]) -> list[Series]:
    roles = assign(table)
    columns = chosen(roles, options.columns)
    notes += table.notes
    found = [in_order(_series(roles, column, options, notes), notes) for column in columns]
    shown = " and ".join(column.title for column in columns)
    if len(columns) > 3:
        shown = f"{len(columns)} columns, {columns[0].title[7:]} to {columns[-1].title[7:]}"
    said = dict.fromkeys(str(series.unit) for series in found)
    notes.append(f"{table.name}: read {shown}: {'; '.join(said)}.")
    if (counter := roles.beside(columns[0], "count", PULSES)) and found[0].axis in ("pulse", ""):
        notes.append(f"{table.name}: pulse numbers from {counter.title}.")
    if unused := [
        column.title
        for role in (None, "other", *ELECTRICAL)
        for column in roles.by_role.get(role, [])
        if all(column is not used for used in columns)
    ]:
        notes.append(f"{table.name}: not used: {', '.join(unused[:8])}.")
    return found


def _series(roles: Roles, column: Column, options: FitOptions, notes: list[str]) -> Series:
    table, values = roles.table, roles.values(column)
    place, name = f"{table.name}, {column.title}", f"{column.group} {column.name}".strip()
    if all(cell == str(row + (column.cells[0] == "1")) for row, cell in enumerate(column.cells)):
        raise SynloomError(f"{place} only counts the rows: add the reads beside it")
    unit = _unit(roles, column)
    _check_thousands(table, column, unit, options)
    if base := log_base(column.name, options.log, place):
        values = base ** values.clip(-200, 200)
    elif options.unit is None:
        _check_scale(name, unit, values, place)
    beside = _beside(roles, column, options)
    marked = any(beside.get(key) is not None for key in ("volts", "signs", "light"))
    if not (options.kind or marked or beside.get("axis") == "pulse" or direction(name)):
        _check_conditions(roles, column, place)
    volts = options.read_voltage
    if unit.quantity == "current" and volts is None and options.unit is None:
        volts = stated_volts(column.name) or _read_voltage(roles, notes)
    convert = conversion(unit, options.unit, volts, place)
    convert = replace(convert, change=bool(CHANGE.search(name)))
    if convert.change and convert.unit.quantity == "resistance":
        raise SynloomError(f"{place} holds changes of resistance: give the resistance itself")
    if lost := int((np.abs(values) >= OVERFLOW).sum()):
        notes.append(f"{place}: {lost} overflowed reads were left out.")
    rows = np.flatnonzero(np.abs(values) < OVERFLOW)
    if len(rows) < 2:
        raise SynloomError(f"{place} has fewer than 2 reads: for a ramp in each row, --transpose")
    if holes := int(np.isnan(values[rows[0] : rows[-1]]).sum()):
        notes.append(f"{place}: {holes} empty cells between the reads were skipped.")
    for key, array in beside.items():
        if isinstance(array, np.ndarray):
            beside[key] = array[rows]
            if key != "currents" and (blank := np.isnan(array[rows])).any():
                raise SynloomError(
                    f"{table.grid.place(rows[blank.argmax()])}: a cell beside {column.title} is "
                    "empty: fill it in or delete the row"
                )
    values = convert(values[rows])
    if convert.siemens and options.unit is None and np.median(values) > MOST_SIEMENS:
        raise SynloomError(
            f"{place} would conduct {np.median(values):.3g} S, which no synapse does: "
            "give the true unit with --unit, or for logarithms --log"
        )
    titles = " ".join(table.titles)
    return Series(
        table.grid, name, column.title, convert, values, rows, rows, titles=titles, **beside
    )


def _check_conditions(roles: Roles, column: Column, place: str) -> None:
    """Reads that follow a temperature or the like have a stated cause other than pulses."""
    for other in roles.table.columns:
        if other.numeric and other is not column and mentions(other.name, CONDITIONS):
            both = np.stack([roles.values(column), roles.values(other)])
            both = both[:, np.isfinite(both).all(axis=0)]
            if both.size and both.std(axis=1).all() and abs(np.corrcoef(both)[0, 1]) > 0.8:
                raise SynloomError(
                    f"{place} follows {other.title}, which may be its cause: if each row is the "
                    "read after a pulse, give --kind pulse"
                )


def _check_scale(name: str, unit: Unit, values: Array, place: str) -> None:
    negative = (values < -0.5) & (values > -40) | np.isnan(values)
    if RESCALED.search(name) or (unit.quantity == "conductance" and negative.all()):
        raise SynloomError(
            f"{place} seems to hold rescaled reads: give their true unit with --unit, or for "
            "logarithms --log 10 or --log e"
        )


def _beside(roles: Roles, column: Column, options: FitOptions) -> dict[str, Any]:
    """The fields of a ``Series`` that other columns fill."""
    found: dict[str, Any] = {}
    if counter := roles.beside(column, "count", PULSES):
        named = heading(counter.name).quantity
        axis = {"group": "cycle", "count": "row"}.get(named or "", "")
        sampled = roles.by_role.keys() & {"time", "stamp", "voltage"}
        found["axis"] = "pulse" if mentions(counter.name, PULSES if sampled else STEPS) else axis
        found["counts"] = roles.values(counter)
    if clock := roles.beside(column, "time", "time|t|elapsed"):
        scale = seconds_in(options.time_unit or "") or roles.units[clock.number].scale
        if _varies(roles.values(clock), 0):
            found |= {"seconds": roles.values(clock) * (scale or 1), "timed": scale is not None}
    elif stamps := [c for c in roles.by_role.get("stamp", []) if len(set(c.cells)) > 1]:
        seconds = seconds_of([*map(" ".join, zip(*(c.cells for c in stamps[:2]), strict=True))])
        if seconds is None and found.get("axis") != "pulse":
            raise SynloomError(
                f"{roles.table.name}: the times in {stamps[0].title} cannot be read without a "
                "guess: write them as 2024-01-31 12:00:00, or add a column of pulse numbers"
            )
        if seconds is not None and seconds.any():
            found |= {"seconds": seconds, "timed": True}
    if group := roles.beside(column, "group"):
        found["groups"] = np.unique(np.array(group.cells), return_inverse=True)[1]
        found["group_name"] = group.name
    if marks := roles.beside(column, "direction"):
        signs = np.sign(np.nan_to_num(roles.values(marks))) if marks.numeric else signs_of(marks)
        if signs is not None and marks.numeric and signs.min() == 0:
            signs = 2 * signs - 1
        if signs is not None and np.ptp(signs):
            words = "state" if any(map(state, set(marks.cells))) else "direction"
            found |= {"signs": signs, "marks": "" if marks.numeric else words}
    if (width := roles.beside(column, "width")) and _varies(roles.values(width)):
        found["widths"] = roles.values(width)
    if lamp := roles.beside(column, "light"):
        shone = roles.values(lamp) if lamp.numeric else signs_of(lamp)
        if shone is not None and _varies(shone):
            found["light"] = 1.0 * (shone > 0.1 * np.nanmax(shone))
    nearest = roles.beside(column, "voltage", WRITES)
    for source in roles.by_role.get("voltage", []):
        applied = roles.values(source) * (roles.units[source.number].scale or 1)
        if not _varies(applied) and mentions(source.name, PULSED) and "counts" not in found:
            found["axis"] = "pulse"
        if _varies(applied) and ("volts" not in found or source is nearest):
            found |= {"volts": applied, "volts_name": source.name}
    own = roles.units[column.number].quantity == "current" or not column.name
    if "volts" in found and (meter := column if own else roles.beside(column, "current")):
        found["currents"] = roles.values(meter)
    return found


def _varies(values: Array, share: float = 0.02) -> bool:
    return bool(np.nanmax(values) - np.nanmin(values) > share * np.nanmax(np.abs(values)))


def _read_voltage(roles: Roles, notes: list[str]) -> float | None:
    for source in roles.by_role.get("voltage", []):
        applied = roles.values(source) * (roles.units[source.number].scale or 1)
        if not _varies(applied) and not mentions(source.name, WRITES) and np.nanmedian(applied):
            notes.append(f"{roles.table.name}: the read voltage is from {source.title}.")
            return float(np.nanmedian(applied))
    return None


def _unit(roles: Roles, column: Column) -> Unit:
    """The column's own unit, or else the one that a title such as "Conductance (nS)" gives."""
    unit = roles.units[column.number]
    if unit.scale is None:
        titled = {heading(title) for title in roles.table.titles}
        titled = {u for u in titled if u.scale and u.quantity in ELECTRICAL}
        named = [t for t in roles.table.titles if mentions(t, "conductance|resistance|current")]
        if len(titled) == len(named) == 1 and heading(named[0]) in titled:
            only = titled.pop()
            return only if unit.quantity in (None, only.quantity) else unit
    return unit if unit.quantity in ELECTRICAL else Unit()


def _check_thousands(table: Sheet, column: Column, unit: Unit, options: FitOptions) -> None:
    """Nobody gives ohms to three decimals, nor drops the decimals of just the large numbers."""
    if options.decimal or table.decimal == ",":
        return
    cells = [cell.strip() for cell in column.cells if cell.strip()]
    if all(map(THOUSANDS.fullmatch, cells)) and (dotted := [c for c in cells if "." in c]):
        plain_ohms = unit.quantity == "resistance" and unit.scale in (1, None)
        if plain_ohms or len(dotted) < 0.9 * len(cells) or any(len(c) == 3 for c in cells):
            raise SynloomError(
                f"{table.name}: the dot in {dotted[0]} could mark decimals or thousands: "
                'give --decimal "." for decimals, or --decimal "," for thousands'
            )
