"""The keys of a `perturb` experiment.

Voltages are in loop units, which are volts on the paper's loop and scale with the width of any
other. Conductances are shares of the loop's swing.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator

from ....sim_models.perturb.device import LoopDevice
from ...data.section import DataSection
from ...runs.experiment import Experiment
from ...support.sections import Section, Share

TRUTH_TABLES = {"xor": 2, "parity3": 3}
"""The built-in tables: the parity of this many inputs."""


def _source(value: Any) -> str | LoopDevice:
    if isinstance(value, str | LoopDevice):
        return value
    try:
        return LoopDevice(**value)
    except TypeError:
        raise ValueError("give a device's name, a file or a LoopDevice") from None


def _plain(value: str | LoopDevice) -> Any:
    if isinstance(value, str):
        return value
    return {key: np.asarray(item).tolist() for key, item in vars(value).items() if item is not None}


Level = Annotated[Share, Field(gt=0, lt=1)]


class Data(DataSection):
    source: str = "xor"
    """xor, parity3, iris, or the path of a truth table or of a small table with a label."""
    kind: Literal["auto", "truth", "table"] = "auto"
    """A truth table is learnt whole; a table is scored on rows held out."""
    folds: int = Field(1, ge=1, le=100)
    """Cross-validate a table in this many folds; 1 uses the one split."""


class Device(Section):
    NAMES = ("femem",)

    source: Annotated[Any, PlainValidator(_source), PlainSerializer(_plain)] = "femem"
    """femem, a device file, or a measured G–V loop."""
    cv: Share | None = Field(None, lt=1)
    """Dispersion of a written conductance, in place of the device's own."""
    variation: float = Field(0.0, ge=0, le=0.5)
    """Standard deviation of θ from device to device, in loop units."""
    restriction: bool = True
    """Whether pulses of one polarity can move the conductance only one way."""


class Network(Section):
    hidden: int | None = Field(None, ge=1, le=64)
    """Hidden neurons; by default a truth table's number of columns, and 6 for a table."""
    rail: float = Field(1.0, gt=0, le=3.99)
    """Where a neuron clips."""
    swing: float = Field(4.45, ge=0.1, le=6)
    """The loop's swing over G_R: the largest weight."""
    level_bits: int = Field(8, ge=4, le=12)
    """Bits of a pulse's amplitude; the levels span 5.12 loop units."""


class PaperNetwork(Network):
    rail: float = Field(3.5, gt=0, le=3.99)
    """Where a neuron clips."""
    level_bits: int = Field(10, ge=4, le=12)
    """Bits of a pulse's amplitude; the levels span 5.12 loop units."""


class Training(Section):
    trials: int | None = Field(None, ge=1, le=10_000_000)
    """Independent trials; by default 1,000 for XOR, and fewer for larger problems."""
    loops: int | None = Field(None, ge=1, le=65_535)
    """Loops before a trial gives up; by default 2,000 for a truth table and 200 for a table."""
    goal: float | None = Field(None, ge=0)
    """A trial has converged at this E_sum; by default 0.1, or for a table 0.2 a row."""
    target: float = Field(1.0, ge=1 / 64)
    """Outputs should reach plus or minus this."""
    keep: int | None = Field(None, ge=0)
    """The trial, from 0, whose devices and learning curve are kept; by default the best."""
    pulses: bool = False
    """Also read out every pulse of that trial."""


class AdaptiveTraining(Training):
    restart: int | None = Field(None, ge=0, le=65_535)
    """Loops between restarts, or 0 for none; by default from the number of devices."""
    limits: tuple[Level, Level] = (0.016, 0.95)
    """The lowest and the highest conductance to write."""
    initial: tuple[Level, Level] = (0.2, 0.7)
    """The range of starting conductances."""
    largest_step: float = Field(0.64, gt=0, le=5)
    """The step that a device starts with, in loop units."""
    smallest_step: float = Field(0.16, gt=0, le=5)
    """The step that halving stops at."""


class PaperTraining(Training):
    restart: int | None = Field(0, ge=0, le=65_535)
    """Loops between restarts; the paper has none."""
    limits: tuple[Level, Level] = (0.0025, 0.9975)
    """The lowest and the highest conductance to write."""
    initial: tuple[Level, Level] = (0.191, 0.236)
    """The range of starting conductances: 9 to 11 µS on the paper's device."""
    probe: float = Field(0.01, gt=0, le=5)
    """ΔV, in loop units."""
    eta: float = Field(0.01, ge=0)
    """η, the learning rate."""


class PerturbExperiment(Experiment):
    rule: Literal["adaptive", "paper"] = "adaptive"
    """The learning rule: adaptive or paper."""
    data: Data = Data()
    device: Device = Device()
    network: Network = Network()
    training: AdaptiveTraining | PaperTraining

    @property
    def BRIEF(self) -> dict[str, Any]:  # type: ignore[override]  # noqa: N802
        """Short trials come in numbers that keep every core busy; of long ones there is one."""
        short = self.rule == "adaptive" and self.data.source in TRUTH_TABLES
        trials = min(self.training.trials or 200, 200) if short else 1
        return {"training.trials": trials, "training.keep": 0, "data.folds": 1}

    @property
    def TINY(self) -> dict[str, Any]:  # type: ignore[override]  # noqa: N802
        """One loop: of two trials and a replay, or of one trial where a loop may be long."""
        trials = 2 if self.data.source in TRUTH_TABLES else 1
        return self.BRIEF | {"training.trials": trials, "training.loops": 1}


class AdaptiveExperiment(PerturbExperiment):
    training: AdaptiveTraining = AdaptiveTraining()


class PaperExperiment(PerturbExperiment):
    network: PaperNetwork = PaperNetwork()
    training: PaperTraining = PaperTraining()
