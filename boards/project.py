"""A fitting as the sources, constraints and scripts of its family's tools."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .clocks import crystal
from .fitting import Fitting
from .pins import claim_pins
from .table import Board
from .tools import cached, log, yosys
from .top import Top

# ``Ram`` leaves a read undefined while its word is written; Amaranth has no way to say so.
AFTER_READ = "setparam -set COLLISION_X_MASK 1'1 a:no_rw_check %m t:$memrd_v2 %i"

# Synthesis keeps a register's ``src``, so that says afterwards whose it is.
OWNERS = """
setattr -set src "synloom:link" c:*
setattr -set src "synloom:shell" top.station.executor.shell*/c:*
setattr -set src "synloom:engine" top.station.executor.shell.core*/c:*
"""

TO_VERILOG = """
    read_rtlil top.il; delete t:$meminit_v2 a:preloaded %m %d; proc -nomux -norom; memory_collect
    attrmap -remove generator -remove top -remove amaranth.hierarchy -remove amaranth.decoding
    attrmap -modattr -remove generator -remove top -remove amaranth.hierarchy
    write_verilog -norename top.v
"""


@dataclass(frozen=True)
class Project:
    """``commands`` are those of the scripts; with open tools, Yosys, nextpnr and the packer."""

    files: dict[str, str | bytes]
    commands: list[list[str]]

    @property
    def inputs(self) -> list[str]:
        """What a cached result depends on."""
        texts = (text if isinstance(text, str) else text.hex() for text in self.files.values())
        return [*self.files, *texts]

    def write(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        (folder / "build_top.sh").chmod(0o755)


def _templates(fitting: Fitting) -> type:
    """Changes the platform's templates. Its options would not do: boards set those themselves."""
    family, mhz = fitting.board.family, fitting.link.clock_hz / 1e6

    class Templates:
        @property
        def required_tools(self) -> list[str]:
            return list(map(family.command, super().required_tools))  # type: ignore[misc]

        @property
        def command_templates(self) -> list[str]:
            steps = map(family.command, super().command_templates)  # type: ignore[misc]
            timed = f"--freq {mhz} --report report.json --log "
            return [step.replace("--log ", timed) if "nextpnr" in step else step for step in steps]

        @property
        def file_templates(self) -> dict[str, str]:
            files = dict(super().file_templates)  # type: ignore[misc]
            files.pop("{{name}}.debug.v", None)
            if files.pop("{{name}}.v", None):
                files["{{name}}.il"] = "{{emit_rtlil()}}"
            return files

    return Templates


def synthesis_option(board: Board, plain: bool = False) -> str:
    return board.family.multiplier_option if board.resources.dsps and not plain else ""


def plan(fitting: Fitting) -> Project:
    board = fitting.board
    platform: Any = board.new_platform(_templates(fitting))
    with board.blamed():
        files = dict(platform.prepare(Top(fitting, claim_pins(platform, fitting))).files)
    if (clock := crystal(platform)).name != platform.default_clk:
        log.warning(
            "The FPGA's own oscillator cannot keep a serial rate: see that the board's %g MHz "
            "clock is wired to pin %s",
            clock.clock.frequency / 1e6,
            *clock.ios[0].names,
        )
    files["top.il"] = re.sub(r"(?m)^\s*attribute \\src .*\n", "", files["top.il"])
    if "top.ys" in files:
        steps = f"{AFTER_READ}{OWNERS}\\g<0> {synthesis_option(board, fitting.plain)}"
        files["top.ys"] = re.sub(r"(?m)^ *synth_\w+", steps, files["top.ys"])
    else:
        files["top.v"] = _verilog(files.pop("top.il"))
    return Project(files, json.loads(files["build_top.json"])["commands"])


def _verilog(rtlil: str) -> str:
    """Amaranth would look for a Yosys of its own."""

    def make(folder: Path) -> None:
        (folder / "top.il").write_text(rtlil, "utf-8")
        yosys(TO_VERILOG, folder)
        (folder / "top.il").unlink()

    return (cached("verilog", [rtlil, TO_VERILOG], make) / "top.v").read_text("utf-8")
