"""The loops over a layer's pixels, columns and taps."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import bits_for
from ..blocks.arithmetic import chosen, tree_sum
from ..blocks.pipeline import delayed
from ..pulse.tile import strobed
from .walk import LOOPS, Schedule


def by_layer(m: Module, layer: Any, values: Iterable[int], bits: int | None = None) -> Any:
    """The present layer's constant, a cycle later; with ``bits``, modulo that width."""
    values = [int(value) for value in values]
    bits = bits or bits_for(max(values))
    constants = [Const(value % (1 << bits), bits) for value in values]
    return delayed(m, chosen(layer, constants)) if len(set(values)) > 1 else constants[0]


def read_layout(schedule: Schedule) -> data.StructLayout:
    """A step: the ``slots`` to read from ``address`` on, the ``word`` of their weights, and
    whether it is its tile's ``last``."""
    places = {"address": bits_for(schedule.values - 1), "word": bits_for(sum(schedule.words) - 1)}
    return data.StructLayout(places | {"slots": schedule.rows, "last": 1})


def burst_layout(schedule: Schedule) -> data.StructLayout:
    """A tile's sums: the ``readout`` of the first, their ``count``, and their ``pixel``; whether
    the tile is its column's ``first`` or ``final`` one, and whether the layer ``ends`` with it."""
    shape = schedule.shape
    pixel = bits_for(max(layer.pixels for layer in shape.layers) - 1)
    places = {"readout": shape.readout_bits, "count": bits_for(schedule.lanes), "pixel": pixel}
    return data.StructLayout(places | {"first": 1, "final": 1, "ends": 1})


class Walker(wiring.Component):
    """Gives a layer's steps, one a cycle, but for waiting until a tile's sums can have left.

    Members
    -------
    layer : In(range(layers))
        Steady from ``SETTLING`` cycles before ``start`` until the last burst.
    start : In(1)
    reads : Out(struct)
        With no ``slots`` between steps, and for padding.
    bursts : Out(strobed(struct))
        With the last step of each tile.
    """

    SETTLING = 3

    layer: Signal
    start: Signal
    reads: Any
    bursts: Any

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        super().__init__(
            {
                "layer": In(bits_for(len(schedule.walks) - 1)),
                "start": In(1),
                "reads": Out(read_layout(schedule)),
                "bursts": Out(strobed(burst_layout(schedule))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        schedule, reads, burst = self.schedule, self.reads, self.bursts.payload
        walks, layers = schedule.walks, schedule.shape.layers
        running, free, closing = Signal(), Signal(init=1), Signal()
        step, idle = running & (free | ~closing), ~running

        # Each loop steps when all those inside it end, and starts again at its own end.
        steps, lasts = {}, {}
        for name in LOOPS:
            steps[name] = step & Cat(*lasts.values()).all()
            lasts[name] = self._count(m, [walk.counts[name] for walk in walks], steps[name], idle)
        final = Cat(lasts[name] for name in LOOPS[:3]).all()
        ends = Cat(*lasts.values()).all()
        full = self._count(m, [walk.tile_steps for walk in walks], step, idle | steps["block"])
        m.d.comb += closing.eq(full | final)
        m.d.sync += running.eq(self.start | running & ~(free & ends))
        close, pixel_ends = running & free & closing, steps["x"]

        wait = Signal(range(max(walk.spacing for walk in walks)))
        m.d.sync += [wait.eq(wait - 1), free.eq(free | (wait == 0))]
        spacing = by_layer(m, self.layer, (walk.spacing - 2 for walk in walks))
        with m.If(close):
            m.d.sync += [wait.eq(spacing), free.eq(0)]

        # Positions follow a cycle behind the loops, which keeps their enables off the loops' path.
        stepped = {name: delayed(m, x, reset=True) for name, x in steps.items()}
        resets = {name: delayed(m, x & lasts[name] | idle) for name, x in steps.items()}

        def running_total(bits: int, stride: Any, advance: Any, clear: Any) -> Any:
            total = Signal(bits, reset_less=True)
            with m.If(clear):
                m.d.sync += total.eq(0)
            with m.Elif(advance):
                m.d.sync += total.eq(total + stride)
            return total

        def position(name: str, bits: int, *more: Any) -> Any:
            """Four cycles after its step."""
            terms = [by_layer(m, self.layer, (walk.origins[name] for walk in walks), bits), *more]
            for loop in walks[0].strides[name]:
                strides = (walk.strides[name][loop] for walk in walks)
                stride = by_layer(m, self.layer, strides, bits)
                terms.append(running_total(bits, stride, stepped[loop], resets[loop]))
            for _ in range(3):
                terms = [
                    delayed(m, tree_sum(terms[n : n + 2])[:bits]) for n in range(0, len(terms), 2)
                ]
            return terms[0]

        inside = []
        for axis, name in enumerate(("down", "across")):
            sizes = [walk.source_size[axis] for walk in walks]
            pads = (max(x.window.before[axis], x.window.after[axis]) for x in layers)
            place = position(name, bits_for(max(sizes) + max(pads)))
            inside.append(place < by_layer(m, self.layer, sizes))
        real = inside[0] & inside[1]

        def one_of(values: list[tuple[int, ...]], loop: str) -> Any:
            usual, last, very_last = (by_layer(m, self.layer, x) for x in zip(*values, strict=True))
            picked = Mux(lasts[loop], Mux(lasts["group"], very_last, last), usual)
            return delayed(m, picked, 4)

        slots = one_of([tuple(2**count - 1 for count in walk.slots) for walk in walks], "run")
        columns = one_of([walk.columns for walk in walks], "block")
        pools = by_layer(m, self.layer, (layer.pools for layer in layers))
        width, closed = len(burst.readout), delayed(m, close, reset=True)
        stride = by_layer(m, self.layer, (0 if x.pools else x.columns for x in layers))
        readout = position("readout", width, running_total(width, stride, closed, resets["tap_y"]))
        word = running_total(len(reads.word), ~pools, stepped["run"], resets["group"])
        first_words = (
            0 if x.pools else n
            for x, n in zip(layers, accumulate(schedule.words, initial=0), strict=False)
        )
        word = delayed(m, word + by_layer(m, self.layer, first_words), 3)
        pixel = running_total(len(burst.pixel), 1, delayed(m, pixel_ends), delayed(m, idle))
        valid, closed = delayed(m, stepped["run"], 3, reset=True), delayed(m, closed, 3, reset=True)
        first, padded = Signal(init=1), Signal(width)
        final = delayed(m, final, 4)
        with m.If(closed):
            m.d.sync += first.eq(final)
        # A pool's readout goes by its number of padded taps, which is known a cycle later.
        m.d.sync += padded.eq(Mux(reads.last, 0, padded) + (valid & ~real & pools))
        m.d.sync += [
            reads.address.eq(position("address", len(reads.address))),
            reads.word.eq(word),
            reads.slots.eq(Mux(valid & real, slots, 0)),
            reads.last.eq(closed),
            self.bursts.valid.eq(closed),
            burst.count.eq(columns),
            burst.pixel.eq(delayed(m, pixel, 3)),
            burst.first.eq(first),
            burst.final.eq(final),
            burst.ends.eq(delayed(m, ends, 4)),
        ]
        m.d.comb += burst.readout.eq(delayed(m, readout) + padded)
        return m

    def _count(self, m: Module, lengths: list[int], step: Any, restart: Any) -> Any:
        """A loop of each layer's length. Gives whether it is at its last turn."""
        if max(lengths) == 1:
            return Const(1)
        left, last = Signal(range(max(lengths)), reset_less=True), Signal(reset_less=True)
        turns = by_layer(m, self.layer, (length - 1 for length in lengths))
        single = by_layer(m, self.layer, (length == 1 for length in lengths))
        with m.If(restart | step & last):
            m.d.sync += [left.eq(turns), last.eq(single)]
        with m.Elif(step):
            m.d.sync += [left.eq(left - 1), last.eq(left == 1)]
        return last
