"""The built-in programs, and reading a user's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ....sim_models.errors import SynloomError
from ...support.sections import explain, suggestion
from ...support.toml import read_toml
from .noise import RARE, Impulses
from .program import Program

ProgramSource = str | PathLike[str] | Mapping[str, Any] | Program
"""A built-in program's name, a TOML file, the same as a dict, or a program already read."""

SATURATED = 0.01
HEAVY, DENSE = 0.07, 0.25


@dataclass(frozen=True)
class Conditions:
    """What a built-in program adapts to: N, and the noise, on a scale from 0 to 1."""

    length: int = 255
    sigma: float = 0.1
    roughness: float = 0.05
    impulses: Impulses = field(default_factory=Impulses)


def _program(*templates: dict[str, Any], **keys: Any) -> Program:
    return Program.model_validate({"template": templates, **keys})


def threshold(length: int) -> dict[str, Any]:
    """To black or white at mid-grey. The bias decides for an even code's middle level."""
    return {"A": 24, "I": round(1.5 / length, 4), "h": 1, "steps": 3, "bistable": True}


def _refill(
    slope: float, votes: float, steps: int, diagonals: float = 1, edge: float = 0.4
) -> list[dict[str, Any]]:
    """Flag what differs from ``votes`` neighbours, guess it, and relax it onto a thin plate."""
    return [
        {"flag": True, "A": [0, round(1 / votes, 4), round(diagonals / votes, 4)], "slope": slope},
        {"A": [0, 1 / 8, 1 / 8], "h": 1, "steps": 1},
        {"A": [0, edge, round(1 / 4 - edge, 4)], "h": 0.5, "steps": steps},
    ]


def impulse(conditions: Conditions) -> Program:
    found = conditions.impulses
    if found.bands is None:
        return _program(*_refill(6, 2.95, steps=3, diagonals=0) * 3)
    if found.density < RARE:
        templates = _refill(2, 7, steps=8)
    elif found.density > DENSE:
        templates = _refill(8, 1.5, steps=28)
    elif found.saturated > SATURATED:
        # Lone impulses go first. That leaves those in clusters alone, but not true black or white.
        rounds = (2.8, 5.07, 3, 0.86), (20, 5.67, 3, 1.21), (1.9, 3.53, 8, 0.96)
        templates = []
        for slope, votes, steps, diagonals in rounds:
            templates += _refill(slope, votes, steps, diagonals, edge=0.48)
    else:
        templates = _refill(8, 2.5, steps=8)
    return _program(*templates, bands=[[2 * end - 1 for end in band] for band in found.bands])


def gaussian(conditions: Conditions) -> Program:
    """Total-variation flow, weaker where the picture has more detail than noise."""
    sigma, length = conditions.sigma, conditions.length
    strength = 0.82 * sigma * (sigma / max(conditions.roughness, sigma / 3, 1e-6)) ** 0.6
    if strength < 2e-4:
        return _program({"B": 1, "h": 1, "steps": 1})
    slope = length / min(max(round(length * sigma / 3.2), 2), length)
    h = min(0.3, 1.7 / (1 + 8 * strength * slope))
    feedback = [0, round(strength, 5), round(0.4 * strength, 5)]
    return _program({"A": feedback, "B": 1, "slope": slope, "h": round(h, 4), "steps": 20})


def binary(conditions: Conditions) -> Program:
    """Grow strokes along their length, then even them out; more of both in heavier noise."""
    if conditions.impulses.density < HEAVY:
        strokes = {
            "A": [-0.273, 0.523, -0.266],
            "B": [0.776, -0.035, 0.097],
            "I": 0.037,
            "steps": 11,
        }
        even = {"A": [-1.38, -0.263, 0.1], "B": [1.218, 0.104, 0.037], "I": -0.087, "steps": 4}
    else:
        strokes = {
            "A": [0.012, 0.616, -0.147],
            "B": [0.712, -0.003, 0.103],
            "I": -0.032,
            "steps": 7,
        }
        even = {"A": [1, -0.112, -0.05], "I": 0.03, "h": 1, "steps": 1}
    return _program(strokes | {"bistable": True}, even, threshold(conditions.length))


def smooth(conditions: Conditions) -> Program:
    return _program({"A": [0, 5 / 16, -1 / 8], "B": [3 / 32, 1 / 64, 3 / 128], "steps": 8})


def edge(conditions: Conditions) -> Program:
    contrast = {"B": [8, -1, -1], "I": -0.5, "h": 1, "steps": 1}
    return _program(contrast, threshold(conditions.length))


def _logic(control: list[int], bias: int) -> Callable[[Conditions], Program]:
    """One step on black and white, with sums that land well beyond ±1."""

    def build(conditions: Conditions) -> Program:
        rule = {"B": [2 * b for b in control], "I": 2 * bias, "h": 1, "steps": 1}
        return _program(threshold(conditions.length), rule)

    return build


def hole_fill(conditions: Conditions) -> Program:
    """All starts white, and black flows in from the border wherever the picture is black."""
    flood = {"A": [0, 2, 0], "B": 8, "I": 2, "start": 1, "h": 1, "bistable": True}
    until_still = {"settle": True, "steps": 1_000_000}
    return _program(threshold(conditions.length), flood | until_still, border=-1)


PROGRAMS: dict[str, Callable[[Conditions], Program]] = {
    "impulse": impulse,
    "gaussian": gaussian,
    "binary": binary,
    "smooth": smooth,
    "edge": edge,
    "corner": _logic([4, -1, -1], -5),
    "dilate": _logic([1, 1, 1], 8),
    "erode": _logic([1, 1, 1], -8),
    "hole-fill": hole_fill,
}


def load_program(source: ProgramSource, conditions: Conditions) -> Program:
    if isinstance(source, Program):
        return source
    if isinstance(source, str) and source in PROGRAMS:
        return PROGRAMS[source](conditions)
    raw = dict(source) if isinstance(source, Mapping) else _read(Path(source))
    try:
        return Program.model_validate(raw)
    except ValidationError as error:
        raise SynloomError(f"{program_name(source)}: {_fault(error)}") from None


def program_name(source: ProgramSource) -> str:
    return "the program" if isinstance(source, Mapping | Program) else str(source)


def _fault(error: ValidationError) -> str:
    """As ``explain``, but counting templates from 1, as every other message does."""
    return re.sub(
        r"template\.(\d+)(\.?)",
        lambda found: f"template {int(found[1]) + 1}" + ("'s " if found[2] else ""),
        explain(Program, error),
    )


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise SynloomError(f"there is no program or file {path}: {suggestion(str(path), PROGRAMS)}")
    return read_toml(path, "give a program, as `synloom template show smooth` prints")
