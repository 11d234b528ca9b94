"""The port between the controller and an array, emulated or real.

Every command is answered, in order, after any number of cycles. ``MEASURE`` commands may follow
each other at once; any other waits until all earlier replies have come. The controller is always
ready for a reply.
"""

from dataclasses import replace

from amaranth import signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    FRACTION,
    INPUT_BITS,
    INPUT_FRACTION,
    Op,
    PerturbShape,
)
from ..layout import index_field, struct


def pattern_layout(count: int) -> data.ArrayLayout:
    return data.ArrayLayout(signed(INPUT_BITS), count)


def device_field(shape: PerturbShape) -> Field:
    meaning = (
        "Synapse n has the excitatory device 2n and the inhibitory device 2n + 1. Synapses count "
        "from the output layer to the hidden one, neuron by neuron, each neuron's bias last."
    )
    return index_field("device", shape.devices, meaning)


def inputs_field(shape: PerturbShape) -> Field:
    meaning = "A pattern: the signal on each input of the network."
    return Field(
        "inputs", INPUT_BITS, True, shape.inputs, meaning=meaning, fraction_bits=INPUT_FRACTION
    )


def command_stream(shape: PerturbShape) -> stream.Signature:
    ops = {
        Op.PULSE.value: "pulse: write `level` to `device`; one reply",
        Op.MEASURE.value: "measure: apply `inputs`; one reply for each output, in order",
        Op.READ.value: "read `device`, which only the paper's rule does; one reply",
    }
    level = "A pulse's voltage, in even steps from the bottom of its branch of the loop."
    given: tuple[Field, ...] = (inputs_field(shape),)
    if node := shape.rule == "node":
        ops |= {
            Op.MEASURE.value: "measure: a reply for each hidden neuron, then for each output",
            Op.NUDGE.value: "nudge: add `value` to hidden sum `line`; a reply for each output",
            Op.DRIVE.value: "drive: put `value` on the input `line`; no reply",
        }
        given = (
            index_field("line", max(shape.inputs, shape.hidden), "An input or a hidden neuron."),
            replace(given[0], name="value", count=None, meaning="A signal."),
        )
    fields = (
        Field(
            "op",
            2 + node,
            meaning="The command; fields that it does not use are arbitrary.",
            codes=ops,
        ),
        device_field(shape),
        Field("level", shape.level_bits, meaning=level),
        Field("falling", 1, meaning="The branch of the loop.", codes={0: "rising", 1: "falling"}),
        Field("reset", 1, meaning="First give the reset pulse that starts that branch."),
        Field("probe", 1, meaning="A trial pulse: it lasts until the next on that synapse."),
        *given,
    )
    return stream.Signature(struct(fields))


def reply_stream(shape: PerturbShape) -> stream.Signature:
    value = (
        "To a measure, an output; to a read or a probe, the conductance over G_R; "
        "to any other pulse, anything."
    )
    level = "To a read, the level that gives that conductance on the branch asked for."
    fields = (
        Field("value", CONDUCTANCE_BITS + 1, True, meaning=value, fraction_bits=FRACTION),
        Field("level", shape.level_bits, meaning=level),
    )
    return stream.Signature(struct(fields))


def array_port(shape: PerturbShape) -> dict[str, wiring.Member]:
    """The members of whatever stands behind the port."""
    return {"commands": In(command_stream(shape)), "replies": Out(reply_stream(shape))}


def controller_port(shape: PerturbShape) -> dict[str, wiring.Member]:
    return {name: member.flip() for name, member in array_port(shape).items()}
