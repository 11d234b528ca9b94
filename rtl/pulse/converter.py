"""A column's read-out: scaling, read noise and the ADC."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ..blocks.arithmetic import saturated, saturated_signed
from ..blocks.pipeline import Pipeline
from .device import bell_halves


def level_of(score: Any) -> Any:
    """A signed score as a line's input: rectified, and saturated at 1."""
    return saturated(score[f.SCORE_POINT - f.LEVEL_BITS :], f.LEVEL_BITS)


class Converter(wiring.Component):
    """Turns a column's sum into its score: one a cycle, six cycles later.

    The sum is shifted down and saturated, gains noise, and is rounded to the ADC's step and
    clipped to its range.

    Members
    -------
    i : In(stream.Signature(struct))
        The signed ``sum``, and ``chance``: 24 random bits.
    o : Out(stream.Signature(signed(16)))
    shift : In(4)
    noise : In(15)
        The noise's σ is this × 36.9 / 256 score codes.
    adc_mask : In(15)
        The low bits that the ADC lacks, as ones.
    adc_limit : In(15)
        The top of the ADC's range: a power of two, less one.
    """

    i: Any
    o: Any
    shift: Signal
    noise: Signal
    adc_mask: Signal
    adc_limit: Signal

    def __init__(self, sum_bits: int) -> None:
        reading = {"sum": signed(sum_bits), "chance": 4 * f.READ_BELL_BITS}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(reading))),
                "o": Out(stream.Signature(signed(f.SCORE_BITS))),
                "shift": In(f.SHIFT_BITS),
                "noise": In(f.NOISE_BITS),
                "adc_mask": In(f.SCORE_BITS - 1),
                "adc_limit": In(f.SCORE_BITS - 1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        reading = self.i.payload
        p = Pipeline(m, self.i)
        p.stage(
            sum=reading.sum >> Cat(0, 0, self.shift[2:]),
            **bell_halves(reading.chance, f.READ_BELL_BITS),
        )
        p.stage(sum=p["sum"] >> self.shift[:2], bell=p["bell_low"] + p["bell_high"])
        p.drop("bell_low", "bell_high")
        noise = (self.noise * p["bell"])[f.NOISE_SHIFT - 1 :].as_signed()
        p.drop("bell")
        p.stage(sum=saturated_signed(p["sum"], f.SCORE_BITS), noise=noise)
        # Half an ADC step, and below it the half that rounds the noise.
        halves = Cat(1, self.adc_mask & ~(self.adc_mask >> 1))
        p.stage(noise=(p["noise"] + halves)[1:].as_signed())
        total = p["sum"] + p["noise"]
        p.drop("noise")
        p.stage(sum=total)
        sign, body = p["sum"][-1], p["sum"][:-1]
        limit = Signal(len(body))
        m.d.comb += limit.eq(self.adc_limit)
        beyond = ((body ^ sign.replicate(len(body))) & ~limit).any()
        clipped = Mux(beyond, self.adc_limit ^ sign.replicate(len(self.adc_limit)), body)
        p.stage(sum=Cat(clipped[: f.SCORE_BITS - 1] & ~self.adc_mask, sign))
        p.finish(self.o)
        m.d.comb += self.o.payload.eq(p["sum"])
        return m
