"""What time does to trained conductances."""

from dataclasses import replace

import numpy as np

from ....sim_models.fixed import Array, to_fixed
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import NORMAL_QUANTILES, PulseDevice
from ....sim_models.pulse.table import step_of
from ....sim_models.randomness import draw, stream_key
from ...runs.job import Row
from .cells import Cells

POINTS = 5


def moments(device: PulseDevice, wait_seconds: float | None) -> list[Row]:
    """When to test after training, each with the ``loss`` by then; the last is the whole wait."""
    if wait_seconds is None:
        shares = np.linspace(0, device.drift_share, POINTS + 1)[1:]
        return [{"seconds": None, "loss": float(share)} for share in shares]
    first = min(device.relaxation_seconds or wait_seconds, wait_seconds) / 100
    times = np.geomspace(
        first if device.relaxation_seconds else min(first, 10), wait_seconds, POINTS
    )
    return [{"seconds": float(t), "loss": device.loss_after(float(t))} for t in times]


def drifted(cells: Cells, codes: Array, addresses: Array, loss: float) -> Array:
    """Each device loses its own share, about ``loss``, of its distance to the rest level."""
    device = cells.device
    which = draw(stream_key(cells.seed, "drift"), addresses) % f.QUANTILES
    own = np.clip(loss * (1 + device.drift_spread_share * NORMAL_QUANTILES[which]), 0, 1)
    if spread := device.drift_rate_spread_share:  # Under either law, what is kept is e^(−rate × …).
        which = draw(stream_key(cells.seed, "drift rate"), addresses) % f.QUANTILES
        own = 1 - (1 - own) ** np.maximum(1 + spread * NORMAL_QUANTILES[which], 0)
    rest = cells.at(device.rest_share, addresses)
    return np.where(cells.stuck(addresses), codes, to_fixed(codes + (rest - codes) * own, 0))


def drifted_by_bins(cells: Cells, codes: Array, addresses: Array, key: int) -> Array:
    """One pulse, under ``key``, of a device whose steps are the drift of each bin's middle."""
    device = cells.device
    loss = np.clip(device.drift_share * (1 + device.drift_spread_share * NORMAL_QUANTILES), 0, 1)
    steps = (device.rest_share - (np.arange(f.BINS) + 0.5) / f.BINS)[:, None] * loss
    table, s = replace(device, steps=np.stack([steps] * 2)).quantised(cells.seed)
    bins = codes >> (f.CODE_BITS - f.BIN_BITS)
    moves = step_of(table.astype(np.int64), bins, 0, draw(key, addresses), 0, s["gain"], 0)
    return np.where(cells.stuck(addresses), codes, np.clip(codes + moves, 0, f.TOP))
