"""The digital value beside each weight, under mixed precision and Tiki-Taka."""

from itertools import accumulate
from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen, saturated_signed
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..blocks.ram import Ram
from ..core import RegionSignature
from .tile import strobed

BANK_BITS = 14


class Accumulators(wiring.Component):
    """Adds an amount to one weight's accumulator a cycle, and queues the steps that fall due.

    Members
    -------
    i : In(strobed(struct))
        A ``row``, a ``column`` and an ``amount``. No weight may come twice while ``busy``.
    layer, judged, threshold : In
        Steady while ``busy``. If ``judged``, a total that reaches ± ``threshold`` is cleared.
    room : Out(1)
        The queue can take more. Once it is empty, it can take ``backlog`` without asking.
    o : Out(stream.Signature(struct))
        The ``row`` and ``column`` of each one cleared, and whether it steps ``down``.
    busy : Out(1)
        From the cycle after an amount until it is stored and its step is taken.
    host : In(RegionSignature)
    """

    LATENCY = 10

    i: Any
    layer: Signal
    judged: Signal
    threshold: Signal
    room: Signal
    o: Any
    busy: Signal
    host: Any

    def __init__(self, shape: PulseShape, backlog: int = 0) -> None:
        self.shape, self.depth = shape, max(backlog, 32)
        bits, place = shape.accumulator_bits, {"row": shape.row_bits, "column": shape.column_bits}
        super().__init__(
            {
                "i": In(strobed(data.StructLayout(place | {"amount": signed(bits + 1)}))),
                "layer": In(shape.layer_bits),
                "judged": In(1),
                "threshold": In(bits - 1),
                "room": Out(1),
                "o": Out(stream.Signature(data.StructLayout(place | {"down": 1}))),
                "busy": Out(1),
                "host": In(RegionSignature(bits, shape.pairs)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layers, given = self.shape.layers, self.i.payload
        width = delayed(m, chosen(self.layer, [layer.columns for layer in layers]))
        first = chosen(self.layer, accumulate((x.pairs for x in layers[:-1]), initial=0))
        start = delayed(m, delayed(m, given.column) + delayed(m, first))
        address = delayed(m, (delayed(m, delayed(m, given.row) * width) + start))
        address = address[: len(self.host.address)]
        valid = [self.i.valid]
        for _ in range(self.LATENCY):
            valid.append(delayed(m, valid[-1], reset=True))

        kept = Signal(self.shape.accumulator_bits, reset_less=True)
        old = self._memory(m, address, delayed(m, address, 7), kept, valid[-1])
        total = delayed(m, saturated_signed(old + delayed(m, given.amount, 7), len(kept)))
        up, down = delayed(m, total >= self.threshold), delayed(m, total + self.threshold <= 0)
        due = self.judged & (up | down)
        m.d.sync += kept.eq(Mux(due, 0, delayed(m, total)))

        m.submodules.queue = queue = Queue(self.o.payload.shape(), self.depth)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        place = delayed(m, Cat(given.row, given.column), self.LATENCY)
        m.d.comb += [
            queue.i.valid.eq(valid[-1] & delayed(m, due)),
            queue.i.payload.eq(Cat(place, delayed(m, ~up))),
        ]
        waiting, flying = Signal(range(self.depth + 1)), Signal()
        m.d.sync += [
            waiting.eq(waiting + queue.i.valid - fired(self.o)),
            self.room.eq(waiting < self.depth - self.LATENCY - 4),
            flying.eq(Cat(valid).any()),
        ]
        m.d.comb += self.busy.eq(flying | waiting.any())
        return m

    def _memory(self, m: Module, source: Any, target: Any, value: Any, write: Any) -> Any:
        """The word at ``source``, four cycles later. Each bank has registers of its own."""
        host, words, found = self.host, self.shape.pairs, []
        source, target = (Mux(host.select, host.address, x) for x in (source, target))
        for number, first in enumerate(range(0, words, 1 << BANK_BITS)):
            bank = Ram(len(value), min(words - first, 1 << BANK_BITS), staged=True)
            m.submodules[f"bank{number}"] = bank
            m.d.comb += [
                bank.read_address.eq(source),
                bank.write_address.eq(target),
                bank.write_data.eq(Mux(host.select, host.write_data, value)),
                bank.write.eq((host.write | write) & (target >> BANK_BITS == number)),
            ]
            found.append(bank.read_data)
        word = delayed(m, chosen(delayed(m, source[BANK_BITS:], 3), found))
        m.d.comb += host.read_data.eq(word)
        return word.as_signed()
