"""``image`` and ``template``."""

from pathlib import Path
from typing import Any

import click

from .console import print_figures, progress_bars
from .options import json_option, overwrite_option, set_option, target_options

FILE = click.Path(dir_okay=False, path_type=Path)
length_option = click.option(
    "--length", type=click.IntRange(4, 255), default=255, show_default=True, help="N, of the code."
)


def _share(text: str) -> float:
    from ..support.sections import without_percents

    return float(without_percents(text))


@click.command("image")
@click.argument("program")
@click.argument("source", metavar="IN", type=FILE)
@click.argument("target", metavar="OUT", type=FILE)
@click.option("--sigma", type=_share, metavar="SHARE", help="For gaussian: σ, as a share of white.")
@click.option(
    "--impulses",
    type=click.Choice(["auto", "extreme", "any"]),
    help="For impulse: look at the picture (the default), black and white only, or any value.",
)
@click.option("--bits", type=int, help="Bits that the pixels use, if not as the largest needs.")
@click.option("--freeze", metavar="MASK", type=FILE, help="Keep the pixels that are white in MASK.")
@click.option("--reference", metavar="CLEAN", type=FILE, help="Print the PSNR against CLEAN.")
@set_option
@target_options("golden")
@overwrite_option
@json_option
def image_command(program: str, source: Path, target: Path, as_json: bool, **options: Any) -> None:
    """Run a cellular program on a picture.

    PROGRAM is impulse, gaussian, binary, smooth, edge, corner, dilate, erode, hole-fill, or a
    file of templates. IN and OUT are PNG, JPEG, TIFF or BMP.
    """
    from ..engines.cellular.api import run_image
    from ..engines.cellular.pictures import Picture, output_format, read_picture, write_picture
    from ..support.files import check_outputs

    inputs = program, source, options["freeze"], options["reference"], options["board"]
    check_outputs([target, options["vcd"]], options["overwrite"], inputs)
    picture = read_picture(source)
    output_format(target, picture.array)
    with progress_bars() as progress:
        result = run_image(program, picture.array, name=str(source), progress=progress, **options)
    write_picture(target, Picture((result.outputs or {})["output"], picture.info))
    print_figures(_figures(result.figures, as_json), as_json)


def _figures(figures: dict[str, Any], as_json: bool) -> dict[str, Any]:
    shown: dict[str, Any] = {
        key: figures[key] for key in ("digest", "pixels", "sigma") if key in figures
    }
    if "test_cycles" in figures:
        shown["cycles"] = figures["test_cycles"]
    for key, title in ("psnr_in", "PSNR before"), ("psnr", "PSNR"):
        if key in figures and as_json:
            shown[key] = figures[key]
        elif key in figures:
            shown[title] = "no difference" if figures[key] is None else f"{figures[key]:.2f} dB"
    return shown


@click.group("template")
def template_command() -> None:
    """Fit, check and print cellular templates."""


@template_command.command("fit")
@click.argument("noisy", type=FILE)
@click.argument("clean", type=FILE)
@click.option("--out", type=FILE, help="Write the program there, not to standard output.")
@click.option("--radius", type=click.IntRange(1, 2), default=1, help="2 for 5×5 templates.")
@click.option("--steps", type=click.IntRange(1, 64), default=8, help="Euler steps; 8 by default.")
@length_option
@overwrite_option
@json_option
def fit_command(
    noisy: Path, clean: Path, out: Path | None, overwrite: bool, as_json: bool, **options: int
) -> None:
    """Fit a stable A, B and I that turn NOISY into CLEAN."""
    from ..engines.cellular.api import fit_program, run_image
    from ..support.files import check_outputs, write_text

    if out and out.suffix.lower() != ".toml":
        raise click.BadParameter("end the program's name with .toml", param_hint="--out")
    check_outputs([out], overwrite, [noisy, clean])
    program = fit_program(noisy, clean, **options)
    overrides = {"network.length": options["length"]}
    result = run_image(program, noisy, reference=clean, overrides=overrides)
    figures = _figures(result.figures, as_json)
    if out:
        write_text(out, program.toml())
    if as_json:
        print_figures(figures | {"program": program.model_dump(exclude_unset=True)}, True)
    elif out:
        print_figures(figures, False)
    else:
        click.echo(f"# PSNR before: {figures['PSNR before']}; after: {figures['PSNR']}")
        click.echo(program.toml(), nl=False)


@template_command.command("check")
@click.argument("program")
@length_option
def check_command(program: str, length: int) -> None:
    """Say whether PROGRAM's templates are stable, also once rounded."""
    from ...sim_models.cellular.shape import CellularShape
    from ..engines.cellular.compiler import compile_program, describe
    from ..engines.cellular.programs import Conditions, load_program

    loaded = load_program(program, Conditions(length))
    compile_program(loaded, CellularShape(length, loaded.radius), program)
    for number, template in enumerate(loaded.template, 1):
        click.echo(f"template {number}: {describe(template)}")


@template_command.command("show")
@click.argument("program")
@length_option
def show_command(program: str, length: int) -> None:
    """Print PROGRAM as a file to edit."""
    from ..engines.cellular.programs import Conditions, load_program

    click.echo(load_program(program, Conditions(length)).toml(), nl=False)
