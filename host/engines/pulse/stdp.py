"""Spike-timing-dependent plasticity: the window, and a neuron that finds correlated inputs."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from ....rtl.design import Design
from ....rtl.pulse.timing import TimingDesign
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.pulse.formats import TOP
from ....sim_models.pulse.shape import BURST_BITS, LEAK_BITS, NEVER, TimingShape
from ....sim_models.pulse.timing import TimingModel
from ....sim_models.randomness import draws, stream_key
from ...runs.experiment import Experiment
from ...runs.job import Job, Row
from ...runs.session import Session
from ...support.sections import Section, Share
from .energy import write_energy
from .exercise import timing
from .sections import DeviceSection

if TYPE_CHECKING:
    from ....testbench.vectors import Step

REPORTED_MS = (-75, -50, -25, -10, -1, 1, 10, 25, 50, 75)
MAX_SPIKE_SLOTS = 1 << 26


class Window(Section):
    span_ms: int = Field(75, ge=1, lt=NEVER)
    """Spikes further apart than this give no pulse. A tick is 1 ms."""
    decay_ms: float = Field(25.0, gt=0)
    """τ of the window's exponential fall."""
    potentiation_share: Share = 0.05
    """Change at mid-range for an input just before the neuron's spike, as a share of the range."""
    depression_share: Share = 0.09
    """The same for an input just after it."""


class Neuron(Section):
    inputs: int = Field(32, ge=2, le=256)
    """Synapses; the first half get the correlated inputs."""
    threshold_share: Share = Field(0.2, gt=0)
    """The potential at which it fires, as a share of every input spiking at once at G_max."""
    leak_shift: int = Field(3, ge=0, lt=2**LEAK_BITS)
    """The potential loses 2^−n of itself each tick."""


class Spikes(Section):
    rate_hz: float = Field(8.0, gt=0, le=1000)
    """Mean rate of every input."""
    jitter_ms: int = Field(4, ge=1, le=1000)
    """The correlated inputs spike within this time of an event that they share."""


class TimingTraining(Section):
    epochs: int = Field(1, ge=1, le=10_000)
    """Passes over the spike trains."""
    duration_ms: int = Field(20_000, ge=1)
    """Length of the spike trains."""


class TimingExperiment(Experiment):
    BRIEF: ClassVar[dict[str, Any]] = {"training.duration_ms": 200, "training.epochs": 1}
    TINY: ClassVar[dict[str, Any]] = BRIEF | {"training.duration_ms": 20, "window.span_ms": 4}

    task: Literal["stdp"] = "stdp"
    """What the engine is put to: "classify", "colour" or "stdp"."""
    device: DeviceSection = DeviceSection()
    window: Window = Window()
    neuron: Neuron = Neuron()
    spikes: Spikes = Spikes()
    training: TimingTraining = TimingTraining()


class TimingJob(Job):
    """Measures the window on the machine, and then lets the neuron learn.

    ``outputs`` has ``interval_ms`` (post − pre) with its ``change`` as a share of the range, the
    final ``conductances`` as shares, which of them are ``correlated``, and when it ``fired``.
    """

    design_type = TimingDesign
    experiment: TimingExperiment
    shape: TimingShape
    restorable = False

    def __init__(self, experiment: TimingExperiment, data: Any) -> None:
        if data is not None:
            raise SynloomError("the stdp task makes its own spike trains: leave the data out")
        self.experiment, self.shape = experiment, TimingShape(experiment.neuron.inputs)
        self.device = device = experiment.device.load()
        if device.potentiation_only:
            raise SynloomError(
                f"{device.name} has no depression data, which spike timing needs: measure both"
            )
        if experiment.training.duration_ms * self.shape.inputs > MAX_SPIKE_SLOTS:
            raise SynloomError(
                f"training.duration_ms = {experiment.training.duration_ms:,} is too long: keep it "
                f"within {MAX_SPIKE_SLOTS // self.shape.inputs:,}, and raise training.epochs"
            )
        ends = device.g_min_variation_share or device.g_max_variation_share
        if (
            device.read_noise_share
            or device.drift_share
            or device.apparent_write_noise_share
            or ends
        ):
            self.notes = ("The stdp task models only the steps, their variation and stuck devices",)

    def model(self) -> TimingModel:
        return TimingModel(self.shape)

    def bursts(self) -> Array:
        """Pulses by direction and interval: the wanted change over the device's mid-range step."""
        window, steps = self.experiment.window, np.abs(self.device.mean_steps)
        wanted = np.array([window.potentiation_share, window.depression_share])
        # At least two, so that a coarse device still has a window.
        most = (wanted / np.maximum(steps[:, steps.shape[1] // 2], 1e-9)).clip(2, 2**BURST_BITS - 1)
        interval = np.arange(NEVER + 1)
        fall = np.exp(-interval / window.decay_ms) * (interval <= window.span_ms)
        return to_fixed(np.outer(most * (wanted > 0), fall), 0)

    def spike_trains(self) -> Array:
        """(ticks, inputs): one half echoes shared events, and the other spikes independently."""
        seed, spikes = self.experiment.seed, self.experiment.spikes
        ticks, inputs = self.experiment.training.duration_ms, self.shape.inputs
        trains = draws(seed, "spikes", ticks * inputs).reshape(ticks, inputs)
        trains = (trains < spikes.rate_hz / 1000 * 2**32).astype(np.uint8)
        events, half = np.flatnonzero(trains[:, 0]), inputs // 2
        delays = draws(seed, "jitter", len(events) * half).reshape(-1, half) % spikes.jitter_ms
        trains[:, :half] = 0
        trains[(events[:, None] + delays) % ticks, np.arange(half)] = 1
        return trains

    def start(self, session: Session) -> None:
        table, settings = self.device.quantised(self.experiment.seed)
        session.configure(key=stream_key(self.experiment.seed, "pulses"), **settings)
        session.write("steps", table)
        session.write("window", self.bursts())
        self._reset_synapses(session)

    def run_stage(self, session: Session, stage: int) -> Row:
        neuron, inputs = self.experiment.neuron, self.shape.inputs
        interval, change = self._measure_window(session)
        threshold = max(round(neuron.threshold_share * inputs * TOP), 1)
        session.configure(threshold=threshold, leak=neuron.leak_shift)
        trains = self.spike_trains()
        ticks = {"teach": np.zeros(len(trains), np.uint8), "spikes": trains}
        for _ in range(self.experiment.training.epochs):
            fired = session.process(ticks, "train")["fired"]
        shares, correlated = session.read("conductances") / TOP, np.arange(inputs) < inputs // 2
        self.outputs = {
            "interval_ms": interval,
            "change": change,
            "conductances": shares,
            "correlated": correlated,
            "fired": fired,
        }
        window = dict(zip(interval.tolist(), change.tolist(), strict=True))
        return {
            "correlated_conductance": float(shares[correlated].mean()),
            "uncorrelated_conductance": float(shares[~correlated].mean()),
            "output_rate_hz": 1000 * float(fired.mean()),
            "window": {f"{ms:+} ms": window[ms] for ms in REPORTED_MS if ms in window},
        }

    def summarise(self, session: Session, history: list[Row]) -> Row:
        level = float(session.read("conductances").mean()) / TOP
        joules, basis = write_energy(self.device, session.read_counters()["pulses"], level)
        energy = {"energy_joules": joules, "energy_basis": basis}
        return history[-1] | {"device": self.device.name} | energy

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        timing(session, design, random, rounds, ticks=30)

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from .vectors import device_vectors, timer_vectors

        random = np.random.default_rng(seed := self.experiment.seed)
        if block == "spike-timer":
            return timer_vectors(self.bursts(), BURST_BITS, random)
        return device_vectors(*self.device.quantised(seed), None, random)

    def _reset_synapses(self, session: Session) -> Array:
        lines = np.arange(self.shape.inputs)
        codes = self.device.initial_codes(0.5, lines, self.experiment.seed)
        session.write("conductances", codes)
        session.write("ages", np.full(len(lines), NEVER))
        return codes

    def _measure_window(self, session: Session) -> tuple[Array, Array]:
        """Give each synapse one spike at its own interval from a forced spike of the neuron."""
        inputs, reach = self.shape.inputs, self.experiment.window.span_ms + 2
        session.configure(threshold=2**self.shape.threshold_bits - 1, leak=0)
        intervals, changes = np.arange(-reach, reach + 1), []
        before = self._reset_synapses(session)
        for start in range(0, len(intervals), inputs):
            part = intervals[start : start + inputs]
            # The quiet after the neuron's spike outlasts the window, for the part that follows.
            teach = np.arange(2 * reach + 1) == reach
            spikes = np.zeros((len(teach), inputs), np.uint8)
            spikes[reach - part, np.arange(len(part))] = 1
            session.process({"teach": teach.astype(np.uint8), "spikes": spikes})
            changes.append((session.read("conductances") - before)[: len(part)] / TOP)
            self._reset_synapses(session)
        return intervals, np.concatenate(changes)
