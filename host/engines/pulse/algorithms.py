"""The settings of mixed precision and Tiki-Taka, derived from the device and the shape."""

import math
from typing import Any

import numpy as np

from ....sim_models.fixed import to_fixed
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.shape import PulseShape
from .cells import Cells
from .experiment import Training

ALGORITHMS = {"direct": f.DIRECT, "mixed-precision": f.MIXED_PRECISION, "tiki-taka": f.TIKI_TAKA}
UPDATES_A_SWEEP = 128
"""Tiki-Taka reads every row of its tallest layer once in this many updates, if it can."""
ROOM = 0.3
"""The share of the range that a fast device's reading may have and still fit its accumulator."""


def symmetry_point(device: PulseDevice) -> float:
    """Where alternate pulses take a device from mid-range, as a share of its range."""
    drift = device.mean_steps.sum(axis=0)
    edges = np.linspace(0, 1, 2 * len(drift) + 1)
    height = np.append(0, np.cumsum(drift.repeat(2)))
    # The peak of the drift's integral; where that is flat, the part nearest the middle.
    peaks = edges[height >= height.max() - 1e-9]
    return float(peaks[np.abs(peaks - 0.5).argmin()])


def zero_level(shape: PulseShape, device: PulseDevice) -> float:
    """Where a single device's reference lies. Pulses drag the weights to the symmetry point."""
    return float(np.clip(symmetry_point(device), 0.25, 0.75)) if shape.algorithm else 0.5


def algorithm_settings(
    training: Training, shape: PulseShape, cells: Cells, substeps: int
) -> dict[str, Any]:
    """``substeps`` meetings of a line and a column are to make one step of a weight."""
    if not shape.fast:
        return {"threshold": substeps} if shape.algorithm else {}
    device, codes = cells.device, cells.span * f.TOP
    point, most = symmetry_point(device), (1 << shape.accumulator_bits - 1) - 1
    level = min(int(point * device.steps.shape[1]), device.steps.shape[1] - 1)
    # Readings of alternate sign add up to half of what the fast device was given.
    threshold = substeps * np.abs(device.mean_steps[:, level]).mean() * codes / 2
    shift = math.ceil(math.log2(max((threshold + ROOM * codes) / most, 1)))
    shift = min(shift, 2**f.TRANSFER_SHIFT_BITS - 1)
    reference = cells.code(zero_level(shape, device))
    turns = -(-(1 << shape.row_bits) // UPDATES_A_SWEEP)
    spread = training.reference_error_share * codes / f.bell_sigma(f.DEVICE_BELL_BITS)
    return {
        "threshold": min(max(round(threshold / 2**shift), 1), most),
        "reference": reference,
        "symmetry_offset": cells.code(point) - reference,
        "reference_spread": int(to_fixed(spread, f.SPREAD_SHIFT)),
        "transfer_shift": shift,
        "chop_bits": 0,
        "last_turn": min(turns, 2**f.TURN_BITS) - 1,
    }
