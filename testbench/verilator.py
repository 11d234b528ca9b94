"""Compiling a design and its C++ loop into a library, with Verilator 5."""

import ctypes
import re
from functools import cache
from pathlib import Path

from ..boards.tools import PROGRAMS, cached, run, yosys
from ..sim_models.errors import SynloomError
from .library import HERE, cached_library, compiler

ARGUMENTS = ["--cc", "--no-timing", "-O3", "--top-module", "top", "--Mdir", "."]
ARGUMENTS += ["--x-assign", "0", "--x-initial", "0"]
ARGUMENTS += ["-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-BLKANDNBLK"]
TRACING = {
    None: ([], []),
    "vcd": (["--trace"], ["-DWAVES"]),
    "fst": (["--trace-fst"], ["-DWAVES", "-DFST"]),
}
"""Verilator's and the compiler's options for each format of waveforms."""


@cache
def version() -> str:
    """Refuses a Verilator that is missing or too old."""
    text = run("verilator", ["--version"], HERE)
    if re.match(r"Verilator [0-4]\.", text):
        raise SynloomError(f"{text.strip()} is too old: {PROGRAMS['verilator']}")
    return text


def compile_library(
    sources: dict[str, str], script: str, loop: str, *, verilog: str = "", waves: str | None = None
) -> ctypes.CDLL:
    """Build module ``top``, which the Yosys ``script`` makes from ``sources``.

    ``verilog`` has the modules that it leaves as instances.
    """
    script += f"\n{'' if waves else 'rename -hide w:* c:*'}\nwrite_verilog -noattr flat.v"
    arguments = [*ARGUMENTS, *TRACING[waves][0], "flat.v", "instances.v"]

    def make(folder: Path) -> None:
        yosys(script, folder)
        run("verilator", arguments, folder)
        # Verilator's own makefile would compile its run-time library again for every design.
        include = Path(run("verilator", ["--getenv", "VERILATOR_ROOT"], HERE).strip(), "include")
        flags = ["-std=c++17", "-w", "-fPIC", "-pthread", f"-I{include}", f"-I{include}/vltstd"]
        flags += TRACING[waves][1]
        made = sorted(path.name for path in folder.glob("Vtop*.cpp"))
        _join(folder / "slow.cc", [name for name in made if "Slow" in name])
        _join(folder / "fast.cc", [loop, *(name for name in made if "Slow" not in name)])
        run("c++", [*flags, "-O0", "-c", "slow.cc"], folder)
        parts = ["fast.cc", "slow.o", str(_runtime(flags, waves))]
        link = ["-shared", "-fno-semantic-interposition", "-o", "simulator.so"]
        link += ["-lz"] if waves == "fst" else []
        run("c++", [*flags, "-O1", *parts, *link], folder)

    files = sources | {"instances.v": verilog}
    return cached_library(files, "verilator_clock.h", loop, [script, *arguments, version()], make)


def _join(path: Path, names: list[str]) -> None:
    path.write_text("".join(f'#include "{name}"\n' for name in names))


def _runtime(flags: list[str], waves: str | None) -> Path:
    def make(folder: Path) -> None:
        names = ["verilated.cpp", "verilated_threads.cpp"]
        names += [f"verilated_{waves}_c.cpp"] if waves else []
        _join(folder / "runtime.cc", names)
        run("c++", [*flags, "-O1", "-c", "runtime.cc"], folder)

    return cached("runtimes", [*flags, version(), compiler()], make) / "runtime.o"
