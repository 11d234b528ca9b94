"""The lists of driven lines and of columns with an error."""

from functools import reduce
from itertools import accumulate
from operator import or_
from typing import Any

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse.formats import LEVEL_BITS
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram

ERROR = signed(LEVEL_BITS + 1)


class ListPort(wiring.Signature):
    """Several lists in one memory, seen from a user, who never overfills one.

    Members
    -------
    append : Out(stream.Signature(struct, always_ready=True))
        An ``entry`` for the end of list ``number``, where it shows two cycles later.
    clear : Out(lists)
        Empties the lists whose bits are set.
    ends : In(array)
        The address after each list's last entry; ``starts`` has those of the first entries.
    address, hold : Out
    entry : In
        The entry at ``address`` a cycle later; it stays while ``hold`` is high.
    """

    def __init__(self, entry: data.StructLayout, capacities: list[int]) -> None:
        *self.starts, self.depth = accumulate(capacities, initial=0)
        addition = data.StructLayout({"number": range(len(capacities)), "entry": entry})
        super().__init__(
            {
                "append": Out(stream.Signature(addition, always_ready=True)),
                "clear": Out(len(capacities)),
                "ends": In(data.ArrayLayout(range(self.depth + 1), len(capacities))),
                "address": Out(range(self.depth + 1)),
                "hold": Out(1),
                "entry": In(entry),
            }
        )


def line_port(shape: PulseShape) -> ListPort:
    """For each layer its driven lines, after a place for the bias; last, those that fired."""
    capacities = [layer.inputs + 1 for layer in shape.layers]
    entry = data.StructLayout({"row": shape.row_bits, "level": LEVEL_BITS})
    return ListPort(entry, [*capacities, max(capacities)])


def error_port(shape: PulseShape) -> ListPort:
    """For each layer its columns that have an error; last, those that fired."""
    capacities = [layer.columns for layer in shape.layers]
    entry = data.StructLayout({"column": shape.column_bits, "error": ERROR})
    return ListPort(entry, [*capacities, max(capacities)])


def add(port: Any, number: Any, **fields: Any) -> list[Any]:
    """Statements that append an entry."""
    addition = port.append.payload
    return [
        port.append.valid.eq(1),
        addition.number.eq(number),
        *(addition.entry[name].eq(value) for name, value in fields.items()),
    ]


class Lists(wiring.Component):
    """The memory behind ``ListPort``s. Users take turns, and leave their outputs at zero between.

    Members
    -------
    users : In(ListPort).array(count)
    """

    users: Any

    def __init__(self, port: ListPort, count: int) -> None:
        self.port = port
        super().__init__({"users": In(port).array(count)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        users, starts = self.users, self.port.starts
        m.submodules.ram = ram = Ram(len(Value.cast(users[0].entry)), self.port.depth)

        def merged(values: Any) -> Any:
            return reduce(or_, map(Value.cast, values))

        valid = delayed(m, merged(user.append.valid for user in users), reset=True)
        number = delayed(m, merged(user.append.payload.number for user in users))
        clear = merged(user.clear for user in users)
        ends = [Signal.like(users[0].address, init=start, name="end") for start in starts]
        for n, end in enumerate(ends):
            with m.If(clear[n]):
                m.d.sync += end.eq(starts[n])
            with m.Elif(valid & (number == n)):
                m.d.sync += end.eq(end + 1)
        m.d.comb += [
            ram.write.eq(valid),
            ram.write_address.eq(chosen(number, ends)),
            ram.write_data.eq(delayed(m, merged(user.append.payload.entry for user in users))),
            ram.read_address.eq(merged(user.address for user in users)),
            ram.read_enable.eq(~merged(user.hold for user in users)),
        ]
        for user in users:
            m.d.comb += [user.ends.eq(Cat(ends)), user.entry.eq(ram.read_data)]
        return m
