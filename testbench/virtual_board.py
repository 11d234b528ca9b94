"""A board in compiled simulation, at the far end of a modelled serial line."""

import ctypes
import os
import random
from collections import deque
from collections.abc import Callable
from ctypes import c_double, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Self

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..boards.fitting import Fitting
from ..driver.link import Link, LinkError
from ..driver.remote import RemoteDriver
from ..rtl.design import Design
from ..rtl.link.protocol import LinkBuild
from ..rtl.link.station import Station
from ..rtl.pads import pad_ports
from ..sim_models.errors import GatewareError
from .emit import to_rtlil
from .sdram_model import CELLS, SdramModel, Violation
from .simulator import compile_rtl
from .waves import Waves, wave_format

STEP_CYCLES = 2048


class Harness(wiring.Component):
    """A ``Station``, with the SDRAM model on its pins if it has that store."""

    rx: Signal
    tx: Signal
    busy: Signal
    violation: Signal
    pads: Signal
    sensed: Signal

    def __init__(self, design: Design, link: LinkBuild) -> None:
        self.design, self.link = design, link
        ports = {"rx": In(1), "tx": Out(1), "busy": Out(1), "violation": Out(5)}
        super().__init__(ports | pad_ports(design.pads))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.station = station = Station(self.design, self.link)
        m.d.comb += [station.rx.eq(self.rx), self.tx.eq(station.tx), self.busy.eq(station.busy)]
        if self.design.pads:
            m.d.comb += [self.pads.eq(station.pads), station.sensed.eq(self.sensed)]
        if self.link.store == "sdram":
            m.submodules.sdram = sdram = SdramModel(self.link.clock_hz)
            m.d.comb += [sdram.pins.eq(station.sdram), station.sdram_sampled.eq(sdram.sampled)]
            m.d.comb += self.violation.eq(sdram.violation)
        return m


class Noise:
    """Flips, drops or repeats a share ``rate`` of the bytes, from a seed."""

    def __init__(self, rate: float = 0.0, seed: int = 0) -> None:
        self.rate, self.faults = rate, 0
        self._random = random.Random(seed)

    def __call__(self, data: bytes) -> bytes:
        if not self.rate:
            return data
        noisy = bytearray()
        for byte in data:
            if self._random.random() >= self.rate:
                noisy.append(byte)
            else:
                self.faults += 1
                flipped = byte ^ 1 << self._random.randrange(8)
                noisy.extend(self._random.choice([[flipped], [], [byte, byte]]))
        return bytes(noisy)


class VirtualBoard:
    """A ``Transport`` whose time is the simulated clock's.

    ``noise`` acts on both directions, and the board's bytes reach the host ``latency`` seconds
    late, as through a USB bridge.
    """

    name = "the simulated board"

    def __init__(
        self,
        library: ctypes.CDLL,
        link: LinkBuild,
        baud_error: float = 0.0,
        vcd: Path | None = None,
    ) -> None:
        self.noise, self.latency = Noise(), 0.0
        self.cycles, self.active = 0, True
        self._library, self._clock_hz = library, link.clock_hz
        self._skipped, self._waves = 0.0, Waves(vcd)
        self._failure: BaseException | None = None
        self._frame_seconds = 3000 / link.baud
        self._arriving: deque[tuple[float, bytes]] = deque()
        library.create.restype, library.advance.restype = c_void_p, c_size_t
        bit_cycles = c_double(link.clock_hz / (link.baud * (1 + baud_error)))
        self._bench = c_void_p(library.create(os.fsencode(vcd or ""), bit_cycles))

    @classmethod
    def of(cls, fitting: Fitting, baud_error: float = 0.0, vcd: Path | None = None) -> Self:
        rtlil = to_rtlil(Harness(fitting.design, fitting.link))
        loop = "pads_loop.cc" if fitting.design.pads else "board_loop.cc"
        library = compile_rtl(rtlil, loop, verilog=CELLS, waves=wave_format(vcd))
        return cls(library, fitting.link, baud_error, vcd)

    def attach(self, model: Callable[[int, float], int]) -> None:
        """``model`` takes the engine's pads and the time, at each change, and gives its inputs."""

        def changed(pads: int, cycle: int) -> int:
            try:
                return 0 if self._failure else model(pads, cycle / self._clock_hz)
            except BaseException as error:  # It cannot pass through the C++ loop.
                self._failure = error
                return 0

        self._model = ctypes.CFUNCTYPE(c_uint32, c_uint32, c_uint64)(changed)
        self._library.attach(self._bench, self._model)

    @property
    def poll_seconds(self) -> float:
        return self.latency + self._frame_seconds

    def driver(self, design: Design) -> RemoteDriver:
        """Greet the board from this process."""
        link = Link(self)
        if not link.greet(10 * self.poll_seconds):
            raise LinkError(f"{self.name} does not answer")
        return RemoteDriver(link, design)

    def step(self, cycles: int = STEP_CYCLES) -> bytes:
        """Run the clock, and give what the board sent meanwhile."""
        data, status = ctypes.create_string_buffer(cycles), (ctypes.c_uint32 * 2)()
        size = self._library.advance(self._bench, c_uint64(cycles), data, status)
        self.cycles += cycles
        self._waves.look()
        self.active = bool(status[0])
        if self._failure:
            raise self._failure
        if status[1]:
            raise GatewareError(f"the SDRAM model saw a violation: {Violation(status[1]).name}")
        return self.noise(data.raw[:size])

    def write(self, data: bytes) -> None:
        data = self.noise(data)
        self._library.send(self._bench, data, c_size_t(len(data)))

    def read(self, seconds: float) -> bytes:
        end, arrived = self.now() + seconds, b""
        while not arrived and self.now() < end:
            if data := self.step():
                self._arriving.append((self.now() + self.latency, data))
            while self._arriving and self._arriving[0][0] <= self.now():
                arrived += self._arriving.popleft()[1]
            if not self.active and not self._arriving and not arrived:
                self._skipped += max(end - self.now(), 0) + 1e-9  # nothing would happen meanwhile
        return arrived

    def now(self) -> float:
        return self.cycles / self._clock_hz + self._skipped

    def close(self) -> None:
        if self._bench:
            self._library.destroy(self._bench)
        self._bench = c_void_p()
        self._waves.close()
