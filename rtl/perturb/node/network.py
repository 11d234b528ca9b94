"""The emulated network of the node rule."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ....sim_models.fixed import bits_for
from ....sim_models.perturb.shape import FRACTION, INPUT_FRACTION, SIGNAL_BITS, Op, PerturbShape
from ...blocks.pipeline import delayed
from ...blocks.ram import Ram
from ..network import WEIGHT, weight_port
from ..port import array_port

WIDENING = FRACTION - INPUT_FRACTION


class NodeNetwork(wiring.Component):
    """Answers ``DRIVE``, ``MEASURE`` and ``NUDGE``, with one multiplier.

    A measure takes a cycle for each synapse and 8 for each neuron. It keeps every sum, so that a
    nudge needs only one product for each output.

    Members
    -------
    commands : In(stream)
    replies : Out(stream)
    rail : In(SIGNAL_BITS - 1)
        Where every neuron clips, with 12 fraction bits.
    weights : In(weight_port)
    """

    commands: Any
    replies: Any
    rail: Signal
    weights: Any

    def __init__(self, shape: PerturbShape) -> None:
        self.shape = shape
        own = {"rail": In(SIGNAL_BITS - 1), "weights": In(weight_port(shape.synapses))}
        super().__init__(array_port(shape) | own)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, command = self.shape, self.commands.payload
        neurons, lines = shape.hidden + shape.outputs, shape.inputs + shape.hidden
        total = Signal(signed(2 * SIGNAL_BITS + 1 + bits_for(lines)), reset_less=True)
        m.submodules.weights = weights = Ram(WEIGHT.width, shape.synapses)
        m.submodules.signals = signals = Ram(SIGNAL_BITS, lines + 1)
        m.submodules.sums = sums = Ram(len(total), neurons, block=False)
        synapse, line = Signal(range(shape.synapses)), Signal(range(lines + 1))
        neuron, amount = Signal(range(neurons)), Signal.like(command.value)
        nudging, walking = Signal(), Signal()
        value, before = (Signal(signed(SIGNAL_BITS), name=name) for name in ("value", "before"))
        change = Signal(signed(SIGNAL_BITS + 1))
        m.d.comb += [
            weights.write.eq(delayed(m, self.weights.write, reset=True)),
            weights.write_address.eq(delayed(m, self.weights.synapse)),
            weights.write_data.eq(delayed(m, self.weights.weight)),
            weights.read_address.eq(synapse),
            signals.read_address.eq(line),
            signals.write_address.eq(shape.inputs + neuron),
            signals.write_data.eq(value),
            sums.read_address.eq(neuron),
            sums.write_address.eq(neuron),
            sums.write_data.eq(total),
            self.replies.payload.value.eq(value),
        ]

        hidden = delayed(m, neuron < shape.hidden)
        bias = line == Mux(hidden, shape.inputs, lines)
        signal = Mux(delayed(m, bias), 1 << FRACTION, signals.read_data.as_signed())
        factors = weights.read_data.as_signed(), Mux(nudging, change, signal)
        product = delayed(m, delayed(m, factors[0], 2) * delayed(m, factors[1], 2))
        with m.If(delayed(m, walking, 4, reset=True)):
            m.d.sync += total.eq(total + product)
        u, lowest = total >> FRACTION, delayed(m, -self.rail)
        above, below = delayed(m, u > self.rail), delayed(m, u < lowest)
        summed = delayed(m, walking & (bias | nudging), 6, reset=True)
        clipped = Mux(above, self.rail, Mux(below, lowest, u))
        kept = delayed(m, sums.read_data.as_signed())

        with m.FSM():
            with m.State("idle"):
                m.d.comb += [
                    self.commands.ready.eq(1),
                    signals.write.eq(self.commands.valid & (command.op == Op.DRIVE)),
                    signals.write_address.eq(command.line),
                    signals.write_data.eq(command.value << WIDENING),
                ]
                m.d.sync += [nudging.eq(command.op == Op.NUDGE), amount.eq(command.value)]
                with m.If(self.commands.valid & (command.op == Op.MEASURE)):
                    m.d.sync += [neuron.eq(0), synapse.eq(shape.output_synapses)]
                    m.next = "fetch"
                with m.Elif(self.commands.valid & (command.op == Op.NUDGE)):
                    m.d.sync += [neuron.eq(command.line), synapse.eq(command.line)]
                    m.d.sync += line.eq(shape.inputs + command.line)
                    m.next = "fetch"
            with m.State("fetch"):
                m.next = "choose"
            with m.State("choose"):
                m.d.sync += before.eq(signals.read_data)
                m.next = "recall"
                with m.If(~nudging):
                    m.d.sync += [total.eq(0), line.eq(Mux(hidden, 0, shape.inputs))]
                    m.next = "walk"
            with m.State("recall"):
                m.d.sync += total.eq(kept + Mux(hidden, amount << (WIDENING + FRACTION), 0))
                m.next = "walk"
                with m.If(hidden):
                    m.next = "compare"
            with m.State("compare"):
                m.next = "clip"
            with m.State("clip"):
                m.d.sync += value.eq(clipped)
                m.next = "change"
            with m.State("change"):
                m.d.sync += [change.eq(value - before), neuron.eq(shape.hidden)]
                m.next = "fetch"
            with m.State("walk"):
                m.d.comb += walking.eq(1)
                m.d.sync += synapse.eq(synapse + Mux(nudging, shape.hidden + 1, 1))
                with m.If(bias | nudging):
                    m.next = "drain"
                with m.Else():
                    m.d.sync += line.eq(line + 1)
            with m.State("drain"), m.If(summed):
                m.d.sync += value.eq(clipped)
                m.next = "reply"
            with m.State("reply"):
                m.d.comb += self.replies.valid.eq(1)
                m.d.comb += [sums.write.eq(~nudging), signals.write.eq(hidden)]
                with m.If(self.replies.ready):
                    m.d.sync += neuron.eq(neuron + 1)
                    m.next = "fetch"
                    with m.If(neuron == shape.hidden - 1):
                        m.d.sync += synapse.eq(0)
                    with m.If(neuron == neurons - 1):
                        m.next = "idle"
        return m
