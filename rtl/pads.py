"""Pins of an engine's own, on a board's Pmods."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


@dataclass(frozen=True)
class Pad:
    name: str
    pmod: int
    pin: int
    is_input: bool = False


def pad_ports(pads: Sequence[Pad]) -> dict[str, wiring.Member]:
    """The outputs as ``pads`` and the inputs as ``sensed``, each the first in the lowest bit."""
    inputs = sum(pad.is_input for pad in pads)
    return {"pads": Out(len(pads) - inputs), "sensed": In(inputs)} if pads else {}
