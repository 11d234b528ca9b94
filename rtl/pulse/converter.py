"""A column's read-out: scaling and the ADC."""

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
    """Turns a column's sum into its score: one a cycle, ``latency`` cycles later.

    The sum is shifted down and saturated, and is rounded to the ADC's step and clipped to its
    range. With ``noise`` it gains noise of a fixed size first. With ``trimmed`` it is multiplied
    before the ADC, and again after it.

    Members
    -------
    i : In(stream.Signature(struct))
        The signed ``sum``. With ``noise``, ``chance``: 24 random bits. With ``trimmed``, a
        ``gain`` in which 1024 is 1, and a ``scale`` in which 4096 is.
    o : Out(stream.Signature(signed(16)))
        The score, in which 4096 is 1.
    shift : In(4)
        The bits by which a sum is shifted down. Steady for two cycles from a sum's arrival.
    noise : In(15)
        Only with ``noise``, whose σ is this × 36.9 / 256 score codes.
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

    def __init__(self, sum_bits: int, noise: bool = False, trimmed: bool = False) -> None:
        self.noisy, self.trimmed = noise, trimmed
        self.latency = 5 + noise + 6 * trimmed
        reading: dict[str, Any] = {"sum": signed(sum_bits)}
        reading |= {"chance": 4 * f.READ_BELL_BITS} if noise else {}
        reading |= {"gain": f.TRIM_BITS, "scale": f.TRIM_BITS} if trimmed else {}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(reading))),
                "o": Out(stream.Signature(signed(f.SCORE_BITS))),
                "shift": In(f.SHIFT_BITS),
                "adc_mask": In(f.SCORE_BITS - 1),
                "adc_limit": In(f.SCORE_BITS - 1),
            }
            | ({"noise": In(f.NOISE_BITS)} if noise else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        reading = self.i.payload
        p = Pipeline(m, self.i, **{name: reading[name] for name, _ in reading.shape()})
        coarse = reading.sum >> Cat(0, 0, self.shift[2:])
        half_step = self.adc_mask & ~(self.adc_mask >> 1)
        if self.noisy:
            p.stage(sum=coarse, **bell_halves(reading.chance, f.READ_BELL_BITS))
            p.stage(sum=p["sum"] >> self.shift[:2], bell=p["bell_low"] + p["bell_high"])
            noise = (self.noise * p["bell"])[f.NOISE_SHIFT - 1 :].as_signed()
            p.stage(sum=saturated_signed(p["sum"], f.SCORE_BITS), noise=noise)
            # Below half an ADC step is the half that rounds the noise.
            p.stage(noise=(p["noise"] + Cat(1, half_step))[1:].as_signed())
        else:
            p.stage(sum=coarse)
            p.stage(sum=p["sum"] >> self.shift[:2])
            p.stage(sum=saturated_signed(p["sum"], f.SCORE_BITS))
        if self.trimmed:
            _multiply(p, "gain", f.GAIN_POINT)
        p.stage(sum=p["sum"] + (p["noise"] if self.noisy else half_step))
        sign, body = p["sum"][-1], p["sum"][:-1]
        limit = Signal(len(body))
        m.d.comb += limit.eq(self.adc_limit)
        beyond = ((body ^ sign.replicate(len(body))) & ~limit).any()
        clipped = Mux(beyond, self.adc_limit ^ sign.replicate(len(self.adc_limit)), body)
        p.stage(sum=Cat(clipped[: f.SCORE_BITS - 1] & ~self.adc_mask, sign).as_signed())
        if self.trimmed:
            _multiply(p, "scale", f.SCALE_POINT)
        p.finish(self.o)
        m.d.comb += self.o.payload.eq(p["sum"])
        return m


def _multiply(p: Pipeline, factor: str, point: int) -> None:
    """Three stages: the product, rounded to nearest, and saturated."""
    p.stage(sum=(p["sum"] * p[factor])[point - 1 :].as_signed())
    p.stage(sum=(p["sum"] + 1) >> 1)
    p.stage(sum=saturated_signed(p["sum"], f.SCORE_BITS))
