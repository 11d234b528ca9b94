"""Experiments with the paper rule."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from ....rtl.binary.paper import PaperDesign
from ....rtl.design import Design
from ....sim_models.binary.paper import PaperModel
from ....sim_models.binary.shape import RATE_BITS, ROW_ADDRESS, PaperShape
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.randomness import draws, stream_key
from ...data import load_dataset
from ...data.section import DataSection
from ...runs.classifier import ClassifierJob
from ...runs.experiment import Experiment
from ...runs.job import Row, refuse_over
from ...runs.session import Session
from ...support.sections import Section, Share
from . import exercise
from .cells import MAX_CELLS, MAX_STEPS, Cells, DeviceSection, endurance
from .coding import local_coding

if TYPE_CHECKING:
    from ....testbench.vectors import Step

MAX_ROWS = 16_384


class Network(Section):
    buckets: list[Annotated[int, Field(ge=1)]] = Field([20], min_length=1, max_length=3)
    """Rows for each label, in each of one to three chained networks."""
    input_bits: Literal[1, 2, 4, 8] = 1
    """Top bits kept of each 8-bit input; with 1, a pixel is on from 128."""
    local_mean: bool = False
    """Turn a pixel on where it is darker than the mean of the 5×5 around it; for 1-bit inputs."""
    hidden_bits: int = Field(4, ge=1, le=8)
    """Bits of a neuron's output to the next network."""
    negative_array: bool = True
    """Whether there is a G− array beside G+."""
    scores: Literal["neuron", "raw"] = "neuron"
    """What a class score adds up over its bucket: the neuron's output, or z itself."""


class Training(Section):
    epochs: int = Field(1, ge=1, le=100_000)
    """Passes over the training set, for each network in turn."""
    gamma: Share = Field(0.2, gt=0)
    """γ: the chance that a line at full input is written."""
    initial: Literal["random", "zero"] = "random"
    """The cells before training."""


class PaperExperiment(Experiment):
    rule: Literal["paper"] = "paper"
    """The learning rule."""
    data: DataSection = DataSection()
    network: Network = Network()
    training: Training = Training()
    device: DeviceSection = DeviceSection()


class PaperJob(ClassifierJob):
    design_type = PaperDesign
    experiment: PaperExperiment
    shape: PaperShape

    def __init__(self, experiment: PaperExperiment, data: Any) -> None:
        self.experiment, network = experiment, experiment.network
        self.data = load_dataset(experiment.data, data)
        if network.local_mean and network.input_bits != 1:
            raise SynloomError("network.local_mean gives one bit a pixel: set input_bits to 1")
        self.coding = (
            local_coding(self.data, 1, "network.local_mean") if network.local_mean else None
        )
        arrays = [f"cells{k + 1}" for k in range(len(network.buckets))]
        self.cells = Cells(experiment.device, experiment.seed, arrays)
        self.notes = (*self.cells.device.notes, *self.data.notes)
        self.shape = PaperShape(
            inputs=self.data.features,
            labels=len(self.data.classes),
            buckets=tuple(network.buckets),
            input_bits=network.input_bits,
            hidden_bits=network.hidden_bits,
            planes=1 + network.negative_array,
            faults=self.cells.faulty,
            noisy=self.cells.noisy,
        )
        self.stages = len(network.buckets) * experiment.training.epochs
        networks = self.shape.networks
        refuse_over(
            "lower network.buckets, training.epochs or the data's size",
            ("inputs", self.shape.inputs, ROW_ADDRESS),
            ("rows in a network", max(net.rows for net in networks), MAX_ROWS),
            ("cells", sum(net.planes * net.inputs * net.rows for net in networks), MAX_CELLS),
            ("training steps", self.stages * len(self.data.train_y), MAX_STEPS),
        )
        self.rates = [self._rate(net.input_bits) for net in networks]

    def _rate(self, bits: int) -> int:
        gamma = self.experiment.training.gamma
        if rate := int(to_fixed(gamma / (2**bits - 1), RATE_BITS)):
            return rate
        least = (2**bits - 1) / 2**RATE_BITS
        raise SynloomError(f"training.gamma = {gamma} rounds to zero: use at least {least:.2g}")

    def methods(self) -> list[str]:
        training, rows = self.experiment.training, ", ".join(map(str, self.shape.buckets))
        return [
            f"Crossbars of 1-bit cells, with buckets of {rows} rows for each label, were trained "
            f"in turn for {training.epochs} epochs each by the stochastic writes of Kim et al. "
            f"(2019), with γ = {training.gamma:g}.",
            self.cells.method(),
        ]

    def model(self) -> PaperModel:
        return PaperModel(self.shape)

    def encode(self, features: Array) -> Array:
        if self.coding:
            return self.coding(features)[..., 0]
        return features >> (8 - self.shape.input_bits)

    def input_coding(self, features: Array) -> dict[str, Any] | None:
        if self.coding:
            return self.coding.described(self.shape.inputs, np.arange(self.shape.inputs))
        return super().input_coding(features)

    def start(self, session: Session) -> None:
        seed = self.experiment.seed
        raw = self.experiment.network.scores == "raw"
        session.configure(
            write_key=stream_key(seed, "write"), raw_scores=raw, **self.cells.settings
        )
        for region in session.layout.regions:
            cells = np.zeros(region.shape, np.uint8)
            if self.experiment.training.initial == "random":
                words = draws(seed, region.name, -(-cells.size // 32)).astype("<u4")
                cells = np.unpackbits(words.view(np.uint8), count=cells.size).reshape(region.shape)
            self.cells.stick(region.name, cells.transpose(1, 2, 0))
            session.write(region.name, cells)

    def begin_training(self, session: Session, stage: int) -> None:
        network = stage // self.experiment.training.epochs
        session.configure(train=network + 1, rate=self.rates[network])

    def begin_testing(self, session: Session) -> None:
        session.configure(train=0)

    def tested_after(self, stage: int) -> bool:
        return stage >= self.stages - self.experiment.training.epochs

    def summarise(self, session: Session, history: list[Row]) -> Row:
        pulses = 2 * self.shape.planes * session.read_counters()["lines_written"]
        figures = super().summarise(session, history) | endurance(session, pulses)
        return figures | {"assumptions": list(self.cells.assumptions())}

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        exercise.paper(session, design, random, rounds, count=24)

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from .vectors import block_vectors

        return block_vectors(design, block, self.experiment.seed)
