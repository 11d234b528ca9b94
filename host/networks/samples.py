"""The samples that a trained network is calibrated and scored on."""

from dataclasses import dataclass, replace
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ..data import read_samples
from ..data.dataset import checked, some_places, titles_of
from ..data.leaks import mixed
from ..data.named import locate, read_arrays
from ..data.pictures import SUFFIXES, picture_files, read_bytes
from ..data.raw import RawData, picture_size, read_raw
from ..data.section import DataSection
from .layouts import arranged, in_order
from .network import Network
from .outputs import KEYS, match_outputs
from .section import InputSection

CALIBRATION = 500
JUDGED = 30
"""Fewer samples than this cannot show that a network is near chance."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Raw samples of (n, *``network.size``), with labels as indices of the network's outputs.

    ``classes`` names each output. ``calibration`` comes from all over the training set, or the
    test set if that is the only one, whatever ``limit`` is.
    """

    name: str
    notes: tuple[str, ...]
    classes: tuple[str, ...]
    calibration: Array
    calibration_y: Array
    test_x: Array
    test_y: Array
    train_x: Array | None
    train_y: Array | None
    section: InputSection
    network: Network
    stored: RawData

    @property
    def titles(self) -> tuple[str, ...]:
        return titles_of(self.name, self.classes)

    @property
    def baseline(self) -> float:
        """Test accuracy of always naming the commonest label."""
        known = self.calibration_y if self.train_y is None else self.train_y
        return float(np.mean(self.test_y == np.bincount(known).argmax()))

    def inputs(self, raw: Array) -> Array:
        """What the network takes, as float32."""
        return _inputs(raw, self.section)

    def keep(self, path: Path) -> None:
        """Save an .npz file that gives the same samples, as ``data.source``."""
        self.stored.keep(path, self.section.reading())

    def arrange(self, raw: Any, name: str, checks: bool = True) -> Array:
        """New samples, in the form of ``test_x``. With ``checks``, another scale is refused."""
        x = _numbers(raw, self.network, name)
        wanted = self.network.columns or self.stored.columns
        x = in_order(x, tuple(getattr(raw, "columns", ())), wanted, name)
        x = arranged(x, self.network, self.section.channels, name)
        if self.calibration.dtype == np.uint8 and _whole_bytes(x):
            x = x.astype(np.uint8)
        if checks and not x.dtype == self.calibration.dtype == np.uint8:
            self._check_scale(self.inputs(x), name)
        return x

    def _check_scale(self, new: Array, name: str) -> None:
        known = self.inputs(self.calibration)
        peaks, peak = _peaks(known), np.median(_peaks(new))
        unlike = peak > 3 * peaks.max() or 0 < peak < peaks.min() / 16
        if self.calibration.dtype == np.uint8:
            low, high = self.inputs(np.array([[0], [255]], np.uint8).repeat(new.shape[3], 1))
            unlike |= (np.abs(new - (low + high) / 2) > 0.51 * (high - low)).any()
        if unlike:
            raise SynloomError(
                f"{name}: these samples give inputs from {new.min():.3g} to {new.max():.3g}, and "
                f"the run's own {known.min():.3g} to {known.max():.3g}: give them in the same units"
            )

    def read(
        self,
        data: Any,
        section: DataSection = DataSection(),  # noqa: B008, as it is frozen
    ) -> tuple[Array, list[str] | None]:
        """New samples, arranged, and a name for each where they have one.

        ``data`` is an array, a file, a folder or a data set's name. ``section`` has its sheet,
        its decimal mark and ``checks``.
        """
        if not isinstance(data, str | PathLike):
            return self.arrange(data, "the given samples", section.checks), None
        name, names, stored = str(data), None, self.stored
        if arrays := read_arrays(name, labelled=False):
            x = arrays[-2 if len(arrays) > 1 else 0]
        elif (path := locate(name)).is_dir() or path.suffix.lower() in SUFFIXES:
            if not (files := picture_files(path) if path.is_dir() else [path]):
                raise SynloomError(f"{path} holds no pictures: name a table or a picture")
            size = picture_size(files, self.network.size, self.section.reading())
            x, names = read_bytes(files, size), list(map(str, files))
        else:
            columns = self.network.columns or stored.columns
            kinds = dict(zip(stored.columns, stored.categories, strict=False))
            categories = tuple(kinds.get(column, ()) for column in columns) if kinds else ()
            x, names = read_samples(name, columns, None, categories, section)
        return self.arrange(x, name, section.checks), names


def load_samples(section: InputSection, data: Any, network: Network) -> Samples:
    """What ``section`` names, or ``data``: (x, y), or a training pair and a test pair."""
    if data is None and not section.source:
        raise SynloomError(
            "a trained network needs samples to be scored on: give --data, or data.source, as a "
            "file, a folder or a name such as mnist or cifar10"
        )
    stored = read_raw(section.reading(), data, network.size)
    name, notes = stored.name, [*stored.notes]
    _check_keys(section, stored, network)
    sets = [(_arranged(x, stored, network, section), y) for x, y in _sets(stored, section)]
    if len({x.dtype == np.uint8 for x, _ in sets}) > 1:
        raise SynloomError(f"{name}: one set is bytes and the other is not: save both alike")
    if len({y.dtype.kind == "U" for _, y in sets}) > 1:
        raise SynloomError(f"{name}: one set's labels are text, the other's not: save both alike")
    (first_x, first_y), (test_x, test_y) = sets[0], sets[-1]
    labels, count = np.unique(np.concatenate([y for _, y in sets])), network.sizes[-1][2]

    def confusion() -> Array:
        counts = np.zeros((len(labels), count), np.int64)
        for x, y in sets:
            some = some_places(len(y), max(CALIBRATION, 10 * count))
            answers = _answers(network, x[some], section)
            np.add.at(counts, (np.searchsorted(labels, y[some]), answers), 1)
        return counts

    stated = section.classes or network.classes
    outputs, classes, note = match_outputs(labels, count, stated, confusion, name)
    first_y, test_y = (outputs[np.searchsorted(labels, y)] for y in (first_y, test_y))
    some = some_places(len(first_y), CALIBRATION)
    notes += [note] if note else []
    if len(sets) == 1:
        part = "all of it" if len(some) == len(first_y) else f"{len(some)} from all over it"
        notes.append(
            f"{name} is one set of {len(first_y):,} samples: it is the test set, and {part} "
            "also calibrated the ranges."
        )
    if len(test_y) > (section.limit or len(test_y)):
        test_x, test_y = mixed(test_x, test_y, 0, "test cut")
    found = Samples(
        name=name,
        notes=(),
        classes=classes,
        calibration=first_x[some],
        calibration_y=first_y[some],
        test_x=test_x[: section.limit],
        test_y=test_y[: section.limit],
        train_x=first_x if len(sets) > 1 else None,
        train_y=first_y if len(sets) > 1 else None,
        section=section,
        network=network,
        stored=stored,
    )
    return replace(found, notes=(*notes, f"{name}: {_coding(found)}."))


def float_labels(network: Network, samples: Samples) -> Array:
    """The original's answers on the test set. A network near chance is refused."""
    truth = samples.calibration_y
    if samples.section.checks and len(truth) >= JUDGED:
        right = _answers(network, samples.calibration, samples.section) == truth
        counts = np.bincount(truth)
        recalls = np.bincount(truth, right)[counts > 0] / counts[counts > 0]
        chance = 1 / (len(recalls) if len(recalls) > 1 else len(samples.classes))
        if recalls.mean() < chance + min(2 * chance, (1 - chance) / 5):
            raise SynloomError(
                f"in floating point the network gets {right.mean():.0%} of {len(truth)} samples of "
                f"{samples.name} right, which is near chance; {_coding(samples)}: set {KEYS} as "
                "in its training, or data.classes if its labels are others, or data.checks=false"
            )
    return _answers(network, samples.test_x, samples.section)


def _inputs(raw: Array, section: InputSection) -> Array:
    values = np.asarray(raw, np.float32) / np.float32(_scale(raw, section))
    values -= np.asarray(section.mean, np.float32)
    values /= np.asarray(section.deviation, np.float32)
    return values


def _scale(raw: Array, section: InputSection) -> float:
    return section.scale or (255 if raw.dtype == np.uint8 else 1)


def _answers(network: Network, raw: Array, section: InputSection) -> Array:
    parts = np.array_split(raw, min(len(raw), 1 + (raw.size >> 22)))
    return np.concatenate([network.reference(_inputs(p, section)).argmax(1) for p in parts])


def _coding(samples: Samples) -> str:
    raw, section = samples.calibration, samples.section
    steps = [f"divided by {scale:g}"] if (scale := _scale(raw, section)) != 1 else []
    steps += (
        ["normalised"] if np.any(section.mean) or np.any(np.ravel(section.deviation) != 1) else []
    )
    inputs = samples.inputs(raw)
    return (
        f"the {'bytes' if raw.dtype == np.uint8 else 'values'} are "
        f"{' and '.join(steps) or 'taken as they are'}, for inputs from {inputs.min():.3g} to "
        f"{inputs.max():.3g}"
    )


def _sets(stored: RawData, section: InputSection) -> list[tuple[Array, Array]]:
    """The training set if there is one, and the test set."""
    sets, held = [(stored.test_x, stored.test_y)], section.validate_on
    if stored.train_x is not None and stored.train_y is not None:
        sets.insert(0, (stored.train_x, stored.train_y))
    if held:
        sets[0] = mixed(*sets[0], 0, "train cut")
    x, y = sets[0]
    if held and held >= len(x):
        raise SynloomError(f"data.validate_on = {held} needs a larger training set: leave it out")
    return [(x[:-held], y[:-held]), (x[-held:], y[-held:])] if held else sets


def _check_keys(section: InputSection, stored: RawData, network: Network) -> None:
    channels = network.size[2]
    for key in "mean", "deviation":
        if (given := np.size(getattr(section, key))) not in (1, channels):
            raise SynloomError(
                f"data.{key} has {given} numbers, and the network's input {channels} "
                f"channel{'s' if channels > 1 else ''}: give one number, or one for each"
            )
    if stored.categories and stored.test_x.shape[1] > len(stored.columns):
        column = next(
            c for c, found in zip(stored.columns, stored.categories, strict=True) if found
        )
        raise SynloomError(
            f"{stored.name}: the column {column} holds text, and the network takes numbers: "
            "code it as in training, or name it in data.ignore"
        )


def _arranged(x: Array, stored: RawData, network: Network, section: InputSection) -> Array:
    name = stored.name
    whole = x.dtype != np.uint8 and (x.dtype.kind in "ui" or stored.columns)
    pictures = x.ndim > 2 or min(network.size[:2]) > 1 or (x.shape[1] >= 64 and x.max() == 255)
    if whole and pictures and not section.scale and _whole_bytes(x):
        raise SynloomError(
            f"{name} holds whole numbers up to {x.max():g}, which may or may not be bytes: "
            "set data.scale to 255 if the network takes 0 to 1, or to 1 if it takes these"
        )
    x = in_order(x, stored.columns, network.columns, name)
    try:
        return arranged(x, network, section.channels, name)
    except SynloomError as error:
        dropped = [note for note in stored.notes if "data.keep" in note]
        raise SynloomError("; ".join([str(error), *dropped[:3]])) from None


def _numbers(raw: Any, network: Network, name: str) -> Array:
    """Samples as an array of numbers; one sample alone is a set of one."""
    try:
        x = np.asarray(raw)
    except ValueError:
        raise SynloomError(f"{name}: give samples that are numbers, all of one size") from None
    x = x[None] if x.size == prod(network.size) and x.shape[:1] != (1,) else x
    return checked(x.reshape(1, 1) if x.size == 1 else x, np.zeros(x.shape[:1]), name)[0]


def _whole_bytes(x: Array) -> bool:
    """Whole numbers that could be bytes, and not just noughts and ones."""
    return bool(x.min() >= 0 and 1 < x.max() <= 255 and (x.dtype.kind != "f" or not (x % 1).any()))


def _peaks(inputs: Array) -> Array:
    return np.abs(inputs).max((1, 2, 3))
