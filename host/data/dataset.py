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
NO_VALUE = (-99, -999, -9999, -99999, 999, 9999, 99999)
"""Numbers that instruments and people put for a missing value."""

TITLES = {
    "fashion-mnist": "T-shirt,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot",
    "cifar10": "Airplane,Automobile,Bird,Cat,Deer,Dog,Frog,Horse,Ship,Truck",
}

Categories = tuple[tuple[str, ...], ...]


@compiled()
def _scale(rows: Array, low: Array, gain: Array, scaled: Array) -> None:
    for row in range(len(rows)):
        for column in range(len(low)):
            level = (rows[row, column] - low[column]) * gain[column] + 0.5
            scaled[row, column] = np.int32(min(max(level, 0.0), 255.0))


@dataclass(frozen=True)
class Scaling:
    """Maps each column's ``low`` … ``high`` onto 0 … 255, rounding and saturating.

    Where the background is light, ``low`` is above ``high``.
    """

    low: Array
    high: Array

    def __call__(self, rows: Array) -> Array:
        if rows.dtype == np.uint8 and not self.low.any() and (self.high == 255).all():
            return np.ascontiguousarray(rows)
        gain = 255 / np.where(self.high != self.low, self.high - self.low, np.inf)
        scaled = np.empty(rows.shape, np.uint8)
        kind = np.uint8 if rows.dtype == np.uint8 else np.float64
        for start in range(0, len(rows), step := max(256, (1 << 16) // rows.shape[1])):
            part = slice(start, start + step)
            _scale(np.array(rows[part], kind, order="C"), self.low, gain, scaled[part])
        return scaled


@dataclass(frozen=True)
class Dataset:
    """Rows of 8-bit features, with labels as indices into ``classes``.

    ``picture`` is the (height, width) of a row that is one. ``scaling`` took the raw features
    to bytes, and does the same for new ones. ``columns`` are a table's features, by name or
    else by number; if any hold text, ``categories`` has each one's, or none for numbers.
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
    categories: Categories = ()
    name: str = "the given arrays"

    @property
    def titles(self) -> tuple[str, ...]:
        return titles_of(self.name, self.classes)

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


def titles_of(name: str, classes: tuple[str, ...]) -> tuple[str, ...]:
    """What figures call the classes of the data set ``name``."""
    named = name in TITLES and classes == tuple("0123456789")
    return tuple(TITLES[name].split(",")) if named else classes


def stratified(labels: Array, test_share: float, seed: int) -> tuple[Array, Array]:
    """Shuffled training and test indices; every label keeps a training sample."""
    order = np.argsort(draws(seed, "split", len(labels)))
    shuffled, held = labels[order], np.zeros(len(labels), bool)
    by_label = np.argsort(shuffled, kind="stable")
    for places in np.split(by_label, np.cumsum(np.unique(labels, return_counts=True)[1])[:-1]):
        held[places[: min(int(len(places) * test_share + 0.5), len(places) - 1)]] = True
    return order[~held], order[held]


def some_places(total: int, count: int) -> Array:
    """Up to ``count`` indices from all over, in order, with no stride that labels could share."""
    if total <= count:
        return np.arange(total)
    return (np.arange(count) * total + draws(0, "some", count) % total).astype(np.int64) // count


def some_rows(rows: Array) -> Array:
    """Enough rows to judge all by."""
    return np.asarray(rows[some_places(len(rows), min(4000, max(50, (1 << 19) // rows.shape[1])))])


def checked(samples: ArrayLike, labels: ArrayLike, name: str) -> tuple[Array, Array]:
    try:
        x, y = np.asarray(samples), np.asarray(labels)
        x = x if x.dtype.kind in "uif" else x.astype(float)
    except (ValueError, TypeError):
        raise SynloomError(f"{name}: give samples that are numbers, all of one size") from None
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if y.dtype.kind == "O":
        y = np.where(np.frompyfunc(lambda label: label is None, 1, 1)(y), "", y).astype(str)
    y = np.strings.decode(y, errors="replace") if y.dtype.kind == "S" else y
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
