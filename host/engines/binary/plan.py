"""How `assess` treats a two-state device."""

from dataclasses import replace

from ....sim_models.binary.device import TwoStateDevice
from ..plan import NEVER_MODELLED, Plan


def plan(device: TwoStateDevice) -> Plan:
    variants = {
        "the off current": (device.leak, replace(device, on_off=None, g_on=None, g_off=None)),
        "stuck cells": (
            device.stuck_on + device.stuck_off,
            replace(device, stuck_on=0.0, stuck_off=0.0),
        ),
        "failed writes": (device.failed_writes, replace(device, failed_writes=0.0)),
    }
    absent = [name for name, (size, _) in variants.items() if not size]
    return Plan(
        "digits-windowed",
        "digits",
        {"windowed": {}},
        "training.gamma",
        (0.0625, 0.125, 0.25, 0.5, 1),
        8_000,
        TwoStateDevice(),
        {name: without for name, (size, without) in variants.items() if size},
        (*absent, "the spread of each state", "read noise", "drift", *NEVER_MODELLED),
    )
