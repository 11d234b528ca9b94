"""The points of a sweep."""

import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from ...sim_models.errors import SynloomError
from ..engines.loading import Source, load_experiment
from ..runs.experiment import Experiment
from ..runs.identity import label, resolved, short_hash
from ..support.toml import parse_value

MAX_RUNS = 100_000
DEFAULT_SEEDS = 3


@dataclass(frozen=True)
class Point:
    """One run: its ``values`` of the varied keys, and its experiment or the ``error`` in it."""

    values: dict[str, Any]
    seed: int
    experiment: dict[str, Any] | None
    error: str | None = None

    @property
    def name(self) -> str:
        return short_hash(self.experiment or [self.values, self.seed])

    def __str__(self) -> str:
        values = self.values | {"seed": self.seed}
        return ", ".join(f"{key} = {cell(value)}" for key, value in values.items())


def cell(value: Any) -> Any:
    """A key's value for a table: as it would be typed."""
    if isinstance(value, list | dict | bool):
        return json.dumps(value)
    return value if isinstance(value, int | float) else label(value)


def parse_values(text: str) -> Sequence[Any]:
    """``A,B,C``, where each may be a list in brackets; or a range of integers, ``A..B``."""
    if span := re.fullmatch(r"\s*(-?\d{1,12})\s*\.\.\s*(-?\d{1,12})\s*", text):
        return range(int(span[1]), int(span[2]) + 1)
    if isinstance(values := parse_value(f"[{text}]"), list):
        return values
    return [parse_value(part.strip()) for part in text.split(",") if part.strip()]


def grid_points(
    source: Source,
    vary: Mapping[str, Iterable[Any]],
    seeds: int | None,
    overrides: Mapping[str, Any],
    options: Mapping[str, Any],
) -> list[Point]:
    """Every combination, with the seed changing fastest. A key may be a shared option's name."""
    axes = {key: _axis(key, values) for key, values in vary.items()}
    if key := next((name for name in axes if options.get(name) is not None), None):
        raise SynloomError(f"{key} is both given and varied: leave out --{key}")
    if "seed" in axes and seeds:
        raise SynloomError("--seeds and --vary seed both choose the seeds: leave one out")
    listed = axes.pop("seed", None)
    count = len(listed) if listed else seeds or DEFAULT_SEEDS
    if (runs := count * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise SynloomError(f"this sweep has {runs:,} runs: keep it within {MAX_RUNS:,}")

    def load(values: Mapping[str, Any]) -> Experiment:
        shared = {key: value for key, value in values.items() if key in Experiment.OPTIONS}
        dotted = {key: value for key, value in values.items() if key not in shared}
        # Options are applied last, so a varied key must displace the option that stands for it.
        kept = {o: v for o, v in options.items() if Experiment.OPTIONS.get(o) not in dotted}
        return load_experiment(source, {**overrides, **dotted}, **kept | shared)

    combinations = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
    faults = []
    for values in combinations:
        try:
            first = load(values).seed
            break
        except SynloomError as error:
            faults.append(error)
    else:
        raise faults[0]
    points = []
    for values, seed in itertools.product(combinations, listed or range(first, first + count)):
        try:
            points.append(Point(values, seed, resolved(load(values | {"seed": seed}))))
        except SynloomError as error:
            points.append(Point(values, seed, None, str(error)))
    return points


def _axis(key: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise SynloomError(f"vary {key} over a list of values, not over {values!r}")
    axis = [plain(value) for value in itertools.islice(values, MAX_RUNS + 1)]
    if not axis:
        raise SynloomError(f"{key} is varied over no values: write {key}=A,B,C")
    if len(set(map(cell, axis))) < len(axis):
        raise SynloomError(f"{key} is varied over a value or a name twice: list each once")
    return axis


def plain(value: Any) -> Any:
    """NumPy values, tuples and paths as an experiment file would hold them."""
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
