"""Choosing a converter's range."""

import numpy as np

from ....sim_models.fixed import Array


def least_error_range(values: Array, ranges: Array, bits: int) -> float:
    """The one of ± ``ranges`` with the least error of clipping plus rounding to signed ``bits``."""
    sizes = np.sort(np.abs(values), axis=None)[::-1]  # Sums over the sizes beyond each range.
    beyond = np.searchsorted(-sizes, -ranges)
    sums, squares = (np.cumsum(np.append(0, sizes**n))[beyond] for n in (1, 2))
    clipping = (squares - 2 * ranges * sums + beyond * ranges**2) / len(sizes)
    rounding = np.square(2 * ranges / 2**bits) / 12
    return float(ranges[np.argmin(clipping + rounding)])
