"""The keys of a `perturb` experiment.

Voltages are in loop units, which are volts on the paper's loop and scale with the width of any
other. Conductances are shares of the loop's swing.
"""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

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
    tested: Literal["loop", "pattern", "device"] = "loop"
    """E_sum is tested against the goal after each of these; the paper does not say which."""


class OwnArray(Section):
    """Only `kind` matters for the emulated array."""

    kind: Literal["emulated", "python", "pins"] = "emulated"
    """Synloom's own array; the object that --array gives; or one on the FPGA's pins."""
    volts: tuple[float, float] | None = None
    """The lowest and the highest pulse that is safe; by default the ends of the device's loop."""
    budget: int | None = Field(None, ge=1)
    """The most pulses, resets included; by default 1,000 for each device."""
    signal_volts: float = Field(1.0, gt=0)
    """The voltage that stands for 1, in an input, an output, a target and a nudge."""


class Pins(Section):
    """Only for array.kind = "pins"."""

    dac_bits: Literal[12, 14, 16] = 12
    """Of the DAC: an AD5628, as on the Pmod DA4, an AD5648 or an AD5668."""
    adc_bits: Literal[8, 10, 12] = 12
    """Of the ADC: an AD7478A, an AD7477A or, as on the Pmod AD1, an AD7476A."""
    pulse_span_volts: float = Field(5.0, gt=0)
    """The pulse amplifier turns the DAC's range into plus and minus this."""
    full_scale: Literal[1, 2, 4] = 2
    """The ADC's range is plus and minus this many times array.signal_volts."""
    pulse_microseconds: int = Field(100, ge=1, le=1_000_000)
    """The length of a pulse."""
    settle_microseconds: int = Field(10, ge=0, le=65_535)
    """The least wait before a pulse or a conversion."""


class LoopExperiment(Experiment):
    """What all three rules share."""

    FREE_KEYS: ClassVar[tuple[str, ...]] = ("array.budget",)

    device: Device = Device()
    array: OwnArray = OwnArray()

    @model_validator(mode="before")
    @classmethod
    def _rule_in_either_place(cls, raw: Any) -> Any:
        training = raw.get("training") if isinstance(raw, dict) else None
        if not isinstance(training, dict) or "rule" not in training:
            return raw
        others = {key: value for key, value in training.items() if key != "rule"}
        return raw | {"rule": training["rule"], "training": others}


class PerturbExperiment(LoopExperiment):
    rule: Literal["adaptive", "paper"] = "adaptive"
    """The learning rule: adaptive, paper or node."""
    data: Data = Data()
    network: Network = Network()
    training: AdaptiveTraining | PaperTraining
    pins: Pins = Pins()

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


class NodeNetwork(Section):
    hidden: int = Field(32, ge=1, le=256)
    """Hidden neurons."""
    rail: float = Field(1.0, gt=0, le=1.98)
    """Where a neuron clips."""
    swing: float = Field(1.0, ge=0.1, le=6)
    """The loop's swing over G_R: the largest weight."""
    level_bits: int = Field(8, ge=4, le=12)
    """Bits of a pulse's amplitude; the levels span 5.12 loop units."""
    pool: int = Field(1, ge=1)
    """Average a picture over squares of this many pixels a side, to make fewer inputs."""


class NodeTraining(Section):
    epochs: int | None = Field(None, ge=1, le=100_000)
    """Passes over the training set; by default 4 to 200, to present about 26,000 samples."""
    target: float = Field(1.0, ge=1 / 64)
    """The label's output should reach this, and the others its negative."""
    goal: float = Field(0.1, ge=0)
    """A sample whose Σ (target − output)² is at most this costs no nudge and no pulse."""
    nudge: float = Field(0.125, ge=1 / 64, le=1)
    """What is added to a hidden neuron's sum, as a share of the rail."""
    output_rate: float = Field(0.01, ge=0)
    """Loop units that a synapse of the output layer moves, for input × error = 1."""
    hidden_rate: float = Field(0.02, ge=0)
    """The same in the hidden layer, whose error is −∂E/∂u over 2."""
    cooling: float = Field(8.0, ge=1)
    """The rates fall by this factor, in equal ratios, from the first pass to the last."""
    threshold: float = Field(0.04, ge=0, le=5)
    """A pair is pulsed once it is further than this from its position, in loop units."""
    limits: tuple[Level, Level] = (0.05, 0.8)
    """The conductance of a pair's idle device, and the highest of the other."""
    initial: Share = 0.3
    """Synapses start at random, within this share of their range of positions."""


class NodeExperiment(LoopExperiment):
    rule: Literal["node"] = "node"
    """The learning rule: adaptive, paper or node."""
    data: DataSection = DataSection()
    network: NodeNetwork = NodeNetwork()
    training: NodeTraining = NodeTraining()
