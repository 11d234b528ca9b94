"""A virtual board behind a pseudo-terminal or a loopback socket."""

import os
import select
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from .virtual_board import VirtualBoard

STEP_CYCLES = 8192


def serve(board: VirtualBoard, use_socket: bool, announce: Callable[[str], None]) -> None:
    """Announce the port's name, then serve one host after another until interrupted."""
    board.step(1 << 15)  # past reset, and the SDRAM's power-up wait
    if not use_socket and sys.platform != "win32":
        import tty

        # Holding the far end open keeps the terminal alive between hosts.
        near, far = os.openpty()
        tty.setraw(far)
        announce(os.ttyname(far))
        os.set_blocking(near, False)
        _relay(board, near, partial(os.read, near), partial(os.write, near))
    with socket.create_server(("127.0.0.1", 0)) as server:
        announce(f"socket://127.0.0.1:{server.getsockname()[1]}")
        while True:
            with server.accept()[0] as connection, suppress(ConnectionError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.setblocking(False)
                _relay(board, connection.fileno(), connection.recv, connection.send)


def _relay(
    board: VirtualBoard,
    descriptor: int,
    read: Callable[[int], bytes],
    write: Callable[[bytes], int],
) -> None:
    """Until the host hangs up. The clock stands still while nothing is under way."""
    while True:
        if select.select([descriptor], [], [], 0 if board.active else None)[0]:
            if not (data := read(1 << 16)):
                return
            board.write(data)
        if data := board.step(STEP_CYCLES):
            with suppress(BlockingIOError):  # as on a real line, unread bytes are lost
                write(data)
