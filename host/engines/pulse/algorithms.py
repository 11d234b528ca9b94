"""The settings of mixed precision and Tiki-Taka, derived from the device and the shape."""

import math
from typing import Any

import numpy as np

from ....sim_models.fixed import to_fixed
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.shape import PulseShape
from .cells import Cells
from .experiment import MOST_SUBSTEPS, Training

ALGORITHMS = {"pulses": f.DIRECT, "mixed-precision": f.MIXED_PRECISION, "tiki-taka": f.TIKI_TAKA}

# Chosen on MNIST's last 10,000 training samples.
SUBSTEP, FEWEST_SUBSTEPS = 0.0008, 8
"""The share of the range that one step of the rule should stand for."""
SWEEPS, FEWEST_UPDATES, MOST_UPDATES = 2000, 4, 128
"""Every fast row is read once in a 2,000th of the run's samples, but within so many updates."""
BLURRED_SUBSTEPS, BLURRED_THRESHOLD, BLURRED_CHOP_BITS = 2, 0.1, 9
"""For a fast device whose change from one reading to the next is lost in their noise."""
ROOM = 0.3
"""The share of the range that a fast device's reading may have and still fit its accumulator."""


def symmetry_point(device: PulseDevice) -> float:
    """Where alternate pulses take a device, as a share of its range: the peak of the integral
    of their drift or, where that is flat, the part of it nearest the middle."""
    height = np.append(0, np.cumsum(device.mean_steps.sum(axis=0).repeat(2)))
    peaks = np.linspace(0, 1, len(height))[height >= height.max() - 1e-9]
    return float(peaks[np.abs(peaks - 0.5).argmin()])


def zero_level(shape: PulseShape, device: PulseDevice) -> float:
    """Where a single device's reference lies. Pulses drag the weights to the symmetry point."""
    return float(np.clip(symmetry_point(device), 0.25, 0.75)) if shape.algorithm else 0.5


def reading_noise(device: PulseDevice) -> float:
    """σ of what one reading at mid-range adds to a device's state, as a share of the range."""
    read = max(device.read_noise_share, device.read_noise_floor_share * (device.off_share + 0.5))
    return math.hypot(read, device.apparent_write_noise_share)


def _resting_step(device: PulseDevice) -> float:
    bins = device.steps.shape[1]
    level = min(int(symmetry_point(device) * bins), bins - 1)
    return float(np.abs(device.mean_steps[:, level]).mean())


def _usual_substeps(device: PulseDevice) -> int:
    return min(max(round(_resting_step(device) / SUBSTEP), FEWEST_SUBSTEPS), MOST_SUBSTEPS)


def chop_bits(training: Training, device: PulseDevice) -> int:
    if training.chop_readings:
        return training.chop_readings.bit_length() - 1
    blurred = reading_noise(device) > _usual_substeps(device) * _resting_step(device)
    return BLURRED_CHOP_BITS if blurred else 0


def holds_a_mean(training: Training, shape: PulseShape, device: PulseDevice) -> bool:
    """Between slow flips a fast device settles at the mean gradient, whatever its rate. So its
    rate stays up, which keeps that mean recent, and the turns grow fewer instead."""
    return shape.fast and chop_bits(training, device) > 0


def substeps_of(training: Training, shape: PulseShape, device: PulseDevice) -> int:
    if not shape.algorithm:
        return 1
    slow = holds_a_mean(training, shape, device)
    return training.substeps or (BLURRED_SUBSTEPS if slow else _usual_substeps(device))


def algorithm_settings(
    training: Training, shape: PulseShape, cells: Cells, presentations: int, share: float = 1
) -> dict[str, Any]:
    """The learning rate has fallen to ``share`` of itself."""
    device, codes = cells.device, cells.span * f.TOP
    substeps = substeps_of(training, shape, device)
    if not shape.fast:
        return {"threshold": substeps} if shape.algorithm else {}
    chops, most = chop_bits(training, device), (1 << shape.accumulator_bits - 1) - 1
    updates = min(max(presentations // SWEEPS, FEWEST_UPDATES), MOST_UPDATES)
    turns = 2**shape.row_bits / updates * (share if chops else 1)
    # Readings of alternate sign add up to half of what the fast device was given.
    threshold = substeps * _resting_step(device) / 2
    if chops:
        threshold = BLURRED_THRESHOLD * math.sqrt(MOST_UPDATES / updates)
    room = threshold + ROOM + 2 * training.reference_error_share
    shift = min(math.ceil(math.log2(max(room * codes / most, 1))), 2**f.TRANSFER_SHIFT_BITS - 1)
    spread = training.reference_error_share * codes / f.bell_sigma(f.DEVICE_BELL_BITS)
    reference = cells.code(zero_level(shape, device))
    return {
        "threshold": min(max(round(threshold * codes / 2**shift), 1), most),
        "reference": reference,
        "symmetry_offset": cells.code(symmetry_point(device)) - reference,
        "reference_spread": int(to_fixed(spread, f.SPREAD_SHIFT)),
        "transfer_shift": shift,
        "chop_bits": chops,
        "last_turn": min(math.ceil(turns), 2**f.TURN_BITS) - 1,
    }
