"""A hysteretic device, as its measured G–V loop."""

from dataclasses import dataclass

import numpy as np

from ..errors import SynloomError
from ..fixed import Array


@dataclass(frozen=True, eq=False)
class LoopDevice:
    """The conductance that a write pulse leaves, on each branch of the loop.

    Attributes
    ----------
    name, source
        What to call it, and where its numbers come from.
    voltages
        Pulse amplitudes in volts, strictly rising.
    rising, falling
        Conductance at each of ``voltages`` after a low reset pulse and after a high one. Both
        never decrease with the voltage. In siemens; any other unit trains the same.
    cv
        Dispersion: the standard deviation of a written conductance over its mean.
    cv_conductances, cv_values
        If given, the dispersion at each of these rising conductances, in place of ``cv``.
    reset_low, reset_high
        The reset pulses in volts that start the rising and the falling branch; by default the
        first and the last of ``voltages``.
    """

    name: str
    source: str
    voltages: Array
    rising: Array
    falling: Array
    cv: float = 0.0
    cv_conductances: Array | None = None
    cv_values: Array | None = None
    reset_low: float | None = None
    reset_high: float | None = None
    notes: tuple[str, ...] = ()
    """How its measurement was read."""

    def __post_init__(self) -> None:
        for field in "voltages", "rising", "falling", "cv_conductances", "cv_values":
            if getattr(self, field) is not None:
                given = np.array(getattr(self, field), float)
                object.__setattr__(self, field, given)
                valid = given.ndim == 1 and len(given) > 0 and np.isfinite(given).all()
                self._require(valid, f"give {field} as a list of finite numbers")
        self._require(
            len(self.voltages) >= 3 and (np.diff(self.voltages) > 0).all(),
            "give at least three voltages, strictly rising",
        )
        for field, branch in ("rising", self.rising), ("falling", self.falling):
            self._require(
                len(branch) == len(self.voltages), f"give {field} one conductance for each voltage"
            )
            self._require(
                branch[0] >= 0 and branch[-1] > branch[0] and (np.diff(branch) >= 0).all(),
                f"{field} must grow with the voltage and not be negative: smooth it first",
            )
        self._require(0 <= self.cv < 1, f"cv = {self.cv}: give a share from 0 to below 1")
        at, values = self.cv_conductances, self.cv_values
        if at is not None or values is not None:
            self._require(
                at is not None
                and values is not None
                and len(at) == len(values)
                and (np.diff(at) > 0).all()
                and ((values >= 0) & (values < 1)).all(),
                "give strictly rising cv_conductances, each with cv_values from 0 to below 1",
            )

    def _require(self, holds: object, remedy: str) -> None:
        if not holds:
            raise SynloomError(f"device {self.name}: {remedy}")

    @property
    def resets(self) -> tuple[float, float]:
        """The low and the high reset pulse, in volts."""
        low = self.voltages[0] if self.reset_low is None else self.reset_low
        high = self.voltages[-1] if self.reset_high is None else self.reset_high
        return float(low), float(high)

    def dispersion(self, conductances: Array) -> Array:
        """The CV at each of ``conductances``."""
        if self.cv_conductances is None or self.cv_values is None:
            return np.full(np.shape(conductances), self.cv)
        return np.asarray(np.interp(conductances, self.cv_conductances, self.cv_values))


def paper_device() -> LoopDevice:
    """G = G_min + (G_max − G_min) / (1 + exp(−3 (V − θ))), with θ = 2.3 V and −0.6 V."""
    voltages = np.arange(-5000, 6701, 5) / 1000
    rising, falling = (0.5e-6 + 44.5e-6 / (1 + np.exp(-3 * (voltages - t))) for t in (2.3, -0.6))
    source = "Ueda et al. 2014, the fit to their ferroelectric memristor"
    return LoopDevice("femem", source, voltages, rising, falling, 0.1, reset_low=-2, reset_high=3)
