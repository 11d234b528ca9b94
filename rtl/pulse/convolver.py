"""The convolutions' forward pass."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import Pipeline, delayed, fired
from ..blocks.queue import Queue
from ..blocks.ram import Ram
from ..layout import Layout, struct
from .crossbar import access_layout, groups, levels_of
from .layout import feature_beat, most_reads
from .pooler import Pooler, copy_scores, map_writes
from .scan import Scan, map_bits, over_kernel, over_pool, over_pools


class Convolver(wiring.Component):
    """Takes a picture through the convolutions, and hands the last map on as a sample.

    A round reads ``copies`` neighbouring pools in step, one row of the crossbar a cycle. Each
    copy has all of the maps in a memory of its own. The first rounds start while the rest of the
    picture is still coming.

    Members
    -------
    samples : In(stream)
    rekey : Out(1)
        Asks the tile for the sample's key.
    accesses : Out(stream.Signature(struct))
    scores : In(strobed(array))
        What those give.
    features : Out(stream)
        Never stalled.
    written : Out(strobed(struct))
        Every level, as it is stored.
    address : In
    level : Out
        After the last feature, the level at ``address`` two cycles later.
    reads : Out
        Pairs read for the level that is stored in this cycle.
    working : Out(1)
    finished : In(1)
        As for the ``Reader``.
    """

    samples: Any
    rekey: Signal
    accesses: Any
    scores: Any
    features: Any
    written: Any
    address: Signal
    level: Signal
    reads: Signal
    working: Signal
    finished: Signal

    def __init__(self, shape: PulseShape, lanes: int, copies: int, layout: Layout) -> None:
        self.shape, self.lanes, self.copies = shape, lanes, copies
        super().__init__(
            {
                "samples": In(stream.Signature(struct(layout.sample.beat))),
                "rekey": Out(1),
                "accesses": Out(stream.Signature(access_layout(shape, copies))),
                "scores": In(copy_scores(copies)),
                "features": Out(stream.Signature(feature_beat(shape, layout))),
                "written": Out(map_writes(shape)),
                "address": In(map_bits(shape)),
                "level": Out(f.LEVEL_BITS),
                "reads": Out(range(most_reads(shape) + 1)),
                "working": Out(1),
                "finished": In(1),
            }
        )
        self._layer = Signal(shape.layer_bits)
        self._corners = [Signal(map_bits(shape), reset_less=True) for _ in range(copies)]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, layer, corners = self.shape, self._layer, self._corners
        count, layers = shape.first_dense, shape.layers[: shape.first_dense]
        m.submodules.pooler = pooler = Pooler(shape, self.copies)
        m.submodules.pools = pools = Scan(shape, over_pools, shape.map_starts[:count])
        m.submodules.places = places = Scan(shape, over_pool)
        m.submodules.taps = taps = Scan(shape, over_kernel)
        wiring.connect(m, wiring.flipped(self.scores), pooler.i)
        m.d.comb += [part.layer.eq(layer) for part in (pooler, pools, places, taps)]
        pixel, loaded = self._store(m, pooler.o)
        first = shape.convolutions[0]
        span = int(first.corners()[0, -1] + first.offsets()[-1])

        issue = stream.Signature(access_layout(shape)).create()
        idle = Signal()
        self._fetch(m, issue, places.address + taps.address, idle)
        access, row = issue.payload, Signal(shape.row_bits)
        pool, place = Signal(shape.position_bits - shape.pool_bits), Signal(shape.pool_bits)
        column, copy = Signal(shape.column_bits), Signal(range(self.copies))
        rounds, begun, final = Signal(2), Signal(), Signal()
        last_groups = [(n - 1) * self.lanes for n in groups(shape, self.lanes)[:count]]
        needed = Signal(len(pools.address) + 1, reset_less=True)
        arrived = loaded | ~final & (pixel > needed)
        m.d.sync += rounds.eq(rounds + begun - pooler.freed)
        m.d.comb += [
            access.layer.eq(layer),
            access.column.eq(column),
            access.row.eq(row),
            access.position.eq(Cat(place, pool)),
        ]

        with m.FSM():
            with m.State("load"):
                with m.If(self.working):
                    m.d.comb += self.rekey.eq(1)
                    m.next = "layer"
            with m.State("layer"):
                m.d.comb += [scan.restart.eq(1) for scan in (pools, places, taps)]
                m.d.sync += [pool.eq(0), final.eq(0)]
                m.next = "corners"
            with m.State("corners"):
                m.d.comb += pools.advance.eq(1)
                m.d.sync += Cat(corners).eq(Cat(*corners[1:], pools.address))
                m.d.sync += needed.eq(pools.address + span)
                m.d.sync += [copy.eq(copy + 1), final.eq(final | pools.last)]
                with m.If(copy == self.copies - 1):
                    m.d.sync += copy.eq(0)
                    m.next = "room"
            with m.State("room"):
                with m.If((rounds < 2) & arrived):
                    m.d.comb += begun.eq(1)
                    m.next = "bias"
            with m.State("bias"):
                m.d.comb += [issue.valid.eq(1), access.level.eq(1)]
                m.d.comb += access.row.eq(chosen(layer, [x.inputs * shape.bias for x in layers]))
                m.d.sync += row.eq(0)
                with m.If(issue.ready):
                    m.next = "rows"
            with m.State("rows"):
                m.d.comb += [issue.valid.eq(1), taps.advance.eq(issue.ready)]
                with m.If(issue.ready):
                    m.d.sync += row.eq(row + 1)
                    with m.If(taps.last):
                        m.next = "close"
            with m.State("close"):
                m.d.comb += [issue.valid.eq(1), access.close.eq(1)]
                with m.If(issue.ready):
                    m.d.sync += column.eq(column + self.lanes)
                    m.next = "bias"
                    with m.If(column == chosen(layer, last_groups)):
                        m.d.comb += places.advance.eq(1)
                        m.d.sync += [column.eq(0), place.eq(place + 1)]
                        with m.If(places.last):
                            m.d.sync += [place.eq(0), pool.eq(pool + self.copies)]
                            m.next = "corners"
                            with m.If(final):
                                m.next = "drain"
            with m.State("drain"):
                with m.If(rounds == 0):
                    m.d.sync += layer.eq(layer + 1)
                    m.next = "layer"
                    with m.If(layer == count - 1):
                        m.d.sync += [layer.eq(0), idle.eq(1)]
                        m.next = "done"
            with m.State("done"):
                with m.If(~self.working):
                    m.d.sync += idle.eq(0)
                    m.next = "load"
        return m

    def _store(self, m: Module, pooled: Any) -> tuple[Signal, Signal]:
        """Write what is pooled and, in between, the picture with its zeros; give the pixel that
        is next, and whether all are written."""
        shape, written, features = self.shape, self.written, self.features
        m.submodules.beats = beats = Queue(self.samples.payload.shape())
        beat, opened = beats.o.payload, Signal(init=1)
        m.d.comb += [
            beats.i.valid.eq(self.samples.valid & opened),
            beats.i.payload.eq(self.samples.payload),
            self.samples.ready.eq(beats.i.ready & opened),
        ]
        with m.If(fired(self.samples)):
            m.d.sync += [self.working.eq(1), opened.eq(~self.samples.payload.last)]
        with m.If(self.finished):
            m.d.sync += self.working.eq(0)
        with m.If(delayed(m, self.finished, reset=True)):
            m.d.sync += opened.eq(1)

        pixel, loaded = Signal(range(shape.inputs + 1)), Signal()
        m.d.comb += beats.o.ready.eq((beat.index == pixel) & ~pooled.valid)
        with m.If(self.finished):
            m.d.sync += [pixel.eq(0), loaded.eq(0)]
        with m.If(fired(beats.o) & beat.last):
            m.d.sync += loaded.eq(1)
        m.d.sync += [written.valid.eq(pooled.valid), written.payload.eq(pooled.payload)]
        with m.If(beats.o.valid & ~pooled.valid):
            m.d.sync += [
                pixel.eq(pixel + 1),
                features.payload.label.eq(beat.label),
                written.valid.eq(1),
                written.payload.address.eq(pixel),
                written.payload.level.eq(Mux(beats.o.ready, beat.value, 0)),
            ]
        first, end = shape.map_starts[-2:]
        sizes = [x.rows * c.pool**2 for x, c in zip(shape.layers, shape.convolutions, strict=False)]
        m.d.sync += [
            features.valid.eq(pooled.valid & (self._layer == shape.first_dense - 1)),
            features.payload.index.eq(pooled.payload.address - first),
            features.payload.value.eq(pooled.payload.level),
            features.payload.last.eq(pooled.payload.address == end - 1),
            self.reads.eq(Mux(pooled.valid, chosen(self._layer, sizes), 0)),
        ]
        return pixel, loaded

    def _fetch(self, m: Module, issue: Any, offset: Any, idle: Any) -> None:
        """Give each access its copies' levels. In one that is issued, a level marks the bias."""
        shape, written = self.shape, self.written
        p = Pipeline(m, issue, access=issue.payload, bias=issue.payload.level[0])
        p.stage(offset=offset)
        addresses = p.registered([corner + p["offset"] for corner in self._corners])
        found = []
        for n, address in enumerate(addresses):
            m.submodules[f"maps{n}"] = maps = Ram(f.LEVEL_BITS, shape.map_starts[-1])
            m.d.comb += [
                maps.read_address.eq(address if n else Mux(idle, self.address, address)),
                maps.read_enable.eq(p.advance),
                maps.write_address.eq(written.payload.address),
                maps.write_data.eq(written.payload.level),
                maps.write.eq(written.valid),
            ]
            found.append(maps.read_data)
        p.stage()
        found = p.registered(found)
        m.d.comb += self.level.eq(found[0])
        m.submodules.queue = queue = Queue(self.accesses.payload.shape())
        p.finish(queue.i)
        wiring.connect(m, queue.o, wiring.flipped(self.accesses))
        out = queue.i.payload
        m.d.comb += [out[name].eq(p["access"][name]) for name, _ in issue.payload.shape()]
        for level, value in zip(levels_of(out), found, strict=True):
            m.d.comb += level.eq(Mux(p["bias"], f.FULL * shape.bias, value))
