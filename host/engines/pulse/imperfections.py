"""Each way in which a pulse device and its array fall short, with any share of it left."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.pulse.device import READ_NOISE_FLOOR, PulseDevice
from ....sim_models.pulse.library import IDEAL_STATES
from ...devices.figures import device_figures
from ..plan import Imperfection, Keys, on, under
from .experiment import PulseExperiment
from .tuning import can_be_erased

UNEQUAL = 1.15
"""Steps or pulse counts that differ by less than this factor are not worth a variant."""


def imperfections(device: PulseDevice, experiment: PulseExperiment) -> dict[str, Any]:
    """An ``Imperfection`` by each one's name, or None if there is none of it."""
    bits, ohms = experiment.readout.adc_bits, experiment.array.wire_ohms

    def field(title: str, *keys: str, of: str = "") -> Imperfection | None:
        def left(share: float) -> Keys:
            return on(replace(device, **{key: getattr(device, key) * share for key in keys}))

        size = max(getattr(device, key) for key in keys)
        return Imperfection(left, under(title, size, of)) if size else None

    def finer(share: float) -> int | None:
        return min((bits or 0) - round(math.log2(share)), 16) if share else None

    noise = device.write_noise_share
    written = Imperfection(
        lambda share: on(_with_steps(device, device.mean_steps, share)),
        under("write noise", noise, " of the range"),
    )
    converted = Imperfection(
        lambda share: {"readout.adc_bits": finer(share)},
        lambda share: f"an ADC of {finer(share)} bits",
    )
    wired = Imperfection(
        lambda share: {"array.wire_ohms": ohms * share},
        lambda share: f"wires under {ohms * share:.2g} Ω a segment",
    )
    return _of_the_curves(device) | {
        "the erase": _erase(device),
        "write noise": written if noise > 1e-6 else None,
        "passing write noise": field("passing write noise", "apparent_write_noise_share"),
        "the off current": _off_current(device),
        "read noise": _read_noise(device),
        "step variation": field("variation of the steps", "variation_share"),
        "variation of the ends": field(
            "variation of the ends", "g_min_variation_share", "g_max_variation_share"
        ),
        "stuck cells": field("stuck cells", "stuck_share"),
        "drift": field("drift", "drift_share"),
        "the ADC": converted if bits else None,
        "wire resistance": wired if ohms else None,
    }


def _of_the_curves(device: PulseDevice) -> dict[str, Imperfection | None]:
    """A depression that does not erase is left as it is: that is the erase's fault."""
    sides = slice(1 if device.potentiation_only or _stalls(device) else 2)
    counts = np.maximum([device.pulses_up, device.pulses_down], 1)
    sizes, fewest, most = np.abs(device.mean_steps[sides]), counts[sides].min(), counts[sides].max()

    def finer(share: float) -> PulseDevice:
        return _scaled(device, np.full(2, max(share, fewest / IDEAL_STATES)))

    def evener(share: float) -> PulseDevice:
        return _scaled(device, np.maximum(share, counts / most))

    def straighter(share: float) -> PulseDevice:
        means, even = device.mean_steps.copy(), np.array([[1], [-1]]) / counts[:, None]
        means[sides] = (even + share * (means - even))[sides]
        # So many pulses still cross the range.
        means[sides] *= np.mean(np.abs(even[sides] / means[sides]), axis=1, keepdims=True)
        return _with_steps(device, means, 1)

    def bows(share: float) -> str:
        figures = device_figures(straighter(share), {}, {})
        nus = {side: figures[f"nonlinearity_{side}"] for side in ("up", "down")[sides]}
        return "ν within " + " and ".join(f"{abs(nu):.1f} {side}" for side, nu in nus.items())

    def ratio(share: float) -> str:
        return f"pulse counts within a factor of {max(most / fewest * share, 1):.2g}"

    states = Imperfection(lambda s: on(finer(s)), lambda s: f"{finer(s).pulses_up:,} states")
    curved = (sizes.max(axis=1) > UNEQUAL * sizes.min(axis=1)).any()
    unequal = Imperfection(lambda share: on(evener(share)), ratio)
    return {
        "few states": states if fewest * UNEQUAL < IDEAL_STATES else None,
        "nonlinearity": Imperfection(lambda s: on(straighter(s)), bows) if curved else None,
        "unequal pulse counts": unequal if most > UNEQUAL * fewest else None,
    }


def _stalls(device: PulseDevice) -> bool:
    return not can_be_erased(replace(device, one_pulse_reset=False))


def _erase(device: PulseDevice) -> Imperfection | None:
    if not device.potentiation_only and _stalls(device):
        steps = np.stack([device.steps[0], -device.steps[0, ::-1]])
        mended = on(replace(device, steps=steps, pulses_down=device.pulses_up))
        return Imperfection(lambda _: mended, "a depression that takes it back to G_min")
    if device.potentiation_only or device.one_pulse_reset:
        return None
    return Imperfection(lambda _: on(replace(device, one_pulse_reset=True)), "a one-pulse reset")


def _off_current(device: PulseDevice) -> Imperfection | None:
    def ratio(share: float) -> float:
        return 1 + 1 / (device.off_share * share)

    def left(share: float) -> Keys:
        g_min = device.g_max and (device.g_max / ratio(share) if share else 0.0)
        return on(replace(device, on_off=ratio(share) if share else None, g_min=g_min))

    return (
        Imperfection(left, lambda s: f"on/off above {ratio(s):.3g}") if device.off_share else None
    )


def _read_noise(device: PulseDevice) -> Imperfection | None:
    """The usual floor on G_min alone stays, as the off current's doing."""
    measured, floor = device.read_noise_share, device.read_noise_floor_share
    kept = min(min(floor, READ_NOISE_FLOOR) * device.off_share, 1)

    def left(share: float) -> Keys:
        noise = max(measured * share, kept)
        return on(replace(device, read_noise_share=noise, read_noise_floor_share=floor * share))

    of_range = measured > floor * (0.5 + device.off_share)
    size, of = (measured, " of the range") if of_range else (floor, " of the conductance")
    return Imperfection(left, under("read noise", size, of)) if size else None


def _with_steps(device: PulseDevice, means: Array, noise: Any) -> PulseDevice:
    spread = device.steps - device.mean_steps[..., None]
    return replace(device, steps=means[..., None] + spread * noise)


def _scaled(device: PulseDevice, factors: Array) -> PulseDevice:
    """Smaller steps on each branch, with the same noise gathered over a whole ramp."""
    scale = factors[:, None]
    return replace(
        _with_steps(device, device.mean_steps * scale, np.sqrt(scale[..., None])),
        pulses_up=round(device.pulses_up / factors[0]),
        pulses_down=round(device.pulses_down / factors[1]),
    )
