"""For a device: what to train, the ideal to compare with, and what can be removed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..devices.files import DeviceModel

NEVER_MODELLED = ("wire resistance and sneak paths", "endurance", "temperature")


@dataclass(frozen=True)
class Plan:
    """``rules`` holds each rule's keys. Every variant tries ``rates`` as its ``rate_key``.

    ``removals`` is the device without each of its imperfections, by that imperfection's name.
    ``presentations`` sets the default number of epochs, for engines that have them.
    """

    preset: str
    data: str
    rules: Mapping[str, Mapping[str, Any]]
    rate_key: str
    rates: tuple[float, ...]
    presentations: int | None
    ideal: DeviceModel
    removals: Mapping[str, DeviceModel]
    not_modelled: tuple[str, ...]
