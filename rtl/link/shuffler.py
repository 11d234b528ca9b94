"""The order of a pass over the sample store."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.randomness import SHUFFLE_ROUNDS
from ..blocks.pipeline import delayed


class Shuffler(wiring.Component):
    """Gives ``sample_order(final + 1, key)``, at about 27 cycles for each candidate index.

    Members
    -------
    start : In(1)
        Strobe. The other inputs are steady from the cycle before it until ``busy`` falls.
    final : In(bits)
    key : In(32)
    shuffle : In(1)
        If low, the indices simply count up.
    o : Out(stream.Signature(bits))
    busy : Out(1)
    """

    start: Signal
    final: Signal
    key: Signal
    shuffle: Signal
    o: Any
    busy: Signal

    def __init__(self, bits: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "final": In(bits),
                "key": In(32),
                "shuffle": In(1),
                "o": Out(stream.Signature(bits)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        x = self.o.payload
        # In two stages, or synthesis makes one long chain of it.
        near = delayed(m, Cat(self.final[n : n + 4].any() for n in range(len(x))))
        mask = delayed(m, Cat(near[n::4].any() for n in range(len(x))))
        candidate, key, rounds = Signal.like(x), Signal(32), Signal(range(SHUFFLE_ROUNDS + 1))
        with m.FSM() as fsm:
            with m.State("idle"):
                m.d.sync += [candidate.eq(0), key.eq(self.key)]
                with m.If(self.start):
                    m.next = "load"
            with m.State("load"):
                m.d.sync += [x.eq(candidate), rounds.eq(0)]
                m.next = "test"
                with m.If(self.shuffle):
                    m.next = "multiply"
            with m.State("multiply"):
                m.d.sync += x.eq(x + (x << 2))
                m.next = "add"
            with m.State("add"):
                # Eight rounds turn the key full circle.
                m.d.sync += [x.eq((x + key) & mask), key.eq(key.rotate_right(4))]
                m.next = "fold"
            with m.State("fold"):
                m.d.sync += [x.eq(x ^ (x >> 1) ^ (x >> 7)), rounds.eq(rounds + 1)]
                m.next = "multiply"
                with m.If(rounds == SHUFFLE_ROUNDS - 1):
                    m.next = "test"
            with m.State("test"):
                m.next = "offer"
                with m.If(x > self.final):
                    m.next = "next"
            with m.State("offer"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "next"
            with m.State("next"):
                m.d.sync += candidate.eq(candidate + 1)
                m.next = "load"
                with m.If(candidate == mask):
                    m.next = "idle"
        m.d.comb += self.busy.eq(~fsm.ongoing("idle"))
        return m
