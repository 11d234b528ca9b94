"""Pictures as arrays, and their levels as the network's ±1."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....sim_models.cellular.shape import FRACTION_BITS, ONE
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed

MAX_PIXELS = 150_000_000
STRIP_PIXELS = 1 << 18


def check_size(name: str, rows: int, columns: int) -> None:
    if not 0 < rows * columns <= MAX_PIXELS:
        raise SynloomError(
            f"{name} has {columns:,}×{rows:,} pixels: keep it within 1 to {MAX_PIXELS:,} in all"
        )


@dataclass(frozen=True)
class Pixels:
    """An array of (rows, columns), or with 1 to 4 channels last, and the values of white and black.

    Of two or four channels, the last is alpha.
    """

    array: Array
    white: float
    black: float = 0

    @classmethod
    def of(
        cls, values: ArrayLike, name: str, bits: int | None = None, *, spikes: bool = False
    ) -> "Pixels":
        """Take the depth from the largest value; with ``spikes``, 65,535 may be far above it."""
        array = np.asarray(values)
        if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
            raise SynloomError(
                f"{name} has shape {array.shape}: give rows × columns, with up to 4 channels last"
            )
        if array.dtype.kind not in "biuf":
            raise SynloomError(
                f"{name} holds {array.dtype}: give whole numbers, or floats in 0 to 1"
            )
        check_size(name, *array.shape[:2])
        colours = cls(array, 1).colours
        low, high = colours.min(), colours.max()
        if array.dtype.kind == "f":
            # Added noise may overshoot 0 and 1 a little; whole levels as floats may not pass.
            if not (low > -2 and high < 2):
                raise SynloomError(
                    f"{name} runs from {low:g} to {high:g}: scale it to 0 to 1, or to −1 to 1"
                )
            reach = float(max(-low, high))
            return cls(array, reach, -reach) if -2 * low > max(high, 0) else cls(array, 1)
        if low < 0 or high > 0xFFFF:
            raise SynloomError(f"{name} runs from {low} to {high}: keep it within 0 to 65,535")
        if bits is None:
            bits = 1 if high == 1 or array.dtype == bool else max(int(high).bit_length(), 8)
            if spikes and high == 0xFFFF:
                rest = int(colours.max(where=colours < high, initial=0)).bit_length()
                bits = rest if 8 <= rest <= 14 else bits
        elif (1 << bits) - 1 > (1 if array.dtype == bool else np.iinfo(array.dtype).max):
            raise SynloomError(f"{name} cannot hold {bits} bits: leave --bits out")
        return cls(array, (1 << bits) - 1)

    @property
    def colours(self) -> Array:
        """A view of (rows, columns, channels), without alpha."""
        channels = np.atleast_3d(self.array)
        return channels[..., : 3 if channels.shape[2] > 2 else 1]

    @property
    def span(self) -> float:
        return self.white - self.black

    def widened(self) -> "Pixels":
        """With black and white moved apart, until they hold the floats that overshoot."""
        if self.array.dtype.kind != "f":
            return self
        beyond = float(max(self.black - self.colours.min(), self.colours.max() - self.white))
        return Pixels(self.array, self.white + beyond, self.black - beyond) if beyond > 0 else self

    def clipped(self) -> "Pixels":
        """Without the floats that overshoot."""
        if self.widened() is self:
            return self
        clipped = replace(self, array=self.array.copy())
        clipped.colours.clip(self.black, self.white, out=clipped.colours)
        return clipped

    def level(self, shares: Any) -> Any:
        """The inverse of ``unit``."""
        return self.black + shares * self.span

    def unit(self, values: Array) -> Array:
        """Some of the picture's values, from 0 to 1."""
        return np.clip((np.asarray(values, float) - self.black) / self.span, 0, 1)

    def rows(self, start: int, stop: int) -> "Pixels":
        return replace(self, array=self.array[start:stop])

    def strips(self) -> Iterator[slice]:
        """Runs of rows, short enough that working on one takes little memory."""
        rows, columns = self.array.shape[:2]
        step = max(STRIP_PIXELS // columns, 1)
        return (slice(start, start + step) for start in range(0, rows, step))

    def input(self, channel: int) -> Array:
        """A channel as u."""
        plane = self.colours[..., channel]
        u = np.empty(plane.shape, np.int32)
        for rows in self.strips():
            u[rows] = self._codes(plane[rows])
        return u

    def store(self, channel: int, y: Array) -> None:
        """Put y in a channel's place. A pixel that the network left alone keeps every bit."""
        plane = self.colours[..., channel]
        in_range = plane.dtype.kind != "f" and plane.max() <= self.white
        for rows in self.strips():
            level = (y[rows] + ONE).view(np.uint32)
            new: Array
            if plane.dtype.kind == "f":
                new = self.level(level / (2 * ONE))
            else:
                new = (level * int(self.white) + ONE) >> (FRACTION_BITS + 1)
            changed = in_range or y[rows] != self._codes(plane[rows])
            np.copyto(plane[rows], new, "unsafe", where=changed)

    def _codes(self, values: Array) -> Array:
        if values.dtype.kind == "f":
            return to_fixed(2 * self.unit(values) - 1, FRACTION_BITS)
        table = to_fixed(np.linspace(-1, 1, int(self.white) + 1), FRACTION_BITS).astype(np.int32)
        return table.take(values, mode="clip")

    def psnr(self, clean: "Pixels") -> float | None:
        """In dB against a picture of the same size; None if there is no difference."""
        error = 0.0
        for rows in self.strips():
            ours = (self.colours[rows] - np.float64(self.black)) / self.span
            error += float(np.mean((ours - clean.unit(clean.colours[rows])) ** 2)) * len(ours)
        return float(10 * np.log10(len(self.array) / error)) if error else None

    def companion(self, values: ArrayLike, name: str) -> "Pixels":
        """Another picture of the same size, on the same scale if it is stored the same way."""
        other = Pixels.of(values, name)
        if other.array.shape[:2] != self.array.shape[:2]:
            theirs, ours = ("{1}×{0}".format(*p.array.shape) for p in (other, self))
            raise SynloomError(f"{name} has {theirs} pixels: it must have the picture's {ours}")
        if self.array.dtype.kind == other.array.dtype.kind == "f":
            return replace(self, array=other.array)
        alike = other.array.dtype == self.array.dtype and 1 < other.white < self.white
        return Pixels(other.array, self.white) if alike else other
