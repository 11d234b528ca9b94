"""The perturb engine on arbitrary tables, patterns, settings and state, through every mode."""

from collections.abc import Iterable
from typing import Any

from numpy.random import Generator

from ....sim_models.fixed import Field
from ....sim_models.perturb.shape import Kind, Mode, NodeMode, PerturbShape
from ...runs.arbitrary import any_counters, any_values
from ...runs.session import Session


def any_settings(random: Generator, shape: PerturbShape, fields: Iterable[Field]) -> dict[str, int]:
    """With the levels in their order, and a variation whose offsets fit their field."""
    low, start, high = sorted(random.integers(shape.levels, size=3))
    settings = {field.name: any_values(random, field) for field in fields} | {
        "low": low,
        "high": high,
        "start_low": start,
        "start_span": random.integers(high - start + 1),
        "restart": random.integers(3),
        "variation": random.integers(13 * shape.levels // 4),
    }
    return {name: int(value) for name, value in settings.items()}


def every_mode(
    session: Session,
    design: Any,
    random: Generator,
    rounds: int,
    trials: int = 3,
    loops: int = 3,
    rows: int | None = None,
) -> set[int]:
    """Trains on at most ``rows`` patterns, and gives the ways in which trials ended."""
    shape, layout, ends = design.shape, design.layout, set()
    for turn in range(rounds):
        settings = any_settings(random, shape, layout.settings) | {
            "last_row": random.integers(min(rows or shape.rows, shape.rows)),
            "loops": random.integers(loops + 1) if turn else loops,
            "goal": random.integers(1 << 20) if turn else 0,
            "trace": 2 - turn % 3,
        }
        for region in layout.regions:
            values = any_values(random, region.element, region.shape)
            if region.name == "table" and turn % 4 < 3:
                values.sort(axis=1)
            session.write(region.name, values)
        for mode in Mode.CLASSIFY, Mode.RESUME, Mode.TRIAL, Mode.KEEP, Mode.CLASSIFY:
            count = trials if mode == Mode.TRIAL else 3 if mode == Mode.CLASSIFY else 1
            session.configure(**settings | {"mode": mode})
            fields = layout.sample.fields
            samples = {f.name: any_values(random, f, (count, f.count or 1)) for f in fields}
            results = session.process(samples | {"key": samples["key"][:, 0]})
            ends |= set(results["flags"][results["kind"] == Kind.REPORT])
            if mode in (Mode.RESUME, Mode.KEEP):
                session.state()
    return ends


def node_rule(
    session: Session, design: Any, random: Generator, rounds: int, count: int = 5
) -> None:
    """Half of the rounds have weights small enough for the neurons to stay off their rails."""
    shape, layout = design.shape, design.layout
    for turn in range(rounds):
        settings = {field.name: int(any_values(random, field)) for field in layout.settings}
        settings["span"] = int(random.integers(shape.levels - settings["low"]))
        settings["threshold"] >>= int(random.integers(shape.level_bits + 1))
        settings["goal"] >>= 12 * (turn % 3)
        any_counters(random, session)
        for region in layout.regions:
            values = any_values(random, region.element, region.shape)
            if region.name in ("table", "conductances") and turn % 2:
                values >>= 4
            session.write(region.name, values)
        for mode in NodeMode.TRAIN, NodeMode.PLACE, NodeMode.TRAIN, NodeMode.CLASSIFY:
            session.configure(**settings | {"mode": mode})
            size = 1 if mode == NodeMode.PLACE else count
            inputs = any_values(random, layout.sample.vector, (size, shape.inputs))
            session.process({"label": random.integers(shape.outputs, size=size), "inputs": inputs})
            session.state()
