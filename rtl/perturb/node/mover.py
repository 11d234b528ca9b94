"""The node rule's positions, and the pulses that make the devices follow them."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....sim_models.fixed import Field
from ....sim_models.perturb.shape import (
    GAIN_BITS,
    INPUT_BITS,
    INPUT_FRACTION,
    POSITION_FRACTION,
    PerturbShape,
)
from ...blocks.arithmetic import clip
from ...blocks.pipeline import Pipeline, delayed, fired
from ...blocks.ram import Ram
from ...layout import Region
from ..devices import region_ports, region_ram


def control_region(shape: PerturbShape) -> Region:
    widths = shape.control_widths
    parts = ", ".join(f"{name} ({bits})" for name, bits in widths.items())
    meaning = (
        f"What the controller remembers of a synapse. Its bits, from the lowest: {parts}. The "
        f"first two are signed levels above `low`, the position with {POSITION_FRACTION} fraction "
        "bits: above zero of the excitatory device, and below it of the inhibitory one."
    )
    controls = Field("controls", sum(widths.values()), meaning=meaning)
    return Region(controls, (shape.synapses,), shape.synapses, axes=("synapse",))


def pulse_layout(shape: PerturbShape) -> data.StructLayout:
    device = range(shape.devices)
    return data.StructLayout(
        {"device": device, "level": shape.level_bits, "falling": 1, "reset": 1}
    )


class Mover(wiring.Component):
    """Moves a synapse a cycle by gain × input, and stops to pulse a pair that has gone far enough.

    Members
    -------
    i : In(stream.Signature(struct))
        A ``synapse``, the ``line`` that feeds it or else ``bias``, and its neuron's ``gain``.
        Name a synapse only once until ``busy`` falls.
    lines : In(struct)
        The strobe ``write`` gives a ``line`` its ``value``.
    placing : In(1)
        Reset and write both devices of every pair.
    low, span, threshold : In(level_bits)
    o : Out(stream.Signature(pulse_layout))
    busy : Out(1)
    controls : In(RegionSignature)
    """

    i: Any
    lines: Any
    placing: Signal
    low: Signal
    span: Signal
    threshold: Signal
    o: Any
    busy: Signal
    controls: Any

    def __init__(self, shape: PerturbShape) -> None:
        self.shape, line = shape, range(shape.hidden + shape.inputs + 1)
        move = {
            "synapse": range(shape.synapses),
            "line": line,
            "bias": 1,
            "gain": signed(GAIN_BITS),
        }
        super().__init__(
            region_ports((control_region(shape),))
            | dict.fromkeys(("low", "span", "threshold"), In(shape.level_bits))
            | {
                "i": In(stream.Signature(data.StructLayout(move))),
                "lines": In(data.StructLayout({"write": 1, "line": line, "value": INPUT_BITS})),
                "placing": In(1),
                "o": Out(stream.Signature(pulse_layout(shape))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, move = self.shape, self.i.payload
        controls = region_ram(m, self, control_region(shape))
        m.submodules.lines = lines = Ram(INPUT_BITS, shape.hidden + shape.inputs + 1)
        p = Pipeline(m, self.i, synapse=move.synapse, bias=move.bias, gain=move.gain)
        m.d.comb += [
            lines.write.eq(self.lines.write),
            lines.write_address.eq(self.lines.line),
            lines.write_data.eq(self.lines.value),
            lines.read_address.eq(move.line),
            controls.read_address.eq(move.synapse),
            *(ram.read_enable.eq(p.advance) for ram in (lines, controls)),
        ]
        layout: Any = data.StructLayout(shape.control_widths)
        word, most = layout(controls.read_data), self.span << POSITION_FRACTION
        p.stage()
        p.stage(
            signal=Mux(p["bias"], 1 << INPUT_FRACTION, lines.read_data.as_signed())[:8].as_signed(),
            position=word.position.as_signed(),
            written=word.written.as_signed(),
            branches=controls.read_data[-2:],
        )
        p.stage(step=p["gain"] * p["signal"])
        p.drop("bias", "gain", "signal")
        p.stage(step=(p["step"] + (1 << (INPUT_FRACTION - 1))) >> INPUT_FRACTION)
        p.stage(position=p["position"] + p["step"])
        p.drop("step")
        limited = clip(p["position"], delayed(m, -most), most)
        p.stage(position=limited[: len(word.position)].as_signed())
        p.stage(gap=(p["position"] >> POSITION_FRACTION) - p["written"])
        near = (p["gap"] <= self.threshold) & (p["gap"] >= delayed(m, -self.threshold))
        p.stage(far=self.placing | ~near)
        moved = stream.Signature(0).create()
        p.finish(moved)
        self._follow(m, p, moved, controls)

        held = Signal(4)
        m.d.sync += held.eq(held + fired(self.i) - fired(moved))
        m.d.comb += self.busy.eq(held.any())
        return m

    def _follow(self, m: Module, p: Pipeline, moved: Any, controls: Ram) -> None:
        """Store each position, after any pulses: the excitatory device's, then the other's."""
        wanted, pulse = p["position"] >> POSITION_FRACTION, self.o.payload
        side, branches = Signal(), Signal(2)
        level, before = (
            delayed(m, Mux(value[-1] == side, Mux(side, -value, value), 0)[: len(pulse.level) + 1])
            for value in (wanted, p["written"])
        )
        layout: Any = data.StructLayout(self.shape.control_widths)
        word = layout(controls.write_data)
        m.d.comb += [
            controls.write.eq(fired(moved)),
            controls.write_address.eq(p["synapse"]),
            word.position.eq(p["position"]),
            word.written.eq(Mux(p["far"], wanted, p["written"])),
            controls.write_data[-2:].eq(Mux(p["far"], branches, p["branches"])),
            pulse.device.eq(p["synapse"] << 1 | side),
        ]
        with m.FSM():
            with m.State("pass"):
                m.d.comb += moved.ready.eq(~p["far"])
                m.d.sync += branches.eq(p["branches"])
                with m.If(moved.valid & p["far"]):
                    m.next = "aim"
            with m.State("aim"):
                m.next = "compare"
            with m.State("compare"):
                m.d.sync += pulse.level.eq(self.low + level)
                m.d.sync += pulse.falling.eq(~self.placing & (level < before))
                m.next = "next"
                with m.If(self.placing | (level != before)):
                    m.next = "pulse"
            with m.State("pulse"):
                turning = pulse.falling != branches.bit_select(side, 1)
                m.d.comb += [self.o.valid.eq(1), pulse.reset.eq(self.placing | turning)]
                with m.If(self.o.ready):
                    m.d.sync += branches.bit_select(side, 1).eq(pulse.falling)
                    m.next = "next"
            with m.State("next"):
                m.d.sync += side.eq(~side)
                m.d.comb += moved.ready.eq(side)
                m.next = "aim"
                with m.If(side):
                    m.next = "pass"
