"""The emulated device, laid over its measurement."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...sim_models.binary.device import TwoStateDevice
from ...sim_models.perturb.device import LoopDevice
from ...sim_models.pulse.device import PulseDevice
from ..support.page import Plot, Table, literal, new_figure
from .files import DeviceModel
from .fitting.pulse import SIDES, emulated_branch
from .fitting.retention import kept
from .reading.series import Series, runs

MEASURED: dict[str, Any] = {"color": "#30363d", "marker": ".", "markersize": 4, "linestyle": ""}
COLOURS = {1: "#c8502a", -1: "#2b6cb0"}
MAX_POINTS = 1000
MAX_SERIES = 8


def overlay(model: DeviceModel, measured: dict[str, Any], siemens: bool) -> Plot:
    """A pulse device's panels are its reads in the order measured, their mean, and retention."""
    extra = [key for key in ("order_ages", "retention_reads") if key in measured]
    figure = new_figure(height=3.8 + 2 * len(extra))
    panels = list(figure.subplots(1 + len(extra), squeeze=False).flat)
    axes = panels["order_ages" in extra]
    if isinstance(model, PulseDevice):
        caption, numbers = _pulses(axes, model, measured)
        unit = "in the file's unit" if measured else "share of the range"
        if "order_ages" in extra:
            _as_measured(panels[0], model, measured)
        if "retention_reads" in extra:
            _retention(panels[-1], model, measured)
    elif isinstance(model, LoopDevice):
        (caption, numbers), unit = _loop(axes, model, measured), "in the file's unit"
    else:
        (caption, numbers), unit = _states(axes, model, measured), "relative"
    panels[0].set_title(literal(model.name))
    for panel in panels:
        _label(panel, "" if siemens else unit)
    return Plot("device", caption, figure, numbers)


def reads_alone(found: Sequence[Series]) -> Plot:
    """What was read from files that gave no device."""
    figure = new_figure()
    axes = figure.subplots()
    timed = all(series.timed for series in found)
    for series in found[:MAX_SERIES]:
        at = series.seconds if timed else np.arange(1, len(series.values) + 1)
        shown = slice(None, None, -(-len(series.values) // (20 * MAX_POINTS)))
        label = literal(f"{series.file}, {series.title}")
        axes.plot(np.asarray(at)[shown], series.values[shown], ".-", ms=3, lw=0.6, label=label)
    axes.set(title="No device", xlabel="time (s)" if timed else "reads, in the order measured")
    _label(axes, "" if found[0].unit.siemens else "or in proportion to it")
    return Plot("reads", "The reads, which gave no device.", figure)


def _label(axes: Any, unit: str) -> None:
    """With no ``unit``, in siemens."""
    from matplotlib.ticker import EngFormatter

    axes.set_ylabel(f"conductance,\n{unit}" if unit else "conductance")
    if not unit:
        axes.yaxis.set_major_formatter(EngFormatter("S"))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize="small")


def _scaled(model: PulseDevice, measured: dict[str, Any], shares: Any) -> Any:
    low, high = measured.get("low", 0), measured.get("high", 1)
    if model.g_min is not None and model.g_max is not None:
        low, high = model.g_min, model.g_max
    return low + (high - low) * shares


def _as_measured(axes: Any, model: PulseDevice, measured: dict[str, Any]) -> None:
    at, ages = measured["order_pulses"], measured["order_ages"]
    axes.plot(at, _scaled(model, measured, measured["order_reads"]), **MEASURED)
    for sign in (1,) if model.potentiation_only else (1, -1):
        mean = _scaled(model, measured, emulated_branch(model, measured, sign).mean(axis=0))
        curve = np.interp(np.abs(ages) - 1, np.arange(len(mean)), mean)
        shown = (ages * sign > 0) & (np.diff(np.abs(ages), append=np.inf) > 0)  # ramps stay apart
        axes.plot(at, np.where(shown, curve, np.nan), color=COLOURS[sign], lw=1)
    axes.set_xlabel("pulses, in the order measured")


def _retention(axes: Any, model: PulseDevice, measured: dict[str, Any]) -> None:
    times, reads = measured["retention_times"], measured["retention_reads"]
    axes.plot(times, _scaled(model, measured, reads), **MEASURED)
    for law in "drift_exponent", "relaxation_seconds":
        for run in runs(np.cumsum(np.r_[0, np.diff(times) < 0])) if getattr(model, law) else ():
            shape = kept(law, getattr(model, law), times[run])
            size = shape @ (reads[run] - model.rest_share) / (shape @ shape or 1)
            curve = _scaled(model, measured, model.rest_share + size * shape)
            axes.plot(times[run], curve, color=COLOURS[-1])
    axes.set(xlabel="retention time (s)", xscale="symlog")


def _pulses(axes: Any, model: PulseDevice, measured: dict[str, Any]) -> tuple[str, Table]:
    rows = []
    for sign in (1,) if model.potentiation_only else (1, -1):
        side, offset = SIDES[sign], model.pulses_up * (sign < 0)
        name = "potentiation" if sign > 0 else "depression"
        devices = _scaled(model, measured, emulated_branch(model, measured, sign))
        every = np.arange(devices.shape[1])
        at = measured.get(f"{side}_pulses", every[:: -(-len(every) // MAX_POINTS)])
        mean, spread = (np.interp(at, every, f(devices, axis=0)) for f in (np.mean, np.std))
        reads: Any = [None] * len(at)
        if f"{side}_reads" in measured:
            reads = _scaled(model, measured, measured[f"{side}_reads"])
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
    if "order_volts" in measured:
        path = measured["order_volts"], measured["order_reads"]
        axes.plot(*path, color="#b6bcc4", lw=0.5, label="reads, in the order measured")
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
            style = MEASURED | {"color": COLOURS[sign], "markersize": 7}
            axes.plot(shares, reads, label=f"measured, {side}", **style)
        axes.plot([0, 1], [level, level], color=COLOURS[sign], label=f"device, {side}")
        rows += [(side, *row, level) for row in zip(shares, reads, strict=True)]
        rows += [] if len(reads) else [(side, None, None, level)]
    order = "in the order measured" if "in_order" in measured else "cumulative"
    axes.set(xlabel=f"share of the reads, {order}", yscale="log" if model.leak else "linear")
    return "The device's two states.", Table(("state", "share", "measured", "device"), rows)
