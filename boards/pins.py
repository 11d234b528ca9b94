"""The pins that a bitstream takes from its platform."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from amaranth.build import Attrs
from amaranth.build.res import ResourceError
from amaranth.lib import io
from amaranth_boards.resources import UARTResource

from ..sim_models.errors import SynloomError
from .clocks import crystal
from .fitting import Fitting


@dataclass(frozen=True)
class Pins:
    """``leds`` has three, two, one or none; ``sdram`` is None with any other store."""

    clock: Any
    uart: Any
    leds: list[Any]
    pulled_up: list[Any]
    sdram: Any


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
    return Pins(clock_pad, uart, leds, pulled_up, sdram)
