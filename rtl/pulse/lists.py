"""The lists of driven lines and of columns with an error, and the walk over both."""

from itertools import accumulate
from typing import Any

from amaranth import Module, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse.formats import LEVEL_BITS
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram

ERROR = signed(LEVEL_BITS + 1)


class Lists(wiring.Component):
    """Several lists in one memory. The caller never overfills one.

    Members
    -------
    append : In(stream.Signature(struct))
        An ``entry`` for the end of list ``number``. It never stalls, and shows two cycles later.
    clear : In(lists)
        Empties the lists whose bits are set.
    ends : Out(array)
        The address after each list's last entry; ``starts`` has those of the first entries.
    address, enable : In
    entry : Out
        The entry at ``address`` a cycle later; it holds while ``enable`` is low.
    """

    append: Any
    clear: Signal
    ends: Any
    address: Signal
    enable: Signal
    entry: Any

    def __init__(self, entry: data.StructLayout, capacities: list[int]) -> None:
        *self.starts, self.depth = accumulate(capacities, initial=0)
        addition = data.StructLayout({"number": range(len(capacities)), "entry": entry})
        super().__init__(
            {
                "append": In(stream.Signature(addition)),
                "clear": In(len(capacities)),
                "ends": Out(data.ArrayLayout(range(self.depth + 1), len(capacities))),
                "address": In(range(self.depth + 1)),
                "enable": In(1, init=1),
                "entry": Out(entry),
            }
        )

    @classmethod
    def of_lines(cls, shape: PulseShape) -> "Lists":
        """For each layer its driven lines, after a place for the bias; last, those that fired."""
        capacities = [layer.inputs + 1 for layer in shape.layers]
        entry = data.StructLayout({"row": shape.row_bits, "level": LEVEL_BITS})
        return cls(entry, [*capacities, max(capacities)])

    @classmethod
    def of_errors(cls, shape: PulseShape) -> "Lists":
        """For each layer its columns that have an error; last, those that fired."""
        capacities = [layer.columns for layer in shape.layers]
        entry = data.StructLayout({"column": shape.column_bits, "error": ERROR})
        return cls(entry, [*capacities, max(capacities)])

    def add(self, number: Any, **fields: Any) -> list[Any]:
        """Statements that append an entry."""
        entry = self.append.payload.entry
        return [
            self.append.valid.eq(1),
            self.append.payload.number.eq(number),
            *(entry[name].eq(value) for name, value in fields.items()),
        ]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(len(Value.cast(self.entry)), self.depth)
        valid = delayed(m, self.append.valid, reset=True)
        number = delayed(m, self.append.payload.number)
        ends = [Signal.like(self.address, init=start, name="end") for start in self.starts]
        for n, end in enumerate(ends):
            m.d.comb += self.ends[n].eq(end)
            with m.If(self.clear[n]):
                m.d.sync += end.eq(self.starts[n])
            with m.Elif(valid & (number == n)):
                m.d.sync += end.eq(end + 1)
        m.d.comb += [
            self.append.ready.eq(1),
            ram.write.eq(valid),
            ram.write_address.eq(chosen(number, ends)),
            ram.write_data.eq(delayed(m, Value.cast(self.append.payload.entry))),
            ram.read_address.eq(self.address),
            ram.read_enable.eq(self.enable),
            self.entry.eq(ram.read_data),
        ]
        return m
