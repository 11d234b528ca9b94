"""The keys of a trained network's experiment."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ....sim_models.graph.formats import MOST_TILE_ROWS
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.library import DEVICES
from ...networks import InputSection, network_bytes
from ...runs.experiment import Experiment
from ...support.sections import Section, Share
from ...support.times import as_times
from ..device_source import NAMED_IN_JSON
from ..pulse.sections import ArraySection, ConverterSection, DeviceSection
from .laws import LAWS, law_of

KEYS_OF_A_LAW = {"source", "read_noise_share", "read_noise_floor_share", "g_max"}
KEYS_OF_A_LAW |= {"stuck_share", "stuck_high_share", "wait_seconds"}


@dataclass(frozen=True, eq=False)
class ModelFile:
    """The bytes of one whole ONNX file."""

    name: str
    content: Array

    @classmethod
    def of(cls, source: Any) -> "ModelFile":
        if isinstance(source, ModelFile):
            return source
        name = source if isinstance(source, str) else type(source).__name__
        return cls(name, np.frombuffer(network_bytes(source), np.uint8))


def _model(value: Any) -> Any:
    return value if isinstance(value, str) else ModelFile.of(value)


class ModelSection(Section):
    source: Annotated[Any, PlainValidator(_model), NAMED_IN_JSON]
    """An ONNX file; in Python, also a fitted scikit-learn MLPClassifier."""


class ProgrammedDevice(DeviceSection):
    """Each key but ``source`` replaces the device's own value."""

    NAMES = DEVICES | {name: law.title for name, law in LAWS.items()}
    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {}

    def built_in(self, name: str) -> PulseDevice:
        return LAWS[name].device(name) if name in LAWS else super().built_in(name)

    def programmed(self) -> PulseDevice:
        """As ``load`` gives it, but before any wait."""
        device = self.model_copy(update={"wait_seconds": None}).load()
        given = {key for key, value in self if value != type(self).model_fields[key].default}
        if law_of(device) and (others := given - KEYS_OF_A_LAW):
            raise SynloomError(
                f"device.{min(others)} does not apply to {device.name}, which has laws of its own: "
                "use programming.error_factor and drift_factor"
            )
        if self.drift_model != "exact":
            raise SynloomError("device.drift_model applies only to training: leave it out")
        return device

    def _needs_a_wait(self) -> bool:
        return False


class Tiles(ArraySection):
    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {}

    rows: int = Field(256, ge=2, le=MOST_TILE_ROWS)
    """Rows of the largest tile. A taller layer is cut into several, each with its own ADCs."""
    columns: int = Field(256, ge=1, le=MOST_TILE_ROWS)
    """Columns of the largest tile, each a G+ and a G− line."""


class Readout(ConverterSection):
    compensate_drift: bool = True
    """Scale each tile's outputs back to the mean size that they had when it was programmed."""


class Programming(Section):
    tolerance_share: Share | None = None
    """Write-and-verify stops within this share of the range; unset, half a mean step."""
    most_pulses: int | None = Field(None, ge=1, le=1 << 20)
    """It gives a weight up after so many; unset, 100 and four times the pulses up."""
    error_factor: float = Field(1.0, ge=0, le=100)
    """Multiplies the programming error and the 1/f noise of pcm and reram."""
    drift_factor: float = Field(1.0, ge=0, le=100)
    """Multiplies pcm's drift exponents, and the growth of reram's error."""


class GraphExperiment(Experiment):
    BRIEF: ClassVar[dict[str, Any]] = {"data.limit": 4}
    TINY: ClassVar[dict[str, Any]] = {"data.limit": 2}

    task: Literal["infer"] = "infer"
    """What the engine is put to."""
    after: Annotated[tuple[float, ...], BeforeValidator(as_times)] = ()
    """Times since programming at which to test, in seconds or as in "1s,1d,1y"."""
    model: ModelSection
    data: InputSection = InputSection()
    device: ProgrammedDevice = ProgrammedDevice()
    programming: Programming = Programming()
    array: Tiles = Tiles()
    readout: Readout = Readout()
