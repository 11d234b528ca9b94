"""Dates and times of day, as a logger writes them beside its reads."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from ....sim_models.fixed import Array

STAMP = re.compile(r"(.*?)(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)


def is_stamp(cell: str) -> bool:
    return bool(STAMP.match(cell) or re.fullmatch(r"\d{1,4}([-./]\d{1,4}){2}", cell.strip()))


def seconds_of(cells: Sequence[str]) -> Array | None:
    """From the earliest. None if that takes a guess, as 01/02/2024 beside 02/02/2024 does."""
    with suppress(ValueError):
        moments = [datetime.fromisoformat(cell.strip().replace("/", "-").upper()) for cell in cells]
        seconds = np.array([m.replace(tzinfo=m.tzinfo or UTC).timestamp() for m in moments])
        return np.asarray(seconds - seconds.min())
    found = [match for cell in cells if (match := STAMP.fullmatch(cell.strip()))]
    if len(found) < len(cells) or len({match[1] for match in found}) > 1:
        return None
    seconds = np.array([_time_of_day(*match.groups()[1:]) for match in found])
    seconds = np.unwrap(seconds, period=86400) if seconds.max() < 86400 else seconds
    return np.asarray(seconds - seconds.min())


def _time_of_day(hours: str, minutes: str, seconds: str | None, half: str | None) -> float:
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    return 3600.0 * hour + 60 * int(minutes) + float((seconds or "0").replace(",", "."))
