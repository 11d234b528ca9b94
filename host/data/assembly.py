"""From samples and labels to a ``Dataset``: checked, split and scaled."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.randomness import draws
from .dataset import Dataset, Scaling, checked, stratified
from .labels import check_classes, check_test_labels
from .leaks import (
    FEW_REPEATS,
    first_copies,
    mixed,
    repeats_leak,
    row_hashes,
    with_copies,
)
from .scaling import Look, far_outside, fit_scaling
from .section import DataSection

SIDE = re.compile(
    r"(?:\w+[_ -])?(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id(?:ation)?)?|dev)"
    r"|(?P<test>test(?:ing)?|eval(?:uation)?|hold_?out))[_ -]?(?:set|data|images|\d+)?",
    re.IGNORECASE,
)


def side_named(name: str) -> str:
    """The side of a split that a folder's name or a cell means: train, val, test, or nothing."""
    return (found.lastgroup or "") if (found := SIDE.fullmatch(name)) else ""


@dataclass
class Samples:
    """Raw samples, with ``labels`` as indices into ``classes``.

    ``place`` and ``feature`` name a sample and a feature in notes.
    """

    name: str
    x: Array
    labels: Array
    classes: Array
    place: Callable[[int], str]
    feature: Callable[[int], str] = lambda index: f"feature {index + 1}"
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, x: Array, y: Array, name: str, section: DataSection) -> "Samples":
        classes, labels = np.unique(y, return_inverse=True)

        def place(index: int) -> str:
            return f"{name}, sample {index}"

        def empty(index: int) -> str:
            return f'{place(index)}: the label "{y[index]}" is missing: fill it in or drop it'

        check_classes(classes, labels, name, section.checks, empty)
        return cls(name, x, labels.astype(np.uint8), classes, place)

    @property
    def rows(self) -> Array:
        return self.x.reshape(len(self.x), -1)

    def split(self, section: DataSection, together: bool = False) -> Dataset:
        """Hold out a share of each label. ``together`` keeps even a lone copy with its original."""
        share, seed = section.test_share, section.split_seed
        if together or (section.repeats == "together" and repeats_leak(self.rows)):
            first = first_copies(self.rows)
            originals = np.flatnonzero(first == np.arange(len(first)))
            sides = stratified(self.labels[originals], share, seed)
            train, test = (with_copies(originals[side], first) for side in sides)
            if repeats := len(first) - len(originals):
                self.notes.append(
                    f"{self.name}: {repeats:,} samples repeat others, and stay on their side."
                )
        else:
            train, test = stratified(self.labels, share, seed)
        if not len(test):
            raise SynloomError(
                f"{self.name} has too few samples of each label that differ to hold any out: "
                "add more"
            )
        return self._scaled(train, test, section)

    def divided(self, train: Array, test: Array, section: DataSection) -> Dataset:
        """With a test set of the user's own, which must be like the training set, and new."""
        if section.checks:
            named = self.classes[self.labels]
            check_test_labels(named[train], named[test], self.name)
        hashes = row_hashes(self.rows)
        seen = np.isin(hashes[test], hashes[train])
        if seen.mean() > FEW_REPEATS and repeats_leak(self.rows):
            note = f"{self.name}: {seen.sum():,} of {len(seen):,} test samples are training samples"
            if section.repeats == "together" and not seen.all():
                test, note = test[~seen], note + " and were left out"
            self.notes.append(note + ".")
        data = self._scaled(train, test, section)
        fault = Look.of(data.train_x).misfit(data.scaling, self.rows[test], self.x.ndim > 2)
        if fault and section.checks:
            raise SynloomError(f"{self.name}: in the test set, {fault}")
        return data

    def sided(self, sides: Array, section: DataSection) -> Dataset:
        """``sides`` has train, val or test for each sample."""
        tested = self.tested_side(sides)
        order = np.argsort(draws(section.split_seed, "split", len(sides)))
        return self.divided(order[sides[order] == "train"], order[sides[order] == tested], section)

    def tested_side(self, sides: Array) -> str:
        tested = "test" if "test" in sides else "val"
        if tested == "test" and (unused := np.count_nonzero(sides == "val")):
            self.notes.append(f"{self.name}: the {unused:,} validation samples are not used.")
        return tested

    def _note_outliers(self, scaling: Scaling) -> None:
        row, column = far_outside(scaling, self.rows)
        samples, firsts, counts = np.unique(row, return_index=True, return_counts=True)
        for sample, first, count in zip(samples[:3], column[firsts], counts, strict=False):
            more = f", as were {count - 1:,} more of its values" if count > 1 else ""
            self.notes.append(
                f"{self.place(sample)}: {self.rows[sample, first]:g} in {self.feature(first)} "
                f"is an outlier and was clipped{more}."
            )
        if len(samples) > 3:
            self.notes.append(f"{self.name}: {len(samples):,} samples in all have outliers.")

    def _scaled(self, train: Array, test: Array, section: DataSection) -> Dataset:
        rows, labels, pictures = self.rows, self.labels, self.x.ndim > 2
        trained = np.sort(train)
        scaling = fit_scaling(_rows_at(rows, trained), labels[trained], pictures, section)
        if (scaling.low > scaling.high).any():
            self.notes.append(f"{self.name}: the background is light, so the inputs are inverted.")
        if section.outliers == "clip" and len(train) >= 8:
            self._note_outliers(scaling)
        scaled = scaling(rows)
        return Dataset(
            _rows_at(scaled, train),
            labels[train],
            _rows_at(scaled, test),
            labels[test],
            tuple(map(str, self.classes)),
            scaling,
            (self.x.shape[1], self.x.shape[2]) if self.x.ndim == 3 else None,
            tuple(self.notes),
        )


def _rows_at(rows: Array, places: Array) -> Array:
    """With no copy, if they are one run."""
    run = len(places) and (np.diff(places) == 1).all()
    return rows[places[0] : places[-1] + 1] if run else rows[places]


def from_arrays(arrays: tuple[ArrayLike, ...], name: str, section: DataSection) -> Dataset:
    """Samples and labels, and then perhaps the test set's. Labels are numbers or text."""
    x, y = checked(arrays[0], arrays[1], name)
    if len(arrays) == 2:
        return Samples.of(x, y, name, section).split(section)
    test_x, test_y = checked(arrays[2], arrays[3], name)
    if x.shape[1:] != test_x.shape[1:]:
        raise SynloomError(
            f"{name}: training samples are {x.shape[1:]} but test samples {test_x.shape[1:]}: "
            "give both the same size"
        )
    if section.checks:
        check_test_labels(y, test_y, name)
    both = Samples.of(np.concatenate([x, test_x]), np.concatenate([y, test_y]), name, section)
    places = np.arange(len(both.x))
    return both.divided(places[: len(x)], places[len(x) :], section)


def cut(data: Dataset, section: DataSection) -> Dataset:
    """Apply ``validate_on`` and ``limit``. A set that is sorted by label is shuffled first."""
    for side in ("train", "test") if section.shuffle else ():
        x, y = getattr(data, f"{side}_x"), getattr(data, f"{side}_y")
        shortened = len(y) > (section.limit or len(y)) or (side == "train" and section.validate_on)
        if shortened:
            x, y = mixed(x, y, section.split_seed, f"{side} cut")
            parts: dict[str, Any] = {f"{side}_x": x, f"{side}_y": y}
            data = replace(data, **parts)
    if section.validate_on:
        data = data.validating(section.validate_on)
    return data.limited(section.limit)
