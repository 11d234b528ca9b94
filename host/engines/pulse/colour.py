"""The optic network of Seo et al. 2018, and its colour-mixed digits."""

from itertools import permutations
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.pulse.formats import FULL
from ....sim_models.pulse.shape import PulseShape
from ....sim_models.randomness import draws
from ...data import load_dataset
from ...data.dataset import Dataset, Scaling
from ...data.section import DataSection
from ...support.sections import Section, Share
from .experiment import PulseExperiment
from .job import PulseJob
from .sections import DeviceSection

COLOURS = ("red", "green", "blue")
DIGITS = ("1", "4")
LIT_FROM = 128

Three = Annotated[list[Annotated[float, Field(gt=0, le=1e6)]], Field(min_length=3, max_length=3)]


class Colour(Section):
    planes: Literal[1, 3] = 3
    """3: each colour has its own inputs and its own two outputs. 1: colour is only a voltage."""
    volts: Three = Field([1.0, 0.5, 0.3])
    """The read voltage of a red, a green and a blue pixel."""
    ranges: Three = Field([1.0, 1.0, 1.0])
    """How much each light scales the conductance range; all 1 for a device that is blind."""
    mix_share: Share = 0.125
    """ρ: the share of a distracting 4's other pixels that a test picture shows."""
    train_pictures: int = Field(100, ge=1, le=10_000)
    """For each digit in each colour."""
    test_pictures: int = Field(30, ge=1, le=10_000)
    """For each pair of a target's and a distractor's colour."""


class ColourExperiment(PulseExperiment):
    task: Literal["colour"] = "colour"  # type: ignore[assignment]
    """What the engine is put to: "classify", "colour" or "stdp"."""
    data: DataSection = DataSection(source="mnist")
    device: DeviceSection = DeviceSection(source="optic-0.3v")
    colour: Colour = Colour()


def coloured_digits(digits: Dataset, colour: Colour, seed: int) -> Dataset:
    """Rows of three binary planes. Training pictures are a 1 or a 4 in one colour; a test
    picture is a 1, labelled by its colour, among part of a 4 in another."""
    if not set(DIGITS) <= set(digits.classes):
        raise SynloomError("the colour task needs pictures labelled 1 and 4: use mnist or digits")

    def lit(x: Array, y: Array, digit: str, count: int, part: str) -> Array:
        pool = x[y == digits.classes.index(digit)]
        if not len(pool):
            raise SynloomError(f"the {part} set has no {digit}: give the colour task more data")
        order = np.argsort(draws(seed, f"{part} {digit}", len(pool)))
        return np.asarray(pool[np.resize(order, count)] >= LIT_FROM)

    def painted(pictures: Array, planes: Array) -> Array:
        return np.asarray(pictures[:, None] & (planes[:, None] == np.arange(3))[..., None])

    count = 3 * colour.train_pictures
    planes = np.arange(count) % 3
    pictures = [lit(digits.train_x, digits.train_y, d, count, "training") for d in DIGITS]
    train = np.stack([painted(p, planes) for p in pictures], axis=1).reshape(2 * count, -1)
    labels = (2 * planes[:, None] + np.arange(2)).ravel()

    target, distractor = np.tile(list(permutations(range(3), 2)), (colour.test_pictures, 1)).T
    # Each drawing appears in all three target colours, so that its shape tells nothing of colour.
    drawing = np.arange(len(target)) // 6 * 2 + np.arange(len(target)) % 2
    ones, fours = (
        lit(digits.test_x, digits.test_y, d, len(target), "test")[drawing] for d in DIGITS
    )
    shown = draws(seed, "mix", fours.size).reshape(fours.shape) < colour.mix_share * 2**32
    test = painted(ones, target) | painted(fours & ~ones & shown, distractor)
    return Dataset(
        train * np.uint8(FULL),
        labels.astype(np.uint8),
        test.reshape(len(test), -1) * np.uint8(FULL),
        (2 * target).astype(np.uint8),
        tuple(f"{name} {digit}" for name in COLOURS for digit in DIGITS),
        Scaling(np.zeros(train.shape[1]), np.full(train.shape[1], float(FULL))),
    )


class ColourJob(PulseJob):
    """Light scales both devices of a pair alike, so it acts as a gain on the pair's input."""

    experiment: ColourExperiment

    def load(self, data: Any) -> Dataset:
        section, colour = self.experiment.data, self.experiment.colour
        digits = load_dataset(section.model_copy(update={"limit": None}), data)
        return coloured_digits(digits, colour, self.experiment.seed).limited(section.limit)

    def derive_shape(self) -> PulseShape:
        network, planes = self.experiment.network, self.experiment.colour.planes
        if network.convolutions:
            raise SynloomError(
                "the colour task has dense layers only: leave out network.convolutions"
            )
        if planes > 1 and (network.hidden or network.bias):
            raise SynloomError(
                "three colour planes are one layer with no bias: "
                "set network.hidden = [] and network.bias = false"
            )
        sizes = (self.data.features // 3 * planes, *network.hidden, len(self.data.classes))
        return PulseShape(sizes, network.bias, planes)

    @property
    def levels(self) -> Array:
        """Of a lit pixel in each colour."""
        colour = self.experiment.colour
        drive = np.multiply(colour.volts, colour.ranges)
        levels = to_fixed(drive / drive.max() * FULL, 0).astype(np.uint8)
        if not levels.all():
            raise SynloomError(
                f"colour.volts × colour.ranges spans more than an input's {FULL}:1: narrow it"
            )
        return levels

    def encode(self, features: Array) -> Array:
        planes = (features.reshape(len(features), 3, -1) >= LIT_FROM) * self.levels[:, None]
        apart = self.experiment.colour.planes == 3
        return np.asarray(planes.reshape(len(features), -1) if apart else planes.max(axis=1))

    def input_coding(self, features: Array) -> dict[str, Any] | None:
        levels = np.repeat(self.levels, features.shape[1] // 3)
        return {"kind": "planes", "levels": levels, "threshold": LIT_FROM}
