"""Tables of samples with a label column."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .assembly import Samples, side_named
from .cells import distinct, folded, is_missing
from .columns import Column, Sheet, read_table
from .dataset import MAX_CLASSES, Categories, Dataset
from .header import plain_name
from .labels import check_classes, typed_labels
from .roles import (
    ID_NAME,
    holds_numbers,
    label_column,
    numbers_of,
    split_column,
    why_no_category,
    why_no_feature,
)
from .rows import check_size
from .section import DataSection

TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}


def read_labelled(path: Path, section: DataSection) -> Dataset:
    samples, sides, columns, categories = table_samples(path, section)
    pa.default_memory_pool().release_unused()
    data = samples.split(section) if sides is None else samples.sided(sides, section)
    return replace(data, columns=columns, categories=categories)


def table_samples(
    path: Path, section: DataSection
) -> tuple[Samples, Array | None, tuple[str | int, ...], Categories]:
    """Nothing that it gives refers to the table's text, whose room the split needs."""
    table = read_table(path, section.sheet, section.decimal, words=True)
    ignored, kept = ({table.find(str(k)) for k in keys} for keys in (section.ignore, section.keep))
    columns = [column for column in table.columns if column not in ignored]
    chosen = kept if section.label is None else {*kept, table.find(str(section.label))}
    split = split_column([column for column in columns if column not in chosen])
    columns = [column for column in columns if column is not split]
    label, notes = (
        label_column(table, [c for c in columns if c not in kept], section),
        [*table.notes],
    )
    if split:
        notes.append(f"{table.name}: {split.title} gives the split.")
    if table.titles:
        notes.append(f"{table.name}: the {len(table.titles)} rows above the table were left out.")
    if section.label is None:
        notes.append(f"{table.name}: the label is {label.title}; --label chooses another.")
    classes, labels = _labels(table, label, section, notes)
    by_name = section.identifiers == "names"
    used: dict[Column, tuple[str, ...]] = {}
    numbers = np.empty((len(columns), len(labels)))
    for column in columns:
        found: tuple[str, ...] = ()
        if column is label:
            continue
        if by_name and column not in kept and ID_NAME.fullmatch(column.name):
            reason: str | None = "identifies the rows"
        elif read := numbers_of(table, column):
            numbers[len(used)], unit = read
            judged = table, column, numbers[len(used)], unit, labels, by_name
            reason = None if column in kept else why_no_feature(*judged)
        else:
            reason = None if column in kept else why_no_category(column, labels)
            found = () if reason else tuple(sorted(set(map(_category, distinct(column.text)[0]))))
        if reason:
            notes.append(f"{table.name}: {column.title} {reason} and was left out (see data.keep).")
        else:
            used[column] = found
    if not used:
        raise SynloomError(f"{table.name} has no column of features beside the label: add some")
    if spread := [f"{c.title} ({_width(found)})" for c, found in used.items() if _width(found) > 1]:
        notes.append(f"{table.name}: read as categories, one-hot: {', '.join(spread[:20])}.")
    rows = numbers[: len(used)].T
    if any(used.values()):
        rows = _features(table, list(used), tuple(used.values()), rows)
    titles = [c.title for c, found in used.items() for _ in range(_width(found))]
    grid = replace(table.grid, rows=())
    names = [column.name for column in used]
    named = all(names) and len(set(map(plain_name, names))) == len(names)
    return (
        Samples(table.name, rows, labels, classes, grid.place, titles.__getitem__, notes),
        _sides(table, split) if split else None,
        tuple(names if named else (column.number for column in used)),
        tuple(used.values()) if any(used.values()) else (),
    )


def read_rows(
    path: Path, columns: tuple[str | int, ...], categories: Categories, section: DataSection
) -> tuple[Array, list[str], tuple[str, ...]]:
    """New rows' raw features, their line numbers, and notes.

    Columns are found by ``Dataset.columns``, or else in their order.
    """
    table = read_table(path, section.sheet, section.decimal, words=bool(categories))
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
        names = {column.name: column for column in table.columns}
        unique = len(names) == len(table.columns)
        used = [(unique and names.get(str(key))) or table.find(str(key)) for key in columns]
    rows = _features(table, used, categories or ((),) * len(used))
    return rows, list(map(str, table.grid.lines)), table.notes


def category_bits(spellings: Sequence[str], known: tuple[str, ...], name: str) -> Array:
    """A row for each spelling: one bit for yes or no, or else one for each ``known`` category."""
    found = list(map(_category, spellings))
    yes_no = _width(known) == 1
    for cell, category in zip(spellings, found, strict=True):
        if category not in (TRUTH if yes_no else known):
            raise SynloomError(
                f'{name} holds "{cell[:40]}", which no training row had: '
                f"use one of {', '.join(known[:20])}"
            )
    if yes_no:
        return np.array([[TRUTH[category]] for category in found])
    return np.asarray(np.array(found)[:, None] == np.array(known))


def _category(cell: str) -> str:
    """A missing value is a category of its own."""
    return "" if is_missing(cell) and cell != "-" else folded(cell)


def _width(categories: tuple[str, ...]) -> int:
    """How many features a column makes. Letters are answers only as Y and N, or T and F."""
    letters = {category for category in categories if len(category) == 1}
    answers = set(categories) <= TRUTH.keys() and (letters <= {"y", "n"} or letters <= {"t", "f"})
    return 1 if answers else len(categories)


def _features(
    table: Sheet, columns: list[Column], categories: Categories, numbers: Array | None = None
) -> Array:
    """``numbers`` has those of the numeric columns, if they were read already."""
    ends = np.cumsum([0, *map(_width, categories)])
    check_size(f"{table.name}, one-hot,", int(ends[-1]) * len(table.grid.rows))
    rows = np.empty((ends[-1], len(table.grid.rows)))
    for index, (column, known) in enumerate(zip(columns, categories, strict=True)):
        part = rows[ends[index] : ends[index + 1]]
        if known or not holds_numbers(column):
            spellings, codes = distinct(column.text)
            name = f"{table.name}: {column.title}"
            part[:] = category_bits(spellings, known or ("no", "yes"), name)[codes].T
        else:
            part[:] = table.numbers(column) if numbers is None else numbers[:, index]
    return rows.T


def _sides(table: Sheet, column: Column) -> Array:
    spellings, codes = distinct(column.text)
    sides = np.array(list(map(side_named, spellings)))[codes]
    if "" in sides:
        place = table.grid.place(int(np.argmax(sides == "")))
        raise SynloomError(f"{place}: {column.title} gives the split: write train, val or test")
    return np.asarray(sides)


def _labels(
    table: Sheet, column: Column, section: DataSection, notes: list[str]
) -> tuple[Array, Array]:
    """The classes, and each row's index among them."""
    if pc.count_distinct(column.text[:100_000]).as_py() > 10 * MAX_CLASSES:
        raise SynloomError(
            f"{table.name}: the label, {column.title}, is a quantity or a name, and a classifier "
            f"needs 2 to {MAX_CLASSES} classes: group its values, or choose another --label"
        )
    spellings, codes = distinct(column.text)

    def empty(row: int) -> str:
        cell = spellings[codes[row]]
        fault = f'holds "{cell}", which means no label' if cell else "is empty"
        place = table.grid.place(row)
        return f"{place}: the label, {column.title}, {fault}: fill it in or delete the row"

    if "" in spellings:
        raise SynloomError(empty(int(np.argmax(codes == spellings.index("")))))
    meant = typed_labels(spellings, np.bincount(codes), table.decimal)
    classes, first, kind = np.unique(meant, return_index=True, return_inverse=True)
    labels = kind[codes]
    check_classes(classes, labels, table.name, section.checks, empty)
    for index in np.flatnonzero(first[kind] != np.arange(len(kind)))[:5]:
        pair = f'"{spellings[first[kind[index]]]}" and "{spellings[index]}"'
        notes.append(f"{table.name}: {pair} were taken as one label.")
    for index in np.flatnonzero(np.bincount(labels) == 1)[:3]:
        place = table.grid.place(int(np.argmax(labels == index)))
        notes.append(f'{place}: no other row has the label "{classes[index]}".')
    return classes, labels.astype(np.uint8)
