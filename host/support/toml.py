"""Reading and writing TOML."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from pydantic import BaseModel

from ...sim_models.errors import SynloomError
from .files import read_text
from .sections import without_percents


def read_toml(path: Path, remedy: str, most_megabytes: int = 1) -> dict[str, Any]:
    """``remedy`` says what to do about a file that is too large, or is not TOML."""
    if path.stat().st_size > most_megabytes << 20:
        raise SynloomError(f"{path} is over {most_megabytes} MB: {remedy}")
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if bare := re.search(r"^[^#\"'\n=]*=[^#\"'\n]*?([\d.]{1,20} ?%)", text, re.MULTILINE):
            remedy = f'put the share in quotes, as "{bare[1]}"'
        raise SynloomError(f"{path} is not TOML ({error}): {remedy}") from None


def parse_value(text: str) -> Any:
    """A value typed on the command line: TOML with bare percentages, or else the text itself."""
    quoted = '"' in text or "'" in text
    try:
        return tomllib.loads(f"value = {text if quoted else without_percents(text)}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text


def commented_toml(section: BaseModel, path: str = "") -> str:
    """Every key with its value and meaning; those left unset are commented out."""
    lines, tables = [], []
    values = section.model_dump(mode="json", exclude_none=True)
    for key, field in type(section).model_fields.items():
        value = getattr(section, key)
        comment = f"# {' '.join(field.description.split())}\n" if field.description else ""
        if isinstance(value, BaseModel):
            tables.append(f"\n{comment}[{path}{key}]\n{commented_toml(value, f'{path}{key}.')}")
        elif value is None:
            lines.append(f"{comment}# {key} =\n")
        else:
            lines.append(f"{comment}{key} = {_written(values[key])}\n")
    return "".join(lines + tables)


def plain_toml(values: Mapping[str, Any]) -> str:
    """The keys that have a value, with the arrays last."""
    keys = sorted(values, key=lambda key: isinstance(values[key], np.ndarray))
    return "".join(f"{key} = {_written(values[key])}\n" for key in keys if values[key] is not None)


def _written(value: Any, indent: str = "") -> str:
    """A value on one line, but for matrices and lists of sentences, which have a row to a line."""
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return f"[{', '.join(map(repr, value.tolist()))}]"
    if isinstance(value, np.ndarray | tuple):
        rows = "".join(f"{indent}  {_written(row, indent + '  ')},\n" for row in value)
        return f"[\n{rows}{indent}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_written, value)) + "]"
    plain = value.item() if isinstance(value, np.generic) else value
    return tomli_w.dumps({"v": plain}).removeprefix("v = ").strip()
