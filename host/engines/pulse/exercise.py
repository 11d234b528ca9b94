"""The pulse engines on settings and states that no job would choose."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.random import Generator

from ....sim_models.fixed import Array
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.shape import PulseShape
from ....sim_models.randomness import draw
from ...runs.arbitrary import any_counters, any_samples, any_values
from ...runs.session import Session


def scramble(random: Generator, session: Session, addresses: Any) -> dict[str, Any]:
    session.configure(**{x.name: any_values(random, x, x.count) for x in session.layout.settings})
    gain = random.integers(1 << 15) >> random.integers(6)
    # Often, one device is only just stuck or only just free.
    own = draw(session.settings["device_key"], int(random.choice(addresses))) >> 32 - f.STUCK_BITS
    session.configure(stuck=random.choice([0, 9000, own, own + 1]), gain=gain)
    return any_counters(random, session)


def any_steps(random: Generator) -> Array:
    steps = random.integers(-(1 << 15), 1 << 15, (2, f.BINS, f.QUANTILES)) >> random.integers(7)
    return np.abs(steps) // 2 if random.random() < 0.6 else steps


def kind_of(turn: int) -> tuple[bool, bool, bool]:
    """Whether a round has tiny sums, tiny steps, and devices at their ends."""
    return turn % 6 == 3, turn % 16 == 6, turn % 9 == 0


def fill(session: Session, shape: PulseShape, random: Generator, turn: int) -> None:
    tiny_sums, tiny_steps, at_ends = kind_of(turn)
    codes = random.integers(0, f.TOP + 1, (shape.pairs, 2))
    if tiny_sums:  # So small that their lowest bits reach the scores.
        codes = codes[:, :1] ^ random.integers(8, size=codes.shape)
    session.write("conductances", (codes > 4000 * (turn % 18 > 0)) * f.TOP if at_ends else codes)
    tiny = random.integers(1 << 12, size=(2, f.BINS, f.QUANTILES))
    session.write("steps", tiny if tiny_steps else any_steps(random))


def physics(session: Session, shape: PulseShape, random: Generator, usual: bool) -> None:
    """Fills the tile's optional parts, with ``usual`` values or with any."""
    for region in session.layout.regions[2:]:
        values = any_values(random, region.element, np.prod(region.shape)).reshape(region.shape)
        if usual and region.name == "trims":
            values = random.integers(300, 5000, region.shape)
        session.write(region.name, values)
    if shape.physical:
        session.configure(erase_cap=random.integers(12) if usual else random.integers(300))
    if shape.convolutions:
        session.configure(last_position_slot=random.integers(3))
    if shape.fast:
        session.configure(last_turn=random.integers(4 if usual else 1 << f.TURN_BITS))
    if not usual:
        return
    if shape.algorithm:
        session.configure(threshold=random.integers(600 if shape.fast else 4))
    if shape.fast:
        session.configure(reference=random.integers(3000, 5000), transfer_shift=random.integers(5))
        session.configure(symmetry_offset=random.integers(-999, 999))
        session.configure(reference_spread=random.integers(2000), chop_bits=random.integers(3))
    if shape.fixed_noise:
        session.configure(noise=random.integers(99, size=len(shape.layers)))
    if shape.physical:
        session.configure(loudness=random.integers(8), erased_below=random.integers(4000))
        session.configure(crowded_above=random.integers(7500), partner_above=random.integers(999))
    if shape.ends:
        session.configure(low_end=random.integers(3000), high_end=random.integers(5000, 8192))
        session.configure(low_spread=random.integers(2000), high_spread=random.integers(2000))
        session.configure(jitter=random.integers(2) * random.integers(200))


def network(
    session: Session, design: Any, random: Generator, rounds: int, count: int = 12, run: int = 1
) -> Counter[str]:
    """Gives the events that were counted. Up to ``run`` rounds of a kind share their memories."""
    shape, events, turns = design.shape, Counter[str](), sorted(range(rounds), key=kind_of)
    for place, n in enumerate(turns):
        if place % run == 0 or kind_of(n) != kind_of(turns[place - 1]):
            if place:
                session.state()
            fill(session, shape, random, n)
        events.subtract(scramble(random, session, shape.addresses().ravel()))
        session.configure(
            rule=n // 2 % 3,
            learn=n % 7 != 3,
            revive=random.integers(2),
            last_slot=31 if n == 5 else random.integers(3),
            refill_cap=random.integers(20) if n % 16 != 6 else 2**f.REFILL_BITS - 1,
            adc_mask=(1 << random.integers(16)) - 1,
            adc_limit=(1 << random.integers(12, 16)) - 1,
        )
        if not shape.fast:
            schemes = f.REFRESH, f.PUSH_PULL, f.REFERENCE, f.REFRESH, f.REFRESH
            session.configure(scheme=schemes[n % 5])
        if shape.trace:
            session.configure(trace=n // 8 % 2)
        physics(session, shape, random, usual=n % 3 > 0)
        if n % 3:  # Scores in their working range, so that errors of every size occur.
            depth = len(shape.layers)
            session.configure(shift=random.integers(8, 12, depth), adc_limit=32767, adc_mask=n % 2)
            session.configure(margin=random.integers(9000))
            session.configure(line_rate=[5000] * depth, column_rate=[9000] * depth)
        tiny_sums, tiny_steps, _ = kind_of(n)
        if tiny_sums:
            session.configure(shift=random.integers(3, size=len(shape.layers)), adc_mask=0)
        if tiny_steps:  # A refill then takes hundreds of pulses.
            session.configure(gain=random.integers(30, 200), spread=0)
        session.process(any_samples(random, session.layout, shape.labels, count))
        if shape.algorithm:  # The next round overwrites them.
            session.read("accumulators")
        events.update(session.read_counters())
    session.state()
    return events


def timing(
    session: Session, design: Any, random: Generator, rounds: int, ticks: int = 150
) -> Counter[str]:
    inputs, events = design.shape.inputs, Counter[str]()
    for n in range(rounds):
        density = (0.2, 0.02, 1, 0.01, 0.1, 0)[n % 6]
        events.subtract(scramble(random, session, inputs))
        session.write("steps", any_steps(random))
        session.write("window", random.integers(0, 4, (2, 128)))
        session.write("ages", random.integers(0, 128, inputs))
        session.write("conductances", random.integers(0, f.TOP + 1, inputs))
        spikes = random.random((ticks, inputs)) < density
        session.process({"teach": (random.random(ticks) < density / 4) * 1, "spikes": spikes * 1})
        events.update(session.state().counters)
    return events
