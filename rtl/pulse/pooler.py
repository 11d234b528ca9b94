"""The largest level of each pool, for several pools at once."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from .converter import level_of
from .scan import map_bits
from .tile import strobed


def copy_scores(copies: int) -> stream.Signature:
    return strobed(data.ArrayLayout(signed(f.SCORE_BITS), copies))


def map_writes(shape: PulseShape) -> stream.Signature:
    cell = {"address": map_bits(shape), "level": f.LEVEL_BITS, "winner": shape.pool_bits}
    return strobed(data.StructLayout(cell))


class Pooler(wiring.Component):
    """Takes rounds of ``copies`` neighbouring pools, and gives their map a level at a time.

    It holds two rounds. Copies beyond the end of a map are dropped.

    Members
    -------
    layer : In
        Steady from a layer's first score until its last round is ``freed``.
    i : In(strobed(array))
        Each copy's score, by place in the pool and then by channel.
    o : Out(strobed(struct))
        A ``level``, its ``address``, and the place in its pool that was the ``winner``.
    freed : Out(1)
        With a round's last level.
    """

    layer: Signal
    i: Any
    o: Any
    freed: Signal

    def __init__(self, shape: PulseShape, copies: int) -> None:
        self.shape, self.copies = shape, copies
        self.channels = max(c.channels for c in shape.convolutions)
        ports = {"layer": In(shape.layer_bits), "i": In(copy_scores(copies))}
        super().__init__(ports | {"o": Out(map_writes(shape)), "freed": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, convolutions = self.shape, self.shape.convolutions
        width = f.LEVEL_BITS + shape.pool_bits
        last_column = delayed(m, chosen(self.layer, [c.channels - 1 for c in convolutions]))
        last_place = delayed(m, chosen(self.layer, [c.pool**2 - 1 for c in convolutions]))
        column, place, bank = Signal(range(self.channels)), Signal(shape.pool_bits), Signal()
        m.submodules.best = best = Ram(width * self.copies, self.channels, block=False)
        m.submodules.done = done = Ram(width * self.copies, 2 << len(column), block=False)
        with m.If(self.i.valid):
            m.d.sync += column.eq(column + 1)
            with m.If(column == last_column):
                m.d.sync += [column.eq(0), place.eq(place + 1)]
                with m.If(place == last_place):
                    m.d.sync += [place.eq(0), bank.eq(~bank)]

        first, at, words = delayed(m, place == 0), delayed(m, place), []
        for n, score in enumerate(self.i.payload):
            level, old = delayed(m, level_of(score)), best.read_data.word_select(n, width)
            words.append(Mux(first | (level > old[: f.LEVEL_BITS]), Cat(level, at), old))
        word, ending = delayed(m, Cat(words)), self.i.valid & (place == last_place)
        m.d.comb += [
            best.read_address.eq(column),
            best.write_address.eq(delayed(m, column, 2)),
            best.write_data.eq(word),
            best.write.eq(delayed(m, self.i.valid, 2, reset=True)),
            done.write_address.eq(delayed(m, Cat(column, bank), 2)),
            done.write_data.eq(word),
            done.write.eq(delayed(m, ending, 2, reset=True)),
        ]
        filled = delayed(m, ending & (column == last_column), 2, reset=True)
        self._unload(m, done, filled, last_column)
        return m

    def _unload(self, m: Module, done: Ram, filled: Any, last_column: Any) -> None:
        starts, out = self.shape.map_starts, self.o.payload
        column, copy = Signal(range(self.channels)), Signal(range(self.copies))
        bank, full = Signal(), Signal(2)
        address = Signal.like(out.address, init=starts[1])
        map_ends = address == delayed(m, chosen(self.layer, [end - 1 for end in starts[2:]]))
        active, last = full.any(), column == last_column
        emptied = active & (map_ends | last & (copy == self.copies - 1))
        m.d.sync += full.eq(full + filled - emptied)
        with m.If(active):
            m.d.sync += [column.eq(Mux(last, 0, column + 1)), copy.eq(copy + last)]
            m.d.sync += address.eq(Mux(address == starts[-1] - 1, starts[1], address + 1))
        with m.If(emptied):
            m.d.sync += [copy.eq(0), bank.eq(~bank)]
        width = len(out.level) + len(out.winner)
        cells = [done.read_data.word_select(n, width) for n in range(self.copies)]
        m.d.comb += [
            done.read_address.eq(Cat(column, bank)),
            self.o.valid.eq(delayed(m, active, 2, reset=True)),
            out.address.eq(delayed(m, address, 2)),
            Cat(out.level, out.winner).eq(delayed(m, chosen(delayed(m, copy), cells))),
            self.freed.eq(delayed(m, emptied, 2, reset=True)),
        ]
