"""The three steps from a measurement to a device: decide what it is, fit it, test the fit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any

from ...sim_models.binary.device import TwoStateDevice
from ...sim_models.errors import SynloomError
from ...sim_models.pulse.device import PulseDevice, nonlinearity_of
from ..data.columns import find_table
from ..data.grid import Grid
from .checks import check_fit
from .fitting.crosssim import fit_step_tables, read_step_table
from .fitting.loop import fit_loop
from .fitting.pulse import fit_ramps, with_options
from .fitting.result import Fit
from .fitting.retention import with_retention
from .fitting.states import fit_states
from .options import CURVE_KEYS, FILE_KEYS, PULSE_KEYS, RAMP_KEYS, RANGE_KEYS, FitOptions
from .reading.columns import read_series
from .reading.glitches import without_glitches
from .reading.kinds import Loop, decide
from .reading.series import Series
from .reading.sources import read_grids
from .reading.states import States


class NoDeviceError(SynloomError):
    """The reads give no device, or more than one. ``reads`` are for the plot that shows why."""

    def __init__(self, message: str, reads: Sequence[Series] = ()) -> None:
        super().__init__(message)
        self.reads = reads


def fit_device(sources: Sequence[Any], options: FitOptions, notes: list[str]) -> Fit:
    fit = _measured(sources, options, notes) if sources else _from_parameters(options, notes)
    model = fit.model
    if isinstance(model, PulseDevice):
        options.refuse(("failed_writes",), "a pulse device")
        low, high, ratio = _range(options, model.g_min, model.g_max, model.on_off)
        model = replace(with_options(model, options), g_min=low, g_max=high, on_off=ratio)
    elif isinstance(model, TwoStateDevice):
        foreign = (key for key in PULSE_KEYS if key != "read_noise")
        options.refuse(("pulses", "ramps", *foreign, "write_noise"), "a two-state device")
        noise = model.read_noise_share if options.read_noise is None else options.read_noise
        low, high, ratio = _range(options, model.g_off, model.g_on, model.on_off)
        failed = model.failed_writes if options.failed_writes is None else options.failed_writes
        half = (options.stuck or 0) / 2
        model = replace(
            model,
            g_on=high,
            g_off=low,
            on_off=ratio,
            stuck_on=half,
            stuck_off=half,
            failed_writes=failed,
            read_noise_share=noise,
        )
    else:
        options.refuse((*RAMP_KEYS, *PULSE_KEYS, *RANGE_KEYS, "stuck", "failed_writes"), "a loop")
    return replace(fit, model=model)


def _measured(sources: Sequence[Any], options: FitOptions, notes: list[str]) -> Fit:
    options.refuse(CURVE_KEYS, "a measurement, which gives its own curve")
    grids = [grid for i, source in enumerate(sources) for grid in read_grids(source, i, options)]
    paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    source = ", ".join(path.name for path in paths) or "arrays"
    name = options.name or _shared_name([path.stem for path in paths] or ["device"])
    tables = [read_step_table(grid) if options.kind in (None, "pulse") else None for grid in grids]
    if any(tables):
        if not all(tables):
            raise SynloomError(f"{source}: some are ΔG tables and some are not: fit one sort")
        options.refuse((*RAMP_KEYS, "columns", "log", "retention"), "a ΔG table")
        return fit_step_tables(list(filter(None, tables)), name, source, options, notes)
    found = _series(grids, options, notes)
    try:
        return _in_three_steps(found, name, source, options, notes)
    except SynloomError as error:
        raise NoDeviceError(str(error), found) from None


def _in_three_steps(
    found: list[Series], name: str, source: str, options: FitOptions, notes: list[str]
) -> Fit:
    measurement = decide(found, options, notes)
    reads, unit = measurement.reads, measurement.series[0].unit
    if isinstance(reads, Loop):
        fit = fit_loop(reads.scans, name, source, options, notes)
    elif isinstance(reads, States):
        fit = fit_states(reads, unit, name, source, notes)
    else:
        fit = fit_ramps(reads, unit, name, source, options, notes)
    logs = measurement.retention
    if options.retention is not None:
        # Where the ramps lie in their files says nothing about this one.
        own = options.model_copy(update={"sheet": (), "columns": (), "transpose": False})
        logs = logs + _series(read_grids(options.retention, len(found), own), own, notes)
    if logs:
        logs = [without_glitches(log, notes) for log in logs]
        fit = with_retention(fit, logs, unit, options, notes)
    check_fit(fit, reads, source, options)
    return fit


def _series(grids: list[Grid], options: FitOptions, notes: list[str]) -> list[Series]:
    return [series for grid in grids for series in read_series(find_table(grid), options, notes)]


def _shared_name(stems: list[str]) -> str:
    """The words that begin every file's name: cell_3 for cell_3_up and cell_3_down."""
    columns = zip(*(re.split(r"([ _.-])", stem) for stem in stems), strict=False)
    shared = takewhile(lambda column: len(set(column)) == 1, columns)
    return "".join(column[0] for column in shared).strip(" _.-") or stems[0]


def _from_parameters(options: FitOptions, notes: list[str]) -> Fit:
    options.refuse((*FILE_KEYS, *RAMP_KEYS), "a device without a measurement")
    name, source = options.name or "device", "given by its parameters"
    notes.append("Made from parameters, with no measurement.")
    if options.kind == "two-state":
        options.refuse(CURVE_KEYS, "a two-state device")
        return Fit(TwoStateDevice(name, source), {}, {})
    if not options.states or options.kind in ("loop", "trace"):
        raise SynloomError(
            "give measurement files, or parameters such as --states 64 --nonlinearity 2,3.5"
        )
    if options.neurosim:
        options.refuse(("nonlinearity",), "a device given by NeuroSim's labels")
        # One label stands for a symmetric device; NeuroSim's depression sign is opposite to ν's.
        labels = (*options.neurosim, -options.neurosim[0])
        up, down = nonlinearity_of(labels[0]), nonlinearity_of(-labels[1])
    else:
        up, down = (options.nonlinearity * 2 or (0.0, 0.0))[:2]
    model = PulseDevice.from_parameters(
        options.states[0],
        up,
        down,
        write_noise_share=options.write_noise or 0.0,
        pulses_down=options.states[-1],
        name=name,
        source=source,
    )
    return Fit(model, {"nonlinearity_up": up, "nonlinearity_down": down}, {})


def _range(
    options: FitOptions, low: float | None, high: float | None, ratio: float | None
) -> tuple[float | None, float | None, float | None]:
    """G_min, G_max and their ratio, with those that the user gave in place of the fit's."""
    if options.g_min is not None and options.g_max is not None:
        options.refuse(("on_off",), "a device with --g-min and --g-max")
    if options.g_min is None and options.g_max is None and options.on_off is None:
        return low, high, ratio
    low = low if options.g_min is None else options.g_min
    high, ratio = options.g_max or high, options.on_off or ratio
    if ratio and low and (high is None or (options.g_min and options.on_off)):
        high = low * ratio
    elif ratio and high and (low is None or options.on_off):
        low = high / ratio
    if low is None or high is None:
        return None, None, ratio
    if low >= high:
        raise SynloomError(f"G_min, {low:g} S, is not below G_max, {high:g} S: correct them")
    return low, high, high / low if low else None
