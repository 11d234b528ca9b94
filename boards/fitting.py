"""Fitting a design to a board: its clock, serial rate and sample store."""

import math
from dataclasses import dataclass, replace
from typing import Self

from ..rtl.design import Design
from ..rtl.link.protocol import BAUDS, LEAST_STORED_BYTES, MIN_CLOCKS_PER_BIT, LinkBuild
from ..rtl.link.sdram import SDRAM_BYTES
from ..rtl.resources import SPRAM_BITS
from ..sim_models.errors import SynloomError
from .clocks import crystal, nearest_pll
from .families.family import Pll
from .table import Board

RESERVED_BLOCKS = 6
"""Two for the link's receiver and its prefetch, and four for the small memories that synthesis may
put in block RAM unasked."""
LEAST_LUTS = 2000
"""What the link, a shell and the smallest engine come to."""


class NoRoomError(SynloomError):
    """The design does not fit the board."""


@dataclass(frozen=True)
class Fitting:
    """All that decides a bitstream. A ``plain`` one uses no hard cell but block RAM.

    Until it is ``settled``, synthesis may yet find it too large, and make it ``lean``.
    """

    design: Design
    board: Board
    pll: Pll | None
    link: LinkBuild
    plain: bool = False
    settled: bool = False

    def lean(self) -> Self:
        """The same with no sample store and the smallest buffer."""
        return replace(self, link=LinkBuild(self.link.clock_hz, self.link.baud), settled=True)

    def retimed(self, other: "Fitting") -> Self:
        """The same at the clock and the serial rate of ``other``."""
        link = replace(self.link, clock_hz=other.link.clock_hz, baud=other.link.baud)
        return replace(self, pll=other.pll, link=link)


def fit(
    design: Design,
    board: Board,
    clock_mhz: float | None = None,
    baud: int | None = None,
    *,
    plain: bool = False,
    insist: bool = True,
    store: bool | None = None,
) -> Fitting:
    """Refuses at once what plainly cannot fit. ``plain`` leaves out the PLL and the store.

    Unless told to ``insist``, it settles for a lower clock where ``clock_mhz`` cannot be made.
    ``store`` settles whether there is one, which synthesis would otherwise decide.
    """
    resources = board.resources
    if resources.luts < LEAST_LUTS:
        raise NoRoomError(
            f"{board.name} has {resources.luts:,} LUTs, and the smallest design needs over "
            f"{LEAST_LUTS:,}: choose a larger board"
        )
    needed = sum(r.element.width * math.prod(r.shape) for r in design.layout.regions)
    if needed > resources.memory_bits:
        raise NoRoomError(
            f"this shape stores {needed:,} bits and {board.name} holds {resources.memory_bits:,}: "
            "choose a smaller shape or a larger board"
        )
    platform = board.new_platform()
    if not (clock := crystal(platform)):
        raise SynloomError(
            f"{board.name} has no clock pin, and an FPGA's own oscillator cannot keep a serial "
            "rate: subclass its platform with a crystal as default_clk, and give file.py:Class"
        )
    mhz, insist = clock_mhz or design.clock_mhz(resources), insist and bool(clock_mhz)
    pll = None if plain else nearest_pll(board.family, platform, mhz, insist=insist)
    hz = round(pll.hz if pll else clock.clock.frequency)
    link = LinkBuild(hz, _baud(board, hz, baud))
    roomy = link if plain or store is False else _with_store(link, design, board)
    if store and roomy.store == "none":
        raise NoRoomError(f"this design has no sample store on {board.name}: leave out --store")
    # A vendor's tools get the design as it is, and say for themselves whether it fits.
    settled = roomy == link or store is not None or not board.family.router
    return Fitting(design, board, pll, roomy, plain, settled)


def _baud(board: Board, clock_hz: int, asked: int | None) -> int:
    """The highest usual rate; with an unknown bridge the lowest, which all of them take."""
    fastest = min(board.baud or max(BAUDS), clock_hz // MIN_CLOCKS_PER_BIT)
    rates = [rate for rate in BAUDS if rate <= fastest] or [min(BAUDS)]
    baud = asked or (max(rates) if board.baud else min(rates))
    if baud > fastest:
        raise SynloomError(
            f"--baud {baud} is too fast: {board.name} allows {fastest} at this clock"
        )
    return baud


def _with_store(link: LinkBuild, design: Design, board: Board) -> LinkBuild:
    resources = board.resources
    block_bytes = resources.block_bytes
    spare = resources.ram_blocks - resources.blocks_in(design.core()) - RESERVED_BLOCKS
    link = replace(link, send_bytes=block_bytes * (4 if spare >= 4 else 1))
    if design.layout.sample.plain_bytes < LEAST_STORED_BYTES:
        return link
    if board.sdram:
        return replace(link, store="sdram", store_bytes=SDRAM_BYTES)
    if sprams := resources.sprams - design.sprams:
        return replace(link, store="spram", store_bytes=sprams * SPRAM_BITS // 8)
    if spare >= 8:
        return replace(link, store="ram", store_bytes=block_bytes * min(spare - 4, 32))
    return link
