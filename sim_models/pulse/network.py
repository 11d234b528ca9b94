"""Golden model of the pulse-programmed network."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..compiling import compiled
from ..errors import SynloomError
from ..fixed import Array
from ..model import Model, Records
from ..randomness import draw
from . import formats as f
from .algorithms import transfer
from .convolution import Maps, convolve, learn_positions, maps_for
from .layer import driven_rows, forward
from .readout import level_of
from .rule import back_propagate, enter, lists_for, output_errors, pulse_slot
from .settings import LAYER, LAYER_SETTINGS, Settings, kernel
from .shape import PulseShape
from .table import Ends
from .tile import EVENTS, READS, TURNS, Devices, renew_all, scratch

ALIGN = 8
"""Rows of weights are padded to a multiple of this, so that compiled sums have no remainder."""
MAX_EVENTS = 1 << 24


@kernel(forceinline=True)
def copy(target: Array, source: Array) -> None:
    for n in range(len(source)):
        target[n] = source[n]


@compiled()
def run(
    layers: Array,
    s: Settings,
    devices: Devices,
    accumulators: Array | None,
    maps: Maps | None,
    wires: Array,
    trims: Array,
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
    levels, rows, columns, errors, odds, fired = lists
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
            column_counts[k - 1], reads = back_propagate(
                layers[k],
                levels[k],
                wrong,
                errors[k],
                key,
                s,
                devices,
                columns[k - 1],
                errors[k - 1],
            )
            totals[READS] += reads
        for k in range(dense, depth if column_counts[-1] else 0):
            driven, wrong = rows[k, : row_counts[k]], columns[k, : column_counts[k]]
            enter(layers[k], driven, levels[k], wrong, errors[k], s.rule, odds[k])
        for slot in range(s.last_slot + 1 if column_counts[-1] else 0):
            key = draw(s.key, step + n ^ slot << (32 - f.SLOT_BITS))
            for k in range(depth - 1, dense - 1, -1):
                lines, ends = row_counts[k], column_counts[k]
                pulse_slot(layers[k], odds[k], lines, ends, key, s, devices, accumulators, fired)
        if maps is not None and column_counts[-1]:
            arrived = maps.errors[layers[dense - 1].first_output :]
            for unit in range(column_counts[dense - 1]):
                arrived[columns[dense - 1, unit]] = errors[dense - 1, unit]
            for k in range(dense - 1, -1, -1):
                learn_positions(layers[k], step + n, s, devices, accumulators, maps, lists)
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
        accumulators = None if kept is None else kept.astype(np.int16)
        if dry:
            devices = devices._replace(cells=devices.cells.copy(), wear=self.wear.copy())
        wires = self.regions.get("wires", np.zeros((1, 1), np.uint16))
        trims = self.regions.get("trims", np.zeros((1, 1, 1, 2), np.uint32))
        trims = trims.reshape(*trims.shape[:2], -1)
        inputs, labels = samples["inputs"].view(), samples["label"].view()
        inputs.flags.writeable = labels.flags.writeable = False  # One compiled form serves both.
        state = layers, s, devices, accumulators, self.maps, wires, trims
        scores = run(*state, inputs, labels, order, self.counters["step"])
        if kept is not None and not dry:
            kept[:] = accumulators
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
