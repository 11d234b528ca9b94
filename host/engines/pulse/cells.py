"""A device's physics as the tile's codes, tables and settings."""

import math
from typing import Any

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array, to_fixed
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.table import Ends, is_stuck, jittered, own_ends
from ....sim_models.randomness import draw, stream_key

MOST_HEADROOM_BITS = 3
REACH = 3.2
"""The σ of each end that the codes leave room for."""
ERASED, PARTNER, CROWDED = 1 / 32, 1 / 16, 0.9
"""A refresh's thresholds, as shares of the range."""
ERASE_PATIENCE = 2
"""An erase gives up after this × the pulses that should cross the range."""


def variance_codes(sigmas: Array, bits: int) -> tuple[Array, int]:
    """Read noise of so many codes as variances of ``bits``, and their ``loudness``."""
    roots, most = sigmas * 2**f.NOISE_SHIFT / f.bell_sigma(f.DEVICE_BELL_BITS), 2**bits - 1
    # At the loudest a reading's σ is nine times the range, where nothing is learnt anyway.
    loudness = min(math.ceil(math.log2(max(roots.max() / most**0.5, 1))), 2**f.LOUDNESS_BITS - 1)
    return to_fixed(np.minimum(np.square(roots / 2**loudness), most), 0), loudness


class Cells:
    """The usual device's range takes up a share ``span`` of the codes, from ``bottom`` up.

    That is all of them, unless devices differ in their ends or have passing write noise, for
    which there must be room on either side.
    """

    def __init__(self, device: PulseDevice, seed: int) -> None:
        self.device, self.seed = device, seed
        self.low_sigma = device.g_min_variation_share * device.off_share
        self.high_sigma = device.g_max_variation_share * (1 + device.off_share)
        passing = device.apparent_write_noise_share
        below, above = (REACH * s + 1.5 * passing for s in (self.low_sigma, self.high_sigma))
        self.headroom_bits = math.ceil(math.log2(1 + below + above))
        if self.headroom_bits > MOST_HEADROOM_BITS:
            raise SynloomError(
                f"the ends of {device.name} vary by more than its whole range, so its devices "
                "share no state: lower device.g_min_variation_share and g_max_variation_share"
            )
        self.span = 2.0**-self.headroom_bits
        spare = (1 / self.span - 1 - below - above) / 2
        self.bottom = int((below + spare) * self.span * f.TOP)
        spreads = np.array([self.low_sigma, self.high_sigma]) / f.bell_sigma(f.END_BELL_BITS)
        low, high = to_fixed(spreads * self.span * f.TOP, f.END_SHIFT).tolist()
        jitter = round(passing * self.span * f.TOP / math.sqrt(5))
        self.ends = Ends(self.code(0), self.code(1), low, high, jitter)
        self.steps, self.settings = device.quantised(seed, self.span)

    def code(self, share: float) -> int:
        """Of a level in the usual device's range."""
        return min(self.bottom + int(share * self.span * f.TOP), f.TOP)

    def conductance(self, codes: Array) -> Array:
        """In units of G_max − G_min, with the off current."""
        shares = (codes.astype(float) - self.bottom) / (self.span * f.TOP)
        return np.maximum(self.device.off_share + shares, 0)

    def variances(self) -> tuple[Array, int]:
        """The table of read noise, and its ``loudness``."""
        middles = np.arange(1 << f.VARIANCE_BIN_BITS) + 0.5
        middles[0] = 0.25  # Most devices in the lowest bin lie erased at its bottom.
        g = self.conductance(middles * (f.TOP + 1) / len(middles))
        return variance_codes(self.read_sigma(g) * self.span * f.TOP, f.VARIANCE_BITS)

    def read_sigma(self, g: Array) -> Array:
        """Of a reading of such a ``conductance``, as a share of the range."""
        return np.maximum(self.device.read_noise_share, self.device.read_noise_floor_share * g)

    def refresh_settings(self) -> dict[str, Any]:
        """The controller knows no device's own ends, so it keeps 2 σ clear of them."""
        device = self.device
        return {
            "slow_erase": not (device.one_pulse_reset or device.potentiation_only),
            "erase_cap": min(max(ERASE_PATIENCE * device.pulses_down, 1), 2**f.REFILL_BITS) - 1,
            "erased_below": self.code(ERASED + 2 * self.low_sigma),
            "partner_above": self.code(PARTNER + 2 * self.low_sigma),
            "crowded_above": self.code(max(CROWDED - 2 * self.high_sigma, 0.5)),
        }

    def stuck(self, addresses: Array) -> Array:
        own = draw(self.settings["device_key"], addresses)
        return np.asarray(is_stuck(own, self.settings["stuck"]))

    def at(self, shares: Array | float, addresses: Array) -> Array:
        """The codes of a level in each device's own range."""
        low, high = own_ends(draw(self.settings["device_key"], addresses), self.ends)
        return np.asarray(low + to_fixed(shares * (high - low), 0))

    def initial(self, shares: Array, addresses: Array) -> Array:
        """With the stuck devices at their ends."""
        whole = self.device.initial_codes(shares, addresses, self.seed)
        chance = draw(stream_key(self.seed, "first pulse"), addresses)
        return np.asarray(jittered(self.at(whole / f.TOP, addresses), chance, self.ends.jitter))
