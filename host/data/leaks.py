"""What lets a network score without learning: repeated samples, and samples sorted by label."""

import numpy as np

from ...sim_models.compiling import compiled
from ...sim_models.fixed import Array
from ...sim_models.randomness import draws
from .dataset import some_rows

FEW_REPEATS = 0.01
"""A share of repeated samples that can raise a score by no more than a point."""


@compiled()
def _hash(octets: Array, hashes: Array) -> None:
    """FNV-1a of each row."""
    for row in range(len(octets)):
        value = np.uint64(0xCBF29CE484222325)
        for octet in octets[row]:
            value = (value ^ np.uint64(octet)) * np.uint64(0x100000001B3)
        hashes[row] = value


def row_hashes(rows: Array) -> Array:
    hashes = np.empty(len(rows), np.uint64)
    step = max(1, (1 << 18) // rows.shape[1])
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        _hash(np.array(rows[part], order="C").view(np.uint8), hashes[part])
    return hashes


def first_copies(rows: Array) -> Array:
    """For each row, the index of the first that equals it."""
    _, first, kind = np.unique(row_hashes(rows), return_index=True, return_inverse=True)
    return np.asarray(first[kind])


def repeats_leak(rows: Array) -> bool:
    """Whether over ``FEW_REPEATS`` of the rows are copies, and chance does not explain them.

    Where the columns take few values, new samples would repeat these too, and that is no leak.
    """
    hashes = np.sort(row_hashes(rows))
    repeated = hashes[1:] == hashes[:-1]
    if repeated.mean() <= FEW_REPEATS:
        return False
    counts = np.diff(np.flatnonzero(np.r_[True, ~repeated, True]))
    twins, by_chance = counts @ (counts - 1) / len(rows), float(len(rows))
    for column in some_rows(rows).T:
        by_chance *= np.sum((np.unique(column, return_counts=True)[1] / len(column)) ** 2)
    return bool(by_chance < min(twins / 2, 2) and len(counts) >= 10)


def with_copies(chosen: Array, original: Array) -> Array:
    """The ``chosen`` samples in their order, each followed by its copies."""
    rank = np.full(len(original), -1)
    rank[chosen] = np.arange(len(chosen))
    order = np.argsort(rank[original], kind="stable")
    return order[rank[original][order] >= 0]


def mixed(x: Array, y: Array, seed: int, purpose: str) -> tuple[Array, Array]:
    """Samples and labels that are about to be cut: shuffled, if they are sorted by label."""
    order = np.argsort(draws(seed, purpose, len(y))) if grouped(y) else slice(None)
    return x[order], y[order]


def grouped(labels: Array) -> bool:
    """Whether labels, as indices, change from one sample to the next far less than if shuffled."""
    expected = (len(labels) - 1) * (1 - np.sum((np.bincount(labels) / len(labels)) ** 2))
    changes = np.count_nonzero(labels[1:] != labels[:-1])
    return bool(
        changes < max(0.5 * expected, expected - 4 * expected**0.5) and changes < 0.9 * expected
    )
