"""The DAC and the ADC between the controller's port and a real array."""

from dataclasses import dataclass

import numpy as np

from ..errors import SynloomError
from ..fixed import Array, to_fixed
from .loop import Loop
from .shape import CONDUCTANCE_BITS, FRACTION, PerturbShape

DAC_FRACTION = 8
"""Fraction bits of the DAC code of level 0, and of the codes from one level to the next."""
INVERSE_BITS = 9
"""Top bits of a conductance that index the table of levels."""


@dataclass(frozen=True)
class Converters:
    """Both are offset binary. The ADC spans ±``full_scale`` for an output, a power of two up to
    4, and for a conductance the 8 G_R above ``Loop.floor``.
    """

    dac_bits: int = 12
    adc_bits: int = 12
    full_scale: int = 2

    def __post_init__(self) -> None:
        if not (4 <= self.dac_bits <= 16 and 4 <= self.adc_bits <= 16):
            raise SynloomError("give the converters dac_bits and adc_bits from 4 to 16")
        if self.full_scale not in (1, 2, 4):
            raise SynloomError(f"full_scale = {self.full_scale}: use 1, 2 or 4")

    def settings(self, loop: Loop, lowest: float, highest: float) -> dict[str, int]:
        """The adapter's settings for a DAC whose codes span ``lowest`` to ``highest`` volts."""
        device, codes_a_volt = loop.device, (2**self.dac_bits - 1) / (highest - lowest)
        low, high = device.resets
        if not lowest <= low < high <= highest or loop.pitch * loop.levels > 4 * (highest - lowest):
            raise SynloomError(
                f"device {device.name} needs reset pulses of {low:g} V and {high:g} V, and its "
                f"whole loop: widen the DAC's range of {lowest:g} to {highest:g} V"
            )
        origins = (loop.volts(np.array(0), np.arange(2)) - lowest) * codes_a_volt + 0.5
        return {
            "rising_origin": int(to_fixed(origins[0], DAC_FRACTION)),
            "falling_origin": int(to_fixed(origins[1], DAC_FRACTION)),
            "pitch": int(to_fixed(loop.pitch * codes_a_volt, DAC_FRACTION)),
            "reset_low": round((low - lowest) * codes_a_volt),
            "reset_high": round((high - lowest) * codes_a_volt),
        }

    def dac_codes(
        self, settings: dict[str, int], level: int, falling: int, reset: int
    ) -> list[int]:
        """The pulses that one ``PULSE`` command becomes."""
        origin = settings["falling_origin" if falling else "rising_origin"]
        write = min(
            max((origin + level * settings["pitch"]) >> DAC_FRACTION, 0), 2**self.dac_bits - 1
        )
        return [settings["reset_high" if falling else "reset_low"], write] if reset else [write]

    def output(self, code: int) -> int:
        """An ADC code as a neuron's output."""
        return ((code * self.full_scale) << (FRACTION + 1) >> self.adc_bits) - (
            self.full_scale << FRACTION
        )

    def conductance(self, code: int) -> int:
        """An ADC code as a conductance."""
        return code << CONDUCTANCE_BITS >> self.adc_bits


@dataclass(frozen=True)
class PinShape(PerturbShape):
    """A network on the FPGA's pins, with its converters."""

    dac_bits: int = 12
    adc_bits: int = 12
    full_scale: int = 2

    @property
    def converters(self) -> Converters:
        return Converters(self.dac_bits, self.adc_bits, self.full_scale)


def inverse_table(loop: Loop) -> Array:
    """The level for the middle of each span of conductances, by branch: (2, 2**INVERSE_BITS)."""
    middles = (2 * np.arange(2**INVERSE_BITS) + 1) << (CONDUCTANCE_BITS - INVERSE_BITS - 1)
    levels = [np.searchsorted(branch, middles) for branch in loop.table()[..., 0]]
    return np.minimum(levels, loop.levels - 1)
