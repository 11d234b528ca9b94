"""An engine with standard interfaces."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..blocks.queue import Queue
from ..design import Design
from ..layout import byte_count
from ..link.protocol import LinkBuild
from ..link.station import Station
from ..shell import Shell
from .registers import Registers
from .slaves import BUSES

STREAMS = {
    "samples": "s_axis",
    "results": "m_axis",
    "control": "s_axis_control",
    "readback": "m_axis_readback",
}
"""The AXI-Stream port for each of the shell's streams."""


class AxiStreamSignature(wiring.Signature):
    """AXI4-Stream, seen from the sender.

    Members
    -------
    tdata : Out(8 * bytes)
        One record, its first field lowest, padded with zeros to whole bytes.
    tlast : Out(1)
        Into the engine, a beat's field ``last`` if it has one, and else ignored. Out of it, 1.
    tvalid : Out(1)
        ``tdata`` is on offer.
    tready : In(1)
        It is taken in this cycle, if it is on offer.
    """

    def __init__(self, bits: int) -> None:
        data = Out(8 * byte_count(bits))
        super().__init__({"tdata": data, "tlast": Out(1), "tvalid": Out(1), "tready": In(1)})


class Peripheral(wiring.Component):
    """An engine's shell behind a bus, or on AXI-Stream, or both.

    Members
    -------
    wb, s_axil
        The bus.
    s_axis, m_axis
        Beats of samples, and results.
    s_axis_control, m_axis_readback
        Operations, and the bytes read.
    irq : Out(1)
        High while a result waits in the register ``result``.
    busy : Out(1)
        A sample or an operation is under way, or a result waits.
    """

    irq: Signal
    busy: Signal

    def __init__(self, shell: Shell, identity: int, bus: str | None, axi_stream: bool) -> None:
        self.shell, layout = shell, shell.core.layout
        self.streams = list(STREAMS)[: 2 if bus else 4] if axi_stream else []
        self.marked = layout.sample.vector is not None
        self.registers = Registers(layout, identity, not axi_stream) if bus else None
        members = {}
        if bus and self.registers:
            self.slave = BUSES[bus](self.registers.address_bits)
            members[self.slave.PORT] = self.slave.signature.members["bus"]
        for name in self.streams:
            bits = len(Value.cast(getattr(shell, name).payload))
            port = AxiStreamSignature(bits - (name == "samples" and self.marked))
            members[STREAMS[name]] = shell.signature.members[name].flow(port)
        super().__init__(members | {"busy" if axi_stream else "irq": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shell, registers = self.shell, self.registers

        def add(name: str, part: Any) -> Any:
            m.submodules[name] = ResetInserter(registers.resetting)(part) if registers else part
            return part

        busy: Any = add("shell", shell).busy
        for name in self.streams:
            # The queue keeps every path from an input to an output out of the interface.
            own, port = getattr(shell, name), getattr(self, STREAMS[name])
            queue = add(f"{name}_queue", Queue(own.payload.shape()))
            busy |= queue.o.valid
            if shell.signature.members[name].flow == In:
                marked = name == "samples" and self.marked
                bits = port.tdata[: queue.width - marked]
                m.d.comb += queue.i.payload.eq(Cat(bits, port.tlast) if marked else bits)
                m.d.comb += [queue.i.valid.eq(port.tvalid), port.tready.eq(queue.i.ready)]
                wiring.connect(m, queue.o, own)
            else:
                m.d.comb += [port.tdata.eq(queue.o.payload), port.tlast.eq(1)]
                m.d.comb += [port.tvalid.eq(queue.o.valid), queue.o.ready.eq(port.tready)]
                wiring.connect(m, own, queue.i)
        if self.streams:
            m.d.comb += self.busy.eq(busy)
        if registers:
            m.submodules.slave, m.submodules.registers = self.slave, registers
            wiring.connect(m, wiring.flipped(getattr(self, self.slave.PORT)), self.slave.bus)
            wiring.connect(m, self.slave.access, registers.access)
            m.d.comb += registers.busy.eq(busy)
            for name in STREAMS:
                if name not in self.streams:
                    wiring.connect(m, getattr(registers, name), getattr(shell, name))
            if not self.streams:
                m.d.comb += self.irq.eq(shell.results.valid)
        return m


class SerialTop(wiring.Component):
    """An engine behind Synloom's serial link, with no cell of any vendor.

    Members
    -------
    rx : In(1)
        From the host: 8 data bits, no parity, one stop bit. It is synchronised inside.
    tx : Out(1)
        To the host.
    """

    rx: Signal
    tx: Signal

    def __init__(self, design: Design, link: LinkBuild) -> None:
        self.station = Station(design, link)
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.station = station = self.station
        m.d.comb += [station.rx.eq(self.rx), self.tx.eq(station.tx)]
        return m
