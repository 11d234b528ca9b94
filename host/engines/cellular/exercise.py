"""The cellular engine on arbitrary instructions and cells."""

from typing import Any

import numpy as np
from numpy.random import Generator

from ....sim_models.cellular.shape import CELL, ONE
from ....sim_models.fixed import Array, Field
from ...runs.session import Session

SIZES = [(1, 1), (1, 13), (13, 1), (2, 2), (3, 4), (4, 5), (7, 11), (5, 32)]


def numbers(random: Generator, field: Field, size: int) -> Array:
    """Mostly within ±1, with the field's ends, ±1 and values of any size among them."""
    values = random.integers(-ONE, ONE + 1, size)
    large = random.integers(field.low, field.high + 1, 3)
    edges = random.choice([field.low, field.high, -ONE, ONE, ONE - 1, -ONE - 1, 0, *large], size)
    return np.where(random.random(size) < 0.2, edges, values)


def frames(session: Session, design: Any, random: Generator, rounds: int) -> int:
    """Gives the number of cells that changed."""
    shape, changed = design.shape, 0
    for turn in range(rounds):
        rows, columns = SIZES[turn % len(SIZES)]
        columns = min(columns, design.build.line)
        settings: dict[str, Any] = {
            field.name: random.integers(field.low, field.high + 1, field.count)
            for field in design.layout.settings
        }
        for name in "weights", "limit":
            settings[name] = np.minimum(settings[name], shape.length)
        settings["op"] = (turn + turn // len(SIZES) + np.arange(design.build.stages)) % 4
        if random.random() < 0.7:
            settings["gain"] >>= 7
            settings["bias"] >>= 9
        elif random.random() < 0.5:
            for name in "weights", "limit":
                settings[name][:] = shape.length
            settings["negative"][:] = random.integers(2)
        session.configure(**settings | {"last_row": rows - 1, "last_column": columns - 1})
        count = rows * columns * int(random.integers(1, 3))
        cells = {field.name: numbers(random, field, count) for field in CELL[:2]}
        cells |= {field.name: random.random(count) < 0.15 for field in CELL[2:]}
        if random.random() < 0.15:
            cells["x"][:] = random.choice([-ONE, ONE])
        changed += int(np.sum(session.process(cells)["x"] != cells["x"]))
    return changed
