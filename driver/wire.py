"""Commands and samples as the bytes that cross the link."""

import re
import struct
from collections.abc import Iterator

import numpy as np

from ..rtl.layout import SampleFormat
from ..rtl.link.protocol import MAX_ARGUMENT, MODE, Command
from ..sim_models.compiling import compiled
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from .packing import pack, record_count, take

TRIAL_SAMPLES = 256
ZEROS = re.compile(rb"(\0{8,})")
"""A run that is longer than the two commands which leave it out."""


def command(code: Command, argument: int = 0) -> bytes:
    return struct.pack("<BH", code, argument)


def with_data(code: Command, data: bytes) -> Iterator[bytes]:
    for start in range(0, len(data), MAX_ARGUMENT):
        part = data[start : start + MAX_ARGUMENT]
        yield command(code, len(part)) + part


def counted(code: Command, size: int) -> Iterator[bytes]:
    for start in range(0, size, MAX_ARGUMENT):
        yield command(code, min(MAX_ARGUMENT, size - start))


def writing(space: int, data: bytes) -> Iterator[bytes]:
    yield command(Command.SELECT, space)
    for number, part in enumerate(ZEROS.split(data)):
        if number % 2:
            yield from counted(Command.CLEAR, len(part))
        else:
            yield from with_data(Command.WRITE, part)


def reading(space: int, size: int) -> list[bytes]:
    return [command(Command.SELECT, space), *counted(Command.READ, size)]


def mode(**fields: int) -> bytes:
    record = {field.name: np.array([fields.get(field.name, 0)]) for field in MODE}
    return command(Command.MODE, int(pack(MODE, record)[0, 0]))


def parameters(start: int, stop: int = 0, key: int = 0) -> bytes:
    return b"".join(with_data(Command.PARAMETERS, struct.pack("<III", start, stop, key)))


def encode(sample: SampleFormat, samples: Records, coded: bool) -> tuple[Array, Array]:
    """The samples' bytes end to end, and where each sample starts, and the last one ends."""
    rows = scalars = pack(sample.scalars, samples)
    if sample.vector:
        rows = np.hstack([scalars, pack([sample.vector], samples)])
    if coded:
        return _skip_zeros(np.ascontiguousarray(rows), scalars.shape[1])
    return rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1]


def worth_coding(sample: SampleFormat, samples: Records) -> bool:
    """Whether skipping runs of zeros shortens these samples, judged on a spread of them."""
    if sample.vector is None:
        return False
    trial = take(samples, slice(None, None, 1 + record_count(samples) // TRIAL_SAMPLES))
    return len(encode(sample, trial, True)[0]) < record_count(trial) * sample.plain_bytes


@compiled()
def _skip_zeros(rows: Array, scalar_bytes: int) -> tuple[Array, Array]:
    data = np.empty(2 * rows.size, np.uint8)
    starts = np.zeros(len(rows) + 1, np.int64)
    size = 0
    for number, row in enumerate(rows):
        in_run = False
        for column, byte in enumerate(row):
            if in_run and byte == 0 and data[size - 1] < 255:
                data[size - 1] += 1
                continue
            in_run = byte == 0 and column >= scalar_bytes
            data[size] = byte
            size += 1
            if in_run:
                data[size] = 0
                size += 1
        starts[number + 1] = size
    return data[:size].copy(), starts
