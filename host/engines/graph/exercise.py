"""The engine on weights and settings that no network would bring."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from ....sim_models.fixed import Array
from ....sim_models.graph import formats as g
from ....sim_models.graph.shape import GraphShape
from ...runs.arbitrary import any_counters, any_samples, any_values
from ...runs.session import Session


def _lively(shape: GraphShape, random: Generator, tiny: bool) -> dict[str, Array]:
    """Regions under which most values stay clear of zero and of the ends, through every layer.

    With ``tiny`` weights, even a sum's lowest bit reaches the scores.
    """
    stages = np.zeros((len(shape.layers), len(g.STAGE)), int)
    reach = 1 if tiny else 1 << (g.WEIGHT_BITS - 1)
    for stage, layer, extent in zip(stages, shape.layers, shape.extents, strict=True):
        terms = layer.window.taps if layer.kind == "mean" else math.sqrt(extent.rows) * reach / 2
        drop = 0 if layer.pools or tiny else random.integers(2, g.MOST_DROP + 1)
        shift = np.clip(round(math.log2(max(terms, 1))) - drop, 0, 15)
        low, lacks = random.choice([-900, -90, 0]), random.integers(drop + 2)
        stage[:] = (
            shift,
            random.integers(1 if tiny else 12),
            lacks,
            drop,
            low,
            random.choice([900, 170]),
        )
    stages[-1, -2:] = -32768, 32767
    trims = random.integers([700, 3000], [1400, 5000], (shape.readouts, 2))
    weights = random.integers(-reach, reach + tiny, shape.weights)
    biases = random.integers(-30, 60, shape.readouts)
    quiet = {"variances": random.integers(2, size=shape.readouts)} if tiny else {}
    return quiet | {"weights": weights, "stages": stages, "trims": trims, "biases": biases}


def network(session: Session, design: Any, random: Generator, rounds: int, count: int = 5) -> None:
    """Every third round has any values at all in one of the regions."""
    regions = session.layout.regions
    for turn in range(rounds):
        session.configure(key=random.integers(1 << 32))
        any_counters(random, session)
        values = _lively(design.shape, random, tiny=turn % 3 == 1)
        if turn % 3 == 2:
            values.pop(regions[turn // 3 % len(regions)].name, None)
        for region in regions:
            wild = any_values(random, region.element, region.shape)
            session.write(region.name, values.get(region.name, wild))
        session.process(any_samples(random, session.layout, design.shape.labels, count))
    session.state()
