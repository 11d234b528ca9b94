"""The shape of a `perturb` engine, and its number formats.

Nothing wraps. Products round down, except for noise, which rounds to nearest with halves up.
"""

import enum
from dataclasses import dataclass

import numpy as np

from ..fixed import Array, bits_for

FRACTION = 12
"""Fraction bits of a conductance (over G_R), a weight and a neuron's output."""
CONDUCTANCE_BITS = 15
"""Unsigned and saturating, so below 8 G_R."""
SIGNAL_BITS = 15
"""A neuron's output: signed and clipped to the rail, so the rail is below 4."""
INPUT_BITS, INPUT_FRACTION = 8, 6
"""Inputs and targets: signed."""
ERROR_FRACTION = 16
"""A squared error. Its sums are exact."""
LOOP_BITS = 16

NOISE_CENTRE, NOISE_SIGMA = 510, (4 * (256**2 - 1) / 12) ** 0.5
"""Mean and deviation of the sum of a draw's four bytes, which stands for a Gaussian."""
NOISE_SHIFT, VARIATION_SHIFT = 8, 12
"""Bits dropped from that sum's product with a dispersion, and with the device variation."""

FINE_BITS = 5
"""Bits that the paper rule keeps below a level, so that small steps add up."""
RATE_BITS, RATE_FRACTION = 16, 1
"""η / ΔV, in levels for a unit of error."""
DROP_BITS, DROP_FRACTION = 16, 14
"""E1 − E2, saturating."""
STEP_SHIFT = DROP_FRACTION + RATE_FRACTION - FINE_BITS

POSITION_FRACTION = 10
"""Bits that the node rule keeps below a level."""
NODE_ERROR_BITS = 17
"""A neuron's error: signed and saturating, with ``FRACTION`` fraction bits."""
NODE_RATE_FRACTION = 8
"""Of that rule's rates, in levels for a unit of error and of input."""
GAIN_BITS, GAIN_SHIFT = 18, FRACTION + NODE_RATE_FRACTION - POSITION_FRACTION
"""Rate × error: signed, to nearest and saturating, with the fraction bits of a position."""


class Op(enum.IntEnum):
    """Commands of the port between a controller and an array."""

    PULSE = 0
    """Write ``level`` on the branch ``falling`` of ``device``, after a reset pulse if ``reset``.
    One reply, whose ``value`` matters only for a ``probe``: the conductance that it left."""
    MEASURE = 1
    """Apply ``inputs``. One reply for each output, with its ``value``. Under the node rule the
    inputs are those driven, and a reply for each hidden neuron comes first."""
    READ = 2
    """One reply: the conductance of ``device`` as ``value``, and the ``level`` that gives it on
    the branch ``falling``. Only the paper's rule asks."""
    NUDGE = 3
    """Measure the outputs again, with ``value`` added to the sum of the hidden neuron ``line``."""
    DRIVE = 4
    """Put ``value`` on the input ``line``. No reply. Only the node rule nudges and drives."""


class NodeMode(enum.IntEnum):
    """What the node rule does with a sample, beside giving its result."""

    CLASSIFY = 0
    TRAIN = 1
    PLACE = 2
    """First reset every device, and write it as its synapse's position says."""


class Tested(enum.IntEnum):
    """After what the paper's rule tests E_sum."""

    LOOP = 0
    PATTERN = 1
    DEVICE = 2


class Mode(enum.IntEnum):
    """What the engine does with a sample."""

    TRIAL = 0
    """A trial on any free core. It leaves the state regions undefined."""
    KEEP = 1
    """The same trial on the first core, whose devices are the state regions."""
    RESUME = 2
    """Go on training the devices in the state regions."""
    CLASSIFY = 3
    """Apply the sample's inputs to those devices."""


class Trace(enum.IntEnum):
    """What a kept or resumed trial reports on its way."""

    NOTHING = 0
    LOOPS = 1
    PULSES = 2


class Status(enum.IntEnum):
    """What a controller reports."""

    RUNNING = 0
    CONVERGED = 1
    EXHAUSTED = 2
    SILENT = 3


class Kind(enum.IntEnum):
    """What a result's ``flags``, ``index`` and ``value`` hold."""

    REPORT = 0
    """A ``Status``, the loops so far, and the error."""
    PULSE = 1
    """``Pulse`` flags, the device, and its level above the conductance that it left."""
    OUTPUT = 2
    """Nothing, an output's number, and its value."""


class Pulse(enum.IntEnum):
    """Flags of a pulse."""

    FALLING = 1
    RESET = 2
    PROBE = 4


@dataclass(frozen=True)
class PerturbShape:
    """A network with one hidden layer, room for ``rows`` patterns, and a rule.

    Synapses count from the output layer to the hidden one, neuron by neuron, each neuron's bias
    last. Synapse n has the excitatory device 2n and the inhibitory device 2n + 1.
    """

    inputs: int
    hidden: int
    outputs: int
    rows: int
    level_bits: int = 8
    rule: str = "adaptive"

    @property
    def output_synapses(self) -> int:
        return self.outputs * (self.hidden + 1)

    @property
    def synapses(self) -> int:
        return self.output_synapses + self.hidden * (self.inputs + 1)

    @property
    def devices(self) -> int:
        return 2 * self.synapses

    @property
    def levels(self) -> int:
        return 1 << self.level_bits

    @property
    def error_bits(self) -> int:
        square_bits = 2 * (SIGNAL_BITS - FRACTION) + ERROR_FRACTION
        return square_bits + bits_for(self.rows * self.outputs - 1)

    @property
    def control_widths(self) -> dict[str, int]:
        """The fields of what the controller remembers of a device, from the lowest bit.

        The node rule's are of a synapse, and its first two are signed.
        """
        if self.rule == "node":
            level = self.level_bits + 1
            branches = {"excitatory_falling": 1, "inhibitory_falling": 1}
            return {"position": level + POSITION_FRACTION, "written": level} | branches
        if self.rule == "paper":
            position = self.level_bits + FINE_BITS
            return {"position": position, "falling": 1, "conductance": CONDUCTANCE_BITS}
        return {"level": self.level_bits, "falling": 1, "step": self.level_bits}

    def unpacked(self, words: Array) -> Array:
        """Words of ``controls`` as a column for each field."""
        widths = np.array(list(self.control_widths.values()))
        fields = (words.astype(np.int64)[:, None] >> (np.cumsum(widths) - widths)) % (1 << widths)
        if self.rule == "node":
            fields[:, :2] -= (fields[:, :2] >> (widths[:2] - 1)) << widths[:2]
        return np.asarray(fields)

    def packed(self, fields: Array) -> Array:
        widths = np.array(list(self.control_widths.values()))
        return np.asarray(((fields % (1 << widths)) << (np.cumsum(widths) - widths)).sum(axis=1))
