"""Row sums of a crossbar."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import NetworkShape
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..blocks.ram import Ram
from .cells import CellArray
from .lines import line_layout
from .noise import sum_layout


class RowReader(wiring.Component):
    """Computes z = (G+ − G−)·u, accumulating ``lanes`` rows at once over the active lines.

    A group of rows takes the larger of ``lanes`` and (active lines + 9) cycles, since its sums
    leave while the next group's build up.

    Members
    -------
    i : In(stream.Signature(line_layout))
    access : Out(stream)
        Reads, to ``CellArray.i``.
    cells : In(stream)
        From ``CellArray.o``.
    o : Out(stream.Signature(signed(sum_bits)))
        z, from row 0 up. If ``noisy``, it comes in a ``sum_layout``.
    """

    i: Any
    access: Any
    cells: Any
    o: Any

    def __init__(
        self, shape: NetworkShape, lanes: int, array: CellArray, noisy: bool = False
    ) -> None:
        self.noisy, z = noisy, signed(shape.sum_bits)
        self.shape, self.lanes, self.groups = shape, lanes, array.groups
        line = line_layout(shape.inputs, shape.input_bits, shape.labels)
        super().__init__(
            {
                "i": In(stream.Signature(line)),
                "access": In(array.i.signature),
                "cells": In(array.o.signature),
                "o": Out(stream.Signature(sum_layout(z.width, shape.most_driven) if noisy else z)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, line, access = self.shape, self.i.payload, self.access
        entry = Cat(line.index, line.value)
        m.submodules.active = active = Ram(len(entry), shape.inputs, block=shape.inputs > 16)
        position, final = Signal(range(shape.inputs + 1)), Signal(range(shape.inputs + 1))
        group = Signal(range(self.groups + 1))
        walking, dump = Signal(), Signal()
        unsent = Signal(range(self.lanes + 1))
        m.d.comb += [
            active.write_address.eq(position),
            active.write_data.eq(entry),
            active.read_address.eq(position),
            active.write.eq(fired(self.i)),
        ]

        # The array is always ready for reads here: nothing writes it while samples are read.
        fetched = delayed(m, active.read_data)
        m.d.comb += [
            access.valid.eq(delayed(m, walking, 2, reset=True)),
            access.payload.line.eq(fetched[: len(line.index)]),
            access.payload.group.eq(group),
        ]
        summed = delayed(m, walking & (position == final), CellArray.LATENCY + 2, reset=True)

        m.d.sync += dump.eq(0)
        with m.FSM():
            with m.State("load"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += [position.eq(position + 1), final.eq(position)]
                    with m.If(line.last):
                        m.d.sync += [position.eq(0), group.eq(0)]
                        m.next = "walk"
            with m.State("walk"):
                m.d.comb += walking.eq(1)
                m.d.sync += position.eq(position + 1)
                with m.If(position == final):
                    m.d.sync += position.eq(0)
                    m.next = "drain"
            with m.State("drain"), m.If(summed):
                m.next = "dump"
            with m.State("dump"), m.If(unsent == 0):
                m.d.sync += [dump.eq(1), group.eq(group + 1), unsent.eq(self.lanes)]
                m.next = "walk"
                with m.If(group == self.groups - 1):
                    m.d.sync += unsent.eq(shape.rows - (self.groups - 1) * self.lanes)
                    m.next = "load"

        value = delayed(m, fetched[len(line.index) :], CellArray.LATENCY)
        sums = self._accumulate(m, value, dump)
        shared = []
        if self.noisy:
            *counts, driven = self._count(m, value, dump)
            sums = [Cat(pair) for pair in zip(sums, counts, strict=True)]
            shared = [Signal.like(driven, name="held_driven")]
            with m.If(dump):
                m.d.sync += shared[0].eq(driven)
        self._send(m, sums, shared, dump, unsent)
        return m

    def _accumulate(self, m: Module, value: Any, dump: Signal) -> list[Any]:
        """One sum a lane; ``dump`` clears them."""
        valid = delayed(m, self.cells.valid, reset=True)
        plus = self.cells.payload[0]
        minus = self.cells.payload[1] if self.shape.planes == 2 else 0
        moves, falls = delayed(m, plus ^ minus), delayed(m, ~plus)
        up, down = delayed(m, value), delayed(m, -value)
        sums = [Signal(signed(self.shape.sum_bits), name=f"sum{n}") for n in range(self.lanes)]
        with m.If(dump):
            m.d.sync += [total.eq(0) for total in sums]
        with m.Elif(valid):
            for lane, total in enumerate(sums):
                with m.If(moves[lane]):
                    m.d.sync += total.eq(total + Mux(falls[lane], down, up))
        return sums

    def _count(self, m: Module, value: Any, dump: Signal) -> list[Signal]:
        """Σ level² over each lane's cells that are on, and lastly over all of a lane's cells."""
        valid, power = delayed(m, self.cells.valid, reset=True), delayed(m, value * value)
        planes = [delayed(m, plane) for plane in self.cells.payload]
        cells = [sum(plane[lane] for plane in planes) for lane in range(self.lanes)]
        counts = []
        for n, on in enumerate([*cells, Const(self.shape.planes)]):
            counts.append(count := Signal(range(self.shape.most_driven + 1), name=f"count{n}"))
            with m.If(dump):
                m.d.sync += count.eq(0)
            with m.Elif(valid & (on != 0)):
                m.d.sync += count.eq(count + Mux(on == 2, power << 1, power))
        return counts

    def _send(
        self, m: Module, sums: list[Any], shared: list[Signal], dump: Signal, unsent: Signal
    ) -> None:
        """Copy the sums aside and shift them out. The wide shift's enable is a register."""
        m.submodules.queue = queue = Queue(self.o.payload.shape(), 8)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        held = [
            Signal(total.shape(), reset_less=True, name=f"held_sum{n}")
            for n, total in enumerate(sums)
        ]
        shift, owed = Signal(), Signal(4)
        sending = (unsent != 0) & ~owed[-1]
        m.d.sync += [shift.eq(sending), owed.eq(owed + sending - fired(self.o))]
        with m.If(sending):
            m.d.sync += unsent.eq(unsent - 1)
        m.d.comb += [queue.i.valid.eq(shift), queue.i.payload.eq(Cat(held[0], *shared))]
        with m.If(dump | shift):
            for here, total, behind in zip(held, sums, [*held[1:], sums[-1]], strict=True):
                m.d.sync += here.eq(Mux(dump, total, behind))
