"""Fixed-point fields: their ranges, and rounding into them."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import SynloomError

Array = NDArray[Any]


def bits_for(largest: int) -> int:
    """Width of an unsigned field that holds 0 to ``largest``; at least 1."""
    return max(1, largest.bit_length())


def to_fixed(value: ArrayLike, fraction_bits: int) -> Array:
    """Nearest code with ``fraction_bits`` bits after the point; halves round up."""
    return np.floor(np.asarray(value, np.float64) * 2.0**fraction_bits + 0.5).astype(np.int64)


@dataclass(frozen=True)
class Field:
    """A named integer of 1 to 63 bits, or ``count`` of them.

    The rest is for the data sheet, whose reader has no source. ``meaning`` is a sentence or two;
    the number meant is the code over ``2**fraction_bits``; and ``codes`` says what each value
    selects, where the field is a choice.
    """

    name: str
    width: int
    signed: bool = False
    count: int | None = None
    _: KW_ONLY
    meaning: str = field(default="", compare=False)
    fraction_bits: int = field(default=0, compare=False)
    codes: Mapping[int, str] = field(default_factory=dict, compare=False)

    @property
    def low(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.width) - 1

    @property
    def bits(self) -> int:
        return self.width * (self.count or 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest NumPy type that holds the field, signed if it needs 64 bits."""
        size = next(size for size in (1, 2, 4, 8) if 8 * size >= self.width)
        return np.dtype(f"{'i' if self.signed or size == 8 else 'u'}{size}")

    def fit(self, values: ArrayLike) -> Array:
        """``values`` as a C-ordered array of ``dtype``; refused by name if any would wrap."""
        array = np.asarray(values)
        if array.size and array.dtype.kind == "f":
            raise SynloomError(f"{self.name} takes integer codes: round it into fixed point first")
        if array.size and not (array.dtype == self.dtype and 8 * array.itemsize == self.width):
            for value in (int(array.min()), int(array.max())):
                if not self.low <= value <= self.high:
                    raise SynloomError(
                        f"{self.name} = {value} does not fit its {self.width}-bit field: "
                        f"keep it within {self.low} to {self.high}"
                    )
        return np.asarray(array, self.dtype, order="C")
