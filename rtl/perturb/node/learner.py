"""The node rule's controller."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from ....sim_models.fixed import Field, bits_for
from ....sim_models.perturb.shape import (
    FRACTION,
    GAIN_BITS,
    GAIN_SHIFT,
    INPUT_BITS,
    INPUT_FRACTION,
    NODE_ERROR_BITS,
    NODE_RATE_FRACTION,
    RATE_BITS,
    SIGNAL_BITS,
    NodeMode,
    Op,
    PerturbShape,
)
from ...blocks.arithmetic import saturated_signed
from ...blocks.contest import Contest
from ...blocks.pipeline import delayed, fired
from ...blocks.ram import Ram
from ...core import Core
from ...layout import Counter, Layout, SampleFormat, index_field
from ..port import controller_port, inputs_field
from .mover import Mover, control_region

WIDENING = FRACTION - INPUT_FRACTION
MODES = {
    0: "classify",
    1: "classify, and then learn from the label",
    2: "reset every device and write it as `controls` says, and then classify",
}


def error_bits(shape: PerturbShape) -> int:
    return 2 * SIGNAL_BITS - FRACTION + bits_for(shape.outputs)


def node_layout(shape: PerturbShape) -> Layout:
    """Of the controller alone."""

    def signal(name: str, meaning: str) -> Field:
        return Field(name, INPUT_BITS - 1, meaning=meaning, fraction_bits=INPUT_FRACTION)

    def rate(layer: str) -> Field:
        meaning = f"Levels that a synapse of the {layer} layer moves, for input × error = 1."
        return Field(f"{layer}_rate", RATE_BITS, meaning=meaning, fraction_bits=NODE_RATE_FRACTION)

    levels = {
        "low": "The level at which a pair's idle device rests.",
        "span": "The most levels by which the other rises; `low` + `span` must be a level.",
        "threshold": "A pair is pulsed once it is more than this many levels from its position.",
    }
    goal = "A sample teaches nothing if its Σ (target − output)² is at most this."
    label = "The true class. Only training uses it: else send 0."
    scores = "Each output, before any learning."
    return Layout(
        about=(
            f"A network of {shape.inputs} inputs, {shape.hidden} hidden neurons and "
            f"{shape.outputs} outputs on hysteretic devices, with a controller that trains it by "
            "nudging each hidden neuron and measuring the error. A sample gives one result."
        ),
        settings=(
            Field("mode", 2, meaning="What a sample does.", codes=MODES),
            signal("target", "The label's output should reach this, and the others its negative."),
            Field("goal", error_bits(shape), meaning=goal, fraction_bits=FRACTION),
            signal("nudge", "What is added to a hidden neuron's sum, towards zero."),
            rate("output"),
            rate("hidden"),
            *(Field(name, shape.level_bits, meaning=meaning) for name, meaning in levels.items()),
        ),
        counters=(
            Counter("pulses", meaning="Write pulses, without their resets; it picks their noise."),
            Counter("measurements", meaning="Readings of the outputs, with or without a nudge."),
        ),
        regions=(control_region(shape),),
        sample=SampleFormat((index_field("label", shape.outputs, label),), inputs_field(shape), 1),
        result=(
            index_field("label", shape.outputs, "The highest output; the lowest wins a tie."),
            Field(
                "scores", SIGNAL_BITS, True, shape.outputs, meaning=scores, fraction_bits=FRACTION
            ),
        ),
        patience=4096 + 128 * shape.synapses,
    )


class NodeLearner(Core):
    """Measures a sample and, in training, each hidden neuron's error; then moves the synapses.

    It is ready for a beat exactly when it has nothing else to do. Beside those of ``Core``:

    Members
    -------
    commands : Out(stream)
        Each but a drive is answered, in order, before the next is offered.
    replies : In(stream)
        The controller is always ready for one.
    """

    commands: Any
    replies: Any

    def __init__(self, shape: PerturbShape) -> None:
        self.shape = shape
        super().__init__(node_layout(shape), controller_port(shape))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, settings, command = self.shape, self.settings, self.commands.payload
        m.submodules.mover = mover = Mover(shape)
        m.submodules.errors = errors = Ram(NODE_ERROR_BITS, shape.outputs + shape.hidden)
        wiring.connect(m, wiring.flipped(self.regions.controls), mover.controls)
        beat, label, last = self.samples.payload, Signal.like(self.samples.payload.label), Signal()
        negative, awaiting, partial = Signal(shape.hidden), Signal(), Signal()
        error, measured = self._meter(m, label, negative, mover.lines, errors)
        before, neuron = Signal.like(error), Signal.like(errors.read_address)
        drop = delayed(m, Mux(negative[0], before - error, error - before))
        move, placing = mover.i.payload, settings.mode == NodeMode.PLACE
        m.d.comb += [
            *(getattr(mover, name).eq(settings[name]) for name in ("low", "span", "threshold")),
            mover.placing.eq(delayed(m, placing)),
            mover.o.ready.eq(~awaiting),
            self.replies.ready.eq(1),
            self.count.pulses.eq(fired(mover.o)),
            errors.read_address.eq(neuron),
        ]
        with m.If(self.commands.ready):
            m.d.sync += self.commands.valid.eq(0)
        with m.If(self.replies.valid):
            m.d.sync += awaiting.eq(0)
        with m.If(fired(mover.o)):
            m.d.sync += [
                command[name].eq(mover.o.payload[name]) for name, _ in mover.o.payload.shape()
            ]
            m.d.sync += [command.op.eq(Op.PULSE), self.commands.valid.eq(1), awaiting.eq(1)]

        def send(op: Op, following: str) -> None:
            m.d.sync += [command.op.eq(op), self.commands.valid.eq(1)]
            m.d.comb += self.count.measurements.eq(op != Op.DRIVE)
            m.next = following

        # The output layer's neurons come first, and are fed by the first lines.
        outer = delayed(m, neuron < shape.outputs)
        rate = delayed(m, Mux(outer, settings.output_rate, settings.hidden_rate))
        product = delayed(m, delayed(m, errors.read_data.as_signed()) * rate)
        gain = delayed(m, (product + (1 << (GAIN_SHIFT - 1))) >> GAIN_SHIFT)
        aiming, rested = Signal(), ~mover.busy & ~awaiting
        aimed = delayed(m, aiming, 5, reset=True)
        m.d.comb += move.bias.eq(move.line == shape.hidden + Mux(outer, 0, shape.inputs))
        m.d.comb += self.busy.eq(partial | ~self.samples.ready)

        with m.FSM():
            with m.State("take"):
                m.d.comb += self.samples.ready.eq(1)
                m.d.sync += [move.synapse.eq(0), move.gain.eq(0), move.line.eq(0)]
                with m.If(self.samples.valid):
                    m.d.sync += [label.eq(beat.label), last.eq(beat.last), partial.eq(~beat.last)]
                    m.d.sync += command.value.eq(beat.inputs[0])
                    send(Op.DRIVE, "drive")
            with m.State("drive"):
                m.d.comb += [mover.lines.write.eq(1), mover.lines.value.eq(command.value)]
                m.d.comb += mover.lines.line.eq(shape.hidden + command.line)
                with m.If(self.commands.ready):
                    m.d.sync += command.line.eq(Mux(last, 0, command.line + 1))
                    m.next = "take"
                    with m.If(last & placing):
                        m.next = "place"
                    with m.Elif(last):
                        m.next = "measure"
            with m.State("place"):
                m.d.comb += [mover.i.valid.eq(1), move.bias.eq(1)]
                with m.If(mover.i.ready):
                    m.d.sync += move.synapse.eq(move.synapse + 1)
                    with m.If(move.synapse == shape.synapses - 1):
                        m.next = "measure"
            with m.State("measure"), m.If(rested):
                send(Op.MEASURE, "measuring")
            with m.State("measuring"), m.If(measured):
                m.d.sync += before.eq(error)
                m.next = "judge"
            with m.State("judge"), m.If(~self.results.valid):
                m.d.sync += neuron.eq(shape.outputs)
                m.next = "take"
                with m.If((settings.mode == NodeMode.TRAIN) & (before > settings.goal)):
                    m.next = "nudge"
            with m.State("nudge"):
                m.d.sync += command.value.eq(Mux(negative[0], settings.nudge, -settings.nudge))
                send(Op.NUDGE, "nudging")
            with m.State("nudging"), m.If(measured):
                m.next = "compare"
            with m.State("compare"):
                m.d.comb += [errors.write.eq(1), errors.write_address.eq(neuron)]
                m.d.comb += errors.write_data.eq(saturated_signed(drop, NODE_ERROR_BITS))
                m.d.sync += [neuron.eq(neuron + 1), command.line.eq(command.line + 1)]
                m.d.sync += negative.eq(negative >> 1)
                m.next = "nudge"
                with m.If(command.line == shape.hidden - 1):
                    m.d.sync += [neuron.eq(0), command.line.eq(0)]
                    m.next = "aim"
            with m.State("aim"):
                m.d.comb += aiming.eq(1)
                m.next = "aiming"
            with m.State("aiming"), m.If(aimed):
                m.d.sync += move.gain.eq(saturated_signed(gain, GAIN_BITS))
                m.d.sync += move.line.eq(Mux(outer, 0, shape.hidden))
                m.next = "sift"
            with m.State("sift"):
                m.next = "move"
                with m.If(move.gain == 0):
                    skipped = Mux(outer, shape.hidden + 1, shape.inputs + 1)
                    m.d.sync += move.synapse.eq(move.synapse + skipped)
                    m.next = "next"
            with m.State("move"):
                m.d.comb += mover.i.valid.eq(1)
                with m.If(mover.i.ready):
                    m.d.sync += [move.synapse.eq(move.synapse + 1), move.line.eq(move.line + 1)]
                    with m.If(move.bias):
                        m.next = "next"
            with m.State("next"):
                m.d.sync += neuron.eq(neuron + 1)
                m.next = "aim"
                with m.If(neuron == shape.outputs + shape.hidden - 1):
                    m.next = "finish"
            with m.State("finish"), m.If(rested):
                m.next = "take"
        return m

    def _meter(
        self, m: Module, label: Signal, negative: Signal, lines: Any, errors: Ram
    ) -> tuple[Signal, Any]:
        """Σ (target − output)² over a command's replies, and a strobe once it is complete.

        A measure also leaves the result, the hidden signals with their signs, and the misses.
        """
        shape, op = self.shape, self.commands.payload.op
        m.submodules.contest = contest = Contest(shape.outputs, SIGNAL_BITS)
        value = delayed(m, self.replies.payload.value[:SIGNAL_BITS].as_signed())
        heard = delayed(m, self.replies.valid & (op != Op.PULSE), reset=True)
        first, outer = op == Op.MEASURE, Signal()
        index, error = Signal(range(max(shape.hidden, shape.outputs, 2))), Signal(error_bits(shape))
        final = index == Mux(outer, shape.outputs - 1, shape.hidden - 1)
        with m.If(heard):
            m.d.sync += index.eq(Mux(final, 0, index + 1))
            m.d.sync += outer.eq(outer | final)
        with m.If(heard & ~outer):
            m.d.sync += negative.eq(Cat(negative[1:], value[-1]))
            m.d.comb += [lines.write.eq(1), lines.line.eq(index)]
            m.d.comb += lines.value.eq(saturated_signed(value >> WIDENING, INPUT_BITS))

        target, output = self.settings.target << WIDENING, heard & outer
        miss = delayed(
            m, (Mux(index == label, target, delayed(m, -target)) - value)[:16].as_signed()
        )
        square = delayed(m, miss * miss)[FRACTION : 2 * SIGNAL_BITS]
        with m.If(delayed(m, output, 2, reset=True)):
            m.d.sync += error.eq(error + square)
        with m.If(self.commands.valid):
            m.d.sync += [error.eq(0), outer.eq(~first)]
        m.d.comb += [
            errors.write.eq(delayed(m, output & first, reset=True)),
            errors.write_address.eq(delayed(m, index)),
            errors.write_data.eq(miss),
            contest.i.payload.score.eq(value),
            contest.i.valid.eq(output & first),
            self.results.payload.eq(Cat(contest.o.payload.best, contest.o.payload.scores)),
            self.results.valid.eq(contest.o.valid),
            contest.o.ready.eq(self.results.ready),
        ]
        return error, delayed(m, output & final, 3, reset=True)
