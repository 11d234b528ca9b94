"""Files, arrays and data frames as grids of cells, whatever instrument or program wrote them."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ....sim_models.errors import SynloomError
from ...data.cells import is_number
from ...data.grid import WORKBOOKS, Grid, check_size, filled_rows, read_grid
from ...support.files import check_unpacked_size
from ..options import FitOptions
from .units import SI, heading, parse_unit, seconds_in

ARRAY_FILES = (".npy", ".npz", ".mat")
HEAD_ROWS = 200
OTHER_UNITS = re.compile(r"a\.?u\.?|[nuµμmk]?(w|hz)(/c?m\^?[2²])?|k|°c|%", re.IGNORECASE)


def read_grids(source: Any, index: int, options: FitOptions) -> list[Grid]:
    """One for each sheet that was asked for, or for each record of a parameter analyser."""
    if not isinstance(source, str | PathLike):
        grids = [_array_grid(source, f"array {index + 1}")]
    elif (suffix := (path := Path(source).expanduser()).suffix.lower()) == ".toml":
        raise SynloomError(f"{path} is a device file already: give it to --device or to assess")
    elif suffix in ARRAY_FILES:
        options.refuse(("sheet", "decimal"), "a file of arrays")
        grids = [_array_grid(_arrays(path), str(path))]
    else:
        sheets = options.sheet if suffix in WORKBOOKS else options.sheet[:1]
        whole = [read_grid(path, sheet, options.decimal) for sheet in sheets or [None]]
        grids = [record for grid in whole for record in _records(_rejoined(grid))]
    return [_with_units(_turned(grid) if options.transpose else grid) for grid in grids]


def _rejoined(grid: Grid) -> Grid:
    """Above a single column, spaces part words and not cells."""
    head = list(grid.rows[:HEAD_ROWS])
    wordy = [i for i, row in enumerate(head) if any(row[1:])]
    if grid.separator != " " or not wordy or wordy[-1] >= len(head) - 3:
        return grid
    if any(all(map(is_number, head[i])) for i in wordy) or 2 * len(wordy) > len(head):
        return grid
    return replace(grid, rows=[*([" ".join(row)] for row in head), *grid.rows[HEAD_ROWS:]])


def _records(grid: Grid) -> list[Grid]:
    """An analyser tags each row, and writes SI units without saying so."""
    tags = [row[0].strip().casefold() for row in grid.rows]
    if "dataname" not in tags:
        return [grid]
    records = []
    starts = [i for i, tag in enumerate(tags) if tag == "dataname"]
    for start, end in pairwise([*starts, len(tags)]):
        last = max((i for i in range(start, end) if tags[i] == "datavalue"), default=start)
        kept = range(start + 1, last + 1)
        units = [(name.strip(), heading(name)) for name in grid.rows[start][1:]]
        names = [
            f"{name} ({SI[unit.quantity]})" if unit.quantity in SI and not unit.scale else name
            for name, unit in units
        ]
        rows = [names, *(grid.rows[i][1:] for i in kept)]
        records.append(replace(grid, rows=rows, lines=[grid.lines[i] for i in (start, *kept)]))
    return records


def _turned(grid: Grid) -> Grid:
    """A corner that says "Cycle" names what is below it, which is now beside it."""
    grid = grid.transposed()
    corner, *numbers = grid.rows[0]
    if heading(corner).quantity != "group" or not all(map(is_number, filter(None, numbers))):
        return grid
    names = ["Pulse", *(number and f"{corner} {number}" for number in numbers)]
    return replace(grid, rows=[names, *grid.rows[1:]])


def _with_units(grid: Grid) -> Grid:
    """Join a row of units, in which some cells may be empty, to the names above it."""
    for index, (names, units) in enumerate(pairwise(grid.rows[:HEAD_ROWS])):
        cells = [cell.strip().strip("()[]").strip("-#") for cell in units]
        if not any(cells) or not all(_is_unit(cell) for cell in cells if cell):
            continue
        if any(map(is_number, names)) or (len(names) == 1 and len(cells) > 1):
            continue
        if len(cells) < len(names) and grid.separator == " ":  # spaces keep no empty cell
            said = [heading(name).quantity in SI for name in names]
            found = iter(cells)
            cells = [next(found, "") if has_unit else "" for has_unit in said]
        pairs = zip_longest(names, cells, fillvalue="")
        joined = [f"{name} ({unit})" if unit else name for name, unit in pairs]
        return replace(
            grid,
            rows=[*grid.rows[:index], joined, *grid.rows[index + 2 :]],
            lines=[*grid.lines[: index + 1], *grid.lines[index + 2 :]],
        )
    return grid


def _is_unit(cell: str) -> bool:
    return bool(parse_unit(cell) or seconds_in(cell) or OTHER_UNITS.fullmatch(cell))


def _arrays(path: Path) -> Any:
    """A file's one array, or its arrays by name."""
    from scipy.io import loadmat, matlab, whosmat

    if not path.is_file():
        raise SynloomError(f"there is no file {path}: check its name")
    try:
        if path.suffix.lower() == ".mat":
            check_size(str(path), sum(math.prod(shape) for _, shape, _ in whosmat(path)))
            return dict(_variables(loadmat(path, simplify_cells=True)))
        if zipfile.is_zipfile(path):
            check_unpacked_size(path, 1)
            with np.load(path) as archive:
                return dict(_variables(archive))
        array = np.load(path, mmap_mode="r")
        return {key: array[key] for key in array.dtype.names} if array.dtype.names else array
    except SynloomError:
        raise
    except NotImplementedError:
        raise SynloomError(f"{path} is in MATLAB's format 7.3: save it with -v7") from None
    except (
        *(ValueError, TypeError, IndexError, OSError, EOFError),
        *(zipfile.BadZipFile, zlib.error, matlab.MatReadError),
    ):
        raise SynloomError(f"{path} is damaged, or holds objects: save plain arrays") from None


def _variables(named: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Arrays of numbers, those in structures too."""
    for key, value in named.items():
        if isinstance(value, dict):
            yield from _variables(value)
        elif isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size > 1:
            yield key, value


def _array_grid(source: Any, name: str) -> Grid:
    """Reads, or a column of them for each ramp; a dict or a data frame also names its columns."""
    named: list[tuple[str, Any]] = []
    try:
        for key in source.keys() if hasattr(source, "keys") else [None]:
            array = np.asarray(source) if key is None else np.asarray(source[key])
            check_size(name, array.size)
            array = np.atleast_1d(array.astype(float) if key is None else array).squeeze()
            if array.ndim > 2 or np.iscomplexobj(array):
                raise ValueError
            named += [(str(key or ""), column) for column in array.reshape(len(array), -1).T]
        reads = max(len(column) for _, column in named)
    except SynloomError:
        raise
    except (ValueError, TypeError):
        raise SynloomError(
            f"{name}: give a file's name, an array of reads with a column for each ramp, "
            "or a dict of named columns"
        ) from None
    check_size(name, reads * len(named))
    keys = [key for key, _ in named]
    header: list[Sequence[str]] = [keys] if any(keys) else []
    cells = [["" if x != x else str(x) for x in column.tolist()] for _, column in named]
    body = zip_longest(*cells, fillvalue="")
    rows, lines = filled_rows(enumerate([*header, *body], 1 - len(header)))
    if not rows:
        raise SynloomError(f"{name} is empty: give some reads")
    return Grid(name, rows, lines, decimal=".")
