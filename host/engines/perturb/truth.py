"""Truth tables: built in, in a user's file, or as arrays."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...data.cells import parse
from ...data.columns import Column, Sheet, read_table
from ...data.grid import WORKBOOKS
from ...data.header import plain_name
from ...data.table import TRUTH
from .experiment import TRUTH_TABLES, Data

TABLES = (".csv", ".tsv", ".txt", ".dat", "", *WORKBOOKS)
OUTPUT_NAME = re.compile(r"(out|output|target|label|class|result|y)\d*")
REMARK = re.compile(r"(remark|comment|note|description)s?")
LEVELS = {word: bool(bit) for word, bit in TRUTH.items()} | {"t": True, "f": False}


@dataclass(frozen=True)
class TruthTable:
    """Booleans, a row for each pattern."""

    inputs: Array
    outputs: Array
    notes: tuple[str, ...] = ()

    @property
    def plausible(self) -> bool:
        """Whether it is no sample of data: it lists half of all patterns or more, each once."""
        rows, count = self.inputs.shape
        return len(np.unique(self.inputs, axis=0)) == rows and 2 * rows >= 2**count


def find_truth_table(section: Data, data: Any) -> TruthTable | None:
    """The truth table that ``section`` names or that ``data`` is; None for any other data."""
    if data is None and section.source in TRUTH_TABLES:
        inputs = np.array(list(itertools.product((0, 1), repeat=TRUTH_TABLES[section.source])))
        return TruthTable(inputs == 1, inputs.sum(axis=1, keepdims=True) % 2 == 1)
    if section.kind == "table":
        return None
    path, found = Path(section.source).expanduser(), None
    if data is not None:
        found = _from_arrays(data)
    elif path.is_file() and path.suffix.lower() in TABLES:
        found = _from_table(read_table(path, section.sheet, section.decimal, words=True), section)
    if section.kind == "auto":
        return found if found and found.plausible else None
    if found is None:
        name = section.source if data is None else "the data"
        raise SynloomError(f"{name} is no truth table: give 0s and 1s, or leave data.kind out")
    return found


def _bits(values: Array) -> Array | None:
    return values > 0 if any(np.isin(values, (low, 1)).all() for low in (0, -1)) else None


def _from_arrays(data: Any) -> TruthTable | None:
    if not isinstance(data, tuple | list) or len(data) != 2:
        return None
    try:
        x, y = (_bits(np.asarray(part, float)) for part in data)
    except (ValueError, TypeError):
        return None
    if x is None or y is None or x.ndim != 2 or y.shape[:1] != x.shape[:1] or not x.size * y.size:
        return None
    return TruthTable(x, y.reshape(len(x), -1))


def _values(table: Sheet, column: Column) -> Array:
    words = [LEVELS.get(cell.strip().lower(), np.nan) for cell in column.cells]
    numbers = parse(column.cells, table.decimal)[0]
    return np.where(np.isnan(numbers), np.array(words, float), numbers)


def _from_table(table: Sheet, section: Data) -> TruthTable | None:
    ignored = {table.find(str(key)).number for key in section.ignore}
    bits: dict[Column, Array] = {}
    slips: list[tuple[Column, int]] = []
    rows = len(table.grid.rows)
    for column in table.columns:
        values = _values(table, column)
        counts_rows = rows > 2 and (np.diff(values) == 1).all()
        if column.number in ignored or counts_rows or REMARK.fullmatch(plain_name(column.name)):
            continue
        wrong = np.flatnonzero(~np.isin(values, (-1 if -1 in values else 0, 1)))
        slips += [(column, int(row)) for row in wrong[:3]]
        bits[column] = values > 0
    # So few rows, or so few other values in a table of just this length, are no sample of data.
    if slips and (
        section.kind == "truth" or rows < 10 or (len(slips) < 3 and rows.bit_count() == 1)
    ):
        column, row = slips[0]
        raise SynloomError(
            f'{table.grid.place(row)}: {column.title} holds "{column.cells[row][:40]}", and a '
            "truth table takes 0s and 1s: correct it, list the column in data.ignore, or set "
            "data.kind=table"
        )
    if slips:
        return None
    outputs = _output_columns(table, bits, section.label)
    inputs = [column for column in bits if column not in outputs]
    if not inputs or not outputs:
        raise SynloomError(f"{table.name}: a truth table needs an input and an output column")
    read, written = (", ".join(c.name or str(c.number) for c in cs) for cs in (inputs, outputs))
    note = f"{table.name}: a truth table from {read} to {written}; --label chooses other outputs."
    x, y = (np.stack([bits[column] for column in columns], axis=1) for columns in (inputs, outputs))
    return TruthTable(x, y, (*table.notes, note))


def _output_columns(table: Sheet, bits: dict[Column, Array], label: Any) -> list[Column]:
    """Those given, or named like outputs, or beside a count in binary; else the last."""
    columns, rows = list(bits), len(table.grid.rows)
    if label is not None:
        chosen = [table.find(key) for key in str(label).split(",")]
        return [column for column in columns if column in chosen]
    names = [plain_name(column.name) for column in columns]
    if named := [
        column
        for column, name in zip(columns, names, strict=True)
        if OUTPUT_NAME.fullmatch(name) and not (name == "y" and "x" in names)
    ]:
        return named
    count = rows.bit_length() - 1
    if rows != 2**count or count >= len(columns):
        return columns[-1:]
    digits = (np.arange(rows) >> np.arange(count)[:, None]) % 2
    counting = [next((c for c in columns if np.ptp(bits[c] ^ d) == 0), None) for d in digits]
    if None not in counting:
        return [column for column in columns if column not in counting]
    if len(set(zip(*(bits[column] for column in columns[:count]), strict=True))) == rows:
        return columns[count:]
    if len(columns) == count + 2:
        raise SynloomError(
            f"{table.name}: say which columns are the outputs with --label, split by commas"
        )
    return columns[-1:]
