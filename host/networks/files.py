"""ONNX files, read within limits and made whole."""

from collections.abc import Iterator
from math import prod
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message

from ...sim_models.errors import SynloomError
from .limits import MAX_MEGABYTES, Budget, check_limit

OTHER_FORMATS = {
    b"PK\x03\x04": "an archive, such as PyTorch and Keras save",
    b"\x80": "a pickle",
    b"\x89HDF": "an HDF5 file, such as Keras saves",
    b"version https://git-lfs": "a Git LFS pointer to a file that was not fetched",
}


def read_model(path: Path) -> onnx.ModelProto:
    """The model, with its external data inside it."""
    if not path.is_file():
        raise SynloomError(f"there is no file {path}: give the path of an .onnx file")
    try:
        room = _room_after(path.stat().st_size, MAX_MEGABYTES << 20)
        model, budget = _parse(path.read_bytes()), Budget()
        check_limit("nodes", len(model.graph.node))
        for tensor in _tensors(model):
            budget.spend("stored constants", abs(prod(tensor.dims)))
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                room = _inline(tensor, path.parent, room)
    except (SynloomError, OSError) as error:
        raise SynloomError(f"{path}: {error}") from None
    return model


def _parse(content: bytes) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.output and model.opset_import):
        known = (kind for start, kind in OTHER_FORMATS.items() if content.startswith(start))
        kind = next(known, "cut short, damaged or of another format")
        raise SynloomError(f"this is no ONNX model, but {kind}: export the network as ONNX")
    if model.graph.sparse_initializer:
        raise SynloomError("it has sparse weights: export them as dense ones")
    return model


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """Every tensor, however deep, so that onnxruntime is left no file to open."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from _tensors(part)


def _room_after(size: int, room: int) -> int:
    if size > room:
        raise SynloomError(f"over {MAX_MEGABYTES} MB are too many: use a smaller network")
    return room - size


def _inline(tensor: onnx.TensorProto, folder: Path, room: int) -> int:
    """Gives how many bytes of ``room`` are left."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    damaged = SynloomError(f"its external data {location!r} is cut short or damaged: copy it again")
    try:
        file = (folder / location).resolve()
        start, length = int(entries.get("offset", 0)), int(entries.get("length", 0))
    except (ValueError, TypeError, RuntimeError):
        raise damaged from None
    if not file.is_relative_to(folder.resolve()):
        raise SynloomError(
            f"its external data {location!r} leads outside the model's folder: "
            "put a copy beside the model, and not a link"
        )
    if not file.is_file():
        raise SynloomError(f"its weights are in {location!r}, which is missing: put it beside it")
    rest = file.stat().st_size - start
    length = length if "length" in entries else rest
    if start < 0 or not 0 <= length <= rest:
        raise damaged
    room = _room_after(length, room)
    with file.open("rb") as stream:
        stream.seek(start)
        tensor.raw_data = stream.read(length)
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")
    return room
