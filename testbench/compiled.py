"""The `rtl` target: a shell in compiled simulation."""

import ctypes
import os
from contextlib import suppress
from ctypes import c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..rtl.design import Design
from ..rtl.layout import Layout
from ..rtl.shell import Shell
from ..sim_models.errors import GatewareError
from ..sim_models.fixed import Array
from ..sim_models.model import Records
from .emit import to_rtlil
from .simulated import SimulatedDriver
from .simulator import compile_rtl
from .waves import Waves, wave_format

CYCLES_A_CALL = 1 << 17
DONE, AGAIN, HUNG, WITHDRAWN, STOPPED = range(5)
ENDLESS = 1 << 62


class _StoppedError(Exception):
    pass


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
        library.watch.argtypes = [c_void_p, c_uint64, c_uint64, c_uint64]
        library.limit.argtypes, library.limit.restype = [c_void_p, c_uint64, c_uint64], c_uint64
        self._bench = c_void_p(library.create(os.fsencode(vcd or ""), stall_seed))
        self._waves = Waves(vcd)
        self.watch(range(ENDLESS))

    @classmethod
    def of(cls, design: Design, vcd: Path | None = None, stall_seed: int = 0) -> Self:
        library = compile_rtl(
            to_rtlil(Shell(design.core())), "shell_loop.cc", waves=wave_format(vcd)
        )
        return cls(design.layout, library, vcd, stall_seed)

    def close(self) -> None:
        self._library.destroy(self._bench)
        self._waves.close()

    def watch(self, cycles: range, start: int = 0) -> None:
        """Save waveforms of these of the cycles to come, and number the next one ``start``."""
        self._library.watch(self._bench, cycles.start, cycles.stop, start)

    def process_until(self, samples: Records, cycle: int = ENDLESS, results: int = ENDLESS) -> int:
        """Present samples for so many cycles or results, then reset; gives the cycles taken."""
        self._library.limit(self._bench, cycle, results)
        with suppress(_StoppedError):
            self.process(samples, None, lambda count: None)
        taken = cycle - int(self._library.limit(self._bench, ENDLESS, ENDLESS))
        self.watch(range(0))
        self.reset()
        return taken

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
            self._waves.look()
        self._waves.look()
        if status == STOPPED:
            raise _StoppedError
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
