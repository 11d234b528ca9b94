"""The devices of every layer, behind a port for reading them and one for pulsing them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import saturated
from ..blocks.mixer import LATENCY, Mixer
from ..blocks.pipeline import delayed
from ..blocks.ram import delayed_in_ram
from ..core import region_ports
from ..layout import struct
from .crossbar import PAIR, Crossbar, access_layout, conductance_region, more_field, position_field
from .device import STEPS, TableDevice, bell_halves
from .draws import KeyedDraws
from .layout import tile_settings
from .lists import ERROR
from .noise import VARIANCES, PairVariance, ReadNoise, power_of, table_writes

BACK = 0
"""The action that reads a pair backwards. The others are those of a traced event."""


def strobed(shape: Any) -> stream.Signature:
    """A stream that is never stalled."""
    return stream.Signature(shape, always_ready=True)


def address_of(shape: PulseShape, layer: Any, row: Any = 0, column: Any = 0, side: Any = 0) -> Any:
    """A device's address, from values no wider than their fields."""
    return ((layer << shape.row_bits | row) << shape.column_bits | column) << 1 | side


def sum_layout(shape: PulseShape, copies: int = 1) -> data.StructLayout:
    chance = {"chance": 4 * f.READ_BELL_BITS} if shape.fixed_noise else {}
    total = signed(shape.reading_bits)
    return data.StructLayout({"sum": total} | chance | more_field(total, copies))


class ReadPort(wiring.Signature):
    """Forward reads, seen from a layer.

    Members
    -------
    drive : Out(strobed(struct))
        Adds ``level`` × a ``row``'s weights to the sums of the lanes from ``column`` on. With
        ``close``, sets the sums aside instead, and starts new ones.
    sense : Out(strobed(struct))
        From the cycle after a close, asks for each of those sums in turn. Its ``layer``,
        ``tile`` and ``column`` choose the noise's draw.
    sum : In(strobed(struct))
        ``latency`` cycles after ``sense``.

    A convolution also names its ``position``. Each of several ``copies`` is one pool further on
    than the last, and those after the first have their levels and sums in ``more``.
    """

    def __init__(self, shape: PulseShape, copies: int = 1) -> None:
        self.latency = KeyedDraws.LATENCY + (3 + ReadNoise.LATENCY if shape.physical else 0)
        column = {"layer": shape.layer_bits, "tile": shape.tile_bits, "column": shape.column_bits}
        super().__init__(
            {
                "drive": Out(strobed(access_layout(shape, copies))),
                "sense": Out(strobed(data.StructLayout(column | position_field(shape)))),
                "sum": In(strobed(sum_layout(shape, copies))),
            }
        )


class DevicePort(wiring.Signature):
    """Operations on one pair, seen from a rule. No two in flight may pulse the same pair.

    Members
    -------
    operation : Out(strobed(struct))
        An ``action`` on the device at ``layer``, ``row``, ``column`` and ``side``: 1 potentiates,
        2 depresses and 3 erases it. 0 adds ``error`` × the weight to a backward sum, which
        ``last`` ends. ``purpose`` and ``number`` set apart the draws for one device. In a shape
        with fast devices, ``fast`` makes each backward sum a reading of one of them.
    draw : In(32)
        That of the payload ``KeyedDraws.LATENCY`` cycles ago, whether or not it was valid.
    returned : In(strobed(signed))
        A backward sum, ``back_latency`` cycles after its last operation.
    verified : In(strobed(struct))
        What a read finds after a pulse, ``pulse_latency`` cycles after it: the device's ``own``
        code and the ``other``; and whether it is ``stuck``.
    busy : In(1)
        From the cycle after an operation until its answer.
    """

    def __init__(self, shape: PulseShape) -> None:
        self.stored = Crossbar.PAIR_LATENCY + 1 + TableDevice.latency_with(shape.ends)
        self.noise_latency = Crossbar.PAIR_LATENCY + 5 + ReadNoise.LATENCY
        self.back_latency, self.pulse_latency = Crossbar.PAIR_LATENCY + 3, self.stored
        total = f.CODE_BITS + 1 + ERROR.width + shape.column_bits
        if shape.physical:
            self.back_latency = self.noise_latency + 1
            self.pulse_latency = max(self.stored, self.noise_latency) + 2
        operation = {
            "action": 2,
            "layer": shape.layer_bits,
            "row": shape.row_bits,
            "column": shape.column_bits,
            "side": 1,
            "error": ERROR,
            "last": 1,
            "purpose": 2,
            "number": f.REFILL_BITS,
            **({"fast": 1} if shape.fast else {}),
        }
        self.total = signed(total)
        returned = max(total, f.NOISY_SUM_BITS) + 1 if shape.physical else total
        codes = {"own": f.CODE_BITS, "other": f.CODE_BITS, "stuck": 1}
        super().__init__(
            {
                "operation": Out(strobed(data.StructLayout(operation))),
                "draw": In(32),
                "returned": In(strobed(signed(returned))),
                "verified": In(strobed(data.StructLayout(codes))),
                "busy": In(1),
            }
        )


class Tile(wiring.Component):
    """Emulated devices: their conductances, their response to pulses, and their read noise.

    It never stalls. Only one of its two ports is in use at a time, and the device port carries
    backward reads or pulses, not both. With ``held``, the caller keeps an operation's payload
    steady until its answer, which spares the registers that carry it along.

    Members
    -------
    read : In(ReadPort)
    device : In(DevicePort)
    step, slot, rekey : In
    keyed : Out(1)
        As for ``KeyedDraws``. Every sample and slot needs a key of its own.
    position : In
        Of a convolution, which sets the device port's draws apart.
    settings : In(struct)
    conductances, steps, variances : In(RegionSignature)
    """

    read: Any
    device: Any
    step: Signal
    slot: Signal
    rekey: Signal
    keyed: Signal
    position: Signal
    settings: Any
    conductances: Any
    steps: Any
    variances: Any

    def __init__(self, shape: PulseShape, lanes: int, held: bool = False, copies: int = 1) -> None:
        self.shape, self.lanes, self.held, self.copies = shape, lanes, held, copies
        self.timing = DevicePort(shape)
        regions = conductance_region(shape, lanes), STEPS, VARIANCES
        super().__init__(
            {
                "read": In(ReadPort(shape, copies)),
                "device": In(self.timing),
                "step": In(32),
                "slot": In(f.SLOT_BITS),
                "rekey": In(1),
                "keyed": Out(1),
                "position": In(shape.position_bits),
                "settings": In(struct(tile_settings(shape))),
                **region_ports(regions),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, drive, sense = self.shape, self.read.drive, self.read.sense
        m.submodules.crossbar = crossbar = Crossbar(shape, self.lanes, self.held, self.copies)
        m.submodules.draws = draws = KeyedDraws()
        wiring.connect(m, wiring.flipped(self.conductances), crossbar.host)
        op, access = self.device.operation.payload, crossbar.i.payload
        backward = op.action == BACK
        # A backward sum has one draw, whichever column ends it.
        summing = backward & ~op.fast if shape.fast else backward
        column = Mux(summing, 0, op.column) if shape.physical else op.column
        address = address_of(shape, op.layer, op.row, column, op.side)
        number = Mux(draws.identify, 0, op.number) << f.REFILL_SHIFT
        if shape.convolutions:
            number ^= Mux(draws.identify, 0, self.position) << shape.salt_shift
        purpose = Mux(draws.identify, 0, op.purpose) << f.PURPOSE_SHIFT
        m.d.comb += [
            crossbar.i.valid.eq(drive.valid),
            access.eq(drive.payload),
            crossbar.advance.eq(delayed(m, sense.valid, draws.LATENCY, reset=True)),
            draws.index.eq(purpose | address ^ number),
            draws.key.eq(self.settings.key),
            draws.step.eq(self.step),
            draws.slot.eq(self.slot),
            draws.rekey.eq(self.rekey),
            self.keyed.eq(draws.keyed),
            self.device.draw.eq(draws.draw),
        ]
        with m.If(~drive.valid):
            m.d.comb += [access[name].eq(op[name]) for name in ("layer", "row", "column")]
        if shape.physical or shape.fixed_noise:
            with m.If(sense.valid):
                m.d.comb += draws.index.eq(self._sensed(0))
        self._read = crossbar.pair
        if shape.fast:
            own = Mux(backward & op.fast, crossbar.pair[1], crossbar.pair[0])
            self._read = PAIR(Cat(own, self.settings.reference))
            m.d.comb += crossbar.reference.eq(self.settings.reference)

        self._flying: list[Signal] = []
        valid = self.device.operation.valid
        total, ended = self._sum_backwards(m, valid & backward, self._read, crossbar.PAIR_LATENCY)
        own, stored = self._pulse(m, valid & ~backward, address, crossbar, draws)
        forward, sensed = crossbar.sum, crossbar.advance
        if shape.physical:
            timing, late = self.timing, self.read.signature.latency - draws.LATENCY
            noise = self._noise(m, valid, crossbar, draws)
            waiting = delayed_in_ram if self.held else delayed
            forward = delayed(m, waiting(m, forward, late - 1) + noise)
            sensed = delayed(m, sensed, late, reset=True)
            late = timing.back_latency - crossbar.PAIR_LATENCY - 3
            total = delayed(m, self._carry(m, total, late - 1) + noise)
            ended = self._after(m, ended, late)
            noise = delayed(
                m, noise >> f.LEVEL_BITS, timing.pulse_latency - 2 - timing.noise_latency
            )
            late = timing.pulse_latency - timing.stored
            own = delayed(m, saturated(delayed(m, delayed(m, own, late - 2) + noise), f.CODE_BITS))
            stored = self._after(m, stored, late)
        returned, verified = self.device.returned, self.device.verified
        m.d.comb += [
            self.read.sum.valid.eq(sensed),
            self.read.sum.payload.sum.eq(forward),
            returned.valid.eq(ended),
            returned.payload.eq(total),
            verified.valid.eq(stored),
            verified.payload.own.eq(own),
            self.device.busy.eq(Cat(self._flying).any()),
        ]
        if shape.fixed_noise:
            m.d.comb += self.read.sum.payload.chance.eq(draws.draw)
        for copy in range(1, self.copies):
            m.d.comb += self.read.sum.payload.more[copy - 1].eq(
                self._copy(m, copy, crossbar, draws)
            )
        return m

    def _sensed(self, copy: int) -> Any:
        """The index of the draw for the sum that is asked for."""
        shape, asked = self.shape, self.read.sense.payload
        place = address_of(shape, asked.layer, asked.tile, asked.column)
        if shape.convolutions:
            position = (asked.position + (copy << shape.pool_bits))[: shape.position_bits]
            place ^= position << shape.salt_shift
        return f.FOR_READ | place

    def _copy(self, m: Module, copy: int, crossbar: Crossbar, draws: KeyedDraws) -> Any:
        """A further copy's forward sum, with noise of its own."""
        total = crossbar.more_sums[copy - 1]
        if not self.shape.physical:
            return total
        m.submodules[f"chances{copy}"] = chances = Mixer()
        m.submodules[f"noise{copy}"] = noise = ReadNoise(self.shape.variance_bits)
        halves = bell_halves(chances.o.payload.draw[16:], f.DEVICE_BELL_BITS).values()
        low, high = (delayed(m, half) for half in halves)
        m.d.comb += [
            chances.i.payload.key.eq(delayed(m, draws.slot_key ^ self._sensed(copy))),
            chances.i.valid.eq(1),
            chances.o.ready.eq(1),
            noise.variance.eq(delayed(m, crossbar.more_variances[copy - 1])),
            noise.bell.eq(delayed(m, low + high)),
            noise.loudness.eq(self.settings.loudness),
        ]
        return delayed(m, delayed(m, total, 2 + noise.LATENCY) + noise.noise)

    def _carry(self, m: Module, value: Any, cycles: int) -> Any:
        """What ``value`` was for the operation that is ``cycles`` further on."""
        return value if self.held else delayed(m, value, cycles)

    def _after(self, m: Module, valid: Any, cycles: int) -> Any:
        for _ in range(cycles):
            self._flying.append(valid := delayed(m, valid, reset=True))
        return valid

    def _sum_backwards(self, m: Module, launch: Any, pair: Any, at: int) -> tuple[Any, Any]:
        """Σ error × weight, and its strobe, three cycles after its last pair is read.
        A ``pair`` comes ``at`` cycles after its launch."""
        op = self.device.operation.payload
        total = Signal(self.timing.total, reset_less=True)
        if len(self.shape.layers) == 1 and not self.shape.fast:
            return total, Value.cast(0)
        weight = delayed(m, pair[0] - pair[1])
        product = delayed(m, weight * self._carry(m, op.error, at + 1))
        adding, last = self._after(m, launch, at + 2), self._carry(m, op.last, at + 2)
        fresh = Signal(init=1)
        with m.If(adding):
            m.d.sync += [total.eq(Mux(fresh, 0, total) + product), fresh.eq(last)]
        return total, self._after(m, adding & last, 1)

    def _pulse(
        self, m: Module, launch: Any, address: Any, crossbar: Crossbar, draws: KeyedDraws
    ) -> tuple[Any, Any]:
        """Step one device and store its pair; give its new code, and the strobe of the store."""
        m.submodules.response = device = TableDevice(self.held, self.shape.ends)
        device.configure(m, self.settings, self.steps)
        op, pulse, store = self.device.operation.payload, device.i.payload, crossbar.store
        read, stored = crossbar.PAIR_LATENCY, self.timing.stored
        self._draw_for(m, launch, address, pulse, draws)
        side = self._carry(m, op.side, read)
        other = delayed(m, Mux(side, crossbar.pair[0], crossbar.pair[1]))
        other, own = self._carry(m, other, device.latency), device.o.payload.code
        swapped, late = self._carry(m, side, stored - read), self.timing.pulse_latency - stored
        m.d.comb += [
            pulse.erase.eq(self._carry(m, op.action == f.ERASE, read + 1)),
            pulse.depress.eq(self._carry(m, op.action == f.DEPRESS, read + 1)),
            pulse.code.eq(delayed(m, Mux(side, crossbar.pair[1], crossbar.pair[0]))),
            device.o.ready.eq(1),
            store.valid.eq(self._after(m, launch, stored)),
            store.payload.place.eq(self._carry(m, Value.cast(crossbar.place), stored - read)),
            store.payload.pair.eq(Mux(swapped, Cat(other, own), Cat(own, other))),
            self.device.verified.payload.other.eq(self._carry(m, other, late)),
            self.device.verified.payload.stuck.eq(delayed(m, device.o.payload.stuck, late)),
        ]
        return own, store.valid

    def _draw_for(
        self, m: Module, launch: Any, address: Any, pulse: Any, draws: KeyedDraws
    ) -> None:
        """Give the device its two draws, one cycle after the first leaves ``draws``."""
        key, chance = self.settings.device_key, Signal.like(pulse.chance, reset_less=True)
        with m.If(delayed(m, launch, draws.LATENCY, reset=True) if self.held else 1):
            m.d.sync += chance.eq(draws.draw)
        m.d.comb += pulse.chance.eq(chance)
        if self.held:  # The one mixer has time for both.
            m.d.sync += draws.identify.eq(launch)
            m.d.comb += [draws.device_key.eq(key), pulse.own.eq(draws.draw)]
            return
        m.submodules.identities = identities = Mixer()
        m.d.comb += [
            identities.i.payload.key.eq(key),
            identities.i.payload.index.eq(delayed(m, address, draws.LATENCY + 1 - LATENCY)),
            identities.i.valid.eq(1),
            identities.o.ready.eq(1),
            pulse.own.eq(identities.o.payload.draw),
        ]

    def _noise(self, m: Module, launch: Any, crossbar: Crossbar, draws: KeyedDraws) -> Any:
        """The noise of each forward sum, backward sum and verifying read, in time for it."""
        m.submodules.noise = noise = ReadNoise(self.shape.variance_bits)
        wiring.connect(m, wiring.flipped(self.variances), crossbar.variances)
        op, at = self.device.operation.payload, crossbar.PAIR_LATENCY
        backward = op.action == BACK
        size = delayed(m, Mux(backward, abs(op.error)[: f.LEVEL_BITS], f.FULL))
        # A single lane's own tables and multipliers are idle.
        if self.held and self.lanes == 1 and not self.shape.fast:
            with m.If(~self.read.drive.valid):
                m.d.comb += crossbar.i.payload.level.eq(size)
            term = crossbar.term
        else:
            m.submodules.variance = table = PairVariance()
            m.d.comb += [
                table.pair.eq(self._read),
                *table.follow(table_writes(m, self.variances)),
            ]
            power = self._carry(m, power_of(m, self._carry(m, size, 1)), at - 2)
            term = delayed(m, table.variance * power)
        variance, fresh = Signal(self.shape.variance_bits, reset_less=True), Signal(init=1)
        last = self._carry(m, op.last | ~backward, at + 3)
        with m.If(delayed(m, launch, at + 3, reset=True)):
            m.d.sync += [variance.eq(Mux(fresh, 0, variance) + term), fresh.eq(last)]
        low, high = (
            delayed(m, x) for x in bell_halves(draws.draw[16:], f.DEVICE_BELL_BITS).values()
        )
        bell, forward = low + high, delayed(m, crossbar.advance)
        m.d.comb += [
            noise.variance.eq(delayed(m, Mux(forward, crossbar.variance, variance))),
            noise.bell.eq(delayed(m, Mux(forward, bell, delayed(m, bell, 3)))),
            noise.loudness.eq(self.settings.loudness),
        ]
        return noise.noise
