"""Device files: readable TOML with a format version."""

import dataclasses
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ...sim_models.binary.device import TwoStateDevice
from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ...sim_models.perturb.device import LoopDevice
from ...sim_models.pulse.device import PulseDevice
from ..support.files import replacing
from ..support.sections import Share, suggestion
from ..support.toml import plain_toml, read_toml

FORMAT = 1
MAX_MEGABYTES = 16
MAX_PULSES = 2_000_000
DIGITS = 7
SHARES = ("_share", "stuck_on", "stuck_off", "failed_writes", "cv")
"""How the names of a device's shares end."""

DeviceModel = PulseDevice | LoopDevice | TwoStateDevice
Kind = TypeVar("Kind", PulseDevice, LoopDevice, TwoStateDevice)
KINDS: dict[str, type[DeviceModel]] = {
    "pulse": PulseDevice,
    "loop": LoopDevice,
    "two-state": TwoStateDevice,
}
ENGINE_OF = {"pulse": "pulse", "loop": "perturb", "two-state": "binary"}


def kind_of(model: type[DeviceModel]) -> str:
    return next(name for name, kind in KINDS.items() if issubclass(model, kind))


def device_paths(source: str | PathLike[str]) -> list[Path]:
    whole = Path(source).expanduser()
    paths = [whole] if whole.is_file() else [Path(p).expanduser() for p in str(source).split(",")]
    for path in paths:
        if not path.is_file():
            raise SynloomError(
                f"there is no device or file {path}: `synloom list` shows the built-in devices"
            )
    return paths


def is_device_file(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".toml" or file.read(32).startswith(b"# A Synloom device")


def check_device_path(path: Path) -> None:
    """The suffix keeps a device from being saved over the measurement that it came from."""
    if path.suffix.lower() != ".toml" or not path.parent.is_dir():
        raise SynloomError(
            f"cannot save a device as {path}: name a .toml file in a folder that exists"
        )


def save_device(
    device: DeviceModel, path: str | PathLike[str], record: Mapping[str, Any] | None = None
) -> None:
    """``record`` holds tables about the fit, which change nothing in the device."""
    check_device_path(Path(path))
    values = {field.name: getattr(device, field.name) for field in dataclasses.fields(device)}
    notes = values.pop("notes")
    record = record or ({"reading": {"notes": notes}} if notes else None)
    text = "# A Synloom device. Conductances are in siemens, and shares run from 0 to 1.\n"
    text += plain_toml({"format": FORMAT, "kind": kind_of(type(device))} | values)
    if record:
        text += "\n# What follows records the fit. Editing it does not change the device.\n"
        text += "\n".join(f"[{title}]\n{plain_toml(table)}" for title, table in record.items())
    with replacing(Path(path)) as scratch:
        scratch.write_text(text, "utf-8", "replace")


def read_device(path: Path) -> tuple[DeviceModel, dict[str, dict[str, Any]]]:
    """A device file's device, and the tables that record its fit."""
    raw = read_toml(path, "correct the device file, or fit it again", MAX_MEGABYTES)
    version, kind = raw.pop("format", None), str(raw.pop("kind", "")).strip().lower()
    if version is None or kind not in KINDS:
        raise SynloomError(
            f"{path} is not a device file, which has a format and a kind "
            f"({', '.join(KINDS)}): make one with `synloom device fit`"
        )
    if str(version) not in (f"{FORMAT}", f"{FORMAT}.0"):
        raise SynloomError(f"{path} has format {version}, not {FORMAT}: upgrade Synloom")
    record = {key: raw.pop(key) for key in list(raw) if isinstance(raw[key], dict)}
    try:
        for key in raw.keys() | record.keys() - {"figures", "reading", "measured"}:
            if key not in (known := get_type_hints(KINDS[kind])):
                raise SynloomError(f"unknown key {key}: {suggestion(key, known)}")
        for title, table in record.items():
            for key in table.keys() & get_type_hints(KINDS[kind]).keys():
                if title != "figures" and key != "notes":
                    raise SynloomError(f"{key} has no effect under [{title}]: move it to the top")
        notes = record.get("reading", {}).get("notes", ())
        usual = {"name": path.stem, "source": path.name, "notes": notes}
        return build_model(KINDS[kind], usual | raw), record
    except SynloomError as error:
        raise SynloomError(f"{path}: {error}") from None


def build_model(kind: type[DeviceModel], values: Mapping[str, Any]) -> DeviceModel:
    """A device from values that a person may have typed."""
    hints, checked = get_type_hints(kind), {}
    for field in dataclasses.fields(kind):
        key = field.name
        if key in values:
            checked[key] = _checked(key, values[key], hints[key])
        elif field.default is dataclasses.MISSING:
            raise SynloomError(f"{key} is missing: add it")
    return kind(**checked)


def _checked(key: str, value: Any, hint: Any) -> Any:
    if value is not None and Array in (hint, *get_args(hint)):
        try:
            return np.array(value, float)
        except (ValueError, TypeError):
            raise SynloomError(f"{key}: give numbers, in rows of equal length") from None
    if value is None:
        return None
    try:
        checked = TypeAdapter(Share if key.endswith(SHARES) else hint).validate_python(value)
    except ValidationError as error:
        message = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise SynloomError(f"{key} = {str(value)[:40]}: {message}") from None
    if isinstance(checked, float) and not np.isfinite(checked):
        raise SynloomError(f"{key} = {value}: give a finite number")
    if key.startswith("pulses_") and not (key == "pulses_up") <= checked <= MAX_PULSES:
        raise SynloomError(f"{key} = {value}: give 1 to {MAX_PULSES:,} pulses")
    if key == "on_off" and checked <= 1:
        raise SynloomError(f"{key} = {value}: give a ratio above 1")
    return checked


def rounded(values: Array) -> Array:
    """To ``DIGITS`` significant digits, so that a fitted table is short and saves exactly."""
    return np.array([float(f"{value:.{DIGITS}g}") for value in values.flat]).reshape(values.shape)
