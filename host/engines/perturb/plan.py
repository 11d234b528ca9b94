"""How `assess` treats a loop device."""

from dataclasses import replace
from typing import Any

from ....sim_models.perturb.device import LoopDevice, paper_device
from ...devices.files import DeviceModel
from ..plan import NEVER_MODELLED, Plan


def plan(device: LoopDevice) -> Plan:
    quiet: dict[str, Any] = {"cv": 0.0, "cv_conductances": None, "cv_values": None}
    cv = float(device.dispersion(device.rising).mean())
    removals: dict[str, DeviceModel] = {"the loop's shape": replace(paper_device(), cv=cv)}
    if cv:
        removals["dispersion"] = replace(device, **quiet)
    return Plan(
        "iris",
        "iris",
        {"adaptive": {"data.folds": 1, "training.trials": 1}},
        "training.largest_step",
        (0.16, 0.32, 0.64, 1.28),
        None,
        replace(paper_device(), **quiet),
        removals,
        ("device variation", "stuck cells", "read noise", "drift", *NEVER_MODELLED),
    )
