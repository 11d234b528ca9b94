"""The shell that every engine sits in."""

import enum
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..sim_models.fixed import Field
from .boot import Boot, Preloaded
from .core import REGION_LATENCY, Core
from .layout import COUNTERS, CYCLES, FIRST_REGION, SETTINGS, byte_count, struct


class Op(enum.IntEnum):
    SELECT = 0
    """Go to the start of space ``data``. Like every operation, it waits for an idle engine."""
    WRITE = 1
    """Write the next byte."""
    READ = 2
    """Put the next byte on ``readback``."""


OPS = {
    Op.SELECT: "select: go to the start of the space numbered `data`",
    Op.WRITE: "write: `data` is the next byte of that space",
    Op.READ: "read: give the next byte of that space",
}
CONTROL_FIELDS = (
    Field("data", 8, meaning="A space's number, or a byte to write; a read ignores it."),
    Field("op", 2, meaning="The operation.", codes={int(op): text for op, text in OPS.items()}),
)
CONTROL = struct(CONTROL_FIELDS)


class Shell(wiring.Component):
    """Holds an engine's settings and counters, and loads and reads its regions a byte at a time.

    A space is written or read whole, low byte first; each word of a region is padded to whole
    bytes. Settings are written only. Offer no sample while an operation is pending.

    Members
    -------
    control : In(stream.Signature(CONTROL))
        Operations on the spaces. Each is taken only once the engine is idle.
    readback : Out(stream.Signature(8))
        A byte for each read.
    samples : In(stream)
        Beats of samples.
    results : Out(stream)
        In the order of their samples.
    busy : Out(1)
        A sample or an operation is under way.
    """

    control: Any
    readback: Any
    samples: Any
    results: Any
    busy: Signal

    def __init__(self, core: Core, boot: Boot | None = None) -> None:
        self.core, self.boot = core, boot
        super().__init__(
            {
                "control": In(stream.Signature(CONTROL)),
                "readback": Out(stream.Signature(8)),
                "samples": In(stream.Signature(struct(core.layout.sample.beat))),
                "results": Out(stream.Signature(struct(core.layout.result))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, boot = self.core, self.boot
        m.submodules.core = Preloaded(core, boot) if boot else core
        regions = core.layout.regions
        chosen = Signal(FIRST_REGION + len(regions))
        byte = Signal(8)
        shift = Signal(len(chosen))
        idle = Signal()

        active = Signal(3)
        m.d.sync += active.eq(Cat(self.samples.valid | core.busy, active))
        m.d.comb += [
            core.samples.payload.eq(self.samples.payload),
            core.samples.valid.eq(self.samples.valid & idle),
            self.samples.ready.eq(core.samples.ready & idle),
            self.control.ready.eq(idle & ~active.any() & ~self.samples.valid),
            self.busy.eq(~idle | active.any()),
        ]
        wiring.connect(m, core.results, wiring.flipped(self.results))

        at_reset = boot.number(SETTINGS) if boot else 0
        settings = Signal(8 * byte_count(len(Value.cast(core.settings))), init=at_reset)
        m.d.comb += core.settings.eq(settings)
        with m.If(shift[SETTINGS]):
            m.d.sync += settings.eq(Cat(settings[8:], byte))
        counters = self._counters(m, shift[COUNTERS], byte, active[0])

        # One staging register serves all regions: bytes enter at its top and leave at its bottom.
        longest = max((region.word_bytes for region in regions), default=1)
        stage = Signal(8 * longest, reset_less=True)
        shift_stage, load, select, store = Signal(), Signal(), Signal(), Signal()
        address = Signal(range(max([2, *(region.depth for region in regions)])))
        position = Signal(range(longest + 1))
        word_bytes = Signal.like(position)
        fetched: Any = 0
        for number, region in enumerate(regions, FIRST_REGION):
            port = getattr(core.regions, region.name)
            m.d.sync += port.select.eq(select & chosen[number])
            m.d.sync += port.write.eq(store & chosen[number])
            m.d.comb += port.address.eq(address)
            m.d.comb += port.write_data.eq(stage[-8 * region.word_bytes :])
            with m.If(chosen[number]):
                m.d.sync += word_bytes.eq(region.word_bytes)
            if region.state:
                fetched |= Mux(chosen[number], port.read_data, 0)
        with m.If(shift_stage):
            m.d.sync += stage.eq(Mux(load, fetched, Cat(stage[8:], byte)))

        writing = Signal()
        wait = Signal(range(REGION_LATENCY + 2))
        in_region = chosen[FIRST_REGION:].any()
        m.d.sync += [shift.eq(0), shift_stage.eq(0), load.eq(0)]
        m.d.comb += self.readback.payload.eq(byte)

        def advance() -> None:
            m.d.sync += [shift.eq(chosen), shift_stage.eq(1), position.eq(position + 1)]
            m.next = "shift"

        with m.FSM():
            with m.State("idle"):
                m.d.comb += idle.eq(1)
                command = self.control.payload
                m.d.sync += [byte.eq(command.data), writing.eq(command.op == Op.WRITE)]
                with m.If(self.control.valid & self.control.ready):
                    with m.If(command.op == Op.SELECT):
                        m.d.sync += chosen.eq(Cat(command.data == n for n in range(len(chosen))))
                        m.d.sync += [address.eq(0), position.eq(0)]
                    with m.Elif(command.op == Op.WRITE):
                        advance()
                    with m.Elif(in_region & (position == 0)):
                        m.next = "access"
                    with m.Else():
                        m.next = "pick"
            with m.State("shift"):
                m.next = "idle"
                with m.If(in_region & (position == word_bytes)):
                    m.d.sync += position.eq(0)
                    with m.If(writing):
                        m.next = "access"
                    with m.Else():
                        m.d.sync += address.eq(address + 1)
            with m.State("access"):
                m.d.comb += [select.eq(1), store.eq(writing & (wait == 0))]
                m.d.sync += wait.eq(wait + 1)
                with m.If(wait == REGION_LATENCY):
                    m.d.sync += [wait.eq(0), load.eq(~writing), shift_stage.eq(~writing)]
                    m.next = "release"
            with m.State("release"):
                m.next = "pick"
                with m.If(writing):
                    m.d.sync += address.eq(address + 1)
                    m.next = "idle"
            with m.State("pick"):
                m.d.sync += byte.eq(Mux(in_region, stage[:8], counters[:8]))
                m.next = "offer"
            with m.State("offer"):
                m.d.comb += self.readback.valid.eq(1)
                with m.If(self.readback.ready):
                    advance()
        return m

    def _counters(self, m: Module, shift: Value, byte: Value, active: Value) -> Value:
        """Counters as one shift register; a byte read goes back in, so reading keeps them."""
        core = self.core
        fields = (*core.layout.counter_fields, CYCLES)
        at_reset = struct(fields).from_bits(self.boot.number(COUNTERS) if self.boot else 0)
        totals = [Signal(f.width, name=f.name, init=at_reset[f.name]) for f in fields]
        chain = Cat(*totals, Signal(-sum(field.width for field in fields) % 8, name="padding"))
        steps = Signal.like(core.count)
        m.d.sync += steps.eq(core.count)
        m.d.comb += core.counters.eq(Cat(totals[:-1]))
        # A sum goes unused during a shift. With ``shift`` in place of the step's upper zeros, each
        # bit's adder and multiplexer have four inputs between them, and so share a LUT.
        for total, step in zip(
            totals, [*(steps[f.name] for f in fields[:-1]), active], strict=True
        ):
            m.d.sync += total.eq(total + Cat(step, shift.replicate(len(total) - len(step))))
        with m.If(shift):
            m.d.sync += chain.eq(Cat(chain[8:], byte))
        return chain
