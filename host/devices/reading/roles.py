"""What each column of a table is for, and which of them hold the reads."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...data.columns import Column, Sheet
from .stamps import is_stamp
from .units import (
    DOWN,
    ELECTRICAL,
    PREFIXES,
    UP,
    Unit,
    direction,
    heading,
    mentions,
    parse_unit,
    seconds_in,
    state,
    words,
)

MARKS = {"+": 1, "p": 1, "-": -1, "d": -1}
BESIDE = ("count", "voltage", "time", "width", "light")


@dataclass
class Roles:
    table: Sheet
    units: dict[int, Unit] = field(default_factory=dict)
    by_role: dict[str | None, list[Column]] = field(default_factory=dict)
    numbers: dict[int, Array] = field(default_factory=dict)

    def values(self, column: Column) -> Array:
        if column.number not in self.numbers:
            self.numbers[column.number], typed = self.table.read(column, gaps=True)
            if typed:
                self._apply(column, typed)
        return self.numbers[column.number]

    def _apply(self, column: Column, typed: str) -> None:
        """What was typed after each number: a unit, or a prefix to the heading's."""
        quantity = self.units[column.number].quantity
        if quantity in ("time", "width"):
            self.units[column.number] = Unit(quantity, seconds_in(typed))
        elif unit := parse_unit(typed):
            self.units[column.number] = unit
        elif factor := 1e6 if typed == "M" else PREFIXES.get(typed.casefold()):
            self.numbers[column.number] = self.numbers[column.number] * factor
        elif quantity in ELECTRICAL:
            self.units[column.number] = Unit(quantity)

    def beside(self, column: Column, role: str, best: str = "") -> Column | None:
        """The nearest such column to the left, as in x, y, x, y; or else the first. Those whose
        names mention ``best`` come before all others."""
        found = [other for other in self.by_role.get(role, []) if other is not column]
        found = [other for other in found if mentions(other.name, best)] or found
        left = [other for other in found if other.number < column.number]
        return left[-1] if left else found[0] if found else None


def assign(table: Sheet) -> Roles:
    roles = Roles(table)
    for column in table.columns:
        unit, above = heading(column.name), heading(column.group)
        if unit.quantity in (None, "group", above.quantity) and above.quantity in ELECTRICAL:
            unit = above if unit.scale is None else unit
        roles.units[column.number] = unit
    names = {column.name.lower() for column in table.columns}
    several = sum(column.numeric for column in table.columns) > 1
    for column in table.columns:
        role = roles.units[column.number].quantity
        if not column.numeric and is_stamp(column.cells[0]):
            role = "stamp"
        elif not column.numeric:
            marked = signs_of(column) is not None
            kept = role == "group" or (role == "light" and marked)
            role = role if kept else "direction" if marked else "other"
        elif role in ("group", "count", "direction", "light"):
            role = _tally(roles.values(column), role, several)
            if mentions(column.name, "samples?") and (roles.values(column) % 1 > 0).any():
                role = None  # a specimen, and no sample's number
            roles.units[column.number] = Unit(role)
        elif role is None and column.name.lower() == "x" and "y" in names:
            role = "count"  # as a plot digitiser writes it
        elif role is None and several and column is not table.columns[-1]:
            role = _role_by_values(roles, column)
        roles.by_role.setdefault(role, []).append(column)
    return roles


def _tally(values: Array, role: str, several: bool) -> str | None:
    """A column called "Cycle 1", "Pulse" or "Light" may count things, or hold the reads."""
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if role == "direction" or not len(steps):
        return role if len(np.unique(values)) <= 3 else None
    if role == "count":
        return role if several else None
    if role == "light":
        return role if np.mean(np.abs(values) <= 0.02 * np.abs(values).max()) > 0.2 else None
    if (values % 1).any() or not several:
        return None
    if np.mean(steps == 0) >= 0.45:
        return role
    return "count" if values.min() <= 1 and ((steps > 0).all() or (steps < 0).all()) else None


def _role_by_values(roles: Roles, column: Column) -> str | None:
    """For a column whose heading says nothing. Reads are never perfectly regular, but pulse
    numbers, times and swept voltages are."""
    values, last = roles.values(column), roles.table.columns[-1]
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if len(values) < 3 or not steps.any():
        return None
    if not (values % 1).any() and values.min() in (0, 1):
        if (steps == 0).mean() > 0.5 and (steps >= 0).all():
            return "group"
        for way in values, values[::-1]:
            rising = np.diff(way) > 0
            if way[0] <= 1 and (rising | (way[1:] <= 1)).all() and rising.mean() > 0.5:
                return "count"
    if not last.numeric or _regular(np.diff(reads := roles.values(last))):
        return None
    if column.name and roles.units[last.number].quantity not in ELECTRICAL:
        return None
    if len(np.unique(values)) <= 3 and values.min() < 0 < values.max():
        return None if column.name else "voltage"
    if (steps > 0).all() and values[0] > -1 and not direction(column.name):
        if _regular(steps):
            return "time" if (values % 1).any() or column.name else "count"
        # Uneven pulse numbers have nothing to do with the range of the reads.
        apart = np.abs([np.nanmin(reads), np.nanmax(reads)] - values[[0, -1]]).max()
        stated = direction(PurePath(roles.table.name).name)  # so the columns are no up and down
        far = not 0.02 < np.nanmax(np.abs(reads)) / values[-1] < 50
        first = column is roles.table.columns[0] and (values[0] <= 1 or stated or far)
        if first and 5 <= values[-1] < 4 * apart:
            return "count"
    return "voltage" if _regular(steps) and not column.name else None


def _regular(steps: Array) -> bool:
    known = np.abs(steps[~np.isnan(steps)])
    size = np.median(known) if len(known) else 0
    return bool(size > 0 and np.mean(np.isclose(np.abs(steps), size, rtol=0.01, atol=0)) > 0.9)


def chosen(roles: Roles, keys: tuple[str, ...]) -> list[Column]:
    """The columns of reads: those of ``--columns``, or else of the most direct quantity."""
    table = roles.table
    if keys:
        given = [column for key in keys for column in _columns(table, key)]
        helpers = [column for role in BESIDE for column in roles.by_role.get(role, [])]
        return [column for column in given if all(column is not c for c in helpers)] or given
    unnamed = roles.by_role.get(None, [])
    found = next((roles.by_role[role] for role in ELECTRICAL if role in roles.by_role), unnamed)
    if found is not unnamed:
        found = [column for column in found if not mentions(column.name, "igs?|gate")] or found
        stems = {_stem(column) for column in found}
        alike = [column for column in unnamed if direction(column.name) or _stem(column) in stems]
        found = sorted(found + alike, key=lambda column: column.number)
    if not found:
        raise SynloomError(
            f"{table.name} has no column of conductance, resistance or current: "
            "name the reads with --columns"
        )
    marked = [column for column in found if direction(column.name) or not _stem(column)]
    stems = {_stem(column) for column in found}
    if len(stems) > 1 and len(marked) < len(found) and not all(state(c.name) for c in found):
        names = ", ".join(column.name or str(column.number) for column in found[:12])
        raise SynloomError(f"{table.name}: any of {names} could be the reads: use --columns")
    return found


def _columns(table: Sheet, key: str) -> list[Column]:
    if span := re.fullmatch(r"(\d+)-(\d+)", key):
        return [c for c in table.columns if int(span[1]) <= c.number <= int(span[2])] or [
            table.find(key)
        ]
    return [table.find(key)]


def _stem(column: Column) -> tuple[str, ...]:
    """What the names of repeated measurements share."""
    return tuple(
        w for w in words(column.name) if len(w) > 1 and not re.fullmatch(f"{UP}|{DOWN}", w)
    )


def signs_of(column: Column) -> Array | None:
    """+1 or −1 for each row of a column of words such as LTP and LTD, or LRS and HRS."""
    kinds = set(column.cells)
    if len(kinds) > 20:
        return None
    signs = {
        cell: direction(cell) or state(cell) or MARKS.get(cell.strip().lower(), 0) for cell in kinds
    }
    return np.array([signs[cell] for cell in column.cells]) if any(signs.values()) else None
