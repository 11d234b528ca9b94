"""The keys of a pulse-programmed network's experiment."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ....sim_models.pulse.formats import REFILL_BITS, SLOT_BITS
from ...data.section import DataSection
from ...runs.experiment import Experiment
from ...support.sections import Section, Share
from .sections import ArraySection, DeviceSection, Readout

MAX_UNITS = 4096
MOST_SUBSTEPS = 63
Units = Annotated[int, Field(ge=1, le=MAX_UNITS)]
Side = Annotated[int, Field(ge=1, le=16)]


class Network(Section):
    convolutions: list[Units] = Field([], max_length=4)
    """Channels of each convolution before the dense layers. The data must be pictures."""
    kernel: Side | list[Side] = 5
    """Pixels a side of every convolution's kernel, or of each. There is no padding."""
    pool: Side | list[Side] = 2
    """After a convolution, the largest of each square of this side is kept; 1 keeps all."""
    hidden: list[Units] = Field([24], max_length=7)
    """Units in each hidden layer; [] is a perceptron."""
    bias: bool = True
    """Whether each layer has a row that is always driven."""
    gains: list[Annotated[float, Field(ge=2**-6, le=2**9)]] | None = None
    """Each layer's output for one full input on one full weight, to the nearest power of two.
    Derived from the shape and the data unless given."""
    initial_shares: list[Share] | None = None
    """Each layer's weights start within ± this share of the range. Derived unless given."""

    @model_validator(mode="after")
    def _one_each(self) -> Self:
        for key in "kernel", "pool":
            sides, count = getattr(self, key), len(self.convolutions)
            if isinstance(sides, list) and len(sides) != count:
                raise ValueError(f"give one {key} for all {count} convolutions, or one for each")
        return self


class Start(Section):
    source: str | None = None
    """An ONNX file of a trained network with the layers of [network]. It is programmed onto the
    devices by write-and-verify, and training goes on from there. Unset, weights start at random."""
    scale: float | None = Field(None, gt=0)
    """What that network's samples are divided by first: 255 for pictures of bytes, otherwise 1."""
    mean: float = 0.0
    """What is then taken off them."""
    deviation: float = Field(1.0, gt=0)
    """What they are divided by last."""


class Training(Section):
    algorithm: Literal["pulses", "mixed-precision", "tiki-taka"] = "pulses"
    """pulses: the rule pulses the weights; mixed-precision: it counts in a digital accumulator,
    which pulses them; tiki-taka: it pulses a second device, which is read into that accumulator."""
    rule: Literal["gated", "plain", "sign"] = "gated"
    """gated: learn only while the label's lead is short of the margin; plain: stochastic-pulse
    gradient descent on every output; sign: the paper's rule, a pulse on every driven line."""
    scheme: Literal["auto", "refresh", "push-pull", "reference"] = "auto"
    """refresh only potentiates, and rewrites a crowded pair; push-pull pulses both devices;
    reference has one device a weight, against a fixed one. auto is refresh for a device with no
    depression data, and under the gated rule for one that suits it; else push-pull.
    tiki-taka always has reference."""
    epochs: int | None = Field(None, ge=1, le=100_000)
    """Passes over the training set; unset, enough for 40,000 samples, within 3 to 400."""
    learning_rate: float = Field(1.0, gt=0, le=1000)
    """Multiplies the rate derived from the shape, the data and the device's step."""
    final_rate_share: Share = Field(0.125, gt=0)
    """The rate falls evenly on a log scale, to this share of itself in the last epoch."""
    margin: float | None = Field(None, gt=0, lt=8)
    """The score asked for, in full inputs: the label's lead, or otherwise each output's
    distance from zero. Derived unless given."""
    slots: int | None = Field(None, ge=1, le=2**SLOT_BITS)
    """Time slots for each sample, each with at most one update of a pair; unset, the fewest
    that give the rate."""
    revive: bool | None = None
    """Whether a silent hidden unit keeps a sixteenth of an error that would raise it. Without
    this, noise silences units for good. Unset, it is on unless there is one hidden layer of 64
    units or more, which can spare some. With convolutions it is on for one of under 200 weights,
    and for direct pulses on a rough device."""
    refill_pulses: int = Field(2**REFILL_BITS - 1, ge=1, lt=2**REFILL_BITS)
    """The most pulses that a refresh may spend on writing a weight back."""
    substeps: int | None = Field(None, ge=1, le=MOST_SUBSTEPS)
    """Under mixed-precision or tiki-taka, the rule's steps that add up to one step of a weight.
    More take longer and suit a worse device. Derived from the device unless given."""
    chop_readings: Literal[1, 64, 512, 4096, 32768] | None = None
    """Under tiki-taka, a row's chopper flips once in this many of its readings: 1, 64, 512,
    4096 or 32768. Unset, it is 1, or 512 for a device whose readings are too noisy for that."""
    reference_error_share: Share = Field(0.0, le=0.5)
    """Under tiki-taka, σ of each fast device's reference about the symmetry point, as a share of
    the range."""
    save_pulses: str | None = None
    """A CSV file for every pulse and erase, in order, as the target reports them."""

    @model_validator(mode="after")
    def _fits_the_algorithm(self) -> Self:
        if self.algorithm == "tiki-taka" and self.scheme not in ("auto", "reference"):
            raise ValueError("tiki-taka reads single devices against a reference: leave out scheme")
        return self


class PulseExperiment(Experiment):
    TINY: ClassVar[dict[str, Any]] = Experiment.TINY | {"data.limit": 4, "training.slots": 1}

    task: Literal["classify"] = "classify"
    """What the engine is put to: "classify", "colour" or "stdp"."""
    data: DataSection = DataSection()
    device: DeviceSection = DeviceSection()
    network: Network = Network()
    start: Start = Start()
    array: ArraySection = ArraySection()
    readout: Readout = Readout()
    training: Training = Training()

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.start.source and (self.network.gains or self.network.initial_shares):
            raise ValueError("start.source sets network.gains and initial_shares: leave them out")
        return self

    def idle_keys(self) -> Iterator[str]:
        """A note for each key that has been changed to no effect. A sweep may want such keys."""
        algorithm, fast = self.training.algorithm, ("chop_readings", "reference_error_share")
        for name, keys, needed, given in (
            ("training", fast, 'training.algorithm = "tiki-taka"', algorithm == "tiki-taka"),
            ("training", ("substeps",), "training.algorithm", algorithm != "pulses"),
            ("network", ("kernel", "pool"), "network.convolutions", self.network.convolutions),
            ("start", ("scale", "mean", "deviation"), "start.source", self.start.source),
        ):
            changed = getattr(self, name).model_dump(include=set(keys), exclude_defaults=True)
            yield from (
                f"{name}.{key} does nothing without {needed}." for key in changed if not given
            )
