"""A column of reads, with all that its table states about each."""

from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from ....sim_models.fixed import Array
from ...data.grid import Grid
from .units import Conversion


@dataclass(frozen=True)
class Series:
    """``values`` are conductances, or proportional to them. Each other array has an entry for
    each read, and is None where the table has no such column or it never changes."""

    grid: Grid
    name: str
    title: str
    unit: Conversion
    values: Array
    rows: Array
    """Each read's row in ``grid``."""
    slots: Array
    """Each read's place in the order measured, in which those left out still count."""
    counts: Array | None = None
    seconds: Array | None = None
    volts: Array | None = None
    widths: Array | None = None
    light: Array | None = None
    signs: Array | None = None
    """+1 and −1 for the two sorts of pulse, and 0 for none."""
    groups: Array | None = None
    currents: Array | None = None
    """Any current in the table, with its sign: it shows whether ``volts`` drove it."""

    axis: str = ""
    """What ``counts`` counts: "pulse", "cycle" or "row"; or "" if it has no heading."""
    marks: str = ""
    """What gave ``signs``: words for a "direction" or for a "state"; or "" for a polarity."""
    timed: bool = False
    """Whether the unit of ``seconds`` is known."""
    stepped: bool = False
    estimated: bool = False
    """Whether ``counts`` were found from the reads."""
    volts_name: str = ""
    group_name: str = ""
    titles: str = ""

    @property
    def place(self) -> str:
        return f"{self.grid.name}, {self.title}"

    @property
    def file(self) -> str:
        """Its file's and its sheet's names, without the folder."""
        return PurePath(self.grid.name).name

    @property
    def current(self) -> bool:
        return self.unit.unit.quantity == "current"

    @property
    def pulsed(self) -> bool:
        """Whether the table says that pulses came between the reads."""
        stimuli = self.signs, self.volts, self.widths, self.light
        return self.axis == "pulse" or any(column is not None for column in stimuli)

    def line(self, read: int) -> str:
        return self.grid.place(int(self.rows[read]))

    def only(self, kept: Array) -> "Series":
        arrays = {k: v[kept] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]


def runs(labels: Array) -> list[slice]:
    """The stretches over which ``labels`` stays the same."""
    edges = np.r_[0, np.flatnonzero(labels[1:] != labels[:-1]) + 1, len(labels)].tolist()
    return list(map(slice, edges[:-1], edges[1:]))
