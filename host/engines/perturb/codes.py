"""From an experiment's keys and its device to the codes that the gateware takes."""

from dataclasses import replace

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import to_fixed
from ....sim_models.perturb.device import LoopDevice, paper_device
from ....sim_models.perturb.loop import Loop
from ....sim_models.perturb.shape import (
    FRACTION,
    INPUT_BITS,
    INPUT_FRACTION,
    NOISE_SIGMA,
    RATE_BITS,
    RATE_FRACTION,
    VARIATION_SHIFT,
)
from ..device_source import find_device
from .experiment import NodeExperiment, PaperTraining, PerturbExperiment


def load_loop(experiment: PerturbExperiment | NodeExperiment) -> Loop:
    section, network = experiment.device, experiment.network
    device = find_device(section.source, LoopDevice, section.NAMES, lambda name: paper_device())
    if section.cv is not None:
        device = replace(device, cv=section.cv, cv_conductances=None, cv_values=None)
    return Loop(device, 2**network.level_bits, network.swing)


def target_code(experiment: PerturbExperiment | NodeExperiment) -> int:
    """Rounded down, so that a target on the rail can be reached."""
    target, rail = experiment.training.target, experiment.network.rail
    if target > rail:
        raise SynloomError(
            f"training.target = {target:g} is beyond network.rail = {rail:g}, where the neurons "
            "clip: lower the target or raise the rail"
        )
    if (code := int(target * 2**INPUT_FRACTION)) >> (INPUT_BITS - 1):
        raise SynloomError(f"training.target = {target:g} does not fit its field: keep it below 2")
    return code


def loop_settings(experiment: PerturbExperiment, loop: Loop) -> dict[str, int]:
    """The settings that follow from the loop, and not from the data."""
    training, device = experiment.training, experiment.device
    if not training.limits[0] <= training.initial[0] <= training.initial[1] <= training.limits[1]:
        raise SynloomError(
            f"training.initial = {list(training.initial)} is not a range within "
            f"training.limits = {list(training.limits)}: give each as [low, high]"
        )
    low, high, start_low, start_high = map(loop.level_at, (*training.limits, *training.initial))
    if low == high:
        raise SynloomError("training.limits are less than one code apart: widen them")
    variation = loop.in_levels(device.variation) / NOISE_SIGMA
    settings = {
        "rail": int(to_fixed(experiment.network.rail, FRACTION)),
        "variation": int(to_fixed(variation, VARIATION_SHIFT)),
        "restriction": int(device.restriction),
        "low": low,
        "high": high,
        "start_low": start_low,
        "start_span": start_high - start_low,
    }
    if isinstance(training, PaperTraining):
        probe = _step(loop, "probe", training.probe)
        return settings | {"probe": probe, "rate": _rate(loop, training.eta, probe)}
    if training.smallest_step > training.largest_step:
        raise SynloomError(
            f"training.smallest_step = {training.smallest_step:g} is above "
            f"training.largest_step = {training.largest_step:g}: lower it"
        )
    steps = ("largest_step", "smallest_step")
    return settings | {key: _step(loop, key, getattr(training, key)) for key in steps}


def _step(loop: Loop, key: str, units: float) -> int:
    if loop.in_levels(units) < 1 - 1e-9:
        raise SynloomError(
            f"training.{key} = {units:g} is below one code, which is {1 / loop.in_levels(1):g}: "
            "raise it, or network.level_bits"
        )
    return min(round(loop.in_levels(units)), loop.levels - 1)


def _rate(loop: Loop, eta: float, probe: int) -> int:
    """η / ΔV, with ΔV as the probe really is."""
    code = 2**RATE_FRACTION * loop.in_levels(1) ** 2 / probe
    if eta and not 1 <= eta * code <= 2**RATE_BITS - 1:
        fault = "below one code" if eta * code < 1 else "too large for its field"
        raise SynloomError(
            f"training.eta = {eta:g} is {fault}: "
            f"use 0, or {1 / code:.3g} to {(2**RATE_BITS - 1) / code:.3g}"
        )
    return round(eta * code)
