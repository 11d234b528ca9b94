"""The network: weighted sums and clipping neurons."""

from typing import Any

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import bits_for
from ...sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    FRACTION,
    INPUT_BITS,
    INPUT_FRACTION,
    SIGNAL_BITS,
    PerturbShape,
)
from ..blocks.arithmetic import tree_sum
from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from .port import pattern_layout

WEIGHT = signed(CONDUCTANCE_BITS + 1)
SHALLOW = 32
"""A memory of up to this many words is made of logic, and is fast enough to feed a multiplier."""

NEURON_STREAM = stream.Signature(signed(SIGNAL_BITS), always_ready=True)


def weight_port(synapses: int) -> wiring.Signature:
    """The strobe ``write`` sets the ``weight`` of ``synapse``."""
    members = {"write": Out(1), "synapse": Out(range(synapses)), "weight": Out(WEIGHT)}
    return wiring.Signature(members)


class Layer(wiring.Component):
    """``neurons`` clipping neurons on ``lines`` inputs and a bias, with ``lanes`` multipliers.

    It takes a vector every ``period`` cycles: ``neurons × ⌈lines / lanes⌉`` unless that is raised
    to suit a slower layer behind it. A weight counts for a vector taken in the cycle after it.

    Members
    -------
    rail : In(SIGNAL_BITS - 1)
    weights : In(weight_port)
        This layer's synapses are the first of ``synapses``.
    i : In(stream.Signature(array))
        Signed inputs of ``bits`` bits, ``fraction`` of them after the point.
    o : Out(stream.Signature(signed(SIGNAL_BITS), always_ready=True))
        Each neuron's output in turn.
    """

    rail: Signal
    weights: Any
    i: Any
    o: Any

    def __init__(
        self, lines: int, neurons: int, lanes: int, bits: int, fraction: int, synapses: range
    ) -> None:
        self.lines, self.neurons, self.lanes = lines, neurons, min(lanes, lines)
        self.bits, self.fraction, self.first = bits, fraction, synapses.start
        self.groups = -(-lines // self.lanes)
        self.period = self.words = neurons * self.groups
        super().__init__(
            {
                "rail": In(SIGNAL_BITS - 1),
                "weights": In(weight_port(synapses.stop)),
                "i": In(stream.Signature(data.ArrayLayout(signed(bits), lines))),
                "o": Out(NEURON_STREAM),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        *rams, biases = self._memories(m)
        vector: Any = Signal(data.ArrayLayout(self.bits * self.lanes, self.groups), reset_less=True)
        word, group = Signal(range(self.words)), Signal(range(self.groups))
        neuron = Signal(range(self.neurons))
        active, resting, rest = Signal(), Signal(), Signal(range(self.period))
        closing = group == self.groups - 1

        m.d.comb += self.i.ready.eq(~resting)
        with m.If(active):
            m.d.sync += [word.eq(word + 1), group.eq(group + 1)]
            with m.If(closing):
                m.d.sync += [group.eq(0), neuron.eq(neuron + 1)]
            with m.If(word == self.words - 1):
                m.d.sync += [active.eq(0), word.eq(0), neuron.eq(0)]
        with m.If(resting):
            m.d.sync += [rest.eq(rest - 1), resting.eq(rest != 1)]
        with m.Else():
            m.d.sync += [Value.cast(vector).eq(self.i.payload), rest.eq(self.period - 1)]
        with m.If(fired(self.i)):
            m.d.sync += [active.eq(1), resting.eq(self.period > 1)]

        extra = int(self.words > SHALLOW)
        inputs = delayed(m, vector[group] if self.groups > 1 else vector[0], 1 + extra)
        padding = delayed(m, closing, 1 + extra)
        terms = []
        for lane, ram in enumerate(rams):
            m.d.comb += ram.read_address.eq(word)
            weight = delayed(m, ram.read_data.as_signed(), extra)
            if (self.groups - 1) * self.lanes + lane >= self.lines:
                weight = Mux(padding, 0, weight)  # Nothing ever writes this word.
            product = weight * inputs.word_select(lane, self.bits).as_signed()
            terms.append(delayed(m, product)[self.fraction :].as_signed())
        depth = 2 + extra
        while len(terms) > 1:
            terms = [delayed(m, tree_sum(terms[n : n + 2])) for n in range(0, len(terms), 2)]
            depth += 1

        m.d.comb += biases.read_address.eq(delayed(m, neuron, depth - 1 - extra))
        bias = delayed(m, biases.read_data.as_signed(), extra)
        u = Signal(signed(len(terms[0]) + bits_for(self.groups)), reset_less=True)
        m.d.sync += u.eq(Mux(delayed(m, group == 0, depth), bias, u) + terms[0])
        lowest = delayed(m, -self.rail)
        output = Mux(u > self.rail, self.rail, Mux(u < lowest, lowest, u))
        m.d.comb += self.o.payload.eq(delayed(m, output[:SIGNAL_BITS]))
        m.d.comb += self.o.valid.eq(delayed(m, active & closing, depth + 2, reset=True))
        return m

    def _memories(self, m: Module) -> list[Ram]:
        """A memory for each lane and one for the biases, and the way of a weight into them."""
        depths = [*[self.words] * self.lanes, self.neurons]
        rams = [Ram(WEIGHT.width, depth, block=depth > SHALLOW) for depth in depths]
        chosen, address = Signal(len(rams)), Signal(range(self.words))
        with m.Switch(self.weights.synapse):
            for synapse in range(self.neurons * (self.lines + 1)):
                neuron, line = divmod(synapse, self.lines + 1)
                group, lane = divmod(line, self.lanes)
                place = (lane, neuron * self.groups + group)
                lane, word = (self.lanes, neuron) if line == self.lines else place
                with m.Case(self.first + synapse):
                    m.d.comb += [chosen.eq(1 << lane), address.eq(word)]
        write = delayed(m, Mux(self.weights.write, chosen, 0), reset=True)
        address, weight = delayed(m, address), delayed(m, self.weights.weight)
        for lane, ram in enumerate(rams):
            m.submodules[f"lane{lane}" if lane < self.lanes else "biases"] = ram
            m.d.comb += [
                ram.write.eq(write[lane]),
                ram.write_address.eq(address),
                ram.write_data.eq(weight),
            ]
        return rams


class Network(wiring.Component):
    """A hidden layer and an output layer, at work on successive patterns.

    Members
    -------
    rail : In(SIGNAL_BITS - 1)
        Where every neuron clips. It, the weights and the outputs have 12 fraction bits.
    weights : In(weight_port)
        The strobe ``write`` sets the ``weight``, G_E − G_I, of ``synapse``. They count from the
        output layer, neuron by neuron, bias last. Write none while a pattern is under way.
    i : In(stream.Signature(array))
        A pattern, with 6 fraction bits.
    o : Out(stream.Signature(signed(SIGNAL_BITS)))
        Each output in turn. While one waits, the whole network stands still.
    """

    rail: Signal
    weights: Any
    i: Any
    o: Any

    def __init__(self, shape: PerturbShape, hidden_lanes: int = 1, output_lanes: int = 1) -> None:
        self.shape, self.lanes = shape, (hidden_lanes, output_lanes)
        super().__init__(
            {
                "rail": In(SIGNAL_BITS - 1),
                "weights": In(weight_port(shape.synapses)),
                "i": In(stream.Signature(pattern_layout(shape.inputs))),
                "o": Out(stream.Signature(signed(SIGNAL_BITS))),
            }
        )

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        shape = self.shape
        m.submodules.hidden = hidden = Layer(
            *(shape.inputs, shape.hidden, self.lanes[0], INPUT_BITS, INPUT_FRACTION),
            synapses=range(shape.output_synapses, shape.synapses),
        )
        m.submodules.output = output = Layer(
            *(shape.hidden, shape.outputs, self.lanes[1], SIGNAL_BITS, FRACTION),
            synapses=range(shape.synapses),
        )
        # At this pace the output layer is always ready, so neither stalls the other.
        hidden.period = max(hidden.period, output.period)
        for layer in hidden, output:
            m.d.comb += layer.rail.eq(self.rail)
            wiring.connect(m, wiring.flipped(self.weights), layer.weights)
        running = ~self.o.valid | self.o.ready
        m.d.comb += [
            hidden.i.payload.eq(self.i.payload),
            hidden.i.valid.eq(self.i.valid),
            self.i.ready.eq(hidden.i.ready & running),
            self.o.payload.eq(output.o.payload),
            self.o.valid.eq(output.o.valid),
        ]

        earlier = Signal(SIGNAL_BITS * (shape.hidden - 1), reset_less=True)
        count = Signal(range(shape.hidden))
        whole, complete = Cat(earlier, hidden.o.payload), count == shape.hidden - 1
        with m.If(hidden.o.valid):
            m.d.sync += [earlier.eq(whole[SIGNAL_BITS:]), count.eq(Mux(complete, 0, count + 1))]
        m.d.comb += [output.i.payload.eq(whole), output.i.valid.eq(hidden.o.valid & complete)]
        return EnableInserter(running)(m)
