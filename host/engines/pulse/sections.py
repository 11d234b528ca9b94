"""The tables that the `pulse` engine's experiments share."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ....sim_models.pulse.device import READ_NOISE_FLOOR, PulseDevice
from ....sim_models.pulse.library import DEVICES, built_in
from ...support.sections import Section, Share
from ..device_source import NAMED_IN_JSON, accepting, find_device

MOST_LINES = 1 << 16
DRIFTS = ("drift_share", "relaxation_seconds", "drift_exponent")


class DeviceSection(Section):
    """Each key but ``source`` replaces the device's own value."""

    NAMES = DEVICES
    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {
        "one_pulse_reset": True,
        "read_noise_floor_share": 0.0,
        "drift_model": "binned",
    }

    source: Annotated[Any, accepting(PulseDevice), NAMED_IN_JSON] = "ideal"
    """A built-in device (see `synloom list`), a device file or a measurement file."""
    write_noise_share: Share | None = None
    """σ of one pulse from cycle to cycle, as a share of the conductance range."""
    read_noise_share: Share | None = None
    """σ of one device's reading, as a share of the range."""
    read_noise_floor_share: Share | None = None
    """The least such σ, as a share of the conductance read: 1% for any device but the ideal."""
    variation_share: Share | None = None
    """σ of the step size from device to device, as a share of the step."""
    stuck_share: Share | None = None
    """Share of the devices that ignore every write."""
    stuck_high_share: Share | None = None
    """Share of the stuck devices that sit at G_max; the rest are at G_min."""
    drift_share: Share | None = None
    """Share of its distance to the rest level that a device loses between training and test."""
    wait_seconds: float | None = Field(None, ge=0)
    """Time between training and test, under the device's retention law or one of the next two."""
    relaxation_seconds: float | None = Field(None, gt=0)
    """τ of a relaxation as e^(−t/τ)."""
    drift_exponent: float | None = Field(None, ge=0)
    """ν of a drift as (t / 1 s)^(−ν)."""
    drift_spread_share: Share | None = None
    """σ of the loss from device to device, as a share of the loss."""
    drift_rate_spread_share: Share | None = None
    """σ of the retention law's ν or 1 / τ from device to device, as a share of that."""
    drift_model: Literal["exact", "binned"] = "exact"
    """binned moves a device as the middle of its conductance bin would: wrong at large losses."""
    rest_share: Share | None = None
    """The level that devices drift to, as a share of the range."""
    pulse_energy_joules: float | None = Field(None, ge=0)
    """Energy of one pulse."""

    g_min_variation_share: Share | None = None
    """σ of G_min from device to device, as a share of G_min."""
    g_max_variation_share: Share | None = None
    """The same for G_max."""
    apparent_write_noise_share: Share | None = None
    """σ of a write noise that each pulse draws afresh, as a share of the range."""
    one_pulse_reset: bool | None = None
    """Whether one pulse erases it. If not, a refresh erases it by depression pulses."""
    on_off: float | None = Field(None, gt=1)
    """G_max / G_min; G_max stays as it is."""
    g_max: float | None = Field(None, gt=0)
    """G_max in siemens; on/off stays as it is."""

    @model_validator(mode="after")
    def _one_drift(self) -> Self:
        if sum(getattr(self, key) is not None for key in DRIFTS) > 1:
            raise ValueError("give only one of drift_share, relaxation_seconds and drift_exponent")
        if self._needs_a_wait() and (self.relaxation_seconds or self.drift_exponent):
            raise ValueError("give wait_seconds together with relaxation_seconds or drift_exponent")
        return self

    def _needs_a_wait(self) -> bool:
        return self.wait_seconds is None

    def built_in(self, name: str) -> PulseDevice:
        return built_in(name)

    def load(self) -> PulseDevice:
        """Its ``drift_share`` is what it loses in ``wait_seconds``, where that is given."""
        device: PulseDevice = find_device(self.source, PulseDevice, self.NAMES, self.built_in)
        changes = {key: value for key, value in self if value is not None and key in vars(device)}
        del changes["source"]
        if self.on_off or self.g_max:
            g_max, on_off = self.g_max or device.g_max, self.on_off or device.on_off
            changes["g_min"] = g_max / on_off if g_max and on_off else None
        if self.on_off and not device.off_share:  # No longer ideal, so it has the floor.
            changes.setdefault("read_noise_floor_share", READ_NOISE_FLOOR)
        if changes.keys() & DRIFTS:
            changes = dict.fromkeys(DRIFTS[1:]) | changes
        device = replace(device, **changes)
        if self.wait_seconds is not None:
            device = replace(device, drift_share=device.loss_after(self.wait_seconds))
        noise = self.write_noise_share
        return device if noise is None else device.with_write_noise(noise)


class ArraySection(Section):
    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {"rows": MOST_LINES}

    rows: int = Field(256, ge=2, le=MOST_LINES)
    """Rows of the largest tile. A taller layer is cut into several, each with its own ADCs."""
    columns: int = Field(256, ge=1, le=MOST_LINES)
    """Columns of the largest tile, each a G+ and a G− line."""
    wire_ohms: float = Field(0.0, ge=0)
    """Resistance of a wire from one device to the next."""
    read_volts: float = Field(0.2, gt=0)
    """The voltage of a full input, for the energy."""
    read_seconds: float = Field(100e-9, gt=0)
    """The length of a read, for the energy and the time."""
    physical_logic: bool = False
    """Build the logic for read noise and erasing even for the ideal device, so that one bitstream
    serves it and real ones."""


class ConverterSection(Section):
    adc_bits: int | None = Field(None, ge=2, le=16)
    """Bits of the ADC on each tile's columns, with the sign; unset, there is none."""
    conversion_joules: float | None = Field(None, ge=0)
    """Energy of one conversion; unset, 30 fJ × 2^bits."""
    conversion_seconds: float = Field(10e-9, ge=0)
    """Time of one conversion. A tile's columns share one ADC."""


class Readout(ConverterSection):
    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {"adc_range": 2, "noise": "fixed"}

    adc_range: Literal[1, 2, 4, 8] | None = None
    """The ADC covers ± this many full inputs of the next layer; unset, each tile's range is
    calibrated on training samples, before every pass."""
    noise: Literal["devices", "fixed"] = "devices"
    """devices: read noise follows each device's conductance and each sample's inputs. fixed: it
    has one size for a whole layer, and only on forward reads."""
    compensate_drift: bool = False
    """After drift, scale each tile's outputs back to the mean size that they had before."""
