"""Rows of text cells, held by column in Arrow arrays: a cell costs its text and four bytes."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array

MAX_CELLS = 1 << 26
MAX_ROWS = 10_000_000
MAX_COLUMNS = 1 << 16
WIDE = 1 << 14
"""So many columns cost as much room as half of the cells."""
BLOCK_BYTES = 1 << 24
LONGEST_CELL = 1 << 17


def check_size(name: str, cells: int, rows: int = 0, columns: int = 0) -> None:
    limits = (
        ("cells", cells, MAX_CELLS // 2 if columns > WIDE else MAX_CELLS),
        ("rows", rows, MAX_ROWS),
        ("columns", columns, MAX_COLUMNS),
    )
    for what, count, limit in limits:
        if count > limit:
            raise SynloomError(f"{name} has over {limit:,} {what}: use a part of it")


@dataclass(frozen=True, eq=False)
class Rows(Sequence[tuple[str, ...]]):
    """The rows of ``columns`` that ``places`` picks. Past a short row's end, cells are null."""

    columns: Sequence[pa.ChunkedArray]
    places: Array

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]]) -> "Rows":
        if isinstance(rows, Rows):
            return rows
        columns = [pa.chunked_array([cells], pa.string()) for cells in zip_longest(*rows)]
        return cls(columns, np.arange(len(rows)))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, key: Any) -> Any:
        """A row, or the ``Rows`` that a slice or an array picks."""
        if isinstance(key, int | np.integer):
            place = int(self.places[key])
            return _present(column[place].as_py() for column in self.columns)
        return replace(self, places=self.places[key])

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        step = max(50, 20_000 // max(len(self.columns), 1))
        for start in range(0, len(self), step):
            part = self[start : start + step]
            cells = (part.column(i).to_pylist() for i in range(len(self.columns)))
            yield from map(_present, zip(*cells, strict=True))

    def column(self, index: int) -> pa.ChunkedArray:
        if self._adjoin:
            return self.columns[index].slice(self.places[0], len(self.places))
        return self.columns[index].take(self._indices)

    @cached_property
    def _adjoin(self) -> bool:
        return bool(len(self.places) and (np.diff(self.places) == 1).all())

    @cached_property
    def _indices(self) -> pa.Array:
        return pa.array(np.ascontiguousarray(self.places))

    def filled(self) -> Array:
        """Which rows hold any text."""
        filled = np.zeros(len(self), bool)
        for index in range(len(self.columns)):
            if filled.all():
                break
            filled |= lengths(self.column(index)) > 0
        return filled

    def trimmed(self) -> Self:
        """In place, so that no second copy of a large table is ever held."""
        columns: Any = self.columns
        for index, column in enumerate(columns):
            columns[index] = pc.utf8_trim_whitespace(column)
        return self


def lengths(text: pa.ChunkedArray) -> Array:
    return np.asarray(pc.binary_length(text).fill_null(0))


def _present(cells: Any) -> tuple[str, ...]:
    return tuple(cell for cell in cells if cell is not None)


def split_rows(name: str, content: bytes, separator: str, width: int) -> tuple[Rows, Array]:
    """UTF-8 text's rows that are not blank, and their lines. Most have ``width`` cells.

    The text ends in a line feed, and has no other kind of line end.
    """
    count = content.count(b"\n")
    check_size(name, count + content.count(separator.encode()), count, width)
    odd: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = list(map(str, range(width)))
    block = max(BLOCK_BYTES, width << 11)  # Each block costs much for each column.
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=block, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
        others = [next(csv.reader(io.StringIO(text), delimiter=separator)) for text in odd.values()]
    except (pa.ArrowInvalid, csv.Error):
        raise SynloomError(f"{name}: a row never ends: close its quotation mark") from None
    rows = _merged(name, columns, others, list(odd))
    lines = np.arange(1, len(rows) + 1, dtype=np.int32)
    if len(rows) != count:
        lines += _breaks(name, rows, separator)
    if b" " in content or (separator != "\t" and b"\t" in content) or not content.isascii():
        del columns
        rows = rows.trimmed()
    filled = rows.filled()
    return rows[filled], lines[filled]


def _merged(name: str, columns: list[Any], others: list[list[str]], at: list[int]) -> Rows:
    """The parser's rows, with those of other lengths back in their places."""
    usual = len(columns[0])
    width = max(len(columns), *map(len, others), 0)
    check_size(name, (usual + len(others)) * width, columns=width)
    places = np.insert(
        np.arange(usual, dtype=np.int32),
        np.array(at, int) - np.arange(len(at)),
        usual + np.arange(len(at)),
    )
    if others:
        absent = [pa.chunked_array([pa.nulls(n, pa.string())]) for n in (usual, len(others))]
        columns = [
            pa.chunked_array([*(top or absent[0]).chunks, *(rest or absent[1]).chunks], pa.string())
            for top, rest in zip_longest(columns, Rows.of(others).columns)
        ]
    return Rows(columns, places)


def _breaks(name: str, rows: Rows, separator: str) -> Array:
    """The line ends inside quoted cells above each row. A cell that holds rows is a lost quote."""
    breaks = np.zeros(len(rows), np.int32)
    for index in range(len(rows.columns)):
        text = rows.column(index).fill_null("")
        inside = np.asarray(pc.count_substring(text, "\n"))
        breaks += inside
        for row in np.flatnonzero(inside).tolist():
            cell = text[row].as_py()
            marks = [line.count(separator) for line in cell.split("\n")[1:]]
            if len(cell) > LONGEST_CELL or 0 < len(rows.columns) - 1 <= max(marks):
                line = row + 1 + breaks[:row].sum()
                raise SynloomError(
                    f"{name}, line {line}: a cell runs into later rows: close its quotation mark"
                )
    return np.cumsum(breaks, dtype=np.int32) - breaks
