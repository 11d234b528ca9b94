"""``build``, ``flash`` and ``serve``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .console import print_figures
from .options import baud_option, experiment_options, json_option, overwrite_option, together

if TYPE_CHECKING:
    from ...boards.build import Built
    from ...boards.fitting import Fitting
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
)
seed_option = click.option("--route-seed", default=1, help="Seed of the placer.")


def _fit(
    board: str, clock: float | None, baud: int | None, **arguments: Any
) -> "tuple[Job, Fitting]":
    from ...boards.fitting import fit
    from ...boards.table import find_board
    from ..engines.loading import job_or_run
    from ..runs.trained import start_trained

    found, (job, point) = find_board(board), job_or_run(**arguments)
    fitting = fit(job.design(found.resources), found, clock, baud)
    if point:
        start_trained(job, fitting.design, point)
    return job, fitting


def _route(fitting: "Fitting", seed: int, arguments: dict[str, Any]) -> "Built":
    from ...boards.build import build

    return build(fitting, slow_down=not arguments["clock"], baud=arguments["baud"], seed=seed)


def _figures(built: "Built", bitstream: Path | None) -> dict[str, Any]:
    fitting = built.fitting
    return {
        "bitstream": bitstream and str(bitstream),
        "trained": fitting.design.boot is not None,
        "clock_mhz": built.clock_mhz,
        "fmax_mhz": built.fmax_mhz,
        "critical_path": built.critical_path,
        "utilization": built.utilization,
        "build": fitting.design.identity["build"],
        "baud": fitting.link.baud,
        "store": fitting.link.store,
        "store_bytes": fitting.link.store_bytes,
    }


@click.command("build")
@board_options
@seed_option
@click.option("--synth-only", is_flag=True, help="Count the cells, and stop before routing.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Copy the bitstream.")
@overwrite_option
@json_option
def build_command(
    route_seed: int,
    synth_only: bool,
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Make a bitstream, and give its timing, utilisation and samples a second.

    EXPERIMENT may be a saved run's folder: the bitstream then starts up trained.
    """
    from ...boards.build import synthesise
    from ...boards.tools import program
    from ..runs.rates import measure_rates
    from ..support.files import check_outputs, replacing

    program("c++")
    job, fitting = _fit(**arguments)
    check_outputs([out], overwrite, [arguments["board"], *job.inputs])
    if synth_only:
        print_figures(_figures(synthesise(fitting)[1], None), as_json)
        return
    built = _route(fitting, route_seed, arguments)
    if out and built.bitstream:
        with replacing(out) as scratch:
            scratch.write_bytes(built.bitstream.read_bytes())
    figures = _figures(built, out or built.bitstream)
    print_figures(figures | measure_rates(job, built.fitting), as_json)


@click.command("flash")
@board_options
@seed_option
@click.option("--write-flash", is_flag=True, help="Overwrite the board's flash, not just its SRAM.")
@json_option
def flash_command(route_seed: int, write_flash: bool, as_json: bool, **arguments: Any) -> None:
    """Build a bitstream, or take it from the cache, and load it into a board."""
    from ...boards.flash import flash, loader_arguments

    _, fitting = _fit(**arguments)
    loader = loader_arguments(fitting.board, write_flash)
    built = _route(fitting, route_seed, arguments)
    assert built.bitstream
    flash(loader, built.bitstream)
    print_figures(_figures(built, built.bitstream), as_json)


@click.command("serve")
@board_options
@click.option("--socket", "use_socket", is_flag=True, help="Listen on loopback, not on a terminal.")
@click.option("--baud-error", default=0.0, metavar="PERCENT", help="The host's rate, off by this.")
@click.option("--fault-rate", default=0.0, help="Share of bytes flipped, dropped or repeated.")
@click.option("--vcd", type=click.Path(dir_okay=False, path_type=Path), help="Save waveforms.")
@overwrite_option
def serve_command(
    use_socket: bool,
    baud_error: float,
    fault_rate: float,
    vcd: Path | None,
    overwrite: bool,
    **arguments: Any,
) -> None:
    """Simulate a board behind a serial port, whose name is the first line printed."""
    from ...testbench.serve import serve
    from ...testbench.virtual_board import Noise, VirtualBoard
    from ..support.files import check_outputs

    job, fitting = _fit(**arguments)
    check_outputs([vcd], overwrite, [arguments["board"], *job.inputs])
    board = VirtualBoard.of(fitting, baud_error / 100, vcd)
    board.noise = Noise(fault_rate)
    serve(board, use_socket, click.echo)
