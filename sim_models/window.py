"""The geometry of a window that slides over a picture."""

from dataclasses import dataclass

import numpy as np

from .fixed import Array

Size = tuple[int, int, int]
"""Height, width and channels. A vector is 1 × 1 × its length."""


@dataclass(frozen=True)
class Window:
    """Each pair is (down, across). ``before`` and ``after`` are the padding at either end."""

    kernel: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    before: tuple[int, int] = (0, 0)
    after: tuple[int, int] = (0, 0)

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    def places(self, size: Size) -> tuple[int, int]:
        """How many places it takes down and across a picture of ``size``."""

        def along(axis: int) -> int:
            span = (self.kernel[axis] - 1) * self.dilation[axis] + 1
            return (size[axis] + self.before[axis] + self.after[axis] - span) // self.stride[
                axis
            ] + 1

        return along(0), along(1)

    def pixels(self, size: Size) -> Array:
        """The pixel under each tap at each place, both row by row: (places, taps).

        Padding is the pixel after the last.
        """
        down, across = (
            np.arange(count)[:, None] * self.stride[axis]
            + np.arange(self.kernel[axis]) * self.dilation[axis]
            - self.before[axis]
            for axis, count in enumerate(self.places(size))
        )
        y, x = down[:, None, :, None], across[None, :, None, :]
        inside = (y >= 0) & (y < size[0]) & (x >= 0) & (x < size[1])
        return np.where(inside, y * size[1] + x, size[0] * size[1]).reshape(-1, self.taps)
