"""Tables of samples with a label column."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .cells import parse, tidy
from .columns import Column, Sheet, read_table
from .dataset import MAX_CLASSES, Dataset
from .header import LABEL_NAMES, plain_name
from .section import DataSection

ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|index|uuid)|idx|row|no\.?|#|unnamed: 0"
    r"|(sample|serial|row)[ _]?(no\.?|number|#))|.*[a-z]I[Dd]"
)
TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0}


def read_labelled(path: Path, section: DataSection) -> Dataset:
    table = read_table(path, section.sheet, section.decimal)
    ignored = {table.find(str(key)).number for key in section.ignore}
    columns = [column for column in table.columns if column.number not in ignored]
    label = _label_column(table, columns, section.label)
    labels, notes = _labels(table, label), list(table.notes)
    if section.label is None:
        notes.append(f"{table.name}: the label is {label.title}; --label chooses another.")
    used = []
    for column in columns:
        if column is label:
            continue
        if _identifies(table, column):
            notes.append(f"{table.name}: {column.title} identifies the rows and was left out.")
        elif not column.numeric and 2 * column.cells.count("") > len(column.cells):
            notes.append(f"{table.name}: {column.title} holds only remarks and was left out.")
        else:
            used.append(column)
    _, firsts, counts = np.unique(labels, return_index=True, return_counts=True)
    for row in firsts[counts == 1][:3]:
        notes.append(f'{table.grid.place(row)}: no other row has the label "{labels[row]}".')
    if not used:
        raise SynloomError(f"{table.name} has no column of numbers beside the label: add features")
    data = Dataset.split(
        _features(table, used), labels, section.test_share, section.split_seed, table.name
    )
    names = [column.name for column in used]
    named = all(names) and len(set(map(plain_name, names))) == len(names)
    return replace(
        data, notes=tuple(notes), columns=tuple(names if named else (c.number for c in used))
    )


def read_rows(
    path: Path, columns: tuple[str | int, ...], section: DataSection
) -> tuple[Array, list[str]]:
    """New rows' raw features and line numbers: by ``Dataset.columns``, or else in their order."""
    table = read_table(path, decimal=section.decimal)
    named = bool(columns) and isinstance(columns[0], str)
    headed = any(column.name for column in table.columns)
    if not columns or (len(table.columns) == len(columns) and not (named and headed)):
        used = list(table.columns)
    elif named and not headed:
        raise SynloomError(
            f"{table.name} has {len(table.columns)} columns and no header: "
            f"give the {len(columns)} columns {', '.join(map(str, columns[:20]))}"
        )
    else:
        used = [table.find(str(key)) for key in columns]
    return _features(table, used), list(map(str, table.grid.lines))


def _label_column(table: Sheet, columns: list[Column], key: str | int | None) -> Column:
    if key is not None:
        return table.find(str(key))
    named = [column for column in columns if plain_name(column.name) in LABEL_NAMES]
    named = [column for column in named if plain_name(column.name) != "y"] or named
    few = [
        column
        for column in columns
        if 2 <= len(set(column.cells)) <= min(MAX_CLASSES, len(column.cells) // 2)
    ]
    words = [column for column in few if not column.numeric]
    whole = [c for c in few if c.numeric and not (parse(c.cells, table.decimal)[0] % 1).any()]
    named = [column for column in named if column in few or plain_name(column.name) != "y"]
    found = named or words or whole
    if len(found) != 1:
        known = ", ".join(c.name or str(c.number) for c in (found or columns)[:20])
        raise SynloomError(f"{table.name}: say which column is the label with --label: {known}")
    return found[0]


def _labels(table: Sheet, column: Column) -> Array:
    """Whole numbers, or text; labels that differ only in case or spacing are the same."""
    spelt = {cell: tidy(cell) for cell in dict.fromkeys(column.cells)}
    for cell, label in spelt.items():
        if label.lower() in ("", "nan", "n/a", "#n/a"):
            raise SynloomError(
                f"{table.grid.place(column.cells.index(cell))}: the label, {column.title}, "
                "is empty: fill it in or delete the row"
            )
    values, unit = parse(column.cells, table.decimal)
    if not unit and not np.isnan(values).any() and np.abs(values).max() < 2**53:
        return values if (values % 1).any() else values.astype(np.int64)
    usual: dict[str, str] = {}
    for cell, _ in Counter(column.cells).most_common():
        label = spelt[cell]
        # Single letters keep their case: in a set of characters, a and A are two classes.
        spelt[cell] = usual.setdefault(label.casefold() if len(label) > 1 else label, label)
    return np.array([spelt[cell] for cell in column.cells])


def _identifies(table: Sheet, column: Column) -> bool:
    """Whether a column names or counts the rows, which in a sorted table gives the label away."""
    if ID_NAME.fullmatch(column.name):
        return True
    if not column.numeric:
        return len(set(column.cells)) > 0.9 * len(column.cells)
    if len(column.cells) < 10:
        return False
    steps = np.diff(parse(column.cells[:1000], table.decimal)[0])
    return bool((steps == 1).all())


def _features(table: Sheet, columns: list[Column]) -> Array:
    rows = np.empty((len(columns), len(table.grid.rows)))
    for index, column in enumerate(columns):
        if column.numeric:
            rows[index] = table.numbers(column)
        elif {cell.strip().lower() for cell in column.cells} <= TRUTH.keys():
            rows[index] = [TRUTH[cell.strip().lower()] for cell in column.cells]
        else:
            raise SynloomError(
                f"{table.name}: {column.title} holds text: write it as numbers, name it with "
                f"--label, or leave it out with --set 'data.ignore=[{column.number}]'"
            )
    return rows.T
