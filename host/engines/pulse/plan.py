"""How `assess` treats a pulse device."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..plan import Keys, Method, Plan, Rates, on
from .experiment import PulseExperiment
from .imperfections import imperfections
from .job import PulseJob
from .trends import ideal_keys
from .tuning import SCHEMES, can_be_erased, scheme_of

NOT_MODELLED = (
    "sneak paths and half-selected devices",
    "nonlinear I–V",
    "endurance",
    "temperature",
)


def _exhausting(job: PulseJob, figures: Mapping[str, Any]) -> bool:
    """Over a pulse for every weight and sample, as when erases never end."""
    return bool(figures["counters"]["pulses"] > job.shape.products * figures["train_samples"])


def _method(rule: str, scheme: str, algorithm: str = "pulses") -> Method:
    keys = {"rule": rule, "scheme": scheme, "algorithm": algorithm}
    return Method(rule, scheme, {f"training.{key}": x for key, x in keys.items()}, algorithm)


def plan(experiment: PulseExperiment, fitted: Mapping[str, Any]) -> Plan:
    """``fitted`` holds the figures that only the fit knows."""
    device, impossible = experiment.device.load(), {}
    if device.potentiation_only:
        impossible = dict.fromkeys(
            ("push-pull", "reference", "tiki-taka"), "no depression was measured"
        )
    elif not can_be_erased(device):
        impossible = {"refresh": "its depression does not erase it"}
    if experiment.readout.noise == "fixed" and device.read_noise_share:
        impossible.setdefault("tiki-taka", "its read noise is of one fixed size")
    methods = [
        _method(rule, scheme)
        for rule in ("plain", "gated")
        for scheme in ("reference", "push-pull", "refresh")
        if scheme not in impossible
    ]
    usual = [
        method
        for method in methods
        if SCHEMES[method.scheme]
        == scheme_of(experiment.with_keys({"training.rule": method.rule}), device)
    ]
    single = "refresh" if device.potentiation_only else "reference"
    methods.append(_method("plain", single, "mixed-precision"))
    if "tiki-taka" not in impossible:
        methods.append(_method("plain", single, "tiki-taka"))

    doubts: dict[str, Keys] = {}
    if device.read_noise_share and fitted.get("measured_read_noise"):
        doubts["if the read noise is the instrument's"] = on(replace(device, read_noise_share=0.0))
    if (bound := fitted.get("write_noise_bound") or 0) > 2 * device.write_noise_share + 1e-4:
        clause = f"if write noise is the {bound:.2%} that the reads allow"
        doubts[clause] = on(device.with_write_noise(bound))
    if (spread := fitted.get("ramp_variation") or 0) > device.variation_share:
        clause = f"if devices differ by {spread:.1%}, as the ramps do"
        doubts[clause] = on(replace(device, variation_share=min(spread, 1)))
    if device.potentiation_only and not device.one_pulse_reset:
        never = on(replace(device, potentiation_only=False, pulses_down=device.pulses_up))
        doubts["if nothing erases it"] = {**never, "training.scheme": "push-pull"}

    found = imperfections(device, experiment)
    expected = ("few states", "nonlinearity", "unequal pulse counts", "the erase")
    absent = [name for name, each in found.items() if not each and name not in expected]
    return Plan(
        device=on(device),
        ideal=ideal_keys(),
        methods=tuple(usual),
        other_methods=tuple(method for method in methods if method not in usual),
        impossible=impossible,
        rates=Rates("training.learning_rate", 1, 3, 3**-6, 3**6, _exhausting),
        presentations=16_000,
        hidden=None if experiment.network.convolutions else tuple(experiment.network.hidden),
        imperfections={name: each for name, each in found.items() if each},
        doubts=doubts,
        not_given=(*absent, *(["depression"] if device.potentiation_only else [])),
        not_modelled=NOT_MODELLED,
    )
