"""The pulse engines on settings and states that no job would choose."""

from collections import Counter

import numpy as np

from synloom.sim_models.pulse import formats as f
from synloom.sim_models.randomness import draw

from .values import any_counters, any_samples, any_values


def scramble(random, session, addresses):
    session.configure(**{x.name: any_values(random, x, x.count) for x in session.layout.settings})
    gain = random.integers(1 << 15) >> random.integers(6)
    # Often, one device is only just stuck or only just free.
    own = draw(session.settings["device_key"], int(random.choice(addresses))) >> 32 - f.STUCK_BITS
    session.configure(stuck=random.choice([0, 9000, own, own + 1]), gain=gain)
    steps = random.integers(-(1 << 15), 1 << 15, (2, f.BINS, f.QUANTILES)) >> random.integers(7)
    session.write("steps", np.abs(steps) // 2 if random.random() < 0.6 else steps)
    return any_counters(random, session)


def physics(session, shape, random, usual):
    """Fills the tile's optional parts, with ``usual`` values or with any."""
    for region in session.layout.regions[2:]:
        values = any_values(random, region.element, np.prod(region.shape)).reshape(region.shape)
        if usual and region.name == "trims":
            values = random.integers(300, 5000, region.shape)
        session.write(region.name, values)
    if shape.physical:
        session.configure(erase_cap=random.integers(12) if usual else random.integers(300))
    if not usual:
        return
    if shape.fixed_noise:
        session.configure(noise=random.integers(99, size=len(shape.layers)))
    if shape.physical:
        session.configure(loudness=random.integers(8), erased_below=random.integers(4000))
        session.configure(crowded_above=random.integers(7500), partner_above=random.integers(999))
    if shape.ends:
        session.configure(low_end=random.integers(3000), high_end=random.integers(5000, 8192))
        session.configure(low_spread=random.integers(2000), high_spread=random.integers(2000))
        session.configure(jitter=random.integers(2) * random.integers(200))


def network(session, design, random, rounds):
    """Gives the events that were counted."""
    shape, events = design.shape, Counter()
    for n in range(rounds):
        events.subtract(scramble(random, session, shape.addresses().ravel()))
        session.configure(
            rule=n // 2 % 3,
            scheme=(f.REFRESH, f.PUSH_PULL, f.REFERENCE, f.REFRESH, f.REFRESH)[n % 5],
            learn=n % 7 != 3,
            revive=random.integers(2),
            last_slot=31 if n == 5 else random.integers(3),
            refill_cap=random.integers(20) if n % 16 != 6 else 2**f.REFILL_BITS - 1,
            adc_mask=(1 << random.integers(16)) - 1,
            adc_limit=(1 << random.integers(12, 16)) - 1,
        )
        if shape.trace:
            session.configure(trace=n // 8 % 2)
        physics(session, shape, random, usual=n % 3 > 0)
        if n % 3:  # Scores in their working range, so that errors of every size occur.
            depth = len(shape.layers)
            session.configure(shift=random.integers(8, 12, depth), adc_limit=32767, adc_mask=n % 2)
            session.configure(margin=random.integers(9000))
            session.configure(line_rate=[5000] * depth, column_rate=[9000] * depth)
        codes = random.integers(0, f.TOP + 1, (shape.pairs, 2))
        if n % 6 == 3:  # Sums so small that their lowest bits reach the scores.
            codes = codes[:, :1] ^ random.integers(8, size=codes.shape)
            session.configure(shift=random.integers(3, size=len(shape.layers)), adc_mask=0)
        if n % 16 == 6:  # Steps so small that a refill takes hundreds of pulses.
            session.write("steps", random.integers(1 << 12, size=(2, f.BINS, f.QUANTILES)))
            session.configure(gain=random.integers(30, 200), spread=0)
        session.write("conductances", codes if n % 9 else (codes > 4000 * (n % 18 > 0)) * f.TOP)
        session.process(any_samples(random, session.layout, shape.labels))
        events.update(session.state().counters)
    return events


def timing(session, design, random, rounds):
    inputs, events = design.shape.inputs, Counter()
    for n in range(rounds):
        density = (0.2, 0.02, 1, 0.01, 0.1, 0)[n % 6]
        events.subtract(scramble(random, session, inputs))
        session.write("window", random.integers(0, 4, (2, 128)))
        session.write("ages", random.integers(0, 128, inputs))
        session.write("conductances", random.integers(0, f.TOP + 1, inputs))
        spikes = random.random((150, inputs)) < density
        session.process({"teach": (random.random(150) < density / 4) * 1, "spikes": spikes * 1})
        events.update(session.state().counters)
    return events
