"""What every fit gives."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from ...support.page import with_unit
from ..files import DeviceModel
from ..reading.units import Conversion

MAX_SHOWN = 2000
"""Reads that a device file keeps for its plot."""


@dataclass(frozen=True)
class Fit:
    """A device, the figures that only its measurement gives, and that measurement for plots."""

    model: DeviceModel
    figures: dict[str, Any]
    measured: dict[str, Any]


def conductance_range(
    low: float, high: float, unit: Conversion, notes: list[str]
) -> dict[str, Any]:
    """``g_min``, ``g_max`` and ``on_off``, as far as the reads give them."""
    siemens, low = unit.siemens, 0.0 if abs(low) < 1e-12 * high else low
    normalised = unit.change or (not siemens and abs(high - 1) < 0.1 and low < 0.03)
    shown = partial(with_unit, unit="S") if siemens else "{:.4g}".format
    notes.append(f"Range: {shown(low)} to {shown(high)}.")
    if low <= 0 or normalised:
        cause = "G_min is lost in the noise" if siemens else "The reads are normalised or signed"
        notes.append(f"{cause}, so there is no on/off ratio (--on-off).")
    return {
        "g_min": max(low, 0.0) if siemens else None,
        "g_max": high if siemens else None,
        "on_off": high / low if low > 0 and not normalised else None,
    }
