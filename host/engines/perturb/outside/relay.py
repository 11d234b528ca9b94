"""The host's side of a relay: gateware on any target, with a far end behind its port."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .....driver.machine import Advance, Machine
from .....driver.packing import beats, pack, record_count, take, unpack
from .....rtl.perturb.outside.relay import Carried, RelayDesign
from .....sim_models.fixed import Array
from .....sim_models.model import Records
from .....sim_models.perturb.port import FarEnd, Payload
from .....sim_models.randomness import sample_order


class RelayMachine(Machine):
    """To its caller it is the controller that ``outer`` has inside its relay."""

    def __init__(self, design: RelayDesign, outer: Machine, far_end: FarEnd) -> None:
        self.layout, self.outer, self.far_end = design.inner, outer, far_end
        self._commands, self._replies = design.port
        self._size = outer.layout.sample.lanes or 1

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.outer.configure(settings)

    def write(self, region: str, values: Array) -> None:
        self.outer.write(region, values)

    def read(self, region: str) -> Array:
        return self.outer.read(region)

    def write_counters(self, counters: Mapping[str, int]) -> None:
        self.outer.write_counters(counters)

    def read_counters(self) -> dict[str, int]:
        return self.outer.read_counters()

    def close(self) -> None:
        self.outer.close()

    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        sample, results = self.layout.sample, []
        for number in sample_order(record_count(samples), shuffle):
            for beat in pack(
                sample.beat, beats(sample, take(samples, slice(number, number + 1))), self._size
            ):
                results += self._converse([Carried.BEAT], beat[None])
            advance(1)
        rows = np.array([row[: self.layout.result_bytes] for row in results], np.uint8)
        return unpack(self.layout.result, rows.reshape(-1, self.layout.result_bytes))

    def _converse(self, carried: list[Carried], rows: Array) -> list[Array]:
        """Answer commands until the controller is free, and give its results."""
        results = []
        while carried:
            sent = {"carried": np.array(carried, np.uint8), "payload": rows}
            given, carried = self.outer.process(sent, None, lambda count: None), []
            for is_command, row in zip(given["command"], given["payload"], strict=True):
                if is_command:
                    command = unpack(self._commands, row[None])
                    replies = self.far_end.answer({k: v[0].tolist() for k, v in command.items()})
                    carried, rows = self._packed(replies)
                else:
                    results.append(row)
                    self.far_end.advance()
        return results

    def _packed(self, replies: list[Payload]) -> tuple[list[Carried], Array]:
        carried = [Carried.REPLY] * (len(replies) - 1)
        carried.append(Carried.LAST_REPLY if replies else Carried.NO_REPLY)
        columns = {
            field.name: field.fit([reply.get(field.name, 0) for reply in replies or [{}]])
            for field in self._replies
        }
        return carried, pack(self._replies, columns, self._size)
