"""How `assess` treats a two-state device."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ....sim_models.binary.device import TwoStateDevice
from ..plan import Imperfection, Keys, Method, Plan, Rates, on, under
from .windowed import WindowedExperiment


def plan(experiment: WindowedExperiment, fitted: Mapping[str, Any]) -> Plan:
    device = experiment.device.load()
    device = replace(device, read_noise_floor_share=device.floor)  # It outlasts the off current.

    def scaled(title: str, *keys: str, measure: Any = sum) -> tuple[float, Imperfection]:
        def left(share: float) -> Keys:
            return on(replace(device, **{key: getattr(device, key) * share for key in keys}))

        size = measure(getattr(device, key) for key in keys)
        return size, Imperfection(left, under(title, size))

    def leaking(share: float) -> Keys:
        on_off = 1 / (device.leak * share) if share else None
        return on(replace(device, on_off=on_off, g_on=None, g_off=None))

    def ratio(share: float) -> str:
        return f"on/off above {1 / (device.leak * share):.3g}"

    found = {
        "the off current": (device.leak, Imperfection(leaking, ratio)),
        "stuck cells": scaled("stuck cells", "stuck_on", "stuck_off"),
        "failed writes": scaled("failed writes", "failed_writes"),
        "the spread of each state": scaled(
            "spread", "on_spread_share", "off_spread_share", measure=max
        ),
        "read noise": scaled(
            "read noise", "read_noise_share", "read_noise_floor_share", measure=max
        ),
    }
    return Plan(
        device=on(device),
        ideal=on(TwoStateDevice()),
        methods=(Method("windowed"),),
        rates=Rates("training.gamma", 0.25, 2, 2**-7, 1),
        presentations=8_000,
        imperfections={name: each for name, (size, each) in found.items() if size},
        not_given=tuple(name for name, (size, _) in found.items() if not size),
        not_modelled=("drift", "wires and sneak paths", "endurance", "temperature"),
    )
