"""Hysteretic devices, emulated from a table of their loop."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    FRACTION,
    NOISE_CENTRE,
    NOISE_SHIFT,
    VARIATION_SHIFT,
    Op,
    PerturbShape,
)
from ..blocks.arithmetic import saturated
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region
from .network import SHALLOW, weight_port
from .port import array_port

ENTRY = data.StructLayout({"mean": CONDUCTANCE_BITS, "dispersion": CONDUCTANCE_BITS})


def device_regions(shape: PerturbShape) -> tuple[Region, ...]:
    levels, synapses, devices = shape.levels, shape.synapses, shape.devices

    def pairs(name: str, meaning: str) -> Field:
        return Field(name, CONDUCTANCE_BITS, count=2, meaning=meaning, fraction_bits=FRACTION)

    table = pairs(
        "table",
        "The device's loop: branch 0 rises and 1 falls. Part 0 is the conductance over G_R that a "
        "pulse leaves; part 1 scales its noise.",
    )
    conductances = pairs(
        "conductances",
        "G / G_R of the excitatory (side 0) and inhibitory device; the weight is their difference. "
        "Synapses count from the output layer to the hidden one, neuron by neuron, bias last.",
    )
    shifted = "The levels by which this device's loop is shifted; synapse n has 2n and 2n + 1."
    offsets = Field("offsets", shape.level_bits, signed=True, meaning=shifted)
    return (
        Region(table, (2, levels, 2), 2 * levels, state=False, axes=("branch", "level", "part")),
        Region(conductances, (synapses, 2), synapses, axes=("synapse", "side")),
        Region(offsets, (devices,), devices, axes=("device",)),
    )


def region_ports(regions: tuple[Region, ...]) -> dict[str, wiring.Member]:
    return {r.name: In(RegionSignature(r.element.bits, r.depth)) for r in regions}


def region_ram(m: Module, owner: Any, region: Region) -> Ram:
    """The memory behind ``owner``'s port for ``region``."""
    ram = Ram(region.element.bits, region.depth, block=region.depth > SHALLOW)
    m.submodules[f"{region.name}_ram"] = ram
    wiring.connect(m, wiring.flipped(getattr(owner, region.name)), ram.host)
    return ram


class Devices(wiring.Component):
    """Answers ``PULSE`` in 7 cycles and ``READ``, by bisection, in ``3 × level_bits + 2``.

    A pulse leaves the table's mean plus its dispersion times a Gaussian draw. With
    ``restriction``, unless it follows a reset, neither the noise nor the conductance goes against
    the branch. A probe takes no draw, and changes the weight but not the stored conductance.
    Before its first reset pulse or a load, a device is undefined.

    Members
    -------
    commands : In(stream)
        Pulses, and for the paper's rule reads; each waits for the reply before it.
    replies : Out(stream)
    draws : In(stream.Signature(32))
        Random bits: a word for each pulse but a probe, and for each device renewed.
    weights : Out(weight_port)
        A pair's difference, whenever a pulse or a load has changed it.
    renew : In(stream.Signature(1))
        Draw new ``offsets``, one draw each. It is done when ``commands`` is ready again.
    variation : In(CONDUCTANCE_BITS)
        Scale of those offsets: their deviation is 0.0361 levels times this.
    restriction : In(1)
        Keep a pulse with no reset from moving the conductance against its branch.
    table, conductances, offsets : In(RegionSignature)
        The loop, by branch and level; each pair; and the levels by which each loop is shifted.
    """

    commands: Any
    replies: Any
    draws: Any
    weights: Any
    renew: Any
    variation: Signal
    restriction: Signal

    def __init__(self, shape: PerturbShape) -> None:
        self.shape = shape
        super().__init__(
            array_port(shape)
            | region_ports(device_regions(shape))
            | {
                "draws": In(stream.Signature(32)),
                "weights": Out(weight_port(shape.synapses)),
                "renew": In(stream.Signature(1)),
                "variation": In(CONDUCTANCE_BITS),
                "restriction": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, bits = self.shape, self.shape.level_bits
        table, pairs, offsets = (region_ram(m, self, r) for r in device_regions(shape))
        command = Signal.like(self.commands.payload, reset_less=True)
        idle, renewing, searching, storing = Signal(), Signal(), Signal(), Signal()
        m.d.comb += [self.commands.ready.eq(idle), self.renew.ready.eq(idle)]

        # The command stands still, so the stages below need no enables: the states just count.
        device = Mux(idle, self.commands.payload.device, command.device)
        m.d.comb += [pairs.read_address.eq(device[1:]), offsets.read_address.eq(device)]
        inhibitory, falling = command.device[0], command.falling
        own = delayed(m, pairs.read_data.word_select(inhibitory, CONDUCTANCE_BITS))
        partner = delayed(m, pairs.read_data.word_select(~inhibitory, CONDUCTANCE_BITS))
        offset = offsets.read_data.as_signed()
        at = saturated(delayed(m, command.level + offset), bits)
        shift = delayed(m, falling - offset)
        found, stride = Signal(bits, reset_less=True), Signal(bits, reset_less=True)
        m.d.comb += table.read_address.eq(Cat(Mux(searching, found | stride, at), falling))
        entry = ENTRY(table.read_data)
        mean = delayed(m, entry.mean)
        scale = delayed(m, Mux(renewing, self.variation, entry.dispersion))

        halves = [Signal(9, reset_less=True, name=f"half{n}") for n in range(2)]
        gaussian = delayed(m, (halves[0] + halves[1] - NOISE_CENTRE)[:10].as_signed())
        restricted = delayed(m, self.restriction & ~command.reset)
        quiet = command.probe | restricted & (gaussian[-1] != falling)
        noise = delayed(m, scale * delayed(m, Mux(quiet, 0, gaussian)))
        wanted = delayed(m, (Cat(Const(1 << (NOISE_SHIFT - 1)), mean) + noise) >> NOISE_SHIFT)
        held = restricted & ((wanted < own) != falling)
        g = delayed(m, Mux(held, own, saturated(wanted, CONDUCTANCE_BITS))[:CONDUCTANCE_BITS])

        loading = pairs.host.select
        written = Mux(loading, own, g)
        excitatory, other = Mux(inhibitory, partner, written), Mux(inhibitory, written, partner)
        m.d.comb += [
            pairs.write.eq(storing & ~command.probe),
            pairs.write_address.eq(command.device[1:]),
            pairs.write_data.eq(Cat(excitatory, other)),
            self.weights.synapse.eq(command.device[1:]),
            self.weights.weight.eq(excitatory - other),
            self.weights.write.eq(storing | delayed(m, pairs.host.write, 3, reset=True)),
            offsets.write_address.eq(command.device),
            offsets.write_data.eq((noise + (1 << (VARIATION_SHIFT - 1))) >> VARIATION_SHIFT),
            self.replies.payload.value.eq(Mux(searching, own, g)),
        ]

        with m.FSM():
            with m.State("idle"):
                m.d.comb += idle.eq(1)
                m.d.sync += [command.eq(self.commands.payload), renewing.eq(self.renew.valid)]
                m.d.sync += [found.eq(0), stride.eq(shape.levels >> 1), searching.eq(0)]
                with m.If(loading):
                    m.d.sync += command.device.eq(pairs.host.address << 1)
                with m.If(self.renew.valid):
                    m.d.comb += self.commands.ready.eq(0)
                    m.d.sync += [command.device.eq(0), command.reset.eq(1), command.probe.eq(0)]
                    m.next = "draw"
                with m.Elif(self.commands.valid):
                    m.next = "draw"
                    if shape.rule == "paper":
                        with m.If(self.commands.payload.op == Op.READ):
                            m.d.sync += searching.eq(1)
                            m.next = "split"
            with m.State("draw"):
                m.d.comb += self.draws.ready.eq(~command.probe)
                for n, half in enumerate(halves):
                    word = self.draws.payload.word_select(n, 16)
                    m.d.sync += half.eq(word[:8] + word[8:])
                with m.If(self.draws.valid | command.probe):
                    m.next = "look up"
            for state, following in ("look up", "scale"), ("scale", "noise"), ("noise", "add"):
                with m.State(state):
                    m.next = following
            with m.State("add"):
                m.next = "restrict"
                with m.If(renewing):
                    m.d.comb += offsets.write.eq(1)
                    m.d.sync += command.device.eq(command.device + 1)
                    m.next = "draw"
                    with m.If(command.device == shape.devices - 1):
                        m.next = "idle"
            with m.State("restrict"):
                m.next = "reply"
            with m.State("reply"):
                m.d.comb += self.replies.valid.eq(1)
                with m.If(self.replies.ready):
                    m.d.comb += storing.eq(~searching)
                    m.next = "idle"
            if shape.rule == "paper":
                passed = Cat(falling, mean) <= own << 1
                self._bisect(m, found, stride, passed, shift)
        return m

    def _bisect(self, m: Module, found: Signal, stride: Signal, passed: Any, shift: Any) -> None:
        """The states that find the last level that the device has ``passed``."""
        level = self.replies.payload.level
        with m.State("split"):
            m.next = "fetch"
        with m.State("fetch"):
            m.next = "compare"
        with m.State("compare"):
            m.d.sync += [found.eq(found | Mux(passed, stride, 0)), stride.eq(stride >> 1)]
            m.next = "split"
            with m.If(stride[0]):
                m.next = "found"
        with m.State("found"):
            m.d.sync += level.eq(saturated(found + shift, len(found)))
            m.next = "reply"
