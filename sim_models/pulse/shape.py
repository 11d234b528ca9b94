"""Sizes of a pulse-programmed network, and of the spike-timing neuron."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, repeat
from typing import Any, NamedTuple

import numpy as np

from ..fixed import Array, bits_for
from .formats import (
    ACCUMULATOR_BITS,
    CODE_BITS,
    DIRECT,
    LEVEL_BITS,
    NOISY_SUM_BITS,
    POWER_BITS,
    PURPOSE_SHIFT,
    TIKI_TAKA,
    VARIANCE_BITS,
)


class ConvolutionShape(NamedTuple):
    """A square ``kernel`` on a map of ``height`` × ``width`` × ``depth``, with no padding, and
    then the largest of each square ``pool``. Positions that fill no pool are left out."""

    height: int
    width: int
    depth: int
    channels: int
    kernel: int
    pool: int

    @property
    def inputs(self) -> int:
        return self.kernel**2 * self.depth

    @property
    def pooled(self) -> tuple[int, int, int]:
        """The height, width and depth of the map that it gives."""
        down, across = ((side - self.kernel + 1) // self.pool for side in self[:2])
        return down, across, self.channels

    @property
    def pools(self) -> int:
        return self.pooled[0] * self.pooled[1]

    @property
    def positions(self) -> int:
        return self.pools * self.pool**2

    def corners(self) -> Array:
        """Where in the map each position starts: (pools, places in a pool)."""
        y, x, down, across = np.ogrid[: self.pooled[0], : self.pooled[1], : self.pool, : self.pool]
        pixels = (y * self.pool + down) * self.width + x * self.pool + across
        return np.reshape(pixels * self.depth, (self.pools, -1))

    def offsets(self) -> Array:
        """How far from a corner each of the crossbar's rows takes its input."""
        down, along = np.ogrid[: self.kernel, : self.kernel * self.depth]
        return np.ravel(down * self.width * self.depth + along)


@dataclass(frozen=True)
class LayerShape:
    """A crossbar of G+/G− pairs. A bias, if any, is the last of its ``rows``."""

    inputs: int
    rows: int
    columns: int
    positions: int = 1
    """Times that it is read for one sample."""

    @property
    def pairs(self) -> int:
        return self.rows * self.columns

    @property
    def turn_bits(self) -> int:
        """Tiki-Taka reads each row once in two to the power of this many turns."""
        return bits_for(self.rows - 1)


@dataclass(frozen=True)
class PulseShape:
    """``sizes`` counts the inputs, each hidden layer's units, and the labels. Any
    ``convolutions`` stand between the inputs and the first of those, and are the first ``layers``.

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
    algorithm: int = DIRECT
    """The others have an accumulator for each weight. Under Tiki-Taka a pair is a weight's device
    and its fast device, and both are read against a reference that is a setting."""
    convolutions: tuple[ConvolutionShape, ...] = ()

    def __post_init__(self) -> None:
        assert not (self.convolutions and self.fixed_noise)
        assert self.planes == 1 or not (self.convolutions or self.algorithm)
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
        sizes = [(c.inputs, c.channels, c.positions) for c in self.convolutions]
        features = self.map_starts[-1] - self.map_starts[-2]
        sizes += zip((features, *self.sizes[1:]), self.sizes[1:], repeat(1), strict=False)
        return [LayerShape(inputs, inputs + self.bias, *rest) for inputs, *rest in sizes]

    @property
    def first_dense(self) -> int:
        return len(self.convolutions)

    @cached_property
    def map_starts(self) -> list[int]:
        """Where the inputs and each pooled map start, if laid end to end; and where they end."""
        maps = (c.pools * c.channels for c in self.convolutions)
        return list(accumulate((self.inputs, *maps), initial=0))

    @property
    def pool_bits(self) -> int:
        return bits_for(max(c.pool**2 for c in self.convolutions) - 1)

    @property
    def position_bits(self) -> int:
        """A position's number is its pool's, and below that its place in the pool."""
        if not self.convolutions:
            return 0
        return bits_for(max(c.pools for c in self.convolutions) - 1) + self.pool_bits

    @property
    def salt_shift(self) -> int:
        """The draws at a position are under the usual key ^ its number << this."""
        return PURPOSE_SHIFT - self.position_bits

    @property
    def widest(self) -> int:
        return max(layer.columns for layer in self.layers)

    @property
    def fast(self) -> bool:
        """Whether each weight has a fast device."""
        return self.algorithm == TIKI_TAKA

    @property
    def accumulator_bits(self) -> int:
        return ACCUMULATOR_BITS[self.algorithm]

    @property
    def pairs(self) -> int:
        return sum(layer.pairs for layer in self.layers)

    @property
    def products(self) -> int:
        """Of one forward pass."""
        return sum(layer.pairs * layer.positions for layer in self.layers)

    @property
    def patch_cells(self) -> int:
        """The convolutions' inputs, over all of their positions."""
        return sum(c.inputs * c.positions for c in self.convolutions)

    @cached_property
    def row_bits(self) -> int:
        return bits_for(max(layer.rows for layer in self.layers) - 1)

    @cached_property
    def column_bits(self) -> int:
        return bits_for(self.widest - 1)

    @property
    def layer_bits(self) -> int:
        return bits_for(len(self.layers) - 1)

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
