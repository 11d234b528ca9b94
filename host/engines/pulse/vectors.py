"""Golden test vectors for the `pulse` engine's blocks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ....rtl.pulse.device import CHANCE_BITS
from ....sim_models.fixed import Array
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.reading import convert
from ....sim_models.pulse.table import is_stuck, pulsed
from ....sim_models.randomness import draws
from ....testbench.vectors import Step

COUNT = 200


def loading(port: str, words: Array, width: int) -> list[Step]:
    """Write a memory through its ``RegionSignature``."""
    hold = {f"{port}__select": 1, f"{port}__write": 1}
    return [
        Step(hold=hold | {f"{port}__address": n, f"{port}__write_data": word % 2**width}, linger=1)
        for n, word in enumerate(words.ravel().tolist())
    ] + [Step(hold=dict.fromkeys(hold, 0), linger=1)]


def device_vectors(device: PulseDevice, seed: int) -> list[Step]:
    """The device as it is, and then with variation and stuck devices."""
    steps = loading("table", device.quantised(seed)[0], f.STEP_BITS)
    for variant in device, replace(device, variation_share=0.5, stuck_share=0.2):
        table, s = variant.quantised(seed)
        del s["device_key"]
        sent, expected = [], []
        for n, (bits, own) in enumerate(draws(seed, "vectors", 2 * COUNT).reshape(-1, 2).tolist()):
            code = (0, f.TOP)[n % 2] if n < 20 else bits >> (32 - f.CODE_BITS)
            chance, depress, erase = bits % 2**CHANCE_BITS, bits >> CHANCE_BITS & 1, n % 16 == 15
            after = pulsed(
                table.astype(np.int64), code, depress, chance, own, s["gain"], s["spread"]
            )
            stuck = is_stuck(own, s["stuck"])
            sent.append(
                {"code": code, "depress": depress, "erase": erase, "chance": chance, "own": own}
            )
            expected.append({"code": code if stuck else 0 if erase else int(after), "stuck": stuck})
        steps.append(Step({"i": sent}, {"o": expected}, s))
    return steps


def converter_vectors(sum_bits: int, settings: Mapping[str, Any], seed: int) -> list[Step]:
    """With the first layer's settings, and then with noise and a 6-bit ADC; sums of every size."""
    own = {name: int(settings[name][0]) for name in ("shift", "noise")}
    own |= {name: settings[name] for name in ("adc_mask", "adc_limit")}
    sent = [
        {"sum": ((bits - 2**31) << 32) >> (64 - sum_bits + n % sum_bits), "chance": chance >> 8}
        for n, (bits, chance) in enumerate(
            draws(seed, "vectors", 2 * COUNT).reshape(-1, 2).tolist()
        )
    ]
    return [
        Step({"i": sent}, {"o": [convert(x["sum"], chance=x["chance"], **s) for x in sent]}, s)
        for s in (own, {"shift": 3, "noise": 2500, "adc_mask": 255, "adc_limit": 8191})
    ]


def timer_vectors(bursts: Array, width: int) -> list[Step]:
    """Every interval, early and late in turn."""
    sent = [{"interval": n, "late": late} for n in range(bursts.shape[1]) for late in (0, 1)]
    pulses = [x["late"] for x in sent for _ in range(bursts[x["late"], x["interval"]])]
    return [*loading("window", bursts, width), Step({"i": sent}, {"o": pulses}, linger=8)]
