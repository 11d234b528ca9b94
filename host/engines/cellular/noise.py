"""Looking at a sample of a picture to see what noise it has. Values run from 0 to 1."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....sim_models.fixed import Array
from ....sim_models.randomness import draws

SAMPLES = 40_000
PATCH = 6
FEWEST = 200
"""Squares needed for an estimate."""
RARE = 0.001
"""Impulses on a smaller share of the pixels are taken for the picture's own."""

Range = tuple[float, float]


def patches(channels: Array, side: int) -> Array:
    """Up to ``SAMPLES`` squares from all over (rows, columns, channels), as they are stored."""
    if min(channels.shape[:2]) < side:
        return np.zeros((0, side, side), channels.dtype)
    view = sliding_window_view(channels, (side, side), (0, 1))
    count = int(np.prod(view.shape[:3]))
    chosen = (draws(0, "patches", SAMPLES) * count) >> 32 if count > SAMPLES else np.arange(count)
    return np.asarray(view[np.unravel_index(chosen, view.shape[:3])])


def _quarters(squares: Array) -> Array:
    """Each square as 2×2 blocks of 3×3; the pixels within a block run along axes 2 and 4."""
    return squares.reshape(-1, 2, PATCH // 2, 2, PATCH // 2)


def gaussian_sigma(squares: Array) -> float:
    """The deviation of white noise, from the directions in which calm squares vary least.

    Noise adds the same variance in every direction, and a picture fills some more than others.
    Squares near black or white are left out while others remain, since clipping hides their noise.
    """
    if len(squares) < FEWEST:
        return 0.0
    blocks = _quarters(squares)
    coarse = blocks.mean(axis=(2, 4), keepdims=True)
    # Squares are chosen by their blocks' means and measured without them, so the choice is fair.
    fine = (blocks - coarse).reshape(len(squares), -1)
    order = np.argsort(coarse.std(axis=(1, 2, 3, 4)), kind="stable")
    count = max(len(order) // 5, 10 * FEWEST)
    sigma = _floor(fine[order[:count]])
    for _ in range(2):
        inside = abs(coarse.mean(axis=(1, 2, 3, 4)) - 0.5) < 0.5 - np.clip(1.5 * sigma, 0.01, 0.3)
        if inside.sum() >= max(len(order) // 10, FEWEST):
            sigma = _floor(fine[order[inside[order]][:count]])
    return float(f"{sigma:.3g}")


def _floor(rows: Array) -> float:
    variances = np.linalg.eigvalsh(np.cov(rows.T))[4:]
    # A sample's low eigenvalues fall short of the true ones by these shares (Marchenko–Pastur).
    spread = np.sqrt(len(variances) / len(rows))
    lowest = variances[:4].mean() / (1 - 0.82 * spread) ** 2
    higher = variances[9:13].mean() / (1 - 0.3 * spread) ** 2
    # Fine texture both lifts the floor and tilts it. Too low a σ does less harm than too high.
    return float(np.sqrt(max(lowest - 1.5 * max(higher - lowest, 0), 0)))


def roughness(squares: Array) -> float:
    """Mean step between neighbouring 3×3 means: the picture's detail, with a third of its noise."""
    if not len(squares):
        return 0.0
    means = _quarters(squares).mean(axis=(2, 4))
    steps = abs(np.diff(means, axis=1)).mean() + abs(np.diff(means, axis=2)).mean()
    return float(f"{steps / 2:.3g}")


@dataclass(frozen=True)
class Impulses:
    """``bands`` hold the dark and the light impulses, or are None if those take any value.

    ``saturated`` is the share of the picture that lies in the bands by its own right.
    """

    density: float = 0.1
    bands: tuple[Range, Range] | None = ((0, 0), (1, 1))
    saturated: float = 0.0


def find_impulses(squares: Array) -> Impulses:
    """From 3×3 squares: the pixels that stand out where their neighbours agree best."""
    if len(squares) < 2 * FEWEST:
        return Impulses()
    rows = squares.reshape(-1, 9)
    centre, around = rows[:, 4], np.sort(np.delete(rows, 4, axis=1), axis=1)
    # Neighbours that are impulses themselves are trimmed, but no more of them than need be.
    for trim in range(3):
        spread = around[:, 7 - trim] - around[:, trim]
        calm = spread <= (widest := max(np.quantile(spread, 0.2), 0.04))
        if widest < 0.2:
            break
    offset, margin = centre - around[:, 3:5].mean(axis=1), 0.1 + 2 * spread
    sides = [calm & (offset < -margin), calm & (offset > margin)]
    shares = [side.sum() / calm.sum() for side in sides]
    density = float(sum(shares))
    dark, light = (
        _band(centre[side]) if share >= RARE / 2 and side.sum() >= 8 else (end, end)
        for side, share, end in zip(sides, shares, (0.0, 1.0), strict=True)
    )
    if dark is None or light is None:
        scattered = sum(s for s, band in zip(shares, (dark, light), strict=True) if band is None)
        if scattered >= 10 * RARE:
            return Impulses(density, None)
        density -= scattered
    bands = (dark or (0.0, 0.0), light or (1.0, 1.0))
    solid = sum(np.mean(((low <= rows) & (rows <= high)).sum(axis=1) >= 7) for low, high in bands)
    return Impulses(density, bands, float(solid))


def _band(values: Array) -> Range | None:
    """The one value, or else the narrow range, that holds most of them."""
    levels, counts = np.unique(values, return_counts=True)
    common = float(levels[counts.argmax()])
    near = np.sum(abs(values - common) <= 1 / 8)
    if 2 * counts.max() >= len(values) and counts.max() >= 0.9 * near:
        return common, common
    values = np.sort(values)
    held = np.searchsorted(values, values + 1 / 6, "right") - np.arange(len(values))
    first = int(held.argmax())
    if held[first] < 0.9 * len(values):
        return None
    return float(values[first]), float(values[first + held[first] - 1])
