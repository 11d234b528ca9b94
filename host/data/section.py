"""The keys that say which data to load, and how."""

from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from ..support.sections import Section, Share


class DataSection(Section):
    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {
        "identifiers": "names",
        "background": "keep",
        "outliers": "keep",
        "repeats": "apart",
        "shuffle": False,
        "checks": False,
    }

    source: str = "digits"
    """A data set's name, or the path of IDX files, an .npz file, a table or a picture folder."""
    label: str | int | None = None
    """A table's label column, by name or by number from 1."""
    ignore: tuple[str | int, ...] = ()
    """A table's columns to leave out, by name or by number."""
    keep: tuple[str | int, ...] = ()
    """A table's columns to use as features, whatever they look like."""
    identifiers: Literal["values", "names"] = "values"
    """Tell the columns that only count or time the rows by their values, or by names like id."""
    sheet: str | None = Field(None, coerce_numbers_to_str=True)
    """A workbook's sheet, by name or by number, where several hold numbers."""
    decimal: Literal[".", ","] | None = None
    """A table's decimal mark, where its numbers leave that open."""
    size: PositiveInt | tuple[PositiveInt, PositiveInt] = 28
    """Pixels a side, or [height, width], to which a folder's pictures are resized."""
    background: Literal["auto", "keep"] = "auto"
    """Code the pictures' background as 0 and their ink as 255, or keep dark and light as is."""
    outliers: Literal["clip", "keep"] = "clip"
    """Clip values far from all others, or let them stretch the scale."""
    repeats: Literal["together", "apart"] = "together"
    """Keep the copies of a sample on one side of a split, or treat each as new."""
    shuffle: bool = True
    """Shuffle a set that is sorted by label before limit or validate_on cuts it."""
    checks: bool = True
    """Refuse labels that look missing or measured, and test samples unlike the training ones."""
    test_share: Share = Field(0.25, gt=0, lt=1)
    """Share held out for testing, where the data brings no test set."""
    split_seed: int = Field(0, ge=0, lt=2**32)
    """Seed of that split."""
    validate_on: int | None = Field(None, ge=1)
    """Score on the last N training samples, held out, and leave the test set alone."""
    limit: int | None = Field(None, ge=1)
    """Use only the first N training and N test samples."""
