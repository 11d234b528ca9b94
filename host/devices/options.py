"""What a user may say about a measurement, in place of a guess, and about the device."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError

from ...sim_models.errors import SynloomError
from ..support.sections import Section, Share, explain


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return [value] if isinstance(value, int | float) else value


Listed = BeforeValidator(_listed)
Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Branches = Annotated[tuple[float, ...], Listed, Field(max_length=2)]


class FitOptions(Section):
    """The keywords of ``Device.fit``, which are also the options of ``synloom device fit``."""

    kind: Literal["pulse", "trace", "loop", "two-state"] | None = None
    name: str | None = None

    sheet: Annotated[tuple[Name, ...], Listed] = ()
    columns: Annotated[tuple[Name, ...], Listed] = ()
    transpose: bool = False
    decimal: Literal[".", ","] | None = None
    unit: str | None = None
    log: Annotated[Literal["10", "e"], BeforeValidator(str)] | None = None
    time_unit: Literal["us", "ms", "s", "min", "h", "d"] | None = None
    read_voltage: float | None = None
    directions: Annotated[tuple[Literal["up", "down"], ...], Listed] = ()
    pulses: Annotated[tuple[PositiveInt, ...], Listed, Field(max_length=2)] = ()
    ramps: Literal["cycles", "devices"] | None = None
    volatile: bool = False
    retention: Any = None

    states: Annotated[tuple[PositiveInt, ...], Listed, Field(max_length=2)] = ()
    nonlinearity: Branches = ()
    neurosim: Branches = ()
    on_off: float | None = Field(None, gt=1)
    g_min: float | None = Field(None, ge=0)
    g_max: PositiveFloat | None = None
    potentiation_only: bool = False
    stepped: bool = False
    one_pulse_reset: bool = False

    write_noise: Share | None = None
    read_noise: Share | None = None
    variation: Share | None = None
    stuck: Share | None = None
    failed_writes: Share | None = None
    drift: Share | None = None
    pulse_energy: PositiveFloat | None = None

    @classmethod
    def checked(cls, options: dict[str, Any]) -> Self:
        try:
            found = cls.model_validate({k: v for k, v in options.items() if v is not None})
        except ValidationError as error:
            raise SynloomError(explain(cls, error)) from None
        if found.read_voltage == 0:
            raise SynloomError("--read-voltage is 0: give the voltage at which the current flowed")
        return found

    def refuse(self, keys: tuple[str, ...], what: str) -> None:
        """Stop if any of these was given, since it would be ignored."""
        for key in keys:
            value, default = getattr(self, key), type(self).model_fields[key].default
            if value is not None and (default is None or value != default):
                option = key.replace("_", "-")
                raise SynloomError(f"--{option} does not apply to {what}: leave it out")


FILE_KEYS: tuple[str, ...] = ("sheet", "columns", "transpose", "decimal", "unit", "read_voltage")
FILE_KEYS += ("log", "time_unit", "volatile", "retention")
RAMP_KEYS = ("directions", "pulses", "ramps")
CURVE_KEYS = ("states", "nonlinearity", "neurosim")
RANGE_KEYS = ("on_off", "g_min", "g_max")
PULSE_KEYS: tuple[str, ...] = (
    "potentiation_only",
    "read_noise",
    "variation",
    "drift",
    "pulse_energy",
)
PULSE_KEYS += ("stepped", "one_pulse_reset")
