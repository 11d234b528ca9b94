"""From ramps to a pulse device."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.pulse.device import NORMAL_QUANTILES, PulseDevice
from .curves import Branch, fit_branch
from .files import DeviceModel, rounded
from .noise import ZONES, Noise, measure_noise
from .options import FitOptions
from .ramps import Ramp, Ramps
from .tables import CENTRES, calibrated, emulated, mean_steps
from .units import in_siemens

JUMP = 0.05
"""A gap between the branches is a jump if it is over this share of the range."""
MISS = 0.03
SIDES = {1: "up", -1: "down"}


@dataclass(frozen=True)
class Fit:
    """A device, the figures that only its measurement gives, and that measurement for plots."""

    model: DeviceModel
    figures: dict[str, Any]
    measured: dict[str, Any]


def fit_ramps(
    ramps: Ramps, siemens: bool, name: str, source: str, options: FitOptions, notes: list[str]
) -> Fit:
    sides = [side for side in (ramps.up, ramps.down) if side]
    branches = [fit_branch(side) for side in sides]
    if not all(np.ptp(branch.curve) > 0 for branch in branches):
        raise SynloomError(f"{source} shows no steady change: check the columns (--columns)")
    noise = measure_noise(branches, sides)
    low, high = _ends(branches, sides, noise)
    span = high - low
    write = noise.write / span if options.write_noise is None else options.write_noise
    steps = np.zeros((2, len(CENTRES), len(NORMAL_QUANTILES)))
    measured: dict[str, Any] = {"low": low, "high": high}
    for index, branch in enumerate(branches):
        side, curve = SIDES[branch.sign], np.clip((branch.curve - low) / span, 0, 1)
        gap = (branches[0].curve[-1] - branch.curve[0]) / span
        jump = index == 1 and gap > max(JUMP, 3 * noise.read / span)
        if jump:
            notes.append(f"Depression starts {gap:.0%} of the range lower: taken as a jump.")
        zones = noise.zones[index] if noise.zones and options.write_noise is None else [1] * ZONES
        sigmas = write * np.interp(CENTRES, (np.arange(ZONES) + 0.5) / ZONES, zones)
        rising = 1 - curve if index else curve
        means = calibrated(mean_steps(rising, jump), sigmas, rising)
        table = means[:, None] + sigmas[:, None] * NORMAL_QUANTILES
        steps[index] = -table[::-1] if index else table
        measured |= {
            f"{side}_pulses": rounded(branch.at),
            f"{side}_reads": rounded((branch.measured - low) / span),
            f"{side}_smooth": rounded(np.interp(branch.at, np.arange(len(curve)), curve)),
            f"{side}_start": float(curve[0]),
        }
    model = PulseDevice(
        name,
        source,
        rounded(steps),
        branches[0].pulses,
        branches[-1].pulses if ramps.down else 0,
        potentiation_only=not ramps.down,
        variation_share=min(noise.variation or 0.0, 1.0) if ramps.of_devices else 0.0,
        **conductance_range(low, high, siemens, notes),
    )
    _describe(ramps, branches, noise, span, notes)
    figures = {
        "pulses_estimated": ramps.estimated,
        "ramps_up": len(ramps.up),
        "ramps_down": len(ramps.down),
        "nonlinearity_up": branches[0].nonlinearity,
        "nonlinearity_down": branches[1].nonlinearity if ramps.down else None,
        "write_noise": write,
        "write_noise_bound": noise.write_bound and noise.write_bound / span,
        "measured_read_noise": None if noise.write_bound is None else noise.read / span,
        "ramp_variation": noise.variation,
    }
    errors = residuals(model, measured)
    if errors["residual_max"] > MISS or errors["residual_rms"] > MISS / 2 + 1.5 * noise.read / span:
        remedy = (
            ", and for a missed turn give --pulses" if ramps.estimated or not ramps.down else ""
        )
        notes.append(
            f"The emulated device does not follow the reads closely: see the plot{remedy}."
        )
    return Fit(model, figures | errors, measured)


def conductance_range(low: float, high: float, siemens: bool, notes: list[str]) -> dict[str, Any]:
    """``g_min``, ``g_max`` and ``on_off``, as far as the reads give them."""
    normalised = not siemens and abs(high - 1) < 0.1 and low < 0.03
    shown = in_siemens if siemens else "{:.4g}".format
    notes.append(f"Range: {shown(low)} to {shown(high)}.")
    if low <= 0 or normalised:
        cause = "G_min is lost in the noise" if siemens else "The reads are normalised or signed"
        notes.append(f"{cause}, so there is no on/off ratio (--on-off).")
    return {
        "g_min": max(low, 0.0) if siemens else None,
        "g_max": high if siemens else None,
        "on_off": high / low if low > 0 and not normalised else None,
    }


def emulated_branch(model: PulseDevice, measured: dict[str, Any], sign: int) -> Array:
    """The device taken through one branch of its measurement: (devices, 1 + pulses)."""
    pulses = model.pulses_up if sign > 0 else model.pulses_down
    return emulated(model, sign, measured.get(f"{SIDES[sign]}_start", float(sign < 0)), pulses)


def residuals(model: PulseDevice, measured: dict[str, Any]) -> dict[str, float]:
    """The emulated mean against the measured one: RMS, and the worst without the read noise."""
    raw, smooth = [], []
    for sign, side in SIDES.items():
        if f"{side}_reads" in measured:
            mean = emulated_branch(model, measured, sign).mean(axis=0)
            mean = np.interp(measured[f"{side}_pulses"], np.arange(len(mean)), mean)
            raw.append(mean - measured[f"{side}_reads"])
            smooth.append(mean - measured[f"{side}_smooth"])
    return {
        "residual_rms": float(np.sqrt(np.mean(np.concatenate(raw) ** 2))),
        "residual_max": float(np.abs(np.concatenate(smooth)).max()),
    }


def _ends(branches: list[Branch], sides: list[list[Ramp]], noise: Noise) -> tuple[float, float]:
    """G_min and G_max. Where the branches' ends differ only by read noise, they are averaged."""

    def outer(values: list[float]) -> float:
        close = np.ptp(values) < 3 * noise.read / np.sqrt(len(sides[-1]))
        return float(np.mean(values) if close else max(values))

    low = -outer([-branch.curve.min() for branch in branches])
    high = outer([branch.curve.max() for branch in branches])
    # Write noise, and levels that wander between cycles, keep the mean away from the ends that
    # single ramps reach.
    reads = np.concatenate([ramp.values for side in sides for ramp in side])
    wander = np.sqrt(max(np.var([ramp.values[0] for ramp in sides[0]]) - noise.read**2, 0))
    room = 5 * noise.write + min(2 * wander, 0.02 * (high - low))
    lowest, highest = reads.min() + 2 * noise.read, reads.max() - 2 * noise.read
    low, high = np.clip(lowest, low - room, low), np.clip(highest, high, high + room)
    return float(reads.min() if low <= 0 < reads.min() else low), float(high)


def _describe(
    ramps: Ramps, branches: list[Branch], noise: Noise, span: float, notes: list[str]
) -> None:
    for title, side in ("Potentiation", ramps.up), ("Depression", ramps.down):
        if side:
            least, most = (round(pick(ramp.pulses[-1] for ramp in side)) for pick in (min, max))
            count = f"{least:,}" if least == most else f"{least:,} to {most:,}"
            notes.append(
                f"{title}: {len(side):,} ramp{'s' if len(side) > 1 else ''} of {count} pulses."
            )
    if ramps.estimated:
        notes.append("The turns are not marked, so the pulse counts are estimates (--pulses).")
    if not ramps.down:
        notes.append(
            "There is no depression data, and none was invented: train with the refresh scheme."
        )
    if noise.write_bound is None:
        notes.append("There are too few reads to measure noise (--write-noise).")
    elif not noise.write:
        notes.append(f"No write noise shows; the reads allow up to {noise.write_bound / span:.2%}.")
    if noise.read > 1e-4 * span:
        notes.append(
            f"Read noise of {noise.read / span:.2%} was taken as the measurement's, "
            "not the device's (--read-noise)."
        )
    if noise.variation is not None:
        notes.append(
            "The ramps were taken as different devices, whose spread is emulated (--ramps)."
            if ramps.of_devices
            else "The ramps were taken as cycles of one device (--ramps)."
        )


def with_options(model: PulseDevice, options: FitOptions) -> PulseDevice:
    """What a pulse curve cannot show, where the user has given it."""
    given: dict[str, Any] = {
        "read_noise_share": options.read_noise,
        "variation_share": options.variation,
        "stuck_share": options.stuck,
        "drift_share": options.drift,
        "pulse_energy_joules": options.pulse_energy,
        "potentiation_only": options.potentiation_only or None,
    }
    return replace(model, **{key: value for key, value in given.items() if value is not None})
