"""From a table to its series of reads, with the pulse numbers and voltages beside them."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ..data.columns import Column, Sheet
from ..data.grid import Grid
from .options import FitOptions
from .units import (
    DOWN,
    ELECTRICAL,
    UP,
    Conversion,
    Unit,
    conversion,
    direction,
    heading,
    mentions,
    parse_unit,
    words,
)

ON, OFF = "lrs|[gri]?on", "hrs|[gri]?off"
MARKS = {"+": 1, "p": 1, "-": -1, "d": -1}
OVERFLOW = 1e30
"""Source meters write 9.9e37 for a read that is out of range."""


@dataclass(frozen=True)
class Series:
    """One column of reads as conductances, without its empty cells.

    The other arrays have a value for each read: its row in ``grid``, and where the table has
    them the pulse number, the pulse's voltage and sign, and the cycle or device.
    """

    grid: Grid
    name: str
    title: str
    values: Array
    siemens: bool
    rows: Array
    counts: Array | None = None
    volts: Array | None = None
    signs: Array | None = None
    groups: Array | None = None
    group_name: str = ""
    current: bool = False

    @property
    def place(self) -> str:
        return f"{self.grid.name}, {self.title}"

    def line(self, read: int) -> str:
        return self.grid.place(int(self.rows[read]))

    def only(self, kept: Array) -> "Series":
        arrays = {k: v[kept] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]


@dataclass
class _Roles:
    table: Sheet
    units: dict[int, Unit] = field(default_factory=dict)
    by_role: dict[str | None, list[Column]] = field(default_factory=dict)
    numbers: dict[int, Array] = field(default_factory=dict)

    def values(self, column: Column) -> Array:
        if column.number not in self.numbers:
            self.numbers[column.number], typed = self.table.read(column, gaps=True)
            if typed and (unit := parse_unit(typed)):
                self.units[column.number] = unit
        return self.numbers[column.number]

    def beside(self, column: Column, role: str) -> Column | None:
        """The nearest such column to the left, as in x, y, x, y; or else the only one."""
        found = [other for other in self.by_role.get(role, []) if other is not column]
        left = [other for other in found if other.number < column.number]
        return left[-1] if left else found[0] if found else None


def read_series(table: Sheet, options: FitOptions, notes: list[str]) -> list[Series]:
    roles = _assign(table)
    columns = _chosen(roles, options)
    notes += table.notes
    found, said = [], []
    for column in columns:
        series, convert = _series(roles, column, options, notes)
        found.append(series)
        said.append(str(convert))
    shown = " and ".join(column.title for column in columns)
    if len(columns) > 3:
        shown = f"{len(columns)} columns, {columns[0].title[7:]} to {columns[-1].title[7:]}"
    notes.append(f"{table.name}: read {shown}: {'; '.join(dict.fromkeys(said))}.")
    if counter := roles.beside(columns[0], "count"):
        notes.append(f"{table.name}: pulse numbers from {counter.title}.")
    if unused := [
        column.title
        for role in (None, "other", "time", *ELECTRICAL)
        for column in roles.by_role.get(role, [])
        if all(column is not used for used in columns)
    ]:
        notes.append(f"{table.name}: not used: {', '.join(unused[:8])}.")
    return found


def _assign(table: Sheet) -> _Roles:
    roles = _Roles(table)
    for column in table.columns:
        unit, above = heading(column.name), heading(column.group)
        if unit.quantity in (None, "group", above.quantity) and above.quantity in ELECTRICAL:
            unit = above if unit.scale is None else unit
        roles.units[column.number] = unit
    several = sum(column.numeric for column in table.columns) > 1
    for column in table.columns:
        role = roles.units[column.number].quantity
        if not column.numeric:
            role = "direction" if _signs(column) is not None else _text_role(role)
        elif role in ("group", "count", "direction") and not _is_tally(roles.values(column), role):
            role = None
            roles.units[column.number] = Unit()
        elif role is None and several and column is not table.columns[-1]:
            role = _role_by_values(roles, column)
        roles.by_role.setdefault(role, []).append(column)
    return roles


def _text_role(role: str | None) -> str:
    return "group" if role == "group" else "other"


def _is_tally(values: Array, role: str) -> bool:
    """Whether a column called "Cycle 1" or "Pulse" counts things, and does not hold reads."""
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if role == "direction" or not len(steps):
        return len(np.unique(values)) <= 3
    return not (values % 1).any() and bool(
        np.mean(steps == 0 if role == "group" else steps >= 0) > 0.5
    )


def _role_by_values(roles: _Roles, column: Column) -> str | None:
    """Reads are never perfectly regular, but pulse numbers, times and swept voltages are."""
    values, last = roles.values(column), roles.table.columns[-1]
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if len(values) < 3 or not steps.any():
        return None
    if not (values % 1).any() and values.min() in (0, 1) and values[0] in (0, 1):
        if (steps == 0).mean() > 0.5 and (steps >= 0).all():
            return "group"
        if ((steps > 0) | (values[1:] <= 1)).all() and (steps > 0).mean() > 0.5:
            return "count"
    if (
        column.name
        or not _regular(steps)
        or (last.numeric and _regular(np.diff(roles.values(last))))
    ):
        return None
    if (steps > 0).all() and values[0] >= 0:
        return "time" if (values % 1).any() else "count"
    return "voltage"


def _regular(steps: Array) -> bool:
    size = np.nanmedian(np.abs(steps))
    return bool(size > 0 and np.mean(np.isclose(np.abs(steps), size, rtol=0.01, atol=0)) > 0.9)


def _chosen(roles: _Roles, options: FitOptions) -> list[Column]:
    table = roles.table
    if options.columns:
        given = [column for key in options.columns for column in _columns(table, key)]
        helpers = [c for r in ("count", "voltage", "time") for c in roles.by_role.get(r, [])]
        return [column for column in given if all(column is not c for c in helpers)] or given
    unnamed = roles.by_role.get(None, [])
    found = next((roles.by_role[role] for role in ELECTRICAL if role in roles.by_role), unnamed)
    if found is not unnamed:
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
    if len(stems) > 1 and len(marked) < len(found) and not _named_states(found):
        names = ", ".join(column.name or str(column.number) for column in found[:12])
        raise SynloomError(f"{table.name}: any of {names} could be the reads: use --columns")
    return found


def _named_states(columns: list[Column]) -> bool:
    return all(mentions(column.name, f"{ON}|{OFF}") for column in columns)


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


def _signs(column: Column) -> Array | None:
    """+1 or −1 for each row of a column of words such as LTP and LTD, or LRS and HRS."""
    kinds = set(column.cells)
    if len(kinds) > 20:
        return None
    signs = {
        cell: direction(cell)
        or mentions(cell, ON) - mentions(cell, OFF)
        or MARKS.get(cell.strip().lower(), 0)
        for cell in kinds
    }
    return np.array([signs[cell] for cell in column.cells]) if any(signs.values()) else None


def _series(
    roles: _Roles, column: Column, options: FitOptions, notes: list[str]
) -> tuple[Series, Conversion]:
    table, values = roles.table, roles.values(column)
    place = f"{table.name}, {column.title}"
    if all(cell == str(row + (column.cells[0] == "1")) for row, cell in enumerate(column.cells)):
        raise SynloomError(f"{place} only counts the rows: add the reads beside it")
    beside: dict[str, Array] = {}
    if counter := roles.beside(column, "count"):
        beside["counts"] = roles.values(counter)
    if group := roles.beside(column, "group"):
        beside["groups"] = np.unique(np.array(group.cells), return_inverse=True)[1]
    if marks := roles.beside(column, "direction"):
        signs = np.sign(np.nan_to_num(roles.values(marks))) if marks.numeric else _signs(marks)
        if signs is not None and signs.min() < 0 < signs.max():
            beside["signs"] = signs
    unit, volts = _unit(roles, column), options.read_voltage
    for source in roles.by_role.get("voltage", []):
        applied = roles.values(source) * (roles.units[source.number].scale or 1)
        written = mentions(source.name, r"pulse|write|gate|v?gs?|vp|prog\w*|amplitude")
        if np.nanmax(applied) - np.nanmin(applied) > 0.02 * np.nanmax(np.abs(applied)):
            if "volts" not in beside or source is roles.beside(column, "voltage"):
                beside["volts"] = applied
        elif unit.quantity == "current" and volts is None and not written and options.unit is None:
            volts = float(np.nanmedian(applied)) or None
            notes.append(f"{table.name}: the read voltage is from {source.title}.")
    convert = conversion(unit, options.unit, volts, place)
    kept = np.abs(values) < OVERFLOW
    if lost := int((np.abs(values) >= OVERFLOW).sum()):
        notes.append(f"{place}: {lost} overflowed reads were left out.")
    rows = np.flatnonzero(kept)
    if len(rows) < 2:
        raise SynloomError(f"{place} has fewer than 2 reads: for a ramp in each row, --transpose")
    if holes := int(np.isnan(values[rows[0] : rows[-1]]).sum()):
        notes.append(f"{place}: {holes} empty cells between the reads were skipped.")
    for array in beside.values():
        if (blank := np.isnan(array[rows])).any():
            row = rows[blank.argmax()]
            raise SynloomError(
                f"{table.grid.place(row)}: a cell beside {column.title} is empty: "
                "fill it in or delete the row"
            )
    series = Series(
        table.grid,
        f"{column.group} {column.name}".strip(),
        column.title,
        convert(values[rows], place),
        convert.siemens,
        rows,
        group_name=group.name if group else "",
        current=convert.unit.quantity == "current",
        **{key: array[rows] for key, array in beside.items()},
    )
    return series, convert


def _unit(roles: _Roles, column: Column) -> Unit:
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
