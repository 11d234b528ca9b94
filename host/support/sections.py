"""The tables of users' TOML files, and what to say when one is wrong."""

import copy
import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Annotated, Any, ClassVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ...sim_models.errors import SynloomError

PERCENT = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?|\.\d+)\s*%")


def without_percents(text: str) -> str:
    """Each ``7%`` as ``0.07``: the very float that typing that gives, which 7 / 100 need not be."""
    return PERCENT.sub(lambda found: repr(float(f"{found[1]}e-2")), text)


def _as_share(value: Any) -> float:
    try:
        share = float(without_percents(value) if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        raise ValueError("write a share like 5% or 0.05") from None
    if 1 < share <= 100 and "%" not in str(value):
        raise ValueError(f"this is a share: write {share:g}% or {share / 100:g}")
    if not 0 <= share <= 1:
        raise ValueError("give a share from 0 to 1, which is at most 100%")
    return share


Share = Annotated[float, BeforeValidator(_as_share)]
"""Written ``0.05`` or ``5%``. A key narrows it with ``Field``."""


class Section(BaseModel):
    """A table of an experiment file. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    NAMES: ClassVar[Collection[str]] = ()
    """The built-in things that its ``source`` may name, which outrank files of those names."""

    OLD_DEFAULTS: ClassVar[dict[str, Any]] = {}
    """For each key whose default has changed, the value that gives version 1's results."""

    def given(self) -> dict[str, Any]:
        """The keys that were set, in nested dicts. Unlike in a dump, a device stays an object."""
        return {
            key: value.given() if isinstance(value, Section) else copy.copy(value)
            for key, value in self
            if key in self.model_fields_set
        }

    def old_defaults(self) -> dict[str, Any]:
        """Those of this table and the ones inside it, by dotted key, but for keys that were set."""
        keys = {k: v for k, v in self.OLD_DEFAULTS.items() if k not in self.model_fields_set}
        for name, table in self:
            if isinstance(table, Section):
                keys |= flattened(table.old_defaults(), f"{name}.")
        return keys


def suggestion(word: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(word.lower(), known, 1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"


def explain(kind: type[BaseModel], error: ValidationError) -> str:
    """The first fault that pydantic found, in one line."""
    faults = error.errors()
    fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
    path = [str(part) for part in fault["loc"]]
    key, message = ".".join(path), fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key}: {suggestion(path[-1], known_keys(kind, path[:-1]))}"
    if fault["type"] == "missing":
        return f"{key} is missing: add it"
    if isinstance(fault["input"], dict):
        return f"{key}: {message}" if key else message
    return (
        f"{key} = {' '.join(str(fault['input']).split())[:60]}: {message[0].lower()}{message[1:]}"
    )


def known_keys(kind: Any, path: list[str]) -> list[str]:
    """The keys that the table at ``path`` may have."""
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return [key for choice in get_args(kind) for key in known_keys(choice, path)]
    path = [part for part in path if not part.isdigit()]
    if not path:
        return list(kind.model_fields)
    field = kind.model_fields.get(path[0])
    return known_keys(field.annotation, path[1:]) if field else []


def assign(raw: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key."""
    *path, last = key.split(".")
    for part in path:
        raw = raw.setdefault(part, {})
        if not isinstance(raw, dict):
            raise SynloomError(f"cannot set {key}: {part} is a value, not a table")
    # A fitted ``synloom.Device`` stands for the engine's device that it holds.
    raw[last] = str(value) if isinstance(value, PathLike) else getattr(value, "model", value)


def flattened(raw: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in raw.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat
