"""The spike-timing block."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.pulse.shape import AGE_BITS, BURST_BITS
from ..blocks.pipeline import fired
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region

WINDOW = Region(
    Field("window", BURST_BITS, meaning="Pulses for a pair of spikes; they depress if it is late."),
    (2, 2**AGE_BITS),
    2 * 2**AGE_BITS,
    state=False,
    axes=("late", "interval"),
)


class SpikeTimer(wiring.Component):
    """Turns the interval between two spikes into a burst of pulses, through a loaded window.

    The first pulse is offered two cycles after the interval is taken, and ``i.ready`` returns
    once the last has gone.

    Members
    -------
    i : In(stream.Signature(struct))
        The ``interval`` in ticks, and ``late``: the input's spike came after the neuron's.
    o : Out(stream.Signature(1))
        One beat for each pulse: 0 potentiates and 1 depresses.
    window : In(RegionSignature)
        Loads the number of pulses, by ``late`` and then by ``interval``.
    """

    i: Any
    o: Any
    window: Any

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"interval": AGE_BITS, "late": 1}))),
                "o": Out(stream.Signature(1)),
                "window": In(RegionSignature(BURST_BITS, WINDOW.depth)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.bursts = bursts = Ram(BURST_BITS, WINDOW.depth)
        wiring.connect(m, wiring.flipped(self.window), bursts.host)
        left, looking = Signal(BURST_BITS), Signal()
        m.d.comb += [
            bursts.read_address.eq(Cat(self.i.payload.interval, self.i.payload.late)),
            self.i.ready.eq(~looking & ~self.o.valid),
            self.o.valid.eq(left.any()),
        ]
        m.d.sync += looking.eq(fired(self.i))
        with m.If(fired(self.i)):
            m.d.sync += self.o.payload.eq(self.i.payload.late)
        with m.If(looking):
            m.d.sync += left.eq(bursts.read_data)
        with m.Elif(fired(self.o)):
            m.d.sync += left.eq(left - 1)
        return m
