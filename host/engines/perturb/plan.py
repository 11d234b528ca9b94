"""How `assess` treats a loop device."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ....sim_models.perturb.device import paper_device
from ..plan import Imperfection, Keys, Method, Plan, Rates, on, under
from .codes import load_loop
from .experiment import PerturbExperiment
from .job import TABLE_HIDDEN


def plan(experiment: PerturbExperiment, fitted: Mapping[str, Any]) -> Plan:
    device, variation = load_loop(experiment).device, experiment.device.variation
    cv = float(device.dispersion(device.rising).mean())

    def keys(model: Any, varied: float = variation) -> Keys:
        restriction = experiment.device.restriction
        return {"device": {"source": model, "variation": varied, "restriction": restriction}}

    def dispersed(share: float) -> Keys:
        values = None if device.cv_values is None else device.cv_values * share
        return keys(replace(device, cv=device.cv * share, cv_values=values))

    shaped = keys(replace(paper_device(), cv=cv))
    found = {"the loop's shape": Imperfection(lambda _: shaped, "a loop like that of Ueda et al.")}
    if cv:
        found["dispersion"] = Imperfection(dispersed, under("dispersion", cv))
    if variation:
        found["device variation"] = Imperfection(
            lambda share: keys(device, variation * share), under("variation", variation)
        )
    return Plan(
        device=keys(device),
        ideal=on(replace(paper_device(), cv=0.0)),
        methods=(Method("adaptive", keys={"data.folds": 1, "training.trials": 1}),),
        rates=Rates("training.largest_step", 0.64, 2, 0.16, 2.56),
        hidden=(experiment.network.hidden or TABLE_HIDDEN,),
        imperfections=found,
        not_given=tuple(name for name in ("dispersion", "device variation") if name not in found),
        not_modelled=("stuck cells", "read noise", "drift", "wires", "endurance", "temperature"),
    )
