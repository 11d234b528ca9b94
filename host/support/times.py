"""Times since programming, as people write them."""

import re
from typing import Any

SECONDS = {"y": 365 * 86_400, "d": 86_400, "h": 3600, "min": 60, "s": 1}
NAMES = {"year": "y", "yr": "y", "day": "d", "hour": "h", "hr": "h", "minute": "min", "min": "min"}
NAMES |= {"second": "s", "sec": "s"}
MOST_TIMES, LONGEST = 64, 1000 * SECONDS["y"]


def as_times(value: Any) -> tuple[float, ...]:
    """Seconds in rising order, from a number, text such as ``1s,1d,1y``, or a list of either."""
    items = value.split(",") if isinstance(value, str) else value
    times = sorted({_seconds(item) for item in (items if hasattr(items, "__iter__") else [items])})
    if len(times) > MOST_TIMES or (times and times[-1] > LONGEST):
        raise ValueError(f"give at most {MOST_TIMES} times, of up to 1000y")
    return tuple(times)


def _seconds(item: Any) -> float:
    found = re.fullmatch(r"(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+) ?([a-z]*)", str(item).strip().lower())
    unit = found and NAMES.get(found[2].removesuffix("s"), found[2] or "s")
    if not found or unit not in SECONDS:
        raise ValueError(f"{item} is no time: use s, min, h, d or y, as in 1s,1d,1y")
    return float(found[1]) * SECONDS[unit]


def time_name(seconds: float) -> str:
    unit = next((unit for unit, size in SECONDS.items() if seconds >= size), "s")
    return f"{seconds / SECONDS[unit]:.4g} {unit}"
