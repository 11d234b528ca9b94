"""Row recruitment."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import WindowedShape
from ...sim_models.fixed import Field, bits_for
from ..blocks.arithmetic import times
from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region
from .cutter import patch_layout
from .faults import FAULTS, FaultCheck, cell_address
from .matcher import row_layout, winner_layout


def cursor_region(shape: WindowedShape) -> Region:
    """Each window's next free slot and bank. The banks fill in turn."""
    meaning = "A window's next free template: part 0 is its slot, and part 1 its bank."
    element = Field(
        "cursors", bits_for(max(shape.slots, shape.banks - 1)), count=2, meaning=meaning
    )
    return Region(element, (shape.windows, 2), shape.windows, axes=("window", "part"))


class Recruiter(wiring.Component):
    """Has each patch matched, and writes it to a free row if no template is near.

    It holds the patch on ``i`` until that is settled, so one window is in hand at a time.

    Members
    -------
    i : In(stream.Signature(patch_layout))
    novelty : In(distance_bits)
        The least distance to every row that makes a patch new.
    probe : Out(stream.Signature(patch_layout))
    winners : In(stream.Signature(winner_layout))
    write : Out(stream.Signature(row_layout))
        To and from the ``Matcher``.
    key : In(32)
    faults : In(FAULTS)
    lost : Out(1)
        A pulse was lost. These three count only if the shape has faults.
    done : Out(1)
        High for a cycle after a sample's last window.
    host : In(RegionSignature)
        The cursors.
    """

    i: Any
    novelty: Signal
    probe: Any
    winners: Any
    write: Any
    key: Signal
    faults: Any
    lost: Signal
    done: Signal
    host: Any

    def __init__(self, shape: WindowedShape) -> None:
        self.shape, self.cursor_bits = shape, cursor_region(shape).element.bits
        super().__init__(
            {
                "i": In(stream.Signature(patch_layout(shape))),
                "novelty": In(shape.distance_bits),
                "probe": Out(stream.Signature(patch_layout(shape))),
                "winners": In(stream.Signature(winner_layout(shape))),
                "write": Out(stream.Signature(row_layout(shape))),
                "key": In(32),
                "faults": In(FAULTS),
                "lost": Out(1),
                "done": Out(1),
                "host": In(RegionSignature(self.cursor_bits, shape.windows)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, row = self.shape, self.write.payload
        m.submodules.cursors = ram = Ram(self.cursor_bits, shape.windows, block=shape.windows > 16)
        wiring.connect(m, wiring.flipped(self.host), ram.host)
        window, cursor = Signal.like(ram.read_address), delayed(m, ram.read_data)
        slot, bank = cursor[: self.cursor_bits // 2], cursor[self.cursor_bits // 2 :]
        wraps = bank == shape.banks - 1
        m.d.comb += [
            ram.read_address.eq(window),
            ram.write_address.eq(window),
            ram.write_data.eq(Cat((slot + wraps)[: len(slot)], Mux(wraps, 0, bank + 1))),
            self.probe.payload.eq(self.i.payload),
            row.slot.eq(slot),
        ]
        m.d.sync += [row.bank.eq(times(window, shape.banks) + bank), self.done.eq(0)]

        heard, new = Signal(range(max(shape.banks, 2))), Signal()
        pulsing, pulsed = Signal(), Signal()
        if shape.faults:
            self._pulse(m, pulsing, pulsed)
        else:
            m.d.comb += row.patch.eq(self.i.payload.patch)
        with m.FSM():
            with m.State("probe"):
                m.d.comb += self.probe.valid.eq(self.i.valid)
                m.d.sync += [heard.eq(0), new.eq(1)]
                with m.If(fired(self.probe)):
                    m.next = "compare"
            with m.State("compare"):
                m.d.comb += self.winners.ready.eq(1)
                with m.If(self.winners.valid):
                    m.d.sync += heard.eq(heard + 1)
                    with m.If(
                        (self.winners.payload.distance < self.novelty) | (slot == shape.slots)
                    ):
                        m.d.sync += new.eq(0)
                    with m.If(heard == shape.banks - 1):
                        m.next = "decide"
            with m.State("decide"):
                m.next = "release"
                with m.If(new):
                    m.next = "pulse" if shape.faults else "write"
            if shape.faults:
                with m.State("pulse"):
                    m.d.comb += pulsing.eq(1)
                    with m.If(pulsed):
                        m.next = "write"
            with m.State("write"):
                m.d.comb += [self.write.valid.eq(1), ram.write.eq(self.write.ready)]
                with m.If(self.write.ready):
                    m.next = "release"
            with m.State("release"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += window.eq(window + 1)
                with m.If(window == shape.windows - 1):
                    m.d.sync += [window.eq(0), self.done.eq(1)]
                m.next = "probe"
        return m

    def _pulse(self, m: Module, pulsing: Signal, pulsed: Signal) -> None:
        """What a fresh row holds after a pulse to each cell: off unless stuck on, if it is lost."""
        shape, row = self.shape, self.write.payload
        m.submodules.check = check = FaultCheck(1, 1)
        bit, fate = Signal(range(shape.patch_bits + 1)), check.o.payload
        line = delayed(m, times(row.bank, shape.slots) + row.slot)
        m.d.sync += bit.eq(Mux(pulsing, bit + check.i.valid, 0))
        m.d.comb += [
            check.faults.eq(self.faults),
            check.i.valid.eq(pulsing & (bit != shape.patch_bits)),
            check.i.payload.key.eq(self.key),
            check.i.payload.cells[0].eq(cell_address(line, bit << 1)),
            check.i.payload.tag.eq(self.i.payload.patch.bit_select(bit, 1)),
            check.o.ready.eq(1),
            self.lost.eq(check.o.valid & fate.lost),
            pulsed.eq(~check.i.valid & ~check.busy),
        ]
        with m.If(check.o.valid):
            m.d.sync += row.patch.eq(Cat(row.patch[1:], Mux(fate.lost, fate.stuck_on, fate.tag)))
