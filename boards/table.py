"""The boards. One that ``flash`` should know is one entry in ``BOARDS``."""

import difflib
import re
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from ..rtl.resources import Resources
from ..sim_models.errors import SynloomError
from .catalogue import letters, platforms
from .families import find_part
from .families.family import Family

FT2232, FT4232, FT231X = (0x0403, 0x6010), (0x0403, 0x6011), (0x0403, 0x6015)


@dataclass(frozen=True)
class Bridge:
    """A board's own USB chip: its vendor and product, and openFPGALoader's options for it."""

    usb: tuple[int, int]
    loader: str


@dataclass(frozen=True)
class Board:
    """``platform`` is ``module:Class`` or ``file.py:Class``.

    ``baud`` is the highest rate of its serial bridge, if that is known; ``bridges`` has that of
    each revision. ``uart`` has pins to use in place of the platform's, and ``pulled_up`` names
    the (resource, pin) pairs that must not be left low.
    """

    name: str
    description: str
    platform: str
    baud: int | None = None
    bridges: tuple[Bridge, ...] = ()
    sdram: bool = False
    boots_from_flash: bool = False
    pulled_up: tuple[tuple[str, str], ...] = ()
    uart: tuple[str, str] | None = None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """A platform is someone else's code: whatever it raises becomes one line."""
        try:
            yield
        except SynloomError:
            raise
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise SynloomError(f"cannot use the board {self.platform} ({cause})") from None

    @cached_property
    def platform_type(self) -> Any:
        home, _, name = self.platform.rpartition(":")
        with self.blamed():
            names = runpy.run_path(home) if home.endswith(".py") else vars(import_module(home))
        if not isinstance(names.get(name), type):
            raise SynloomError(f"{home} has no class {name}: write module:Class or file.py:Class")
        return names[name]

    @cached_property
    def _part(self) -> tuple[Family, Resources]:
        kind = self.platform_type
        part = getattr(kind, "device", None) or getattr(kind, "family", None)
        if not isinstance(part, str):
            raise SynloomError(f"{self.name} names no FPGA: give it an Amaranth platform's device")
        if found := find_part(part):
            return found
        raise SynloomError(
            f"{self.name} has the part {part}, which Synloom does not know: "
            "use `synloom export --link uart`, and give that Verilog its pins yourself"
        )

    @property
    def family(self) -> Family:
        return self._part[0]

    @property
    def resources(self) -> Resources:
        return self._part[1]

    def new_platform(self, *mixins: type) -> Any:
        toolchain = self.family.toolchain
        with self.blamed():
            return type(self.platform_type.__name__, (*mixins, self.platform_type), {})(**toolchain)


def _ice40(name: str, description: str, platform: str) -> Board:
    bridge = Bridge(FT2232, "--board ice40_generic")
    platform = f"amaranth_boards.{platform}"
    return Board(name, description, platform, 12_000_000, (bridge,), boots_from_flash=True)


def _ulx3s(size: str) -> Board:
    return Board(
        f"ulx3s-{size.lower()}",
        f"ULX3S, ECP5 {size}, with SDRAM",
        f"amaranth_boards.ulx3s:ULX3S_{size}_Platform",
        3_000_000,
        (Bridge(FT231X, "--board ulx3s"),),
        sdram=True,
        # With its GPIO0 low, the ESP32 may reboot the board. That is "gpio0" up to v3.1.4, and
        # "en" from v3.1.6, where the ESP32 may itself drive the other: so neither is driven.
        pulled_up=(("esp32", "gpio0"), ("esp32", "en")),
    )


def _ecpix5(name: str, size: int) -> Board:
    return Board(
        name,
        f"ECPIX-5, ECP5-5G {size}F",
        f"amaranth_boards.ecpix5:ECPIX5{size}Platform",
        12_000_000,
        # From R03 it has an FT4232, for which older loaders have the cable but no board's name.
        (Bridge(FT2232, "--board ecpix5"), Bridge(FT4232, "--cable ft4232")),
    )


def _digilent(name: str, description: str, platform: str, loader: str) -> Board:
    return Board(name, description, platform, 12_000_000, (Bridge(FT2232, f"--board {loader}"),))


BOARDS = {
    board.name: board
    for board in (
        _ice40("icebreaker", "iCEBreaker, iCE40 UP5K", "icebreaker:ICEBreakerPlatform"),
        _ice40("hx8k", "iCE40-HX8K breakout board", "ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform"),
        *map(_ulx3s, ("85F", "45F", "25F", "12F")),
        _ecpix5("ecpix5", 85),
        _ecpix5("ecpix5-45", 45),
        Board(
            "tang-nano-9k",
            "Tang Nano 9K, Gowin GW1NR-9",
            "amaranth_boards.tang_nano_9k:TangNano9kPlatform",
            3_000_000,
            (Bridge(FT2232, "--board tangnano9k"),),
        ),
        *(
            _digilent(
                f"arty-a7-{size}",
                f"Arty A7-{size}T, Artix-7; needs Vivado",
                f"amaranth_boards.arty_a7:ArtyA7_{size}Platform",
                f"arty_a7_{size}t",
            )
            for size in (35, 100)
        ),
        _digilent(
            "basys3",
            "Basys 3, Artix-7 35T; needs Vivado",
            f"{__package__}.basys3:Basys3Platform",
            "basys3",
        ),
    )
}


def find_board(name: str, uart: str | None = None) -> Board:
    """A board of the table or of amaranth-boards, or a user's own platform class.

    ``uart`` is "RX,TX": the pins of a serial adapter of the user's own.
    """
    board = _named(name)
    if uart is None:
        return board
    pins = re.fullmatch(r"\s*([\w:]+)\s*,\s*([\w:]+)\s*", uart, re.ASCII)
    if not pins or pins[1] == pins[2]:
        raise SynloomError(f"--uart {uart}: name two pins as RX,TX, such as B1,B2")
    return replace(board, uart=(pins[1], pins[2]), baud=None)


def other_boards() -> list[str]:
    """The platforms of amaranth-boards that are not in the table."""
    listed = {board.platform for board in BOARDS.values()}
    return [name for name, platform in platforms().items() if platform not in listed]


def _named(name: str) -> Board:
    if ":" in name:
        return Board(Path(name).name.rpartition(":")[2], name, name, 3_000_000)
    for known, board in BOARDS.items():
        if letters(known) == letters(name):
            return board
    for known, platform in platforms().items():
        if letters(known) == letters(name):
            listed = (board for board in BOARDS.values() if board.platform == platform)
            return next(listed, Board(known, platform, platform))
    names = sorted({*BOARDS, *platforms()})
    near = [known for known in names if letters(name) in letters(known)][:8]
    near = near or difflib.get_close_matches(name.lower(), names) or list(BOARDS)
    raise SynloomError(
        f"there is no board {name}: use {', '.join(near)}, another that `synloom list` shows, "
        "or file.py:PlatformClass"
    )
