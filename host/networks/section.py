"""The keys that say which samples a trained network gets, and how."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from ..data.section import DataSection
from ..support.sections import Section

Some = Field(min_length=1)


class InputSection(Section):
    source: str | None = None
    """A data set's name, or the path of IDX files, an .npz file, a table or a picture folder."""
    scale: PositiveFloat | None = None
    """What the samples are divided by first: 255 for bytes, and otherwise 1."""
    mean: float | Annotated[tuple[float, ...], Some] = 0.0
    """What is then taken off them: one number, or one for each channel."""
    deviation: PositiveFloat | Annotated[tuple[PositiveFloat, ...], Some] = 1.0
    """What they are divided by last: one number, or one for each channel."""
    channels: Literal["first", "last"] | None = None
    """Where the channels lie, in samples or a network's input whose shape does not show it."""
    classes: tuple[str | int | float, ...] = ()
    """The label of each of the network's outputs, in their order."""
    label: str | int | None = None
    """A table's label column, by name or by number from 1."""
    ignore: tuple[str | int, ...] = ()
    """A table's columns to leave out, by name or by number."""
    keep: tuple[str | int, ...] = ()
    """A table's columns to use as features, whatever they look like."""
    sheet: str | None = Field(None, coerce_numbers_to_str=True)
    """A workbook's sheet, by name or by number, where several hold numbers."""
    decimal: Literal[".", ","] | None = None
    """A table's decimal mark, where its numbers leave that open."""
    size: PositiveInt | tuple[PositiveInt, PositiveInt] | None = None
    """Pixels a side, or [height, width], of the pictures that a dense network takes."""
    checks: bool = True
    """Refuse a network that is near chance, and new samples on another scale."""
    validate_on: int | None = Field(None, ge=1)
    """Score on the last N samples of the training set, or of the only one; the rest calibrate."""
    limit: int | None = Field(None, ge=1)
    """Score only the first N test samples, after a shuffle if they are sorted by label."""

    def reading(self) -> DataSection:
        """The keys that the readers of files take."""
        keys = DataSection.model_fields
        return DataSection(**{k: v for k, v in self.given().items() if k in keys and v is not None})
