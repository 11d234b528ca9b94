"""The neuron's critical point."""

from typing import Any

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..blocks.arithmetic import popcount
from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram


class Ranker(wiring.Component):
    """Finds the largest and the ``rank``-th largest of each ``count`` values.

    It settles one bit a pass, comparing ``lanes`` values a cycle, so a search takes
    ``bits * (count / lanes + 6)`` cycles. The next set loads meanwhile. The most negative code
    must not occur: it pads the last word.

    Members
    -------
    i : In(stream.Signature(signed(bits)))
    o : Out(stream.Signature(struct))
        ``critical`` and ``largest``.
    """

    i: Any
    o: Any

    def __init__(self, bits: int, count: int, rank: int, lanes: int) -> None:
        self.bits, self.count, self.rank, self.lanes = bits, count, rank, lanes
        found = data.StructLayout({"critical": signed(bits), "largest": signed(bits)})
        super().__init__(
            {"i": In(stream.Signature(signed(bits))), "o": Out(stream.Signature(found))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits, words = self.bits, -(-self.count // self.lanes)
        m.submodules.ram = ram = Ram(bits * self.lanes, 2 * words, block=words > 8)
        bias = 1 << (bits - 1)
        loaded = Signal()  # a whole set waits in the bank that is not being searched
        bank = Signal()
        largest = Signal(signed(bits))

        word = Signal(data.ArrayLayout(bits, self.lanes))
        lane, row = Signal(self.lanes, init=1), Signal(range(self.count + 1))
        filled = Signal(range(words + 1))
        m.d.comb += [
            self.i.ready.eq(~loaded),
            ram.write_address.eq(Cat(bank, filled)),
            ram.write_data.eq(word),
        ]
        m.d.sync += ram.write.eq(0)
        with m.If(ram.write):
            m.d.sync += [word.eq(0), filled.eq(filled + 1)]
        with m.If(fired(self.i)):
            m.d.sync += [row.eq(row + 1), lane.eq(lane.rotate_left(1)), ram.write.eq(lane[-1])]
            for n in range(self.lanes):
                with m.If(lane[n]):
                    m.d.sync += word[n].eq(self.i.payload ^ bias)
            with m.If((row == 0) | (self.i.payload > largest)):
                m.d.sync += largest.eq(self.i.payload)
            with m.If(row == self.count - 1):
                m.d.sync += [row.eq(0), lane.eq(1), ram.write.eq(1), loaded.eq(1)]

        trial, bit = Signal(bits), Signal(bits)
        scanned, scanning = Signal(range(words + 1)), Signal()
        reached = Signal(range(self.count + 1))
        values = delayed(m, ram.read_data)
        above = delayed(m, Cat(values.word_select(n, bits) >= trial for n in range(self.lanes)))
        hits = delayed(m, popcount(above))
        counting = delayed(m, scanning, 4, reset=True)
        counted = delayed(m, scanning & (scanned == words - 1), 4, reset=True)
        with m.If(counting):
            m.d.sync += reached.eq(reached + hits)
        m.d.comb += ram.read_address.eq(Cat(~bank, scanned))
        m.d.comb += self.o.payload.critical.eq(trial ^ bias)

        with m.FSM():
            with m.State("idle"), m.If(loaded & ~ram.write):
                m.d.sync += [loaded.eq(0), bank.eq(~bank), filled.eq(0)]
                m.d.sync += [self.o.payload.largest.eq(largest), trial.eq(bias), bit.eq(bias)]
                m.next = "scan"
            with m.State("scan"):
                m.d.comb += scanning.eq(1)
                m.d.sync += scanned.eq(scanned + 1)
                with m.If(scanned == words - 1):
                    m.d.sync += scanned.eq(0)
                    m.next = "drain"
            with m.State("drain"), m.If(counted):
                m.next = "decide"
            with m.State("decide"):
                m.d.sync += [trial.eq(trial | bit >> 1), bit.eq(bit >> 1), reached.eq(0)]
                with m.If(reached < self.rank):
                    m.d.sync += trial.eq(trial & ~bit | bit >> 1)
                m.next = "scan"
                with m.If(bit[0]):
                    m.next = "offer"
            with m.State("offer"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "idle"
        return m
