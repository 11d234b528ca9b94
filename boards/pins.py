"""The pins that a bitstream takes from its platform."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from amaranth.build import Attrs, Resource
from amaranth.build import Pins as Named
from amaranth.build.res import ResourceError
from amaranth.lib import io
from amaranth_boards.resources import UARTResource

from ..sim_models.errors import SynloomError
from .clocks import crystal
from .fitting import Fitting


@dataclass(frozen=True)
class Pins:
    """``leds`` has three, two, one or none; ``sdram`` is None with any other store.

    ``pads`` has one for each of the design's.
    """

    clock: Any
    uart: Any
    leds: list[Any]
    pulled_up: list[Any]
    sdram: Any
    pads: list[Any]


def claim_pins(platform: Any, fitting: Fitting) -> Pins:
    board, clock = fitting.board, crystal(platform)

    def request(name: str, number: int = 0) -> Any:
        return platform.request(name, number, dir="-")

    if board.uart:
        rx, tx = board.uart
        platform.resources.pop(("uart", 0), None)
        attributes = Attrs(**board.family.pin_attributes)
        platform.add_resources([UARTResource(0, rx=rx, tx=tx, attrs=attributes)])
    if ("uart", 0) not in platform.resources:
        raise SynloomError(
            f"{board.name} has no UART: wire a 3.3 V serial adapter to two pins, and give "
            "--uart RX,TX"
        )
    clock_pad, uart = request(clock.name, clock.number), request("uart")
    sdram = request("sdram") if fitting.link.store == "sdram" else None
    pads = _pads(platform, fitting)
    pulled_up = []
    for name in dict(board.pulled_up):
        group = request(name)
        pulled_up += [getattr(group, pin) for resource, pin in board.pulled_up if resource == name]

    # An LED is left out where the board lacks it, or where its pin has another use.
    leds = []
    with suppress(ResourceError):
        colours = request("rgb_led")
        leds = [colours.g, colours.b, colours.r]
    for number in range(3 - len(leds)):
        with suppress(ResourceError):
            leds.append(request("led", number))
    leds = [led for led in leds if isinstance(led, io.SingleEndedPort)]
    return Pins(clock_pad, uart, leds, pulled_up, sdram, pads)


def _pads(platform: Any, fitting: Fitting) -> list[Any]:
    board, found = fitting.board, []
    for pad in fitting.design.pads:
        pin = Named(str(pad.pin), dir="i" if pad.is_input else "o", conn=("pmod", pad.pmod))
        platform.add_resources([Resource(pad.name, 0, pin, Attrs(**board.family.pin_attributes))])
        try:
            found.append(platform.request(pad.name, dir="-"))
        except (NameError, ResourceError):
            raise SynloomError(
                f"{board.name} has no free pin {pad.pin} on a connector pmod {pad.pmod}, for "
                f"{pad.name}: add that to a subclass of its platform, and give file.py:Class"
            ) from None
    return found
