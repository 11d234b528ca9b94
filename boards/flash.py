"""Loading a bitstream with openFPGALoader."""

import shlex
from collections.abc import Collection
from pathlib import Path

from ..sim_models.errors import SynloomError
from .table import Board
from .tools import program, run


def loader_arguments(
    board: Board, memory: str | None, options: str, plugged_in: Collection[tuple[int, int]]
) -> list[str]:
    """Checks, before any time is spent on a build, that the board can be loaded this way.

    ``memory`` is sram, flash, or None for the default. The user's ``options`` come last, so they
    prevail. ``plugged_in`` has the USB vendors and products, which tell a board's revisions apart.
    """
    if not board.bridges and not options:
        raise SynloomError(
            f"Synloom does not know {board.name}'s programmer: give openFPGALoader's options, as "
            'in --loader "--cable ft2232", or build and use your own'
        )
    if memory is None and board.boots_from_flash:
        raise SynloomError(
            f"{board.name} as shipped boots only from its flash: add --write-flash, which replaces "
            "what is there, or --write-sram if you have set its jumpers for that"
        )
    program("openFPGALoader")
    bridges = sorted(board.bridges, key=lambda bridge: bridge.usb not in plugged_in)
    usual = bridges[0].loader.split() if bridges else []
    try:
        return [*usual, f"--write-{memory or 'sram'}", *shlex.split(options)]
    except ValueError as error:
        raise SynloomError(f"--loader {options}: {error}") from None


def load(arguments: list[str], bitstream: Path) -> str:
    """Gives the loader's last words. Neither they nor its exit status say if the FPGA started."""
    said = run("openFPGALoader", [*arguments, str(bitstream)], Path.cwd(), errors=True)
    return " ".join(" ".join(said.strip().splitlines()[-2:]).split())[-200:]
