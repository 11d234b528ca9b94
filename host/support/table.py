"""Rows of figures, and their CSV form."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TextIO

from .files import replacing

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Table:
    """Cells are numbers, text, or None for a blank."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Iterable[Mapping[str, Any]]) -> Self:
        """A row for each record, and a column for every key that any has."""
        records = list(records)
        columns = list(dict.fromkeys(key for record in records for key in record))
        return cls(columns, [[record.get(key) for key in columns] for record in records])

    @classmethod
    def from_columns(cls, columns: Mapping[str, Iterable[Any]]) -> Self:
        return cls(list(columns), list(zip(*columns.values(), strict=True)))

    def write(self, file: TextIO) -> None:
        """Write CSV. Text that a spreadsheet would take for a formula gets a leading ``'``."""
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows(map(_inert, row) for row in (self.columns, *self.rows))

    def save(self, path: Path) -> None:
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            self.write(file)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or NUMBER.fullmatch(cell):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
