"""CrossSim's ΔG tables: conductance bins, CDF points, and then a row of ΔG for each point."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.pulse.device import MAX_PULSES, PulseDevice, resampled
from ....sim_models.pulse.formats import BINS
from ...data.cells import is_number, parse
from ...data.columns import find_decimal
from ...data.grid import Grid
from ..files import rounded
from ..options import FitOptions
from ..reading.units import Unit, conversion
from .curves import nonlinearity
from .pulse import SIDES, residuals
from .result import Fit, conductance_range
from .tables import CENTRES

SLICES = 1024
MAX_POINTS = 5000


@dataclass(frozen=True)
class StepTable:
    """``steps`` is (bins, ``SLICES``): equally likely changes at each of ``bins``."""

    name: str
    bins: Array
    steps: Array

    @property
    def sign(self) -> int:
        return 1 if self.steps.mean() > 0 else -1


def read_step_table(grid: Grid) -> StepTable | None:
    """None unless the grid starts with rising bins and then a CDF from 0 to 1."""
    if len(grid.rows) > MAX_POINTS:
        return None
    rows = [[cell for cell in row if cell.strip()] for row in grid.rows]
    first = next((i for i, row in enumerate(rows) if all(map(is_number, row[:3]))), len(rows))
    if len(rows) < first + 4 or min(len(rows[first]), len(rows[first + 1])) < 3:
        return None
    decimal = find_decimal(grid)
    bins, cdf = (parse(row, decimal)[0] for row in rows[first : first + 2])
    is_cdf = (np.diff(cdf) >= 0).all() and 0 <= cdf[0] < 0.1 and 0.9 < cdf[-1] <= 1
    matrix = rows[first + 2 :]
    shaped = len(cdf) != len(bins) or len(matrix) == len(cdf)
    if not (is_cdf and shaped and (np.diff(bins) > 0).all() and len(matrix[0]) == len(bins)):
        return None
    changes = [parse(row, decimal)[0] for row in matrix]
    for index, values in enumerate(changes):
        if len(values) != len(bins) or np.isnan(values).any():
            raise SynloomError(
                f"{grid.place(first + 2 + index)}: a row of this ΔG table needs "
                f"{len(bins)} numbers, one for each bin: correct it"
            )
    if len(matrix) != len(cdf):
        raise SynloomError(
            f"{grid.name} has {len(cdf)} CDF points but {len(matrix)} rows of ΔG: export it again"
        )
    chances = (np.arange(SLICES) + 0.5) / SLICES
    steps = [np.interp(chances, cdf, column) for column in np.transpose(changes)]
    return StepTable(grid.name, bins, np.array(steps))


def fit_step_tables(
    tables: list[StepTable], name: str, source: str, options: FitOptions, notes: list[str]
) -> Fit:
    tables = sorted(tables, key=lambda table: -table.sign)
    if [table.sign for table in tables] not in ([1], [1, -1]):
        raise SynloomError(f"{source}: give one increasing ΔG table, and one decreasing with it")
    convert = conversion(Unit("conductance", 1.0, "S"), options.unit, options.read_voltage, source)
    if convert.unit.quantity == "resistance":
        raise SynloomError(f"{source}: a ΔG table holds conductances: give --unit in siemens")
    low, high = min(t.bins[0] for t in tables), max(t.bins[-1] for t in tables)
    steps = np.zeros((2, BINS, SLICES))
    figures: dict[str, Any] = {"nonlinearity_down": None}
    ends = convert(np.array([low, high])).tolist()
    measured: dict[str, Any] = {"low": ends[0], "high": ends[1]}
    counts = [0, 0]
    for index, table in enumerate(tables):
        side, places = SIDES[table.sign], (table.bins - low) / (high - low)
        shares = table.steps / (high - low)
        steps[index] = np.transpose([np.interp(CENTRES, places, column) for column in shares.T])
        curve = _mean_path(table, places, shares.mean(axis=1))
        counts[index] = len(curve) - 1
        at = np.unique(np.linspace(0, counts[index], 1000).round()).astype(int)
        figures[f"nonlinearity_{side}"] = nonlinearity(at / counts[index], curve[at])
        measured |= {f"{side}_pulses": at.astype(float), f"{side}_start": float(curve[0])}
        measured[f"{side}_reads"] = measured[f"{side}_smooth"] = rounded(curve[at])
        notes.append(
            f"{table.name}: a CrossSim ΔG table of {len(table.bins)} bins, {convert}; "
            f"its mean steps cross the range in {counts[index]:,} pulses {side}."
        )
    model = PulseDevice(
        name,
        source,
        rounded(resampled(steps)),
        counts[0],
        counts[1],
        potentiation_only=len(tables) == 1,
        **conductance_range(ends[0], ends[1], convert, notes),
    )
    if len(tables) == 1:
        notes.append("There is no decreasing table, and none was invented.")
    if options.write_noise is None:
        notes.append("A ΔG table cannot tell read from write noise: all counts as write noise.")
    else:
        model = model.with_write_noise(options.write_noise)
    return Fit(model, figures | {"pulses_estimated": True} | residuals(model, measured), measured)


def _mean_path(table: StepTable, places: Array, means: Array) -> Array:
    """Where the mean steps lead, pulse by pulse, until the far end or until they stall."""
    path = [float(places[0 if table.sign > 0 else -1])]
    stalled = 0.01 * np.abs(means).mean()
    while len(path) <= MAX_PULSES:
        step = float(np.interp(path[-1], places, means))
        if table.sign * step <= stalled or not places[0] <= path[-1] + step / 2 <= places[-1]:
            break
        path.append(min(max(path[-1] + step, 0.0), 1.0))
    if len(path) < 2:
        raise SynloomError(f"{table.name}: the mean ΔG of the first bin leads nowhere: check it")
    return np.array(path)
