"""Random values that favour the extremes, for exercising an engine."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ...rtl.layout import Layout
from ...sim_models.fixed import Field
from ...sim_models.model import Records
from .session import Session


def any_values(random: Generator, field: Field, size: Any = None) -> Any:
    """Of any magnitude that the field holds, its ends and zero among them."""
    values = random.integers(field.low, field.high + 1, size)
    values >>= random.integers(field.width, size=size) * (random.random() < 0.5)
    edges = random.choice([field.low, field.high, 0], size)
    return np.where(random.random(size) < 0.1, edges, values)


def any_counters(random: Generator, session: Session) -> dict[str, Any]:
    """Each just short of a carry into one of its bits, but far from its end."""
    counters = session.layout.counters
    below = {c.name: 1 << random.integers(4, c.width) for c in counters}
    totals: dict[str, Any] = {name: top - random.integers(1, 16) for name, top in below.items()}
    session.write_counters(totals)
    return totals


def any_samples(random: Generator, layout: Layout, labels: int, count: int = 12) -> Records:
    """Labelled inputs, sparse or dense, with a blank sample, a full one and a repeat."""
    field = layout.sample.vector
    assert field and field.count
    inputs = random.integers(field.high + 1, size=(count, field.count))
    inputs *= random.random(inputs.shape) < random.choice([0.2, 0.7, 1])
    inputs[1], inputs[2], inputs[4] = 0, field.high, inputs[3]
    return {"label": random.integers(labels, size=count), "inputs": inputs}
