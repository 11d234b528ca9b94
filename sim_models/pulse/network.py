"""Golden model of the pulse-programmed network."""

import numpy as np

from ..compiling import compiled
from ..errors import SynloomError
from ..fixed import Array
from ..model import Model, Records
from ..randomness import draw
from . import formats as f
from .learning import EVENTS, READS, Bank, back_propagate, output_errors, pulse_slot
from .reading import LAYER, LAYER_SETTINGS, Settings, driven_rows, forward, level_of
from .shape import PulseShape

ALIGN = 8
"""Rows of weights are padded to a multiple of this, so that compiled sums have no remainder."""
MAX_EVENTS = 1 << 24


@compiled()
def run(
    layers: Array,
    s: Settings,
    cells: Array,
    weights: Array,
    table: Array,
    inputs: Array,
    labels: Array,
    order: Array,
    step: int,
    events: Array,
) -> tuple[Array, Array]:
    """Present the samples; give their scores, and the totals."""
    depth, width = len(layers), 0
    for k in range(depth):
        width = max(width, layers[k].stride + 1, layers[k].rows + 1)
    levels, errors = np.zeros((depth, width), np.int16), np.zeros((depth, width), np.int64)
    rows, columns = np.zeros((depth, width), np.uint32), np.zeros((depth, width), np.uint32)
    row_counts, column_counts = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    scores, fired = np.zeros(width, np.int64), np.zeros((2, width), np.int64)
    outputs, totals = np.zeros((len(order), layers[-1].columns), np.int16), np.zeros(4, np.int64)
    partial, bank = np.zeros(width, np.int32), Bank(table, totals, events)
    for k in range(depth):
        levels[k, layers[k].inputs : layers[k].rows] = f.FULL

    for n in range(len(order)):
        sample, first = inputs[order[n]], levels[0]
        for row in range(len(sample)):
            first[row] = sample[row]
        key = draw(s.key, step + n)
        for k in range(depth):
            layer = layers[k]
            count = row_counts[k] = driven_rows(layer, levels[k], rows[k])
            totals[READS] += count * (layer.columns // layer.planes)
            forward(layer, weights, levels[k], rows[k, :count], key, s, partial, scores)
            if k + 1 < depth:
                for column in range(layer.columns):
                    levels[k + 1, column] = level_of(scores[column]) | (s.rule == f.SWEEP)
        for column in range(outputs.shape[1]):
            outputs[n, column] = scores[column]
        if not s.learn:
            continue

        label, final = np.int64(labels[order[n]]), scores[: layers[-1].columns]
        column_counts[-1] = output_errors(final, label, s, columns[-1], errors[-1])
        for k in range(depth - 1, 0, -1):
            wrong = columns[k, : column_counts[k]]
            column_counts[k - 1], reads = back_propagate(
                layers[k], weights, levels[k], wrong, errors[k], s, columns[k - 1], errors[k - 1]
            )
            totals[READS] += reads
        for slot in range(s.last_slot + 1 if column_counts[-1] else 0):
            key = draw(s.key, step + n ^ slot << (32 - f.SLOT_BITS))
            for k in range(depth - 1, -1, -1):
                driven, wrong = rows[k, : row_counts[k]], columns[k, : column_counts[k]]
                pulse_slot(
                    layers[k],
                    cells,
                    weights,
                    driven,
                    levels[k],
                    wrong,
                    errors[k],
                    key,
                    s,
                    bank,
                    fired,
                )
        totals[EVENTS] += 1  # The buffer starts as END events.
    return outputs, totals


class PulseModel(Model):
    """Classifies, or with ``learn`` trains and gives no result.

    With ``trace`` as well, it gives the sample's result once for each event, with the event's two
    halves in place of the first two scores.
    """

    def __init__(self, shape: PulseShape) -> None:
        super().__init__()
        self.shape = shape

    def process(self, samples: Records, order: Array) -> Records:
        cells, settings = self.regions["conductances"], self.settings
        events = np.zeros(0, np.uint32)
        if tracing := settings["learn"] and settings["trace"]:
            count = self._run(cells.copy(), samples, order, events)[1][EVENTS]
            if count > MAX_EVENTS:
                raise SynloomError(
                    f"this pass has {count:,} pulses to save, over the limit of {MAX_EVENTS:,}: "
                    "use --limit"
                )
            events = np.zeros(count, np.uint32)
        scores, totals = self._run(cells, samples, order, events)
        self.counters["step"] += len(order)
        if settings["rule"] != f.SWEEP:
            for name, total in zip(("reads", "pulses", "erases"), totals, strict=False):
                self.counters[name] += int(total)
        if settings["learn"]:
            ends = events >> f.ACTION_SHIFT == f.END
            scores = scores[np.cumsum(ends) - ends]
        label = scores.argmax(axis=1)
        if tracing:
            scores[:, :2] = events.astype("<u4").view("<i2").reshape(-1, 2)
        return {"label": label, "scores": scores}

    def _run(
        self, cells: Array, samples: Records, order: Array, events: Array
    ) -> tuple[Array, Array]:
        shape, settings = self.shape, self.settings
        layers, weights, first_pair, first_weight = [], [], 0, 0
        for k, (layer, g) in enumerate(zip(shape.layers, shape.split(cells), strict=True)):
            difference = g[..., 0].astype(np.int16) - g[..., 1].astype(np.int16)
            weights.append(np.pad(difference, [(0, 0), (0, -layer.columns % ALIGN)]))
            sizes = (layer.inputs, layer.rows, layer.columns, shape.planes)
            places = (first_pair, first_weight, weights[k].shape[1])
            address = (k << (shape.row_bits + shape.column_bits + 1), shape.column_bits + 1)
            own = (settings[name][k] for name in LAYER_SETTINGS)
            layers.append((*sizes, *places, *address, *own))
            first_pair, first_weight = first_pair + layer.pairs, first_weight + weights[k].size
        inputs, labels = samples["inputs"].view(), samples["label"].view()
        inputs.flags.writeable = labels.flags.writeable = False  # One compiled form serves both.
        return run(
            np.array(layers, LAYER),
            Settings(*(int(settings[name]) for name in Settings._fields)),
            cells,
            np.concatenate([w.ravel() for w in weights]),
            self.regions["steps"],
            inputs,
            labels,
            order,
            self.counters["step"],
            events,
        )
