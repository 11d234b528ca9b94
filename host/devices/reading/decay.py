"""Whether a response stays once its pulses stop."""

from dataclasses import dataclass

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ..options import FitOptions
from .series import Series

VOLATILE, HORIZON = 0.25, 10
"""A device that loses this share of its response, in so many times what writing it took."""
EVIDENCE = 20
"""In variances: what a decay, or a free level for it to end at, must explain."""
MAX_POINTS = 2000


@dataclass(frozen=True)
class Decay:
    """A level plus ``size`` · e^(−t / ``tau``); ``size`` is 0 if none shows."""

    size: float
    tau: float

    def lost(self, start: float, end: float) -> float:
        return float(self.size * (np.exp(-start / self.tau) - np.exp(-end / self.tau)))


def fit_decay(times: Array, values: Array, rest: float) -> Decay:
    """Towards ``rest``, unless the reads clearly settle elsewhere."""
    stride = -(-len(times) // MAX_POINTS)
    times, values = times[::stride] - times[0], values[::stride]
    if len(times) < 4 or not times[-1] > 0:
        return Decay(0, 1)
    taus = np.geomspace(0.1 * times[-1] / len(times), 1000 * times[-1], 500)
    shapes, fits = np.exp(-times / taus[:, None]), []
    for x, y in (shapes, values - rest), (shapes - shapes.mean(1)[:, None], values - values.mean()):
        sizes = x @ y / (x * x).sum(axis=1)
        errors = ((y - sizes[:, None] * x) ** 2).sum(axis=1)
        best = int(errors.argmin())
        fits.append((errors[best], Decay(float(sizes[best]), float(taus[best]))))
    needed = EVIDENCE * fits[1][0] / (len(times) - 3)
    error, decay = fits[int(fits[0][0] - fits[1][0] > needed)]
    return (
        decay if decay.size > 0 and np.var(values) * len(values) - error > needed else Decay(0, 1)
    )


def clock(series: Series) -> Array:
    return np.arange(len(series.values), dtype=float) if series.seconds is None else series.seconds


def time_constant(series: Series, tau: float) -> str:
    unit = "rows" if series.seconds is None else "s" if series.timed else "units of its time"
    return f"a time constant of {float(f'{tau:.2g}'):g} {unit}"


def refuse_volatile(series: Series, tau: float, when: str, options: FitOptions) -> None:
    if not options.volatile:
        raise SynloomError(
            f"{series.place} is volatile: it decays {when}, with {time_constant(series, tau)}, so "
            "it holds no weight (--volatile fits it as if it did)"
        )


def check_rest(series: Series, rest: slice, first: int, options: FitOptions) -> None:
    """``rest`` follows the pulses that began at the read ``first``."""
    times, values = clock(series), series.values
    base = float(values[first : rest.start + 1].min())
    decay = fit_decay(times[rest], values[rest], base)
    wait = max(HORIZON * (times[rest.start] - times[first]), np.ptp(times[rest]))
    if decay.lost(0, wait) > VOLATILE * (values[rest.start] - base) > 0:
        refuse_volatile(series, decay.tau, "once the pulses stop", options)
