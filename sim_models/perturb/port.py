"""The port between a golden controller and an array.

In compiled code each function here is the emulated array's. In plain Python it is a method of a
``Wire``, so the same controller teaches an array that Synloom knows nothing of.
"""

import functools
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, Protocol

import numpy as np
from numba.extending import overload

from ..fixed import Array
from ..randomness import draw
from . import array as emulated
from .shape import Op, Pulse

Payload = dict[str, Any]
"""A command or a reply, by the names of the gateware's fields."""


class FarEnd(Protocol):
    """What stands behind the port, outside the golden model or the gateware."""

    def answer(self, command: Payload) -> list[Payload]: ...

    def advance(self) -> None:
        """A loop or a sample has ended."""


def _through_port(kernel: Any) -> Callable[..., Any]:
    function = getattr(kernel, "py_func", kernel)

    def call(array: Any, *arguments: Any) -> Any:
        if isinstance(array, Wire):
            return getattr(array, function.__name__)(*arguments)
        return kernel(array, *arguments)

    overload(call, jit_options=emulated.INLINED)(functools.wraps(function)(lambda *types: function))
    return call


pulse, apply, observe, nudge, read, next_draw, record, note = map(
    _through_port,
    (
        *(emulated.pulse, emulated.apply, emulated.observe, emulated.nudge, emulated.read),
        *(emulated.next_draw, emulated.record, emulated.note),
    ),
)


class Wire:
    """Turns a controller's calls into the commands that its gateware would send."""

    def __init__(self, far_end: FarEnd, key: int = 0) -> None:
        self.far_end = far_end
        self.log: list[tuple[int, ...]] = []
        self.hidden: Array = np.zeros(0, np.int64)
        self.outputs: Array = np.zeros(0, np.int64)
        self._draws: Iterator[int] = (draw(key, index) for index in count())

    def _ask(self, op: Op, **fields: Any) -> Array:
        replies = self.far_end.answer({"op": op} | fields)
        return np.array([reply["value"] for reply in replies], np.int64)

    def pulse(self, device: int, level: int, flags: int) -> int:
        named = {flag.name.lower(): int(flags & flag > 0) for flag in Pulse}
        return int(self._ask(Op.PULSE, device=device, level=level, **named)[0])

    def apply(self, inputs: Array) -> None:
        self.outputs = self._ask(Op.MEASURE, inputs=inputs)

    def observe(self, inputs: Array, hidden: int) -> None:
        for line, value in enumerate(inputs):
            self._ask(Op.DRIVE, line=line, value=value)
        self.hidden, self.outputs = np.split(self._ask(Op.MEASURE), [hidden])

    def nudge(self, neuron: int, amount: int) -> None:
        self.outputs = self._ask(Op.NUDGE, line=neuron, value=amount)

    def read(self, device: int, falling: int) -> tuple[int, int]:
        (reply,) = self.far_end.answer({"op": Op.READ, "device": device, "falling": falling})
        return reply["level"], reply["value"]

    def next_draw(self) -> int:
        return next(self._draws)

    def record(self, *result: int) -> None:
        self.log.append(result)
        self.far_end.advance()

    def note(self, *event: int) -> None:
        """Only test vectors need these."""
