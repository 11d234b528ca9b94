"""A bitstream that starts up loaded."""

import hashlib
from collections.abc import Mapping
from typing import Any

from amaranth import Elaboratable, Fragment, Value
from amaranth.hdl import MemoryData
from amaranth.sim import Simulator

from .core import REGION_LATENCY, Core
from .layout import SETTINGS
from .resources import memories


def tag(spaces: Mapping[int, bytes]) -> str:
    """Stands for the contents of a shell's spaces."""
    digest = hashlib.sha256(b"".join(spaces[number] for number in sorted(spaces)))
    return digest.hexdigest()[:12]


class Boot:
    """The bytes that a host would write to each space, and what they leave in the memories.

    An engine may keep a region in several memories, or derive others from it. So this loads a
    ``core`` in simulation, and notes every memory's words.
    """

    def __init__(self, core: Core, spaces: Mapping[int, bytes]) -> None:
        self.spaces, self.tag = spaces, tag(spaces)
        self.words: list[list[int]] = []
        fragment = Fragment.get(core, None)

        async def load(ctx: Any) -> None:
            ctx.set(Value.cast(core.settings), self.number(SETTINGS))
            for region in core.layout.regions:
                port, size = getattr(core.regions, region.name), region.word_bytes
                data = spaces[core.layout.space(region.name)]
                for address in range(region.depth):
                    word = data[address * size : (address + 1) * size]
                    ctx.set(port.address, address)
                    ctx.set(port.write_data, int.from_bytes(word, "little"))
                    for select, write, cycles in (1, 1, 1), (1, 0, REGION_LATENCY), (0, 0, 1):
                        ctx.set(port.select, select)
                        ctx.set(port.write, write)
                        await ctx.tick().repeat(cycles)
            await ctx.tick().repeat(4 * REGION_LATENCY)
            for memory in memories(fragment):
                self.words.append([ctx.get(memory._data[n]) for n in range(memory._data.depth)])

        simulator = Simulator(fragment)
        simulator.add_clock(1e-8)
        simulator.add_testbench(load)
        simulator.run()

    def number(self, space: int) -> int:
        return int.from_bytes(self.spaces[space], "little")


class Preloaded(Elaboratable):
    """A core whose memories start with a boot's words."""

    def __init__(self, core: Core, boot: Boot) -> None:
        self.core, self.boot = core, boot

    def elaborate(self, platform: Any) -> Fragment:
        fragment = Fragment.get(self.core, platform)
        for memory, words in zip(memories(fragment), self.boot.words, strict=True):
            # The memories are made during elaboration, after which Amaranth freezes their contents.
            memory._data = MemoryData(shape=memory._data.shape, depth=len(words), init=words)
            memory._attrs = {**memory._attrs, "preloaded": 1}
        return fragment
