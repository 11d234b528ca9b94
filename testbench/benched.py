"""The `cocotb` target: a shell's Verilog under the cocotb bench."""

from pathlib import Path

import numpy as np

from ..rtl.design import Design
from ..rtl.shell import Shell
from ..sim_models.fixed import Array
from .bench import Bench
from .simulated import SimulatedDriver, integers
from .waves import Waves


class BenchedDriver(SimulatedDriver):
    """Stalls all four streams at random, so its cycle counts are not the core's."""

    def __init__(self, design: Design, vcd: Path | None = None) -> None:
        super().__init__(design.layout)
        self.bench = Bench(Shell(design.core()), stalls=0.2, vcd=vcd)
        self._waves = Waves(vcd)

    def reset(self) -> None:
        self.bench.reset()

    def close(self) -> None:
        self.bench.close()
        self._waves.close()

    def exchange(self, samples: Array, control: Array) -> tuple[Array, bytes]:
        results, readback = [], []
        for name, payloads in ("samples", integers(samples)), ("control", control.tolist()):
            got = self.bench.exchange({name: payloads}, patience=self.layout.patience, raw=True)
            results += got["results"]
            readback += got["readback"]
        self._waves.look()
        size = self.layout.result_bytes
        data = b"".join(result.to_bytes(size, "little") for result in results)
        return np.frombuffer(data, np.uint8).reshape(-1, size), bytes(readback)
