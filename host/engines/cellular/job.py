"""A program on a picture, as a job; and experiments, which add noise to the picture first."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from pydantic import Field, PositiveInt

from ....rtl.cellular.engine import CellularDesign, CellularLayout
from ....rtl.design import Design
from ....sim_models.cellular.network import CellularModel
from ....sim_models.cellular.shape import CellularShape
from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...data.arrays import read_numpy
from ...runs.experiment import Experiment
from ...runs.job import Copy, Job, Row
from ...runs.session import Session
from ...runs.usage import Usage
from ...support.sections import Section, Share
from .compiler import Settle, compile_program
from .exercise import frames
from .noise import PATCH, RARE, Impulses, find_impulses, gaussian_sigma, patches, roughness
from .passes import Passes
from .pixels import Pixels, check_size
from .programs import Conditions, ProgramSource, load_program, program_name
from .samples import PHOTOGRAPHS, add_noise, cut, photograph

if TYPE_CHECKING:
    from ....testbench.vectors import Step

DEMONSTRATED_PIXELS = 1 << 19


class Data(Section):
    source: str = "china"
    """A picture or .npy file, or one of the photographs china and flower, in grey."""
    size: tuple[PositiveInt, PositiveInt] | None = None
    """[rows, columns] from the picture's middle; it is mirrored where it is too small."""
    limit: int | None = Field(None, ge=1)
    """Use at most N pixels, from the middle."""
    bits: int | None = Field(None, ge=1, le=16)
    """Bits that the pixels use; by default, as many as the largest needs."""


class Noise(Section):
    kind: Literal["impulse", "gaussian", "none"] = "impulse"
    """What is added to the picture: salt and pepper, or white Gaussian noise."""
    amount: Share = 0.1
    """The share of the pixels that is hit, or σ as a share of white."""


class ProgramSection(Section):
    source: str = "impulse"
    """A built-in program, or a program file."""
    sigma: Share | None = None
    """For `gaussian`: the noise's σ as a share of white; by default it is estimated."""
    impulses: Literal["auto", "extreme", "any"] = "auto"
    """For `impulse`: look at the picture, or take them as black and white, or of any value."""


class Network(Section):
    length: int = Field(255, ge=4, le=255)
    """N: the bits of a thermometer code, and the switches in a synapse."""
    radius: Literal[1, 2] | None = None
    """1 for 3×3 templates, 2 for 5×5; by default, what the program needs."""


class CellularExperiment(Experiment):
    BRIEF: ClassVar[dict[str, Any]] = {"data.size": [384, 12]}
    TINY: ClassVar[dict[str, Any]] = {"data.size": [7, 11]}

    data: Data = Data()
    noise: Noise = Noise()
    program: ProgramSection = ProgramSection()
    network: Network = Network()


class PictureJob(Job):
    """Runs the program on each colour. ``outputs`` has ``input``, ``output`` and any ``clean``."""

    design_type = CellularDesign
    experiment: CellularExperiment
    shape: CellularShape

    def __init__(
        self,
        experiment: CellularExperiment,
        program: ProgramSource,
        picture: Pixels,
        *,
        reference: Pixels | None = None,
        frozen: ArrayLike | None = None,
    ) -> None:
        self.experiment, self.picture, self.reference = experiment, picture, reference
        self.frozen = None if frozen is None else np.asarray(frozen, bool)
        self.figures: Row = {}
        if picture.array.dtype.kind in "iu" and picture.white not in (255, 65_535):
            self.notes += (f"Taking {picture.white:,} as white; --bits sets another depth.",)
        if picture.black:
            self.notes += (f"The picture is signed: taking ±{picture.white:g} as white and black.",)
        decides = any(t.bistable for t in load_program(program, Conditions()).template)
        self.seen = picture.clipped() if decides else picture.widened()
        self.program = load_program(program, self._conditions(program))
        network = experiment.network
        self.shape = CellularShape(network.length, network.radius or self.program.radius)
        self.code = compile_program(
            self.program, self.shape, program_name(program), frozen is not None
        )

    def _conditions(self, program: ProgramSource) -> Conditions:
        section, length = self.experiment.program, self.experiment.network.length
        for option, owner, given in (
            ("sigma", "gaussian", section.sigma is not None),
            ("impulses", "impulse", section.impulses != "auto"),
        ):
            if given and program != owner:
                raise SynloomError(f"--{option} applies only to {owner}: leave it out")
        if program == "gaussian":
            squares = self._squares(PATCH)
            stretch = self.seen.span / self.picture.white
            sigma = gaussian_sigma(squares) if section.sigma is None else section.sigma / stretch
            if section.sigma is None and not sigma:
                self.notes += ("No noise could be measured in this picture; --sigma gives it.",)
            self.figures["sigma"] = sigma * stretch
            return Conditions(length, sigma, roughness(squares))
        if program == "impulse" and section.impulses == "any":
            return Conditions(length, impulses=Impulses(bands=None))
        if program == "impulse" and section.impulses == "auto":
            found = find_impulses(self._squares(3))
            self.notes += self._describe(found)
            return Conditions(length, impulses=found)
        if program == "binary":
            return Conditions(length, impulses=find_impulses(self._squares(3)))
        return Conditions(length)

    def _squares(self, side: int) -> Array:
        return self.seen.unit(patches(self.seen.colours, side))

    def _describe(self, found: Impulses) -> tuple[str, ...]:
        if found.bands is None:
            return ("The impulses take many values, so every pixel is tested.",)
        if found.density < RARE:
            return ("Next to no impulses were found, so only the starkest are replaced.",)
        if found.bands == Impulses().bands:
            return ()
        dark, light = (
            " to ".join(dict.fromkeys(f"{self.seen.level(end):.5g}" for end in band))
            for band in found.bands
        )
        return (f"The impulses lie at {dark} and at {light}.",)

    def model(self) -> CellularModel:
        return CellularModel(self.shape)

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from .vectors import block_vectors

        return block_vectors(cast(CellularDesign, design), block, self.experiment.seed)

    def demonstrate(self, session: Session, count: int | None) -> Usage:
        """On as much of the first colour, from the top left, as makes one frame."""
        border = self.program.border
        line = cast(CellularLayout, session.layout).line - 2 * (border is not None)
        columns = min(self.picture.array.shape[1], line, 2 + math.isqrt(count or line**2))
        rows = -(-(count or DEMONSTRATED_PIXELS) // columns)
        part = Pixels(self.picture.colours[:rows, :columns, 0], self.picture.white)
        Passes(session, self.shape, self.program).run(self.code, part, None)
        text = (
            f"The test picture has {part.array.shape[0]} rows of {part.array.shape[1]} pixels. For "
            "another size, change `last_column` and `last_row` in every pass. Filter each colour "
            "on its own."
        )
        if border is not None:
            text += (
                f" This program wants a ring of frozen cells of {border:g} around the picture: the "
                "frame is two cells wider and higher."
            )
        if any(isinstance(item, Settle) for item in self.code):
            text += " It runs until nothing changes, so another picture may need more passes."
        if self.experiment.program.source in ("impulse", "gaussian", "binary"):
            text += " The settings were fitted to the noise in this picture."
        return Usage(text, {"kind": "pixel", "white": part.white})

    def exercise(self, session: Session, design: Design, random: Generator, rounds: int) -> None:
        frames(session, design, random, 2 * rounds)

    def start(self, session: Session) -> None:
        session.configure()

    def run_stage(self, session: Session, stage: int) -> Row:
        picture = self.picture
        output = Passes(session, self.shape, self.program).run(self.code, self.seen, self.frozen)
        output = replace(picture, array=output.array)
        if self.frozen is not None and self.seen.array is not picture.array:
            output.colours[self.frozen] = picture.colours[self.frozen]
        self.outputs = {"input": picture.array, "output": output.array}
        if self.reference is None:
            return {}
        self.outputs["clean"] = self.reference.array
        return {"psnr_in": picture.psnr(self.reference), "psnr": output.psnr(self.reference)}

    def summarise(self, session: Session, history: list[Row]) -> Row:
        return {"pixels": self.picture.colours.size} | self.figures | history[-1]


class NoisyPictureJob(PictureJob):
    """An experiment's job: noise is added to the picture, and the result is scored."""

    def __init__(self, experiment: CellularExperiment, data: Any) -> None:
        section, noise = experiment.data, experiment.noise
        name = section.source if data is None else "the picture"
        if data is None and name in PHOTOGRAPHS:
            data = photograph(name)
        elif data is None and name.lower().endswith(".npy") and Path(name).is_file():
            data = read_numpy(Path(name))[0]
        elif data is None:
            from .pictures import read_picture

            data = read_picture(Path(name)).array
        whole = Pixels.of(data, name, section.bits)
        rows, columns = section.size or whole.array.shape[:2]
        if section.limit:
            rows = min(rows, math.isqrt(section.limit))
            columns = min(columns, section.limit // rows)
        check_size("data.size", rows, columns)
        clean = replace(whole, array=cut(whole.array, rows, columns))
        noisy = add_noise(clean, noise.kind, noise.amount, experiment.seed)
        super().__init__(experiment, experiment.program.source, noisy, reference=clean)

    def copy_of(self, data: Any) -> Copy:
        write = partial(np.save, arr=np.asarray(data))
        return Copy("kept-data.npy", write, {"data.source": "kept-data.npy"})
