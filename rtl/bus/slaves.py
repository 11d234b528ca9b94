"""The buses."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .registers import AccessSignature

SLAVE_ERROR = 0b10


class WishboneSignature(wiring.Signature):
    """Wishbone B4 classic, seen from the slave.

    Members
    -------
    cyc, stb : In(1)
        Both high, until ``ack`` or ``err``, make an access.
    we : In(1)
        It is a write.
    adr : In(bits)
        The address in bytes; its two lowest bits are ignored.
    sel : In(4)
        The bytes written. A write needs all four.
    dat_i : In(32)
        The word to write.
    dat_o : Out(32)
        The word read, along with ``ack``.
    ack : Out(1)
        The access is done. It comes one cycle after ``stb``.
    err : Out(1)
        In the place of ``ack``: the access was refused.
    """

    def __init__(self, bits: int) -> None:
        inputs = {"cyc": 1, "stb": 1, "we": 1, "adr": bits, "sel": 4, "dat_i": 32}
        outputs = {"dat_o": Out(32), "ack": Out(1), "err": Out(1)}
        super().__init__({name: In(width) for name, width in inputs.items()} | outputs)


class AxiLiteSignature(wiring.Signature):
    """AXI4-Lite, seen from the slave.

    Members
    -------
    awaddr, araddr : In(bits)
        The address in bytes; its two lowest bits are ignored.
    awprot, arprot : In(3)
        Ignored.
    wdata : In(32)
        The word to write.
    wstrb : In(4)
        The bytes written. A write needs all four.
    rdata : Out(32)
        The word read.
    bresp, rresp : Out(2)
        0, OKAY; or 2, SLVERR, if the access was refused.
    awvalid, wvalid, arvalid, bready, rready : In(1)
        The master's side of that channel's handshake.
    awready, wready, arready, bvalid, rvalid : Out(1)
        The slave's side of that channel's handshake.
    """

    def __init__(self, bits: int) -> None:
        members = {}
        for channel, flow, back, widths in (
            ("aw", In, Out, {"addr": bits, "prot": 3}),
            ("w", In, Out, {"data": 32, "strb": 4}),
            ("b", Out, In, {"resp": 2}),
            ("ar", In, Out, {"addr": bits, "prot": 3}),
            ("r", Out, In, {"data": 32, "resp": 2}),
        ):
            members |= {channel + name: flow(width) for name, width in widths.items()}
            members |= {f"{channel}valid": flow(1), f"{channel}ready": back(1)}
        super().__init__(members)


class Wishbone(wiring.Component):
    """A Wishbone slave that takes two cycles for an access.

    Members
    -------
    bus : Out(WishboneSignature)
    access : Out(AccessSignature)
    """

    PORT = "wb"

    bus: Any
    access: Any

    def __init__(self, word_bits: int) -> None:
        bus = WishboneSignature(word_bits + 2)
        super().__init__({"bus": Out(bus), "access": Out(AccessSignature(word_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, access = self.bus, self.access
        done = Signal()
        failed = Signal()
        m.d.comb += [
            access.strobe.eq(bus.cyc & bus.stb & ~done),
            access.write.eq(bus.we),
            access.address.eq(bus.adr[2:]),
            access.write_data.eq(bus.dat_i),
            access.whole.eq(bus.sel.all()),
            # A master that gives up an access gets no answer to it.
            bus.ack.eq(bus.cyc & bus.stb & done & ~failed),
            bus.err.eq(bus.cyc & bus.stb & done & failed),
        ]
        m.d.sync += done.eq(access.strobe)
        with m.If(access.strobe):
            m.d.sync += [failed.eq(access.refused), bus.dat_o.eq(access.read_data)]
        return m


class AxiLite(wiring.Component):
    """An AXI4-Lite slave whose outputs depend on registers alone. Reads and writes take turns.

    Members
    -------
    bus : Out(AxiLiteSignature)
    access : Out(AccessSignature)
    """

    PORT = "s_axil"

    bus: Any
    access: Any

    def __init__(self, word_bits: int) -> None:
        bus = AxiLiteSignature(word_bits + 2)
        super().__init__({"bus": Out(bus), "access": Out(AccessSignature(word_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, access = self.bus, self.access
        writing = Signal()
        reading = Signal()
        write_next = Signal()
        response = Mux(access.refused, SLAVE_ERROR, 0)
        m.d.comb += [
            bus.awready.eq(writing),
            bus.wready.eq(writing),
            bus.arready.eq(reading),
            access.strobe.eq(writing | reading),
            access.write.eq(writing),
            access.address.eq(Mux(writing, bus.awaddr, bus.araddr)[2:]),
            access.write_data.eq(bus.wdata),
            access.whole.eq(bus.wstrb.all()),
            write_next.eq(bus.awvalid & bus.wvalid & ~bus.bvalid & ~writing),
        ]
        m.d.sync += writing.eq(write_next)
        m.d.sync += reading.eq(bus.arvalid & ~bus.rvalid & ~reading & ~write_next)
        with m.If(writing):
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(response)]
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        with m.If(reading):
            m.d.sync += [bus.rvalid.eq(1), bus.rresp.eq(response), bus.rdata.eq(access.read_data)]
        with m.Elif(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        return m


BUSES: dict[str, type[Wishbone | AxiLite]] = {"wishbone": Wishbone, "axi-lite": AxiLite}
