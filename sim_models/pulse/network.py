"""Golden model of the pulse-programmed network."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..compiling import compiled
from ..errors import SynloomError
from ..fixed import Array
from ..model import Model, Records
from ..randomness import draw
from ..threads import on_cores
from . import formats as f
from .algorithms import transfer
from .convolution import Maps, convolve, learn_positions, maps_for
from .firing import (
    COLUMNS,
    LINES,
    VECTOR,
    draw_slot_keys,
    enter_columns,
    enter_lines,
    fire,
    lists_for,
    slots_together,
)
from .layer import driven_rows, forward
from .meetings import meet
from .readout import level_of
from .rule import back_propagate, output_errors
from .settings import LAYER, LAYER_SETTINGS, Settings, kernel
from .shape import PulseShape
from .table import Ends
from .tile import EVENTS, READS, TURNS, Devices, renew_all, scratch

ALIGN = 8
"""Rows of weights are padded to a multiple of this, so that compiled sums have no remainder."""
MAX_EVENTS = 1 << 24
PART_PRODUCTS = 1 << 27
"""The work that one thread takes of a test pass."""


@kernel(forceinline=True)
def copy(target: Array, source: Array) -> None:
    for n in range(len(source)):
        target[n] = source[n]


@compiled(nogil=True)
def run(
    layers: Array,
    s: Settings,
    devices: Devices,
    accumulators: Array | None,
    wires: Array,
    trims: Array,
    maps: Maps | None,
    inputs: Array,
    labels: Array,
    order: Array,
    step: int,
) -> Array:
    """Present the samples, and give their scores. What is None is not compiled."""
    depth, dense, width = len(layers), 0, 0
    for k in range(depth):
        width = max(width, layers[k].stride + 1, layers[k].rows + 1)
    lists = lists_for(depth, width)
    levels, rows, columns, errors, odds = lists[:5]
    certain, together = s.rule == f.SIGN, slots_together(devices)
    row_counts, column_counts = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    scores = np.zeros(width, np.int64)
    outputs, totals = np.zeros((len(order), layers[-1].columns), np.int16), devices.totals
    if maps is not None:
        dense, width = len(maps.corners), max(width, maps.corners.shape[1])
    room = scratch(width)
    for layer in layers:
        levels[layer.number, layer.inputs : layer.rows] = f.FULL

    for n in range(len(order)):
        sample, key = inputs[order[n]], draw(s.key, step + n)
        if maps is None:
            copy(levels[0], sample)
        else:
            copy(maps.levels, sample)
            for k in range(dense):
                convolve(layers[k], rows[k], key, s, devices, wires, trims, maps, room)
            copy(levels[dense], maps.levels[layers[dense - 1].first_output :])
        for k in range(dense, depth):
            layer = layers[k]
            count = row_counts[k] = driven_rows(layer, levels[k], rows[k])
            totals[READS] += count * (layer.columns // layer.planes)
            forward(layer, levels[k], rows[k, :count], key, s, devices, wires, trims, room, scores)
            if k + 1 < depth:
                for column in range(layer.columns):
                    levels[k + 1, column] = level_of(scores[column])
        for column in range(outputs.shape[1]):
            outputs[n, column] = scores[column]
        if not s.learn:
            continue

        label, final = np.int64(labels[order[n]]), scores[: layers[-1].columns]
        column_counts[-1] = output_errors(final, label, s, columns[-1], errors[-1])
        for k in range(depth - 1, max(dense - 1, 0), -1):
            wrong = columns[k, : column_counts[k]]
            units, sent = columns[k - 1], errors[k - 1]
            column_counts[k - 1] = back_propagate(
                layers[k], levels[k], wrong, errors[k], key, s, devices, room, units, sent
            )
        for k in range(dense, depth if column_counts[-1] else 0):
            enter_columns(layers[k], columns[k, : column_counts[k]], errors[k], certain, odds[k])
            enter_lines(layers[k], rows[k, : row_counts[k]], levels[k], certain, odds[k])
        slots = s.last_slot + 1 if column_counts[-1] else 0
        keys = lists.slot_keys[:slots]
        draw_slot_keys(s.key, step + n, keys)
        for first in range(0, slots, together):
            some, salt = keys[first : first + together], np.int64(0)
            for k in range(depth - 1, dense - 1, -1):
                lines, ends = row_counts[k], column_counts[k]
                erring = fire(odds[k, COLUMNS], ends, some, salt)
                if erring and fire(odds[k, LINES], lines, some, salt):
                    meet(layers[k], lines, ends, some, salt, s, devices, accumulators, lists)
        if maps is not None and column_counts[-1]:
            arrived = maps.errors[layers[dense - 1].first_output :]
            for unit in range(column_counts[dense - 1]):
                arrived[columns[dense - 1, unit]] = errors[dense - 1, unit]
            for k in range(dense - 1, -1, -1):
                learn_positions(layers[k], step + n, s, devices, accumulators, maps, lists, room)
        if accumulators is not None and s.fast and column_counts[-1]:
            transfer(layers, draw(s.key, step + n), s, devices, accumulators, scores)
        totals[EVENTS] += 1  # The buffer starts as END events.
    return outputs


class PulseModel(Model):
    """Classifies, or with ``learn`` trains and gives no result.

    With ``trace`` as well, it gives the sample's result once for each ``event``. ``wear`` counts
    each device's pulses and erases.
    """

    def __init__(self, shape: PulseShape) -> None:
        super().__init__()
        self.shape = shape
        self.wear = np.zeros((shape.pairs, 2), np.uint32)
        self.maps = maps_for(shape) if shape.convolutions else None

    def process(self, samples: Records, order: Array) -> Records:
        settings = self.settings
        events = np.zeros(0, np.uint32)
        if settings["learn"] and settings.get("trace"):
            count = self._run(samples, order, events, dry=True)[1][EVENTS]
            if count > MAX_EVENTS:
                raise SynloomError(
                    f"this pass has {count:,} pulses to save, over the limit of {MAX_EVENTS:,}: "
                    "use --limit"
                )
            events = np.zeros(count, np.uint32)
        scores, totals = self._run(samples, order, events)
        self.counters["step"] += len(order)
        for name, total in zip(("reads", "pulses", "erases"), totals, strict=False):
            self.counters[name] += int(total)
        if self.shape.fast:
            self.counters["turns"] = int(totals[TURNS])
        if settings["learn"]:
            ends = events >> f.ACTION_SHIFT == f.END
            scores = scores[np.cumsum(ends) - ends]
        else:
            events = np.zeros(len(scores), np.uint32)
        return {"label": scores.argmax(axis=1), "scores": scores, "event": events}

    def loaded(self, events: Array) -> tuple[Array, Settings, Devices]:
        """The layers, the settings and the devices, in the forms that the compiled loops take."""
        regions, layers = self.regions, self._layers()
        table = regions.get("variances", np.zeros(1 << f.VARIANCE_BIN_BITS, np.uint16))
        s = _chosen(Settings, self.settings)._replace(
            ends=_chosen(Ends, self.settings),
            noisy=bool(table.any()),
            own_ends=self.shape.ends,
            fast=self.shape.fast,
            most_gathered=(1 << self.shape.accumulator_bits >> 1) - 1,
        )
        size = layers[-1]["first_weight"] + layers[-1]["rows"] * layers[-1]["stride"]
        derived, totals = np.zeros((2, size), np.int16), np.zeros(TURNS + 1, np.int64)
        totals[TURNS] = self.counters.get("turns", 0)
        cells, steps = regions["conductances"], regions["steps"]
        devices = Devices(cells, derived[0], derived[1], steps, table, self.wear, totals, events)
        renew_all(layers, s, devices)
        return layers, s, devices

    def _run(
        self, samples: Records, order: Array, events: Array, dry: bool = False
    ) -> tuple[Array, Array]:
        layers, s, devices = self.loaded(events)
        kept = self.regions.get("accumulators")
        accumulators = None if kept is None else np.append(kept, [0] * VECTOR).astype(np.int16)
        if dry:
            devices = devices._replace(cells=devices.cells.copy(), wear=self.wear.copy())
        wires = self.regions.get("wires", np.zeros((1, 1), np.uint16))
        trims = self.regions.get("trims", np.zeros((1, 1, 1, 2), np.uint32))
        trims = trims.reshape(*trims.shape[:2], -1)
        inputs, labels = samples["inputs"].view(), samples["label"].view()
        inputs.flags.writeable = labels.flags.writeable = False  # One compiled form serves both.
        state = layers, s, devices, accumulators, wires, trims
        step = self.counters["step"]
        if s.learn:
            scores = run(*state, self.maps, inputs, labels, order, step)
        else:

            def test(first: int) -> tuple[Array, Array]:
                own = devices._replace(totals=np.zeros_like(devices.totals))
                maps = self.maps and maps_for(self.shape)
                part = order[first : first + size]
                found = run(layers, s, own, *state[3:], maps, inputs, labels, part, step + first)
                return found, own.totals

            size = max(PART_PRODUCTS // self.shape.products, 1)
            parts, totals = zip(*on_cores(test, range(0, max(len(order), 1), size)), strict=True)
            scores, devices.totals[:] = np.concatenate(parts), sum(totals, devices.totals)
        if kept is not None and accumulators is not None and not dry:
            kept[:] = accumulators[: len(kept)]
        return scores, devices.totals

    def _layers(self) -> Array:
        shape, layers, first_pair, first_weight = self.shape, [], 0, 0
        absent = [0] * len(shape.layers)
        for k, layer in enumerate(shape.layers):
            stride = layer.columns + -layer.columns % ALIGN
            sizes = (layer.inputs, layer.rows, layer.columns, shape.planes)
            places = (k, first_pair, first_weight, stride)
            address = (k << (shape.row_bits + shape.column_bits + 1), shape.column_bits + 1)
            pooling = 0, 0, 0
            if k < shape.first_dense:
                c = shape.convolutions[k]
                pooling = c.pools, c.pool**2, shape.map_starts[k + 1]
            own = (self.settings.get(name, absent)[k] for name in LAYER_SETTINGS)
            layers.append(
                (
                    *sizes,
                    shape.tile_rows,
                    shape.wires,
                    *places,
                    *address,
                    layer.turn_bits,
                    *pooling,
                    *own,
                )
            )
            first_pair, first_weight = first_pair + layer.pairs, first_weight + layer.rows * stride
        return np.array(layers, LAYER)


def _chosen(kind: Any, settings: Mapping[str, Any]) -> Any:
    """A named tuple of those settings that it has a field for."""
    return kind(**{name: int(settings[name]) for name in kind._fields if name in settings})
