"""Training and testing a pulse-programmed network."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ....rtl.design import Design
from ....rtl.pulse.network import PulseDesign
from ....sim_models.fixed import Array
from ....sim_models.model import Records
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice, effective_states
from ....sim_models.pulse.network import PulseModel
from ....sim_models.pulse.shape import PulseShape
from ....sim_models.randomness import draws, stream_key
from ...data import load_dataset
from ...data.dataset import Dataset
from ...runs.classifier import ClassifierJob
from ...runs.job import Row, refuse_over
from ...runs.session import Session
from .experiment import PulseExperiment
from .pulse_file import pulse_path, save_pulses
from .sections import energy_figures
from .tuning import tune

if TYPE_CHECKING:
    from ....testbench.vectors import Step

MAX_PAIRS = 1 << 24
MAX_INPUTS = (1 << 16) - 1
PRESENTATIONS, LEAST_EPOCHS, MOST_EPOCHS = 40_000, 3, 400
RULES = {"gated": f.GATED, "plain": f.PLAIN, "sign": f.SIGN}


class PulseJob(ClassifierJob):
    """``outputs`` holds the last test's results and, with ``save_pulses``, the ``events``."""

    design_type = PulseDesign
    experiment: PulseExperiment
    shape: PulseShape

    def __init__(self, experiment: PulseExperiment, data: Any) -> None:
        self.experiment, training = experiment, experiment.training
        self.device = experiment.device.load()
        self.data = self.load(data)
        self.notes = self.data.notes
        self.shape = self.derive_shape()
        enough = math.ceil(PRESENTATIONS / len(self.data.train_y))
        self.stages = training.epochs or min(max(enough, LEAST_EPOCHS), MOST_EPOCHS)
        steps = self.stages * (len(self.data.train_y) + len(self.data.test_y)) + 1
        refuse_over(
            "lower network.hidden, training.epochs or the data's size",
            ("inputs", self.shape.inputs, MAX_INPUTS),
            ("pairs of devices", self.shape.pairs, MAX_PAIRS),
            ("bits in a device's address", self.shape.address_bits, f.ACTION_SHIFT),
            ("samples to present", steps + len(self.data.test_y), 2**32 - 1),
            ("pairs to read", 2 * steps * self.shape.pairs, 2**48 - 1),
        )
        if training.save_pulses is not None:
            self.files = (pulse_path(training.save_pulses),)
        self.tuning = tune(experiment, self.shape, self.device, self.encode(self.data.train_x))
        self.settings = self.tuning.settings()

    def load(self, data: Any) -> Dataset:
        return load_dataset(self.experiment.data, data)

    def derive_shape(self) -> PulseShape:
        network = self.experiment.network
        sizes = (self.data.features, *network.hidden, len(self.data.classes))
        return PulseShape(sizes, network.bias)

    def model(self) -> PulseModel:
        return PulseModel(self.shape)

    def encode(self, features: Array) -> Array:
        return features

    def present(self) -> Array:
        """Which pairs exist: all, but for those between different planes."""
        planes, layer = self.shape.planes, self.shape.layers[0]
        if planes == 1:
            return np.ones(self.shape.pairs, bool)
        row, column = np.ogrid[: layer.rows, : layer.columns]
        return np.ravel(row * planes // layer.rows == column * planes // layer.columns)

    def start(self, session: Session) -> None:
        seed, shape = self.experiment.seed, self.shape
        session.configure(key=stream_key(seed, "pulses"), **self.settings)
        self._load_device(session, self.device)
        reach = np.concatenate(  # Biases start at zero.
            [
                share * (np.arange(layer.pairs) < layer.inputs * layer.columns)
                for share, layer in zip(self.tuning.initial_shares, shape.layers, strict=True)
            ]
        )
        weights = (draws(seed, "weights", shape.pairs) / 2**31 - 1) * reach
        sides = np.stack([weights, -weights], axis=1)
        shares = sides.clip(0) if self.tuning.refresh else 0.5 + sides / 2
        codes = self.device.initial_codes(shares, shape.addresses(), seed)
        session.write("conductances", codes * self.present()[:, None])

    def begin_training(self, session: Session, stage: int) -> None:
        session.configure(
            learn=1,
            trace=0,
            rule=RULES[self.experiment.training.rule],
            refresh=self.tuning.refresh,
            **self.tuning.rates(min(stage / max(self.stages - 1, 1), 1)),
        )

    def begin_testing(self, session: Session) -> None:
        session.configure(learn=0, rule=f.GATED)

    def run_stage(self, session: Session, stage: int) -> Row:
        events = None
        self.begin_training(session, stage)
        if self.experiment.training.save_pulses is None:
            session.train(self.training_set, self.shuffle(stage))
        else:
            session.configure(trace=1)
            halves = session.process(self.training_set, "train", self.shuffle(stage))["scores"]
            events = np.ascontiguousarray(halves[:, :2], "<i2").view("<u4").ravel()
            if stage and self.outputs:
                events = np.concatenate([self.outputs["events"], events])
        row: Row = {"epoch": stage + 1, "accuracy": self._test(session)}
        if stage + 1 == self.stages and self.device.drift_share:
            self._drift(session)
            row |= {"accuracy_before_drift": row["accuracy"], "accuracy": self._test(session)}
        if events is not None and self.outputs:
            self.outputs["events"] = events
        return row

    def summarise(self, session: Session, history: list[Row]) -> Row:
        figures = super().summarise(session, history)
        if "accuracy_before_drift" in history[-1]:
            figures["accuracy_before_drift"] = history[-1]["accuracy_before_drift"]
        counters = session.read_counters()
        level = 0.5
        if self.device.two_terminal:
            level = float(session.read("conductances")[self.present()].mean()) / f.TOP
        return figures | {
            "device": self.device.name,
            "effective_states": effective_states(self.device),
            **energy_figures(self.device, counters["pulses"] + counters["erases"], level),
        }

    def write_files(self) -> None:
        if self.files and self.outputs:
            save_pulses(self.files[0], self.shape, self.outputs["events"])

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from .vectors import converter_vectors, device_vectors

        if block == "converter":
            return converter_vectors(self.shape.sum_bits, self.settings, self.experiment.seed)
        return device_vectors(self.device, self.experiment.seed)

    def _test(self, session: Session) -> float:
        self.outputs = self.classify(session, self.test_inputs)
        return float(np.mean(self.outputs["label"] == self.data.test_y))

    def _load_device(self, session: Session, device: PulseDevice) -> None:
        table, settings = device.quantised(self.experiment.seed)
        session.write("steps", table)
        session.configure(**settings)

    def _drift(self, session: Session) -> None:
        """One sample that drives every line sweeps the array, with drift as its step table."""
        self._load_device(session, self.device.drifting())
        session.configure(learn=1, trace=0, rule=f.SWEEP, refresh=0, last_slot=0)
        sample: Records = {
            "label": np.zeros(1, np.uint8),
            "inputs": np.full((1, self.shape.inputs), f.FULL, np.uint8),
        }
        session.process(sample)
        self._load_device(session, self.device)
