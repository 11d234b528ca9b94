"""What an FPGA offers, for choosing a build."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from amaranth import Elaboratable, Fragment, Shape
from amaranth.hdl import MemoryInstance

SPRAM_BITS = 16 * 16384


@dataclass(frozen=True)
class Resources:
    """LUTs, block RAMs, multipliers and iCE40 SPRAMs.

    ``block_shapes`` has the width and depth of one block RAM in each of its modes, widest first.
    ``clock_mhz`` is a clock that most designs meet, and ``product_mhz`` one that a deep pipeline
    of products and wide sums meets.
    """

    luts: int
    ram_blocks: int
    dsps: int
    sprams: int
    block_shapes: tuple[tuple[int, int], ...]
    clock_mhz: float
    product_mhz: float

    @property
    def block_bytes(self) -> int:
        """What one block RAM holds as a memory of bytes."""
        return max(depth for width, depth in self.block_shapes if width >= 8)

    @property
    def memory_bits(self) -> int:
        width, depth = self.block_shapes[0]
        return self.ram_blocks * width * depth + self.sprams * SPRAM_BITS

    def blocks_for(self, width: int, depth: int) -> int:
        """The fewest block RAMs that hold a memory."""
        return min(-(-width // w) * -(-depth // d) for w, d in self.block_shapes)

    def blocks_in(self, gateware: Elaboratable) -> int:
        """The block RAMs of every ``Ram`` that asks for them, whether the host sees it or not."""
        found = memories(Fragment.get(gateware, None))
        cells = (memory._data for memory in found if memory._attrs.get("ram_style") == "block")
        return sum(self.blocks_for(Shape.cast(each.shape).width, each.depth) for each in cells)


def memories(fragment: Any) -> Iterator[Any]:
    for child, *_ in fragment.subfragments:
        yield from [child] if isinstance(child, MemoryInstance) else memories(child)
