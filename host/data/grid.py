"""The one reader of CSV, TSV, text and xlsx files: rows of cells, with their line numbers."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Self, TypeVar

from ...sim_models.errors import SynloomError
from ..support.files import check_unpacked_size, read_text
from .cells import is_number

MAX_BYTES = 1 << 28
MAX_CELLS = 1 << 26
WORKBOOKS = (".xlsx", ".xlsm")
COMMENT = re.compile(r"\s*(```|[#%] )")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Grid:
    """A file's rows that are not blank, as ragged lists of text."""

    name: str
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    separator: str = ""
    decimal: str | None = None
    """The decimal mark, where the caller or the separator settles it."""
    across: bool = False
    """Whether the rows were the file's columns."""

    def place(self, row: int) -> str:
        return f"{self.name}, {'column' if self.across else 'line'} {self.lines[row]}"

    def transposed(self) -> Self:
        """Columns as rows. Titles, which are lone cells above the first longer row, are left."""
        first = next((i for i, row in enumerate(self.rows) if len(row) > 1 and any(row[2:])), 0)
        check_size(self.name, len(self.rows) * max(map(len, self.rows)))
        rows, lines = filled_rows(enumerate(zip_longest(*self.rows[first:], fillvalue=""), 1))
        return replace(self, rows=rows, lines=lines, across=not self.across)


def read_grid(path: Path, sheet: str | None = None, decimal: str | None = None) -> Grid:
    """``sheet`` is a workbook's, by name or by number from 1; ``decimal`` is "." or ","."""
    if not path.is_file():
        raise SynloomError(f"there is no file {path}: check its name")
    if path.stat().st_size > MAX_BYTES:
        raise SynloomError(f"{path} is over {MAX_BYTES >> 20} MB: use a part of it")
    if path.suffix.lower() in WORKBOOKS:
        grid = _read_workbook(path, sheet, decimal)
    elif sheet is not None:
        raise SynloomError(f"{path} is not a workbook and has no sheets: leave the sheet out")
    else:
        grid = _read_text(path, decimal)
    if not grid.rows:
        raise SynloomError(f"{grid.name} is empty: export it again")
    return grid


def spread(items: Sequence[Item], count: int = 200) -> Sequence[Item]:
    """About ``count`` items, evenly spaced."""
    return items[:: max(1, len(items) // count)]


def _read_text(path: Path, decimal: str | None) -> Grid:
    text = read_text(path)
    if "\0" in text[:4096].replace("\0,", ",").replace("\0\n", "\n").replace("\0\r", "\r"):
        raise SynloomError(f"{path} is not a text table: save it as CSV or .xlsx")
    lines = io.StringIO(text.replace("\0", ""), newline=None).readlines()
    if lines and (told := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        separator, lines[0] = told[1], ""
    else:
        separator = _separator(path, lines, decimal)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        if separator == " ":
            rows, numbers = filled_rows(enumerate(map(_words, lines), 1))
        else:
            rows, numbers = filled_rows((reader.line_num, row) for row in reader)
    except csv.Error:
        raise SynloomError(
            f"{path}, line {reader.line_num}: a cell is too long: close its quotation mark"
        ) from None
    return Grid(str(path), rows, numbers, separator, decimal)


def filled_rows(
    numbered: Iterable[tuple[int, Sequence[str]]],
) -> tuple[list[Sequence[str]], list[int]]:
    rows: list[Sequence[str]] = []
    lines = []
    for line, row in numbered:
        if "".join(row).strip():
            rows.append(tuple(row))  # unlike lists, these leave the garbage collector's sight
            lines.append(line)
    return rows, lines


def _words(line: str) -> list[str]:
    """Cells between spaces. In a header, a unit or a word like "number" stays with its name."""
    if line.lstrip()[:1] in "0123456789-+.":
        return line.split()
    line = COMMENT.sub("", line, count=1) if not any(map(is_number, line.split())) else line
    cell = r'"[^"]*"|\S+(?: (?:[(\[][^)\]]*[)\]]|#|(?:number|no\.?|count|voltage|current)\b))*'
    return [word.strip('"') for word in re.findall(cell, line, re.IGNORECASE)]


def _separator(path: Path, lines: list[str], decimal: str | None) -> str:
    """The separator that brings out the most numbers."""
    sample = [line[:2000].strip("\n ") for line in spread(lines, 60)]

    def numbers(separator: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=separator), []) for line in sample]
        if separator == " ":
            rows = [row for row in rows if not re.search(r"[;\t]|,(?!\d)", " ".join(row))]
        found = sum(is_number(cell) for row in rows for cell in row)
        return found, 0 if found or separator == " " else sum(map(len, rows))

    best = max("\t;,| ", key=numbers)
    return ";" if best == "," and _one_column(path, lines, decimal) else best


def _one_column(path: Path, lines: list[str], decimal: str | None) -> bool:
    """Whether lines like 1,25 are one number each, and not two."""
    filled = [line.strip() for line in lines[:2000] if line.strip()]
    found = [re.fullmatch(r"([-+−]?\d+)(?:,(\d+(?:[eE][-+]?\d+)?))?", line) for line in filled]
    pairs = [match for match in found if match]
    if 2 * len(pairs) <= len(filled):
        return False
    if decimal:
        return decimal == ","
    first = found.index(pairs[0])
    if any(re.match(r"0\d", pair[2] or "") for pair in pairs):
        return True
    if len({pair[1] for pair in pairs}) == len(pairs) and first == 0:
        steps = {int(b[1]) - int(a[1]) for a, b in pairwise(pairs)}
        if len(steps) == 1:
            return False
    if first:
        return len(next(csv.reader([filled[first - 1]]))) == 1
    raise SynloomError(
        f"{path}: {filled[0]} could be one number or two: add a header row, or give the "
        "decimal mark (--decimal, or data.decimal)"
    )


def _read_workbook(path: Path, sheet: str | None, decimal: str | None) -> Grid:
    import openpyxl

    try:
        check_unpacked_size(path, 1)
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            pages = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            grids = {}
            for number, page in enumerate(pages, 1):
                if sheet is None or sheet.casefold() in (page.title.casefold(), str(number)):
                    page.reset_dimensions()  # some programs write them wrongly
                    name = f"{path}, sheet {page.title}" if len(pages) > 1 else str(path)
                    rows, lines = filled_rows(_cells(name, page.iter_rows(values_only=True)))
                    grids[page.title] = Grid(name, rows, lines, decimal=decimal)
    except SynloomError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, EOFError, OSError):
        raise SynloomError(f"{path} is damaged or not a workbook: save it again as .xlsx") from None
    if not grids:
        titles = ", ".join(page.title for page in pages)
        raise SynloomError(f"{path} has no sheet {sheet}: choose one of {titles}")
    if sheet in grids:
        return grids[sheet]
    counts = {
        title: sum(is_number(cell) for row in spread(grid.rows) for cell in row[:50])
        for title, grid in grids.items()
    }
    full = [title for title, count in counts.items() if count >= 6]
    if len(full) > 1:
        raise SynloomError(
            f"{path} has numbers on the sheets {', '.join(full)}: "
            "choose with --sheet, or data.sheet"
        )
    return grids[max(counts, key=counts.__getitem__)]


def _cells(name: str, rows: Iterable[Sequence[object]]) -> Iterator[tuple[int, list[str]]]:
    count = 0
    for line, row in enumerate(rows, 1):
        count += len(row) + 1
        check_size(name, count)
        yield line, ["" if value is None else str(value) for value in row]


def check_size(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise SynloomError(f"{name} has over {MAX_CELLS:,} cells: use a part of it")
