"""Golden model of the array: hysteretic devices in differential pairs, and clipping neurons."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..compiling import compiled
from ..fixed import Array
from ..randomness import draw
from .shape import (
    CONDUCTANCE_BITS,
    FRACTION,
    INPUT_FRACTION,
    NOISE_CENTRE,
    NOISE_SHIFT,
    VARIATION_SHIFT,
    Kind,
    PerturbShape,
    Pulse,
)

kernel = compiled(_nrt=False, forceinline=True)
"""Kernels allocate nothing and are inlined, so a call neither counts nor copies its arrays."""

INLINED: Any = {"_nrt": False, "forceinline": True}
portable = register_jitable(**INLINED)
"""For the controllers: inlined when a kernel calls them, and plain Python otherwise."""

KEY, DRAWS, LOGGED = range(3)
"""Entries of ``cursor``: the random source's key, the draws taken, and the results logged."""

MEASURED, READ, DRAWN = range(4, 7)
"""What ``log_port`` adds to the log beside the kinds of result, for a controller's test vectors."""


class DeviceArray(NamedTuple):
    """The state of one array, with its random source and its log of results.

    The two layers' weights are views of ``weights``, by neuron and line. ``sums`` are the
    hidden and then the output neurons' before they clip, for the node rule.
    """

    table: Array
    conductances: Array
    offsets: Array
    weights: Array
    output_weights: Array
    hidden_weights: Array
    hidden: Array
    outputs: Array
    sums: Array
    cursor: Array
    log: Array
    rail: int
    variation: int
    restriction: int
    log_pulses: int
    log_port: int


def device_array(
    shape: PerturbShape,
    table: Array,
    conductances: Array,
    offsets: Array,
    *,
    rail: int,
    key: int = 0,
    variation: int = 0,
    restriction: int = 1,
    log_pulses: int = 0,
    log_port: int = 0,
    log_length: int = 0,
) -> DeviceArray:
    """An array that starts from copies of ``conductances`` and ``offsets``."""
    g = conductances.astype(np.int64).ravel()
    weights = g[0::2] - g[1::2]
    return DeviceArray(
        table,
        g,
        offsets.astype(np.int64),
        weights,
        weights[: shape.output_synapses].reshape(shape.outputs, -1),
        weights[shape.output_synapses :].reshape(shape.hidden, -1),
        np.zeros(shape.hidden, np.int64),
        np.zeros(shape.outputs, np.int64),
        np.zeros(shape.hidden + shape.outputs, np.int64),
        np.array([key, 0, 0], np.int64),
        np.empty((log_length, 4), np.int64),
        *map(int, (rail, variation, restriction, log_pulses, log_port)),
    )


@portable
def clip(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


@kernel
def next_draw(array: DeviceArray) -> int:
    array.cursor[DRAWS] += 1
    return draw(array.cursor[KEY], array.cursor[DRAWS] - 1)


@kernel
def gaussian(array: DeviceArray) -> int:
    bits = next_draw(array)
    return (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24) - NOISE_CENTRE


@kernel
def record(array: DeviceArray, kind: int, flags: int, index: int, value: int) -> None:
    row = array.log[array.cursor[LOGGED]]
    row[0], row[1], row[2], row[3] = kind, flags, index, value
    array.cursor[LOGGED] += 1


@kernel
def note(array: DeviceArray, kind: int, flags: int, index: int, value: int) -> None:
    if array.log_port:
        record(array, kind, flags, index, value)


@kernel
def renew(array: DeviceArray) -> None:
    """Make a new die: shift each device's loop by its own number of levels."""
    for device in range(len(array.offsets)):
        shift = array.variation * gaussian(array)
        array.offsets[device] = (shift + (1 << (VARIATION_SHIFT - 1))) >> VARIATION_SHIFT


@kernel
def pulse(array: DeviceArray, device: int, level: int, flags: int) -> int:
    """Write a device and give its conductance.

    Without a reset, neither the noise nor the conductance moves against the branch. A probe has
    no noise, and lasts only until the next pulse on its synapse.
    """
    falling, before = flags & Pulse.FALLING.value, array.conductances[device]
    restricted = array.restriction and not flags & Pulse.RESET.value
    probe = flags & Pulse.PROBE.value
    at = clip(level + array.offsets[device], 0, array.table.shape[1] - 1)
    z = 0 if probe else gaussian(array)
    if restricted:
        z = min(z, 0) if falling else max(z, 0)
    noise = (array.table[falling, at, 1] * z + (1 << (NOISE_SHIFT - 1))) >> NOISE_SHIFT
    g = clip(array.table[falling, at, 0] + noise, 0, (1 << CONDUCTANCE_BITS) - 1)
    if restricted:
        g = min(g, before) if falling else max(g, before)
    if not probe:
        array.conductances[device] = g
    partner = array.conductances[device ^ 1]
    array.weights[device >> 1] = partner - g if device & 1 else g - partner
    if array.log_pulses:
        record(array, Kind.PULSE.value, flags, device, level << CONDUCTANCE_BITS | g)
    return g


@kernel
def read(array: DeviceArray, device: int, falling: int) -> tuple[int, int]:
    """The last level that the device has passed on its branch, and its conductance."""
    note(array, READ, falling, device, 0)
    levels = array.table.shape[1]
    at, stride = 0, levels >> 1
    while stride:
        passed = array.table[falling, at + stride, 0] + falling <= array.conductances[device]
        at, stride = at + stride * passed, stride >> 1
    return clip(at + falling - array.offsets[device], 0, levels - 1), array.conductances[device]


@kernel
def layer(weights: Array, inputs: Array, fraction: int, rail: int, outputs: Array) -> None:
    """clip(Σ V_in (G_E − G_I) / G_R, ±rail), with a bias input of 1."""
    lines = len(inputs)
    for neuron in range(len(outputs)):
        u = weights[neuron, lines]
        for line in range(lines):
            u += (weights[neuron, line] * inputs[line]) >> fraction
        outputs[neuron] = clip(u, -rail, rail)


@kernel
def apply(array: DeviceArray, inputs: Array) -> None:
    """Put a pattern on the inputs; the answer is in ``array.outputs``."""
    layer(array.hidden_weights, inputs, INPUT_FRACTION, array.rail, array.hidden)
    layer(array.output_weights, array.hidden, FRACTION, array.rail, array.outputs)


@kernel
def exact_sum(weights: Array, inputs: Array, fraction: int) -> int:
    total = weights[len(inputs)] << fraction
    for line in range(len(inputs)):
        total += weights[line] * inputs[line]
    return total


@kernel
def observe(array: DeviceArray, inputs: Array, hidden: int) -> None:
    """As ``apply`` for the node rule, which rounds each sum down once, and not each product."""
    for neuron in range(hidden):
        u = exact_sum(array.hidden_weights[neuron], inputs, INPUT_FRACTION) >> INPUT_FRACTION
        array.sums[neuron], array.hidden[neuron] = u, clip(u, -array.rail, array.rail)
    for output in range(len(array.outputs)):
        array.sums[hidden + output] = u = exact_sum(
            array.output_weights[output], array.hidden, FRACTION
        )
        array.outputs[output] = clip(u >> FRACTION, -array.rail, array.rail)


@kernel
def nudge(array: DeviceArray, neuron: int, amount: int) -> None:
    """The outputs for the pattern last observed, with ``amount`` added to one hidden sum."""
    u = array.sums[neuron] + amount * (1 << (FRACTION - INPUT_FRACTION))
    change = clip(u, -array.rail, array.rail) - array.hidden[neuron]
    for output in range(len(array.outputs)):
        u = array.sums[len(array.hidden) + output] + array.output_weights[output, neuron] * change
        array.outputs[output] = clip(u >> FRACTION, -array.rail, array.rail)


@kernel
def classify(array: DeviceArray, rows: Array) -> None:
    for inputs in rows:
        apply(array, inputs)
        for output in range(len(array.outputs)):
            record(array, Kind.OUTPUT.value, 0, output, array.outputs[output])
