"""One trial's random numbers."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.mixer import LATENCY, Mixer
from ..blocks.pipeline import fired


class DrawSource(wiring.Component):
    """Offers ``draw(key, 0)``, ``draw(key, 1)`` and so on, each ``LATENCY + 1`` cycles apart.

    Members
    -------
    key : In(32)
    load : In(1)
        Take ``key``, withdraw any offer and count from 0. Nothing is offered before the first.
    first : In(32)
        Only if ``resumable``: where ``load`` counts from.
    o : Out(stream.Signature(32))
    """

    key: Signal
    load: Signal
    first: Signal
    o: Any

    def __init__(self, resumable: bool = False) -> None:
        ports = {"key": In(32), "load": In(1), "o": Out(stream.Signature(32))}
        self.resumable = resumable
        super().__init__(ports | ({"first": In(32)} if resumable else {}))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.mixer = mixer = Mixer()
        key, index = Signal(32, reset_less=True), Signal(32, reset_less=True)
        settling = Signal(LATENCY)
        m.d.comb += [
            mixer.i.payload.key.eq(key),
            mixer.i.payload.index.eq(index),
            mixer.i.valid.eq(1),
            mixer.o.ready.eq(1),
            self.o.payload.eq(mixer.o.payload.draw),
        ]
        m.d.sync += settling.eq(Cat(fired(self.o), settling))
        with m.If(settling[-1]):
            m.d.sync += self.o.valid.eq(1)
        with m.If(fired(self.o)):
            m.d.sync += [self.o.valid.eq(0), index.eq(index + 1)]
        with m.If(self.load):
            m.d.sync += index.eq(self.first if self.resumable else 0)
            m.d.sync += [key.eq(self.key), settling.eq(1), self.o.valid.eq(0)]
        return m
