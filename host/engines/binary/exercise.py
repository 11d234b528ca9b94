"""Both binary rules on arbitrary cells, settings and samples."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ....driver.packing import take
from ....sim_models.binary.faults import Faults, stick
from ....sim_models.binary.noise import SIGMAS
from ....sim_models.binary.shape import (
    CONTRAST_BITS,
    RATE_BITS,
    ROW_ADDRESS,
    ROW_BITS,
    SHARE_BITS,
    NetworkShape,
)
from ....sim_models.randomness import draw
from ...runs.arbitrary import any_counters, any_samples, any_values
from ...runs.session import Session


def any_share(random: Generator, bits: int) -> int:
    return int(random.choice([0, 1, *random.random(6)]) * 2**bits)


def edge_key(random: Generator, net: NetworkShape, label: int, step: int, below: int) -> int:
    """A key whose sample at ``step`` draws the row just above its bucket or, with ``below`` = 1,
    just under it. By chance that happens once in hundreds of samples."""
    keys = random.integers(2**32, size=16 * net.rows)
    chance = draw(draw(keys, step), ROW_ADDRESS + 1) % 2**ROW_BITS
    rows = chance * (net.rows - net.bucket) >> ROW_BITS
    return int(keys[np.abs(rows + below - label * net.bucket).argmin()])


def scramble(random: Generator, session: Session, shape: Any, turn: int) -> None:
    """Every setting, counter and cell; the shares of faults reach from none to all."""
    session.configure(**{x.name: any_values(random, x, x.count) for x in session.layout.settings})
    session.configure(rate=any_share(random, RATE_BITS))
    if shape.faults:
        session.configure(**{name: any_share(random, SHARE_BITS) for name in ("stuck", "failed")})
        stuck_on = random.integers(session.settings["stuck"] + 1)
        session.configure(stuck_on=stuck_on, contrast=any_share(random, CONTRAST_BITS))
    if shape.noisy:  # From none, by way of a few cells' worth, to enough to saturate.
        session.configure(**{name: session.settings[name] >> random.integers(8) for name in SIGMAS})
    any_counters(random, session)
    for region in session.layout.regions:
        if region.name != "cursors":
            share = random.choice([0, 1, 0.1, 0.9]) if turn % 3 == 2 else 0.5
            session.write(region.name, random.random(region.shape) < share)


def paper(session: Session, design: Any, random: Generator, rounds: int, count: int = 12) -> None:
    shape = design.shape
    for turn in range(rounds):
        scramble(random, session, shape, turn)
        if turn % 5 == 4:  # The largest sums of either sign.
            for region in session.layout.regions:
                plane = np.arange(shape.planes)[:, None, None]
                session.write(region.name, np.broadcast_to(plane == turn % 2, region.shape))
        session.configure(rate=session.settings["rate"] >> random.integers(shape.input_bits))
        session.configure(raw_scores=turn % 4 == 1)
        for train in 0, *random.integers(len(shape.buckets) + 1, size=2), 0:
            session.configure(train=train)
            session.process(any_samples(random, session.layout, shape.labels, count))
        for number, net in enumerate(shape.networks, 1):
            for below in 0, 1:
                sample = take(any_samples(random, session.layout, shape.labels), slice(2, 3))
                sample["label"][0] = label = below + random.integers(shape.labels - 1)
                key = edge_key(random, net, label, session.read_counters()["step"], below)
                session.configure(train=number, write_key=key, rate=1 << RATE_BITS)
                session.process(sample)
        session.state()


def windowed(
    session: Session, design: Any, random: Generator, rounds: int, count: int = 12
) -> None:
    shape = design.shape
    for turn in range(rounds):
        scramble(random, session, shape, turn)
        if turn % 5 == 4:  # The largest scores of either sign.
            sign = random.integers(2, size=(shape.labels, 1, 1))
            votes = session.layout.region("votes")
            session.write("votes", np.broadcast_to(np.arange(2) == sign, votes.shape))
        filled = random.integers(shape.rows + 1, size=shape.windows) * (turn % 2)
        session.write("cursors", np.stack(np.divmod(filled, shape.banks), axis=1))
        # A row that is still free has never been written, so only its stuck cells can be on.
        fresh = np.zeros(session.layout.region("templates").shape, np.uint8)
        stick(fresh.reshape(shape.lines, -1, 1), Faults.of(session.settings, 0))
        turns = np.arange(shape.rows).reshape(shape.slots, shape.banks).T
        taken = (turns < filled[:, None, None])[..., None]
        session.write("templates", np.where(taken, session.read("templates"), fresh))
        for recruit, train in (0, 0), (1, turn % 2), (0, 1), (0, 0):
            session.configure(recruit=recruit, train=train)
            session.process(any_samples(random, session.layout, shape.labels, count))
        session.state()
