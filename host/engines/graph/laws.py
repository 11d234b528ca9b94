"""Devices that are known by the statistics of their programmed states, and not pulse by pulse.

Conductances are shares of G_max. ``normal`` gives a named stream of standard normal draws, one for
each device, and the same on every call.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.library import IDEAL_STATES

Normal = Callable[[str], Array]

PCM_MICROSIEMENS, RERAM_MICROSIEMENS = 25, 40
PCM_ERROR = (0.26348, 1.965, -1.1731)
"""σ in µS, as a polynomial in the target."""
FIRST_READ_SECONDS, READ_SECONDS = 20, 250e-9
RERAM_ERRORS = {
    1: (0.348, 16.03, -43.853, 45.393, -16.815),
    86_400: (0.701, 22.086, -50.773, 47.095, -16.458),
    172_800: (0.782, 20.274, -43.507, 37.062, -11.934),
}
"""The same, by the seconds since programming."""


def _pcm(
    targets: Array, seconds: float | None, error: float, drift: float, normal: Normal
) -> Array:
    sigma = error * polyval(targets, PCM_ERROR) / PCM_MICROSIEMENS
    g = np.maximum(targets + sigma * normal("error"), 0)
    if seconds is None:
        return np.asarray(g)
    time, log = seconds + FIRST_READ_SECONDS, np.log(np.maximum(targets, 1e-7))
    mean = np.clip(0.0244 - 0.0155 * log, 0.049, 0.1)
    exponent = np.abs(mean + np.clip(-0.0059 - 0.0125 * log, 0.008, 0.045) * normal("exponent"))
    flicker = np.minimum(0.0088 / np.maximum(g**0.65, 1e-3), 0.2)
    flicker *= np.sqrt(np.log((time + READ_SECONDS) / (2 * READ_SECONDS)))
    noisy = np.maximum(1 + error * flicker * normal(f"flicker after {seconds:g} s"), 0)
    return np.asarray(g * (time / FIRST_READ_SECONDS) ** (-drift * exponent) * noisy)


def _reram(
    targets: Array, seconds: float | None, error: float, drift: float, normal: Normal
) -> Array:
    """Between two measured times, σ goes with the logarithm of the time."""
    times, errors = np.log(list(RERAM_ERRORS)), np.array(list(RERAM_ERRORS.values()))
    later = [np.interp(np.log(max(seconds or 1, 1)), times, term) for term in errors.T]
    sigma = polyval(targets, error * errors[0] + drift * (later - errors[0])) / RERAM_MICROSIEMENS
    return np.asarray(np.maximum(targets + sigma * normal("error"), 0))


@dataclass(frozen=True)
class Law:
    """``conductances`` takes the targets, the time since programming or None for at once, and
    factors on the error and on the drift."""

    title: str
    source: str
    microsiemens: float
    conductances: Callable[[Array, float | None, float, float, Normal], Array]
    longest_seconds: float = np.inf

    def device(self, name: str) -> PulseDevice:
        """Its range and its read noise. The table of steps is never used."""
        g_max = self.microsiemens * 1e-6
        return PulseDevice.from_parameters(IDEAL_STATES, name=name, source=self.source, g_max=g_max)

    def check(self, name: str, seconds: float) -> None:
        if seconds > self.longest_seconds:
            raise SynloomError(
                f"{name} was measured for only {self.longest_seconds / 86_400:g} days: "
                "keep --after within that"
            )


LAWS = {
    "pcm": Law(
        "phase-change memory: programming error, drift and 1/f noise",
        "Nandakumar et al., ICECS 2019; Joshi et al., Nature Communications 11, 2473 (2020)",
        PCM_MICROSIEMENS,
        _pcm,
    ),
    "reram": Law(
        "ReRAM: programming error, and its growth over two days",
        "Wan et al., Nature 608, 504 (2022), as fitted in aihwkit",
        RERAM_MICROSIEMENS,
        _reram,
        max(RERAM_ERRORS),
    ),
}


def law_of(device: PulseDevice) -> Law | None:
    law = LAWS.get(device.name)
    return law if law and law.source == device.source else None
