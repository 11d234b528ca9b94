"""The `rtl` target: a shell in compiled simulation."""

import ctypes
import os
from ctypes import c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..rtl.design import Design
from ..rtl.layout import Layout
from ..rtl.shell import Shell
from ..sim_models.errors import GatewareError
from ..sim_models.fixed import Array
from .emit import to_rtlil
from .simulated import SimulatedDriver
from .simulator import compile_rtl

CYCLES_A_CALL = 1 << 17
DONE, AGAIN, HUNG, WITHDRAWN = range(4)


class CompiledDriver(SimulatedDriver):
    """Runs a library built around ``shell_loop.cc``.

    With a ``stall_seed`` other than 0 all four streams stall at random, so the cycle counts are
    not the core's.
    """

    def __init__(
        self, layout: Layout, library: ctypes.CDLL, vcd: Path | None = None, stall_seed: int = 0
    ) -> None:
        super().__init__(layout)
        self._library = library
        library.create.restype = c_void_p
        library.results.restype = library.readback.restype = c_size_t
        buffer = c_void_p, c_size_t
        library.exchange.argtypes = [c_void_p, *buffer, *buffer, c_uint64, c_uint64]
        self._bench = c_void_p(library.create(os.fsencode(vcd or ""), stall_seed))

    @classmethod
    def of(cls, design: Design, vcd: Path | None = None, stall_seed: int = 0) -> Self:
        library = compile_rtl(to_rtlil(Shell(design.core())), "shell_loop.cc", waves=bool(vcd))
        return cls(design.layout, library, vcd, stall_seed)

    def close(self) -> None:
        self._library.destroy(self._bench)

    def abandon(self, samples: Array, control: Array, cycles: int) -> None:
        """Begin an exchange, and reset the gateware after at most ``cycles``."""
        self._library.begin(self._bench)
        self._run(samples, control, cycles)
        self.reset()

    def reset(self) -> None:
        self._library.restart(self._bench)

    def _run(self, samples: Array, control: Array, cycles: int) -> int:
        buffers = (samples.ctypes.data, len(samples), control.ctypes.data, len(control))
        return int(self._library.exchange(self._bench, *buffers, self.layout.patience, cycles))

    def exchange(self, samples: Array, control: Array) -> tuple[Array, bytes]:
        library, layout = self._library, self.layout
        library.begin(self._bench)
        while (status := self._run(samples, control, CYCLES_A_CALL)) == AGAIN:
            pass
        if status == HUNG:
            raise GatewareError(f"the gateware hung: nothing moved in {layout.patience:,} cycles")
        if status == WITHDRAWN:
            raise GatewareError("the gateware changed or withdrew an offer before it was taken")
        rows = np.frombuffer(self._fetch(library.results), np.uint8)
        return rows.reshape(-1, 4 * -(-layout.result_bytes // 4)), self._fetch(library.readback)

    def _fetch(self, function: Any) -> bytes:
        address = c_void_p()
        size = function(self._bench, ctypes.byref(address))
        return ctypes.string_at(address, size) if size else b""
