"""Step 3: testing a fit against its reads. Where it fails, there is no device."""

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.pulse.device import progress
from .fitting.pulse import SIDES
from .fitting.result import Fit
from .options import FitOptions
from .reading.kinds import Loop
from .reading.ramps import Ramp, Ramps
from .reading.states import States, threshold
from .reading.turns import roughness

CHANCE = 1e-3
"""How often noise, or a random walk, may pass one test."""
WANDERS = np.r_[0, np.geomspace(1e-4, 1e3, 22)]
"""Candidates for a walk's variance a pulse, over the variance of a read."""
MAX_STEPS = 4000
FEW_STEPS = 12
MISS = 0.03
"""What the emulated device may be off by, as a share of the range, beyond the reads' noise."""


def check_fit(fit: Fit, reads: Ramps | Loop | States, source: str, options: FitOptions) -> None:
    if isinstance(reads, Ramps):
        _check_analog(reads, source, options)
        _check_follows(fit, reads, source)
        _check_accounts(fit, reads, source, options)
    elif isinstance(reads, States):
        _check_states(reads, source)
    else:
        _check_loop(fit, source)
    if fit.figures.get("retention_rms", 0) > MISS / 2 + 2 * fit.figures.get("retention_noise", 0):
        raise SynloomError(
            f"{source}: the retention log follows neither a power law nor an exponential within "
            "the range: leave it out, and give the loss as --drift"
        )


def _check_analog(ramps: Ramps, source: str, options: FitOptions) -> None:
    """One switch from a low level to a high one is no ramp, however many pulses surround it."""
    sides = filter(None, (ramps.up[:50], ramps.down[:50]))
    shares = [np.mean([_switches(ramp.sign * ramp.values) for ramp in side]) for side in sides]
    if options.kind is None and min(shares) > 0.5:
        raise SynloomError(
            f"{source} switches between two levels in one pulse: give --kind two-state, or "
            "--kind pulse if the reads beside the switch are states too"
        )


def _switches(values: Array) -> bool:
    """Whether one step is the whole rise, with reads that go nowhere before and after it."""
    edge = int(np.diff(values).argmax()) + 1
    before, after = values[:edge], values[edge:]
    low, high = np.median(before[: edge // 2 + 1]), np.median(after[len(after) // 2 :])
    noise = np.hypot(roughness(before), roughness(after))
    rise, step = high - low, after[0] - before[-1]
    return bool(rise > 5 * noise and step > 0.9 * rise - min(3 * noise, 0.25 * rise))


def _check_follows(fit: Fit, ramps: Ramps, source: str) -> None:
    """Against reads that only wander: a random walk of any size, under noise of any size."""
    steps = sum(len(ramp.values) - 1 for ramp in ramps.each)
    if steps < FEW_STEPS:
        # Too few for statistics, so every pulse must act, and all of them greatly.
        values = np.concatenate([ramp.values for ramp in ramps.each])
        steady = all((ramp.sign * np.diff(ramp.values) > 0).all() for ramp in ramps.each)
        if steady and np.ptp(values) > np.abs(values).max() / 2:
            return
    # Turns and directions that were chosen from the reads flatter any walk.
    lengths = {(ramp.sign, ramp.pulses[-1]) for ramp in ramps.each[1:-1]}
    turns = min(ramps.turns, 4) if len(lengths) <= 2 else ramps.turns  # a period places them all
    directions = 0 if ramps.marked else max(len(ramps.each) - ramps.turns, 1)
    chosen = 2 * np.log(steps) * turns + np.log(4) * directions
    stride = -(-steps // MAX_STEPS)
    longest = max(len(ramp.values) for ramp in ramps.each)
    if stride > longest // 30:
        kept = ramps.each[: max(2, len(ramps.each) // stride)]
        stride, chosen = 1, chosen * len(kept) / len(ramps.each)
    else:
        kept = ramps.each
    # Slow read noise passes for a walk from pulse to pulse, but not between reads far apart.
    strides = [stride, *(s for s in (4 * stride, 16 * stride) if 30 * s <= longest)]
    if all(_chance(fit, kept, s, chosen) > CHANCE / len(strides) for s in strides):
        remedy = "mark the turns or give --pulses" if ramps.turns else "measure more cycles"
        raise SynloomError(
            f"{source}: the reads do not follow the pulses, beyond what noise or a random walk "
            f"would: check that they are the device's (--columns), or {remedy}"
        )


def _chance(fit: Fit, ramps: list[Ramp], stride: int, chosen: float) -> float:
    """The p-value of steps that go the pulses' way, evenly or along the fitted ν curves."""
    from scipy.linalg import cholesky_banded, solve_banded
    from scipy.stats import f

    parts = []
    for ramp in ramps:
        at, side = ramp.pulses[::stride], "up" if ramp.sign > 0 else "down"
        count = fit.figures[f"pulses_{side}"]
        bow = progress(np.minimum(at / count, 1), fit.figures[f"nonlinearity_{side}"])
        shapes = ramp.sign * np.diff([at / count, bow * (ramp.sign > 0), bow * (ramp.sign < 0)])
        joined = np.arange(len(at) - 1) < len(at) - 2
        parts.append(np.c_[np.diff(at), joined, np.diff(ramp.values[::stride]), shapes.T])
    table = np.concatenate(parts)
    count, deviances = len(table), []
    for wander in WANDERS:
        factor = cholesky_banded([wander * table[:, 0] + 2, -table[:, 1]], lower=True)
        white = solve_banded((1, 0), factor, table[:, 2:])
        steps, floor = white[:, 0], 1e-20 * white[:, 0] @ white[:, 0] + 1e-300
        squares = [steps @ steps]
        for shapes in white[:, 1:2], white[:, 2:]:
            sizes = np.linalg.lstsq(shapes, steps)[0].clip(0)
            squares.append(np.sum((steps - shapes @ sizes) ** 2))
        deviances.append(count * np.log(np.add(squares, floor)) + 2 * np.log(factor[0]).sum())
    null, *others = np.min(deviances, axis=0)
    branches = len({ramp.sign for ramp in ramps})
    return min(
        float(f.sf(np.expm1((null - other - chosen) / count) * (count - n) / n, n, count - n))
        if count > n
        else 1.0
        for other, n in zip(others, (1, 2 * branches), strict=True)
    )


def _check_accounts(fit: Fit, ramps: Ramps, source: str, options: FitOptions) -> None:
    """Does the emulated device give these reads, within their noise?"""
    figures, measured = fit.figures, fit.measured
    remedy = "for a missed turn give --pulses, or for each column's direction --directions"
    if measured["high"] - measured["low"] < 0.02 * measured["high"] and not options.kind:
        raise SynloomError(
            f"{source} changes by under 2%, as a resistor does when it warms: "
            "give --kind pulse if the pulses did that"
        )
    if ramps.down and measured["down_smooth"][-1] > 0.95 and not options.potentiation_only:
        raise SynloomError(
            f"{source}: the reads do not follow the depressing pulses: give --potentiation-only"
        )
    if ramps.turns and figures["pulses_down"] == 1 and ramps.up[1:] and _idles(ramps.up[1].values):
        raise SynloomError(
            f"{source} falls in one pulse and then stays low, so where potentiation starts again "
            "does not show: give --pulses, such as 64,64"
        )
    for side in filter(None, (ramps.up, ramps.down)):
        lengths = np.array([ramp.pulses[-1] for ramp in side[1:-1] or side])
        usual = np.median(lengths)
        if ramps.turns and np.mean(np.abs(lengths - usual) > 0.35 * usual + 1) > 0.3:
            raise SynloomError(
                f"{source}: its turns are not marked, and give ramps of {lengths.min():,.0f} to "
                f"{lengths.max():,.0f} pulses: mark them, or give --pulses"
            )
    repeats = min(len(side) for side in (ramps.up, ramps.down) if side)
    read, write = figures["measured_read_noise"] or 0, figures["measured_write_noise"]
    noise = np.sqrt(read**2 + write**2 * figures["pulses_up"] / 8) / np.sqrt(repeats)
    noise += options.write_noise or 0
    off = max(figures["residual_rms"] - MISS / 2 - 1.5 * noise, 0) + max(
        figures["residual_max"] - 2 * MISS - 3 * noise, 0
    )
    if not ramps.marked and _retreat(fit) > 0.04 + 3 * noise:
        raise SynloomError(f"{source} turns back within a ramp, by too little to place: {remedy}")
    if off:
        raise SynloomError(
            f"{source}: the emulated device misses the reads by {figures['residual_rms']:.1%} of "
            f"the range, and at worst {figures['residual_max']:.0%}, which their noise does not "
            f"explain: {remedy}{', or else --write-noise 0' if write else ''}"
        )


def _retreat(fit: Fit) -> float:
    """How far a branch's mean goes back against its direction, as a share of the range."""
    from scipy.ndimage import uniform_filter1d

    most = 0.0
    for sign, side in SIDES.items():
        if (reads := fit.measured.get(f"{side}_reads")) is not None:
            level = uniform_filter1d(sign * reads, len(reads) // 10 + 1, mode="nearest")
            most = max(most, np.max(np.maximum.accumulate(level) - level))
    return most


def _idles(values: Array) -> bool:
    """Whether a ramp spends its first fifth where it began."""
    if len(values) < 10:
        return False
    first, second = np.array_split(values[: len(values) // 5], 2)
    return bool(abs(first.mean() - second.mean()) < 0.015 * np.ptp(values))


def _check_states(states: States, source: str) -> None:
    from scipy.stats import mannwhitneyu

    logs = np.log(states.values)
    if states.wanted is None:
        high = logs > threshold(logs)
        apart = logs[high].mean() - logs[~high].mean() > 3 * (logs[high].std() + logs[~high].std())
    else:
        on, off = logs[states.wanted > 0], logs[states.wanted < 0]
        # A few reads are enough if the states are far apart.
        apart = on.min() - off.max() > 0.4 or mannwhitneyu(on, off).pvalue < CHANCE
        apart &= abs(on.mean() - off.mean()) > min(on.std(), off.std()) + 0.02
    if not apart:
        raise SynloomError(
            f"{source}: the reads do not fall into two states that follow the writes: "
            "choose others with --columns, or for ramps give --kind pulse"
        )


def _check_loop(fit: Fit, source: str) -> None:
    reads = np.concatenate([fit.measured[f"{side}_reads"] for side in ("rising", "falling")])
    steps = [np.diff(fit.measured[f"{side}_reads"]) for side in ("rising", "falling")]
    # A loop's branches each cross the range once; noise and walks go to and fro.
    direct = sum(step.sum() for step in steps) / np.sqrt(sum(step @ step for step in steps) or 1)
    if fit.figures["residual_rms"] > 0.08 or direct < 1.2 or np.ptp(reads) < 0.1 * reads.max():
        raise SynloomError(
            f"{source}: the conductance does not follow the voltage one way, as in a G–V loop: "
            "give a read after each pulse, or for ramps of growing pulses --kind pulse"
        )
