"""The conductances of every layer, and the column sums."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Array, Field
from ...sim_models.pulse.formats import CODE_BITS, LEVEL_BITS, POWER_BITS, VARIANCE_BITS
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen, tree_sum
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region, in_words
from .noise import VARIANCES, PairVariance, power_of, table_writes

PAIR = data.ArrayLayout(CODE_BITS, 2)


def groups(shape: PulseShape, lanes: int) -> list[int]:
    """Groups of ``lanes`` columns in each layer."""
    return [-(-layer.columns // lanes) for layer in shape.layers]


def words(shape: PulseShape, lanes: int) -> list[int]:
    """Words that each layer takes in each lane's memory: by group, and then by row."""
    return [n * layer.rows for n, layer in zip(groups(shape, lanes), shape.layers, strict=True)]


def conductance_region(shape: PulseShape, lanes: int) -> Region:
    """To the host, a pair a word, with the lane in the address's low bits."""
    span = 1 << (lanes - 1).bit_length()

    def arrange(index: Array) -> Array:
        parts = [
            in_words(layer.transpose(2, 0, 1), lanes, -1).transpose(2, 1, 3, 0)
            for layer in shape.split(index)
        ]
        placed = np.concatenate([part.reshape(-1, lanes, 2) for part in parts])
        return np.pad(placed, [(0, 0), (0, span - lanes), (0, 0)], constant_values=-1)

    element = Field(
        "conductances",
        CODE_BITS,
        count=2,
        meaning="G+ and G−, from G_min to G_max. Pairs run by layer, then by row, the bias last.",
    )
    return Region(
        element,
        (shape.pairs, 2),
        span * sum(words(shape, lanes)),
        arrange=arrange,
        axes=("pair", "side"),
    )


def position_field(shape: PulseShape) -> dict[str, Any]:
    return {"position": shape.position_bits} if shape.convolutions else {}


def more_field(kind: Any, copies: int) -> dict[str, Any]:
    """What each copy after the first has in the place of a field of this ``kind``."""
    return {"more": data.ArrayLayout(kind, copies - 1)} if copies > 1 else {}


def access_layout(shape: PulseShape, copies: int = 1) -> data.StructLayout:
    places = {"layer": shape.layer_bits, "row": shape.row_bits, "column": shape.column_bits}
    further = position_field(shape) | more_field(LEVEL_BITS, copies)
    return data.StructLayout(places | {"level": LEVEL_BITS, "close": 1} | further)


def levels_of(access: Any) -> list[Any]:
    """Each copy's."""
    return [access.level, *(access.more if "more" in access.shape().members else ())]


class Crossbar(wiring.Component):
    """A memory of G+/G− pairs and a multiplier for each of ``lanes`` columns.

    It takes one access a cycle and never stalls. Each lane has a memory to itself, so one pair
    can be written while others are read. With ``held``, the caller keeps an access steady until
    it has used ``pair`` and ``place``, which spares their registers.

    Members
    -------
    i : In(stream.Signature(struct))
        Names a ``layer``, ``row`` and ``column``. A beat adds ``level`` × (G+ − G−) to the sums
        of that column's group or, with ``close``, sets the sums aside and starts new ones.
    sum : Out(signed)
        The first sum set aside, from ``SUM_LATENCY`` cycles after the close.
    variance : Out
        In a physical shape, that sum's Σ power × variance, a cycle after it.
    term : Out
        In a physical shape, the first lane's power × variance, eight cycles after its access.
    advance : In(1)
        Show the next column's ``sum``.
    pair, place : Out
        The pair that ``i.payload`` named ``PAIR_LATENCY`` cycles ago, whether or not it was
        valid, and where that pair is kept.
    store : In(stream.Signature(struct))
        Writes a ``pair`` to a ``place``, in time for an access in the next cycle.
    more_sums, more_variances : Out(array)
        With several ``copies`` of a convolution's lanes, those from the access's ``more`` levels.
    reference : In
        In a shape with fast devices, what stands for G− in the sums.
    host, variances : In(RegionSignature)
    """

    PAIR_LATENCY, SUM_LATENCY = 7, 8

    i: Any
    sum: Signal
    variance: Signal
    term: Signal
    variances: Any
    advance: Signal
    pair: Any
    place: Any
    store: Any
    host: Any
    more_sums: Any
    more_variances: Any
    reference: Signal

    def __init__(self, shape: PulseShape, lanes: int, held: bool = False, copies: int = 1) -> None:
        self.shape, self.lanes, self.held, self.copies = shape, lanes, held, copies
        self.depth = sum(words(shape, lanes))
        place = data.StructLayout({"lane": range(lanes), "word": range(max(self.depth, 2))})
        super().__init__(
            {
                "i": In(stream.Signature(access_layout(shape, copies))),
                "sum": Out(signed(shape.sum_bits)),
                "advance": In(1),
                "pair": Out(PAIR),
                "place": Out(place),
                "store": In(stream.Signature(data.StructLayout({"place": place, "pair": PAIR}))),
                "host": In(RegionSignature(PAIR.size, conductance_region(shape, lanes).depth)),
                "variance": Out(shape.variance_bits),
                "term": Out(VARIANCE_BITS + 1 + POWER_BITS),
                "variances": In(RegionSignature(VARIANCE_BITS, VARIANCES.depth)),
                "more_sums": Out(data.ArrayLayout(signed(shape.sum_bits), copies - 1)),
                "more_variances": Out(data.ArrayLayout(shape.variance_bits, copies - 1)),
                "reference": In(CODE_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        access, host, lanes = self.i.payload, self.host, self.lanes
        m.d.comb += [self.i.ready.eq(1), self.store.ready.eq(1)]
        place, target = (Signal.like(self.place, reset_less=True) for _ in range(2))
        m.d.sync += place.eq(Mux(host.select, host.address, self._locate(m)))
        store = self.store.payload
        lane = Signal.like(place.lane)
        m.d.comb += lane.eq(Mux(host.select, host.address, store.place.lane))
        m.d.sync += target.eq(Mux(host.select, host.address, store.place))
        stored = delayed(m, Mux(host.select, host.write_data, store.pair))

        add = delayed(m, self.i.valid & ~access.close, 7, reset=True)
        close = delayed(m, self.i.valid & access.close, 7, reset=True)
        # Sums also start again while the host loads, as it must before the first sample.
        clear = delayed(m, delayed(m, self.i.valid & access.close, 6, reset=True) | host.select)
        pairs = []
        for n in range(lanes):
            m.submodules[f"lane{n}"] = ram = Ram(PAIR.size, self.depth)
            write = (host.write | self.store.valid) & (lane == n)
            m.d.comb += [
                ram.read_address.eq(place.word),
                ram.write_address.eq(target.word),
                ram.write_data.eq(stored),
                ram.write.eq(delayed(m, write, reset=True)),
            ]
            pairs.append(delayed(m, ram.read_data))
        self._sum(m, pairs, [add, close, clear, self.advance])

        stage = int(not self.held)
        near = delayed(m, place.lane, 2 * stage)
        eights = [chosen(near[:3], pairs[n : n + 8]) for n in range(0, lanes, 8)]
        pair = chosen(delayed(m, near, stage)[3:], [delayed(m, x, stage) for x in eights])
        m.d.comb += [
            self.pair.eq(delayed(m, pair, stage)),
            self.place.eq(delayed(m, Value.cast(place), 4 * stage)),
            host.read_data.eq(self.pair),
        ]
        return m

    def _sum(self, m: Module, pairs: list[Any], control: list[Any]) -> None:
        """Each copy's Σ level × weight and, a cycle later, its Σ power × variance."""
        shape, access = self.shape, self.i.payload
        if shape.fast:
            pairs = [Cat(pair[:CODE_BITS], self.reference) for pair in pairs]
        weights = [delayed(m, pair[:CODE_BITS] - pair[CODE_BITS:]) for pair in pairs]
        variances = self._variances(m, pairs) if shape.physical else []
        later = [delayed(m, strobe, reset=True) for strobe in control if shape.physical]
        channels = max((c.channels for c in shape.convolutions), default=0)
        copies = [(access.level, self.sum, self.variance, self.lanes)]
        copies += [
            (access.more[n], self.more_sums[n], self.more_variances[n], channels)
            for n in range(self.copies - 1)
        ]
        for level, total, variance, lanes in copies:
            early = delayed(m, level, 2)
            late = delayed(m, early, 4)
            _accumulate(m, total, [delayed(m, w * late) for w in weights[:lanes]], *control)
            if shape.physical:
                power = delayed(m, power_of(m, early), 3)
                terms = [delayed(m, each * power) for each in variances[:lanes]]
                _accumulate(m, variance, terms, *later)
                if total is self.sum:
                    m.d.comb += self.term.eq(terms[0])

    def _variances(self, m: Module, pairs: list[Any]) -> list[Any]:
        writes, found = table_writes(m, self.variances), []
        for n, pair in enumerate(pairs):
            m.submodules[f"variance{n}"] = table = PairVariance()
            m.d.comb += [table.pair.eq(pair), *table.follow(writes)]
            found.append(table.variance)
        return found

    def _locate(self, m: Module) -> Value:
        """The place of the accessed pair, two cycles later."""
        access, shape, lanes = self.i.payload, self.shape, self.lanes
        counts = groups(shape, lanes)
        group, lane = Signal(range(max(counts)), reset_less=True), Signal.like(self.place.lane)
        column = delayed(m, access.column)
        if lanes & lanes - 1:
            m.d.sync += group.eq(
                tree_sum([access.column >= n * lanes for n in range(1, max(counts))])
            )
            m.d.comb += lane.eq(column - chosen(group, range(0, max(counts) * lanes, lanes)))
        else:
            m.d.sync += group.eq(access.column >> len(lane))
            m.d.comb += lane.eq(column)
        firsts = np.cumsum([0, *words(shape, lanes)]).tolist()
        offsets = [
            chosen(group, range(firsts[k], firsts[k + 1], layer.rows))
            for k, layer in enumerate(shape.layers)
        ]
        offset = delayed(m, chosen(delayed(m, access.layer), offsets))
        return Cat(delayed(m, lane), offset + delayed(m, access.row, 2))


def _accumulate(
    m: Module, first: Signal, terms: list[Any], add: Any, close: Any, clear: Any, advance: Any
) -> None:
    """A total for each lane, which ``close`` sets aside and ``advance`` moves towards ``first``."""
    aside = [Signal(first.shape(), reset_less=True, name="aside") for _ in terms]
    m.d.comb += first.eq(aside[0])
    for n, term in enumerate(terms):
        total = Signal(first.shape(), reset_less=True)
        with m.If(clear):
            m.d.sync += total.eq(0)
        with m.Elif(add):
            m.d.sync += total.eq(total + term)
        with m.If(close):
            m.d.sync += aside[n].eq(total)
        if n + 1 < len(terms):
            with m.Elif(advance):
                m.d.sync += aside[n].eq(aside[n + 1])
