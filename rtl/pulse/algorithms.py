"""Mixed precision and Tiki-Taka: each stands between the trainer and the programmer."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen, saturated_signed
from ..blocks.mixer import mix
from ..blocks.pipeline import Pipeline, delayed, fired
from ..blocks.queue import Queue
from ..core import region_ports
from ..layout import struct
from .accumulators import Accumulators
from .device import DEVICE_SETTINGS, bell_halves
from .layout import accumulator_region, algorithm_settings
from .programmer import Pass, PassPort
from .tile import DevicePort, address_of


class Algorithm(wiring.Component):
    """Passes on the trainer's passes, but for what a subclass does with them.

    Members
    -------
    i : In(PassPort)
    o : Out(PassPort)
    settings : In(struct)
    accumulators : In(RegionSignature)
    """

    i: Any
    o: Any
    settings: Any
    accumulators: Any

    def __init__(self, shape: PulseShape, **more: wiring.Member) -> None:
        self.shape = shape
        super().__init__(
            {
                "i": In(PassPort(shape)),
                "o": Out(PassPort(shape)),
                "settings": In(struct([DEVICE_SETTINGS[0], *algorithm_settings(shape)])),
                **region_ports([accumulator_region(shape)]),
                **more,
            }
        )

    def _begin(self, m: Module, backlog: int) -> tuple[Any, Accumulators]:
        """The trainer's meetings after a register, and the accumulators."""
        m.submodules.queue = queue = Queue(self.i.meetings.payload.shape())
        m.submodules.accumulators = accumulators = Accumulators(self.shape, backlog)
        wiring.connect(m, wiring.flipped(self.i.meetings), queue.i)
        wiring.connect(m, wiring.flipped(self.accumulators), accumulators.host)
        busy = self.i.meetings.valid | queue.o.valid | accumulators.busy | self.o.busy
        m.d.comb += [
            accumulators.layer.eq(self.o.layer),
            accumulators.threshold.eq(self.settings.threshold),
            self.i.busy.eq(delayed(m, busy, reset=True)),
        ]
        return queue.o, accumulators

    def _relay(self, meetings: Any) -> list[Any]:
        out = self.o.meetings
        return [
            out.valid.eq(meetings.valid),
            out.payload.eq(meetings.payload),
            meetings.ready.eq(out.ready),
        ]

    def _step_weights(self, due: Any) -> list[Any]:
        out = self.o.meetings
        return [
            out.valid.eq(due.valid),
            out.payload.row.eq(due.payload.row),
            out.payload.column.eq(due.payload.column),
            out.payload.error[-1].eq(due.payload.down),
            due.ready.eq(out.ready),
        ]


class MixedPrecision(Algorithm):
    """Counts the meetings that would have been pulses, and pulses when a count is full."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        meetings, accumulators = self._begin(m, 0)
        counted, meeting = accumulators.i, meetings.payload
        m.d.comb += [
            self.o.kind.eq(self.i.kind),
            self.o.layer.eq(self.i.layer),
            accumulators.judged.eq(1),
            counted.payload.row.eq(meeting.row),
            counted.payload.column.eq(meeting.column),
            counted.payload.amount.eq(Mux(meeting.error[-1], -1, 1)),
        ]
        with m.If(delayed(m, self.i.kind == Pass.PULSES)):
            m.d.comb += [meetings.ready.eq(accumulators.room), counted.valid.eq(fired(meetings))]
            m.d.comb += self._step_weights(accumulators.o)
        with m.Else():
            m.d.comb += self._relay(meetings)
        return m


class TikiTaka(Algorithm):
    """Sends the rule's pulses to the fast devices, through each row's chopper, and on request
    reads rows of those into the accumulators and steps the weights that are due.

    Members
    -------
    transfer : In(stream.Signature(0))
        Asks for an update's turns, and is taken once they are over.
    readings : In(strobed(signed))
        The tile's backward sums.
    turns : In(32)
    turned : Out(1)
        The counter, and the strobe that adds to it.
    """

    transfer: Any
    readings: Any
    turns: Signal
    turned: Signal

    def __init__(self, shape: PulseShape) -> None:
        readings = DevicePort(shape).members["returned"]
        transfer = In(stream.Signature(0))
        super().__init__(shape, transfer=transfer, readings=readings, turns=In(32), turned=Out(1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, layers, out = self.shape, self.shape.layers, self.o.meetings
        meetings, accumulators = self._begin(m, shape.widest)
        layer, column = self.o.layer, Signal(shape.column_bits)
        row = delayed(m, chosen(layer, [self.turns[: x.turn_bits] for x in layers]))
        flipped, next_flipped = self._choppers(m)
        last_column = delayed(m, chosen(layer, [x.columns - 1 for x in layers]))
        exists = delayed(m, row < chosen(layer, [x.rows for x in layers]))
        gathered = self._gather(m, accumulators.i, row, flipped, last_column)
        m.d.comb += accumulators.judged.eq(delayed(m, flipped | self.settings.chop_bits.any()))
        left, pause = Signal(f.TURN_BITS), Signal(3)

        with m.FSM():
            with m.State("relay"):
                pulsing = self.o.kind == Pass.PULSES
                m.d.sync += [self.o.kind.eq(self.i.kind), layer.eq(self.i.layer)]
                m.d.sync += [self.o.fast.eq(self.i.kind == Pass.PULSES), pause.eq(2)]
                m.d.comb += self._relay(meetings)
                with m.If(pulsing & Mux(meetings.payload.row < row, next_flipped, flipped)):
                    m.d.comb += out.payload.error[-1].eq(~meetings.payload.error[-1])
                with m.If(self.transfer.valid):
                    m.d.sync += [layer.eq(0), left.eq(self.settings.last_turn)]
                    m.next = "choose"
            with m.State("choose"):  # Until the counter and what follows from it have settled.
                m.d.sync += [self.o.kind.eq(Pass.BACK), self.o.fast.eq(1), column.eq(0)]
                m.d.sync += pause.eq(pause - 1)
                with m.If((pause == 0) & exists):
                    m.next = "read"
                with m.Elif(pause == 0):
                    m.next = "next"
            with m.State("read"):
                m.d.comb += [out.valid.eq(1), out.payload.row.eq(row), out.payload.last.eq(1)]
                m.d.comb += [out.payload.column.eq(column), out.payload.error.eq(f.FULL)]
                with m.If(out.ready):
                    m.d.sync += column.eq(column + 1)
                    with m.If(column == last_column):
                        m.next = "gather"
            with m.State("gather"):
                with m.If(gathered):
                    m.d.sync += [self.o.kind.eq(Pass.PULSES), self.o.fast.eq(0)]
                    m.next = "write"
            with m.State("write"):
                m.d.comb += self._step_weights(accumulators.o)
                with m.If(~accumulators.busy & ~self.o.busy):
                    m.next = "next"
            with m.State("next"):
                m.d.sync += [layer.eq(layer + 1), pause.eq(2)]
                m.next = "choose"
                with m.If(layer == len(layers) - 1):
                    m.d.comb += self.turned.eq(1)
                    m.d.sync += [layer.eq(0), left.eq(left - 1), pause.eq(4)]
                    with m.If(left == 0):
                        m.d.comb += self.transfer.ready.eq(1)
                        m.next = "relay"
        return m

    def _choppers(self, m: Module) -> list[Any]:
        """Of the layer's rows that have yet to be read in this sweep, and of those that have."""
        found = []
        for ahead in range(2):
            sweeps = (self.turns[x.turn_bits :][: 1 << f.CHOP_BITS] for x in self.shape.layers)
            each = [
                delayed(m, chosen(self.settings.chop_bits, delayed(m, n + ahead))) for n in sweeps
            ]
            found.append(delayed(m, chosen(self.o.layer, each)))
        return found

    def _gather(self, m: Module, out: Any, row: Any, flipped: Any, last_column: Any) -> Any:
        """Take each reading's reference off and its chopper out; gives a strobe with the last."""
        shape, settings, readings = self.shape, self.settings, self.readings
        column = Signal(shape.column_bits)
        source = stream.Signature(0).create()
        m.d.comb += source.valid.eq(readings.valid & self.o.fast)
        with m.If(source.valid):
            m.d.sync += column.eq(Mux(column == last_column, 0, column + 1))
        p = Pipeline(m, source, column=column)
        address = f.FOR_READ | address_of(shape, self.o.layer, row, column, 1)
        reading = (readings.payload >> f.LEVEL_BITS) - settings.symmetry_offset
        p.stage(reading=reading, own=(settings.device_key ^ address)[:32])
        mix(p, own=p["own"])
        p.stage(**bell_halves(p["own"], f.DEVICE_BELL_BITS))
        p.stage(bell=p["bell_low"] + p["bell_high"])
        p.stage(error=(settings.reference_spread * p["bell"]) >> f.SPREAD_SHIFT)
        p.stage(reading=p["reading"] - p["error"])
        p.stage(reading=p["reading"] >> settings.transfer_shift)
        p.stage(reading=saturated_signed(p["reading"], shape.accumulator_bits))
        p.stage(reading=Mux(flipped, -p["reading"], p["reading"]), last=p["column"] == last_column)
        m.d.comb += [
            p.advance.eq(1),
            out.valid.eq(p.valid),
            out.payload.row.eq(row),
            out.payload.column.eq(p["column"]),
            out.payload.amount.eq(p["reading"]),
        ]
        return p.valid & p["last"]
