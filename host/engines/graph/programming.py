"""Putting weights on devices, and what time then does to them."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.graph.verify import write_and_verify
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.formats import TOP
from ....sim_models.pulse.library import IDEAL_SOURCE
from ....sim_models.randomness import draws, stream_key
from ..pulse.cells import Cells
from ..pulse.drift import drifted
from .experiment import GraphExperiment
from .laws import Law, law_of

USUAL_SPREAD = 0.16
"""Of the drift rates, where none is known: the least that phase-change memory has."""


class Programmed(ABC):
    """A pair for each weight, of which one device is programmed and the other left at G_min.

    Weights are shares of the range. ``pulses`` were spent on them, and ``missed`` were given up.
    """

    pulses: int | None = None
    missed: int | None = None

    def __init__(self, cells: Cells, weights: Array, experiment: GraphExperiment) -> None:
        self.cells, self.weights, self.keys = cells, weights, experiment.programming
        self.addresses = np.arange(2 * len(weights)).reshape(-1, 2)
        self.fresh = cells.initial(np.zeros(self.addresses.shape), self.addresses)

    @abstractmethod
    def conductances(self, seconds: float | None) -> Array:
        """So long after programming, or at once: (weights, 2), in units of the range and with
        the off current."""


class Verified(Programmed):
    def __init__(self, cells: Cells, weights: Array, experiment: GraphExperiment) -> None:
        super().__init__(cells, weights, experiment)
        self.timed = _timed(cells.device, experiment)
        device, share, self.codes = cells.device, self.keys.tolerance_share, self.fresh
        share = 0.5 / max(device.pulses_up, 1) if share is None else share
        self.pulses, self.missed = write_and_verify(
            self.codes,
            self.addresses,
            to_fixed(weights * cells.span * TOP, 0),
            int(np.ceil(share * cells.span * TOP)),
            self.keys.most_pulses or 100 + 4 * device.pulses_up,
            not device.potentiation_only,
            cells.steps,
            cells.ends,
            *cells.variances(),
            stream_key(cells.seed, "programming"),
            **cells.settings,
        )

    def conductances(self, seconds: float | None) -> Array:
        device, codes = self.cells.device, self.codes
        if seconds is not None:
            loss = device.loss_after(seconds) if self.timed else device.drift_share
            codes = drifted(self.cells, codes, self.addresses, loss)
        return self.cells.conductance(codes)


class Drawn(Programmed):
    def __init__(self, cells: Cells, weights: Array, experiment: GraphExperiment, law: Law) -> None:
        super().__init__(cells, weights, experiment)
        self.law = law

    def conductances(self, seconds: float | None) -> Array:
        from scipy.special import ndtri

        def normal(purpose: str) -> Array:
            chances = draws(self.cells.seed, purpose, self.addresses.size)
            return np.asarray(ndtri((chances + 0.5) / 2**32).reshape(-1, 2))

        targets = np.stack([self.weights, -self.weights], axis=1).clip(0)
        factors = self.keys.error_factor, self.keys.drift_factor
        g = self.law.conductances(targets, seconds, *factors, normal)
        return np.where(self.cells.stuck(self.addresses), self.fresh / TOP, g)


def program(cells: Cells, weights: Array, experiment: GraphExperiment) -> Programmed:
    law = law_of(cells.device)
    return Drawn(cells, weights, experiment, law) if law else Verified(cells, weights, experiment)


def moments(device: PulseDevice, experiment: GraphExperiment) -> tuple[float, ...]:
    """The seconds after programming at which to test. Keys that would do nothing are refused."""
    after, wait, law = experiment.after, experiment.device.wait_seconds, law_of(device)
    if wait is not None and after:
        raise SynloomError("give --after or device.wait_seconds, and not both")
    after = after if wait is None else (wait,)
    keys = experiment.programming
    unused = ("tolerance_share", "most_pulses") if law else ("error_factor", "drift_factor")
    for key in unused:
        if getattr(keys, key) != type(keys).model_fields[key].default:
            raise SynloomError(f"programming.{key} does not apply to {device.name}: leave it out")
    if law:
        law.check(device.name, max(after, default=0))
    elif after and not _has_a_law(device) and (device.source != IDEAL_SOURCE or device.drift_share):
        raise SynloomError(
            f"{device.name} has no retention law for --after: fit one with --retention, or give "
            "device.relaxation_seconds or device.drift_exponent, which is 0 for a stable device"
        )
    elif not after and (experiment.device.relaxation_seconds or experiment.device.drift_exponent):
        raise SynloomError("a retention law needs a time: give --after, as in --after 1s,1d,1y")
    return after or (0.0,)


def with_spread(device: PulseDevice, experiment: GraphExperiment) -> PulseDevice:
    """Compensation would undo all of a drift that is the same in every device, which none is."""
    stated = device.drift_rate_spread_share is not None or device.drift_spread_share
    if stated or experiment.device.drift_spread_share is not None:
        return device
    drifts = _timed(device, experiment) or device.drift_share
    return replace(device, drift_rate_spread_share=USUAL_SPREAD) if drifts else device


def _timed(device: PulseDevice, experiment: GraphExperiment) -> bool:
    return _has_a_law(device) and bool(
        experiment.after or experiment.device.wait_seconds is not None
    )


def _has_a_law(device: PulseDevice) -> bool:
    return device.relaxation_seconds is not None or device.drift_exponent is not None
