"""What a real two-state device does to reads and writes, under either rule."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from ..compiling import compiled
from ..fixed import Array
from ..model import Model
from ..randomness import draw
from .noise import Noise
from .shape import CONTRAST_BITS, LINE_SHIFT, PULSE_ADDRESS, SHARE_BITS


class Faults(NamedTuple):
    """One array's fault settings. The defaults are those of the ideal device."""

    stuck_key: int = 0
    stuck: int = 0
    stuck_on: int = 0
    failed: int = 0
    contrast: int = 1 << CONTRAST_BITS

    @classmethod
    def of(cls, settings: Mapping[str, Any], array: int) -> Self:
        """From an engine's settings, which have none where the shape has no faults."""
        if "stuck_keys" not in settings:
            return cls()
        return cls(int(settings["stuck_keys"][array]), *(settings[key] for key in cls._fields[1:]))


@register_jitable(inline="always")
def cell_address(line: Any, row: Any, plane: Any) -> Any:
    return line << LINE_SHIFT | row << 1 | plane


@register_jitable(inline="always")
def share(key: Any, address: Any) -> Any:
    return draw(key, address) >> (32 - SHARE_BITS)


@register_jitable(inline="always")
def lost(faults: Faults, step_key: int, address: int) -> Any:
    """Whether a write pulse leaves its cell as it was: the cell is stuck, or the pulse fails."""
    if faults.stuck and share(faults.stuck_key, address) < faults.stuck:
        return True
    return faults.failed > 0 and share(step_key, PULSE_ADDRESS | address) < faults.failed


@register_jitable(inline="always")
def sensed(total: Any, contrast: int) -> Any:
    """A sum of ideal cells as the real ones give it, to the nearest on cell; halves round up.

    The off cells' common current is taken out by G−, or else by a reference row.
    """
    return (total * contrast + (1 << (CONTRAST_BITS - 1))) >> CONTRAST_BITS


@compiled()
def stick(cells: Array, faults: Faults) -> None:
    """Put the stuck ones among ``cells``, indexed by line, row and plane, into their state."""
    for line, row, plane in np.ndindex(cells.shape):
        place = share(faults.stuck_key, cell_address(line, row, plane))
        if place < faults.stuck:
            cells[line, row, plane] = place < faults.stuck_on


class CellModel(Model):
    """A model that counts, for endurance, the write pulses that each cell has had."""

    def __init__(self) -> None:
        super().__init__()
        self.writes: dict[str, Array] = {}

    def writes_to(self, region: str) -> Array:
        if region not in self.writes:
            self.writes[region] = np.zeros(self.regions[region].shape, np.uint32)
        return self.writes[region]

    def take_reads(self, number: int, array: str, reads: int) -> Noise | None:
        """An array's noise for its next ``reads``, which are counted; None if it has none."""
        counter = f"{array}_reads"
        if counter not in self.counters:
            return None
        noise = Noise.of(self.settings, number, int(self.counters[counter]))
        self.counters[counter] += reads
        return noise

    def count(self, **totals: int) -> None:
        """Add to the counters; ``writes_lost`` exists only where writes can be lost."""
        for name, total in totals.items():
            if total:
                self.counters[name] += total
