"""Bank winners."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import WindowedShape
from ...sim_models.fixed import Field
from ..blocks.arithmetic import times
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..layout import index_field, struct
from .cutter import patch_field, patch_layout
from .lines import label_field
from .noise import NOISE, read_number
from .templates import TemplateArray, lane_bits


def winner_layout(shape: WindowedShape) -> data.StructLayout:
    line = f"A bank's nearest template: {shape.slots} × bank + slot. The lowest wins a tie."
    return struct(
        [
            index_field("line", shape.lines, line),
            Field("distance", shape.distance_bits, meaning="Its Hamming distance from the patch."),
            label_field(shape.labels),
            Field("last", 1, meaning="1 on a sample's final bank."),
        ]
    )


def row_layout(shape: WindowedShape) -> data.StructLayout:
    """A template and its place."""
    bank = f"The bank, counted through all the windows: each has {shape.banks}."
    slot = index_field("slot", shape.slots, "The place in that bank.")
    return struct([patch_field(shape), index_field("bank", shape.active, bank), slot])


class Matcher(wiring.Component):
    """Holds the templates, and gives the nearest one in each bank of each window.

    A bank takes ``slots / lanes`` cycles, rounded up. Patches must come in window order.

    Members
    -------
    i : In(stream.Signature(patch_layout))
    o : Out(stream.Signature(winner_layout))
    write : In(stream.Signature(row_layout))
        Stores a template, in three cycles. Offer it only while no patch is in hand or on offer.
    contrast : In(CONTRAST_BITS + 1)
        1 − G_off / G_on, with ``CONTRAST_BITS`` fraction bits. Only a shape with faults uses it.
    noise : In(NOISE)
        Only for a noisy shape: the cells' spread and read noise.
    sensing : Out(1)
        Only for a noisy shape: high for a cycle for each bank that is read.
    host : In(RegionSignature)
        The templates, as in the engine's region ``templates``.
    """

    i: Any
    o: Any
    write: Any
    contrast: Signal
    noise: Any
    sensing: Signal
    host: Any

    def __init__(self, shape: WindowedShape, lanes: int) -> None:
        self.shape, self.array = shape, TemplateArray(shape, lanes)
        self.groups = -(-shape.slots // lanes)
        super().__init__(
            {
                "i": In(stream.Signature(patch_layout(shape))),
                "o": Out(stream.Signature(winner_layout(shape))),
                "write": In(stream.Signature(row_layout(shape))),
                "contrast": In(len(self.array.contrast)),
                "host": self.array.signature.members["host"],
            }
            | ({"noise": In(NOISE), "sensing": Out(1)} if shape.noisy else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, groups = self.shape, self.groups
        m.submodules.array = array = self.array
        wiring.connect(m, wiring.flipped(self.host), array.host)

        # The array cannot stall, so a bank starts only when the queue has a place kept for it.
        depth = 2 if groups >= array.latency + 3 else 32
        m.submodules.queue = queue = Queue(winner_layout(shape), depth)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        owed = Signal(range(depth + 1))
        word, label = Signal.like(array.word), Signal.like(self.i.payload.label)
        group, bank = Signal(range(max(groups, 2))), Signal(range(max(shape.banks, 2)))
        in_bank, in_window, go = Signal(), Signal(), Signal()
        m.d.comb += [
            self.i.ready.eq(~in_window & ~owed[-1]),
            go.eq(in_bank | (in_window | self.i.valid) & ~owed[-1]),
            array.partial.eq(group == groups - 1),
            array.contrast.eq(self.contrast),
        ]
        m.d.sync += owed.eq(owed + (go & ~in_bank) - delayed(m, fired(self.o), reset=True))
        with m.If(go):
            m.d.sync += word.eq(Mux(word == array.words - 1, 0, word + 1))
            m.d.sync += [group.eq(group + 1), in_bank.eq(1), in_window.eq(1)]
            with m.If(array.partial):
                m.d.sync += [group.eq(0), in_bank.eq(0), bank.eq(bank + 1)]
                with m.If(bank == shape.banks - 1):
                    m.d.sync += [bank.eq(0), in_window.eq(0)]
        if shape.noisy:
            self._number(m, group, go & array.partial)
        row, storing = self.write.payload, Signal()
        with m.If(~in_window):
            m.d.sync += array.patch.eq(Mux(self.write.valid, row.patch, self.i.payload.patch))
            m.d.sync += label.eq(self.i.payload.label)

        bits = lane_bits(array.lanes)
        place = delayed(m, (times(row.bank, groups) + (row.slot >> bits))[: len(word)])
        m.d.sync += storing.eq(self.write.valid & ~storing & ~self.write.ready)
        m.d.sync += self.write.ready.eq(storing)
        m.d.comb += [
            array.word.eq(Mux(storing, place, word)),
            array.lane.eq(row.slot[:bits]),
            array.write.eq(storing),
        ]
        measured = delayed(m, go, array.latency, reset=True)
        self._pick(m, measured, delayed(m, label, array.latency - 1), queue.i)
        return m

    def _number(self, m: Module, group: Signal, ending: Any) -> None:
        """Tell the array which bank it is reading, and how many it has read."""
        shape, array = self.shape, self.array
        bank, slot = Signal(range(max(shape.active, 2)), name="any_bank"), Signal(shape.slot_bits)
        with m.If(ending):
            m.d.sync += bank.eq(Mux(bank == shape.active - 1, 0, bank + 1))
        m.d.comb += [
            slot.eq(group << lane_bits(array.lanes)),
            array.column.eq(Cat(slot, bank)),
            array.read.eq(Cat(slot, read_number(m, self.noise, ending))),
            array.noise.eq(self.noise),
            self.sensing.eq(ending),
        ]

    def _pick(self, m: Module, measured: Any, label: Any, sink: Any) -> None:
        """Keep the nearest of a bank's words, and number its line."""
        shape, array = self.shape, self.array
        group, slot = Signal(range(max(self.groups, 2))), Signal(range(max(shape.slots, 2)))
        winner, first_line = sink.payload, Signal.like(sink.payload.line)
        m.d.sync += sink.valid.eq(0)
        with m.If(measured):
            m.d.sync += [group.eq(group + 1), winner.label.eq(label)]
            with m.If(1 if self.groups == 1 else (group == 0) | (array.distance < winner.distance)):
                m.d.sync += winner.distance.eq(array.distance)
                m.d.sync += slot.eq(Cat(array.nearest[: lane_bits(array.lanes)], group))
            with m.If(group == self.groups - 1):
                m.d.sync += [group.eq(0), sink.valid.eq(1)]
        m.d.comb += winner.line.eq(first_line + slot)
        m.d.comb += winner.last.eq(first_line == shape.lines - shape.slots)
        with m.If(sink.valid):
            m.d.sync += first_line.eq(Mux(winner.last, 0, first_line + shape.slots))
