"""Golden model of the readout: from a column's current to its score."""

from typing import Any

from numba.extending import register_jitable

from ..randomness import bell
from . import formats as f

LIMIT = 2 ** (f.SCORE_BITS - 1)


@register_jitable
def as_score(value: Any) -> Any:
    return min(max(value, -LIMIT), LIMIT - 1)


@register_jitable
def digitised(score: int, adc_mask: int, adc_limit: int) -> int:
    return min(max(score + ((adc_mask + 1) >> 1), ~adc_limit), adc_limit) & ~adc_mask


@register_jitable
def convert(z: int, shift: int, noise: int, chance: int, adc_mask: int, adc_limit: int) -> int:
    """A whole layer's column as a score: scaled, with any fixed noise, and through the ADC."""
    added = (noise * bell(chance, f.READ_BELL_BITS) + (1 << (f.NOISE_SHIFT - 1))) >> f.NOISE_SHIFT
    return digitised(as_score(z >> shift) + added, adc_mask, adc_limit)


@register_jitable
def convert_trimmed(
    z: int, shift: int, gain: Any, scale: Any, adc_mask: int, adc_limit: int
) -> int:
    """A tile's part of a score: ``gain`` fits it to the ADC's range, and ``scale`` undoes that."""
    score = (as_score(z >> shift) * gain + (1 << (f.GAIN_POINT - 1))) >> f.GAIN_POINT
    score = digitised(as_score(score), adc_mask, adc_limit)
    return int(as_score((score * scale + (1 << (f.SCALE_POINT - 1))) >> f.SCALE_POINT))


@register_jitable
def level_of(score: int) -> int:
    return min(max(score >> (f.SCORE_POINT - f.LEVEL_BITS), 0), f.FULL)
