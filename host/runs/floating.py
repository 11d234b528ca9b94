"""A dense network in floating point, trained a sample at a time, to compare devices with."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...sim_models.compiling import compiled
from ...sim_models.fixed import Array
from ..data.dataset import Dataset

RATE, MOST_RATE, FINAL_RATE_SHARE = 0.8, 0.1, 0.125
"""The first is over the usual Σx² of the inputs."""
METHOD = "by stochastic gradient descent on the cross-entropy"


def float_curve(
    data: Dataset, hidden: Sequence[int], epochs: int, seed: int, rate: float = 1.0
) -> list[float]:
    """Test accuracy after each epoch. Hidden units clip to 0 … 1, as the engine's do."""
    random = np.random.default_rng(seed)
    sizes = np.array([data.features, *hidden, len(data.classes)])
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
    parts = [random.normal(0, rows**-0.5, rows * columns) for rows, columns in shapes]
    weights, starts = np.concatenate(parts, dtype=np.float32), np.cumsum([0, *map(len, parts)])
    power = np.square(data.train_x[:2000] / 256).sum(axis=1).mean() + 1
    curve = []
    for epoch in range(epochs):
        step = (
            rate * min(RATE / power, MOST_RATE) * FINAL_RATE_SHARE ** (epoch / max(epochs - 1, 1))
        )
        for x, y, order, now in (
            (data.train_x, data.train_y, random.permutation(len(data.train_y)), step),
            (data.test_x, data.test_y, np.arange(len(data.test_y)), 0),
        ):
            x = x.view()
            x.flags.writeable = False  # One compiled form serves a worker's read-only arrays too.
            right = _present(weights, starts, sizes, x, y.astype(np.int64), order, np.float32(now))
        curve.append(right / len(data.test_y))
    return curve


@compiled(fastmath=True)
def _present(
    weights: Array, starts: Array, sizes: Array, x: Array, y: Array, order: Array, rate: float
) -> int:
    """Learn at ``rate``, and count the right answers."""
    depth, right = len(sizes) - 1, 0
    levels = np.zeros((depth + 1, sizes.max() + 1), np.float32)
    errors = np.zeros_like(levels)
    for n in order:
        for row in range(sizes[0]):
            levels[0, row] = x[n, row] / 256
        for k in range(depth):
            layer, out = weights[starts[k] :], levels[k + 1, : sizes[k + 1]]
            levels[k, sizes[k]] = 1
            out[:] = 0
            for row in range(sizes[k] + 1):
                level = levels[k, row]
                if level:
                    line = layer[row * len(out) :]
                    for j in range(len(out)):
                        out[j] += level * line[j]
            for j in range(len(out) if k + 1 < depth else 0):
                out[j] = min(max(out[j], 0), 1)
        scores = levels[depth, : sizes[depth]]
        right += scores.argmax() == y[n]
        if not rate:
            continue
        odds = np.exp(scores - scores.max())
        errors[depth, : len(odds)] = -odds / odds.sum()
        errors[depth, y[n]] += np.float32(1)
        for k in range(depth - 1, -1, -1):
            layer, error = weights[starts[k] :], errors[k + 1, : sizes[k + 1]]
            for row in range(sizes[k] + 1):
                back, level = np.float32(0), levels[k, row]
                if level:
                    line, move = layer[row * len(error) :], rate * level
                    for j in range(len(error)):
                        back += line[j] * error[j]
                        line[j] += move * error[j]
                errors[k, row] = back if level < 1 else min(back, np.float32(0))
    return right
