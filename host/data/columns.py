"""Finding the table in a grid: its titles, its header and its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .cells import decimal_mark, parse, tidy
from .grid import COMMENT, Grid, read_grid, spread
from .header import Body, column_names, plain_name
from .rows import Rows

SAMPLE_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class Column:
    """``number`` counts from 1. ``group`` is a heading above the name, if there is one."""

    number: int
    name: str
    group: str
    rows: Rows
    numeric: bool

    @property
    def title(self) -> str:
        return f'column "{self.name}"' if self.name else f"column {self.number}"

    @property
    def text(self) -> pa.ChunkedArray:
        return self.rows.column(self.number - 1)

    @cached_property
    def cells(self) -> Sequence[str]:
        """As Python's strings, which take ten times the room of ``text``."""
        return tuple(self.text.fill_null("").to_pylist())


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
        text = column.text
        values, unit = parse(text, self.decimal)
        lost = np.flatnonzero(np.isnan(values))
        last = np.flatnonzero(~np.isnan(values)).max(initial=-1) if len(lost) else -1
        for row in lost.tolist():
            cell = (text[row].as_py() or "").strip()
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


def read_table(
    path: Path, sheet: str | None = None, decimal: str | None = None, words: bool = False
) -> Sheet:
    return find_table(read_grid(path, sheet, decimal), words)


def find_table(grid: Grid, words: bool = False) -> Sheet:
    """With ``words``, it need have no numbers."""
    rows = Rows.of(grid.rows)
    sample = _sample(rows)
    body = Body.of(sample, grid.name, words)
    header, start = body.find_header(rows)
    kept, notes = np.arange(len(rows)) >= start, []
    if header is not None and body.numbers_in(rows[header]) > body.usual / 2:
        notes.append(f"{grid.place(header)} was read as the header.")
    marked = pc.match_substring_regex(rows.column(0), f"^{COMMENT.pattern}").fill_null(False)
    comments = np.flatnonzero(np.asarray(marked) & kept)
    comments = comments[[not body.holds_labelled(row) for row in rows[comments]]]
    kept[comments] = False
    if len(comments):
        others = f", as were {len(comments) - 1:,} more" if len(comments) > 1 else ""
        notes.append(f"{grid.place(comments[0])} is a comment and was left out{others}.")
    if kept.sum() > 2 and body.sums_up(rows[last := int(np.flatnonzero(kept)[-1])]):
        notes.append(f"{grid.place(last)} sums the table up and was left out.")
        kept[last] = False
    table = replace(grid, rows=(data := rows[kept]), lines=np.asarray(grid.lines)[kept])
    names, groups = column_names(replace(grid, rows=rows), header)
    found = zip_longest(names, groups, rows.columns, fillvalue="")
    columns = tuple(
        Column(i + 1, name, group, data, i in body.numeric)
        for i, (name, group, _) in enumerate(found)
        if i < len(rows.columns) and pc.max(pc.binary_length(data.column(i))).as_py()
    )
    titles = tuple(tidy(" ".join(row)) for row in rows[: start if header is None else header])
    return Sheet(table, columns, titles, find_decimal(table), tuple(notes))


def find_decimal(grid: Grid) -> str:
    """The decimal mark that was given, or else the one that the numbers show."""
    if grid.decimal:
        return grid.decimal
    rows = Rows.of(grid.rows)
    rows = replace(rows, columns=rows.columns[:200])
    some = spread(rows, min(2000, 5 * SAMPLE_CELLS // max(len(rows.columns), 1)))
    columns = [some.column(i).drop_null().to_pylist() for i in range(len(rows.columns))]
    if not grid.separator:  # A workbook's numbers were never text, and show no mark.
        columns = [[cell for cell in cells if "," in cell] for cells in columns]
    mark, example = decimal_mark(columns, "," if grid.separator == ";" else ".")
    if mark is None:
        raise SynloomError(
            f"{grid.name}: the mark in {example} could be for decimals or thousands: "
            "give the decimal mark (--decimal, or data.decimal)"
        )
    return mark


def _sample(rows: Rows) -> list[tuple[str, ...]]:
    return list(spread(rows, max(8, SAMPLE_CELLS // len(rows.columns))))
