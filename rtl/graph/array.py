"""The products: a tile's columns, and beside them the digital pools."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import bits_for
from ...sim_models.graph import formats as g
from ...sim_models.graph.shape import GraphShape
from ...sim_models.pulse.formats import LEVEL_BITS, POWER_BITS, POWER_SHIFT
from ..blocks.arithmetic import tree_sum
from ..blocks.pipeline import delayed
from .tensors import LEVEL

WEIGHT = signed(g.WEIGHT_BITS)


def _row_bits(shape: GraphShape) -> int:
    return bits_for(max(min(max(x.rows for x in shape.extents), shape.tile_rows), 2) - 1)


def _pool_bits(shape: GraphShape) -> int:
    taps = [layer.window.taps for layer in shape.layers if layer.pools]
    return g.SIGNED_LEVEL_BITS + bits_for(max(taps)) if taps else 0


def sum_bits(shape: GraphShape) -> int:
    return max(g.WEIGHT_BITS + LEVEL_BITS + _row_bits(shape), _pool_bits(shape))


def power_bits(shape: GraphShape) -> int:
    return POWER_BITS + _row_bits(shape)


class Array(wiring.Component):
    """Adds ``rows`` products to each of ``lanes`` sums in every cycle.

    From ``latency`` cycles after the ``last`` step of a tile, its sums leave one a cycle.

    Members
    -------
    levels : In(ArrayLayout(signed(9), rows))
        Zero between steps.
    slots : In(rows)
        Which of them are values, and no padding.
    weights : In(ArrayLayout(signed(14), lanes × rows))
        Lane by lane.
    last : In(1)
    idle : In(1)
        Clears the sums.
    pools, largest : In(1)
        Sum n is then that of slot n, or its largest value.
    sum : Out(signed)
    power : Out(unsigned)
        The tile's Σ level² >> 6, for as long as its sums leave. Only in a noisy shape.
    """

    levels: Any
    slots: Signal
    weights: Any
    last: Signal
    idle: Signal
    pools: Signal
    largest: Signal
    sum: Signal
    power: Signal

    def __init__(self, shape: GraphShape, lanes: int, rows: int) -> None:
        self.shape, self.lanes, self.rows = shape, lanes, rows
        self.latency = 3 + rows.bit_length()
        super().__init__(
            {
                "levels": In(data.ArrayLayout(LEVEL, rows)),
                "slots": In(rows),
                "weights": In(data.ArrayLayout(WEIGHT, lanes * rows)),
                "last": In(1),
                "idle": In(1),
                "pools": In(1),
                "largest": In(1),
                "sum": Out(signed(sum_bits(shape))),
                "power": Out(power_bits(shape)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, rows, before = self.shape, self.rows, self.latency - 2
        levels = [delayed(m, level) for level in self.levels]
        closing = delayed(m, self.last, before, reset=True)
        closed, fresh = delayed(m, closing, reset=True), Signal(init=1)
        m.d.sync += fresh.eq(closing | self.idle)

        def total(factors: list[Any], bits: int) -> Any:
            terms = [delayed(m, x * y) for x, y in zip(levels, factors, strict=True)]
            while len(terms) > 1:
                terms = [delayed(m, tree_sum(terms[n : n + 2])) for n in range(0, len(terms), 2)]
            found = Signal(signed(bits), reset_less=True)
            m.d.sync += found.eq(Mux(fresh, 0, found) + terms[0])
            return found

        weights = [delayed(m, weight) for weight in self.weights]
        sums = [total(weights[n * rows : (n + 1) * rows], len(self.sum)) for n in range(self.lanes)]
        for slot in range(min(rows, self.lanes) if _pool_bits(shape) else 0):
            level, real = (delayed(m, x[slot], before) for x in (self.levels, self.slots))
            sums[slot] = Mux(self.pools, self._pool(m, level, real, fresh), sums[slot])
        leaving: Any = 0
        for own in reversed(sums):
            leaving = delayed(m, Mux(closed, own, leaving))
        m.d.comb += self.sum.eq(leaving)
        if shape.noisy:
            squares = total(levels, len(self.power) + POWER_SHIFT)
            with m.If(closed):
                m.d.sync += self.power.eq(squares[POWER_SHIFT:])
        return m

    def _pool(self, m: Module, level: Any, real: Any, fresh: Any) -> Any:
        total, most = Signal(signed(_pool_bits(self.shape)), reset_less=True), Signal(LEVEL)
        m.d.sync += total.eq(Mux(fresh, 0, total) + level)
        with m.If(real & (fresh | (level > most))):
            m.d.sync += most.eq(level)
        with m.Elif(fresh):
            m.d.sync += most.eq(-(1 << LEVEL_BITS))
        return Mux(self.largest, most, total)
