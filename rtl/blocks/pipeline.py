"""Helpers for writing pipelines."""

from typing import Any

from amaranth import Module, Signal, Value


def delayed(m: Module, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """``value`` after ``cycles`` registers. Ask for ``reset`` on valid bits, not on data."""
    for _ in range(cycles):
        register = Signal(value.shape(), reset_less=not reset, name="delayed")
        m.d.sync += register.eq(value)
        value = register
    return value


def fired(port: Any) -> Value:
    """A stream transfers in this cycle."""
    return Value.cast(port.valid & port.ready)


class Pipeline:
    """Stages between two streams that all stall together.

    ``stage(name=value, …)`` ends a stage: it registers those values and carries every earlier
    one along, and ``pipeline[name]`` reads the latest. Synthesis drops what is never read.
    """

    def __init__(self, m: Module, source: Any, **values: Any) -> None:
        self._m, self._values = m, values
        self.valid = source.valid
        self.advance = Signal()
        m.d.comb += source.ready.eq(self.advance)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def drop(self, *names: str) -> None:
        """Stop carrying values, which spares the simulator too."""
        for name in names:
            del self._values[name]

    def stage(self, **values: Any) -> None:
        m, valid = self._m, Signal()
        with m.If(self.advance):
            m.d.sync += valid.eq(self.valid)
            for name, value in (self._values | values).items():
                self._values[name] = Signal(value.shape(), reset_less=True, name=name)
                m.d.sync += self._values[name].eq(value)
        self.valid = valid

    def registered(self, values: list[Any]) -> list[Any]:
        """End a stage with ``values``, which are not carried any further."""
        names = [f"term{n}" for n in range(len(values))]
        self.stage(**dict(zip(names, values, strict=True)))
        return [self._values.pop(name) for name in names]

    def finish(self, sink: Any, keep: Any = 1) -> None:
        """Offer the last stage on ``sink`` where ``keep`` holds; the caller drives the payload."""
        self._m.d.comb += sink.valid.eq(self.valid & keep)
        self._m.d.comb += self.advance.eq(~sink.valid | sink.ready)
