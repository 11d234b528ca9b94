"""Testing a trained network on programmed devices."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from ....rtl.design import Design
from ....rtl.graph.engine import GraphDesign
from ....sim_models.fixed import Array
from ....sim_models.graph.model import GraphModel
from ....sim_models.graph.shape import GraphShape
from ....sim_models.model import Records
from ....sim_models.randomness import stream_key
from ...data.section import DataSection
from ...runs.classifier import Classifying
from ...runs.copies import data_copy
from ...runs.job import Copy, Row, refuse_over
from ...runs.session import Session
from ...runs.usage import Usage
from ..pulse.cells import Cells
from .exercise import network
from .experiment import GraphExperiment
from .figures import costs, layer_errors
from .imported import Imported, import_network, shape_of
from .methods import assumptions, method_sentences
from .programming import moments, with_spread
from .state import regions
from .tiles import Reading, Tiles

MODEL = "kept-model.onnx"


class GraphJob(Classifying):
    """Each stage loads the devices as they are at one time, and tests them.

    ``data`` may be an ``Imported``, which spares reading and calibrating again.
    """

    design_type = GraphDesign
    experiment: GraphExperiment
    shape: GraphShape
    first_set = "calibration"

    def __init__(self, experiment: GraphExperiment, data: Any) -> None:
        self.experiment = experiment
        self.device = with_spread(experiment.device.programmed(), experiment)
        self.times = moments(self.device, experiment)
        self.imported = data if isinstance(data, Imported) else import_network(experiment, data)
        self.file, self.data, self.stages = self.imported.file, self.imported.data, len(self.times)
        self.notes = (*self.device.notes, *self.data.notes)
        noisy = self.device.read_noise_share > 0 or self.device.read_noise_floor_share > 0
        noisy |= experiment.array.physical_logic
        self.shape = shape_of(self.imported.network, experiment.array.rows, noisy)
        steps = self.stages * len(self.data.test_y)
        refuse_over("lower --limit", ("samples to present", steps, 2**32 - 1))
        self.tiles = Tiles(
            self.imported, self.shape, Cells(self.device, experiment.seed), experiment
        )
        self._readings: dict[int, list[Reading]] = {}

    def model(self) -> GraphModel:
        return GraphModel(self.shape)

    def methods(self) -> Iterable[str]:
        return method_sentences(self.experiment, self.imported.name, self.shape, self.device)

    def readings(self, stage: int) -> list[Reading]:
        """Only the latest are kept, since the wires take long to solve."""
        if stage not in self._readings:
            self._readings = {stage: list(self.tiles.readings(self.times[stage]))}
        return self._readings[stage]

    def regions(self, stage: int) -> dict[str, Array]:
        bits = self.experiment.readout.adc_bits
        return regions(self.imported, self.shape, self.readings(stage), bits)

    def start(self, session: Session) -> None:
        session.configure(key=stream_key(self.experiment.seed, "reads"))
        self._load(session, 0)

    def run_stage(self, session: Session, stage: int) -> Row:
        if stage:
            self._load(session, stage)
        self.outputs = self.classify(session, self.data.test_x)
        truths = {"accuracy": self.data.test_y, "agreement": self.imported.float_labels}
        scores = {key: float(np.mean(self.outputs["label"] == y)) for key, y in truths.items()}
        return {"seconds": self.times[stage]} | scores

    def summarise(self, session: Session, history: list[Row]) -> Row:
        seconds, programmed, imported = self.times[-1], self.tiles.programmed, self.imported
        model = self.model()
        model.settings, model.counters = session.settings, {"step": 0}
        loaded = self.regions(self.stages - 1)
        model.regions = {r.name: r.element.fit(loaded[r.name]) for r in session.layout.regions}
        samples = self.stages * len(self.data.test_y)
        return {
            "accuracy": history[-1]["accuracy"],
            "float_accuracy": imported.float_accuracy,
            "agreement": history[-1]["agreement"],
            "after": history,
            "majority_baseline": imported.samples.baseline,
            "test_set_size": len(self.data.test_y),
            "assumptions": list(assumptions(self.experiment, self.device, seconds)),
            "device": self.device.name,
            "weights": len(programmed.weights),
            "tiles": len(self.tiles.tiles),
            "programming_pulses": programmed.pulses,
            "weights_given_up": programmed.missed,
            "score_unit": imported.calibration.units[-1],
            "layers": layer_errors(imported, model, self.readings(self.stages - 1)),
            **costs(self.tiles, self.shape, programmed.conductances(seconds), samples),
        }

    def encode(self, features: Array) -> Array:
        return features

    def classify(self, session: Session, inputs: Array) -> Records:
        return session.classify({"inputs": inputs})

    def read_features(self, data: Any, section: DataSection) -> tuple[Array, list[str] | None]:
        raw, names = self.imported.samples.read(data, section)
        return self.data.scaling(raw.reshape(len(raw), -1)), names

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        features, unit = self.data.test_x[:count], self.imported.calibration.units[-1]
        text = (
            "A sample's features are {} × {} × {}: row by row, each pixel's channels together. "
            f"A score × {unit:.6g} is the network's output."
        ).format(*self.shape.size)
        answers, coding = self.classify(session, features)["label"], self.input_coding(features)
        return Usage(text, coding, features, self.data.test_y[:count], answers, "scores")

    def own_copies(self, data: Any) -> dict[str, Copy | None]:
        def write(path: Path) -> None:
            path.write_bytes(self.file.content.tobytes())

        samples = data_copy(self.experiment.data.source, data, self.imported.samples.keep)
        return {"model": Copy(MODEL, write, {"model.source": MODEL}), "data": samples}

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        network(session, design, random, rounds)

    def _load(self, session: Session, stage: int) -> None:
        for name, values in self.regions(stage).items():
            session.write(name, values)
