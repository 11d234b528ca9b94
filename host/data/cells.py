"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...sim_models.fixed import Array

_DIGITS = r"(?:\d+(?:[.,' ]\d{3})*(?:\.\d*|,\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_MONEY = "[$€£¥₹₩]"
_UNIT = rf"%|{_MONEY}|°?[^\W\d_]{{1,4}}"
NUMBER = re.compile(rf"([-+]?{_DIGITS}) ?({_UNIT})?")
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?")
    for mark, other in (",.", ".,")
}
"""Numbers in which a mark may be separating thousands."""
HUNDREDS = re.compile(r"[-+]?[1-9]\d\d")
PRICE = re.compile(rf"([-+]?)({_MONEY}) ?(.+)")
MISSING = re.compile(r"|<?(n/?a|N/?A|n\.a\.)>?|(?i:nan|null|missing)|[?.–—]|-+|#[A-Z][A-Z/0]+[!?]?")
"""What programs and people put where there is no value."""


def tidy(cell: str) -> str:
    """One spelling of each character, and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", cell).replace("−", "-").split())


def folded(cell: str) -> str:
    """A word without its case, or a stop typed after it."""
    return re.sub(r"(?<=[^\W\d]{2})[.,;]$", "", tidy(cell)).casefold()


def is_number(cell: str) -> bool:
    """Whether a cell is a number, perhaps with a unit after it."""
    return bool(_number(cell))


def is_missing(cell: str) -> bool:
    return bool(MISSING.fullmatch(tidy(cell)))


def _number(cell: str) -> re.Match[str] | None:
    """The digits and the unit. A currency sign in front is a unit too."""
    if found := NUMBER.fullmatch(cell):
        return found if cell.isascii() else NUMBER.fullmatch(tidy(cell))
    return NUMBER.fullmatch(PRICE.sub(r"\1\3\2", tidy(cell), count=1))


def decimal_mark(columns: Iterable[Iterable[str]], usual: str | None) -> tuple[str | None, str]:
    """The decimal mark of these columns of cells, or None and a number that leaves it open.

    Where all marks are like that of 1,234 or 1.234, the ``usual`` one is the decimal mark, unless
    whole hundreds in the same column suggest thousands.
    """
    numbers = [[m[1] for cell in set(cells) if (m := _number(cell))] for cells in columns]
    marked = {mark: [n for column in numbers for n in column if mark in n] for mark in ",."}
    for mark, other in ",.", ".,":
        if not all(map(GROUPED[mark].fullmatch, marked[mark])):
            return mark, ""
        if any(number.count(mark) > 1 or other in number for number in marked[mark]):
            return other, ""
    if marked[","] and marked["."]:
        return ("." if usual == "." else None), min(marked[","])
    for mark in ",.":
        hundreds = any(
            any(mark in number for number in column) and any(map(HUNDREDS.fullmatch, column))
            for column in numbers
        )
        if marked[mark] and (mark != usual or hundreds):
            return None, min(marked[mark])
    return ("," if marked[","] else "."), ""


def parse(cells: Sequence[str] | pa.ChunkedArray, decimal: str) -> tuple[Array, str]:
    """Values, NaN where a cell is empty or no finite number, and the unit typed beside them."""
    text = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells], pa.string())
    if decimal == "." or not pc.any(pc.match_substring(text, ".")).as_py():
        plain = pc.replace_substring(text, ",", ".") if decimal == "," else text
        if pc.min(pc.binary_length(plain)).as_py() == 0:
            plain = pc.if_else(pc.equal(plain, ""), "nan", plain)
        with suppress(pa.ArrowInvalid):
            plain.slice(0, 100).cast(pa.float64())  # To fail on a whole column takes long.
            values = np.asarray(plain.cast(pa.float64()))
            return np.where(np.isfinite(values), values, np.nan), ""
    some = distinct(text.take(np.linspace(0, len(text) - 1, min(len(text), 2000), dtype=int)))[0]
    unit = mode([match[2] or "" for match in map(_number, some) if match] or [""])
    values = _parse_usual(text, decimal, unit)
    rest = np.flatnonzero(np.isnan(values))
    spellings, codes = distinct(text.take(rest))
    if decimal == "," and any("." in cell and not _groups(cell, ".") for cell in spellings):
        rest = np.arange(len(text))  # No dot here is for thousands.
        spellings, codes = distinct(text)
    values[rest] = _parse_spellings(spellings, decimal, unit)[codes]
    return values, unit


def _groups(cell: str, mark: str) -> bool:
    """False for a number in which ``mark`` cannot separate thousands."""
    return not (found := _number(cell)) or bool(GROUPED[mark].fullmatch(found[1]))


def _parse_usual(text: pa.ChunkedArray, decimal: str, unit: str) -> Array:
    """Quickly, the cells with ASCII digits and the unit as it stands; the others are NaN."""
    group = "," if decimal == "." else "."
    groups = rf"[1-9]\d{{0,2}}(([{group}]\d{{3}}){{1,9}}|( \d{{3}}){{1,9}})"
    digits = rf"(\d{{1,99}}|{groups})([{decimal}]\d+)?"
    forms = [f"{digits} ?{re.escape(unit)}" if unit else digits]
    forms += [f"{re.escape(unit)} ?{digits}"] if re.fullmatch(_MONEY, unit) else []
    usual = pc.match_substring_regex(text, f"^-?({'|'.join(forms)})$").fill_null(False)
    plain = text.filter(usual)
    for old, new in (unit, ""), (" ", ""), (group, ""), (",", "."):
        plain = pc.replace_substring(plain, old, new) if old else plain
    values = np.full(len(text), np.nan)
    values[np.asarray(usual, bool)] = np.asarray(plain.cast(pa.float64()))
    return values


def distinct(text: pa.ChunkedArray) -> tuple[list[str], Array]:
    """The different cells in the order of their first rows, and each row's index among them."""
    coded = text.fill_null("").combine_chunks().dictionary_encode()
    return coded.dictionary.to_pylist(), np.asarray(coded.indices)


def _parse_spellings(cells: Sequence[str], decimal: str, unit: str) -> Array:
    found = {cell: _number(cell) for cell in cells}
    numbers = {cell: match for cell, match in found.items() if match}
    group = "," if decimal == "." else "."
    grouped = all(GROUPED[group].fullmatch(m[1]) for m in numbers.values() if group in m[1])
    drop = " '" + (group if grouped or group == "," else "")
    spelling = str.maketrans(",", ".", drop)
    known = {
        cell: _value(match[1].translate(spelling))
        for cell, match in numbers.items()
        if (match[2] or "") == unit
        and (decimal == "," or "," not in match[1] or GROUPED[","].fullmatch(match[1]))
    }
    return np.array([known.get(cell, math.nan) for cell in cells])


def _value(text: str) -> float:
    try:
        return float(text) if math.isfinite(float(text)) else math.nan
    except ValueError:
        return math.nan
