"""Finding where an unmarked series turns from rising to falling, and back."""

from itertools import pairwise

import numpy as np

from ....sim_models.fixed import Array

MAX_REFINED = 41
"""Turns that are placed one by one; the later ones follow the period, or the extremes."""
RATES = np.sinh(np.linspace(-5.4, 5.4, 240))
WINDOW = 3000
JUMP_PENALTY = 9
"""In read variances: what a jump at a turn must gain to be believed."""


def roughness(values: Array) -> float:
    """σ of white noise, from second differences; steep parts and turns do not count."""
    if len(values) < 8:
        return 0.0
    bends = np.abs(np.diff(values, 2))
    usual = np.sort(bends)[: int(0.8 * len(bends))]
    return float(np.sqrt(np.mean(usual**2) / 6) / 0.66)


def turns_among(pulses: Array, values: Array) -> list[int]:
    """As ``find_turns``, where a few reads that were left out would upset the period."""
    if (pulses % 1).any() or not len(pulses) <= pulses[-1] < 1.2 * len(pulses):
        return find_turns(values)
    turns = find_turns(np.interp(np.arange(pulses[-1] + 1), pulses, values))
    return [*map(int, np.unique(np.searchsorted(pulses, turns)))]


def find_turns(values: Array) -> list[int]:
    """Indices of the first read, of each turn, and of the last read."""
    noise = roughness(values)
    coarse = _extremes(values, noise)
    if len(coarse) == 2:
        return coarse
    turns = coarse.copy()
    for i in range(1, min(len(coarse) - 1, MAX_REFINED)):
        turns[i] = _refine(values, turns[i - 1], coarse[i], coarse[i + 1], noise)
    if len(turns) < 5:
        return turns
    regular = _periodic(values, turns, noise)
    if regular is None:
        return turns
    allowed = JUMP_PENALTY * len(turns) / len(values)
    fits = _misfit(values, regular) <= _misfit(values, turns) * (1 + allowed) + 1e-30
    return regular if fits else turns


def _extremes(values: Array, noise: float) -> list[int]:
    """Highs and lows that the series then leaves by more than its noise explains."""
    from scipy.ndimage import uniform_filter1d

    span = float(np.ptp(values))
    width = int(np.clip((noise / span / 0.012) ** 2, 1, max(1, len(values) // 20)))
    steps = np.diff(values)
    if width > 1 and steps[1:] @ steps[:-1] < 0:
        values = uniform_filter1d(values, width, mode="nearest")
    retreat = np.clip(20 * noise / np.sqrt(width) / span, 0.15, 0.45) * np.ptp(values)
    # Only local extremes can be turns.
    steps = np.diff(values)
    places = np.r_[0, np.flatnonzero(steps[1:] * steps[:-1] <= 0) + 1, len(values) - 1]
    turns, heading = [0], 0
    high = low = (0, float(values[0]))
    for point in zip(places.tolist(), values[places].tolist(), strict=True):
        if point[1] > high[1]:
            high = point
        elif point[1] < low[1]:
            low = point
        if heading <= 0 and point[1] > low[1] + retreat:
            turns += [low[0]] * abs(heading)
            heading, high = 1, point
        elif heading >= 0 and point[1] < high[1] - retreat:
            turns += [high[0]] * abs(heading)
            heading, low = -1, point
    return [*turns, len(values) - 1]


def _refine(values: Array, before: int, turn: int, after: int, noise: float) -> int:
    """The read at which two exponential curves, one on each side, meet best."""
    peak = values[turn]
    left = np.abs(values[before : turn + 1] - peak)
    right = np.abs(values[turn : after + 1] - peak)
    first = min(before + int(np.flatnonzero(left >= 0.7 * left.max())[-1]), turn - 12)
    last = max(turn + int(np.flatnonzero(right >= 0.7 * right.max())[0]), turn + 12)
    first, last = max(first, before), min(last, after)
    window = values[first : last + 1]
    steps = np.abs(np.diff(window))
    if steps.max() > 0.9 * np.abs(values[[before, after]] - peak).max():  # one pulse erases
        edge = first + int(steps.argmax())
        if before < edge + (edge < turn) < after:
            return edge + (edge < turn)
    if min(turn - first, last - turn) < 4:
        return turn
    stride = -(-len(window) // WINDOW)
    if stride == 1:
        near = np.abs(window - peak) <= max(8 * noise, 0.01 * left.max())
        best = first + int(np.argmin(np.where(near, _meeting(window, noise), np.inf)))
        # A pulse that does nothing, before one that does much, ends a ramp and starts none.
        ahead = np.abs(np.diff(values[best : min(best + 3, after)]))
        return best + (len(ahead) == 2 and bool(ahead[1] > max(5 * ahead[0], 8 * noise)))
    blocks = window[: len(window) // stride * stride].reshape(-1, stride).mean(axis=1)
    rough = first + stride * int(np.argmin(_meeting(blocks, noise / np.sqrt(stride))))
    first = max(rough - WINDOW // 2, before)
    cost = _meeting(values[first : min(rough + WINDOW // 2, after)], noise)
    close = np.abs(first + np.arange(len(cost)) - rough) <= 2 * stride
    return first + int(np.argmin(np.where(close, cost, np.inf)))


def _meeting(values: Array, noise: float) -> Array:
    """For each read, the squared error if the series turns there, with or without a jump."""
    left, right = _prefix_errors(values), _prefix_errors(values[::-1])[::-1]
    penalty = JUMP_PENALTY * noise**2 + (0.02 * np.ptp(values)) ** 2
    cost = left + np.minimum(right, np.r_[right[1:], 0] + penalty)
    cost[:2] = cost[-2:] = np.inf
    return np.asarray(cost)


def _prefix_errors(values: Array) -> Array:
    """The least squared error of a + b·exp(k·n) over every prefix, from running sums."""
    count = np.arange(1, len(values) + 1)
    x, y = np.expm1(RATES[:, None] * (count - 1) / len(values)), values - values[0]
    sum_x, sum_y = x.cumsum(axis=1), y.cumsum()
    xx = (x * x).cumsum(axis=1) - sum_x**2 / count
    xy = (x * y).cumsum(axis=1) - sum_x * sum_y / count
    explained = np.divide(xy**2, xx, out=np.zeros_like(xx), where=xx > 0)
    return np.asarray((y * y).cumsum() - sum_y**2 / count - explained.max(axis=0))


def _periodic(values: Array, turns: list[int], noise: float) -> list[int] | None:
    """The same turns on a fixed period, placed on the mean cycle."""
    inner = np.array(turns[1:-1])
    lags = np.arange(len(inner)) // 2
    known = slice(MAX_REFINED - 1) if len(inner) < 4 * MAX_REFINED else slice(None)
    design = np.c_[lags, np.arange(len(inner)) % 2, np.ones(len(inner))][known]
    slope = np.linalg.lstsq(design, inner[known])[0][0]
    period = round(slope)
    cycles = (len(turns) - 1) / 2
    for reads in len(values) - 1, len(values):  # a file usually holds whole cycles
        if cycles % 1 == 0 and reads % cycles == 0 and abs(reads / cycles - slope) < 0.04 * slope:
            period = int(reads / cycles)
    whole = len(values) // period
    if whole < 2:
        return None
    offsets = [int(np.median((inner - lags * period)[side::2])) for side in (0, 1)]
    if not 0 < offsets[0] < offsets[1] < offsets[0] + period:
        return None
    mean = np.tile(values[: whole * period].reshape(whole, period).mean(axis=0), 4)
    first, second = offsets[0] + period, offsets[1] + period
    if first + period >= len(mean):
        return None
    noise = noise / np.sqrt(whole)
    first = _refine(mean, second - period, first, second, noise)
    if first + period >= len(mean):
        return None
    second = _refine(mean, first, second, first + period, noise)
    for end in len(values) - 1, len(values):  # whole cycles end where the file does
        closing = 2 * period - (end == len(values))
        if end % period == 0 and len(turns) % 2 and abs(second - closing) <= 1 + period // 30:
            second = closing
    placed = np.where(np.arange(len(inner)) % 2, second, first) + (lags - 1) * period
    regular = [0, *placed.tolist(), len(values) - 1]
    return regular if all(a < b for a, b in pairwise(regular)) else None


def _misfit(values: Array, turns: list[int]) -> float:
    """The variance of the steps about the mean for their direction and their time since a turn."""
    steps, lengths = np.diff(values), np.diff(turns)
    ramp = np.repeat(np.arange(len(lengths)), lengths)
    age = np.arange(len(steps)) - np.array(turns)[ramp]
    kind = 2 * (2 * np.log2(age + 1)).astype(int) + ramp % 2
    means = np.bincount(kind, steps) / np.maximum(np.bincount(kind), 1)
    return float(np.mean((steps - means[kind]) ** 2))
