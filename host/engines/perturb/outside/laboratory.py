"""From the port's commands to volts on a user's array, within its limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .....sim_models.errors import SynloomError
from .....sim_models.fixed import Array
from .....sim_models.perturb.array import device_array, read
from .....sim_models.perturb.loop import Loop
from .....sim_models.perturb.port import Payload
from .....sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    FRACTION,
    INPUT_FRACTION,
    SIGNAL_BITS,
    Op,
    PerturbShape,
)
from ..experiment import OwnArray
from .log import BROKEN, PULSE, ArrayLog

PULSES_A_DEVICE = 1000
METHODS = {
    "adaptive": ("pulse", "measure"),
    "paper": ("pulse", "measure", "read"),
    "node": ("pulse", "measure", "hidden", "nudge"),
}


@dataclass(frozen=True)
class Limits:
    """The lowest and the highest pulse, in volts, and the most pulses."""

    lowest: float
    highest: float
    budget: int

    @classmethod
    def of(cls, section: OwnArray, loop: Loop, shape: PerturbShape) -> "Limits":
        device = loop.device
        lowest, highest = section.volts or device.voltages[[0, -1]].tolist()
        low, high = device.resets
        if not lowest <= low < high <= highest:
            raise SynloomError(
                f"device {device.name} needs reset pulses of {low:g} V and {high:g} V, outside "
                f"{lowest:g} to {highest:g} V: widen array.volts if that is safe, or give the "
                "loop that you measured as --device"
            )
        return cls(lowest, highest, section.budget or PULSES_A_DEVICE * shape.devices)

    def allow(self, log: ArrayLog, more: int) -> None:
        if len(log.pulses) + more > self.budget:
            raise SynloomError(
                f"{len(log.pulses):,} pulses are spent, and {more:,} more could pass the budget of "
                f"{self.budget:,}: raise array.budget"
            )


def check_methods(array: object, rule: str) -> None:
    if isinstance(array, type):
        raise SynloomError(f"give an array, not its class: array={array.__name__}()")
    for name in METHODS[rule]:
        if not callable(getattr(array, name, None)):
            raise SynloomError(
                f"the array has no method {name}, and the {rule} rule needs "
                f"{', '.join(METHODS[rule])}: add it"
            )


class Laboratory:
    """The far end of the port. Every action on ``array`` goes through ``log``."""

    def __init__(
        self,
        array: Any,
        shape: PerturbShape,
        loop: Loop,
        unit: float,
        limits: Limits,
        log: ArrayLog,
    ) -> None:
        self.array, self.shape, self.loop, self.limits, self.log = array, shape, loop, limits, log
        self.unit = unit
        self._inputs = np.zeros(shape.inputs)
        blank = np.zeros(shape.devices, np.int64)
        self._tables = device_array(shape, loop.table().astype(np.uint16), blank, blank, rail=0)

    def answer(self, command: Payload) -> list[Payload]:
        op, shape, volts = command["op"], self.shape, self.unit / 2**INPUT_FRACTION
        if op == Op.PULSE:
            return [self._write(command)]
        if op == Op.READ:
            return [self._read(int(command["device"]), int(command["falling"]))]
        if op == Op.DRIVE:
            self._inputs[command["line"]] = command["value"] * volts
            return []
        if op == Op.NUDGE:
            neuron, nudge = int(command["line"]), command["value"] * volts
            found = self._act("nudge", neuron, [nudge], lambda: self._nudged(neuron, nudge))
        else:
            if shape.rule != "node":
                self._inputs = np.asarray(command["inputs"]) * volts
            found = self._act("measure", "", self._inputs.tolist(), self._measured)
        top = 2 ** (SIGNAL_BITS - 1) - 1
        codes = np.clip(np.array(found) / self.unit * 2**FRACTION, -top, top).round()
        return [{"value": int(code)} for code in codes]

    def _act(
        self, action: str, number: object, volts: Sequence[float], do: Callable[[], list[float]]
    ) -> list[float]:
        if self.log.ahead:
            return self.log.replayed(action, number, volts)
        try:
            readings = do()
        except BaseException:
            if action == PULSE:  # It may have reached the device.
                self.log.add(BROKEN, number, volts)
            raise
        self.log.add(action, number, volts, readings)
        return readings

    def _call(self, method: str, count: int, *arguments: Any) -> list[float]:
        """Gives the ``count`` finite numbers that the method must."""
        try:
            given = getattr(self.array, method)(*arguments)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise SynloomError(f"the array's {method} failed ({cause})") from error
        if not count:
            return []
        try:
            readings: Array = np.ravel(np.asarray(given, float))
        except (TypeError, ValueError):
            readings = np.zeros(0)
        if len(readings) != count or not np.isfinite(readings).all():
            raise SynloomError(
                f"the array's {method} gave {str(given)[:60]}, not {count} finite "
                f"number{'s' if count > 1 else ''}"
            )
        return list(readings.tolist())

    def _write(self, command: Payload) -> Payload:
        """A reset is given only if the budget has room for the write that follows it."""
        device, falling, limits = int(command["device"]), int(command["falling"]), self.limits
        write = float(self.loop.volts(np.array(command["level"]), np.array(falling)))
        pulses = [self.loop.device.resets[falling]] if command["reset"] else []
        pulses.append(min(max(write, limits.lowest), limits.highest))
        if self.log.ahead < len(pulses):
            limits.allow(self.log, len(pulses) - self.log.ahead)
        for volts in pulses:
            self._act(PULSE, device, [volts], partial(self._call, "pulse", 0, device, volts))
        return self._read(device, falling) if command.get("probe") else {"value": 0}

    def _read(self, device: int, falling: int) -> Payload:
        (g,) = self._act("read", device, [], lambda: self._call("read", 1, device))
        code = (g - self.loop.floor) / self.loop.reference * 2**FRACTION
        self._tables.conductances[device] = round(min(max(code, 0), 2**CONDUCTANCE_BITS - 1))
        return dict(zip(("level", "value"), read(self._tables, device, falling), strict=True))

    def _outputs(self) -> list[float]:
        return self._call("measure", self.shape.outputs, self._inputs.copy())

    def _measured(self) -> list[float]:
        outputs = self._outputs()
        hidden = self._call("hidden", self.shape.hidden) if self.shape.rule == "node" else []
        return hidden + outputs

    def _nudged(self, neuron: int, volts: float) -> list[float]:
        try:
            self._call("nudge", 0, neuron, volts)
            return self._outputs()
        finally:
            self._call("nudge", 0, neuron, 0.0)
