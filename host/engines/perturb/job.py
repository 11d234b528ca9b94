"""The schedule of a `perturb` experiment: many trials, of which one is kept and scored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from ....rtl.design import Design
from ....rtl.perturb.design import PerturbDesign
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, bits_for
from ....sim_models.model import Model, Records
from ....sim_models.perturb.model import PerturbModel, longest_trace
from ....sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    ERROR_FRACTION,
    INPUT_FRACTION,
    Kind,
    Mode,
    PerturbShape,
    Pulse,
    Status,
    Tested,
    Trace,
)
from ....sim_models.randomness import draw, draws, stream_key
from ...data import Dataset, load_dataset
from ...data.leaks import first_copies, repeats_leak
from ...runs.classifier import Classifying
from ...runs.job import Copy, Row, refuse_over
from ...runs.session import Session
from ...runs.usage import Usage
from ...support.table import Table
from .codes import load_loop, loop_settings, target_code
from .exercise import every_mode
from .experiment import Data, PaperTraining, PerturbExperiment
from .truth import find_truth_table

if TYPE_CHECKING:
    from ....testbench.vectors import Step

MAX_INPUTS, MAX_OUTPUTS, MAX_SYNAPSES, MAX_ROWS = 64, 32, 2048, 4096
MAX_TRACE = 1 << 23
TABLE_HIDDEN, TABLE_ROWS = 6, 256
"""A table's hidden neurons, and the least room for its rows, so that most share one shape."""
EFFORT = 3 * 10**9
"""Synapse readings that the default number of trials would need if none converged."""
TRIALS_A_PASS = 1 << 16
EXERCISE = 4000


def cross_validation(data: Dataset, section: Data) -> list[Dataset]:
    """All the samples in ``folds``, with each label spread evenly and copies in one fold."""
    count, seed = section.folds, section.split_seed
    x, y = np.concatenate([data.train_x, data.test_x]), np.concatenate([data.train_y, data.test_y])
    together = section.repeats == "together" and repeats_leak(x)
    first, kind = np.unique(first_copies(x) if together else range(len(y)), return_inverse=True)
    if count > len(first):
        raise SynloomError(f"data.folds = {count} is more than the {len(first)} samples: lower it")
    fold = (np.argsort(np.lexsort((draws(seed, "folds", len(first)), y[first]))) % count)[kind]
    return [
        replace(data, train_x=x[~held], train_y=y[~held], test_x=x[held], test_y=y[held])
        for held in fold == np.arange(count)[:, None]
    ]


class PerturbJob(Classifying):
    """A stage is a fold. It runs the trials, runs the best again to keep it, and scores that.

    ``data`` is None for a truth table. ``outputs`` holds the last stage's ``loops``,
    ``converged`` and ``error`` for each trial; the kept trial's ``curve`` and any ``pulse_…``
    arrays; and its ``label`` and ``scores`` for each test row.
    """

    design_type = PerturbDesign
    experiment: PerturbExperiment
    shape: PerturbShape
    data: Dataset | None = None

    def __init__(self, experiment: PerturbExperiment, data: Any) -> None:
        self.experiment, section = experiment, experiment.data
        self.target = target_code(experiment)
        self.truth = truth = find_truth_table(section, data)
        if truth:
            if section.limit or section.validate_on:
                raise SynloomError(
                    "a truth table is learnt whole: leave out --limit and data.validate_on, "
                    "and shorten the run with --trials"
                )
            self.notes = truth.notes
            (self.rows, inputs), outputs = truth.inputs.shape, truth.outputs.shape[1]
            hidden, room = inputs + outputs, self.rows
        else:
            self.data = found = load_dataset(section, data)
            self.folds = [found]
            split_given = isinstance(data, Dataset) or (data is not None and len(data) == 4)
            if section.folds > 1 and not split_given:
                self.folds = cross_validation(found, section)
            elif section.folds > 1:
                self.void_keys = {"data.folds": 1}
            self.notes, self.stages = found.notes, len(self.folds)
            self.rows, inputs = max(len(fold.train_y) for fold in self.folds), found.features
            outputs = len(found.classes) if len(found.classes) > 2 else 1
            hidden, room = TABLE_HIDDEN, max(len(found.train_y) + len(found.test_y), TABLE_ROWS)
        self.shape = PerturbShape(
            inputs=inputs,
            hidden=experiment.network.hidden or hidden,
            outputs=outputs,
            rows=min(1 << bits_for(room - 1), MAX_ROWS),
            level_bits=experiment.network.level_bits,
            rule=experiment.rule,
        )
        self._choose_schedule()
        self._check_size()
        self.loop = load_loop(experiment)
        self.notes = (*self.loop.device.notes, *self.notes)
        self.table, self.codes = self.loop.table(), loop_settings(experiment, self.loop)

    def _choose_schedule(self) -> None:
        training, shape = self.experiment.training, self.shape
        self.loops = training.loops or (2000 if self.truth else 200)
        self.restart = training.restart
        if self.restart is None:
            self.restart = max(shape.devices // 4, 4) if self.truth else 50
        work = self.stages * self.loops * shape.devices * self.rows * shape.synapses
        self.trials = training.trials or min(max(EFFORT // work, 4), 1000)
        if (training.keep or 0) >= self.trials:
            raise SynloomError(
                f"training.keep = {training.keep}: the trials count from 0 to {self.trials - 1}"
            )

    def _check_size(self) -> None:
        shape, pulses = self.shape, self.experiment.training.pulses
        for size, limit, what, remedy in (
            (shape.inputs, MAX_INPUTS, "inputs", "use fewer columns"),
            (shape.outputs, MAX_OUTPUTS, "outputs", "use fewer labels"),
            (shape.synapses, MAX_SYNAPSES, "synapses", "lower network.hidden"),
            (self.rows, MAX_ROWS, "training rows", "use --limit"),
        ):
            refuse_over(f"{remedy}, or another engine", (what, size, limit))
        self._check_trace(pulses)

    def _check_trace(self, pulses: bool) -> None:
        settings = {"loops": self.loops, "last_row": self.rows - 1, "trace": Trace.PULSES}
        if pulses and longest_trace(self.shape, settings) > MAX_TRACE:
            raise SynloomError(
                f"training.pulses could give over {MAX_TRACE:,} pulses: lower training.loops"
            )

    def methods(self) -> list[str]:
        shape, device = self.shape, self.loop.device
        folds = f" in each of {self.stages} folds" if self.stages > 1 else ""
        return [
            f"A {shape.inputs}-{shape.hidden}-{shape.outputs} network was trained by weight "
            f"perturbation, under the {shape.rule} rule, on emulated hysteretic devices "
            f"({device.name}) with {self.loop.levels} pulse levels and a mean dispersion of "
            f"{device.dispersion(device.rising).mean():.3g}. Of {self.trials:,} trials of up to "
            f"{self.loops:,} loops{folds}, one was kept and tested."
        ]

    def copy_of(self, data: Any) -> Copy:
        assert self.truth
        inputs, outputs = (
            {f"{side}{n}": column.astype(int) for n, column in enumerate(bits.T, 1)}
            for side, bits in (("in", self.truth.inputs), ("out", self.truth.outputs))
        )
        keys = {
            "source": "kept-data.csv",
            "kind": "truth",
            "label": ",".join(outputs),
            "ignore": [],
        }
        table = Table.from_columns(inputs | outputs)
        return Copy("kept-data.csv", table.save, {f"data.{k}": v for k, v in keys.items()})

    def model(self) -> Model:
        return PerturbModel(self.shape)

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from .vectors import BlockVectors

        return BlockVectors(self).of(block)

    def encode(self, features: Array) -> Array:
        """Rows of 8-bit features as signals from −1 to 1."""
        one = 1 << INPUT_FRACTION
        return ((features.astype(np.int32) * 4 * one + 255) // 510 - one).astype(np.int8)

    def start(self, session: Session) -> None:
        codes = {name: code for name, code in self.codes.items() if name in session.settings}
        session.configure(**codes, loops=self.loops, restart=self.restart or 0)
        if isinstance(training := self.experiment.training, PaperTraining):
            session.configure(tested=Tested[training.tested.upper()])
        for region in session.layout.regions:
            blank = np.zeros(region.shape, np.uint8)
            session.write(region.name, self.table if region.name == "table" else blank)

    def run_stage(self, session: Session, stage: int) -> Row:
        training = self.experiment.training
        if self.truth:
            inputs = tested = self.encode(255 * self.truth.inputs)
            self._load(session, inputs, self.truth.outputs)
        else:
            fold = self.folds[stage]
            tested = self.encode(fold.test_x)
            self._load(session, self.encode(fold.train_x), self._wanted(fold.train_y))

        if self.trials == 1:
            best, kept = 0, self._keep(session, self._keys(stage, np.arange(1)), training.pulses)
            reports = {name: values[-1:] for name, values in kept.items()}
        else:
            reports = self._run_trials(session, stage)
            best = int(reports["value"].argmin()) if training.keep is None else training.keep
            kept = self._replay(session, best, stage, training.pulses)
        loops, converged = reports["index"], reports["flags"] == Status.CONVERGED
        errors = reports["value"] / 2**ERROR_FRACTION
        found = self.classify(session, tested)
        self.outputs = {"loops": loops, "converged": converged, "error": errors}
        self.outputs |= self._decode(kept) | found
        if self.truth:
            right = ((found["scores"][:, -self.shape.outputs :] > 0) == self.truth.outputs).all(1)
        else:
            right = found["label"] == fold.test_y
        counts = np.unique(loops[converged], return_counts=True)
        return {
            "fold": stage + 1,
            "accuracy": float(right.mean()),
            "tested": len(right),
            "converged": float(converged.mean()),
            "kept_trial": best,
            "final_error": float(errors[best]),
            "loop_counts": np.stack(counts).tolist(),
        }

    def summarise(self, session: Session, history: list[Row]) -> Row:
        """``median_loops`` is over the trials that converged, and None if none did."""
        loops = np.concatenate([np.repeat(*np.array(row["loop_counts"], int)) for row in history])
        accuracies, tested = ([row[key] for row in history] for key in ("accuracy", "tested"))
        trials = self.trials * self.stages
        figures = {
            "accuracy": float(np.average(accuracies, weights=tested)),
            "trials": trials,
            "converged": len(loops) / trials,
            "not_converged": trials - len(loops),
            "median_loops": float(np.median(loops)) if len(loops) else None,
            "kept_trial": history[-1]["kept_trial"],
            "final_error": history[-1]["final_error"],
        }
        if self.data:
            baselines = [fold.baseline for fold in self.folds]
            figures["majority_baseline"] = float(np.average(baselines, weights=tested))
            figures["test_set_size"] = sum(tested)
        return figures

    def classify(self, session: Session, inputs: Array) -> Records:
        """The kept devices' answers to encoded rows. A lone output y scores as (−y, y)."""
        session.configure(mode=Mode.CLASSIFY)
        results = session.process({"key": np.zeros(len(inputs), np.uint32), "inputs": inputs})
        scores = results["value"].reshape(len(inputs), self.shape.outputs).astype(np.int16)
        if self.shape.outputs == 1:
            scores = np.hstack([-scores, scores])
        return {"label": scores.argmax(axis=1), "scores": scores}

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        features, _, labels = self._examples(test=True)
        features = features[:count]
        answers = self.classify(session, self.encode(features))["label"]
        text = (
            "To train on patterns of your own, write them to the regions `inputs` (coded as above) "
            f"and `targets` ({self.target} for an output that should be high, and −{self.target} "
            "for the others), and set `last_row`. The training images hold the run's patterns. "
            "Then send one sample with a fresh `key`. The settings `train` allow one loop for "
            f"each sample, where the experiment allows {self.loops}: raise `loops`, or send "
            "samples until a report says that the trial has converged. Mode 1 starts afresh, and "
            "mode 2 goes on from the state."
        )
        if self.truth:
            text += " Each output is a bit of the truth table's row: 1 where it is above zero."
        labels = None if labels is None else labels[:count]
        return Usage(text, self.input_coding(features), features, labels, answers, "value")

    def prepare_training(self, session: Session, trained: bool, count: int | None) -> Records:
        features, wanted, _ = self._examples(test=False)
        self._load(session, self.encode(features[:count]), wanted[:count])
        mode = Mode.RESUME if trained else Mode.KEEP
        session.configure(mode=mode, trace=Trace.NOTHING, restart=0, loops=1)
        return self._samples(self._keys(self.stages, np.arange(1)))

    def leaves_state(self, settings: Mapping[str, Any]) -> bool:
        return bool(settings["mode"] != Mode.TRIAL)

    def _examples(self, test: bool) -> tuple[Array, Array, Array | None]:
        """Of the last stage: the features, the outputs that should be high, and any labels."""
        if self.truth:
            return (255 * self.truth.inputs).astype(np.uint8), self.truth.outputs, None
        fold = self.folds[-1]
        features, labels = (fold.test_x, fold.test_y) if test else (fold.train_x, fold.train_y)
        return features, self._wanted(labels), labels

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        """A loop's work grows with the square of the synapses, so large networks get less."""
        most = max(EXERCISE // self.shape.synapses**2, 1)
        every_mode(session, design, random, min(rounds, most), trials=2, loops=2, rows=4)

    def train_more(self, session: Session, inputs: Array, labels: Array) -> None:
        """Go on training the kept devices on encoded rows, with no restarts, which would wipe
        them; rows beyond ``shape.rows`` follow in further batches.
        """
        session.configure(mode=Mode.RESUME, trace=Trace.NOTHING, restart=0)
        for start in range(0, len(labels), self.shape.rows):
            batch = slice(start, start + self.shape.rows)
            self._load(session, inputs[batch], self._wanted(labels[batch]))
            key = draw(stream_key(self.experiment.seed, "more"), session.read_counters()["trials"])
            session.process(self._samples(np.array([key])), "train")
        session.configure(restart=self.restart or 0)

    def trace(self, session: Session, trial: int, pulses: bool = False) -> Records:
        """Run a trial of the last stage again and keep it; give its ``curve`` and its pulses."""
        self._check_trace(pulses)
        return self._decode(self._replay(session, trial, self.stages - 1, pulses))

    def _wanted(self, labels: Array) -> Array:
        """Which outputs should be high for each label."""
        outputs = self.shape.outputs
        return np.asarray(labels[:, None] == (np.arange(outputs) if outputs > 1 else 1))

    def _load(self, session: Session, inputs: Array, wanted: Array) -> None:
        rows, goal = len(inputs), self.experiment.training.goal
        if goal is None:
            per_target = (self.target / 2**INPUT_FRACTION) ** 2
            goal = per_target * (0.1 if self.truth else 0.2 * rows)
        code = int(min(goal * 2**ERROR_FRACTION, 2**self.shape.error_bits - 1))
        session.configure(last_row=rows - 1, goal=code)
        targets = np.where(wanted, self.target, -self.target)
        for name, values in ("inputs", inputs), ("targets", targets):
            session.write(name, np.pad(values, [(0, self.shape.rows - rows), (0, 0)]))

    def _keys(self, stage: int, trials: Array) -> Array:
        return np.asarray(draw(stream_key(self.experiment.seed, f"trials {stage}"), trials))

    def _samples(self, keys: Array) -> Records:
        return {"key": keys, "inputs": np.zeros((len(keys), self.shape.inputs), np.int8)}

    def _run_trials(self, session: Session, stage: int) -> Records:
        session.configure(mode=Mode.TRIAL)
        keys = self._keys(stage, np.arange(self.trials))
        passes = np.split(keys, range(TRIALS_A_PASS, self.trials, TRIALS_A_PASS))
        parts = [session.process(self._samples(part), "train") for part in passes]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _keep(self, session: Session, keys: Array, pulses: bool) -> Records:
        session.configure(mode=Mode.KEEP, trace=Trace.PULSES if pulses else Trace.LOOPS)
        return session.process(self._samples(keys), "train")

    def _replay(self, session: Session, trial: int, stage: int, pulses: bool) -> Records:
        """A repeat is no new trial, so it stays out of the totals and of the rates."""
        totals = session.totals.copy()
        results = self._keep(session, self._keys(stage, np.array([trial])), pulses)
        session.totals = totals
        return results

    def _decode(self, results: Records) -> Records:
        kind, flags, index, value = (results[n] for n in ("kind", "flags", "index", "value"))
        running = (kind == Kind.REPORT) & (flags == Status.RUNNING)
        decoded = {"curve": value[running] / 2**ERROR_FRACTION}
        if (pulse := kind == Kind.PULSE).any():
            level, code = np.divmod(value[pulse].astype(np.int64), 1 << CONDUCTANCE_BITS)
            decoded |= {f"pulse_{flag.name.lower()}": flags[pulse] & flag > 0 for flag in Pulse}
            decoded |= {
                "pulse_loop": np.cumsum(running)[pulse],
                "pulse_device": index[pulse],
                "pulse_volts": self.loop.volts(level, flags[pulse] & Pulse.FALLING),
                "pulse_conductance": self.loop.conductance(code),
            }
        return decoded
