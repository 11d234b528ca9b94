"""Block RAM."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from ..core import RegionSignature
from .pipeline import delayed


class Ram(wiring.Component):
    """A memory with one read port and one write port, and no initial contents.

    A read takes ``latency`` cycles: 1, or 3 if ``staged``, which registers every port for
    memories that span many blocks. Reading a word in the cycle that writes it gives an undefined
    value, which spares the bypass logic. ``block=False`` lets synthesis use LUTs or flip-flops.

    Members
    -------
    read_address : In(range(depth))
    read_enable : In(1, init=1)
        While low, ``read_data`` holds. Not for a staged memory.
    read_data : Out(width)
    write_address : In(range(depth))
    write_data : In(width)
    write : In(1)
    host : In(RegionSignature)
        Takes over both ports while selected; leave it open for a private memory.
    """

    read_address: Signal
    read_enable: Signal
    read_data: Signal
    write_address: Signal
    write_data: Signal
    write: Signal
    host: Any

    def __init__(self, width: int, depth: int, *, staged: bool = False, block: bool = True) -> None:
        self.width, self.depth = width, max(depth, 2)
        self.staged, self.block = staged, block
        self.latency = 3 if staged else 1
        super().__init__(
            {
                "read_address": In(range(self.depth)),
                "read_enable": In(1, init=1),
                "read_data": Out(width),
                "write_address": In(range(self.depth)),
                "write_data": In(width),
                "write": In(1),
                "host": In(RegionSignature(width, depth)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        attrs: dict[str, Any] = {"no_rw_check": 1} | ({"ram_style": "block"} if self.block else {})
        m.submodules.cells = cells = memory.Memory(
            shape=self.width, depth=self.depth, init=[], attrs=attrs
        )
        reader, writer, host = cells.read_port(), cells.write_port(), self.host
        stages = int(self.staged)

        def shared(from_host: Any, from_engine: Any) -> Any:
            return delayed(m, Mux(host.select, from_host, from_engine), stages)

        m.d.comb += [
            reader.addr.eq(shared(host.address, self.read_address)),
            reader.en.eq(1 if self.staged else self.read_enable | host.select),
            writer.addr.eq(shared(host.address, self.write_address)),
            writer.data.eq(shared(host.write_data, self.write_data)),
            writer.en.eq(delayed(m, host.write | self.write, stages, reset=True)),
            self.read_data.eq(delayed(m, reader.data, stages)),
            host.read_data.eq(self.read_data),
        ]
        return m


def delayed_in_ram(m: Module, value: Any, cycles: int) -> Any:
    """As ``delayed``, for two cycles or more, in a block RAM in place of flip-flops."""
    ram = Ram(len(value), 1 << cycles.bit_length())
    m.submodules += ram
    m.d.sync += ram.read_address.eq(ram.read_address + 1)
    m.d.comb += [ram.write_address.eq(ram.read_address + cycles - 1), ram.write.eq(1)]
    m.d.comb += ram.write_data.eq(value)
    return ram.read_data.as_signed() if value.shape().signed else ram.read_data
