"""The keys that say which data to load, and how."""

from typing import Literal

from pydantic import Field, PositiveInt

from ..support.sections import Section, Share


class DataSection(Section):
    source: str = "digits"
    """A data set's name, or the path of IDX files, an .npz file, a table or a picture folder."""
    label: str | int | None = None
    """A table's label column, by name or by number from 1."""
    ignore: tuple[str | int, ...] = ()
    """A table's columns to leave out, by name or by number."""
    sheet: str | None = Field(None, coerce_numbers_to_str=True)
    """A workbook's sheet, by name or by number, where several hold numbers."""
    decimal: Literal[".", ","] | None = None
    """A table's decimal mark, where its numbers leave that open."""
    size: PositiveInt | tuple[PositiveInt, PositiveInt] = 28
    """Pixels a side, or [height, width], to which a folder's pictures are resized."""
    test_share: Share = Field(0.25, gt=0, lt=1)
    """Share held out for testing, where the data brings no test set."""
    split_seed: int = Field(0, ge=0, lt=2**32)
    """Seed of that split."""
    validate_on: int | None = Field(None, ge=1)
    """Score on the last N training samples, held out, and leave the test set alone."""
    limit: int | None = Field(None, ge=1)
    """Use only the first N training and N test samples."""
