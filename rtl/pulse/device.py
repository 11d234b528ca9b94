"""The table device."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.pulse import formats as f
from ..blocks.arithmetic import clip, saturated
from ..blocks.pipeline import Pipeline
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region

STEPS = Region(
    Field(
        "steps",
        f.STEP_BITS,
        signed=True,
        meaning="A pulse moves a device by this × its gain / 2^14 codes.",
    ),
    (2, f.BINS, f.QUANTILES),
    2 * f.BINS * f.QUANTILES,
    state=False,
    axes=("depress", "conductance bin", "random quantile"),
)
DEVICE_SETTINGS = (
    Field("device_key", 32, meaning="Seeds what is fixed for each device."),
    Field("gain", f.GAIN_BITS, meaning="The usual device's factor on `steps`."),
    Field("spread", f.GAIN_BITS, meaning="That gain has a σ of this × 9.22 / 32 between devices."),
    Field(
        "stuck",
        f.STUCK_BITS + 1,
        meaning="Share of the devices that ignore writes.",
        fraction_bits=f.STUCK_BITS,
    ),
)
END_SETTINGS = (
    Field("low_end", f.CODE_BITS, meaning="The code of the usual G_min."),
    Field("high_end", f.CODE_BITS, meaning="The code of the usual G_max."),
    Field("low_spread", f.CODE_BITS, meaning="G_min has a σ of this × 0.28 between devices."),
    Field("high_spread", f.CODE_BITS, meaning="The same for G_max."),
    Field("jitter", f.JITTER_BITS, meaning="Each pulse leaves a passing error of this × ±1 or ±3."),
)
CHANCE_BITS = f.QUANTILE_BITS + f.DITHER_BITS


def bell_halves(bits: Any, width: int) -> dict[str, Any]:
    """The first of a bell's two stages: two sums of two fields, each centred."""
    fields = [bits.word_select(n, width) for n in range(4)]
    # a + b − mask is a − (mask − b), and mask − b is ~b.
    return {"bell_low": fields[0] - ~fields[1], "bell_high": fields[2] - ~fields[3]}


class TableDevice(wiring.Component):
    """Gives a device's conductance after one pulse: one a cycle, ``latency`` cycles later.

    The step comes from a table by direction, conductance bin and a random quantile. It is scaled
    by the device's own gain, rounded at random, and added with saturation. The block keeps no
    conductance, so one serves a whole array. With ``held``, the caller keeps all of the payload
    but ``own`` steady until the result is out, which spares the registers that carry it along.
    With ``ends``, each device has its own G_min and G_max, between which its bins lie.

    Members
    -------
    i : In(stream.Signature(struct))
        The ``code`` before; ``depress``; ``erase``, which gives code 0; ``chance``, random bits
        that are new for each pulse; and ``own``, 32 random bits that are fixed for the device.
    o : Out(stream.Signature(struct))
        The ``code`` after, and whether the device is ``stuck`` and so kept its old one.
    gain, spread, stuck : In
    low_end, high_end, low_spread, high_spread, jitter : In
        As the engine's settings of those names; the last five only with ``ends``.
    table : In(RegionSignature)
        Loads the step table.
    """

    i: Any
    o: Any
    gain: Signal
    spread: Signal
    stuck: Signal
    low_end: Signal
    high_end: Signal
    low_spread: Signal
    high_spread: Signal
    jitter: Signal
    table: Any

    def __init__(self, held: bool = False, ends: bool = False) -> None:
        self.held, self.ends, self.latency = held, ends, self.latency_with(ends)
        self.fields = DEVICE_SETTINGS[1:] + END_SETTINGS if ends else DEVICE_SETTINGS[1:]
        chance = CHANCE_BITS + 4 if ends else CHANCE_BITS
        pulse = {"code": f.CODE_BITS, "depress": 1, "erase": 1, "chance": chance, "own": 32}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(pulse))),
                "o": Out(stream.Signature(data.StructLayout({"code": f.CODE_BITS, "stuck": 1}))),
                **{field.name: In(field.width) for field in self.fields},
                "table": In(RegionSignature(f.STEP_BITS, STEPS.depth)),
            }
        )

    @staticmethod
    def latency_with(ends: bool) -> int:
        return 16 if ends else 7

    def configure(self, m: Module, settings: Any, table: Any) -> None:
        """Connect an engine's ``DEVICE_SETTINGS`` and its ``STEPS`` region."""
        wiring.connect(m, wiring.flipped(table), self.table)
        m.d.comb += [getattr(self, x.name).eq(settings[x.name]) for x in self.fields]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.steps = steps = Ram(f.STEP_BITS, STEPS.depth)
        wiring.connect(m, wiring.flipped(self.table), steps.host)
        pulse = self.i.payload
        carried = () if self.held else ("code", "depress", "erase", "chance")
        p = Pipeline(m, self.i, **{name: pulse[name] for name in carried})
        given: Any = pulse if self.held else p
        first = {"stuck": pulse.own[-f.STUCK_BITS :] < self.stuck}
        first |= bell_halves(pulse.own, f.DEVICE_BELL_BITS)
        if self.ends:
            self._place(p, given, first)
        else:
            p.stage(**first)
            p.stage(bell=p["bell_low"] + p["bell_high"])
        level = p["level"] if self.ends else given["code"][-f.BIN_BITS :]
        quantile = given["chance"][: f.QUANTILE_BITS]
        m.d.comb += steps.read_address.eq(Cat(quantile, level, given["depress"]))
        m.d.comb += steps.read_enable.eq(p.advance)
        p.stage(offset=(self.spread * p["bell"])[f.SPREAD_SHIFT :].as_signed())
        gain = saturated(p["offset"] + self.gain, f.GAIN_BITS)
        p.stage(entry=steps.read_data.as_signed(), gain=Mux(p["stuck"], 0, gain))
        p.stage(step=(p["entry"] * p["gain"])[f.GAIN_SHIFT - f.DITHER_BITS :].as_signed())
        state = p["state"] if self.ends else given["code"]
        moved = Cat(given["chance"][f.QUANTILE_BITS : CHANCE_BITS], state) + p["step"]
        p.stage(moved=moved[f.DITHER_BITS :], erased=given["erase"] & ~p["stuck"])
        if self.ends:
            self._settle(p, given)
        else:
            p.stage(code=Mux(p["erased"], 0, saturated(p["moved"], f.CODE_BITS)))
        p.finish(self.o)
        m.d.comb += [self.o.payload.code.eq(p["code"]), self.o.payload.stuck.eq(p["stuck"])]
        return m

    def _offset(self, which: Value) -> Any:
        """``jitter`` × −3, −1, 1 or 3."""
        size = Mux(which[0] == which[1], self.jitter + (self.jitter << 1), self.jitter)
        return Mux(which[1], size, -size)

    def _place(self, p: Pipeline, given: Any, first: dict[str, Any]) -> None:
        """Nine stages that find the device's ``low`` and ``high``, its ``state`` and its bin."""
        own = self.i.payload.own
        low, high = (sum(bell_halves(own[n:], f.END_BELL_BITS).values()) for n in (16, 24))
        p.stage(**first, low=low, high=high, offset=self._offset(given["code"][:2]))
        code = given["code"]
        p.stage(
            bell=p["bell_low"] + p["bell_high"],
            low=(self.low_spread * p["low"]) >> f.END_SHIFT,
            high=(self.high_spread * p["high"]) >> f.END_SHIFT,
            state=Mux(self.jitter.any(), (code[2:] << 2) - p["offset"], code),
        )
        p.stage(
            low=saturated(p["low"] + self.low_end, f.CODE_BITS),
            high=saturated(p["high"] + self.high_end, f.CODE_BITS),
            state=saturated(p["state"], f.CODE_BITS),
        )
        p.stage(high=Mux(p["high"] < p["low"], p["low"], p["high"]))
        p.stage(state=clip(p["state"], p["low"], p["high"]))
        above, last = ((p[name] - p["low"])[: f.CODE_BITS] for name in ("state", "high"))
        p.stage(rest=above, last=last, level=Cat())
        for _ in range(f.BIN_BITS // 2):  # Long division by last + 1, two bits a stage.
            rest, level = p["rest"], p["level"]
            for _ in range(2):
                less = (rest << 1) + Cat(~p["last"], 1).as_signed()
                rest = Mux(less[-1], rest << 1, less)[: f.CODE_BITS]
                level = Cat(~less[-1], level)
            p.stage(rest=rest, level=level)

    def _settle(self, p: Pipeline, given: Any) -> None:
        """Three stages that stop the state at its ends, and add this pulse's jitter."""
        state = clip(saturated(p["moved"], f.CODE_BITS), p["low"], p["high"])
        which, dither = (given["chance"][CHANCE_BITS:].word_select(n, 2) for n in range(2))
        p.stage(state=Mux(p["erased"], p["low"], state), offset=self._offset(which), dither=dither)
        p.stage(moved=p["state"] + p["offset"] + p["dither"])
        which = given["chance"][CHANCE_BITS:][:2]
        code = Mux(
            self.jitter.any(), Cat(which, saturated(p["moved"], f.CODE_BITS)[2:]), p["state"]
        )
        p.stage(code=Mux(p["stuck"], given["code"], code))
