"""Test vectors from the golden model: what a bench sends to a component, and must get back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..driver.machine import Advance, Machine
from ..driver.packing import pack
from ..driver.spaces import region_words
from ..rtl.core import REGION_LATENCY
from ..rtl.layout import CYCLES
from ..rtl.shell import Op
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from .simulated import SimulatedDriver, integers


@dataclass
class Step:
    """Set the ``hold`` inputs, ``send``, wait for all that is in ``expect``, then ``linger``.

    Payloads are as for ``Bench.exchange``. ``care`` may give a mask for each expected payload, and
    ``see`` the values that plain outputs must have settled to by the end. ``sums`` has what plain
    outputs, such as strobes, must add up to over the step's cycles; "PORT if STROBE" counts a
    port only in the cycles of another.
    """

    send: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    expect: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    hold: Mapping[str, int] = field(default_factory=dict)
    linger: int = 0
    care: Mapping[str, Sequence[int]] = field(default_factory=dict)
    see: Mapping[str, int] = field(default_factory=dict)
    sums: Mapping[str, int] = field(default_factory=dict)


def loading(words: Mapping[int, int], port: str = "host", rest: int = 0) -> list[Step]:
    """Store words, by address, through a ``RegionSignature``, with ``rest`` cycles after each."""
    steps, done = [], {f"{port}__write": 0}
    for address, word in words.items():
        hold = {"select": 1, "write": 1, "address": address, "write_data": word}
        steps.append(Step(hold={f"{port}__{name}": hold[name] for name in hold}, linger=1))
        steps += [Step(hold=done, linger=rest)] if rest else []
    release = Step(hold={f"{port}__select": 0}, linger=4)
    return [*steps, Step(hold=done, linger=REGION_LATENCY), release]


def reading(words: Mapping[int, int], port: str = "host") -> list[Step]:
    """These words must come back through such a port."""
    steps = [
        Step(
            hold={f"{port}__select": 1, f"{port}__address": address},
            linger=REGION_LATENCY + 1,
            see={f"{port}__read_data": word},
        )
        for address, word in words.items()
    ]
    return [*steps, Step(hold={f"{port}__select": 0}, linger=4)]


class Recorder(SimulatedDriver):
    """Runs on the golden model, and notes the traffic that the same run makes at a shell."""

    def __init__(self, golden: Machine) -> None:
        super().__init__(golden.layout)
        self.golden = golden
        self.steps: list[Step] = []

    def exchange(self, samples: Array, control: Array) -> tuple[Array, bytes]:
        sent = {"samples": integers(samples)} if len(samples) else {"control": control.tolist()}
        self.steps.append(Step(sent) if len(samples) else Step(sent, linger=1, see={"busy": 0}))
        no_results = np.zeros((0, self.layout.result_bytes), np.uint8)
        return no_results, bytes(int(np.sum(control >> 8 == Op.READ)))

    def configure(self, settings: Mapping[str, Any]) -> None:
        self.golden.configure(settings)
        super().configure(settings)

    def write(self, region: str, values: Array) -> None:
        self.golden.write(region, values)
        super().write(region, values)

    def write_counters(self, counters: Mapping[str, int]) -> None:
        self.golden.write_counters(counters)
        super().write_counters(counters)

    def read(self, region: str) -> Array:
        super().read(region)
        values = self.golden.read(region)
        ones = np.full(values.shape, -1)
        place = self.layout.region(region)
        self._expect_readback(region_words(place, values), region_words(place, ones))
        return values

    def read_counters(self) -> dict[str, int]:
        super().read_counters()
        totals, fields = self.golden.read_counters(), (*self.layout.counter_fields, CYCLES)
        values = {f.name: np.array([totals.get(f.name, 0)]) for f in fields}
        ones = {f.name: np.array([-(f.name in totals)]) for f in fields}
        self._expect_readback(pack(fields, values), pack(fields, ones))
        return totals

    def cycles(self) -> None:
        return None

    def process(self, samples: Records, shuffle: int | None, advance: Advance) -> Records:
        super().process(samples, shuffle, advance)
        results = self.golden.process(samples, shuffle, lambda count: None)
        self.steps[-1].expect = {"results": integers(pack(self.layout.result, results))}
        return results

    def _expect_readback(self, values: Array, care: Array) -> None:
        self.steps[-1].expect = {"readback": values.ravel().tolist()}
        self.steps[-1].care = {"readback": care.ravel().tolist()}
