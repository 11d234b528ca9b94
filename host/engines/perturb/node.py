"""Experiments with the node rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ....rtl.design import Design
from ....rtl.perturb.node.design import NodeDesign
from ....rtl.perturb.node.learner import error_bits
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.model import Model
from ....sim_models.perturb.node import NodeModel
from ....sim_models.perturb.shape import (
    FRACTION,
    INPUT_FRACTION,
    NODE_RATE_FRACTION,
    NOISE_SIGMA,
    POSITION_FRACTION,
    RATE_BITS,
    NodeMode,
    PerturbShape,
)
from ....sim_models.randomness import bell, draws, stream_key
from ...data import load_dataset
from ...runs.classifier import ClassifierJob
from ...runs.job import Row, refuse_over
from ...runs.session import Session
from ...runs.usage import Usage
from .codes import load_loop, target_code
from .exercise import node_rule
from .experiment import TRUTH_TABLES, NodeExperiment

MAX_SYNAPSES = 1 << 20
PRESENTATIONS = 26_000
EXERCISE = 4000


class NodeJob(ClassifierJob):
    """The first stage writes every device before it trains."""

    design_type: type[Design] = NodeDesign
    experiment: NodeExperiment
    shape: PerturbShape

    def __init__(self, experiment: NodeExperiment, data: Any) -> None:
        self.experiment, network = experiment, experiment.network
        if data is None and experiment.data.source in TRUTH_TABLES:
            raise SynloomError("the node rule learns labelled samples: give --data, such as digits")
        self.data = load_dataset(experiment.data, data)
        usual = min(max(-(-PRESENTATIONS // len(self.data.train_y)), 4), 200)
        self.notes, self.stages = self.data.notes, experiment.training.epochs or usual
        if network.pool > min(self.data.picture or (1,)):
            raise SynloomError(
                f"network.pool = {network.pool} needs pictures at least that large: set it to 1"
            )
        inputs, outputs = self._pooled(self.data.train_x[:1]).shape[1], len(self.data.classes)
        self.shape = PerturbShape(inputs, network.hidden, outputs, 1, network.level_bits, "node")
        refuse_over(
            "lower network.hidden, or raise network.pool",
            ("synapses", self.shape.synapses, MAX_SYNAPSES),
        )
        self.centre = round(self.data.train_x.mean())
        self.loop = load_loop(experiment)
        self.table, self.codes = self.loop.table(), self._codes()
        self._rates(0), self._rates(self.stages - 1)

    def _codes(self) -> dict[str, int]:
        training, loop, rail = self.experiment.training, self.loop, self.experiment.network.rail
        low, high = map(loop.level_at, training.limits)
        if low >= high:
            raise SynloomError("training.limits are less than one code apart: give [low, high]")
        return {
            "target": target_code(self.experiment),
            "goal": int(min(training.goal * 2**FRACTION, 2 ** error_bits(self.shape) - 1)),
            "nudge": max(int(to_fixed(training.nudge * rail, INPUT_FRACTION)), 1),
            "low": low,
            "span": high - low,
            "threshold": min(int(loop.in_levels(training.threshold) + 1e-9), loop.levels - 1),
        }

    def _rates(self, stage: int) -> dict[str, int]:
        """A nudge n changes E by about n × ∂E/∂u, so the hidden layer's rate is over 2n."""
        training, codes = self.experiment.training, {}
        levels = self.loop.in_levels(1) / training.cooling ** (stage / max(self.stages - 1, 1))
        nudge = self.codes["nudge"] / 2**INPUT_FRACTION
        for key, scale in ("output_rate", levels), ("hidden_rate", levels / (2 * nudge)):
            rate = getattr(training, key)
            codes[key] = int(to_fixed(min(rate * scale, 2**RATE_BITS), NODE_RATE_FRACTION))
            if codes[key] >> RATE_BITS or (rate and not codes[key]):
                remedy = "lower it" if codes[key] else "raise it, or lower training.cooling"
                raise SynloomError(f"training.{key} = {rate:g} does not fit its field: {remedy}")
        return codes

    def methods(self) -> Iterator[str]:
        shape, device = self.shape, self.loop.device
        yield (
            f"A {shape.inputs}-{shape.hidden}-{shape.outputs} network was trained for "
            f"{self.stages:,} epochs by node perturbation, one hidden neuron at a time, on pairs "
            f"of hysteretic devices ({device.name}) with {self.loop.levels} pulse levels."
        )
        if self.experiment.array.kind == "emulated":
            cv = device.dispersion(device.rising).mean()
            yield f"The devices were emulated, with a mean dispersion of {cv:.3g}."

    def model(self) -> Model:
        return NodeModel(self.shape)

    def _pooled(self, features: Array) -> Array:
        """Pixels that fill no square are left out, evenly along the edges."""
        if (side := self.experiment.network.pool) == 1 or not self.data.picture:
            return features
        pictures = features.reshape(-1, *self.data.picture)
        (down, top), (across, left) = (divmod(size, side) for size in self.data.picture)
        kept = pictures[:, top // 2 :, left // 2 :][:, : down * side, : across * side]
        sums = kept.reshape(-1, down, side, across, side).sum(axis=(2, 4), dtype=np.int32)
        return np.asarray(sums.reshape(-1, down * across) // side**2, np.uint8)

    def encode(self, features: Array) -> Array:
        """Less the training set's mean, and with 128 of a feature's 256 steps as a signal of 1."""
        codes = ((np.arange(256) - self.centre) >> 1).astype(np.int8)
        return np.asarray(codes[self._pooled(features)])

    def input_coding(self, features: Array) -> dict[str, Any] | None:
        return super().input_coding(features) if self.experiment.network.pool == 1 else None

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        text = (
            "Before the first training, present any one sample under the settings `place`, which "
            "write the devices. A trained network has had that."
        )
        variants = {"place": {"mode": int(NodeMode.PLACE)}}
        return replace(super().demonstrate(session, count), text=text, variants=variants)

    def start(self, session: Session) -> None:
        shape, seed, device = self.shape, self.experiment.seed, self.experiment.device
        session.configure(**self.codes)
        reach = self.experiment.training.initial * (self.codes["span"] << POSITION_FRACTION)
        controls = np.zeros((shape.synapses, len(shape.control_widths)), np.int64)
        controls[:, 0] = reach * (draws(seed, "positions", shape.synapses) / 2**31 - 1)
        session.write("controls", shape.packed(controls))
        if self.experiment.array.kind == "emulated":
            rail = to_fixed(self.experiment.network.rail, FRACTION)
            session.configure(
                key=stream_key(seed, "pulses"), rail=rail, restriction=device.restriction
            )
            normal = bell(draws(seed, "offsets", shape.devices), 8) / NOISE_SIGMA
            session.write("offsets", to_fixed(self.loop.in_levels(device.variation) * normal, 0))
            session.write("table", self.table)
            session.write("conductances", np.zeros((shape.synapses, 2), np.uint16))

    def run_stage(self, session: Session, stage: int) -> Row:
        if stage == 0:
            session.configure(mode=NodeMode.PLACE)
            blank = np.zeros((1, self.shape.inputs), np.int8)
            session.process({"label": blank[:, 0], "inputs": blank}, "train")
        return super().run_stage(session, stage)

    def begin_training(self, session: Session, stage: int) -> None:
        session.configure(mode=NodeMode.TRAIN, **self._rates(stage))

    def begin_testing(self, session: Session) -> None:
        session.configure(mode=NodeMode.CLASSIFY)

    def summarise(self, session: Session, history: list[Row]) -> Row:
        counters = session.read_counters()
        totals = {"writes": counters["pulses"], "measurements": counters["measurements"]}
        return super().summarise(session, history) | totals

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        rounds = min(rounds, max(EXERCISE // self.shape.synapses, 1))
        node_rule(session, design, random, rounds, count=2)
