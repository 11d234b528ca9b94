"""The binary threshold switch, emulated from tables."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.cellular.switch import (
    CHANGE,
    CONDUCTANCE,
    ENTRIES,
    OHMS_AN_ENTRY,
    RESISTANCE,
    VOLTAGE,
)
from ...sim_models.fixed import Field
from ..blocks.arithmetic import clip
from ..blocks.pipeline import Pipeline
from ..blocks.ram import Ram
from ..layout import struct


class ThresholdSwitch(wiring.Component):
    """One memristive switch: a tick a cycle, answered four cycles later. It is off after reset.

    Members
    -------
    table : In(stream.Signature(struct))
        Stores entry ``index`` of both tables: the ``change`` of resistance at the ``index``-th
        voltage from the lowest, and the ``conductance`` at 128·``index`` ohms. Load all first.
    on_ohms, off_ohms : In(15)
        The bounds of the resistance.
    i : In(stream.Signature(struct))
        One tick's ``voltage``, in 1/64 V. While ``stuck``, the switch keeps its resistance.
    o : Out(stream.Signature(struct))
        The ``resistance`` after the tick, the ``current`` in 2⁻³² A, and whether it is ``on``.
    """

    table: Any
    on_ohms: Signal
    off_ohms: Signal
    i: Any
    o: Any

    def __init__(self) -> None:
        reading = {
            "resistance": RESISTANCE.width,
            "current": signed(VOLTAGE.width + CONDUCTANCE.width),
            "on": 1,
        }
        super().__init__(
            {
                "table": In(stream.Signature(struct([Field("index", 8), CHANGE, CONDUCTANCE]))),
                "on_ohms": In(RESISTANCE.width),
                "off_ohms": In(RESISTANCE.width),
                "i": In(stream.Signature(struct([VOLTAGE, Field("stuck", 1)]))),
                "o": Out(stream.Signature(data.StructLayout(reading))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.changes = changes = Ram(CHANGE.width, ENTRIES)
        m.submodules.conductances = conductances = Ram(CONDUCTANCE.width, ENTRIES)
        tick, entry = self.i.payload, self.table.payload
        pipeline = Pipeline(m, self.i, voltage=tick.voltage, stuck=tick.stuck)
        for ram, value in (changes, entry.change), (conductances, entry.conductance):
            m.d.comb += [
                ram.write.eq(self.table.valid),
                ram.write_address.eq(entry.index),
                ram.write_data.eq(value),
                ram.read_enable.eq(pipeline.advance),
            ]
        m.d.comb += self.table.ready.eq(1)
        m.d.comb += changes.read_address.eq(Cat(tick.voltage[:-1], ~tick.voltage[-1]))
        pipeline.stage()

        # The state counts down from off, so that reset needs no setting.
        drop = Signal(RESISTANCE.width)
        change = Mux(pipeline["stuck"], 0, changes.read_data.as_signed())
        with m.If(pipeline.valid & pipeline.advance):
            m.d.sync += drop.eq(clip(drop - change, 0, self.off_ohms - self.on_ohms))
        pipeline.stage()
        resistance = (self.off_ohms - drop)[: RESISTANCE.width]
        m.d.comb += conductances.read_address.eq(resistance >> (OHMS_AN_ENTRY.bit_length() - 1))
        pipeline.stage(resistance=resistance)
        pipeline.stage(
            current=pipeline["voltage"] * conductances.read_data,
            on=pipeline["resistance"] << 1 < self.on_ohms + self.off_ohms,
        )
        pipeline.finish(self.o)
        m.d.comb += [
            self.o.payload[key].eq(pipeline[key]) for key in ("resistance", "current", "on")
        ]
        return m
