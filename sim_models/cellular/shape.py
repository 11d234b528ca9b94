"""The cellular engine's shape and number formats."""

import enum
from dataclasses import dataclass

from ..errors import SynloomError
from ..fixed import Field, bits_for

FRACTION_BITS = 15
ONE = 1 << FRACTION_BITS
"""White. Black is −ONE, so every level of a 16-bit picture has a code of its own."""

STATE_BITS = 23
STATE_TOP = (1 << (STATE_BITS - 1)) - 1
"""The state x and the drive z saturate at ±128."""

RATE_BITS = 12
"""Fraction bits of the Euler step h."""

BAND_SHIFT = 7
"""The screen drops this many bits of y, so it sees half a level of an 8-bit picture."""

GAIN_BITS = 17
ROW_BITS = 16


def _level(name: str, meaning: str) -> Field:
    return Field(name, STATE_BITS, signed=True, meaning=meaning, fraction_bits=FRACTION_BITS)


CELL = (
    _level("x", "The cell's state: −1 is black and 1 white. Its output y is x clipped to those."),
    _level("z", "Its drive."),
    Field("frozen", 1, meaning="No step changes x."),
    Field("held", 1, meaning="The same, as set and cleared by a flag operation."),
)
"""One pixel's whole state. A step changes x unless the cell is frozen, or held by a flag."""


class Op(enum.IntEnum):
    """What a stage does with v = gain·Σ weight·signal + rate·(z − x) + bias."""

    IDLE = 0
    STEP = 1
    """x ← x + v: an Euler step."""
    DRIVE = 2
    """z ← v: B∗u + I, which the following steps share."""
    FLAG = 3
    """Hold the cell if −1 ≤ v < 1, and else release it."""


def check_length(length: int) -> None:
    if not 4 <= length <= 255:
        raise SynloomError(f"a thermometer code cannot have {length} bits: use 4 to 255")


@dataclass(frozen=True)
class CellularShape:
    """``length`` is N, the bits of a thermometer code; a template is 2·``radius`` + 1 wide."""

    length: int = 255
    radius: int = 1

    def __post_init__(self) -> None:
        check_length(self.length)

    @property
    def side(self) -> int:
        return 2 * self.radius + 1

    @property
    def taps(self) -> int:
        return self.side**2

    @property
    def level_bits(self) -> int:
        return bits_for(self.length)

    @property
    def gain_shift(self) -> int:
        """Fraction bits of the gain, such that a full weight can stand for at least 32."""
        return (self.length**2).bit_length() - 4

    @property
    def instruction(self) -> tuple[Field, ...]:
        """The settings of one stage. Weights and the limit are at most ``length``."""
        n = self.length
        ops = {
            0: "nothing",
            1: "step: x becomes x + v",
            2: "drive: z becomes v",
            3: "flag: hold the cell if −1 ≤ v < 1, and else release it",
        }
        op = "What the stage does with v = gain × Σ weight × signal + rate × (z − x) + bias."
        weights = f"Sizes of the {self.side}×{self.side} template, row by row; at most {n}."
        relative = f"A signal is a neighbour's y × {n}; with this, less the cell's own."
        gain = "Scales the sum of products into codes of x."
        return (
            Field("op", 2, meaning=op, codes=ops),
            Field("weights", self.level_bits, count=self.taps, meaning=weights),
            Field("negative", 1, count=self.taps, meaning="Their signs: 1 for minus."),
            Field("relative", 1, meaning=relative),
            Field("limit", self.level_bits, meaning=f"Signals clip at ± this; at most {n}."),
            Field("gain", GAIN_BITS, meaning=gain, fraction_bits=self.gain_shift),
            Field("rate", RATE_BITS + 1, meaning="The Euler step.", fraction_bits=RATE_BITS),
            Field("driven", 1, meaning="With 0, z counts as zero in v."),
            _level("bias", "Added to v."),
            Field("clip", 1, meaning="The new x or z saturates at ±1, and not at ±128."),
        )
