"""Number formats of the `graph` engine. Its readout has those of the `pulse` engine."""

from ..pulse.formats import LEVEL_BITS

INPUT_BITS = 8
SIGNED_LEVEL_BITS = LEVEL_BITS + 1
"""A value between two layers, within ±255. Each tensor has its own unit."""

WEIGHT_BITS, WEIGHT_POINT = 14, 12
"""G+ − G−, signed: 4096 is the devices' range, which errors of programming may exceed."""

MOST_TILE_ROWS = 1024
"""So many products always fit a signed sum of 32 bits."""

TRIM_BITS = 15
"""A gain or a scale, narrow enough that its product with a score fits 32 bits."""
BIAS_BITS = 20
VARIANCE_BITS = 11
"""Of the reading of a column's mean pair. Times a tile's power, it fits 31 bits."""

MOST_DROP = 7
STAGE_BITS = 16
STAGE = ("shift", "loudness", "adc_lacks", "drop", "low", "high")
"""What each layer has loaded: the settings of its readout, the bits that its totals lose on the
way to the next layer, and the ends at which they are then clipped."""
