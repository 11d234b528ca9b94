"""How `assess` treats a pulse device."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.pulse import library
from ....sim_models.pulse.device import PulseDevice
from ...devices.files import DeviceModel
from ..plan import NEVER_MODELLED, Plan

UNEQUAL = 1.15
"""Steps or pulse counts that differ by less than this factor are not worth a variant."""


def plan(device: PulseDevice) -> Plan:
    removals: dict[str, DeviceModel] = {}
    sides = slice(2 - device.potentiation_only)
    counts = np.maximum([device.pulses_up, device.pulses_down], 1)
    finer = counts[sides].min() / library.IDEAL_STATES
    if finer * UNEQUAL < 1:
        removals["few states"] = _scaled(device, np.array([finer, finer]))
    sizes = np.abs(device.mean_steps[sides])
    if (sizes.max(axis=1) > UNEQUAL * sizes.min(axis=1)).any():
        noise = device.steps - device.mean_steps[..., None]
        even = np.array([1, -1]) / counts
        removals["nonlinearity"] = replace(device, steps=noise + even[:, None, None])
    if counts[sides].max() > UNEQUAL * counts[sides].min():
        removals["unequal pulse counts"] = _scaled(device, counts / counts.max())
    if device.write_noise_share > 1e-6:
        removals["write noise"] = device.with_write_noise(0)
    absent = []
    for title, key in (
        ("read noise", "read_noise_share"),
        ("device variation", "variation_share"),
        ("stuck cells", "stuck_share"),
        ("drift", "drift_share"),
    ):
        if getattr(device, key):
            cleared: dict[str, Any] = {key: 0.0}
            removals[title] = replace(device, **cleared)
        else:
            absent.append(title)
    if "write noise" not in removals:
        absent.append("write noise")
    if device.potentiation_only:
        absent.append("depression")
    scheme = {"training.scheme": "refresh"} if device.potentiation_only else {}
    return Plan(
        "digits-pulse",
        "digits",
        {rule: {"training.rule": rule} | scheme for rule in ("gated", "plain")},
        "training.learning_rate",
        (0.2, 0.5, 1, 2, 4, 8),
        16_000,
        library.built_in("ideal"),
        removals,
        (
            *absent,
            "the ADC, unless readout.adc_bits is set",
            "the off current, which each pair cancels",
            "errors of the erase in a refresh",
            *NEVER_MODELLED,
        ),
    )


def _scaled(device: PulseDevice, factors: Array) -> PulseDevice:
    """Smaller steps on each branch, with the same noise gathered over a whole ramp."""
    means, scale = device.mean_steps[..., None], factors[:, None, None]
    return replace(
        device,
        steps=means * scale + (device.steps - means) * np.sqrt(scale),
        pulses_up=round(device.pulses_up / factors[0]),
        pulses_down=round(device.pulses_down / factors[1]),
    )
