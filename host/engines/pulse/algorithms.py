"""The settings of mixed precision and Tiki-Taka, derived from the device and the shape."""

import math
from typing import Any, NamedTuple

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
JOLT, BEARABLE_HARM, SCATTERED = 30, 1e-6, 10
"""How many substeps lift a fast device's change above its read and write noise; these were chosen
on validation samples of the digits."""
BLURRED_BEYOND, BLURRED_SUBSTEPS, BLURRED_THRESHOLD, BLURRED_READINGS = 100, 2, 0.1, 512
"""For a fast device that would need more substeps than that."""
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


def _at_rest(device: PulseDevice) -> tuple[float, float, float]:
    """At the symmetry point: a step, its σ, and the share of any offset that a pulse takes away."""
    bins = device.steps.shape[1]
    level = min(int(symmetry_point(device) * bins), bins - 1)
    drift = device.mean_steps.mean(axis=0)
    decay = max(float(drift[0] - drift[-1]), 0)
    step = float(np.abs(device.mean_steps[:, level]).mean())
    return max(step, 1e-9), float(device.steps[:, level].std(axis=1).mean()), decay


class Pace(NamedTuple):
    """``substeps`` of the rule make one step of a weight. Under Tiki-Taka a row is read once in
    so many ``updates``, and its chopper flips once in 2^``chop_bits`` readings."""

    substeps: int = 1
    updates: int = 0
    chop_bits: int = 0


def pace_of(training: Training, shape: PulseShape, device: PulseDevice, presentations: int) -> Pace:
    if not shape.algorithm:
        return Pace()
    step, scatter, decay = _at_rest(device)
    usual = min(max(round(step / SUBSTEP), FEWEST_SUBSTEPS), MOST_SUBSTEPS)
    if not shape.fast:
        return Pace(training.substeps or usual)
    updates = min(max(presentations // SWEEPS, FEWEST_UPDATES), MOST_UPDATES)
    # Noise alone takes an accumulator to its threshold at a rate of (noise / threshold)², and each
    # such pulse drags and jolts a weight.
    noise, harm = reading_noise(device) / step, decay + JOLT * (step**2 + scatter**2)
    clear = noise * math.sqrt(harm / (BEARABLE_HARM * updates))
    blurred = noise > usual or clear > BLURRED_BEYOND
    readings = training.chop_readings or (BLURRED_READINGS if blurred else 1)
    if readings > 1:
        substeps = min(max(round(step / SUBSTEP), BLURRED_SUBSTEPS), FEWEST_SUBSTEPS)
    else:
        substeps = min(round(max(usual, clear, SCATTERED * (scatter / step) ** 2)), MOST_SUBSTEPS)
    return Pace(training.substeps or substeps, updates, readings.bit_length() - 1)


def algorithm_settings(
    training: Training, shape: PulseShape, cells: Cells, pace: Pace, share: float = 1
) -> dict[str, Any]:
    """The learning rate has fallen to ``share`` of itself."""
    device, codes = cells.device, cells.span * f.TOP
    substeps, updates, chops = pace
    if not shape.fast:
        return {"threshold": substeps} if shape.algorithm else {}
    most = (1 << shape.accumulator_bits - 1) - 1
    turns = 2**shape.row_bits / updates * (share if chops else 1)
    # Readings of alternate sign add up to half of what the fast device was given.
    threshold = substeps * _at_rest(device)[0] / 2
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
