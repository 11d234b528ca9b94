"""Labelled samples, split and scaled to bytes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...sim_models.compiling import compiled
from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.randomness import draws

MAX_CLASSES = 256
MAX_VALUES = 1 << 30


@compiled()
def _scale(rows: Array, low: Array, gain: Array, scaled: Array) -> None:
    for row in range(len(rows)):
        for column in range(len(low)):
            level = (rows[row, column] - low[column]) * gain[column] + 0.5
            scaled[row, column] = np.int32(min(max(level, 0.0), 255.0))


@dataclass(frozen=True)
class Scaling:
    """Maps each column's ``low`` … ``high`` onto 0 … 255, rounding and saturating."""

    low: Array
    high: Array

    def __call__(self, rows: Array) -> Array:
        if rows.dtype == np.uint8 and not self.low.any() and (self.high == 255).all():
            return np.ascontiguousarray(rows)
        gain = 255 / np.where(self.high > self.low, self.high - self.low, np.inf)
        scaled = np.empty(rows.shape, np.uint8)
        kind = np.uint8 if rows.dtype == np.uint8 else np.float64
        for start in range(0, len(rows), 256):
            part = slice(start, start + 256)
            _scale(np.array(rows[part], kind, order="C"), self.low, gain, scaled[part])
        return scaled

    @classmethod
    def fit(cls, rows: Array, pictures: bool) -> Self:
        """Pictures share one range, for bytes the byte's own; a table's columns each have one."""
        if not pictures:
            return cls(rows.min(axis=0).astype(float), rows.max(axis=0).astype(float))
        low, high = float(rows.min()), float(rows.max())
        if rows.dtype == np.uint8 and high >= 128:
            low, high = 0, 255
        return cls(np.full(rows.shape[1], float(low)), np.full(rows.shape[1], float(high)))


@dataclass(frozen=True)
class Dataset:
    """Rows of 8-bit features, with labels as indices into ``classes``.

    ``picture`` is the (height, width) of a row that is one. ``scaling`` took the raw features
    to bytes, and does the same for new ones. ``columns`` are a table's features, by name or
    else by number.
    """

    train_x: Array
    train_y: Array
    test_x: Array
    test_y: Array
    classes: tuple[str, ...]
    scaling: Scaling
    picture: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()
    columns: tuple[str | int, ...] = ()

    @property
    def features(self) -> int:
        return int(self.train_x.shape[1])

    @property
    def baseline(self) -> float:
        """Test accuracy of always naming the commonest training label."""
        return float(np.mean(self.test_y == np.bincount(self.train_y).argmax()))

    def limited(self, limit: int | None) -> Self:
        cut = {n: getattr(self, n)[:limit] for n in ("train_x", "train_y", "test_x", "test_y")}
        return replace(self, **cut)

    def validating(self, count: int) -> Self:
        """The last ``count`` training samples in the test set's place."""
        if count >= len(self.train_y):
            raise SynloomError(
                f"data.validate_on = {count} leaves nothing to train on: "
                f"keep it below {len(self.train_y)}"
            )
        x, y = self.train_x, self.train_y
        return replace(
            self, train_x=x[:-count], train_y=y[:-count], test_x=x[-count:], test_y=y[-count:]
        )

    @classmethod
    def from_arrays(
        cls,
        train_x: ArrayLike,
        train_y: ArrayLike,
        test_x: ArrayLike,
        test_y: ArrayLike,
        name: str = "the data",
    ) -> Self:
        """Samples are rows, or pictures of (height, width); labels are numbers or text."""
        (x, y), (tx, ty) = checked(train_x, train_y, name), checked(test_x, test_y, name)
        if x.shape[1:] != tx.shape[1:]:
            raise SynloomError(
                f"{name}: training samples are {x.shape[1:]} but test samples {tx.shape[1:]}: "
                "give both the same size"
            )
        classes, labels = np.unique(np.concatenate([y, ty]), return_inverse=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise SynloomError(
                f"{name} has {len(classes)} different labels: a classifier needs 2 to {MAX_CLASSES}"
            )
        picture = (x.shape[1], x.shape[2]) if x.ndim == 3 else None
        rows, labels = x.reshape(len(x), -1), labels.astype(np.uint8)
        scaling = Scaling.fit(rows, pictures=x.ndim > 2)
        return cls(
            scaling(rows),
            labels[: len(y)],
            scaling(tx.reshape(len(tx), -1)),
            labels[len(y) :],
            tuple(map(str, classes)),
            scaling,
            picture,
        )

    @classmethod
    def split(
        cls, x: ArrayLike, y: ArrayLike, test_share: float, seed: int, name: str = "the data"
    ) -> Self:
        """Shuffle, and hold out ``test_share`` of each label."""
        x, y = checked(x, y, name)
        train, test = stratified(y, test_share, seed)
        if not len(test):
            raise SynloomError(
                f"{name} has too few samples of each label to hold any out: add more"
            )
        return cls.from_arrays(x[train], y[train], x[test], y[test], name)


def stratified(labels: Array, test_share: float, seed: int) -> tuple[Array, Array]:
    """Shuffled training and test indices; every label keeps a training sample."""
    order = np.argsort(draws(seed, "split", len(labels)))
    _, kind, counts = np.unique(labels[order], return_inverse=True, return_counts=True)
    rank = np.empty(len(labels), np.int64)
    rank[np.argsort(kind, kind="stable")] = np.arange(len(labels))
    rank -= (np.cumsum(counts) - counts)[kind]
    held = rank < np.minimum(np.floor(counts * test_share + 0.5), counts - 1)[kind]
    return order[~held], order[held]


def checked(samples: ArrayLike, labels: ArrayLike, name: str) -> tuple[Array, Array]:
    try:
        x, y = np.asarray(samples), np.asarray(labels)
        x = x if x.dtype.kind in "uif" else x.astype(float)
    except (ValueError, TypeError):
        raise SynloomError(f"{name}: give samples that are numbers, all of one size") from None
    y = y[:, 0] if y.shape[1:] == (1,) else y
    y = y.astype(str) if y.dtype.kind == "O" else y
    x = x[..., 0] if x.ndim == 4 and x.shape[3] == 1 else x
    if x.ndim < 2 or y.shape != x.shape[:1] or not x.size:
        raise SynloomError(
            f"{name}: the samples have shape {x.shape} and the labels {y.shape}: "
            "give a row or a picture for each sample, and one label each"
        )
    if x.size > MAX_VALUES:
        raise SynloomError(f"{name} has over {MAX_VALUES:,} values: use a part of it")
    for what, values in ("sample", x), ("label", y):
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0][0]
            raise SynloomError(f"{name}: {what} {row} is NaN or infinite: fill it in or drop it")
    return x, y
