"""The figures that people quote about a device."""

from typing import Any

import numpy as np

from ...sim_models.binary.device import TwoStateDevice
from ...sim_models.pulse.device import PulseDevice, effective_states, label_of
from ...sim_models.pulse.formats import TOP
from ..support.page import with_unit
from .files import DeviceModel, kind_of
from .fitting.curves import nonlinearity
from .fitting.pulse import emulated_branch

SHARES = {
    "write_noise": "write noise (σ a pulse, of range)",
    "measured_read_noise": "read noise of the measurement",
    "read_noise": "read noise of the device",
    "ramp_variation": "variation from ramp to ramp",
    "variation": "variation from device to device",
    "cv": "dispersion (CV)",
    "on_variation": "variation of the on state",
    "off_variation": "variation of the off state",
    "stuck": "stuck cells",
    "failed_writes": "failed writes",
    "drift": "drift",
    "retention_rms": "residual of the retention law (RMS, of range)",
    "residual_rms": "residual (RMS, of range)",
    "residual_max": "residual (worst, against the denoised curve)",
}
"""Figures that are shown in per cent, and their titles."""
TRAITS = (
    ("stepped_pulses", "pulses", "grow along a ramp: a read before each write"),
    ("one_pulse_reset", "reset", "in one pulse"),
    ("drift_exponent", "retention", "falls as (t / 1 s)^−{:g}"),
    ("relaxation_seconds", "retention", "relaxes with τ = {:g} s"),
)


def device_figures(
    model: DeviceModel, fitted: dict[str, Any], measured: dict[str, Any]
) -> dict[str, Any]:
    """What the model shows, with what only the fit knows. ``--json`` prints this."""
    figures: dict[str, Any] = {"name": model.name, "kind": kind_of(type(model))}
    figures |= dict.fromkeys(("g_min", "g_max", "on_off", "pulses_up", "pulses_down"))
    figures |= dict.fromkeys(("nonlinearity_up", "nonlinearity_down"))
    figures |= {key: value for key, value in fitted.items() if value is not None}
    if isinstance(model, PulseDevice):
        return figures | _pulse_figures(model, fitted, measured)
    if isinstance(model, TwoStateDevice):
        return figures | {
            "g_min": model.g_off,
            "g_max": model.g_on,
            "on_off": 1 / model.leak if model.leak else None,
            "stuck": model.stuck_on + model.stuck_off,
            "failed_writes": model.failed_writes,
        }
    return figures | {"cv": model.cv}


def _pulse_figures(
    model: PulseDevice, fitted: dict[str, Any], measured: dict[str, Any]
) -> dict[str, Any]:
    clean = model.with_write_noise(0)
    up = emulated_branch(clean, measured, 1).mean(axis=0)
    nu_up, nu_down, asymmetry = fitted.get("nonlinearity_up", _bow(up)), None, None
    if not model.potentiation_only:
        down = emulated_branch(clean, measured, -1).mean(axis=0)
        nu_down = fitted.get("nonlinearity_down", _bow(down))
        share = np.linspace(0, 1, 501)
        there, back = (np.interp(share, np.linspace(0, 1, len(c)), c) for c in (up, down[::-1]))
        asymmetry = float(np.abs(there - back).max())
    return {
        "g_min": model.g_min,
        "g_max": model.g_max,
        "on_off": model.on_off,
        "pulses_up": model.pulses_up,
        "pulses_down": None if model.potentiation_only else model.pulses_down,
        "pulses_estimated": fitted.get("pulses_estimated", False),
        "nonlinearity_up": nu_up,
        "nonlinearity_down": nu_down,
        "neurosim_up": label_of(nu_up),
        "neurosim_down": None if nu_down is None else -label_of(nu_down),
        "asymmetry": asymmetry,
        "effective_states": effective_states(model),
        "distinct_states": _distinct_states(model, up),
        "stepped_pulses": model.stepped_pulses,
        "one_pulse_reset": model.one_pulse_reset,
        "drift_exponent": model.drift_exponent,
        "relaxation_seconds": model.relaxation_seconds,
        "write_noise": round(model.write_noise_share, 9),
        "read_noise": model.read_noise_share,
        "variation": model.variation_share,
        "stuck": model.stuck_share,
        "drift": model.drift_share,
    }


def _distinct_states(model: PulseDevice, curve: Any) -> int:
    """Levels of the mean potentiation curve that lie 2 σ of a read and a write apart."""
    gap = max(2 * np.hypot(model.read_noise_share, model.write_noise_share), 0.5 / TOP)
    curve, index, count = np.maximum.accumulate(curve), 0, 0
    while index < len(curve):
        index, count = int(np.searchsorted(curve, curve[index] + gap)), count + 1
    return count


def _bow(curve: Any) -> float:
    at = np.unique(np.linspace(0, len(curve) - 1, 1000).astype(int))
    return nonlinearity(at / at[-1], curve[at])


def figure_rows(figures: dict[str, Any]) -> list[tuple[str, str]]:
    """The figures as people read them."""

    def pair(key: str, form: str) -> str:
        values = figures.get(f"{key}_up"), figures.get(f"{key}_down")
        return " / ".join("no data" if value is None else format(value, form) for value in values)

    low, high, ratio = (figures.get(key) for key in ("g_min", "g_max", "on_off"))
    ends = [with_unit(end, "S") for end in (low, high) if end is not None]
    rows = [
        ("conductance", " to ".join(ends) if len(ends) == 2 else "not known"),
        ("on/off", f"{ratio:.4g}" if ratio else "not known"),
    ]
    if figures["kind"] == "pulse":
        estimated = " (estimates)" if figures["pulses_estimated"] else ""
        states, asymmetry = figures["effective_states"], figures["asymmetry"]
        rows += [
            ("pulses up / down", pair("pulses", ",") + estimated),
            ("nonlinearity ν up / down", pair("nonlinearity", "z.2f")),
            ("NeuroSim's labels", pair("neurosim", "z.2f")),
            ("asymmetry (0 to 1)", "no data" if asymmetry is None else f"{asymmetry:.2f}"),
            ("states that can be told apart", f"{figures['distinct_states']:,}"),
            (
                "effective states (steps over 0.3% of G_max)",
                "not known without on/off" if states is None else f"{states:,}",
            ),
        ]
        rows += [(title, form.format(figures[key])) for key, title, form in TRAITS if figures[key]]
    if "threshold_rising" in figures:
        volts = f"{figures['threshold_rising']:.2f} V / {figures['threshold_falling']:.2f} V"
        rows.append(("half-way, rising / falling", volts))
    always = "write_noise", "cv", "failed_writes", "residual_rms"
    return rows + [
        (title, f"{figures[key]:.2%}")
        for key, title in SHARES.items()
        if figures.get(key) or (key in always and figures.get(key) is not None)
    ]
