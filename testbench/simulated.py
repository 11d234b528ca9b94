"""The driver on a simulated shell's own ports."""

from abc import abstractmethod

import numpy as np

from ..driver.driver import Driver
from ..driver.machine import Advance
from ..driver.packing import beats, pack, record_count, take
from ..rtl.layout import Layout
from ..rtl.shell import Op
from ..sim_models.errors import GatewareError
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from ..sim_models.randomness import sample_order

CHUNK_ELEMENTS = 1 << 17


def operations(op: Op, data: bytes) -> Array:
    """Payloads of the shell's ``control`` stream."""
    return np.frombuffer(data, np.uint8).astype(np.uint32) | op << 8


def integers(rows: Array) -> list[int]:
    """Each row of bytes as one payload."""
    return [int.from_bytes(row.tobytes(), "little") for row in rows]


class SimulatedDriver(Driver):
    """Turns the driver's calls into stream traffic; a subclass owns the simulator."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.beat_bytes = 4 * -(-sum(field.bits for field in layout.sample.beat) // 32)

    @abstractmethod
    def exchange(self, samples: Array, control: Array) -> tuple[Array, bytes]:
        """Send rows of ``beat_bytes`` bytes, then control payloads, taking all that comes back.

        Gives the results, as rows of bytes that may be padded, and the read-back bytes.
        """

    def write_space(self, space: int, data: bytes) -> None:
        self._control(space, operations(Op.WRITE, data))

    def read_space(self, space: int, size: int) -> bytes:
        data = self._control(space, operations(Op.READ, bytes(size)))[1]
        if len(data) != size:
            raise GatewareError(f"the shell gave {len(data)} bytes where {size} were read")
        return data

    def stream(self, samples: Records, shuffle: int | None, advance: Advance) -> Array:
        sample = self.layout.sample
        order = sample_order(record_count(samples), shuffle)
        chunk = max(1, CHUNK_ELEMENTS // sum(field.count or 1 for field in sample.fields))
        results = []
        for start in range(0, len(order), chunk):
            span = slice(start, start + chunk)
            part = take(samples, span if shuffle is None else order[span])
            rows = pack(sample.beat, beats(sample, part), self.beat_bytes)
            results.append(self.exchange(rows, operations(Op.READ, b""))[0])
            advance(record_count(part))
        results.append(self._control(0, operations(Op.READ, b""))[0])
        return np.concatenate(results)

    def _control(self, space: int, payloads: Array) -> tuple[Array, bytes]:
        """The closing SELECT is taken only once everything before it is finished."""
        select = operations(Op.SELECT, bytes([space]))
        no_samples = np.zeros((0, self.beat_bytes), np.uint8)
        return self.exchange(no_samples, np.concatenate([select, payloads, select]))
