"""Test vectors for the SPI block, which count what its pins do."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .....rtl.layout import struct
from .....rtl.perturb.outside.spi import EVERY_CHANNEL, REFERENCE_ON, WRITE_AND_UPDATE, spi_fields
from .....sim_models.perturb.converters import PinShape
from .....testbench.vectors import Step

LONGEST = 2000
BIT_CYCLES = 8


def _ones(*writes: tuple[int, int]) -> int:
    """Cycles with DIN high, for these channels and codes and then the return to rest."""
    frames = (*writes, (EVERY_CHANNEL, 1))
    return BIT_CYCLES * sum(n.bit_count() for frame in frames for n in (WRITE_AND_UPDATE, *frame))


def spi_vectors(shape: PinShape, codes: Mapping[str, int], seed: int) -> list[Step]:
    """Pulses and conversions, with each ADC's data held high or low and a microsecond a cycle."""
    random, fields = np.random.default_rng(seed), spi_fields(shape.converters)
    settings: Any = {field.name: codes[field.name] for field in fields}
    for name in "pulse_microseconds", "settle_microseconds":
        settings[name] = min(settings[name], LONGEST)
    hold = {"settings": struct(fields).const(settings).as_bits(), "microsecond": 1}
    power_up = BIT_CYCLES * REFERENCE_ON.bit_count() + _ones()
    steps = [Step(hold=hold, linger=600, sums={"dac_data": power_up, "write": 0})]
    width = settings["pulse_microseconds"] + 1  # The strobe that begins it does not count.
    for turn in range(12):
        device, code = random.integers([shape.devices, 2**shape.dac_bits]).tolist()
        safe = min(max(code, settings["lowest"]), settings["highest"])
        sums = {"write": width, "address if write": width * device, "dac_data": _ones((0, safe))}
        steps.append(Step({"dac": [{"device": device, "code": code}]}, sums=sums | {"drive": 0}))

        inputs, sense, data = random.integers(-128, 128, shape.inputs).tolist(), turn % 2, turn // 3
        output = int(random.integers(shape.outputs))
        request = {"sense": sense, "device": device, "output": output, "inputs": inputs}
        driven = [] if sense else [(line, x + 128) for line, x in enumerate(inputs, 1)]
        steps.append(
            Step(
                {"convert": [request]},
                {"adc": [(data >> sense & 1) * (2**shape.adc_bits - 1)]},
                {"adc_data": data},
                see={"address": device if sense else output, "dac_sync": 1, "adc_select": 1},
                sums={"dac_data": _ones(*driven), "write": 0, "drive" if sense else "sense": 0},
            )
        )
    return steps
