"""``build``, ``flash`` and ``serve``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .console import print_figures
from .options import (
    array_option,
    baud_option,
    experiment_options,
    json_option,
    overwrite_option,
    together,
)

if TYPE_CHECKING:
    from ...boards.fitting import Fitting
    from ...boards.flows import Built
    from ..runs.job import Job

board_options = together(
    experiment_options,
    click.option("--board", required=True, help="A board's name, or file.py:PlatformClass."),
    click.option(
        "--clock",
        type=click.FloatRange(1, 500),
        metavar="MHZ",
        help="Insist on this clock; by default a missed one is lowered.",
    ),
    baud_option,
    click.option("--uart", metavar="RX,TX", help="The FPGA's pins for a serial adapter of yours."),
    click.option(
        "--store/--no-store",
        default=None,
        help="Keep the sample store or leave it out; by default synthesis finds whether it fits.",
    ),
)
seed_option = click.option("--route-seed", default=1, help="Seed of the placer.")


def _fit(
    board: str,
    clock: float | None,
    baud: int | None,
    uart: str | None,
    store: bool | None,
    **arguments: Any,
) -> "tuple[Job, Fitting]":
    from ...boards.fitting import fit
    from ...boards.table import find_board
    from ..engines.loading import job_or_run
    from ..runs.trained import start_trained

    found, (job, point) = find_board(board, uart), job_or_run(**arguments)
    fitting = fit(job.design(found.resources), found, clock, baud, store=store)
    if point:
        start_trained(job, fitting.design, point)
    return job, fitting


def _route(fitting: "Fitting", seed: int, arguments: dict[str, Any]) -> "Built":
    from ...boards.build import build

    return build(fitting, slow_down=not arguments["clock"], baud=arguments["baud"], seed=seed)


def _fitted(fitting: "Fitting") -> dict[str, Any]:
    return {
        "trained": fitting.design.boot is not None,
        "clock_mhz": fitting.link.clock_hz / 1e6,
        "build": fitting.design.identity["build"],
        "baud": fitting.link.baud,
        "store": fitting.link.store,
        "store_bytes": fitting.link.store_bytes,
    }


def _figures(built: "Built", bitstream: Path | None) -> dict[str, Any]:
    return {
        "bitstream": bitstream and str(bitstream),
        **_fitted(built.fitting),
        "fmax_mhz": built.fmax_mhz,
        "critical_path": built.critical_path,
        "utilization": built.utilization,
        "area": built.area,
    }


@click.command("build")
@board_options
@seed_option
@click.option("--synth-only", is_flag=True, help="Count the cells, and stop before routing.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Copy the bitstream.")
@click.option(
    "--project",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write sources, constraints and scripts here, and build nothing.",
)
@overwrite_option
@json_option
def build_command(
    route_seed: int,
    synth_only: bool,
    out: Path | None,
    project: Path | None,
    overwrite: bool,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Make a bitstream, and give its timing, utilisation and samples a second.

    EXPERIMENT may be a saved run's folder: the bitstream then starts up trained.
    """
    from ...boards.build import synthesise
    from ...boards.tools import program
    from ...sim_models.errors import SynloomError
    from ..runs.board_project import write_project
    from ..runs.rates import measure_rates
    from ..support.files import check_outputs, replacing

    if project and (synth_only or out):
        raise SynloomError("--project builds nothing: leave out --synth-only and --out")
    job, fitting = _fit(**arguments)
    check_outputs([out, project], overwrite, [arguments["board"], *job.inputs], bool(project))
    if project:
        files = write_project(fitting, project)
        print_figures(
            {"project": str(project), "files": " ".join(files)} | _fitted(fitting), as_json
        )
        return
    if synth_only:
        print_figures(_figures(synthesise(fitting)[1], None), as_json)
        return
    program("c++")
    built = _route(fitting, route_seed, arguments)
    if out and built.bitstream:
        with replacing(out) as scratch:
            scratch.write_bytes(built.bitstream.read_bytes())
    figures = _figures(built, out or built.bitstream)
    print_figures(figures | measure_rates(job, built.fitting), as_json)


@click.command("flash")
@board_options
@seed_option
@click.option("--write-flash", "memory", flag_value="flash", help="Overwrite the board's flash.")
@click.option("--write-sram", "memory", flag_value="sram", help="Load only until power-off.")
@click.option("--loader", default="", metavar="OPTIONS", help="More options for openFPGALoader.")
@click.option("--port", help="Greet the board here; by default on its own USB bridge.")
@json_option
def flash_command(
    route_seed: int,
    memory: str | None,
    loader: str,
    port: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Build a bitstream or take it from the cache, load it, and print the port that answers."""
    from ..runs.bringup import Flasher

    _, fitting = _fit(**arguments)
    flasher = Flasher(fitting.board, memory, loader, port)
    built = _route(fitting, route_seed, arguments)
    assert built.bitstream
    port = flasher.flash(built.fitting, built.bitstream)
    print_figures(_figures(built, built.bitstream) | {"port": port}, as_json)


@click.command("serve")
@board_options
@array_option
@click.option("--socket", "use_socket", is_flag=True, help="Listen on loopback, not on a terminal.")
@click.option("--baud-error", default=0.0, metavar="PERCENT", help="The host's rate, off by this.")
@click.option("--fault-rate", default=0.0, help="Share of bytes flipped, dropped or repeated.")
@click.option("--vcd", type=click.Path(dir_okay=False, path_type=Path), help="Save waveforms.")
@overwrite_option
def serve_command(
    array: str | None,
    use_socket: bool,
    baud_error: float,
    fault_rate: float,
    vcd: Path | None,
    overwrite: bool,
    **arguments: Any,
) -> None:
    """Simulate a board behind a serial port, whose name is the first line printed."""
    from ...boards.build import settle
    from ...boards.fitting import fit
    from ...rtl.link.protocol import BAUDS
    from ...testbench.serve import serve
    from ...testbench.virtual_board import Noise, VirtualBoard
    from ..support.files import check_outputs
    from ..support.instances import instance_of

    job, fitting = _fit(**arguments)
    check_outputs([vcd], overwrite, [arguments["board"], *job.inputs])
    model = job.pad_model(instance_of(array))
    fitting = settle(fitting)
    if not fitting.board.baud:  # There is no real bridge, and a low rate simulates slowly.
        quick = replace(fitting.board, baud=max(BAUDS))
        fitting = fitting.retimed(fit(fitting.design, quick, arguments["clock"], arguments["baud"]))
    board = VirtualBoard.of(fitting, baud_error / 100, vcd)
    if model:
        board.attach(model)
    board.noise = Noise(fault_rate)
    serve(board, use_socket, click.echo)
