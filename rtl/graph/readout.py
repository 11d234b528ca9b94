"""From the tiles' sums to a layer's outputs, on the `pulse` engine's noise and converter."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import bits_for
from ...sim_models.graph import formats as g
from ...sim_models.pulse import formats as f
from ..blocks.arithmetic import saturated_signed
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..core import region_ports
from ..pulse.converter import Converter
from ..pulse.device import bell_halves
from ..pulse.draws import KeyedDraws
from ..pulse.noise import ReadNoise
from ..pulse.tile import strobed
from .array import power_bits, sum_bits
from .layout import readout_regions
from .walk import Schedule
from .walker import burst_layout

STAGE = data.StructLayout(dict.fromkeys(g.STAGE, signed(g.STAGE_BITS)))
SCORE = signed(f.SCORE_BITS)


class Readout(wiring.Component):
    """Adds noise to one sum a cycle, converts it, adds up the tiles and the bias, and clips.

    Members
    -------
    bursts : In(strobed(struct))
        ``LEAD`` cycles before the first of their sums.
    sum, power : In
    stage : In(struct)
        The layer's settings, steady through it.
    pools, digital : In(1)
        All of a pool's burst has one readout, and a digital layer has no noise.
    key, step : In(32)
    rekey : In(1)
        Starts a sample, at least ``LEAD`` cycles before its first burst.
    o : Out(strobed(signed(16)))
    done : Out(1)
        With the layer's last output.
    trims, biases, variances : In(RegionSignature)
    """

    LEAD = KeyedDraws.LATENCY + 1

    bursts: Any
    sum: Signal
    power: Signal
    stage: Any
    pools: Signal
    digital: Signal
    key: Signal
    step: Signal
    rekey: Signal
    o: Any
    done: Signal

    def __init__(self, schedule: Schedule) -> None:
        self.shape, self.lanes = shape, _ = schedule.shape, schedule.lanes
        inputs: dict[str, Any] = {"sum": signed(sum_bits(shape)), "power": power_bits(shape)}
        inputs |= {"bursts": strobed(burst_layout(schedule)), "stage": STAGE}
        inputs |= {"pools": 1, "digital": 1, "key": 32, "step": 32, "rekey": 1}
        ports = {name: In(kind) for name, kind in inputs.items()}
        ports |= {"o": Out(strobed(SCORE)), "done": Out(1)}
        super().__init__(ports | region_ports(readout_regions(shape)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        stage, burst, left = self.stage, Signal.like(self.bursts.payload), Signal(self.lanes)
        lane = Signal(range(max(self.lanes, 2)), reset_less=True)
        m.d.sync += [
            left.eq(left >> 1),
            lane.eq(lane + 1),
            burst.readout.eq(burst.readout + ~self.pools),
        ]
        with m.If(self.bursts.valid):
            count = self.bursts.payload.count
            m.d.sync += [burst.eq(self.bursts.payload), lane.eq(0)]
            m.d.sync += left.eq(Cat(count > n for n in range(self.lanes)))
        regions = {region.name: region for region in readout_regions(self.shape)}
        line = [burst.readout]

        def looked_up(name: str, cycles: int) -> Any:
            """The region's word, ``cycles`` after its sum was announced."""
            while len(line) < cycles - 1:
                line.append(delayed(m, line[-1]))
            m.submodules[name] = ram = Ram(regions[name].element.bits, regions[name].depth)
            wiring.connect(m, wiring.flipped(getattr(self, name)), ram.host)
            m.d.comb += ram.read_address.eq(line[cycles - 2])
            return delayed(m, ram.read_data)

        now, reading = self.LEAD - 1, self.sum
        if self.shape.noisy:
            variance = Mux(self.digital, 0, looked_up("variances", now - 1))
            noise = self._noise(m, delayed(m, variance), Cat(burst.readout, burst.pixel))
            wait = 2 + ReadNoise.LATENCY
            now, reading = now + wait + 1, delayed(m, delayed(m, reading, wait) + noise)

        m.submodules.converter = converter = Converter(len(reading), trimmed=True)
        trims, given = looked_up("trims", now), converter.i.payload
        m.d.comb += [
            converter.i.valid.eq(delayed(m, left[0], now, reset=True)),
            given.sum.eq(reading),
            given.gain.eq(trims[: g.TRIM_BITS]),
            given.scale.eq(trims[g.TRIM_BITS :]),
            converter.shift.eq(stage.shift),
            converter.adc_mask.eq(delayed(m, Cat(stage.adc_lacks[:4] > n for n in range(15)))),
            converter.adc_limit.eq(-1),
            converter.o.ready.eq(1),
        ]
        now += converter.latency
        part = delayed(m, converter.o.payload + looked_up("biases", now).as_signed())
        first, final = (delayed(m, x, now + 1) for x in (burst.first, burst.final))
        valid = delayed(m, converter.o.valid, reset=True)
        total = self._add_up(m, part, valid, first, delayed(m, lane, now))

        total = delayed(m, saturated_signed(delayed(m, total >> stage.drop[:3]), f.SCORE_BITS))
        total = delayed(m, Mux(total < stage.low, stage.low, total))
        m.d.sync += [
            self.o.payload.eq(Mux(total > stage.high, stage.high, total)),
            self.o.valid.eq(delayed(m, valid & final, 4, reset=True)),
            self.done.eq(delayed(m, burst.ends & (left == 1), now + 5, reset=True)),
        ]
        return m

    def _noise(self, m: Module, variance: Any, index: Any) -> Any:
        """``variance`` comes with the sum, and ``index`` when that is announced."""
        m.submodules.draws = draws = KeyedDraws()
        product = delayed(m, self.power * variance, 2)
        m.submodules.noise = noise = ReadNoise(len(product))
        low, high = (
            delayed(m, x) for x in bell_halves(draws.draw[16:], f.DEVICE_BELL_BITS).values()
        )
        m.d.comb += [
            draws.key.eq(self.key),
            draws.step.eq(self.step),
            draws.rekey.eq(self.rekey),
            draws.index.eq(index),
            noise.variance.eq(product),
            noise.bell.eq(delayed(m, low + high)),
            noise.loudness.eq(self.stage.loudness),
        ]
        return noise.noise

    def _add_up(self, m: Module, part: Any, valid: Any, first: Any, lane: Any) -> Any:
        """The column's total, a cycle after ``part``; its ``lane`` comes a cycle before."""
        tiles = max(extent.tiles for extent in self.shape.extents)
        if tiles == 1:
            return delayed(m, part)
        total = Signal(signed(len(part) + bits_for(tiles - 1)), reset_less=True)
        m.submodules.totals = totals = Ram(len(total), self.lanes, block=False)
        m.d.sync += total.eq(Mux(first, 0, totals.read_data).as_signed() + part)
        m.d.comb += [
            totals.read_address.eq(lane),
            totals.write_address.eq(delayed(m, lane, 2)),
            totals.write_data.eq(total),
            totals.write.eq(delayed(m, valid, reset=True)),
        ]
        return total
