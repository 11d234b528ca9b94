"""Write-and-verify, on the `pulse` engine's table device."""

from ..compiling import compiled
from ..fixed import Array
from ..pulse import formats as f
from ..pulse.table import Ends, is_stuck, pulsed_between
from ..pulse.tile import power_of, read_noise, variance_of
from ..randomness import draw


@compiled()
def write_and_verify(
    pairs: Array,
    addresses: Array,
    weights: Array,
    tolerance: int,
    most: int,
    can_depress: bool,
    steps: Array,
    ends: Ends,
    variances: Array,
    loudness: int,
    key: int,
    device_key: int,
    gain: int,
    spread: int,
    stuck: int,
) -> tuple[int, int]:
    """Pulse one device of each pair until a noisy read of the pair finds its weight, or until it
    has had the ``most`` pulses. Gives the pulses, and the pairs that were given up."""
    pulses = missed = 0
    for number in range(len(pairs)):
        pair, side = pairs[number], int(weights[number] < 0)
        own, own_key = draw(device_key, addresses[number, side]), draw(key, number)
        for count in range(most + 1):
            chance = draw(own_key, count)
            noise = read_noise(variance_of(pair, variances) * power_of(f.FULL), chance, loudness)
            short = abs(weights[number]) - (pair[side] - pair[1 - side] + (noise >> f.LEVEL_BITS))
            if abs(short) <= tolerance:
                break
            if count == most or not (short > 0 or can_depress):
                missed += 1
                break
            pulses += 1
            if not is_stuck(own, stuck):
                action = f.POTENTIATE if short > 0 else f.DEPRESS
                code = int(pair[side])
                pair[side] = pulsed_between(steps, code, action, chance, own, gain, spread, ends)
    return pulses, missed
