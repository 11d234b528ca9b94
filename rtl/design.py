"""An engine's gateware before elaboration, and the room that an FPGA has for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, ClassVar

from amaranth.lib import wiring

from ..sim_models.errors import SynloomError
from .boot import Boot
from .core import Core
from .layout import Layout
from .pads import Pad
from .resources import Resources


class Design(ABC):
    """A shape and a build, both frozen dataclasses.

    The shape decides the bits. The build's fields are integers or booleans that decide only
    speed and area; users override them under ``[build]``, and a board reports them.
    """

    engine: ClassVar[str]

    boot: Boot | None = None
    """What a board holds at power-up, and returns to at reset but for its memories."""

    pads: tuple[Pad, ...] = ()
    """Pins of its own, for which its core has ``pad_ports`` and takes a ``microsecond`` strobe."""

    def __init__(self, shape: Any, build: Any) -> None:
        self.shape = shape
        self.build = build

    @classmethod
    @abstractmethod
    def default_build(cls, shape: Any, resources: Resources | None) -> Any:
        """The build for an FPGA with these resources or, given None, for quick simulation."""

    @property
    @abstractmethod
    def layout(self) -> Layout:
        """The engine's interface. Only the arrangement of words and beats may follow the build."""

    @abstractmethod
    def core(self) -> Core:
        """A fresh instance of the engine."""

    @abstractmethod
    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        """The components that ``synloom export --block`` offers, at this shape and build."""

    @property
    def sprams(self) -> int:
        """iCE40 SPRAMs that the engine uses; the sample store takes the rest."""
        return 0

    def clock_mhz(self, resources: Resources) -> float:
        """The clock to try first."""
        return resources.clock_mhz

    @property
    def identity(self) -> dict[str, Any]:
        return {"engine": self.engine, "shape": asdict(self.shape), "build": asdict(self.build)}


def check_build(build: Any, *, powers_of_two: bool = False, **ranges: tuple[int, int]) -> None:
    """Refuse a build key outside its range, both ends included."""
    for name, (low, high) in ranges.items():
        value = getattr(build, name)
        if not low <= value <= high or (powers_of_two and value & value - 1):
            kind = "a power of two from " * powers_of_two
            raise SynloomError(f"build.{name} = {value}: use {kind}{low} to {high}")
