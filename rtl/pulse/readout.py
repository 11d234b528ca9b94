"""The readout: from the tiles' column sums to a layer's scores."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen, saturated_signed
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import struct
from .converter import Converter
from .crossbar import position_field
from .layout import readout_settings, trim_region
from .tile import strobed, sum_layout


def converter_for(shape: PulseShape) -> Converter:
    return Converter(shape.reading_bits, shape.fixed_noise, bool(shape.tile_rows))


def origin_layout(shape: PulseShape) -> data.StructLayout:
    """Where a sum comes from, and whether its tile is the ``first`` or the ``final`` one."""
    places = {"layer": shape.layer_bits, "tile": shape.tile_bits, "column": shape.column_bits}
    return data.StructLayout(places | {"first": 1, "final": 1} | position_field(shape))


class Readout(wiring.Component):
    """Converts one sum a cycle and never stalls. Of a layer in tiles, it adds up the tiles' parts.

    Sums come in bursts of at most ``lanes`` neighbouring columns, ``GAP`` or more cycles apart.

    Members
    -------
    i : In(strobed(struct))
        A tile's ``sum``.
    origin : In(struct)
        That of ``i``. Without tiles only ``layer`` counts, from a cycle before a burst to its end.
    o : Out(strobed(signed(16)))
    settings : In(struct)
    trims : In(RegionSignature)
    """

    GAP = 4

    i: Any
    origin: Any
    o: Any
    settings: Any
    trims: Any

    def __init__(self, shape: PulseShape, lanes: int) -> None:
        self.shape, self.lanes = shape, lanes
        super().__init__(
            {
                "i": In(strobed(sum_layout(shape))),
                "origin": In(origin_layout(shape)),
                "o": Out(strobed(signed(f.SCORE_BITS))),
                "settings": In(struct(readout_settings(shape))),
                "trims": In(RegionSignature(2 * f.TRIM_BITS, trim_region(shape).depth)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, settings, origin = self.shape, self.settings, self.origin
        m.submodules.converter = converter = converter_for(shape)
        reading, wait = converter.i.payload, 2 if shape.tile_rows else 0
        m.d.comb += [
            converter.i.valid.eq(delayed(m, self.i.valid, wait, reset=True)),
            reading.sum.eq(delayed(m, self.i.payload.sum, wait)),
            converter.shift.eq(delayed(m, chosen(origin.layer, settings.shift), wait or 1)),
            converter.adc_mask.eq(settings.adc_mask),
            converter.adc_limit.eq(settings.adc_limit),
            converter.o.ready.eq(1),
        ]
        if shape.fixed_noise:
            m.d.comb += reading.chance.eq(self.i.payload.chance)
            m.d.comb += converter.noise.eq(delayed(m, chosen(origin.layer, settings.noise)))
        if not shape.tile_rows:
            m.d.comb += [self.o.valid.eq(converter.o.valid), self.o.payload.eq(converter.o.payload)]
            return m

        m.submodules.trims = trims = Ram(2 * f.TRIM_BITS, trim_region(shape).depth)
        wiring.connect(m, wiring.flipped(self.trims), trims.host)
        m.d.comb += [
            trims.read_address.eq(Cat(origin.column, origin.tile, origin.layer)),
            Cat(reading.gain, reading.scale).eq(delayed(m, trims.read_data)),
        ]
        first, final = (
            delayed(m, x, wait + converter.latency + 1) for x in (origin.first, origin.final)
        )
        self._add_up(m, converter.o, first, final)
        return m

    def _add_up(self, m: Module, parts: Any, first: Any, final: Any) -> None:
        """``first`` and ``final`` come a cycle after their part."""
        m.submodules.totals = totals = Ram(f.SCORE_BITS, self.lanes, block=False)
        lane = Signal.like(totals.read_address)
        m.d.sync += lane.eq(Mux(parts.valid, lane + 1, 0))
        total = delayed(m, Mux(first, 0, totals.read_data).as_signed() + delayed(m, parts.payload))
        adding = delayed(m, parts.valid, 2, reset=True)
        m.d.comb += [
            totals.read_address.eq(lane),
            totals.write_address.eq(delayed(m, lane, 2)),
            totals.write_data.eq(saturated_signed(total, f.SCORE_BITS)),
            totals.write.eq(adding),
        ]
        m.d.sync += [
            self.o.valid.eq(adding & delayed(m, final)),
            self.o.payload.eq(totals.write_data),
        ]
