"""Telling a table's header from its titles and its data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median
from typing import Self

import numpy as np

from ...sim_models.errors import SynloomError
from .cells import is_missing, is_number, parse, tidy
from .grid import COMMENT, MAX_PREAMBLE, Grid

LABEL_NAMES = ("label", "labels", "class", "target", "y", "category", "species", "outcome")
UNIT_CELL = re.compile(r"[(\[].*[)\]]|-|#|%|a\.?u\.?|[pnuμmckM°]?([SAVΩsmgC]|[Oo]hms?|Hz)")
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
LOST_VALUE = re.compile(r"n/?a|nan|[-+]?inf(inity)?|#\w[\w/]*[!?]?|.*\d[.,]\d+(e[-+]?\d+)?", re.I)

Row = Sequence[str]


def plain_name(name: str) -> str:
    """A name without its case, spacing and punctuation between words."""
    return re.sub(r"[\s_-]+", "", tidy(name)).casefold()


@dataclass(frozen=True)
class Body:
    """What a table's data looks like, from a ``sample`` of the rows that hold numbers.

    ``numeric`` are the columns of mostly numbers, of which a row fills ``usual``. ``recurring``
    are the words that repeat in the others, as labels do, each with its column.
    """

    sample: Sequence[Row]
    numeric: set[int]
    usual: float
    recurring: set[tuple[int, str]]

    @classmethod
    def of(cls, rows: Sequence[Row], name: str, only_words: bool = False) -> Self:
        kinds = {cell: _kind(cell) for cell in {cell for row in rows for cell in row}}
        sample = [row for row in rows if any(map(kinds.get, row))]
        if only_words and 2 * len(sample) < len(rows) > 2:
            seen = Counter(pair for row in rows for pair in enumerate(row) if pair[1])
            return cls(rows, set(), 0, {word for word, count in seen.items() if count > 1})
        if not sample:
            raise SynloomError(f"{name} has no numbers: give a table with a value in each row")
        flags = [list(map(kinds.get, row)) for row in sample]
        numeric = {
            i
            for i, column in enumerate(zip_longest(*flags))
            if column.count(True) > column.count(False)
        }
        words = Counter(
            (i, cell) for row in sample for i, cell in enumerate(row) if cell and i not in numeric
        )
        recurring = {word for word, count in words.items() if count > 2}
        return cls(sample, numeric, median(row.count(True) for row in flags), recurring)

    def numbers_in(self, row: Row) -> int:
        return sum(map(is_number, self._values(row)))

    def holds_labelled(self, row: Row) -> bool:
        """Whether a row that begins like a comment is data, with a label such as "# 1"."""
        full = self.numbers_in(row) > self.usual / 2 if self.usual else any(row[1:])
        return 0 not in self.numeric and full

    def sums_up(self, row: Row) -> bool:
        first = next(pair for pair in enumerate(row) if pair[1].strip())
        return bool(SUMMARY.fullmatch(first[1].strip())) and first not in self.recurring

    def find_header(self, rows: Sequence[Row]) -> tuple[int | None, int]:
        """The last row of the header, if there is one, and the first of the data."""
        if not self.usual:
            return self._header_of_words(rows)
        top: list[Row] = []
        for row in islice(rows, MAX_PREAMBLE):
            top.append(row)
            values, words = self._kinds(row)
            comment = COMMENT.match(row[0]) and not self.holds_labelled(row)
            if values > self.usual / 2 and not words and not comment:
                break
        else:
            del top[1:]
        start = first = len(top) - 1
        if _counts_columns(top[first]) and not _counts_columns(rows[min(first + 1, len(rows) - 1)]):
            return first, first + 1
        for above in reversed(range(first)):
            row = top[above]
            values, words = self._kinds(row)
            if _counts_columns(row) or self._is_axis(row) or (words and _gives_units(row)):
                return above, start
            if self._is_damaged(row, top[:above]):
                start = above
            elif words > values and words >= self.usual / 2:
                if len(self.numeric) == 1 or sum(map(bool, row)) > 1:
                    return above, start
                break
            elif values and not COMMENT.match(row[0]):
                start = above
        # With no header, "key, value" lines above the data are titles.
        while start < first and (key := tidy(top[start][0])) and not is_number(key):
            if LOST_VALUE.fullmatch(key) or key[-1].isdigit() or 0 not in self.numeric:
                break
            if self._is_damaged(top[start], ()):
                break
            start += 1
        return (start, start + 1) if self._is_axis(top[start]) else (None, start)

    def _header_of_words(self, rows: Sequence[Row]) -> tuple[int | None, int]:
        """The first full row, unless most of its cells are like those below."""
        full = median(sum(map(bool, row)) for row in self.sample)
        first = next(i for i, row in enumerate(rows) if sum(map(bool, row)) >= full)
        alike = sum(pair in self.recurring for pair in enumerate(rows[first]))
        return (None, first) if 2 * alike > full else (first, first + 1)

    def _values(self, row: Row) -> list[str]:
        return [row[i] for i in self.numeric if i < len(row) and row[i].strip()]

    def _kinds(self, row: Row) -> tuple[int, int]:
        """How many numbers, and how many words, a row has where numbers belong."""
        values = self.numbers_in(row)
        return values, len(self._values(row)) - values

    def _is_damaged(self, row: Row, above: Sequence[Row]) -> bool:
        """Whether a row with words for numbers is data, to be reported, and so no header."""
        if COMMENT.match(row[0]) and not self.holds_labelled(row):
            return False
        words = [tidy(cell) for cell in self._values(row) if not is_number(cell)]
        values = len(self._values(row)) - len(words)
        if any(pair in self.recurring for pair in enumerate(row)):
            return True
        if not words or all(set(word) == {"-"} for word in words):
            return False
        if all(is_missing(word) or LOST_VALUE.fullmatch(word) for word in words):
            return len(words) == 1 or len(set(words)) < len(words) or all(map(is_missing, words))
        named = any(self._kinds(other) == (0, len(self.numeric)) for other in above)
        return named and values > 0 and len(set(words)) == 1 < len(words)

    def _is_axis(self, row: Row) -> bool:
        """Whether a row names its columns by numbers in order, such as wavelengths."""
        places = sorted(i for i in self.numeric if i < len(row) and is_number(row[i]))
        words = [(i, cell) for i, cell in enumerate(row) if cell and i not in places]
        if len(places) < 2 or any(word in self.recurring for word in words):
            return False
        if any(plain_name(word) in LABEL_NAMES for _, word in words):
            return True
        numbers = parse([row[i].replace(",", ".") for i in places], ".")[0]
        labelled = any(i == column for i, _ in words for column, _ in self.recurring)
        if (
            len(places) < (2 if labelled else 3)
            or abs(np.sign(np.diff(numbers)).sum()) < len(places) - 1
        ):
            return False
        others = [other for other in self.sample if other != row and len(other) > places[-1]]
        cells = [other[i].replace(",", ".") for other in others for i in places]
        body = parse(cells, ".")[0].reshape(-1, len(places))
        if len(body := body[~np.isnan(body).any(axis=1)]) < 5:
            return False
        low, high = body.min(axis=0), body.max(axis=0)
        far = (numbers < 2 * low - high) | (numbers > 2 * high - low)
        in_order = np.abs(np.sign(np.diff(body)).sum(axis=1)) == len(places) - 1
        unlike = len(places) > 5 and not in_order.any()
        even = (
            bool(words)
            and len(places) > 2
            and np.allclose(np.diff(numbers, 2), 0)
            and not in_order.all()
        )
        return bool(far.mean() > 0.7 or unlike or even)


def _kind(cell: str) -> bool | None:
    """Whether a cell is a number; None if it holds no value."""
    return is_number(cell) or (None if is_missing(cell) else False)


def _gives_units(row: Row) -> bool:
    return all(UNIT_CELL.fullmatch(tidy(cell)) for cell in row if cell.strip())


def _counts_columns(row: Sequence[str]) -> bool:
    """Whether a row names its columns 0, 1, 2 … or 1, 2, 3 …"""
    numbers = [cell.strip() for cell in row if is_number(cell)]
    counts = ([str(i + base) for i in range(len(numbers))] for base in (0, 1))
    return len(numbers) >= 3 and numbers in counts


def column_names(grid: Grid, header: int | None) -> tuple[list[str], list[str]]:
    """Each column's name, with the unit from a row of units, and the heading above it."""
    if header is None:
        return [], []

    def row(index: int) -> list[str]:
        return [tidy(COMMENT.sub("", cell, count=1)) for cell in grid.rows[index]]

    def adjoins(index: int) -> bool:
        return index > 0 and bool(grid.lines[index - 1] + 1 == grid.lines[index])

    names = row(header)
    if adjoins(header) and _gives_units(names):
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
