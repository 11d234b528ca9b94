"""The memory of the values between layers."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import bits_for
from ...sim_models.graph.formats import SIGNED_LEVEL_BITS
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..pulse.tile import strobed

LEVEL = signed(SIGNED_LEVEL_BITS)


class Tensors(wiring.Component):
    """Reads ``rows`` neighbouring values from any address, ``LATENCY`` cycles later, and writes
    one a cycle, at rising addresses.

    Members
    -------
    address : In(range(values))
    slots : In(rows)
        Those that are low read as zero.
    levels : Out(ArrayLayout(signed(9), rows))
    seek : In(1)
        The next write is at ``target``.
    target : In(range(values))
    i : In(strobed(signed(9)))
    """

    LATENCY = 5

    address: Signal
    slots: Signal
    levels: Any
    seek: Signal
    target: Signal
    i: Any

    def __init__(self, values: int, rows: int) -> None:
        self.values, self.rows = values, rows
        ports = {"address": In(bits_for(values - 1)), "target": In(bits_for(values - 1))}
        ports |= {"slots": In(rows), "seek": In(1), "i": In(strobed(LEVEL))}
        super().__init__(ports | {"levels": Out(data.ArrayLayout(LEVEL, rows))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rows, low = self.rows, self.rows.bit_length() - 1
        place, found = Signal.like(self.target), []
        m.d.sync += place.eq(Mux(self.seek, self.target, place + self.i.valid))
        for number in range(rows):
            bank = Ram(SIGNED_LEVEL_BITS, -(-self.values // rows), staged=True)
            m.submodules[f"bank{number}"] = bank
            m.d.comb += [
                bank.read_address.eq(delayed(m, (self.address + (rows - 1 - number)) >> low)),
                bank.write_address.eq(place >> low),
                bank.write_data.eq(self.i.payload),
                bank.write.eq(self.i.valid & (place & rows - 1 == number)),
            ]
            found.append(bank.read_data)
        turn = delayed(m, self.address[:low], self.LATENCY - 1) if low else Cat()
        slots = delayed(m, self.slots, self.LATENCY - 1, reset=True)
        for slot in range(rows):
            level = chosen(turn, found[slot:] + found[:slot])
            m.d.sync += self.levels[slot].eq(Mux(slots[slot], level, 0))
        return m
