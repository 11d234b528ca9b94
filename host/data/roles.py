"""What a table's columns are: the label, features, identifiers or free text."""

import re
from collections.abc import Sequence

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .assembly import side_named
from .cells import distinct, is_missing, is_number, parse, tidy
from .columns import Column, Sheet
from .dataset import MAX_CLASSES, some_places
from .header import LABEL_NAMES, plain_name
from .leaks import grouped
from .section import DataSection

MAX_CATEGORIES, MAX_GRADES, SOME_ROWS = 64, 10, 2000
ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|index|uuid)|idx|row|no\.?|#|unnamed: 0"
    r"|(sample|serial|row)[ _]?(no\.?|number|#))|.*[a-z]I[Dd]"
)
QUANTITY_NAME = re.compile(r"I_?d|(?i:.+ index)")
"""Names like an identifier's that a measurement bears too, as a drain current does."""
TIME_NAME = re.compile(
    r"(?i)(.*[ _])?(t|time|timestamp|date|datetime|day|elapsed|epoch|frame)(\W.*|_.*)?"
)
SUBJECT_NAME = re.compile(
    r"(?i)(patient|subject|participant|specimen|sample|batch)[ _]?(id|no\.?|nr\.?|number|#)?"
)
CODE_NAME = re.compile(r"(?i).*(code|label|class|target).*")
REMARK_NAME = re.compile(r"(remark|note|comment)s?")
MOMENT = re.compile(
    r"(\d{1,4}([-/. ])\w{1,9}\2\d{2,4}|\d{4}[-/.]\d?\d[-/.]\d"
    r"|[^\W\d]{3,9}\.? \d?\d,? \d{4}|\d?\d:\d\d).*"
)
VAGUE_NAMES = ("class", "category", "species")
"""Names of a label that a feature may bear too."""


def label_column(table: Sheet, columns: list[Column], section: DataSection) -> Column:
    if section.label is not None:
        return table.find(str(section.label))
    named = [column for column in columns if plain_name(column.name) in LABEL_NAMES]
    named = [column for column in named if plain_name(column.name) != "y"] or named
    if len(named) == 1 and plain_name(named[0].name) not in ("y", *VAGUE_NAMES):
        return named[0]
    counts = {c: _classes(table, c) for c in (columns if len(columns) < 2000 else named)}
    few = [column for column, count in counts.items() if count]
    named = [column for column in named if column in few or plain_name(column.name) != "y"]
    found = named or [column for column in few if not column.numeric] or few
    if section.checks and len(found) == 1:
        # Labels stand first or last, so any other must have a name that says so.
        values = [c for c in columns if c.numeric or c in few or c in found]
        first, last = (
            next((c for c in order if c in found or not _counts_rows(table, c)), found[0])
            for order in (values, values[::-1])
        )
        rivals = [c for c in few if c not in found and (counts[c] <= 10 or not c.numeric)]
        if named and found[0] is not last:
            found += [c for c in rivals if c in (first, last)]
        elif not named and (rivals or found[0] not in (first, last)):
            found += rivals or [last]
        found = sorted(found, key=lambda column: column.number)
    if len(found) != 1:
        known = ", ".join(c.name or str(c.number) for c in (found or columns)[:20])
        raise SynloomError(f"{table.name}: say which column is the label with --label: {known}")
    return found[0]


def _some_cells(column: Column) -> tuple[list[str], Array]:
    return distinct(column.rows[some_places(len(column.rows), SOME_ROWS)].column(column.number - 1))


def _counts_rows(table: Sheet, column: Column) -> bool:
    spellings, codes = _some_cells(column)
    values = parse(spellings, table.decimal)[0]
    return len(spellings) == len(codes) and _numbers_rows(column, values, in_order=True)


def _numbers_rows(column: Column, values: Array, in_order: bool = False) -> bool:
    """Whole numbers that all differ, as measured ones would not; or under a name that says so."""
    steps = np.diff(np.sort(values))
    if (values % 1).any() or not steps.all():
        return False
    if in_order and (np.diff(values) > 0).all():
        return True
    named = ID_NAME.fullmatch(column.name) and not QUANTITY_NAME.fullmatch(column.name)
    return bool(named or len(values) ** 2 > 20 * steps.sum())


def split_column(columns: list[Column]) -> Column | None:
    """The column that assigns each row to training, validation or testing."""
    for column in columns:
        if not column.numeric:
            sides = set(map(side_named, _some_cells(column)[0]))
            if "train" in sides and "" not in sides and len(sides) > 1:
                return column
    return None


def _classes(table: Sheet, column: Column) -> int:
    """How many classes a column would make as the label; 0 if it is no plausible one."""
    spellings, codes = _some_cells(column)
    if not 2 <= len(spellings) <= min(MAX_CLASSES, len(codes) // 2):
        return 0
    if column.numeric:
        return 0 if (parse(spellings, table.decimal)[0] % 1 > 0).any() else len(spellings)
    return 0 if _why_no_class(column, spellings, codes) else len(spellings)


def _why_no_class(column: Column, spellings: Sequence[str], codes: Array) -> str | None:
    if np.mean([bool(MOMENT.fullmatch(tidy(cell))) for cell in spellings[:9]]) > 0.5:
        return "holds dates or times"
    empty = "" in spellings and np.mean(codes == spellings.index("")) > 0.5
    words = np.mean([len(cell.split()) for cell in spellings[:100]])
    wordy = words > (2 if len(spellings) > len(codes) // 4 else 4)
    remark = empty or wordy or REMARK_NAME.fullmatch(plain_name(column.name))
    return "holds free text" if remark else None


def holds_numbers(column: Column) -> bool:
    """Also if its values are mostly missing, which is then reported."""
    if column.numeric:
        return True
    present = [cell for cell in _some_cells(column)[0] if not is_missing(cell)]
    return bool(present) and all(map(is_number, present))


def numbers_of(table: Sheet, column: Column) -> tuple[Array, str] | None:
    """As ``Sheet.read``; None for text, and for a few grades such as 2, 4 and more."""
    try:
        return table.read(column) if holds_numbers(column) else None
    except SynloomError:
        if len(_some_cells(column)[0]) > MAX_GRADES:
            raise
        spellings, codes = distinct(column.text)
        if len(spellings) > MAX_GRADES or any(map(is_missing, spellings)):
            raise
        words = np.isnan(parse(spellings, table.decimal)[0])
        if (np.bincount(codes)[words] <= max(2, len(codes) // 50)).any():
            raise
        return None


def why_no_category(column: Column, labels: Array) -> str | None:
    """Why a column of text is left out; None if it holds categories."""
    spellings, codes = _some_cells(column)
    if len(spellings) > MAX_CATEGORIES:
        labels = labels[some_places(len(labels), SOME_ROWS)]
    else:
        spellings, codes = distinct(column.text)
    if len(spellings) > 0.9 * len(codes):
        return "identifies the rows"
    runs = np.flatnonzero(np.diff(codes))
    one_run_each = len(runs) + 1 == len(spellings) >= max(8, 2 * (int(labels.max()) + 1))
    if reason := _why_no_class(column, spellings, codes):
        return reason
    if one_run_each and np.isin(np.flatnonzero(np.diff(labels)), runs).all():
        return "names groups of rows"
    if len(spellings) > min(MAX_CATEGORIES, max(2, len(codes) // 4)):
        return "holds too many different words"
    return "never changes" if len(spellings) == 1 else None


def why_no_feature(
    table: Sheet, column: Column, values: Array, unit: str, labels: Array, by_name: bool
) -> str | None:
    """Why a column of numbers is left out, as one that could give the label away."""
    if len(values) < 10:
        return None
    if by_name:
        return "identifies the rows" if (np.diff(values[:1000]) == 1).all() else None
    places = some_places(len(values), 20_000)
    some, labels = values[places], labels[places]
    steps = np.diff(some)
    if (np.abs(steps) == np.diff(places)).all() and len(set(np.sign(steps))) == 1:
        return "identifies the rows"
    if unit not in ("", "s", "ms", "min", "h"):
        return None
    ordered = np.sort(some)
    kinds, whole = 1 + np.count_nonzero(np.diff(ordered)), not (some % 1).any()
    named = ID_NAME.fullmatch(column.name) or CODE_NAME.fullmatch(column.name)
    if named and kinds == len(set(labels)) == len(set(zip(some, labels, strict=True))):
        return "repeats the label"
    if not unit and _numbers_rows(column, some):
        return "identifies the rows"
    if kinds < 10 or not grouped(by_value := labels[np.argsort(some, kind="stable")]):
        return None
    decides = kinds == len(set(zip(some, labels, strict=True)))
    if whole and decides and SUBJECT_NAME.fullmatch(column.name):
        return "numbers the subjects"
    rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    in_order, all_differ = (
        10 * min(rising, falling) <= max(rising, falling),
        kinds > 0.9 * len(some),
    )
    clock = 1e9 < ordered[0] < 1e19 or TIME_NAME.fullmatch(column.name)
    if in_order and (clock or (whole and all_differ)):
        return "counts the rows or the time"
    blocks = np.count_nonzero(np.diff(by_value)) < len(set(labels))
    if in_order or (whole and blocks and kinds == len(some) >= 50):
        how = "the rows are in its order" if in_order else "each label has its own block of numbers"
        raise SynloomError(
            f"{table.name}: {column.title} gives the label away, as {how}: "
            f"--set 'data.ignore=[{column.number}]' if it is a count or a time, "
            f"or 'data.keep=[{column.number}]' if it is a measurement"
        )
    return None
