"""Gains, initial weights and pulse rates, derived from the shape, the data and the device.

With weights w in ±1 and inputs x in 0 … 1, a layer gives gain × Σ w·x. The aim is that one
update moves the scores by about the same amount, whatever the data, the sizes and the device.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.shape import PulseShape
from .algorithms import Pace, pace_of, reading_noise
from .cells import ERASE_PATIENCE, ERASED, Cells
from .experiment import PulseExperiment
from .start import Trained

SCHEMES = {"push-pull": f.PUSH_PULL, "refresh": f.REFRESH, "reference": f.REFERENCE}
UNIT_GAIN_SHIFT = f.CODE_BITS + f.LEVEL_BITS - f.SCORE_POINT
SAMPLES_LOOKED_AT = 2000

REACH = 2.3
"""A layer's gain × the usual length of its input vector."""
HIDDEN_POWER = 0.025
"""The usual square of a hidden unit's output."""
MIDDLE_INITIAL_SHARE, LAST_INITIAL_SHARE = 0.5, 0.9
"""Later layers start large, so that they carry errors back from the first sample on."""
TUNED_UNITS, ENOUGH_UNITS, ENOUGH_KERNEL_WEIGHTS = 100, 64, 200
ROUGHNESS = (0.005, 0.15)
"""(step² + σ²) / step of a fine device and of a rough one, which the gated rule tells apart."""
SPEEDING = 1.2
"""Push-pull learns better than refresh once the upper half's steps are this × the lower half's."""


class Recipe(NamedTuple):
    """The margin; a first hidden layer's reach and initial weights; and how far one update moves
    the scores through the hidden layers, through the last layer, or through a perceptron."""

    margin: float
    first_reach: float
    initial_share: float
    hidden_move: float
    last_move: float
    only_move: float


# Chosen on MNIST's last 10,000 training samples. Every pulse on a rough device adds noise that no
# rate removes, so it gets a wider margin and larger signals.
GATED_FINE = Recipe(0.5, REACH, 0.15, 1.0, 0.013, 0.06)
GATED_ROUGH = Recipe(2.0, 2 * REACH, 0.3, 5.0, 0.01, 0.3)
PLAIN = Recipe(1.0, REACH, 0.15, 1.0, 0.3, 0.3)
BLURRED, BLUR = Recipe(1.5, REACH / 2, 0.15, 1.5, 0.05, 0.3), 0.02
"""Where readings have a σ of over 2% of the range, an algorithm lets the weights be larger."""

# Behind convolutions the last layer has to learn too, so it starts small.
KERNEL_REACHES, KERNEL_SHARE, KERNEL_MOVE = (2.2, 0.62), 0.25, 0.02
"""Of the first convolution and of the later ones."""
HEAD_REACH, HEAD_SHARE, HEAD_MOVE = 0.68, 0.1, 0.075
PLAIN_HEAD_MARGIN, PLAIN_KERNEL_RATE = 0.5, 0.4
"""Where every output has an error, and not only two."""
MOST_COLUMN_RATE = 12
"""A position's errors are small, so its columns can fire at this rate, in one slot."""
TRAINED_RATE = 0.25
"""The share of the usual rate with which a trained network goes on."""


@dataclass(frozen=True)
class Tuning:
    """``powers`` is the usual Σx² of each layer, and ``pulses`` what a pair is due at first
    from a full input and a full error."""

    experiment: PulseExperiment
    device: PulseDevice
    scheme: int
    refresh: bool
    revive: bool
    margin: float
    shifts: list[int]
    initial_shares: list[float]
    powers: list[float]
    pulses: list[float]
    pace: Pace
    convolutions: int

    def settings(self, shape: PulseShape, span: float) -> dict[str, Any]:
        """Those that hold for a whole run. A device's range is a share ``span`` of the codes."""
        readout, training = self.experiment.readout, self.experiment.training
        limit = 1 << (f.SCORE_BITS - 1)
        if readout.adc_bits and readout.adc_range and not shape.tile_rows:
            limit = readout.adc_range << f.SCORE_POINT
        step = max((2 * limit) >> (readout.adc_bits or f.SCORE_BITS), 1)
        sigma = self.device.read_noise_share if shape.fixed_noise else 0
        noises = [
            sigma * math.sqrt(2 * power) * 2.0 ** (UNIT_GAIN_SHIFT - shift)
            for power, shift in zip(self.powers, self.shifts, strict=True)
        ]
        scale = 1 / f.bell_sigma(f.READ_BELL_BITS)
        noise = to_fixed(np.array(noises) * scale, f.SCORE_POINT + f.NOISE_SHIFT)
        if noise.max() >> f.NOISE_BITS:
            most = self.device.read_noise_share * 2**f.NOISE_BITS / noise.max()
            raise SynloomError(
                f"read noise of {self.device.read_noise_share:.3g} of the range swamps this "
                f"network's scores: keep device.read_noise_share below {most:.2g}"
            )
        return {
            "margin": min(int(to_fixed(self.margin, f.SCORE_POINT)), 2 ** (f.SCORE_BITS - 1) - 1),
            "revive": self.revive,
            "refill_cap": training.refill_pulses,
            "slack": int(min(_mean_step(self.device, 0), 1) * span * f.TOP / 2),
            "adc_mask": step - 1,
            "adc_limit": limit - 1,
            "shift": self.shifts,
            "noise": noise,
        }

    def rates(self, progress: float) -> dict[str, Any]:
        """The firing rates once ``progress``, from 0 to 1, of the run has passed."""
        training = self.experiment.training
        # Between slow flips a fast device settles at the mean gradient, whatever its rate. So its
        # rate stays up, which keeps that mean recent, and the turns grow fewer instead.
        share = 1 if self.pace.chop_bits else training.final_rate_share**progress
        pulses = np.array(self.pulses) * share
        pulses *= 1 if training.rule == "sign" else self.pace.substeps
        slots = np.ones(len(pulses), int)
        kernels = slice(self.convolutions)
        for part, most in (kernels, MOST_COLUMN_RATE), (slice(self.convolutions, None), 1):
            needed = min(math.ceil(pulses[part].max(initial=0) / most), 2**f.SLOT_BITS)
            slots[part] = training.slots or (1 if training.rule == "sign" else needed)
        column = np.sqrt(pulses / slots)
        column[kernels] = np.maximum(column, np.minimum(pulses / slots, MOST_COLUMN_RATE))[kernels]
        if training.rule == "gated":
            column[-1] = 2**f.LEVEL_BITS / f.FULL  # The label and its rival always move together.
        line = pulses / slots / column
        line, column = (
            to_fixed(x, f.RATE_POINT).clip(1, 2**f.RATE_BITS - 1) for x in (line, column)
        )
        rates = {"last_slot": int(slots[-1]) - 1, "line_rate": line, "column_rate": column}
        return rates | ({"last_position_slot": int(slots[0]) - 1} if self.convolutions else {})


def scheme_of(experiment: PulseExperiment, device: PulseDevice) -> int:
    name = experiment.training.scheme
    if experiment.training.algorithm == "tiki-taka":
        if device.potentiation_only:
            raise SynloomError(
                f"{device.name} has no depression data, which tiki-taka needs: "
                'set training.algorithm to "mixed-precision"'
            )
        name = "reference"
    if name == "auto":
        suits = experiment.training.rule == "gated" and _suits_refresh(device)
        name = "refresh" if suits or device.potentiation_only else "push-pull"
    if device.potentiation_only and name != "refresh":
        raise SynloomError(
            f"{device.name} has no depression data, which {name} needs: "
            'set training.scheme to "refresh"'
        )
    return SCHEMES[name]


def can_be_erased(device: PulseDevice) -> bool:
    down = -device.mean_steps[1]
    crossing = np.mean(1 / np.maximum(down[math.ceil(ERASED * len(down)) - 1 :], 1e-9))
    return device.one_pulse_reset or bool(crossing <= ERASE_PATIENCE * device.pulses_down)


def _suits_refresh(device: PulseDevice) -> bool:
    """It can be erased, and its steps do not grow, which would make large weights run away."""
    lower, upper = (half.mean() for half in np.array_split(device.mean_steps[0].repeat(2), 2))
    return device.one_pulse_reset or (can_be_erased(device) and upper <= SPEEDING * lower)


def tune(
    experiment: PulseExperiment,
    shape: PulseShape,
    cells: Cells,
    inputs: Array,
    presentations: int,
    trained: Trained | None = None,
) -> Tuning:
    """``inputs`` are encoded training samples."""
    device, scheme = cells.device, scheme_of(experiment, cells.device)
    network, training, depth = experiment.network, experiment.training, len(shape.layers)
    for key in "gains", "initial_shares":
        if (given := getattr(network, key)) is not None and len(given) != depth:
            raise SynloomError(f"network.{key} has {len(given)} values: give {depth}, one a layer")
    gated, refresh = training.rule == "gated", scheme == f.REFRESH
    step = _mean_step(device, 0) + (0 if refresh else _mean_step(device, 1))
    if not step > 0:
        raise SynloomError(
            f"{device.name} does not rise under potentiation: check the order of its two branches"
        )

    levels = inputs[:: -(-len(inputs) // SAMPLES_LOOKED_AT)] / 2**f.LEVEL_BITS
    power = float(np.square(levels).sum(axis=1).mean())
    if shape.convolutions:
        power *= shape.layers[0].inputs / shape.inputs
    powers = [max(power, 0.01) + shape.bias]
    powers += [HIDDEN_POWER * layer.inputs + shape.bias for layer in shape.layers[1:]]
    recipe = _gated_recipe(device) if gated else PLAIN
    if shape.algorithm and reading_noise(device) > BLUR:
        recipe = BLURRED if gated else PLAIN._replace(first_reach=BLURRED.first_reach)
    hidden = [layer.inputs for layer in shape.layers[1:]]
    shares, moves = [0.0], [recipe.only_move]
    if depth > 1:
        shares = [recipe.initial_share, *[MIDDLE_INITIAL_SHARE] * (depth - 2), LAST_INITIAL_SHARE]
        moves = [recipe.hidden_move / (depth - 1)] * (depth - 1) + [recipe.last_move]
        # In a narrow layer each unit would have to make more of that move.
        moves = [move * min(min(hidden) / TUNED_UNITS, 1) ** 0.5 for move in moves]
    gains = [REACH / math.sqrt(power) for power in powers]
    if depth > 1:
        gains[0] *= recipe.first_reach / REACH
    # A middle layer starts by passing its input's size on: half its lines are driven.
    gains[1:-1] = [math.sqrt(6 / units) / MIDDLE_INITIAL_SHARE for units in hidden[:-1]]
    if count := shape.first_dense:
        reaches = [KERNEL_REACHES[0], *KERNEL_REACHES[1:] * (count - 1)]
        gains[:count] = [r / math.sqrt(p) for r, p in zip(reaches, powers, strict=False)]
        gains[-1] = HEAD_REACH / math.sqrt(powers[-1])
        shares[:count], shares[-1] = [KERNEL_SHARE] * count, HEAD_SHARE
        moves = [KERNEL_MOVE] * count + [HEAD_MOVE / (depth - count)] * (depth - count)
        if not gated:
            recipe = recipe._replace(margin=PLAIN_HEAD_MARGIN)
            moves = [PLAIN_KERNEL_RATE * move for move in moves]
    if trained:
        gains, moves = trained.gains, [TRAINED_RATE * move for move in moves]
        shares = [float(np.sqrt(3 * np.square(w).mean())) for w in trained.weights]
    gains = network.gains or gains
    # The largest weight is this many bits short of the codes, which the shifts make up for.
    short = cells.headroom_bits + (scheme == f.REFERENCE)
    shifts = [
        min(max(UNIT_GAIN_SHIFT - round(math.log2(g)), short), 2**f.SHIFT_BITS - 1) for g in gains
    ]
    shares = network.initial_shares or shares

    # From the top down: how far the scores move if every pair here moves by error × input.
    pulses: list[float] = []
    leverage = 1.0
    for k in reversed(range(depth)):
        leverage *= 2.0 ** (UNIT_GAIN_SHIFT - shifts[k])
        pulses.insert(0, training.learning_rate * moves[k] / (leverage * powers[k] * step))
        leverage *= shape.layers[k].inputs / 2 * max(shares[k], 0.3) ** 2 / 3 / 2**short
    fragile = depth > 2 or (depth == 2 and hidden[0] < ENOUGH_UNITS)
    if shape.convolutions:
        fragile = not shape.algorithm and _roughness(device) > ROUGHNESS[0]
        fragile |= min(c.inputs * c.channels for c in shape.convolutions) < ENOUGH_KERNEL_WEIGHTS
    revive = fragile if training.revive is None else training.revive
    margin = training.margin or recipe.margin
    shifts = [shift - short for shift in shifts]
    pace = pace_of(training, shape, device, presentations)
    found = shifts, list(shares), powers, pulses, pace, shape.first_dense
    return Tuning(experiment, device, scheme, refresh, revive, margin, *found)


def _roughness(device: PulseDevice) -> float:
    step = max(_mean_step(device, 0), 1e-9)
    return step + device.write_noise_share**2 / step


def _gated_recipe(device: PulseDevice) -> Recipe:
    """Between the two recipes on a log scale, by the device's roughness."""
    share = np.interp(math.log(_roughness(device)), np.log(ROUGHNESS), (0, 1))
    return Recipe(*(np.power(GATED_FINE, 1 - share) * np.power(GATED_ROUGH, share)).tolist())


def _mean_step(device: PulseDevice, depress: int) -> float:
    """Of one branch, in its own direction, as a share of the range."""
    return max(float(device.mean_steps[depress].mean()) * (1 - 2 * depress), 0.0)
