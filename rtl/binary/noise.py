"""The spread between cells and their read noise, added to each sum as it is sensed."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.noise import SIGMAS
from ...sim_models.binary.shape import (
    BELL_BITS,
    BELL_SIGMA,
    CONTRAST_BITS,
    LINE_SHIFT,
    ROOT_BITS,
    SIGMA_BITS,
)
from ...sim_models.fixed import Field
from ..blocks.arithmetic import saturated_signed, tree_sum
from ..blocks.mixer import LATENCY, mix
from ..blocks.pipeline import Pipeline, fired
from ..layout import Counter, struct
from .faults import CONTRAST, rounded

SIGMA_FIELDS = tuple(
    Field(
        name,
        SIGMA_BITS - 3,
        meaning=f"σ of {what}, over {BELL_SIGMA:.2f} G_on.",
        fraction_bits=SIGMA_BITS,
    )
    for name, what in zip(
        SIGMAS,
        (
            "the on state from cell to cell",
            "the off state from cell to cell",
            "one reading of an on cell",
            "one reading of an off cell",
        ),
        strict=True,
    )
)
KEYS = (
    Field("spread_key", 32, meaning="Key of the spread between an array's cells."),
    Field("read_key", 32, meaning="Key of an array's read noise."),
)
NOISE = struct(
    (
        *KEYS,
        Field("reads", 32, meaning="The number of the next read; taken while `idle`."),
        *SIGMA_FIELDS,
        Field("idle", 1, meaning="No sample is in hand."),
    )
)
"""What a noisy array is told."""


def noise_settings(arrays: int) -> tuple[Field, ...]:
    return (*(replace(key, name=f"{key.name}s", count=arrays) for key in KEYS), *SIGMA_FIELDS)


def reads_counter(array: str, what: str = "Sums") -> Counter:
    return Counter(f"{array}_reads", 56, meaning=f"{what} read from `{array}`; it picks the noise.")


def set_noise(port: Any, core: Any, number: int, array: str) -> list[Any]:
    """Assignments to a ``NOISE`` port from an engine's settings and counters."""
    return [
        *(port[key.name].eq(core.settings[f"{key.name}s"][number]) for key in KEYS),
        *(port[name].eq(core.settings[name]) for name in SIGMAS),
        port.reads.eq(core.counters[f"{array}_reads"]),
        port.idle.eq(~core.busy),
    ]


def read_number(m: Module, noise: Any, advance: Any) -> Signal:
    """The engine's count of reads, without the cycles by which that lags."""
    number = Signal(32, reset_less=True, name="read_number")
    m.d.sync += number.eq(Mux(noise.idle, noise.reads, number + advance))
    return number


def sum_layout(bits: int, driven: int) -> data.StructLayout:
    """An ideal ``total``; Σ level² over its cells that are ``on``, and over all ``driven``."""
    counts = range(driven + 1)
    return data.StructLayout({"total": signed(bits), "on": counts, "driven": counts})


class NoisySense(wiring.Component):
    """Gives what real cells make of an ideal sum, saturated, one a cycle after ``latency``.

    Members
    -------
    i : In(stream.Signature(sum_layout))
    column : In(32 − LINE_SHIFT)
    read : In(32)
        With ``i``: which of the array's sums it is, and the number of this read.
    contrast : In(CONTRAST_BITS + 1)
    noise : In(NOISE)
    o : Out(stream.Signature(signed(bits)))
    """

    i: Any
    column: Signal
    read: Signal
    contrast: Signal
    noise: Any
    o: Any

    def __init__(self, sums: data.StructLayout) -> None:
        self.root_bits = -(-sums["on"].width // 2) + ROOT_BITS
        self.latency = 1 + LATENCY + self.root_bits + 9
        super().__init__(
            {
                "i": In(stream.Signature(sums)),
                "column": In(32 - LINE_SHIFT),
                "read": In(32),
                "contrast": In(CONTRAST.width),
                "noise": In(NOISE),
                "o": Out(stream.Signature(sums["total"].shape)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        noise, given = self.noise, self.i.payload
        pattern = Signal(LINE_SHIFT)
        m.d.comb += pattern.eq(given.total)
        p = Pipeline(m, self.i, total=given.total, on=given.on)
        p.stage(
            off=(given.driven - given.on)[: len(given.on)],
            spread=noise.spread_key ^ Cat(pattern, self.column),
            noise=noise.read_key ^ self.read,
        )
        mix(p, spread=p["spread"], noise=p["noise"])
        p.stage(**{name: self._bell(p, name) for name in SIGMAS})
        p.drop("spread", "noise")
        self._roots(p)
        p.stage(**{name: p[name] * noise[name] for name in SIGMAS})
        p.stage(high=p["on_spread"] + p["on_noise"], low=p["off_spread"] + p["off_noise"])
        p.drop(*SIGMAS)
        p.stage(high=p["high"] * p["on_root"], low=p["low"] * p["off_root"])
        p.stage(total=p["total"] * self.contrast)
        p.stage(error=(p["high"] + p["low"]) >> (SIGMA_BITS + ROOT_BITS - CONTRAST_BITS))
        p.drop("high", "low", "on_root", "off_root")
        p.stage(total=p["total"] + p["error"])
        p.stage(total=rounded(p["total"]))
        p.stage(total=saturated_signed(p["total"], len(self.o.payload)))
        p.finish(self.o)
        m.d.comb += self.o.payload.eq(p["total"])
        return m

    @staticmethod
    def _bell(p: Pipeline, sigma: str) -> Any:
        """The on cells take a draw's low half, and the off cells its high half."""
        state, kind = sigma.split("_")
        half = p[kind].word_select(int(state == "off"), 16)
        total = tree_sum([half.word_select(n, BELL_BITS) for n in range(4)])
        return (total - 2 * (2**BELL_BITS - 1))[: BELL_BITS + 2].as_signed()

    def _roots(self, p: Pipeline) -> None:
        """``on_root`` and ``off_root`` by the long-hand method, a bit a stage."""
        for done in range(self.root_bits):
            place, values = 2 * (self.root_bits - ROOT_BITS - 1 - done), {}
            for name in "on", "off":
                root, rest = (p[f"{name}_{x}"] if done else Const(0, 0) for x in ("root", "rest"))
                digits = (p[name] >> place)[:2] if place >= 0 else Const(0, 2)
                rest = Cat((digits | Const(0, 2))[:2], rest)
                less = rest - Cat(Const(1, 2), root)
                values[f"{name}_root"] = Cat(~less[-1], root)
                values[f"{name}_rest"] = Mux(less[-1], rest, less)[: done + 2]
            p.stage(**values)
        p.drop("on", "off", "on_rest", "off_rest")


def noisily_sensed(m: Module, sums: Any, columns: int, name: str = "sense") -> NoisySense:
    """Pass ``sums``, which go round the ``columns`` in turn, into a ``NoisySense``."""
    m.submodules[name] = sense = NoisySense(sums.payload.shape())
    wiring.connect(m, sums, sense.i)
    m.d.comb += sense.read.eq(read_number(m, sense.noise, fired(sums)))
    column = Signal(range(max(columns, 2)))
    with m.If(fired(sums)):
        m.d.sync += column.eq(Mux(column == columns - 1, 0, column + 1))
    m.d.comb += sense.column.eq(column)
    return sense
