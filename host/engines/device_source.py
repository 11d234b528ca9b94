"""``device.source``: a built-in device's name, a file, or the device itself."""

from collections.abc import Callable, Collection
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import PlainSerializer, PlainValidator

from ...sim_models.errors import SynloomError
from ..devices.files import ENGINE_OF, Kind, device_paths, is_device_file, kind_of, read_device
from ..support.sections import suggestion


def accepting(kind: type[Any]) -> PlainValidator:
    def validate(value: Any) -> Any:
        if not isinstance(value, str | kind):
            raise ValueError(f"give a built-in device's name, a file, or a {kind.__name__}")
        return value

    return PlainValidator(validate)


def _dumped(value: Any, info: Any) -> Any:
    return value.name if info.mode == "json" and not isinstance(value, str) else value


NAMED_IN_JSON = PlainSerializer(_dumped)


def find_device(
    source: Any, kind: type[Any], names: Collection[str], built_in: Callable[[str], Any]
) -> Any:
    if not isinstance(source, str):
        return source
    if source.lower() in names:
        return built_in(source.lower())
    # The names of the optic devices have a decimal point, which is no suffix.
    if not (Path(source).suffix[1:].isalpha() or Path(source).exists()):
        raise SynloomError(f"there is no device or file {source}: {suggestion(source, names)}")
    return load_device(source, kind)


def load_device(path: str | PathLike[str], kind: type[Kind]) -> Kind:
    """The device in a device file, or the one fitted to measurement files, split by commas."""
    paths = device_paths(path)
    if len(paths) == 1 and is_device_file(paths[0]):
        model = read_device(paths[0])[0]
    else:
        from ..devices.device import DeviceRecord

        model = DeviceRecord.load(*paths).model
    if not isinstance(model, kind):
        found = kind_of(type(model))
        raise SynloomError(
            f"{path} is a {found} device, and this engine takes a {kind_of(kind)} device: "
            f"use a preset of the {ENGINE_OF[found]} engine"
        )
    return model
