"""``synloom.image``, and template design."""

import logging
import shlex
from collections.abc import Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ....driver.machine import Progress, no_progress
from ....sim_models.cellular.shape import CellularShape
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...runs.runner import Result, run_job
from ...runs.targets import open_target
from ...support.files import check_outputs
from ..loading import load_experiment
from .fit import fit_template, tiles
from .job import CellularExperiment, PictureJob
from .pictures import read_picture, to_array
from .pixels import Pixels
from .program import Program, Template
from .programs import ProgramSource, threshold

PictureSource = ArrayLike | Image.Image | PathLike[str]
"""An array, a Pillow image, or the path of a picture file."""


def image(program: ProgramSource, picture: PictureSource, **options: Any) -> Array:
    """Run a cellular program on a picture, and give an array of the same shape and type.

    ``program`` is a built-in's name, a TOML file, or a dict of the same keys. ``picture`` is
    (rows, columns), with up to four channels last: whole numbers, booleans, or floats in 0 to 1
    or −1 to 1. The options are those of ``run_image``.
    """
    outputs = run_image(program, picture, **options).outputs or {}
    return outputs["output"]


def run_image(
    program: ProgramSource,
    picture: PictureSource,
    *,
    sigma: float | None = None,
    impulses: str | None = None,
    bits: int | None = None,
    freeze: PictureSource | None = None,
    reference: PictureSource | None = None,
    overrides: Mapping[str, Any] | None = None,
    on: str = "golden",
    board: str | None = None,
    baud: int | None = None,
    vcd: Path | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    name: str = "the picture",
) -> Result:
    """As ``image``, but give the whole result: its digest, its figures and its ``outputs``.

    Pixels that are white in ``freeze`` stay as they are. ``reference`` is the clean picture, for
    the PSNR. ``overrides`` holds ``network`` and ``build`` keys; ``name`` is for messages.
    """
    check_outputs([vcd], overwrite, [program, picture, freeze, reference, board])
    for key in overrides or ():
        if key.split(".")[0] not in ("network", "build"):
            raise SynloomError(f"{key} does not apply to a picture: set network or build keys only")
    if sigma is not None and sigma > 1:
        raise SynloomError(
            f"--sigma {sigma:g} is above white, which is 1: divide grey levels by 255"
        )
    options = {"program.sigma": sigma, "program.impulses": impulses, "data.bits": bits}
    keys = {key: value for key, value in options.items() if value is not None}
    loaded = load_experiment({"engine": "cellular"}, keys | dict(overrides or {}))
    experiment = cast(CellularExperiment, loaded)
    pixels = Pixels.of(*_named(picture, name), experiment.data.bits, spikes=program == "impulse")
    clean = frozen = None
    if reference is not None:
        clean = pixels.companion(*_named(reference, "the reference"))
    if freeze is not None:
        mask = Pixels.of(pixels.companion(*_named(freeze, "the mask")).array, "the mask")
        frozen = mask.colours.max(axis=2) > mask.white / 2
    job = PictureJob(experiment, program, pixels, reference=clean, frozen=frozen)
    shape = {f"network.{key}": value for key, value in vars(job.shape).items()}
    job.arguments = shlex.join(["denoise", *(f"--set={k}={v}" for k, v in shape.items())])
    for note in job.notes:
        logging.getLogger("synloom").info("%s", note)
    with closing(open_target(job, on, board=board, vcd=vcd, baud=baud)) as machine:
        return run_job(job, machine, progress)


def fit_program(
    noisy: PictureSource,
    clean: PictureSource,
    *,
    radius: int = 1,
    steps: int = 8,
    length: int = 255,
) -> Program:
    """A stable template that turns ``noisy`` into ``clean`` as nearly as one can.

    If ``clean`` is all black and white, a threshold follows it.
    """
    if radius not in (1, 2) or not 1 <= steps <= 64:
        raise SynloomError("a template is fitted with a radius of 1 or 2, and 1 to 64 steps")
    before = Pixels.of(*_named(noisy, "the noisy picture"))
    after = before.companion(*_named(clean, "the clean picture"))
    pairs = np.broadcast_arrays(before.colours, after.colours)
    u, wanted = (2 * p.unit(tiles(c)) - 1 for p, c in zip((before, after), pairs, strict=True))
    templates = [fit_template(u, wanted, CellularShape(length, radius), steps, 0.5)]
    if np.all((after.colours == after.black) | (after.colours == after.white)):
        templates.append(Template.model_validate(threshold(length)))
    return Program(template=templates)


def _named(source: PictureSource, name: str) -> tuple[Any, str]:
    if isinstance(source, str | PathLike):
        return read_picture(Path(source)).array, str(source)
    return to_array(source) if isinstance(source, Image.Image) else source, name
