"""The 1-bit G+ and G− arrays."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Array, Field
from ..blocks.arithmetic import times
from ..blocks.columns import ColumnRam
from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region, in_words, index_field, struct


def cell_region(name: str, lines: int, rows: int, lanes: int, planes: int) -> Region:
    """Cells by (plane, line, row). A word holds ``lanes`` rows of one line: G+, then G−."""

    def arrange(index: Array) -> Array:
        return in_words(index, lanes, -1).transpose(1, 2, 0, 3)

    depth = lines * -(-rows // lanes)
    meaning = "1 conducts. Plane 0 is G+ and plane 1 is G−; class c has the c-th bucket of rows."
    element = Field(name, 1, count=planes * lanes, meaning=meaning)
    axes = ("plane", "line", "row")
    return Region(element, (planes, lines, rows), depth, True, arrange, axes=axes)


class CellArray(wiring.Component):
    """Crossbars of 1-bit cells, reached a line and a group of ``lanes`` rows at a time.

    As in the paper, a cell changes where the write vector w meets the select vector s. Here s is
    held on ``potentiate`` and ``depress``, and w arrives as the lines where it is 1. G− takes the
    opposite of G+; with ``planes=1`` it is left out. It takes a read every cycle and answers
    ``LATENCY`` cycles later; a write keeps it for ``LATENCY + 2`` cycles.

    Members
    -------
    i : In(stream.Signature(struct))
        ``line``, ``group``, and whether to ``write``.
    potentiate, depress : In(lanes)
        The rows of the group where s is +1 and −1. Change them only while ``writing`` is low.
    spared : In(planes)
        Only with ``faults``: the planes whose pulse is lost. It changes along with those two.
    writing : Out(1)
        A write is under way.
    o : Out(stream.Signature(array, always_ready=True))
        For a read, the group's cells: G+ from the lowest bit, then G−.
    host : In(RegionSignature)
        The cells, in words like those of ``o``, at the address line × groups + group.
    """

    LATENCY = 4

    i: Any
    o: Any
    potentiate: Signal
    depress: Signal
    spared: Signal
    writing: Signal
    host: Any

    def __init__(
        self, lines: int, rows: int, lanes: int, planes: int = 2, faults: bool = False
    ) -> None:
        self.faults = faults
        self.groups = -(-rows // lanes)
        self.width, self.depth = planes * lanes, lines * self.groups
        access = (
            index_field("line", lines, "The input line."),
            index_field("group", self.groups, f"The rows from {lanes} times this."),
            Field("write", 1, meaning="What to do there.", codes={0: "read", 1: "write"}),
        )
        super().__init__(
            {
                "i": In(stream.Signature(struct(access))),
                "potentiate": In(lanes),
                "depress": In(lanes),
                "writing": Out(1),
                "o": Out(stream.Signature(data.ArrayLayout(lanes, planes), always_ready=True)),
                "host": In(RegionSignature(self.width, self.depth)),
            }
            | ({"spared": In(planes)} if faults else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        kind = ColumnRam if self.width > 128 and self.depth > 4096 else Ram
        m.submodules.ram = ram = kind(self.width, self.depth, staged=True)
        wiring.connect(m, wiring.flipped(self.host), ram.host)
        access = self.i.payload
        address = times(access.line, self.groups) + access.group
        address = delayed(m, address[: len(ram.read_address)])

        writes = Signal(self.LATENCY + 1)
        m.d.sync += writes.eq(Cat(fired(self.i) & access.write, writes))
        cells = ram.read_data
        high = Cat(self.potentiate, self.depress)[: self.width]
        low = Cat(self.depress, self.potentiate)[: self.width]
        if self.faults:
            reached = ~Cat(plane.replicate(len(self.potentiate)) for plane in self.spared)
            high, low = high & reached, low & reached
        m.d.comb += [
            self.writing.eq(writes.any()),
            self.i.ready.eq(~self.writing),
            ram.read_address.eq(address),
            ram.write_address.eq(delayed(m, address, ram.latency)),
            ram.write.eq(writes[self.LATENCY - 1]),
            ram.write_data.eq(cells & ~low | high),
            self.o.valid.eq(delayed(m, fired(self.i) & ~access.write, self.LATENCY, reset=True)),
            Value.cast(self.o.payload).eq(cells),
        ]
        return m
