"""The serial transport."""

import sys
import time
from contextlib import ExitStack
from itertools import cycle, islice

import serial
from serial.tools.list_ports import comports

from ..rtl.link.protocol import BAUDS
from .link import SILENCE_SECONDS, Link, LinkError

GREETING_SECONDS = 0.25

PORT_ERRORS: tuple[type[Exception], ...] = (OSError, ValueError, NotImplementedError)
if sys.platform != "win32":
    import termios

    PORT_ERRORS += (termios.error,)  # pyserial lets this through


class SerialTransport:
    """A serial port, or any URL that pyserial knows."""

    poll_seconds = 0.05

    def __init__(self, name: str) -> None:
        self.name, self.baud = name, min(BAUDS)
        try:
            self.port = serial.serial_for_url(
                name, self.baud, timeout=0, write_timeout=SILENCE_SECONDS, exclusive=True
            )
        except PORT_ERRORS as error:
            raise LinkError(
                f"cannot open {name} ({error}): check its name and your permission to use it"
            ) from None

    def set_baud(self, baud: int) -> bool:
        """Whether the port's driver takes this rate."""
        port = self.port
        try:
            if (
                sys.platform == "linux"
                and type(port) is serial.Serial
                and baud not in port.BAUDRATES
            ):
                # pyserial would go through tcsetattr first, which from glibc 2.42 refuses.
                port._set_special_baudrate(baud)
            else:
                port.baudrate = baud
        except PORT_ERRORS:
            return False
        self.baud = baud
        return True

    def write(self, data: bytes) -> None:
        try:
            self.port.write(data)
        except OSError as error:
            raise self._lost(error) from None

    def read(self, seconds: float) -> bytes:
        # Changing pyserial's time-out reprograms the port, so it stays at zero.
        end = self.now() + seconds
        try:
            while not (data := self.port.read(1 << 16)) and self.now() < end:
                time.sleep(0.0005)
        except OSError as error:
            raise self._lost(error) from None
        return bytes(data)

    def now(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self.port.close()

    def _lost(self, error: OSError) -> LinkError:
        return LinkError(f"lost {self.name} ({error}): check the cable, and run again")


def connect(name: str, baud: int | None, seconds: float | None = None) -> Link:
    """Greet the board on a port, at ``baud`` or else at each usual rate in turn."""
    rates = [baud] if baud else sorted(BAUDS, key=lambda rate: rate != 3_000_000)
    transport = SerialTransport(name)
    link, refused = Link(transport), set()
    with ExitStack() as on_failure:
        on_failure.callback(transport.close)
        for rate in islice(cycle(rates), round((seconds or SILENCE_SECONDS) / GREETING_SECONDS)):
            if not transport.set_baud(rate):
                refused.add(rate)
            elif link.greet(GREETING_SECONDS):
                on_failure.pop_all()
                return link
    if refused == set(rates):
        raise LinkError(f"{name} cannot run at {rates[0]} baud: flash with --baud {min(BAUDS)}")
    untried = f"; its driver refuses {min(refused)} baud" if refused else ""
    raise LinkError(
        f"no board answers on {name}: run synloom flash, and give --baud if you built with it"
        + untried
    )


def usb_ports() -> dict[str, tuple[int, int]]:
    """The vendor and product of each USB serial port."""
    return {port.device: (port.vid, port.pid) for port in sorted(comports()) if port.vid}
