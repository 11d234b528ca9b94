"""Training and testing a pulse-programmed network."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.random import Generator

from ....driver.machine import GoldenMachine
from ....rtl.design import Design
from ....rtl.pulse.network import PulseDesign
from ....sim_models.fixed import Array
from ....sim_models.model import Records
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import effective_states
from ....sim_models.pulse.network import PulseModel
from ....sim_models.pulse.shape import PulseShape
from ....sim_models.randomness import draw, draws, stream_key
from ...data import load_dataset
from ...data.dataset import Dataset
from ...runs.classifier import ClassifierJob
from ...runs.job import Copy, Row, refuse_over
from ...runs.session import Phase, Session
from .algorithms import algorithm_settings, symmetry_point, zero_level
from .cells import Cells
from .convolutions import convolutions_of
from .drift import POINTS, drifted, drifted_by_bins, moments
from .energy import costs
from .exercise import network
from .experiment import PulseExperiment
from .logic import with_logic
from .methods import assumptions, method_sentences
from .periphery import Periphery
from .pulse_file import pulse_path, save_pulses
from .start import programmed, trained_network
from .tuning import tune

if TYPE_CHECKING:
    from ....testbench.vectors import Step

MAX_PAIRS = 1 << 24
MAX_TRIMS = 1 << 22
MAX_MAP_CELLS, MAX_PATCH_CELLS = 1 << 20, 1 << 26
PROBES, PROBED_CELLS = 256, 1 << 23
START = "kept-start.onnx"
MOST_WIRE_LOSS = 0.2
"""Up to this, the wires' form in training is within 2% of full scale."""
MAX_INPUTS = (1 << 16) - 1
PRESENTATIONS, LEAST_EPOCHS, MOST_EPOCHS = 40_000, 3, 400
RULES = {"gated": f.GATED, "plain": f.PLAIN, "sign": f.SIGN}


class PulseJob(ClassifierJob):
    """``outputs`` holds the last test's results and, with ``save_pulses``, the ``events``.

    With wires, the run ends with the effective weights in the place of the conductances, which
    are then ``outputs["programmed"]``. After drift, ``outputs["trained"]`` has those before it.
    """

    design_type = PulseDesign
    experiment: PulseExperiment
    shape: PulseShape

    def __init__(self, experiment: PulseExperiment, data: Any) -> None:
        self.experiment, training = experiment, experiment.training
        self.device = experiment.device.load()
        self.cells = Cells(self.device, experiment.seed)
        self.data = self.load(data)
        self.notes = (*self.device.notes, *self.data.notes, *experiment.idle_keys())
        self.shape = with_logic(self.derive_shape(), experiment, self.cells)
        enough = math.ceil(PRESENTATIONS / len(self.data.train_y))
        self.stages = training.epochs or min(max(enough, LEAST_EPOCHS), MOST_EPOCHS)
        tests = (self.stages + POINTS + 1) * len(self.data.test_y)
        steps, shape = self.stages * len(self.data.train_y) + tests + 1, self.shape
        refuse_over(
            "lower network.convolutions or the pictures' size",
            (
                "levels in the convolutions' maps",
                shape.map_starts[-1] - shape.inputs,
                MAX_MAP_CELLS,
            ),
            ("inputs over all positions", shape.patch_cells, MAX_PATCH_CELLS),
        )
        refuse_over(
            "lower network.hidden, training.epochs or the data's size",
            ("inputs", max(shape.inputs, *(layer.inputs for layer in shape.layers)), MAX_INPUTS),
            ("pairs of devices", shape.pairs, MAX_PAIRS),
            ("bits in a device's address", shape.address_bits, f.ACTION_SHIFT),
            ("samples to present", steps, 2**32 - 1),
            ("pairs to read", 2 * steps * shape.products, 2**48 - 1),
        )
        trims = len(shape.layers) << (shape.tile_bits + shape.column_bits)
        refuse_over("raise array.rows", ("columns of tiles", trims, MAX_TRIMS))
        if training.save_pulses is not None:
            self.files = (pulse_path(training.save_pulses),)
        self.trained = trained_network(experiment.start, shape, self.data)
        inputs, presentations = self.encode(self.data.train_x), self.stages * len(self.data.train_y)
        self.tuning = tune(experiment, shape, self.cells, inputs, presentations, self.trained)
        self.settings = self.tuning.settings(shape, self.cells.span)
        self.periphery = Periphery(
            experiment, shape, self.cells, self.tuning.shifts, self.tuning.margin
        )
        self.physics: dict[str, Any] = {}
        if shape.physical:
            self.variances, loudness = self.cells.variances()
            self.physics = self.cells.refresh_settings() | {"loudness": loudness}
        if shape.ends:
            self.physics |= self.cells.ends._asdict()
        self.physics |= algorithm_settings(training, shape, self.cells, self.tuning.pace)

    def with_keys(self, keys: Mapping[str, Any]) -> "PulseJob":
        """The same data and device under other keys, without reading either again."""
        same = {"data": {}, "device.source": self.device, "training.save_pulses": None}
        return PulseJob(self.experiment.with_keys(same).with_keys(keys), self.data)

    def methods(self) -> Iterable[str]:
        return method_sentences(self.experiment, self.shape, self.tuning, self.stages)

    def own_copies(self, data: Any) -> dict[str, Copy | None]:
        def write(path: Path) -> None:
            assert self.trained
            path.write_bytes(self.trained.content)

        return {"start": Copy(START, write, {"start.source": START})} if self.trained else {}

    def weight_cost(self, figures: Row) -> Row:
        counters, single = figures["counters"], self.tuning.scheme == f.REFERENCE
        return {
            "devices": 1 if single and not self.shape.fast else 2,
            "digital_bits": self.shape.accumulator_bits,
            "pulses": (counters["pulses"] + counters["erases"]) / int(self.present().sum()),
        }

    def pairs(self, codes: Array) -> Array:
        """G+ and G− as the passes read them: under Tiki-Taka, G− is the reference."""
        if not self.shape.fast:
            return codes
        return np.stack([codes[:, 0], np.full(len(codes), self.physics["reference"])], axis=1)

    def holding(self, pairs: Array, codes: Array) -> Array:
        """``codes`` with the weights of ``pairs``."""
        if not self.shape.fast:
            return pairs
        own = pairs[:, 0].astype(np.int64) - pairs[:, 1] + self.physics["reference"]
        return np.stack([own.clip(0, f.TOP), codes[:, 1]], axis=1)

    def drifted(self, codes: Array, loss: float) -> Array:
        pairs = drifted(self.cells, self.pairs(codes), self.shape.addresses(), loss)
        return self.holding(pairs, codes)

    def load(self, data: Any) -> Dataset:
        return load_dataset(self.experiment.data, data)

    def derive_shape(self) -> PulseShape:
        network = self.experiment.network
        sizes = (self.data.features, *network.hidden, len(self.data.classes))
        return PulseShape(sizes, network.bias, convolutions=convolutions_of(network, self.data))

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

    def probes(self) -> Array:
        """Encoded training samples, for calibration."""
        count = min(max(PROBED_CELLS // max(self.shape.patch_cells, 1), 1), PROBES)
        return self.encode(self.data.train_x[:: -(-len(self.data.train_x) // count)])

    def start(self, session: Session) -> None:
        seed, shape, scheme = self.experiment.seed, self.shape, self.tuning.scheme
        settings = {k: v for k, v in self.settings.items() if k in session.settings}
        session.configure(
            key=stream_key(seed, "pulses"), **settings, **self.cells.settings, **self.physics
        )
        session.write("steps", self.cells.steps)
        if shape.physical:
            session.write("variances", self.variances)
        reach = np.concatenate(  # Biases start at zero.
            [
                share * (np.arange(layer.pairs) < layer.inputs * layer.columns)
                for share, layer in zip(self.tuning.initial_shares, shape.layers, strict=True)
            ]
        )
        weights = (draws(seed, "weights", shape.pairs) / 2**31 - 1) * reach
        if self.trained:
            weights = np.concatenate([layer.ravel() for layer in self.trained.weights])
        sides = np.stack([weights, -weights], axis=1)
        zero = zero_level(shape, self.device) if scheme == f.REFERENCE else 0.5
        shares = sides.clip(0) if scheme == f.REFRESH else zero + sides / 2
        codes = self.cells.initial(shares, shape.addresses())
        if scheme == f.REFERENCE:
            codes[:, 1] = self.cells.code(zero)
        if self.trained:
            single = scheme == f.REFERENCE
            codes = programmed(self.cells, codes, weights / (1 + single), shape.addresses(), single)
        if shape.fast:
            resting = np.full(shape.pairs, symmetry_point(self.device))
            codes[:, 1] = self.cells.initial(resting, shape.addresses()[:, 1])
        if shape.algorithm:
            session.write("accumulators", np.zeros(shape.pairs, int))
        self._load(session, codes * self.present()[:, None])

    def begin_training(self, session: Session, stage: int) -> None:
        if self.outputs and "programmed" in self.outputs:
            self.outputs = dict(self.outputs)
            self._load(session, self.outputs.pop("programmed"))
        training, progress = self.experiment.training, min(stage / max(self.stages - 1, 1), 1)
        share = training.final_rate_share**progress
        session.configure(
            learn=1,
            rule=RULES[training.rule],
            **({} if self.shape.fast else {"scheme": self.tuning.scheme}),
            **self.tuning.rates(progress),
            **algorithm_settings(training, self.shape, self.cells, self.tuning.pace, share),
        )
        if self.shape.trace:
            session.configure(trace=0)

    def begin_testing(self, session: Session) -> None:
        session.configure(learn=0)

    def classify(self, session: Session, inputs: Array) -> Records:
        self.begin_testing(session)
        samples = {"label": np.zeros(len(inputs), np.uint8), "inputs": inputs}
        return self._process(session, samples) if session.whole else session.classify(samples)

    def run_stage(self, session: Session, stage: int) -> Row:
        events, before = None, {}
        if self.trained and not stage:
            before["accuracy_as_programmed"] = self.test(
                session, session.read("conductances"), True
            )
        self.begin_training(session, stage)
        if self.shape.trace:
            session.configure(trace=1)
            events = self._process(session, self.training_set, "train", self.shuffle(stage))[
                "event"
            ]
            if stage and self.outputs:
                events = np.concatenate([self.outputs["events"], events])
        else:
            session.train(self.training_set, self.shuffle(stage))
        last = stage + 1 == self.stages
        drifts = last and self.device.drift_share > 0
        codes = session.read("conductances") if drifts or self.shape.tile_rows else None
        row: Row = {"epoch": stage + 1, "accuracy": None} | before
        if not self.last_test_only or (last and not drifts):
            row["accuracy"] = self.test(session, codes, exact=last)
        elif codes is not None and not last:
            self._load(session, codes)
        if drifts and codes is not None:
            row["after"] = self._age(session, codes.astype(np.int64))
            self.outputs = {**(self.outputs or {}), "trained": codes}
        if events is not None and self.outputs:
            self.outputs["events"] = events
        return row

    def summarise(self, session: Session, history: list[Row]) -> Row:
        last, outputs = history[-1], self.outputs or {}
        figures = super().summarise(session, history)
        figures["assumptions"] = list(assumptions(self.experiment, self.device, self.tuning.scheme))
        if "after" in last:
            figures["accuracy"] = last["after"][-1]["accuracy"]
            figures |= {"accuracy_before_drift": last["accuracy"], "after": last["after"]}
        elif "accuracy_before_drift" in last:  # as in a history of version 1
            figures["accuracy_before_drift"] = last["accuracy_before_drift"]
        if self.trained:
            figures["float_accuracy"] = self.trained.accuracy
            figures["accuracy_as_programmed"] = history[0]["accuracy_as_programmed"]
        counters = session.read_counters()
        codes = outputs["programmed"] if "programmed" in outputs else session.read("conductances")
        codes = self.pairs(codes)
        trained, verified = session.totals["train_samples"], self.tuning.refresh
        figures |= {"device": self.device.name, "effective_states": effective_states(self.device)}
        figures |= costs(
            self.periphery, codes, self.present(), self.probes(), counters, trained, verified
        )
        if self.shape.wires:
            figures["wire_loss"] = loss = self.periphery.wire_loss(codes)
            if loss > MOST_WIRE_LOSS:
                figures["assumptions"].append(
                    f"only a rough form of the wires in training, since they take {loss:.0%} of "
                    "the current (the last test is exact)"
                )
        model = getattr(session.machine, "model", None)
        # The counts are not part of a saved state, so a resumed run has only some of them.
        if (
            isinstance(model, PulseModel)
            and model.wear.sum() == counters["pulses"] + counters["erases"]
        ):
            figures["most_pulses_on_a_device"] = int(model.wear.max())
        return figures

    def write_files(self) -> None:
        if self.files and self.outputs:
            save_pulses(self.files[0], self.shape, self.outputs["events"])

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        network(session, design, random, 8 * rounds, count=5, run=8)

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from .vectors import block_vectors

        self.start(Session(GoldenMachine(model := self.model(), design.layout)))
        return block_vectors(cast(PulseDesign, design), block, model, self.experiment.seed)

    def _process(
        self, session: Session, samples: Records, phase: Phase = "test", shuffle: int | None = None
    ) -> Records:
        """The digest counts a traced event in the place of the first two scores."""
        results = session.process(samples, phase, shuffle, digest=False)
        scores = results["scores"]
        if phase == "train":
            scores = np.hstack([results["event"].astype("<u4")[:, None].view("<i2"), scores[:, 2:]])
        else:
            results.pop("event", None)
        session.absorb(results["label"], scores)
        return results

    def _load(self, session: Session, codes: Array) -> None:
        session.write("conductances", codes)
        for name, values in self.periphery.regions(self.pairs(codes), self.probes()).items():
            session.write(name, values)

    def test(
        self, session: Session, codes: Array | None, exact: bool, before: Array | None = None
    ) -> float:
        """Calibrate for ``codes``, which have drifted if ``before`` is given, and then test."""
        regions: dict[str, Array] = {}
        if codes is not None:
            pairs, earlier = self.pairs(codes), None if before is None else self.pairs(before)
            regions = self.periphery.regions(pairs, self.probes(), earlier)
            if exact and self.shape.wires:
                regions = self.periphery.exact(pairs, regions)
                regions["conductances"] = self.holding(regions["conductances"], codes)
            elif before is not None:
                regions["conductances"] = codes
        for name, values in regions.items():
            session.write(name, values)
        self.outputs = self.classify(session, self.test_inputs)
        if exact and self.shape.wires and codes is not None:
            self.outputs["programmed"] = codes
        return float(np.mean(self.outputs["label"] == self.data.test_y))

    def _age(self, session: Session, trained: Array) -> list[Row]:
        """Test at several times after training, and leave the devices as at the last."""
        section, addresses = self.experiment.device, self.shape.addresses()
        rows = moments(self.device, section.wait_seconds)
        binned = section.drift_model == "binned"
        rows = rows[-1:] if binned or self.last_test_only else rows
        if binned:
            # This form takes a step's draws, as a sample would.
            counters = session.read_counters()
            key = draw(session.settings["key"], counters["step"])
            session.write_counters(counters | {"step": counters["step"] + 1})
            session.absorb()
        for row in rows:
            if binned:
                pairs = drifted_by_bins(self.cells, self.pairs(trained), addresses, key)
                codes = self.holding(pairs, trained)
            else:
                codes = self.drifted(trained, row["loss"])
            codes = codes * self.present()[:, None]
            row["accuracy"] = self.test(session, codes, row is rows[-1], trained)
        return rows
