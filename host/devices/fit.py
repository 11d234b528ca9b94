"""Choosing the fit that suits a measurement, or making a device from parameters alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...sim_models.binary.device import TwoStateDevice
from ...sim_models.errors import SynloomError
from ...sim_models.pulse.device import PulseDevice, nonlinearity_of
from ..data.columns import find_table
from ..data.grid import WORKBOOKS, Grid, check_size, filled_rows, read_grid
from .crosssim import fit_step_tables, read_step_table
from .loop_fit import fit_loop
from .measurement import read_series
from .options import CURVE_KEYS, FILE_KEYS, PULSE_KEYS, RAMP_KEYS, RANGE_KEYS, FitOptions
from .pulse_fit import Fit, fit_ramps, with_options
from .ramps import cut
from .two_state_fit import fit_two_state, is_two_state
from .voltages import is_loop, with_polarity


def fit_device(sources: Sequence[Any], options: FitOptions, notes: list[str]) -> Fit:
    fit = _measured(sources, options, notes) if sources else _from_parameters(options, notes)
    model = fit.model
    if isinstance(model, PulseDevice):
        options.refuse(("failed_writes",), "a pulse device")
        low, high, ratio = _range(options, model.g_min, model.g_max, model.on_off)
        model = replace(with_options(model, options), g_min=low, g_max=high, on_off=ratio)
    elif isinstance(model, TwoStateDevice):
        options.refuse((*RAMP_KEYS, *PULSE_KEYS, "write_noise"), "a two-state device")
        low, high, ratio = _range(options, model.g_off, model.g_on, model.on_off)
        failed = model.failed_writes if options.failed_writes is None else options.failed_writes
        half = (options.stuck or 0) / 2
        model = TwoStateDevice(model.name, model.source, high, low, ratio, half, half, failed)
    else:
        options.refuse((*RAMP_KEYS, *PULSE_KEYS, *RANGE_KEYS, "stuck", "failed_writes"), "a loop")
    return replace(fit, model=model)


def _measured(sources: Sequence[Any], options: FitOptions, notes: list[str]) -> Fit:
    options.refuse(CURVE_KEYS, "a measurement, which gives its own curve")
    grids = [grid for i, source in enumerate(sources) for grid in _grids(source, i, options)]
    paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    source = ", ".join(path.name for path in paths) or "arrays"
    name = options.name or _shared_name([path.stem for path in paths] or ["device"])
    tables = [read_step_table(grid) if options.kind in (None, "pulse") else None for grid in grids]
    if any(tables):
        if not all(tables):
            raise SynloomError(f"{source}: some are ΔG tables and some are not: fit one sort")
        options.refuse((*RAMP_KEYS, "columns"), "a ΔG table")
        return fit_step_tables(list(filter(None, tables)), name, source, options, notes)
    found = [series for grid in grids for series in read_series(find_table(grid), options, notes)]
    for series in found:
        if series.siemens != found[0].siemens:
            raise SynloomError(
                f"only one of {found[0].place} and {series.place} has a unit: give --unit"
            )
    if options.kind == "loop" or (options.kind is None and all(map(is_loop, found))):
        return fit_loop(found, name, source, options, notes)
    if options.kind != "two-state":
        found = [with_polarity(series) for series in found]
    if options.kind == "two-state" or (options.kind is None and is_two_state(found)):
        return fit_two_state(found, name, source, options, notes)
    return fit_ramps(cut(found, options, notes), found[0].siemens, name, source, options, notes)


def _shared_name(stems: list[str]) -> str:
    """The words that begin every file's name: cell_3 for cell_3_up and cell_3_down."""
    columns = zip(*(re.split(r"([ _.-])", stem) for stem in stems), strict=False)
    shared = takewhile(lambda column: len(set(column)) == 1, columns)
    return "".join(column[0] for column in shared).strip(" _.-") or stems[0]


def _grids(source: Any, index: int, options: FitOptions) -> list[Grid]:
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        if path.suffix.lower() == ".toml":
            raise SynloomError(f"{path} is a device file already: give it to --device or to assess")
        sheets = options.sheet if path.suffix.lower() in WORKBOOKS else options.sheet[:1]
        grids = [read_grid(path, sheet, options.decimal) for sheet in sheets or [None]]
    else:
        grids = [_array_grid(source, f"array {index + 1}")]
    return [grid.transposed() if options.transpose else grid for grid in grids]


def _array_grid(source: Any, name: str) -> Grid:
    """Reads, or a column of them for each ramp; a dict or a data frame also names its columns."""
    try:
        if hasattr(source, "keys"):
            header = [tuple(map(str, source.keys()))]
            columns = [np.asarray(source[key]).ravel() for key in source.keys()]  # noqa: SIM118
        else:
            array = np.asarray(source, float)
            header, columns = [], list(array.reshape(len(array), -1).T)
        reads = max(map(len, columns))
    except (ValueError, TypeError):
        raise SynloomError(
            f"{name}: give a file's name, an array of reads, or a dict of named columns"
        ) from None
    check_size(name, reads * len(columns))
    cells = [
        ["" if value != value else str(value) for value in column.tolist()]
        + [""] * (reads - len(column))
        for column in columns
    ]
    rows, lines = filled_rows(enumerate([*header, *zip(*cells, strict=True)], 1 - len(header)))
    if not rows:
        raise SynloomError(f"{name} is empty: give some reads")
    return Grid(name, rows, lines, decimal=".")


def _from_parameters(options: FitOptions, notes: list[str]) -> Fit:
    options.refuse((*FILE_KEYS, *RAMP_KEYS), "a device without a measurement")
    name, source = options.name or "device", "given by its parameters"
    notes.append("Made from parameters, with no measurement.")
    if options.kind == "two-state":
        options.refuse(CURVE_KEYS, "a two-state device")
        return Fit(TwoStateDevice(name, source), {}, {})
    if not options.states or options.kind == "loop":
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
