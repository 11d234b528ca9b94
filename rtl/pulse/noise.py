"""Read noise that follows the conductances and the inputs."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.pulse import formats as f
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region

VARIANCES = Region(
    Field(
        "variances",
        f.VARIANCE_BITS,
        meaning="One device's reading has a σ of √this × 9.22 × 2^(`loudness` − 8) codes.",
    ),
    (1 << f.VARIANCE_BIN_BITS,),
    1 << f.VARIANCE_BIN_BITS,
    state=False,
    axes=("top five bits of the conductance",),
)
BELL = signed(f.DEVICE_BELL_BITS + 2)
ROOTS = (0, *(min(round(8 * (top + 0.5) ** 0.5), 63) for top in range(1, 2**f.ROOT_BITS)))


def power_of(m: Module, level: Any) -> Any:
    """A level's power, two cycles later."""
    square = delayed(m, level * level)[f.POWER_SHIFT - 1 : 2 * f.LEVEL_BITS]
    return delayed(m, (square + 1)[1 : 1 + f.POWER_BITS])


class PairVariance(wiring.Component):
    """Looks up the variance of a pair's reading, two cycles later.

    Members
    -------
    pair : In(2 × CODE_BITS)
    variance : Out(VARIANCE_BITS + 1)
    table : In(RegionSignature)
        Only written; many of these may share one.
    """

    pair: Signal
    variance: Signal
    table: Any

    def __init__(self) -> None:
        table = RegionSignature(f.VARIANCE_BITS, VARIANCES.depth)
        ports = {"pair": In(2 * f.CODE_BITS), "variance": Out(f.VARIANCE_BITS + 1)}
        super().__init__(ports | {"table": In(table)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        found = []
        for side, name in enumerate(("plus", "minus")):
            m.submodules[name] = ram = Ram(f.VARIANCE_BITS, VARIANCES.depth, block=False)
            code = self.pair.word_select(side, f.CODE_BITS)
            m.d.comb += [
                ram.read_address.eq(code[-f.VARIANCE_BIN_BITS :]),
                ram.write_address.eq(self.table.address),
                ram.write_data.eq(self.table.write_data),
                ram.write.eq(self.table.write),
            ]
            found.append(ram.read_data)
        m.d.sync += self.variance.eq(found[0] + found[1])
        return m

    def follow(self, table: Any) -> list[Any]:
        """Statements by which this copy takes every write to ``table``."""
        return [getattr(self.table, name).eq(table[name]) for name in table]


def table_writes(m: Module, table: Any) -> dict[str, Any]:
    """A region's writes, registered, for ``PairVariance.follow``."""
    found = {name: delayed(m, getattr(table, name)) for name in ("address", "write_data")}
    return found | {"write": delayed(m, table.write, reset=True)}


class ReadNoise(wiring.Component):
    """Gives √variance × bell × 2^(loudness − 5), one a cycle, ``LATENCY`` cycles later.

    Members
    -------
    variance : In(bits)
    bell : In(signed(6))
    loudness : In(4)
    noise : Out(signed(30))
    """

    LATENCY = 5

    variance: Signal
    bell: Signal
    loudness: Signal
    noise: Signal

    def __init__(self, bits: int) -> None:
        ports = {"variance": In(bits), "bell": In(BELL), "loudness": In(f.LOUDNESS_BITS)}
        super().__init__(ports | {"noise": Out(signed(f.NOISY_SUM_BITS))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        places = range(f.ROOT_BITS, len(self.variance), 2)
        half = Signal(range(len(places) + 1), reset_less=True)
        m.d.sync += half.eq(0)
        for count, place in enumerate(places, 1):
            with m.If(self.variance[place : place + 2].any()):
                m.d.sync += half.eq(count)
        top = delayed(m, (delayed(m, self.variance) >> (half << 1))[: f.ROOT_BITS])
        size = delayed(m, delayed(m, chosen(top, ROOTS)) * delayed(m, self.bell, 3))
        shift = delayed(m, half + self.loudness)
        shift = delayed(m, Mux(shift > f.MOST_NOISE_SHIFT, f.MOST_NOISE_SHIFT, shift)[:5], 2)
        m.d.sync += self.noise.eq((size << shift) >> f.NOISE_SHIFT)
        return m
