"""Number formats of the `pulse` engine, which the golden model and the gateware share."""

CODE_BITS = 13
"""A conductance code: 0 is G_min and ``TOP`` is G_max. A pair fills three 9-bit RAM bytes."""
TOP = 2**CODE_BITS - 1

BIN_BITS, QUANTILE_BITS = 6, 4
BINS, QUANTILES = 2**BIN_BITS, 2**QUANTILE_BITS
STEP_BITS = 16
"""A signed table entry. It moves a device by entry × gain / 2**``GAIN_SHIFT`` codes."""
GAIN_SHIFT = 14
GAIN_BITS = 15
DITHER_BITS = 8
"""Random bits added below the point before a step is rounded down, so no fraction is lost."""
SPREAD_SHIFT = 5
"""A device's gain is ``gain`` + (``spread`` × its bell >> 5), saturated."""
STUCK_BITS = 16
"""A device is stuck if the top 16 bits of its own draw are below ``stuck``."""

DEVICE_BELL_BITS, READ_BELL_BITS, END_BELL_BITS = 4, 6, 2
"""A bell is the centred sum of four random fields of this width: nearly normal, within 3.5 σ."""
END_SHIFT = 3
"""A device's own end is the usual one + (that end's spread × a bell >> 3), saturated."""
JITTER_BITS = 11
"""Write noise that does not add up is ``jitter`` × −3, −1, 1 or 3. A code's two lowest bits say
which, so that the next pulse can take it off again."""


def bell_sigma(bits: int) -> float:
    return float(((4**bits - 1) / 3) ** 0.5)


LEVEL_BITS = 8
"""A line's input, and the size of a column's error: 256 stands for 1."""
FULL = 2**LEVEL_BITS - 1

SCORE_BITS, SCORE_POINT = 16, 12
"""A column's signed, saturating output: 4096 stands for 1."""
SHIFT_BITS = 4
NOISE_BITS, NOISE_SHIFT = 15, 8
"""Fixed read noise is (``noise`` × bell + 128) >> 8 score codes."""

VARIANCE_BIN_BITS, VARIANCE_BITS = 5, 12
"""A table gives the variance of a device's reading by the top bits of its code."""
POWER_SHIFT = 6
"""A line's power is (its level² + 32) >> 6, and weighs that variance in a sum."""
POWER_BITS = 2 * LEVEL_BITS - POWER_SHIFT
ROOT_BITS = 6
"""A variance's square root comes from its top six bits, taken from an even place."""
LOUDNESS_BITS, MOST_NOISE_SHIFT = 4, 26
"""A sum's noise is root × bell << min(half that place + ``loudness``, 26) >> 8."""
NOISY_SUM_BITS = 30

WIRE_BITS, WIRE_POINT = 9, 8
"""The share of a line's level that its devices get, on average."""
TRIM_BITS, GAIN_POINT, SCALE_POINT = 17, 10, 12
"""A tile's column has a gain before its ADC, and a scale after it."""

RATE_BITS, RATE_POINT = 16, 12
"""A line or column fires if the top 20 bits of its draw are below its size × its rate."""
CHANCE_BITS = LEVEL_BITS + RATE_POINT

SLOT_BITS = 5
"""A slot's key is ``draw(key, step ^ slot << 27)``."""
REFILL_BITS, REFILL_SHIFT = 10, 20
"""The n-th pulse of a refresh draws at its device's address ^ n << 20."""
PURPOSE_SHIFT = 30
FOR_PULSE, FOR_LINE, FOR_COLUMN, FOR_READ = (purpose << PURPOSE_SHIFT for purpose in range(4))

REFRESH_ABOVE, REFRESH_PARTNER = TOP * 9 // 10, TOP // 16
"""A pair is refreshed once its larger device is above the first and the other above the second."""

REVIVE_SHIFT = 4
"""With ``revive``, a silent hidden unit keeps a sixteenth of an error that would raise it."""

GATED, PLAIN, SIGN = range(3)
"""Values of the ``rule`` setting."""
PUSH_PULL, REFRESH, REFERENCE = range(3)
"""Values of the ``scheme`` setting."""

END, POTENTIATE, DEPRESS, ERASE = range(4)
ACTION_SHIFT = 28
"""A traced event is action << 28 | device address; ``END`` closes a sample."""

DIRECT, MIXED_PRECISION, TIKI_TAKA = range(3)
"""A shape's ``algorithm``."""
ACCUMULATOR_BITS = (0, 7, 11)
"""By algorithm, the signed, saturating digital value beside each weight."""
TURN_BITS, TRANSFER_SHIFT_BITS, CHOP_BITS = 6, 3, 4
FOR_TRANSFER = FOR_READ | 1 << REFILL_SHIFT
"""Sets the draw of a fast device's reading apart from that of its row's backward sum."""
