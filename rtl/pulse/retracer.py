"""The way back through the convolutions."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen, saturated_signed
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from .lists import ERROR, add, error_port, line_port
from .pooler import map_writes
from .programmer import row_errors
from .scan import Scan, map_bits, over_kernel, over_pool, over_pools


class Retracer(wiring.Component):
    """Keeps an error for each pooled level, and from the last convolution to the first lists the
    errors and lines of every position that has won one, for the trainer to learn from.

    Members
    -------
    written : In(strobed(struct))
    address, level
        The ``Convolver``'s. A level that is written has no error.
    arrivals : In(strobed(struct))
        An ``error`` for a ``row`` of the position on offer, or else of the first dense layer.
    retrace : In(stream.Signature(0))
        Asks for all of the positions, and is taken after the last.
    positions : Out(stream.Signature(layer))
        The layer whose errors are listed, until the trainer has done with them.
    listing : Out(1)
        Its lines are not all listed yet. If no column fires, they need never be.
    position : Out
        That position's number, and otherwise zero.
    lines, errors : Out(ListPort)
    revive : In(1)
    """

    written: Any
    address: Signal
    level: Signal
    arrivals: Any
    retrace: Any
    positions: Any
    listing: Signal
    position: Signal
    lines: Any
    errors: Any
    revive: Signal

    def __init__(self, shape: PulseShape) -> None:
        self.shape = shape
        super().__init__(
            {
                "written": In(map_writes(shape)),
                "address": Out(map_bits(shape)),
                "level": In(f.LEVEL_BITS),
                "arrivals": In(row_errors(shape)),
                "retrace": In(stream.Signature(0)),
                "positions": Out(stream.Signature(shape.layer_bits)),
                "listing": Out(1),
                "position": Out(shape.position_bits),
                "lines": Out(line_port(shape)),
                "errors": Out(error_port(shape)),
                "revive": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, layer, count = self.shape, self.positions.payload, self.shape.first_dense
        starts, convolutions = shape.map_starts, shape.convolutions
        m.submodules.pools = pools = Scan(shape, over_pools, starts[:count])
        m.submodules.places = places = Scan(shape, over_pool)
        m.submodules.taps = taps = Scan(shape, over_kernel)
        m.d.comb += [scan.layer.eq(layer) for scan in (pools, places, taps)]
        place, pool = self.position[: shape.pool_bits], self.position[shape.pool_bits :]
        first, column = Signal(map_bits(shape)), Signal(shape.column_bits)
        row, looking, pause = Signal(shape.row_bits), Signal(), Signal(2)
        channels = chosen(layer, [c.channels for c in convolutions])

        corner = delayed(m, pools.address + places.address)
        m.d.sync += self.address.eq(corner + taps.address)
        winner, error = self._keep(m, delayed(m, first + column), delayed(m, row), taps.advance)
        found = Signal()
        erring = delayed(m, looking, 3, reset=True) & (winner == place) & error.any()
        at_column, at_row = delayed(m, column, 3), delayed(m, row, 3)
        with m.If(erring):
            m.d.comb += add(self.errors, layer, column=at_column, error=error)
            m.d.sync += found.eq(1)
        seen = delayed(m, taps.advance, 3, reset=True) & self.positions.valid
        with m.If(seen & (self.level.any() | self.revive)):
            m.d.comb += add(self.lines, layer, row=at_row, level=self.level)

        def until_taken() -> None:
            with m.If(self.positions.ready):
                m.d.sync += [self.positions.valid.eq(0), self.listing.eq(0)]
                m.next = "next"

        with m.FSM():
            with m.State("idle"):
                m.d.sync += layer.eq(count - 1)
                with m.If(self.retrace.valid):
                    m.next = "layer"
            with m.State("layer"):
                m.d.comb += [scan.restart.eq(1) for scan in (pools, places, taps)]
                m.d.sync += first.eq(chosen(layer, starts[1:-1]))
                m.next = "errors"
            with m.State("errors"):
                m.d.comb += looking.eq(1)
                m.d.sync += [column.eq(column + 1), pause.eq(3)]
                with m.If(column == chosen(layer, [c.channels - 1 for c in convolutions])):
                    m.d.sync += column.eq(0)
                    m.next = "judge"
            with m.State("judge"):
                m.d.sync += [pause.eq(pause - 1), row.eq(0)]
                with m.If((pause == 0) & found):
                    bias = chosen(layer, [c.inputs * shape.bias for c in convolutions])
                    m.d.comb += add(self.lines, layer, row=bias, level=f.FULL * shape.bias)
                    m.d.sync += [self.positions.valid.eq(1), self.listing.eq(1)]
                    m.next = "lines"
                with m.Elif(pause == 0):
                    m.next = "next"
            with m.State("lines"):
                m.d.comb += taps.advance.eq(1)
                m.d.sync += [row.eq(row + 1), pause.eq(3)]
                with m.If(taps.last):
                    m.next = "offer"
                until_taken()
            with m.State("offer"):
                m.d.sync += pause.eq(pause - 1)
                with m.If(pause == 0):
                    m.d.sync += self.listing.eq(0)
                until_taken()
            with m.State("next"):
                m.d.comb += [x.clear[:count].eq(-1) for x in (self.lines, self.errors)]
                m.d.comb += [places.advance.eq(1), pools.advance.eq(places.last)]
                m.d.comb += taps.restart.eq(1)
                m.d.sync += [found.eq(0), place.eq(place + 1)]
                m.next = "errors"
                with m.If(places.last):
                    m.d.sync += [place.eq(0), pool.eq(pool + 1), first.eq(first + channels)]
                with m.If(places.last & pools.last):
                    m.d.sync += [pool.eq(0), layer.eq(layer - 1)]
                    m.next = "layer"
                    with m.If(layer == 0):
                        m.next = "over"
            with m.State("over"):
                m.d.comb += self.retrace.ready.eq(1)
                m.next = "idle"
        return m

    def _keep(self, m: Module, cell: Any, row: Any, listing: Any) -> tuple[Any, Any]:
        """The winner and the error at ``cell``, two cycles later. Errors that arrive are added
        where their rows' inputs came from: ``address``, a cycle after ``listing``."""
        shape, written, arrival = self.shape, self.written, self.arrivals.payload
        cells, rows = shape.map_starts[-1], max(c.inputs for c in shape.convolutions)
        m.submodules.winners = winners = Ram(shape.pool_bits, cells)
        m.submodules.totals = totals = Ram(ERROR.width, cells)
        m.submodules.sources = sources = Ram(map_bits(shape), rows)
        dense = delayed(m, arrival.row + shape.map_starts[-2], 2)
        target = Mux(self.positions.valid, delayed(m, sources.read_data), dense)
        adding = delayed(m, self.arrivals.valid, 2, reset=True)
        error = delayed(m, totals.read_data.as_signed())
        total = delayed(m, saturated_signed(error + delayed(m, arrival.error, 4), ERROR.width))
        m.d.comb += [
            sources.write_address.eq(row),
            sources.write_data.eq(self.address),
            sources.write.eq(delayed(m, listing, reset=True)),
            sources.read_address.eq(arrival.row),
            winners.write_address.eq(written.payload.address),
            winners.write_data.eq(written.payload.winner),
            winners.write.eq(written.valid),
            winners.read_address.eq(cell),
            totals.read_address.eq(Mux(adding, target, cell)),
            totals.write_address.eq(
                Mux(written.valid, written.payload.address, delayed(m, target, 3))
            ),
            totals.write_data.eq(Mux(written.valid, 0, total | (total == -f.FULL - 1))),
            totals.write.eq(written.valid | delayed(m, adding, 3, reset=True)),
        ]
        return delayed(m, winners.read_data), error
