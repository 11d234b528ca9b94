"""Where an experiment can run."""

import os
import re
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ...driver.machine import Machine
from ...rtl.design import Design
from ...sim_models.errors import SynloomError
from .job import Job

SIMULATED = ("rtl", "cocotb", "netlist", "bitstream")


def check_waves(on: str, vcd: Path | None) -> None:
    if vcd and on not in SIMULATED:
        raise SynloomError(f"{on} has no waveforms: use --vcd with one of {', '.join(SIMULATED)}")
    if vcd and not os.access(Path(vcd).parent, os.W_OK):
        raise SynloomError(f"cannot write {vcd}: choose a folder that exists and is writable")


def open_target(
    job: Job,
    on: str,
    *,
    board: str | None = None,
    vcd: Path | None = None,
    baud: int | None = None,
    prepare: Callable[[Design], None] | None = None,
) -> Machine:
    """A machine for the job; the caller closes it. ``prepare`` may give a bitstream its state."""
    check_waves(on, vcd)
    if on in SIMULATED:
        return job.open(on, lambda: _simulate(job, on, board, vcd and Path(vcd), prepare))
    if on != "golden" and not re.search(r"[/\\]|^COM\d+$", on, re.IGNORECASE):
        raise SynloomError(
            f"there is no target {on}: use golden, {', '.join(SIMULATED)}, or a serial port"
        )
    return job.open(on, lambda: _connect(job, on, board, baud))


def _simulate(
    job: Job,
    on: str,
    board_name: str | None,
    vcd: Path | None,
    prepare: Callable[[Design], None] | None,
) -> Machine:
    from ...boards.table import find_board

    if on in ("netlist", "bitstream"):
        from ...testbench import gates

        board = find_board(board_name or "icebreaker")
        design = job.design(board.resources)
        if on == "netlist":
            return gates.netlist_driver(design, board, vcd)
        if prepare and not design.sprams:
            prepare(design)
        return gates.bitstream_driver(design, board, vcd)
    design = job.design(find_board(board_name).resources if board_name else None)
    if on == "rtl":
        from ...testbench.compiled import CompiledDriver

        return CompiledDriver.of(design, vcd)
    from ...testbench.benched import BenchedDriver

    return BenchedDriver(design, vcd)


def _connect(job: Job, port: str, board: str | None, baud: int | None) -> Machine:
    from ...driver.remote import RemoteDriver, WrongBitstreamError
    from ...driver.serial_port import connect

    design = job.design()
    with ExitStack() as on_failure:
        link = connect(port, baud)
        on_failure.callback(link.transport.close)
        try:
            machine = RemoteDriver(link, design)
        except WrongBitstreamError as error:
            raise WrongBitstreamError(f"{error}: {_remedy(job, board)}") from None
        on_failure.pop_all()
    return machine


def _remedy(job: Job, board: str | None) -> str:
    which = f" --board {shlex.quote(board)}" if board else ", with your board's name after --board"
    if job.arguments is None:
        return f"save this run with out=, and give its folder to synloom flash{which}"
    return f"run synloom flash {job.arguments}{which}"
