"""Step tables that, emulated, follow measured curves."""

from dataclasses import replace

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.pulse.device import NORMAL_QUANTILES, PulseDevice, emulate
from ....sim_models.pulse.formats import BINS

EDGES = np.linspace(0, 1, BINS + 1)
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2
EMULATED_PULSES = 300_000
"""For one mean curve: as many devices as that allows, within 8 to 512."""
GOOD_ENOUGH = 0.01
KNOTS = 9


def mean_steps(curve: Array, jump: bool = False) -> Array:
    """Each bin's step, for a curve that rises pulse by pulse within 0 … 1.

    Bins beyond the curve's end take the nearest step. Those before its start join it: at once
    with ``jump``, and else within a fiftieth of its pulses, so that no device is left behind.
    """
    rising = curve + 1e-12 * np.arange(len(curve))
    pulses = np.arange(len(curve))
    edges = np.clip(EDGES, rising[0], rising[-1])
    widths, dwells = np.diff(edges), np.diff(np.interp(edges, rising, pulses))
    steps = np.interp(CENTRES, rising[:-1], np.diff(rising))
    # Where a bin takes several pulses, their number matters more than the step at its centre.
    slow = dwells > 1.5
    # A device at the very end has all of the first bin to cross.
    crossed = np.where(EDGES[:-1] < rising[0], edges[1:] - EDGES[:-1], widths)
    steps[slow] = crossed[slow] / dwells[slow]
    covered = np.flatnonzero(widths > 0.25 / BINS)
    if len(covered):
        steps = steps[np.clip(np.arange(BINS), covered[0], covered[-1])]
    joining = rising[1] - CENTRES if jump else (rising[1] - CENTRES) / max(1, len(curve) / 50)
    return np.where(rising[0] > CENTRES, joining if jump else np.maximum(steps, joining), steps)


def emulated(device: PulseDevice, sign: int, start: float, pulses: int) -> Array:
    """A branch on many typical devices: (devices, 1 + pulses)."""
    typical = replace(device, variation_share=0.0, stuck_share=0.0)
    devices = int(np.clip(EMULATED_PULSES // max(pulses, 1), 8, 512))
    return emulate(typical, np.full(pulses, sign), start, devices=devices)


def calibrated(steps: Array, sigmas: Array, curve: Array) -> Array:
    """Mean steps whose emulation, with write noise of ``sigmas``, has ``curve`` as its mean.

    Noise spreads the devices over the bins and the ends stop them, so their mean lags the path
    of a noise-free one. A smooth correction of the steps makes up for that.
    """
    from scipy.optimize import least_squares

    pulses = len(curve) - 1
    seen = np.unique(np.linspace(0, pulses, 200).astype(int))
    hats = np.array([np.interp(CENTRES, np.linspace(0, 1, KNOTS), row) for row in np.eye(KNOTS)])
    scale = np.abs(steps) + np.minimum(sigmas, 1 / pulses)

    def corrected(change: Array) -> Array:
        return np.asarray(np.maximum(steps + scale * (change @ hats), steps / 4))

    def errors(change: Array) -> Array:
        table = corrected(change)[:, None] + sigmas[:, None] * NORMAL_QUANTILES
        device = PulseDevice("", "", np.stack([table, -table]), pulses, pulses)
        mean = emulated(device, 1, curve[0], pulses).mean(axis=0)
        return np.r_[(mean - curve)[seen] / np.sqrt(len(seen)), 0.003 * change]

    def slopes(change: Array) -> Array:
        here = errors(change)
        return np.array([(errors(change + 0.1 * row) - here) / 0.1 for row in np.eye(KNOTS)]).T

    none = np.zeros(KNOTS)
    if np.abs(errors(none)).max() * np.sqrt(len(seen)) < GOOD_ENOUGH:
        return steps
    return corrected(least_squares(errors, none, slopes, max_nfev=6, xtol=0.02).x)
