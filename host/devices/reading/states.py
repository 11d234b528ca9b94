"""Measurements of an on and an off state, and the state that each read was meant to have."""

from dataclasses import dataclass

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ..options import FitOptions
from .ramps import given_directions
from .series import Series, runs
from .units import direction, mentions, state


@dataclass(frozen=True)
class States:
    """``wanted`` is +1 after a set and −1 after a reset; None where nothing says which it was."""

    values: Array
    wanted: Array | None


def named_states(found: list[Series]) -> list[int] | None:
    """From the names of the columns, or else of the files, if they name both states."""
    for names in [s.name for s in found], [s.file for s in found], [s.titles for s in found]:
        if set(signs := [state(name) for name in names]) == {1, -1}:
            return signs
    return None


def is_two_state(found: list[Series]) -> bool:
    """Names or marks say so; or, where the file states nothing, the reads leave no doubt."""
    if named_states(found) or all(series.marks == "state" for series in found):
        return True
    if all(series.signs is not None for series in found):
        signs = np.concatenate([s.signs[s.signs != 0] for s in found if s.signs is not None])
        return len(runs(signs)) > 0.9 * len(signs) > 2
    values = np.concatenate([series.values for series in found])
    if len(values) < 8 or values.min() <= 0 or not np.ptp(values):
        return False
    if len(found) == 2 and all(series.axis == "cycle" for series in found):
        names = [direction(series.name) or direction(series.file) for series in found]
        if sorted(names) == [-1, 1] and all(
            mentions(f"{s.name} {s.file}", "(re)?set") for s in found
        ):
            return True
    logs = np.log(values)
    high = logs > threshold(logs)
    if logs[high].mean() - logs[~high].mean() < 3 * (logs[high].std() + logs[~high].std()):
        return False
    if len(found) == 1:
        return _alternation(high) is not None
    # Ramps that lie apart also make two clusters, but each moves within its own.
    steady = all(_steady(np.log(series.values)) for series in found)
    sides = [np.mean(np.log(series.values) > threshold(logs)) for series in found]
    return bool(steady and min(sides) < 0.3 and max(sides) > 0.7 and not found[0].pulsed)


def _steady(logs: Array) -> bool:
    return bool(np.mean(np.diff(logs) ** 2) > 0.6 * np.var(logs) or not np.ptp(logs))


def _alternation(high: Array) -> Array | None:
    """Set and reset in turn, if the reads keep to that far better than chance would."""
    turns = np.arange(len(high)) % 2 == 0
    for wanted in turns, ~turns:
        kept = np.mean(wanted == high)
        if kept == 1 or kept > max(0.8, 0.5 + 2 / np.sqrt(len(high))):
            return np.where(wanted, 1, -1)
    return None


def read_states(found: list[Series], options: FitOptions) -> States:
    for series in found:
        if (unphysical := series.values <= 0).any():
            read = int(unphysical.argmax())
            raise SynloomError(f"{series.line(read)}: the read is not above 0: remove the row")
    values = np.concatenate([series.values for series in found])
    if not np.ptp(values):
        raise SynloomError(f"{found[0].place} is constant: give reads of both states")
    middle = np.exp(threshold(np.log(values)))
    named = given_directions(found, options) or named_states(found)
    named = named or [direction(series.name) or direction(series.file) for series in found]
    if set(named) != {1, -1} and len(found) > 1:
        named = [1 if np.median(series.values[:5]) > middle else -1 for series in found]
    if all(series.signs is not None for series in found):
        wanted = np.concatenate([series.signs for series in found if series.signs is not None])
        if not found[0].marks and wanted @ (values - values.mean()) < 0:
            wanted = -wanted
        if found[0].marks != "state" and 3 * len(runs(wanted)) < len(wanted):
            return States(values, None)  # a train of pulses is one write, whenever it acts
    elif set(named) == {1, -1}:
        wanted = np.repeat(named, [len(series.values) for series in found])
    else:
        return States(values, _alternation(values > middle))
    return States(values, wanted if wanted.min() < 0 < wanted.max() else None)


def threshold(logs: Array) -> float:
    """The boundary of two clusters, by Lloyd's iteration."""
    middle = float(logs.mean())
    for _ in range(10):
        middle = float(logs[logs > middle].mean() + logs[logs <= middle].mean()) / 2
    return middle
