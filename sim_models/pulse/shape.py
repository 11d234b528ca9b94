"""Sizes of a pulse-programmed network, and of the spike-timing neuron."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from ..fixed import Array, bits_for
from .formats import CODE_BITS, LEVEL_BITS, NOISY_SUM_BITS, POWER_BITS, VARIANCE_BITS


@dataclass(frozen=True)
class LayerShape:
    """A crossbar of G+/G− pairs. A bias, if any, is the last of its ``rows``."""

    inputs: int
    rows: int
    columns: int

    @property
    def pairs(self) -> int:
        return self.rows * self.columns


@dataclass(frozen=True)
class PulseShape:
    """``sizes`` counts the inputs, each hidden layer's units, and the labels.

    With several ``planes``, a network of one layer and no bias is cut into that many equal
    blocks, and each block of inputs reaches only its own block of outputs.

    The other fields each add logic, which a shape without them does not have.
    """

    sizes: tuple[int, ...]
    bias: bool = True
    planes: int = 1
    physical: bool = False
    """Read noise from each device's conductance, and erasing by depression."""
    ends: bool = False
    """Each device has its own G_min and G_max, and write noise that does not add up."""
    tile_rows: int = 0
    """Rows of a tile, whose columns each have their own ADC range; the bias is in the first."""
    wires: bool = False
    """Each row of those tiles gets only a share of its level."""
    fixed_noise: bool = False
    """Read noise of one size for a whole layer, which must then be a single tile."""
    trace: bool = False
    """Results can report every pulse."""

    def __post_init__(self) -> None:
        assert self.physical or not self.ends
        assert self.tile_rows or not self.wires
        assert not (self.fixed_noise and (self.tile_rows or self.physical))

    @property
    def inputs(self) -> int:
        return self.sizes[0]

    @property
    def labels(self) -> int:
        return self.sizes[-1]

    @cached_property
    def layers(self) -> list[LayerShape]:
        pairs = zip(self.sizes, self.sizes[1:], strict=False)
        return [LayerShape(inputs, inputs + self.bias, columns) for inputs, columns in pairs]

    @property
    def pairs(self) -> int:
        return sum(layer.pairs for layer in self.layers)

    @cached_property
    def row_bits(self) -> int:
        return bits_for(max(layer.rows for layer in self.layers) - 1)

    @cached_property
    def column_bits(self) -> int:
        return bits_for(max(self.sizes[1:]) - 1)

    @property
    def layer_bits(self) -> int:
        return bits_for(len(self.sizes) - 2)

    @property
    def address_bits(self) -> int:
        """A device's address is, from the lowest bit: side (0 for G+), column, row, layer."""
        return 1 + self.column_bits + self.row_bits + self.layer_bits

    @property
    def sum_bits(self) -> int:
        """Width of a column's signed sum, which therefore never overflows."""
        return 1 + CODE_BITS + LEVEL_BITS + self.row_bits

    @cached_property
    def tile_bits(self) -> int:
        rows = max(layer.rows for layer in self.layers)
        return bits_for((rows - 1) // (self.tile_rows or rows))

    @property
    def variance_bits(self) -> int:
        """Width of a column's or a row's sum of variances."""
        return VARIANCE_BITS + 1 + POWER_BITS + max(self.row_bits, self.column_bits)

    @property
    def reading_bits(self) -> int:
        """Width of a column's signed sum with its noise."""
        return max(self.sum_bits, NOISY_SUM_BITS) + 1 if self.physical else self.sum_bits

    def split(self, conductances: Array) -> list[Array]:
        """Views of a (pairs, 2) array, one (rows, columns, 2) for each layer."""
        ends = accumulate(layer.pairs for layer in self.layers)
        return [
            conductances[end - layer.pairs : end].reshape(layer.rows, layer.columns, 2)
            for end, layer in zip(ends, self.layers, strict=True)
        ]

    def addresses(self) -> Array:
        """Every device's address: (pairs, 2)."""
        parts = []
        for number, layer in enumerate(self.layers):
            row, column, side = np.ogrid[: layer.rows, : layer.columns, :2]
            parts.append(((number << self.row_bits | row) << self.column_bits | column) << 1 | side)
        return np.concatenate([part.reshape(-1, 2) for part in parts])

    def locate(self, address: Any) -> tuple[Any, Any, Any, Any]:
        """Layer, row, column and side."""
        line, column = divmod(address >> 1, 1 << self.column_bits)
        layer, row = divmod(line, 1 << self.row_bits)
        return layer, row, column, address & 1


AGE_BITS = 7
NEVER = 2**AGE_BITS - 1
"""Ticks since a spike saturate here, and no pulse is given for so old a spike."""
BURST_BITS = 6
"""The pulses given for one pair of spikes."""
LEAK_BITS = 4


@dataclass(frozen=True)
class TimingShape:
    """One leaky neuron behind ``inputs`` single devices."""

    inputs: int

    @property
    def potential_bits(self) -> int:
        """The potential is below the threshold before each tick, so it never overflows this."""
        return 1 + self.threshold_bits

    @property
    def threshold_bits(self) -> int:
        return CODE_BITS + bits_for(self.inputs)
