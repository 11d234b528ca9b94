"""Flashing a board, and finding the port on which it answers."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from ...boards.fitting import Fitting
from ...boards.flash import load, loader_arguments
from ...boards.table import Board
from ...driver.link import LinkError
from ...driver.serial_port import connect, usb_ports
from ...driver.wire import command
from ...rtl.link.protocol import Command, identity
from ...sim_models.errors import SynloomError

WAIT_SECONDS = 8.0
"""A bridge that is also the programmer takes some seconds to be a serial port again."""


class Flasher:
    """Refuses on creation what would fail after the build."""

    def __init__(self, board: Board, memory: str | None, options: str, port: str | None) -> None:
        self.board, self.port = board, port
        self.arguments = loader_arguments(board, memory, options, usb_ports().values())
        if not port and (board.uart or not board.bridges):
            raise SynloomError(f"flash ends by greeting {board.name}: give its UART's --port")

    def flash(self, fitting: Fitting, bitstream: Path) -> str:
        """Gives the port on which this very design then answers."""
        said, wanted = load(self.arguments, bitstream), identity(fitting.design, fitting.link)
        end, asked, other = time.monotonic() + WAIT_SECONDS, set(), None
        while time.monotonic() < end:
            for port in self._ports():
                asked.add(port)
                with suppress(LinkError):
                    link = connect(port, fitting.link.baud, 0.5)
                    with closing(link.transport):
                        if link.exchange([command(Command.IDENTIFY)]) == wanted:
                            return port
                        other = port
            time.sleep(0.1)
        if other:
            fault = f"{other} still holds another bitstream"
        elif asked:
            fault = f"no board answers on {', '.join(sorted(asked))}"
        else:
            fault = "the board's serial port did not appear"
        remedy = "check the cable and your permission to use the port, or name it with --port"
        if self.board.boots_from_flash and "--write-sram" in self.arguments:
            remedy = "set the jumpers for SRAM, or use --write-flash"
        raise LinkError(f'openFPGALoader ended with "{said}", but {fault}: {remedy}')

    def _ports(self) -> Iterator[str]:
        """Only those of the board's kind of bridge; the last first, as the first is for JTAG."""
        if self.port:
            yield self.port
        else:
            bridges = [bridge.usb for bridge in self.board.bridges]
            yield from (port for port, usb in reversed(usb_ports().items()) if usb in bridges)
