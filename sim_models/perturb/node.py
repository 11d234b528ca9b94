"""Golden model of the node rule, which perturbs the hidden neurons and not the devices."""

from typing import Any, NamedTuple

import numpy as np

from ..fixed import Array
from ..model import Model, Records
from .array import DRAWS, KEY, clip, device_array, kernel, portable
from .port import FarEnd, Wire, nudge, observe, pulse
from .shape import (
    FRACTION,
    GAIN_BITS,
    GAIN_SHIFT,
    INPUT_FRACTION,
    NODE_ERROR_BITS,
    POSITION_FRACTION,
    NodeMode,
    PerturbShape,
    Pulse,
)

RESET = Pulse.RESET.value
PULSES, MEASUREMENTS = range(2)
SAMPLES_A_CALL = 2048


class NodeRule(NamedTuple):
    """The controller's settings."""

    mode: int
    target: int
    goal: int
    nudge: int
    output_rate: int
    hidden_rate: int
    low: int
    span: int
    threshold: int


class Node(NamedTuple):
    """The controller: ``controls`` has a row for each synapse, as in ``shape.control_widths``.

    ``lines`` is room for the output layer's inputs, and ``errors`` for every neuron's error.
    """

    rule: NodeRule
    controls: Array
    lines: Array
    errors: Array
    totals: Array


@portable
def saturated(value: int, bits: int) -> int:
    return clip(value, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)


@portable
def miss(node: Node, array: Any, label: int, output: int) -> int:
    target = node.rule.target << (FRACTION - INPUT_FRACTION)
    return int((target if output == label else -target) - array.outputs[output])


@portable
def squared_error(node: Node, array: Any, label: int) -> int:
    error = 0
    for output in range(len(array.outputs)):
        error += miss(node, array, label, output) ** 2 >> FRACTION
    node.totals[MEASUREMENTS] += 1
    return error


@portable
def shifted(node: Node, synapse: int, step: int) -> int:
    most = node.rule.span << POSITION_FRACTION
    node.controls[synapse, 0] = position = clip(node.controls[synapse, 0] + step, -most, most)
    return position


@portable
def write(node: Node, array: Any, synapse: int, placing: bool) -> None:
    """Bring a pair to its position: one device rests at ``low``, and the other rises above it."""
    control = node.controls[synapse]
    wanted, written = control[0] >> POSITION_FRACTION, control[1]
    for side in range(2):
        sign = 1 - 2 * side
        level, before = max(sign * wanted, 0), max(sign * written, 0)
        if placing or level != before:
            falling = int(not placing and level < before)
            reset = RESET if placing or falling != control[2 + side] else 0
            pulse(array, 2 * synapse + side, node.rule.low + level, reset | falling)
            control[2 + side] = falling
            node.totals[PULSES] += 1
    control[1] = wanted


@portable
def move(node: Node, array: Any, first: int, inputs: Array, error: int, rate: int) -> None:
    """Move a neuron's synapses, from ``first`` on, by rate × error × input."""
    gain = saturated((error * rate + (1 << (GAIN_SHIFT - 1))) >> GAIN_SHIFT, GAIN_BITS)
    if gain == 0:
        return
    half = 1 << (INPUT_FRACTION - 1)
    for line in range(len(inputs) + 1):
        signal = inputs[line] if line < len(inputs) else 1 << INPUT_FRACTION
        synapse = first + line
        position = shifted(node, synapse, (gain * signal + half) >> INPUT_FRACTION)
        if abs((position >> POSITION_FRACTION) - node.controls[synapse, 1]) > node.rule.threshold:
            write(node, array, synapse, False)


@portable
def present(node: Node, array: Any, inputs: Array, label: int, scores: Array) -> None:
    """Measure a sample; in training nudge each hidden neuron, and then move the synapses."""
    rule, hidden, outputs = node.rule, len(node.lines), len(scores)
    if rule.mode == NodeMode.PLACE.value:
        for synapse in range(len(node.controls)):
            shifted(node, synapse, 0)
            write(node, array, synapse, True)
    observe(array, inputs, hidden)
    error = squared_error(node, array, label)
    for output in range(outputs):
        scores[output] = array.outputs[output]
        node.errors[output] = miss(node, array, label, output)
    if rule.mode != NodeMode.TRAIN.value or error <= rule.goal:
        return
    for neuron in range(hidden):
        node.lines[neuron] = saturated(array.hidden[neuron] >> (FRACTION - INPUT_FRACTION), 8)
        # Towards zero, so that a neuron just on its rail still answers.
        sign = 1 if node.lines[neuron] < 0 else -1
        nudge(array, neuron, sign * rule.nudge)
        drop = error - squared_error(node, array, label)
        node.errors[outputs + neuron] = saturated(sign * drop, NODE_ERROR_BITS)
    for output in range(outputs):
        first = output * (hidden + 1)
        move(node, array, first, node.lines, node.errors[output], rule.output_rate)
    for neuron in range(hidden):
        first = outputs * (hidden + 1) + neuron * (len(inputs) + 1)
        move(node, array, first, inputs, node.errors[outputs + neuron], rule.hidden_rate)


@kernel
def present_all(node: Node, array: Any, inputs: Array, labels: Array, scores: Array) -> None:
    for sample in range(len(inputs)):
        present(node, array, inputs[sample], labels[sample], scores[sample])


class NodeModel(Model):
    """On the emulated array or, given one, on whatever stands at the ``far_end`` of the port."""

    def __init__(self, shape: PerturbShape, far_end: FarEnd | None = None) -> None:
        super().__init__()
        self.shape, self.far_end = shape, far_end

    def process(self, samples: Records, order: Array) -> Records:
        shape, regions = self.shape, self.regions
        rule = NodeRule(*(int(self.settings[name]) for name in NodeRule._fields))
        lines, errors, totals = (
            np.zeros(size, np.int64) for size in (shape.hidden, shape.hidden + shape.outputs, 2)
        )
        node = Node(rule, shape.unpacked(regions["controls"]), lines, errors, totals)
        scores = np.zeros((len(order), shape.outputs), np.int64)
        if self.far_end:
            wire = Wire(self.far_end)
            for row, sample in zip(scores, order, strict=True):
                inputs = samples["inputs"][sample].astype(np.int64)
                present(node, wire, inputs, samples["label"][sample], row)
                self.far_end.advance()
        else:
            self._emulated(node, samples, order, scores)
        regions["controls"][...] = shape.packed(node.controls)
        self.counters["pulses"] += int(totals[PULSES])
        self.counters["measurements"] += int(totals[MEASUREMENTS])
        return {"label": scores.argmax(axis=1), "scores": scores}

    def _emulated(self, node: Node, samples: Records, order: Array, scores: Array) -> None:
        settings, regions = self.settings, self.regions
        array = device_array(
            self.shape,
            *(regions[name] for name in ("table", "conductances", "offsets")),
            **{name: settings[name] for name in ("rail", "restriction")},
        )
        array.cursor[KEY], array.cursor[DRAWS] = settings["key"], self.counters["pulses"]
        for start in range(0, max(len(order), 1), SAMPLES_A_CALL):
            part = slice(start, start + SAMPLES_A_CALL)
            batch = order[part]
            present_all(
                node, array, samples["inputs"][batch], samples["label"][batch], scores[part]
            )
        regions["conductances"][...] = array.conductances.reshape(-1, 2)
