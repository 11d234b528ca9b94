"""A pulse-programmed device in physical terms, and its integer form."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SynloomError
from ..fixed import Array, to_fixed
from ..randomness import draw, stream_key
from . import formats
from .formats import BINS, QUANTILES, TOP
from .table import is_stuck, pulse_train

MAX_PULSES = 100_000
MAX_NONLINEARITY = 100.0
LEAST_GAIN = 64
EFFECTIVE_STEP = 0.003
"""A step counts as a state if it is over this share of G_max (Seo et al. 2018)."""

READ_NOISE_FLOOR = 0.01
"""An array is read far faster than an instrument reads, so a measurement shows too little."""

_normal = np.array([NormalDist().inv_cdf((q + 0.5) / QUANTILES) for q in range(QUANTILES)])
NORMAL_QUANTILES = _normal / _normal.std()
"""Equally likely values with mean 0 and σ 1."""


def progress(share: ArrayLike, nonlinearity: float) -> Array:
    """(1 − e^(−νp)) / (1 − e^(−ν)): a branch's progress after a share p of its pulses."""
    p = np.asarray(share, float)
    return p if abs(nonlinearity) < 1e-9 else np.expm1(-nonlinearity * p) / np.expm1(-nonlinearity)


def label_of(nonlinearity: float) -> float:
    """NeuroSim's label for a potentiation branch; for depression, negate it."""
    p = np.linspace(0, 1, 2001)
    bow = np.abs(progress(p, nonlinearity) - p).max()
    return math.copysign(bow / (0.07 * math.sqrt(2)), nonlinearity)


def nonlinearity_of(label: float) -> float:
    """The inverse of ``label_of``."""
    low, high = -MAX_NONLINEARITY, MAX_NONLINEARITY
    if not abs(label) <= label_of(high):
        raise SynloomError(f"a NeuroSim label of {label} is out of range: keep it within ±9.5")
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if label_of(middle) < label else (low, middle)
    return round(low, 6)


def resampled(steps: Array) -> Array:
    """A step table of any size as (2, ``BINS``, ``QUANTILES``), with each bin's mean and σ.

    Where bins merge, the mean is harmonic, which keeps the number of pulses that cross them.
    """
    if steps.shape[1:] == (BINS, QUANTILES):
        return steps
    _, bins, quantiles = steps.shape
    parts = -(-bins // BINS) if bins % BINS == 0 else 16
    fine = ((np.arange(BINS * parts) + 0.5) * bins / (BINS * parts)).astype(int)
    means = steps.mean(axis=2)[:, fine].reshape(2, BINS, parts)
    one_way = (means > 0).all(axis=2) | (means < 0).all(axis=2)
    harmonic = 1 / (1 / np.where(one_way[..., None], means, 1)).mean(axis=2)
    mean = np.where(one_way, harmonic, means.mean(axis=2))
    noise = np.sort(steps - steps.mean(axis=2, keepdims=True), axis=2)
    sigma = np.sqrt(noise.var(axis=2)[:, fine].reshape(2, BINS, parts).mean(axis=2))
    noise = noise[:, fine].reshape(2, BINS, parts, quantiles).mean(axis=2)
    noise = noise.repeat(QUANTILES, axis=2).reshape(2, BINS, QUANTILES, quantiles).mean(axis=3)
    scale = sigma / np.maximum(noise.std(axis=2), 1e-12)
    return np.asarray(mean[..., None] + noise * scale[..., None])


def _first_step(steps: Array, count: int, nonlinearity: float) -> float:
    """The first bin's step on a branch that speeds up, where any delay in leaving it grows."""
    dwell = count * math.log1p(math.expm1(-nonlinearity) / BINS) / -nonlinearity
    if dwell < 2:
        return float(progress(1 / count, nonlinearity))
    if count > 1000:
        return 1 / (BINS * dwell)
    candidates = 1 / (BINS * (dwell + np.linspace(-1.5, 1.5, 61)))
    later = 1 / (1 / steps.reshape(BINS, -1)).mean(axis=1)
    level, worst = np.zeros((2, len(candidates)))
    for wanted in progress(np.arange(1, count + 1) / count, nonlinearity):
        place = np.minimum(level * BINS, BINS - 1).astype(int)
        level = np.minimum(level + np.where(place, later[place], candidates), 1)
        worst = np.maximum(worst, np.abs(level - wanted))
    return float(candidates[worst.argmin()])


@dataclass(frozen=True, eq=False)
class PulseDevice:
    """A synaptic device. Every ``_share`` of a conductance is a share of G_max − G_min."""

    name: str
    source: str
    steps: Array
    """Signed change for one pulse, as a share of the range: (2, bins, quantiles).

    Potentiation comes first. Bins cut the range evenly from G_min, and quantiles are equally
    likely. The engine resamples any size to 64 × 16.
    """
    pulses_up: int
    pulses_down: int
    """Pulses that cross the range, for reports; the table alone decides the behaviour."""
    potentiation_only: bool = False
    g_min: float | None = None
    g_max: float | None = None
    """Siemens, where known."""
    on_off: float | None = None
    """G_max / G_min, which may be known without them."""
    read_noise_share: float = 0.0
    """σ of one device's reading, as measured."""
    variation_share: float = 0.0
    """σ of the step size from device to device, as a share of the step."""
    stuck_share: float = 0.0
    """Share of the devices that ignore every write."""
    stuck_high_share: float = 0.5
    """Share of the stuck devices that sit at G_max; the rest are at G_min."""
    drift_share: float = 0.0
    """Share of its distance to ``rest_share`` that a device loses between training and test."""
    drift_spread_share: float = 0.0
    """σ of that loss from device to device, as a share of the loss."""
    rest_share: float = 0.0
    pulse_energy_joules: float | None = None
    two_terminal: bool = False
    """The pulse flows through the conductance, so that V²Gt is its energy."""
    pulse_volts: float | None = None
    pulse_seconds: float | None = None
    drift_exponent: float | None = None
    """ν of its retention law, by which the distance to ``rest_share`` falls as (t / 1 s)^(−ν)."""
    relaxation_seconds: float | None = None
    """τ, if that distance falls as e^(−t/τ) instead."""
    stepped_pulses: bool = False
    """Its steps need pulses that grow with the state, and so a read before each write."""
    one_pulse_reset: bool = False
    """One pulse returns it to G_min, as in phase-change memory. Others are erased by depression."""
    read_noise_floor_share: float = READ_NOISE_FLOOR
    """The least σ of a reading, as a share of the conductance that is read."""
    g_min_variation_share: float = 0.0
    g_max_variation_share: float = 0.0
    """σ of each end from device to device, as a share of that end."""
    apparent_write_noise_share: float = 0.0
    """σ of a write noise that each pulse draws afresh, and that so does not add up."""
    notes: tuple[str, ...] = ()
    """How its measurement was read."""
    drift_rate_spread_share: float | None = None
    """σ of its retention law's ν or 1 / τ from device to device, as a share of that, if known."""

    def __post_init__(self) -> None:
        steps = np.array(self.steps, float)
        if steps.ndim != 3 or len(steps) != 2 or not steps.size or not np.isfinite(steps).all():
            raise SynloomError(
                f"{self.name}: give steps as finite numbers by direction (2), bin and quantile"
            )
        if self.potentiation_only:
            steps[1] = 0
        steps.flags.writeable = False
        object.__setattr__(self, "steps", steps)
        for key, value in vars(self).items():
            if key.endswith("_share") and not 0 <= (value or 0) <= 1:
                raise SynloomError(f"{self.name}: {key} = {value}: give a share from 0 to 1")

    @classmethod
    def from_parameters(
        cls,
        states: int,
        nonlinearity_up: float = 0.0,
        nonlinearity_down: float | None = None,
        on_off: float | None = None,
        write_noise_share: float = 0.0,
        *,
        pulses_down: int | None = None,
        name: str = "parameters",
        source: str = "given by its parameters",
        **fields: Any,
    ) -> Self:
        """A device on the ν curve that ``states`` pulses take from one end to the other."""
        down = nonlinearity_up if nonlinearity_down is None else nonlinearity_down
        pulses = (states, pulses_down or states)
        position = (np.arange(16 * BINS) + 0.5) / (16 * BINS)
        branches = []
        for count, nu in zip(pulses, (nonlinearity_up, down), strict=True):
            if not (1 <= count <= MAX_PULSES and abs(nu) <= MAX_NONLINEARITY):
                raise SynloomError(
                    f"{name}: {count} pulses with ν = {nu} is out of range: "
                    f"use 1 to {MAX_PULSES:,} pulses and ν within ±{MAX_NONLINEARITY:g}"
                )
            # On this curve a step is linear in the progress made so far.
            first = progress(1 / count, nu)
            step = first + position * math.expm1(-nu / count)
            if nu < -1:
                step[:16] = _first_step(step, count, nu)
            branches.append(step)
        steps = resampled(np.stack([branches[0], -branches[1][::-1]])[..., None])
        if on_off is None and fields.get("g_min") and fields.get("g_max"):
            on_off = fields["g_max"] / fields["g_min"]
        device = cls(name, source, steps, *pulses, on_off=on_off, **fields)
        return device.with_write_noise(write_noise_share)

    @property
    def mean_steps(self) -> Array:
        """(2, bins)."""
        return np.asarray(self.steps.mean(axis=2))

    @property
    def write_noise_share(self) -> float:
        """Cycle-to-cycle σ of one pulse, over the bins."""
        return float(np.sqrt(self.steps[: 2 - self.potentiation_only].var(axis=2).mean()))

    @property
    def off_share(self) -> float:
        """G_min over the range; zero where on/off is not known."""
        ratio = self.on_off or (self.g_max / self.g_min if self.g_min and self.g_max else None)
        return 1 / (ratio - 1) if ratio else 0.0

    def with_write_noise(self, share: float) -> Self:
        """The same mean steps, with normal cycle-to-cycle noise of this σ in place of its own."""
        return replace(self, steps=self.mean_steps[..., None] + share * NORMAL_QUANTILES)

    def loss_after(self, seconds: float) -> float:
        """The share of its distance to ``rest_share`` that it loses, by its retention law."""
        if self.relaxation_seconds is not None:
            return -math.expm1(-seconds / self.relaxation_seconds)
        if self.drift_exponent is None:
            raise SynloomError(
                f"{self.name} has no retention law for device.wait_seconds: fit one, or give "
                "device.relaxation_seconds or device.drift_exponent"
            )
        return float(1 - max(seconds, 1) ** -self.drift_exponent)

    def energy_per_pulse(self, level: float = 0.5) -> float | None:
        """Joules, at a conductance ``level`` of the way up the range; None if not known."""
        if self.pulse_energy_joules is not None or not self.two_terminal:
            return self.pulse_energy_joules
        low, high, volts, seconds = self.g_min, self.g_max, self.pulse_volts, self.pulse_seconds
        if low is None or high is None or volts is None or seconds is None:
            return None
        return volts**2 * (low + level * (high - low)) * seconds

    def quantised(self, seed: int, span: float = 1.0) -> tuple[Array, dict[str, int]]:
        """The integer table, and the settings that go with it, for a range that takes up a share
        ``span`` of the codes."""
        codes = resampled(self.steps).clip(-1, 1) * span * TOP * 2**formats.GAIN_SHIFT
        gain = max(math.ceil(np.abs(codes).max() / (2 ** (formats.STEP_BITS - 1) - 2)), LEAST_GAIN)
        # Rounding the running total keeps each bin's mean to a sixteenth of an entry.
        table = np.diff(to_fixed(np.cumsum(codes / gain, axis=2), 0), axis=2, prepend=0)
        spread = gain * self.variation_share / formats.bell_sigma(formats.DEVICE_BELL_BITS)
        return table.astype(np.int16), {
            "device_key": stream_key(seed, "devices"),
            "gain": gain,
            "spread": int(to_fixed(spread, formats.SPREAD_SHIFT)),
            "stuck": int(to_fixed(self.stuck_share, formats.STUCK_BITS)),
        }

    def initial_codes(self, shares: ArrayLike, addresses: Array, seed: int) -> Array:
        """Codes for the devices at ``addresses``, with the stuck ones at their ends."""
        settings = self.quantised(seed)[1]
        stuck = is_stuck(draw(settings["device_key"], addresses), settings["stuck"])
        high = draw(stream_key(seed, "stuck"), addresses) < self.stuck_high_share * 2**32
        return np.where(stuck, high * TOP, to_fixed(np.clip(shares, 0, 1) * TOP, 0))


def emulate(
    device: PulseDevice,
    pulses: ArrayLike,
    start: ArrayLike = 0.0,
    *,
    devices: int = 1,
    seed: int = 1,
) -> Array:
    """Apply ``pulses`` (+1 potentiates, −1 depresses) to integer devices, as the engine would.

    Gives shares of the range, without read noise: (devices, 1 + pulses), the start first.
    """
    signs = np.asarray(pulses)
    if signs.ndim != 1 or not np.isin(signs, (-1, 1)).all():
        raise SynloomError("give pulses as a list of +1 (potentiate) and -1 (depress)")
    table, settings = device.quantised(seed)
    codes = device.initial_codes(start, np.arange(devices), seed)
    depress = (signs < 0).astype(np.int64)
    return np.asarray(
        pulse_train(table, codes, depress, stream_key(seed, "pulses"), **settings) / TOP
    )


def effective_states(device: PulseDevice) -> int | None:
    """Potentiation steps above 0.3% of G_max on the emulated, noise-free mean curve."""
    if device.on_off is None:
        return None
    clean = replace(device.with_write_noise(0), variation_share=0.0, stuck_share=0.0)
    curve = emulate(clean, np.ones(device.pulses_up), devices=64).mean(axis=0)
    return int(np.sum(np.diff(curve) * (1 - 1 / device.on_off) > EFFECTIVE_STEP))
