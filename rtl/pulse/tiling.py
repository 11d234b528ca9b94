"""Cutting a layer's driven lines at the edges of its tiles."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..blocks.ram import Ram
from ..core import RegionSignature
from .crossbar import access_layout, levels_of
from .layout import wire_region
from .readout import Readout
from .tile import strobed


class Tiling(wiring.Component):
    """Passes on a group's accesses, with a further close wherever the rows leave a tile.

    A close waits until the sums of the one before have left the lanes. With wires, each level is
    cut to the share that reaches its row's devices.

    Members
    -------
    i : In(stream.Signature(struct))
        The bias's place, then rising rows, and then the group's close.
    keyed : In(1)
        No close passes until this is high.
    o : Out(strobed(struct))
    closed : Out(struct)
        With a close on ``o``: its ``tile``, and whether that is the ``first`` or ``final`` one.
    wires : In(RegionSignature)
    """

    i: Any
    keyed: Signal
    o: Any
    closed: Any
    wires: Any

    def __init__(self, shape: PulseShape, lanes: int, copies: int = 1) -> None:
        self.shape, self.lanes = shape, lanes
        super().__init__(
            {
                "i": In(stream.Signature(access_layout(shape, copies))),
                "keyed": In(1),
                "o": Out(strobed(access_layout(shape, copies))),
                "closed": Out(data.StructLayout({"tile": shape.tile_bits, "first": 1, "final": 1})),
                "wires": In(RegionSignature(f.WIRE_BITS, wire_region(shape).depth)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape = self.shape
        m.submodules.queue = queue = Queue(self.i.payload.shape())
        wiring.connect(m, wiring.flipped(self.i), queue.i)
        head, access = queue.o, queue.o.payload
        edge = shape.tile_rows - shape.bias
        bound = Signal(range(edge + (1 << shape.row_bits) + shape.tile_rows), init=edge)
        tile, first, driven = Signal(shape.tile_bits), Signal(init=1), Signal()
        wait = Signal(range(self.lanes + Readout.GAP))
        # Only the bias's place comes while the first tile is still undriven.
        beyond = ~access.close & (access.row >= bound) & (driven | ~first)
        free = ~wait.any() & self.keyed
        closing = head.valid & (access.close | beyond & driven) & free
        m.d.comb += head.ready.eq(Mux(access.close, free, ~beyond))
        with m.If(wait.any()):
            m.d.sync += wait.eq(wait - 1)
        with m.If(closing):
            m.d.sync += [wait.eq(self.lanes + Readout.GAP - 1), driven.eq(0), first.eq(0)]
        with m.If(head.valid & beyond & ~driven):
            m.d.sync += [bound.eq(bound + shape.tile_rows), tile.eq(tile + 1)]
        with m.If(fired(head)):
            m.d.sync += driven.eq(~access.close)
            with m.If(access.close):
                m.d.sync += [bound.eq(edge), tile.eq(0), first.eq(1)]

        latency = 5 if shape.wires else 1
        m.d.comb += [
            self.o.valid.eq(delayed(m, fired(head) | closing, latency, reset=True)),
            self.o.payload.eq(delayed(m, Value.cast(access), latency)),
            self.o.payload.close.eq(delayed(m, closing, latency)),
            self.closed.eq(delayed(m, Cat(tile, first, access.close), latency)),
        ]
        if shape.wires:
            m.submodules.wires = wires = Ram(f.WIRE_BITS, wire_region(shape).depth)
            wiring.connect(m, wiring.flipped(self.wires), wires.host)
            m.d.comb += wires.read_address.eq(Cat(access.row, access.layer))
            share = delayed(m, wires.read_data)
            for given, cut in zip(levels_of(access), levels_of(self.o.payload), strict=True):
                product = delayed(m, share * delayed(m, given, 2))
                level = delayed(m, (product[f.WIRE_POINT - 1 :] + 1)[1:])
                level = Mux(level[f.LEVEL_BITS :].any(), f.FULL, level[: f.LEVEL_BITS])
                m.d.comb += cut.eq(delayed(m, level))
        return m
