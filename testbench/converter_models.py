"""An AD5628 and two AD7476A at their pins, joined to an analog array."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..sim_models.errors import GatewareError


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise GatewareError(f"the converters' models saw a violation: {rule}")


@functools.cache
def _named(names: tuple[str, ...], outputs: int) -> tuple[dict[str, int], int]:
    """Each pin's level, and the address."""
    levels = {name: outputs >> n & 1 for n, name in enumerate(names)}
    return levels, sum(levels[f"address{bit}"] << bit for bit in range(8))


class SerialChip:
    """Counts the falling edges of its clock while its select line is low."""

    shortest_period: float

    def __init__(self) -> None:
        self.selected, self.clock, self.edges, self.fell = False, True, 0, -1.0

    def change(self, select: int, clock: int, seconds: float) -> tuple[bool, bool]:
        """Whether a frame has begun, and whether the clock has fallen in one."""
        begun, fallen = not select and not self.selected, self.selected and self.clock and not clock
        self.selected, self.clock = not select, bool(clock)
        self.edges = 0 if begun else self.edges + fallen
        if fallen:
            _require(seconds - self.fell >= self.shortest_period, "SCLK is too fast")
            self.fell = seconds
        return begun, fallen


class Dac(SerialChip):
    """Eight channels. The 32nd falling edge carries out a frame; SYNC rising earlier drops it.

    A frame is 4 idle bits, a command, a channel, and the code from bit 19 down. The chip powers
    up at code 0 with its reference off, which leaves every output at the bottom of its range.
    """

    shortest_period = 20e-9

    def __init__(self, bits: int) -> None:
        super().__init__()
        self.bits, self.frame, self.codes, self.reference = bits, 0, [0] * 8, False

    def pins(self, sync: int, clock: int, data: int, seconds: float) -> None:
        if self.change(sync, clock, seconds)[1]:
            self.frame = (self.frame << 1 | data) % 2**32
            if self.edges == 32:
                self._carry_out(self.frame >> 24 & 15, self.frame >> 20 & 15)

    def _carry_out(self, command: int, channel: int) -> None:
        if command == 0b1000:
            self.reference = bool(self.frame & 1)
            return
        _require(command == 0b0011 and not 8 <= channel < 15, f"the DAC got {self.frame:#010x}")
        for each in range(8) if channel == 15 else [channel]:
            self.codes[each] = self.frame % 2**20 >> (20 - self.bits)

    def output(self, channel: int) -> float:
        """From −1 to 1, as an amplifier that centres the range gives it."""
        return 2 * self.reference * self.codes[channel] / 2**self.bits - 1


class Adc(SerialChip):
    """Samples as CS falls, and gives four zeros and the code; each falling edge brings a bit."""

    shortest_period = 50e-9

    def __init__(self, bits: int) -> None:
        super().__init__()
        self.bits, self.frame = bits, 0

    def hold(self, share: float) -> None:
        """``share`` is the input over the supply."""
        self.frame = min(max(round(share * 2**self.bits), 0), 2**self.bits - 1) << (12 - self.bits)

    @property
    def data(self) -> int:
        return self.frame >> (15 - self.edges) & 1 if self.selected and self.edges < 16 else 0


@dataclass
class Rig:
    """Amplifiers and switches between the chips and an object with ``pulse`` and ``measure``.

    Called with an engine's outputs whenever they change, it gives the engine's inputs.
    ``conductances`` are those at the ends of the second ADC's range.
    """

    array: Any
    names: tuple[str, ...]
    inputs: int
    dac: Dac
    adcs: tuple[Adc, Adc]
    pulse_span_volts: float
    input_span_volts: float
    output_span_volts: float
    conductances: tuple[float, float]
    widths: list[float] = field(default_factory=list)
    """Of each pulse, in seconds."""
    levels: dict[str, int] = field(default_factory=dict)
    _began: tuple[float, int, float] | None = None

    @property
    def at_rest(self) -> bool:
        closed = any(self.levels[name] for name in ("write", "drive", "sense"))
        return not closed and not any(self.dac.output(channel) for channel in range(8))

    def __call__(self, outputs: int, seconds: float) -> int:
        pin, address = _named(self.names, outputs)
        self.levels = pin
        _require(pin["write"] + pin["drive"] + pin["sense"] < 2, "two switches are closed")
        self.dac.pins(pin["dac_sync"], pin["dac_clock"], pin["dac_data"], seconds)
        self._write(pin["write"], address, seconds)
        begun = [adc.change(pin["adc_select"], pin["adc_clock"], seconds)[0] for adc in self.adcs]
        if begun[0] and pin["drive"]:
            volts = [self.input_span_volts * self.dac.output(1 + n) for n in range(self.inputs)]
            output = np.ravel(self.array.measure(np.array(volts)))[address]
            self.adcs[0].hold((output / self.output_span_volts + 1) / 2)
        if begun[1] and pin["sense"]:
            low, high = self.conductances
            self.adcs[1].hold((self.array.read(address) - low) / (high - low))
        return self.adcs[0].data | self.adcs[1].data << 1

    def _write(self, closed: int, device: int, seconds: float) -> None:
        now = device, self.pulse_span_volts * self.dac.output(0)
        if closed:
            self._began = self._began or (seconds, *now)
            _require(self._began[1:] == now, "the address or the voltage changed in a pulse")
        elif self._began:
            self.widths.append(seconds - self._began[0])
            self.array.pulse(*self._began[1:])
            self._began = None
