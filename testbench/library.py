"""A compiled simulator: a design, a clock header and a C++ loop, built once."""

import ctypes
import platform
import re
from collections.abc import Callable
from pathlib import Path

from ..boards.tools import cached, log, run

HERE = Path(__file__).parent


def compiler() -> str:
    return run("c++", ["--version"], HERE) + platform.machine()


def cached_library(
    sources: dict[str, str], clock: str, loop: str, inputs: list[str], make: Callable[[Path], None]
) -> ctypes.CDLL:
    """``make`` turns a folder of those files into ``simulator.so``; ``inputs`` are its options."""
    ours = {"clock.h": clock, "ports.h": "ports.h", loop: loop}
    included = re.findall(r'#include "(\w+\.cc)"', (HERE / loop).read_text())
    ours |= {name: name for name in included}
    files = sources | {name: (HERE / source).read_text() for name, source in ours.items()}

    def fill(folder: Path) -> None:
        log.info("Compiling the simulator for this shape; later runs reuse it")
        for name, text in files.items():
            (folder / name).write_text(text)
        make(folder)
        for path in folder.iterdir():
            if path.suffix != ".so":
                path.unlink()

    folder = cached("simulators", [*files.values(), *inputs, compiler()], fill)
    return ctypes.CDLL(str(folder / "simulator.so"))
