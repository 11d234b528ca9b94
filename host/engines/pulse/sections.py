"""The tables that the `pulse` engine's experiments share."""

import math
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.library import DEVICES, built_in
from ...runs.job import Row
from ...support.sections import Section, Share
from ..device_source import NAMED_IN_JSON, accepting, find_device


class DeviceSection(Section):
    """Each key but ``source`` replaces the device's own value."""

    NAMES = DEVICES

    source: Annotated[Any, accepting(PulseDevice), NAMED_IN_JSON] = "ideal"
    """A built-in device (see `synloom list`), a device file or a measurement file."""
    write_noise_share: Share | None = None
    """σ of one pulse from cycle to cycle, as a share of the conductance range."""
    read_noise_share: Share | None = None
    """σ of one device's reading, as a share of the range."""
    variation_share: Share | None = None
    """σ of the step size from device to device, as a share of the step."""
    stuck_share: Share | None = None
    """Share of the devices that ignore every write."""
    stuck_high_share: Share | None = None
    """Share of the stuck devices that sit at G_max; the rest are at G_min."""
    drift_share: Share | None = None
    """Share of its distance to the rest level that a device loses between training and test."""
    wait_seconds: float | None = Field(None, ge=0)
    """Time between training and test, with `relaxation_seconds` or `drift_exponent`."""
    relaxation_seconds: float | None = Field(None, gt=0)
    """τ of a relaxation as e^(−t/τ)."""
    drift_exponent: float | None = Field(None, ge=0)
    """ν of a drift as (t / 1 s)^(−ν)."""
    drift_spread_share: Share | None = None
    """σ of the loss from device to device, as a share of the loss."""
    rest_share: Share | None = None
    """The level that devices drift to, as a share of the range."""
    pulse_energy_joules: float | None = Field(None, ge=0)
    """Energy of one pulse."""

    @model_validator(mode="after")
    def _one_drift(self) -> Self:
        laws = sum(law is not None for law in (self.relaxation_seconds, self.drift_exponent))
        if laws + (self.drift_share is not None) > 1:
            raise ValueError("give only one of drift_share, relaxation_seconds and drift_exponent")
        if laws != (self.wait_seconds is not None):
            raise ValueError("give wait_seconds together with relaxation_seconds or drift_exponent")
        return self

    def load(self) -> PulseDevice:
        device: PulseDevice = find_device(self.source, PulseDevice, DEVICES, built_in)
        changes = {
            key: value
            for key, value in self
            if key not in ("source", "relaxation_seconds", "drift_exponent")
            and value is not None
            and key in vars(device)
        }
        wait = self.wait_seconds or 0.0
        if self.relaxation_seconds is not None:
            changes["drift_share"] = -math.expm1(-wait / self.relaxation_seconds)
        if self.drift_exponent is not None:
            changes["drift_share"] = 1 - max(wait, 1) ** -self.drift_exponent
        device = replace(device, **changes)
        noise = self.write_noise_share
        return device if noise is None else device.with_write_noise(noise)


def energy_figures(device: PulseDevice, pulses: int, level: float) -> Row:
    """The energy of ``pulses``, for devices about ``level`` of the way up their range."""
    each = device.energy_per_pulse(level)
    if each is None:
        return {"energy_joules": None, "energy_basis": "not known"}
    stated = device.pulse_energy_joules is not None
    basis = "the device's stated energy per pulse" if stated else "V²Gt at the mean conductance"
    return {"energy_joules": each * pulses, "energy_basis": basis}
