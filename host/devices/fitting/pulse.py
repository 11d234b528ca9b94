"""From ramps to a pulse device."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.pulse.device import NORMAL_QUANTILES, PulseDevice
from ..files import rounded
from ..options import FitOptions
from ..reading.ramps import Ramp, Ramps
from ..reading.turns import roughness
from ..reading.units import Conversion
from .curves import Branch, fit_branch
from .noise import ZONES, Noise, measure_noise
from .result import MAX_SHOWN, Fit, conductance_range
from .tables import CENTRES, calibrated, emulated, mean_steps

JUMP = 0.05
"""A gap between the branches is a jump if it is over this share of the range."""
LEAST_NOISE = 1e-4
SIDES = {1: "up", -1: "down"}


def fit_ramps(
    ramps: Ramps, unit: Conversion, name: str, source: str, options: FitOptions, notes: list[str]
) -> Fit:
    sides = [side for side in (ramps.up, ramps.down) if side]
    branches = [fit_branch(side) for side in sides]
    if not np.ptp(branches[0].curve) > 0:
        raise SynloomError(
            f"{source}: the reads do not follow the pulses: choose others with --columns"
        )
    noise = measure_noise(branches, sides)
    reset = None
    if ramps.down:
        reset = _in_one_pulse(branches[0], branches[1], noise.read / np.sqrt(len(ramps.down)))
    if reset:
        branches[1] = reset
        notes.append("Depression takes one pulse.")
    low, high = _ends(branches, sides, noise)
    span = high - low
    write = noise.write / span if options.write_noise is None else options.write_noise
    steps = np.zeros((2, len(CENTRES), len(NORMAL_QUANTILES)))
    measured: dict[str, Any] = {"low": low, "high": high} | _in_order(ramps, low, span)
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
        read_noise_share=min(noise.read / span, 1.0) if noise.read > LEAST_NOISE * span else 0.0,
        stepped_pulses=ramps.stepped,
        one_pulse_reset=reset is not None,
        variation_share=min(noise.variation or 0.0, 1.0) if ramps.of_devices else 0.0,
        **conductance_range(low, high, unit, notes),
    )
    _describe(ramps, noise, span, notes)
    figures = {
        "pulses_estimated": ramps.estimated,
        "pulses_up": model.pulses_up,
        "pulses_down": model.pulses_down or None,
        "ramps_up": len(ramps.up),
        "ramps_down": len(ramps.down),
        "nonlinearity_up": branches[0].nonlinearity,
        "nonlinearity_down": branches[1].nonlinearity if ramps.down else None,
        "write_noise": write,
        "measured_write_noise": noise.write / span,
        "write_noise_bound": noise.write_bound and noise.write_bound / span,
        "measured_read_noise": None if noise.write_bound is None else noise.read / span,
        "ramp_variation": noise.variation,
    }
    return Fit(model, figures | residuals(model, measured), measured)


def _in_one_pulse(up: Branch, down: Branch, noise: float) -> Branch | None:
    """Depression as a single pulse, if its first takes the device all the way down."""
    after = down.measured[min(int(np.searchsorted(down.at, 1)), len(down.at) - 1) :]
    top, first = max(up.curve[-1], down.curve[0]), after[0]
    floor = after[-max(1, len(after) // 3) :].mean()
    if first - floor > 0.04 * (top - floor) + min(2 * noise, 0.1 * (top - floor)):
        return None
    if floor - up.curve[0] > 0.1 * (top - up.curve[0]) or down.at[down.at > 0][0] > 1:
        return None
    ends = np.array([top, floor])
    return replace(down, pulses=1, nonlinearity=0.0, at=np.arange(2.0), measured=ends, curve=ends)


def _in_order(ramps: Ramps, low: float, span: float) -> dict[str, Array]:
    """The reads as they were measured, with each one's pulse number, signed by its direction."""
    kept = ramps.each[: max(4, MAX_SHOWN // len(ramps.each[0].values))]
    starts = np.cumsum([0, *(ramp.pulses[-1] for ramp in kept)])
    columns = {
        "order_pulses": [start + r.pulses for start, r in zip(starts, kept, strict=False)],
        "order_ages": [ramp.sign * (ramp.pulses + 1) for ramp in kept],
        "order_reads": [(ramp.values - low) / span for ramp in kept],
    }
    stride = -(-sum(len(ramp.values) for ramp in kept) // (2 * MAX_SHOWN))
    return {key: rounded(np.concatenate(parts)[::stride]) for key, parts in columns.items()}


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
    starts = [ramp.values[0] for ramp in sides[0] if not ramp.pulses[0]]
    wander = np.sqrt(max(np.var(starts or [0]) - 4 * noise.read**2, 0))
    room = 5 * noise.write + min(2 * wander, 0.02 * (high - low))
    lowest, highest = reads.min() + 2 * noise.read, reads.max() - 2 * noise.read
    low, high = np.clip(lowest, low - room, low), np.clip(highest, high, high + room)
    # Where noise shrinks with the conductance, the lowest reads say more than the curve does.
    foot = sides[0][0].values[:16]
    if 0 < (quiet := roughness(foot)) < noise.read / 10:
        low = min(low, branches[0].measured.min() + quiet)
    # A curve may overshoot where it is steep, but no end lies beyond the reads.
    return float(max(low, reads.min())), float(min(high, reads.max()))


def _describe(ramps: Ramps, noise: Noise, span: float, notes: list[str]) -> None:
    for title, side in ("Potentiation", ramps.up), ("Depression", ramps.down):
        if side:
            least, most = (round(pick(ramp.pulses[-1] for ramp in side)) for pick in (min, max))
            count = f"{least:,}" if least == most else f"{least:,} to {most:,}"
            notes.append(
                f"{title}: {len(side):,} ramp{'s' if len(side) > 1 else ''} of {count} pulses."
            )
    if ramps.turns:
        notes.append("The turns are not marked, so the pulse counts are estimates (--pulses).")
    if not ramps.down:
        notes.append(
            "There is no depression data, and none was invented: train with the refresh scheme."
        )
    if noise.write_bound is None:
        notes.append("There are too few reads to measure noise (--write-noise).")
    elif not noise.write:
        notes.append(f"No write noise shows; the reads allow up to {noise.write_bound / span:.2%}.")
    if noise.read > LEAST_NOISE * span:
        notes.append(
            f"The device keeps the read noise of {noise.read / span:.2%}; "
            "if that is the instrument's, give --read-noise 0."
        )
    if ramps.stepped:
        notes.append("The pulses grow along a ramp, so each write needs a read before it.")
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
        "stepped_pulses": options.stepped or None,
        "one_pulse_reset": options.one_pulse_reset or None,
    }
    return replace(model, **{key: value for key, value in given.items() if value is not None})
