"""Finding the table in a grid: its titles, its header and its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from statistics import median

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .cells import decimal_mark, is_number, parse, tidy
from .grid import COMMENT, Grid, check_size, read_grid, spread

UNIT_CELL = re.compile(r"[(\[].*[)\]]|-|#|%|a\.?u\.?|[pnuμmckM°]?([SAVΩsmgC]|[Oo]hms?|Hz)")
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
LOST_VALUE = re.compile(r"n/?a|nan|[-+]?inf(inity)?|#\w[\w/]*[!?]?|.*\d[.,]\d+(e[-+]?\d+)?", re.I)
MAX_PREAMBLE = 2000


@dataclass(frozen=True)
class Column:
    """``number`` counts from 1. ``group`` is a heading above the name, if there is one."""

    number: int
    name: str
    group: str
    cells: Sequence[str]
    numeric: bool

    @property
    def title(self) -> str:
        return f'column "{self.name}"' if self.name else f"column {self.number}"


@dataclass(frozen=True)
class Sheet:
    """Columns of equal length, whose cells are the rows of ``grid``."""

    grid: Grid
    columns: tuple[Column, ...]
    titles: tuple[str, ...]
    decimal: str
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.grid.name

    def find(self, key: str) -> Column:
        """A column by its name, with or without the unit, or by its number."""
        wanted = plain_name(key)
        for found in (
            [column for column in self.columns if plain_name(column.name) == wanted],
            [column for column in self.columns if str(column.number) == wanted],
            [c for c in self.columns if plain_name(re.split(r"[(\[]", c.name)[0]) == wanted],
        ):
            if len(found) == 1:
                return found[0]
            if found:
                raise SynloomError(f"{self.name} has several columns {key}: give its number")
        known = ", ".join(column.name or str(column.number) for column in self.columns[:20])
        raise SynloomError(f"{self.name} has no column {key}: choose from {known}")

    def read(self, column: Column, gaps: bool = False) -> tuple[Array, str]:
        """A column's numbers, and any unit typed beside them. Empty ``gaps`` become NaN."""
        values, unit = parse(column.cells, self.decimal)
        lost = np.flatnonzero(np.isnan(values))
        last = np.flatnonzero(~np.isnan(values)).max(initial=-1)
        for row in lost.tolist():
            cell = column.cells[row].strip()
            padding = not cell or (row > last and cell.lower() in ("nan", "--"))
            if not (gaps and padding):
                fault = f'holds "{cell[:40]}", which is not a number' if cell else "is empty"
                raise SynloomError(
                    f"{self.grid.place(row)}: {column.title} {fault}: "
                    f"{'correct it' if cell else 'fill it in'} or delete the row"
                )
        return values, unit

    def numbers(self, column: Column, gaps: bool = False) -> Array:
        return self.read(column, gaps)[0]


def plain_name(name: str) -> str:
    """A name without its case, spacing and punctuation between words."""
    return re.sub(r"[\s_-]+", "", tidy(name)).casefold()


def read_table(path: Path, sheet: str | None = None, decimal: str | None = None) -> Sheet:
    return find_table(read_grid(path, sheet, decimal))


def find_table(grid: Grid) -> Sheet:
    numeric, usual = _numeric_columns(grid)
    header, start = _header(grid.rows, numeric, usual)
    kept = [i for i in range(start, len(grid.rows)) if not COMMENT.match(grid.rows[i][0])]
    notes = []
    if len(kept) > 2 and SUMMARY.fullmatch(next(filter(str.strip, grid.rows[kept[-1]])).strip()):
        notes.append(f"{grid.place(kept.pop())} sums the table up and was left out.")
    rows, lines = [grid.rows[i] for i in kept], [grid.lines[i] for i in kept]
    width = max(map(len, rows), default=0)
    check_size(grid.name, len(rows) * width)
    rows = [row if len(row) == width else (*row, *[""] * (width - len(row))) for row in rows]
    by_column = (tuple(map(itemgetter(i), rows)) for i in range(width))
    names, groups = _names(grid, header)
    columns = tuple(
        Column(i + 1, name, group, cells, i in numeric)
        for i, (cells, name, group) in enumerate(
            zip_longest(by_column, names, groups, fillvalue="")
        )
        if any(map(str.strip, cells))
    )
    body = Grid(grid.name, rows, lines, grid.separator, grid.decimal, grid.across)
    titles = tuple(tidy(" ".join(row)) for row in grid.rows[: start if header is None else header])
    return Sheet(body, columns, titles, find_decimal(body), tuple(notes))


def find_decimal(grid: Grid) -> str:
    """The decimal mark that was given, or else the one that the numbers show."""
    if grid.decimal:
        return grid.decimal
    commas = [cell for row in spread(grid.rows, 2000) for cell in row[:200] if "," in cell]
    if not commas:
        return "."
    mark = decimal_mark(commas) or decimal_mark(c for r in spread(grid.rows) for c in r[:200])
    if mark is None and grid.separator != ";":
        raise SynloomError(
            f"{grid.name}: the comma in {next(filter(is_number, commas))} could mark decimals or "
            "thousands: give the decimal mark (--decimal, or data.decimal)"
        )
    return mark or ","


def _numeric_columns(grid: Grid) -> tuple[set[int], float]:
    """The columns that hold mostly numbers, and how many of them a usual row fills."""
    sample = spread(grid.rows, max(20, 20_000 // len(grid.rows[-1])) if len(grid.rows) > 50 else 50)
    flags = [[is_number(cell) if cell.strip() else None for cell in row] for row in sample]
    flags = [row for row in flags if any(row)]
    if not flags:
        raise SynloomError(f"{grid.name} has no numbers: give a table with a value in each row")
    numeric = {
        i
        for i, column in enumerate(zip_longest(*flags))
        if column.count(True) > column.count(False)
    }
    return numeric, median(row.count(True) for row in flags)


def _header(
    rows: Sequence[Sequence[str]], numeric: set[int], usual: float
) -> tuple[int | None, int]:
    """The last row of the header, if there is one, and the first of the data."""

    def kinds(row: Sequence[str]) -> tuple[int, int]:
        cells = [row[i] for i in numeric if i < len(row) and row[i].strip()]
        values = sum(map(is_number, cells))
        return values, len(cells) - values

    first = 0
    for index, row in enumerate(rows[:MAX_PREAMBLE]):
        values, words = kinds(row)
        if values > usual / 2 and not words and not COMMENT.match(row[0]):
            first = index
            break
    if _counts_columns(rows[first]) and not _counts_columns(rows[min(first + 1, len(rows) - 1)]):
        return first, first + 1
    # Rows with a damaged value are data, to be reported, and never a header.
    start = first
    for above in reversed(range(first)):
        values, words = kinds(rows[above])
        lost = words == 1 and any(LOST_VALUE.fullmatch(tidy(cell)) for cell in rows[above])
        if _counts_columns(rows[above]) or (words > values and words >= usual / 2 and not lost):
            lone = len(numeric) > 1 and sum(map(bool, rows[above])) == 1
            return (None if lone else above), start
        if COMMENT.match(rows[above][0]) or not (values or (lost and usual == 1)):
            continue
        start = above
    # With no header, "key, value" lines above the data are titles.
    while start < first and rows[start][0].strip() and not is_number(rows[start][0]):
        key = tidy(rows[start][0])
        if LOST_VALUE.fullmatch(key) or key[-1].isdigit() or 0 not in numeric:
            break
        start += 1
    return None, start


def _counts_columns(row: Sequence[str]) -> bool:
    """Whether a row names its columns 0, 1, 2 … or 1, 2, 3 …"""
    numbers = [cell.strip() for cell in row if is_number(cell)]
    counts = ([str(i + base) for i in range(len(numbers))] for base in (0, 1))
    return len(numbers) >= 3 and numbers in counts


def _names(grid: Grid, header: int | None) -> tuple[list[str], list[str]]:
    """Each column's name, with the unit from a row of units, and the heading above it."""
    if header is None:
        return [], []

    def row(index: int) -> list[str]:
        return [tidy(COMMENT.sub("", cell, count=1)) for cell in grid.rows[index]]

    def adjoins(index: int) -> bool:
        return index > 0 and grid.lines[index - 1] + 1 == grid.lines[index]

    names = row(header)
    if adjoins(header) and all(UNIT_CELL.fullmatch(cell) for cell in names if cell):
        header -= 1
        names = [
            f"{name} ({unit.strip('()[]')})".strip() if unit.strip("-") else name
            for name, unit in zip_longest(row(header), names, fillvalue="")
        ]
    groups = row(header - 1) if adjoins(header) else []
    if not any(groups[1:]):
        return names, []
    groups += [""] * (len(names) - len(groups))
    for i in range(1, len(groups)):  # a merged heading is saved in its first cell only
        groups[i] = groups[i] or groups[i - 1]
    return names, groups
