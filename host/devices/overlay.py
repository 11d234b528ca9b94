"""The emulated device, laid over its measurement."""

from typing import Any

import numpy as np

from ...sim_models.binary.device import TwoStateDevice
from ...sim_models.perturb.device import LoopDevice
from ...sim_models.pulse.device import PulseDevice
from ..support.page import Plot, Table, literal, new_figure
from .files import DeviceModel
from .pulse_fit import SIDES, emulated_branch

MEASURED: dict[str, Any] = {"color": "#30363d", "marker": ".", "markersize": 4, "linestyle": ""}
COLOURS = {1: "#c8502a", -1: "#2b6cb0"}
MAX_POINTS = 1000


def overlay(model: DeviceModel, measured: dict[str, Any], siemens: bool) -> Plot:
    figure = new_figure()
    axes = figure.subplots()
    if isinstance(model, PulseDevice):
        caption, numbers = _pulses(axes, model, measured)
        unit = "in the file's unit" if measured else "share of the range"
    elif isinstance(model, LoopDevice):
        (caption, numbers), unit = _loop(axes, model, measured), "in the file's unit"
    else:
        (caption, numbers), unit = _states(axes, model, measured), "relative"
    axes.set(title=literal(model.name), ylabel="conductance" if siemens else f"conductance, {unit}")
    if siemens:
        from matplotlib.ticker import EngFormatter

        axes.yaxis.set_major_formatter(EngFormatter("S"))
    axes.legend(frameon=False, fontsize="small")
    return Plot("device", caption, figure, numbers)


def _pulses(axes: Any, model: PulseDevice, measured: dict[str, Any]) -> tuple[str, Table]:
    low, high = measured.get("low", 0), measured.get("high", 1)
    if model.g_min is not None and model.g_max is not None:
        low, high = model.g_min, model.g_max
    rows = []
    for sign in (1,) if model.potentiation_only else (1, -1):
        side, offset = SIDES[sign], model.pulses_up * (sign < 0)
        name = "potentiation" if sign > 0 else "depression"
        devices = low + (high - low) * emulated_branch(model, measured, sign)
        every = np.arange(devices.shape[1])
        at = measured.get(f"{side}_pulses", every[:: -(-len(every) // MAX_POINTS)])
        mean, spread = (np.interp(at, every, f(devices, axis=0)) for f in (np.mean, np.std))
        reads: Any = [None] * len(at)
        if f"{side}_reads" in measured:
            reads = low + (high - low) * measured[f"{side}_reads"]
            axes.plot(offset + at, reads, label="measured mean" if sign > 0 else None, **MEASURED)
        colour = COLOURS[sign]
        axes.plot(offset + at, mean, color=colour, label=f"emulated {name}")
        axes.fill_between(offset + at, mean - spread, mean + spread, color=colour, alpha=0.2, lw=0)
        rows += [(name, *row) for row in zip(at, reads, mean, spread, strict=True)]
    axes.set_xlabel("pulses")
    caption = "The integer device of the engine: the mean, and ± 1 σ, of many emulated ramps."
    return caption, Table(("branch", "pulses", "measured", "emulated", "emulated_sigma"), rows)


def _loop(axes: Any, model: LoopDevice, measured: dict[str, Any]) -> tuple[str, Table]:
    rows = []
    for side, curve, sign in ("rising", model.rising, 1), ("falling", model.falling, -1):
        at = measured.get(f"{side}_volts", model.voltages)
        reads = measured.get(f"{side}_reads", [None] * len(at))
        if measured:
            axes.plot(at, reads, label="measured mean" if sign > 0 else None, **MEASURED)
        spread, colour = curve * model.dispersion(curve), COLOURS[sign]
        axes.plot(model.voltages, curve, color=colour, label=f"device, {side}")
        band = curve - spread, curve + spread
        axes.fill_between(model.voltages, *band, color=colour, alpha=0.2, lw=0)
        fitted = np.interp(at, model.voltages, curve)
        rows += [(side, *row) for row in zip(at, reads, fitted, strict=True)]
    axes.set_xlabel("pulse voltage (V)")
    caption = "The device's two branches, with ± 1 σ of dispersion."
    return caption, Table(("branch", "volts", "measured", "device"), rows)


def _states(axes: Any, model: TwoStateDevice, measured: dict[str, Any]) -> tuple[str, Table]:
    high = model.g_on or measured.get("high", 1.0)
    rows = []
    for side, level, sign in ("on", high, 1), ("off", high * model.leak, -1):
        reads = measured.get(f"{side}_reads", np.array([]))
        shares = np.linspace(0, 1, len(reads))
        if len(reads):
            axes.plot(shares, reads, label="measured" if sign > 0 else None, **MEASURED)
        axes.plot([0, 1], [level, level], color=COLOURS[sign], label=f"device, {side}")
        rows += [(side, *row, level) for row in zip(shares, reads, strict=True)]
        rows += [] if len(reads) else [(side, None, None, level)]
    axes.set(xlabel="cumulative share of the reads", yscale="log" if model.leak else "linear")
    return "The device's two states.", Table(("state", "share", "measured", "device"), rows)
