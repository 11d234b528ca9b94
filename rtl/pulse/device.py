"""The table device."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.pulse import formats as f
from ..blocks.arithmetic import saturated
from ..blocks.pipeline import Pipeline
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region

STEPS = Region(
    Field("steps", f.STEP_BITS, signed=True),
    (2, f.BINS, f.QUANTILES),
    2 * f.BINS * f.QUANTILES,
    state=False,
)
DEVICE_SETTINGS = (
    Field("device_key", 32),
    Field("gain", f.GAIN_BITS),
    Field("spread", f.GAIN_BITS),
    Field("stuck", f.STUCK_BITS + 1),
)
CHANCE_BITS = f.QUANTILE_BITS + f.DITHER_BITS


def bell_halves(bits: Any, width: int) -> dict[str, Any]:
    """The first of a bell's two stages: two sums of two fields, each centred."""
    fields = [bits.word_select(n, width) for n in range(4)]
    # a + b − mask is a − (mask − b), and mask − b is ~b.
    return {"bell_low": fields[0] - ~fields[1], "bell_high": fields[2] - ~fields[3]}


class TableDevice(wiring.Component):
    """Gives a device's conductance after one pulse: one a cycle, ``LATENCY`` cycles later.

    The step comes from a table by direction, conductance bin and a random quantile. It is scaled
    by the device's own gain, rounded at random, and added with saturation. The block keeps no
    conductance, so one serves a whole array. With ``held``, the caller keeps all of the payload
    but ``own`` steady until the result is out, which spares the registers that carry it along.

    Members
    -------
    i : In(stream.Signature(struct))
        The ``code`` before; ``depress``; ``erase``, which gives code 0; ``chance``, random bits
        that are new for each pulse; and ``own``, 32 random bits that are fixed for the device.
    o : Out(stream.Signature(struct))
        The ``code`` after, and whether the device is ``stuck`` and so kept its old one.
    gain, spread, stuck : In
        From ``PulseDevice.quantised``.
    table : In(RegionSignature)
        Loads the step table.
    """

    LATENCY = 7

    i: Any
    o: Any
    gain: Signal
    spread: Signal
    stuck: Signal
    table: Any

    def __init__(self, held: bool = False) -> None:
        self.held = held
        pulse = {"code": f.CODE_BITS, "depress": 1, "erase": 1, "chance": CHANCE_BITS, "own": 32}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(pulse))),
                "o": Out(stream.Signature(data.StructLayout({"code": f.CODE_BITS, "stuck": 1}))),
                **{field.name: In(field.width) for field in DEVICE_SETTINGS[1:]},
                "table": In(RegionSignature(f.STEP_BITS, STEPS.depth)),
            }
        )

    def configure(self, m: Module, settings: Any, table: Any) -> None:
        """Connect an engine's ``DEVICE_SETTINGS`` and its ``STEPS`` region."""
        wiring.connect(m, wiring.flipped(table), self.table)
        m.d.comb += [getattr(self, x.name).eq(settings[x.name]) for x in DEVICE_SETTINGS[1:]]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.steps = steps = Ram(f.STEP_BITS, STEPS.depth)
        wiring.connect(m, wiring.flipped(self.table), steps.host)
        pulse = self.i.payload
        carried = () if self.held else ("code", "depress", "erase", "chance")
        p = Pipeline(m, self.i, **{name: pulse[name] for name in carried})
        given: Any = pulse if self.held else p
        p.stage(
            stuck=pulse.own[-f.STUCK_BITS :] < self.stuck,
            **bell_halves(pulse.own, f.DEVICE_BELL_BITS),
        )
        p.stage(bell=p["bell_low"] + p["bell_high"])
        quantile, level = given["chance"][: f.QUANTILE_BITS], given["code"][-f.BIN_BITS :]
        m.d.comb += steps.read_address.eq(Cat(quantile, level, given["depress"]))
        m.d.comb += steps.read_enable.eq(p.advance)
        p.stage(offset=(self.spread * p["bell"])[f.SPREAD_SHIFT :].as_signed())
        gain = saturated(p["offset"] + self.gain, f.GAIN_BITS)
        p.stage(entry=steps.read_data.as_signed(), gain=Mux(p["stuck"], 0, gain))
        p.stage(step=(p["entry"] * p["gain"])[f.GAIN_SHIFT - f.DITHER_BITS :].as_signed())
        moved = Cat(given["chance"][f.QUANTILE_BITS :], given["code"]) + p["step"]
        p.stage(moved=moved[f.DITHER_BITS :], erased=given["erase"] & ~p["stuck"])
        p.stage(code=Mux(p["erased"], 0, saturated(p["moved"], f.CODE_BITS)))
        p.finish(self.o)
        m.d.comb += [self.o.payload.code.eq(p["code"]), self.o.payload.stuck.eq(p["stuck"])]
        return m
