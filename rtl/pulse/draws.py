"""The engine's draws, under a key for each sample and slot."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse.formats import SLOT_BITS
from ..blocks import mixer
from ..blocks.pipeline import delayed


class KeyedDraws(wiring.Component):
    """One mixer that makes a slot's key, and then a draw under that key every cycle.

    Members
    -------
    key, device_key, step, slot : In
    rekey : In(1)
        Makes ``draw(key, step ^ slot << 27)`` the slot's key.
    keyed : Out(1)
        Low from the cycle after ``rekey`` until that key is in use.
    index : In(32)
    identify : In(1)
        Draw under ``device_key`` instead of the slot's key.
    draw : Out(32)
        ``draw(slot's key, index)``, ``LATENCY`` cycles later.
    slot_key : Out(32)
    """

    LATENCY = mixer.LATENCY + 1

    key: Signal
    step: Signal
    slot: Signal
    rekey: Signal
    keyed: Signal
    index: Signal
    identify: Signal
    device_key: Signal
    draw: Signal
    slot_key: Signal

    def __init__(self) -> None:
        inputs = {"key": 32, "step": 32, "slot": SLOT_BITS, "rekey": 1, "index": 32}
        inputs |= {"identify": 1, "device_key": 32}
        ports = {name: In(width) for name, width in inputs.items()}
        super().__init__(ports | {"keyed": Out(1), "draw": Out(32), "slot_key": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.mixer = source = mixer.Mixer()
        slot_key = Signal(32, reset_less=True)
        step = Cat(self.step[:-SLOT_BITS], self.step[-SLOT_BITS:] ^ self.slot)
        key = Mux(self.identify, self.device_key, slot_key)
        word = Mux(self.rekey, self.key ^ step, key ^ self.index)
        m.d.comb += [
            source.i.payload.key.eq(delayed(m, word)),
            source.i.valid.eq(1),
            source.o.ready.eq(1),
            self.slot_key.eq(slot_key),
            self.draw.eq(source.o.payload.draw),
        ]
        with m.If(self.rekey):
            m.d.sync += self.keyed.eq(0)
        with m.If(delayed(m, self.rekey, self.LATENCY, reset=True)):
            m.d.sync += [slot_key.eq(self.draw), self.keyed.eq(1)]
        return m
