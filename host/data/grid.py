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
from statistics import mode
from typing import Any, Self, TypeVar, cast

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ..support.files import check_unpacked_size, read_text
from .cells import is_number
from .rows import Rows, check_size, split_rows

MAX_BYTES = 1 << 28
MAX_PREAMBLE = 2000
WORKBOOKS = (".xlsx", ".xlsm")
COMMENT = re.compile(r"\s*(```|[#%] )")
BETWEEN_WORDS = "\x1f"
Items = TypeVar("Items", bound=Sequence[Any])


@dataclass(frozen=True)
class Grid:
    """A file's rows that are not blank, as ragged lists of text."""

    name: str
    rows: Sequence[Sequence[str]]
    lines: Sequence[int] | Array
    separator: str = ""
    decimal: str | None = None
    """The decimal mark, where the caller or the separator settles it."""
    across: bool = False
    """Whether the rows were the file's columns."""

    def place(self, row: int) -> str:
        return f"{self.name}, {'column' if self.across else 'line'} {self.lines[row]}"

    def transposed(self) -> Self:
        """Columns as rows. Titles, which are lone cells above the first longer row, are left."""
        rows = Rows.of(self.rows)
        first = next((i for i, row in enumerate(rows) if len(row) > 1 and any(row[2:])), 0)
        check_size(self.name, len(rows) * len(rows.columns), columns=len(rows))
        turned, lines = filled_rows(enumerate(zip_longest(*rows[first:], fillvalue=""), 1))
        return replace(self, rows=turned, lines=lines, across=not self.across)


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


def spread(items: Items, count: int = 200) -> Items:
    """About ``count`` items, evenly spaced."""
    return cast(Items, items[:: max(1, len(items) // count)])


def _read_text(path: Path, decimal: str | None) -> Grid:
    content = read_text(path).encode()
    if re.search(rb"\0[^,\n\r]", content[:4096]):
        raise SynloomError(f"{path} is not a text table: save it as CSV or .xlsx")
    for old, new in (b"\0", b""), (b"\r\n", b"\n"), (b"\r", b"\n"):
        content = content.replace(old, new)
    content = content if content.endswith(b"\n") else content + b"\n"
    if told := re.match(rb'"?sep=([\t -~])"? *(?=\n)', content):
        separator, content = told[1].decode(), content[told.end() :]
    else:
        separator = _separator(path, content, decimal)
    if (mark := separator) == " ":
        mark, content = BETWEEN_WORDS, _marked_words(str(path), content)
    else:
        while (loose := f'{mark} "'.encode()) in content or f'{mark}  "'.encode() in content:
            content = content.replace(loose[:2] + b' "', loose).replace(loose, loose[::2])
    width = mode(len(_split(line, mark)) for line in _some_lines(content) or [""])
    rows, lines = split_rows(str(path), content, mark, max(width, 1))
    return Grid(str(path), rows, lines, separator, decimal)


def _some_lines(content: bytes, count: int = 60) -> list[str]:
    """Lines from all over a text, and its first."""
    starts = {content.rfind(b"\n", 0, len(content) * n // count) + 1 for n in range(count)}
    lines = (content[start : content.find(b"\n", start)] for start in sorted(starts))
    return [line.decode() for line in lines if line.strip()]


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator), [])
    except csv.Error:  # A cell of over 128 KB is no cell.
        return []


def _marked_words(name: str, content: bytes) -> bytes:
    """Text whose cells lie between spaces, with ``BETWEEN_WORDS`` there instead."""
    words = np.count_nonzero(np.diff(np.frombuffer(content, np.uint8) > ord(" "))) // 2
    check_size(name, int(words), content.count(b"\n"))
    marked = io.BytesIO()
    for index, line in enumerate(io.BytesIO(content)):
        if b'"' in line or (index < MAX_PREAMBLE and line.lstrip()[:1] not in b"0123456789-+."):
            marked.write(BETWEEN_WORDS.join(_words(line.decode())).encode() + b"\n")
        else:
            marked.write(BETWEEN_WORDS.encode().join(line.split()) + b"\n")
    return marked.getvalue()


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
    line = COMMENT.sub("", line, count=1) if not any(map(is_number, line.split())) else line
    cell = r'"[^"]*"|\S+(?: (?:[(\[][^)\]]*[)\]]|#|(?:number|no\.?|count|voltage|current)\b))*'
    return [word.strip('"') for word in re.findall(cell, line, re.IGNORECASE)]


def _separator(path: Path, content: bytes, decimal: str | None) -> str:
    """The separator that brings out the most numbers."""
    sample = [line[:2000].strip(" ") for line in _some_lines(content)]

    def numbers(separator: str) -> tuple[int, int]:
        rows = [_split(line, separator) for line in sample]
        if separator == " ":
            rows = [row for row in rows if not re.search(r"[;\t]|,(?!\d)", " ".join(row))]
        found = sum(is_number(cell) for row in rows for cell in row)
        return found, 0 if found or separator == " " else sum(map(len, rows))

    best = max("\t;,| ", key=numbers)
    lines = content[:100_000].decode(errors="ignore").split("\n")[:-1]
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
        return len(_split(filled[first - 1], ",")) == 1
    raise SynloomError(
        f"{path}: {filled[0]} could be one number or two: add a header row, or give the "
        "decimal mark (--decimal, or data.decimal)"
    )


def _read_workbook(path: Path, sheet: str | None, decimal: str | None) -> Grid:
    import openpyxl

    try:
        check_unpacked_size(path, MAX_BYTES >> 20)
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
        yield line, ["" if value is None else str(value).strip() for value in row]
