"""Experiments with the windowed, error-driven rule."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from ....rtl.binary.windowed import WindowedDesign
from ....rtl.design import Design
from ....sim_models.binary.shape import RATE_BITS, ROW_ADDRESS, WindowedShape
from ....sim_models.binary.windowed import WindowedModel
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.randomness import stream_key
from ...data import load_dataset
from ...data.dataset import Dataset
from ...data.section import DataSection
from ...runs.classifier import ClassifierJob
from ...runs.experiment import Experiment
from ...runs.job import Row, refuse_over
from ...runs.session import Session
from ...runs.usage import Usage
from ...support.sections import Section, Share
from . import exercise
from .cells import MAX_CELLS, MAX_STEPS, Cells, DeviceSection, endurance
from .coding import CHUNK, Inputs

if TYPE_CHECKING:
    from ....testbench.vectors import Step

MAX_WINDOW_WIDTH, MAX_PATCH_BITS, MAX_ROW_BITS = 64, 1024, 2048
NOVELTY_SAMPLES = 256
LEAST_GAMMA = 2.0**-RATE_BITS


class Network(Section):
    window: int | None = Field(None, ge=1, le=64)
    """A window's side in pixels, or its length in a table's columns; by default, from the data."""
    stride: int | None = Field(None, ge=1, le=64)
    """From one window to the next; by default 3/8 of a window."""
    crop: int = Field(0, ge=0)
    """Pixels left out along each edge of a picture."""
    rows: int = Field(64, ge=1, le=1024)
    """Templates for each window."""
    banks: int = Field(4, ge=1, le=64)
    """Groups of those rows, in each of which the nearest template fires."""
    bucket: int = Field(16, ge=1, le=64)
    """Rows of G+ and G− cells for each label, in the second network."""

    @model_validator(mode="after")
    def _banks_are_equal(self) -> Self:
        if self.rows % self.banks:
            raise ValueError(f"make rows, now {self.rows}, a multiple of banks, now {self.banks}")
        return self


class Training(Section):
    epochs: int = Field(8, ge=1, le=100_000)
    """Passes over the training set."""
    gamma: Share = Field(0.25, ge=LEAST_GAMMA)
    """γ in the first pass: the chance that an update writes an active line."""
    cooling: float = Field(16.0, ge=1)
    """γ falls by this factor, in equal ratios, from the first pass to the last."""
    margin: int | None = Field(None, ge=0)
    """A sample is written if it leads its rival by less; by default from the network's size."""
    novelty: int | None = Field(None, ge=0)
    """Hamming distance from every template that makes a patch one; by default from the data."""
    recruit_on: int = Field(10_000, ge=1)
    """Samples from which the templates are recruited, before the first pass."""


class WindowedExperiment(Experiment):
    BRIEF: ClassVar[dict[str, Any]] = Experiment.BRIEF | {"training.recruit_on": 12}

    rule: Literal["windowed"] = "windowed"
    """The learning rule."""
    data: DataSection = DataSection()
    inputs: Inputs = Inputs()
    network: Network = Network()
    training: Training = Training()
    device: DeviceSection = DeviceSection()


def windowed_shape(network: Network, data: Dataset, levels: int, cells: Cells) -> WindowedShape:
    """A table is a picture one feature wide. Windows that overhang the edge see zeros there."""
    height, width = data.picture or (data.features, 1)
    if data.picture:
        if 2 * network.crop >= min(height, width):
            raise SynloomError(
                f"network.crop = {network.crop} leaves nothing of {height}×{width} pixels: lower it"
            )
        height, width = height - 2 * network.crop, width - 2 * network.crop
        window = network.window or min(max(max(height, width) * 2 // 7, 4), 8, 64 // levels)
    else:
        window = network.window or 4
    stride = network.stride or (3 * window + 4) // 8 or 1
    if stride > window:
        raise SynloomError(f"network.stride = {stride} would skip inputs: use at most {window}")
    sides = [min(window, side) for side in (height, width)]
    height, width = (side + -max(side - window, 0) % stride for side in (height, width))
    return WindowedShape(
        height=height,
        width=width * levels,
        window_height=sides[0],
        window_width=sides[1] * levels,
        step_down=stride,
        step_across=stride * levels,
        rows=network.rows,
        banks=network.banks,
        labels=len(data.classes),
        bucket=network.bucket,
        faults=cells.faulty,
        noisy=cells.noisy,
    )


class WindowedJob(ClassifierJob):
    """The first stage recruits the templates before it trains."""

    design_type = WindowedDesign
    experiment: WindowedExperiment
    shape: WindowedShape

    def __init__(self, experiment: WindowedExperiment, data: Any) -> None:
        self.experiment, training = experiment, experiment.training
        self.data = load_dataset(experiment.data, data)
        self.cells = Cells(experiment.device, experiment.seed, ["templates", "votes"])
        self.levels = experiment.inputs.levels_for(self.data)
        shape = windowed_shape(experiment.network, self.data, self.levels, self.cells)
        self.shape, self.stages = shape, training.epochs
        refuse_over(
            "lower network.window or inputs.levels",
            ("bits across a window", shape.window_width, MAX_WINDOW_WIDTH),
            ("bits in a window", shape.patch_bits, MAX_PATCH_BITS),
        )
        refuse_over(
            "raise network.stride, or lower network.rows, network.bucket or the data's size",
            ("bits across a picture", shape.width, MAX_ROW_BITS),
            ("templates", shape.lines, ROW_ADDRESS),
            ("cells", shape.cells, MAX_CELLS),
        )
        steps = self.stages * len(self.data.train_y)
        refuse_over("lower training.epochs", ("training steps", steps, MAX_STEPS))
        if (training.novelty or 0) > shape.patch_bits:
            raise SynloomError(
                f"training.novelty = {training.novelty} is more than a window's "
                f"{shape.patch_bits} bits, so nothing would be recruited: lower it"
            )
        usual = round(shape.active**0.5 * shape.bucket * 0.4) or 1
        widest = 2 * shape.active * shape.bucket + 1
        self.margin = min(usual if training.margin is None else training.margin, widest)
        self.coding = experiment.inputs.choose(self.data)
        self.notes = (*self.cells.device.notes, *self.data.notes, f"Input bits: {self.coding}")
        self.novelty = self._usual_novelty() if training.novelty is None else training.novelty

    def _usual_novelty(self) -> int:
        """A tenth of a window, but no more than half of what the samples tend to differ by."""
        some = self.data.train_x[:: -(-len(self.data.train_x) // NOVELTY_SAMPLES)]
        patches = self.model().patches(self.encode(some))
        apart = np.bitwise_count(patches[1:] ^ patches[:-1]).sum(axis=2)
        typical = int(np.median(apart[apart > 0])) if apart.any() else 0
        return max(min(self.shape.patch_bits // 10, typical // 2), 1)

    def methods(self) -> list[str]:
        shape = self.shape
        return [
            f"A crossbar of 1-bit cells held {shape.rows} templates for each of {shape.windows} "
            f"windows on the input, and a second one their votes, {shape.bucket} pairs for each "
            f"label. Votes were trained by stochastic writes for {self.stages} epochs, with "
            f"γ = {self.experiment.training.gamma:g}.",
            self.cells.method(),
        ]

    def model(self) -> WindowedModel:
        return WindowedModel(self.shape)

    def encode(self, features: Array) -> Array:
        grids = np.zeros((len(features), self.shape.height * self.shape.padded_width), np.uint8)
        for start in range(0, len(features), CHUNK):
            part = slice(start, start + CHUNK)
            self._place(self.coding(features[part]), grids[part])
        return grids

    def _place(self, coded: Array, grids: Array) -> None:
        """Crop the coded samples, and put them in the middle of their grids."""
        shape, crop = self.shape, self.experiment.network.crop if self.data.picture else 0
        height, width = self.data.picture or (self.data.features, 1)
        rows, bits = height - 2 * crop, (width - 2 * crop) * self.levels
        top = (shape.height - rows) // 2
        left = (shape.width - bits) // self.levels // 2 * self.levels
        kept = coded.reshape(-1, height, width * self.levels)[:, crop:, crop * self.levels :]
        grids = grids.reshape(-1, shape.height, shape.padded_width)
        grids[:, top : top + rows, left : left + bits] = kept[:, :rows, :bits]

    def input_coding(self, features: Array) -> dict[str, Any] | None:
        places = np.full(self.shape.height * self.shape.padded_width, -1)
        self._place(np.arange(self.data.features * self.levels), places)
        return self.coding.described(self.data.features, places)

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        text = (
            "Before the first training, present a few thousand samples under the settings "
            "`recruit`, which fill the templates. A trained network has had that."
        )
        variants = {"recruit": {"recruit": 1, "train": 0}}
        return replace(super().demonstrate(session, count), text=text, variants=variants)

    def start(self, session: Session) -> None:
        key = stream_key(self.experiment.seed, "write")
        session.configure(
            write_key=key, margin=self.margin, novelty=self.novelty, **self.cells.settings
        )
        for region in session.layout.regions:
            values = np.zeros(region.shape, region.element.dtype)
            if region.name in self.cells.arrays:
                planes = 2 if region.name == "votes" else 1
                self.cells.stick(region.name, values.reshape(self.shape.lines, -1, planes))
            session.write(region.name, values)

    def run_stage(self, session: Session, stage: int) -> Row:
        if stage == 0:
            key = stream_key(self.experiment.seed, "recruit")
            session.configure(recruit=1, train=0)
            session.train(self.training_set, key, self.experiment.training.recruit_on)
        return super().run_stage(session, stage)

    def begin_training(self, session: Session, stage: int) -> None:
        training = self.experiment.training
        gamma = training.gamma / training.cooling ** min(stage / max(self.stages - 1, 1), 1)
        session.configure(recruit=0, train=1, rate=max(int(to_fixed(gamma, RATE_BITS)), 1))

    def begin_testing(self, session: Session) -> None:
        session.configure(recruit=0, train=0)

    def summarise(self, session: Session, history: list[Row]) -> Row:
        counters = session.read_counters()
        pulses = counters["rows_recruited"] * self.shape.patch_bits + 2 * counters["lines_written"]
        figures = super().summarise(session, history) | endurance(session, pulses)
        return figures | {"assumptions": list(self.cells.assumptions())}

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        exercise.windowed(session, design, random, rounds, count=16)

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from .vectors import block_vectors

        return block_vectors(design, block, self.experiment.seed)
