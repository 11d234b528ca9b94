"""Templates, and programs of them, as users write them."""

import json
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ....sim_models.fixed import Array
from ...support.sections import Section

Unit = Annotated[float, Field(ge=-1, le=1)]
Band = tuple[Unit, Unit]


class Template(Section):
    """ẋ = −x + A∗y + B∗u + I, where u is the output of the template before it."""

    A: list[list[float]] = Field([[0.0]])
    """Feedback: 3×3 or 5×5 rows, or [centre, edge, diagonal], or the centre alone."""
    B: list[list[float]] = Field([[0.0]])
    """Control, in the same forms."""
    I: float = 0.0  # noqa: E741
    """Bias."""
    h: float = Field(0.5, gt=0, le=1)
    """Euler step."""
    steps: int = Field(8, ge=1, le=1_000_000)
    """Number of Euler steps."""
    settle: bool = False
    """Stop before ``steps`` once nothing changes."""
    start: Unit | None = None
    """x(0), if not u."""
    slope: float | None = Field(None, ge=1, le=128)
    """Makes A nonlinear: it then weighs clip(slope·(neighbour − centre), ±1) in place of y."""
    flag: bool = False
    """Take no steps, but let later templates change only the pixels where |A∗y + I| ≥ 1."""
    bistable: bool = False
    """Run the template although it has no single stable state."""

    @model_validator(mode="before")
    @classmethod
    def _either_case(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        names = {name.lower(): name for name in cls.model_fields}
        keys = [names.get(str(key).lower(), key) for key in raw]
        if len(set(keys)) < len(keys):
            raise ValueError("a key is there in both small and capital letters: keep one")
        return dict(zip(keys, raw.values(), strict=True))

    @field_validator("A", "B", mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if isinstance(value, int | float):
            return [[value]]
        if isinstance(value, list | tuple) and all(isinstance(v, int | float) for v in value):
            if len(value) != 3:
                raise ValueError("write rows in brackets, or [centre, edge, diagonal]")
            c, e, d = value
            return [[d, e, d], [e, c, e], [d, e, d]]
        return value

    @field_validator("A", "B")
    @classmethod
    def _square(cls, rows: list[list[float]]) -> list[list[float]]:
        if len(rows) not in (1, 3, 5) or any(len(row) != len(rows) for row in rows):
            raise ValueError("give 3 rows of 3 numbers, or 5 rows of 5")
        return rows

    @model_validator(mode="after")
    def _flag_alone(self) -> Self:
        if self.flag and (np.any(self.B) or self.start is not None or self.settle):
            raise ValueError("a flag takes only A, I and slope: move the rest to the next template")
        return self

    @property
    def radius(self) -> int:
        return max(len(self.A), len(self.B), 3) // 2


class Program(Section):
    """Templates, run one after another."""

    template: list[Template] = Field(min_length=1, max_length=256)
    border: Unit | None = None
    """A fixed value beyond the border, in place of the edge pixel."""
    bands: tuple[Band, Band] | None = None
    """Freeze every pixel that starts in neither of these two ranges."""

    @model_validator(mode="before")
    @classmethod
    def _single_template(cls, raw: Any) -> Any:
        """One template may stand under ``[template]``, or with no heading at all."""
        if isinstance(raw, dict) and isinstance(raw.get("template"), dict):
            return raw | {"template": [raw["template"]]}
        if isinstance(raw, dict) and {"a", "b"} & {str(key).lower() for key in raw}:
            own = {key: value for key, value in raw.items() if key in cls.model_fields}
            if "template" not in own:
                return own | {"template": [{k: v for k, v in raw.items() if k not in own}]}
        return raw

    @model_validator(mode="after")
    def _rising_bands(self) -> Self:
        if any(low > high for low, high in self.bands or ()):
            raise ValueError("write each of the bands as [lowest, highest]")
        return self

    def toml(self) -> str:
        """The program as a file, without the keys that were left unset."""
        values = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        tables = [values, *values.pop("template")]
        # JSON writes numbers, booleans and lists of them just as TOML does, and on one line.
        texts = ["".join(f"{k} = {json.dumps(v)}\n" for k, v in t.items()) for t in tables]
        return "\n[[template]]\n".join(texts).lstrip()

    @property
    def radius(self) -> int:
        return max(template.radius for template in self.template)


def widened(rows: Any, radius: int) -> Array:
    """A template's matrix, padded with zeros to a radius."""
    return np.pad(np.array(rows, float), radius - len(rows) // 2)
