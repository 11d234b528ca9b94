"""One stage of the network: a window, a bank of synapses, and the cell's update."""

from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.cellular.shape import (
    CELL,
    FRACTION_BITS,
    ONE,
    RATE_BITS,
    ROW_BITS,
    STATE_BITS,
    STATE_TOP,
    CellularShape,
    Op,
)
from ..blocks.pipeline import Pipeline, delayed, fired
from ..blocks.queue import Queue
from ..layout import struct
from .encoder import level
from .synapse import CountingSynapse, SpikingSynapse, negated
from .window import Window

IN_FLIGHT = 32
"""More cells than the pipeline holds between a stage's input and its sum."""

MULTIPLIER_BITS = 16


def cells_waiting(shape: CellularShape, line: int) -> int:
    return shape.radius * line + IN_FLIGHT


def _fits(value: Any, bits: int) -> Any:
    """−2**bits ≤ value < 2**bits, with no carry chain."""
    return value[bits:].all() | ~value[bits:].any()


def clipped(value: Any) -> Any:
    """y = clip(value, ±1)."""
    inside = value[: FRACTION_BITS + 1].as_signed()
    return Mux(_fits(value, FRACTION_BITS), inside, Mux(value[-1], -ONE, ONE))


def _saturated(value: Any) -> Any:
    inside = value[:STATE_BITS].as_signed()
    return Mux(_fits(value, STATE_BITS - 1), inside, Mux(value[-1], -STATE_TOP - 1, STATE_TOP))


def _halves(value: Any) -> tuple[Any, Any]:
    """Low and high parts that each fit one hard multiplier."""
    if len(value) <= MULTIPLIER_BITS:
        return value, Const(0, signed(1))
    return value[:MULTIPLIER_BITS], value[MULTIPLIER_BITS:].as_signed()


class Stage(wiring.Component):
    """Carries out one instruction on every cell of a frame, ``radius`` lines behind its input.

    Only the cells' thermometer levels go through the window. The cells themselves wait in a
    queue, so one that does not change comes out bit for bit. If ``buffered``, the wires from that
    queue and from the settings get registers, which a chain that spans the die needs.

    Members
    -------
    instruction : In(struct(shape.instruction))
    last_column : In(range(line))
    last_row : In(16)
    i : In(stream.Signature(struct(CELL)))
    o : Out(stream.Signature(struct(CELL)))
    """

    instruction: Any
    last_column: Signal
    last_row: Signal
    i: Any
    o: Any

    def __init__(
        self,
        shape: CellularShape,
        line: int,
        synapses: SpikingSynapse | CountingSynapse,
        buffered: bool = False,
    ) -> None:
        self.shape, self.line, self.synapses, self.buffered = shape, line, synapses, buffered
        super().__init__(
            {
                "instruction": In(struct(shape.instruction)),
                "last_column": In(range(line)),
                "last_row": In(ROW_BITS),
                "i": In(stream.Signature(struct(CELL))),
                "o": Out(stream.Signature(struct(CELL))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape = self.shape
        m.submodules.cells = cells = Queue(struct(CELL), cells_waiting(shape, self.line))
        m.submodules.levels = levels = Queue(shape.level_bits)
        m.submodules.window = window = Window(shape.level_bits, shape.radius, self.line)
        m.submodules.synapses = synapses = self.synapses
        m.submodules.sums = sums = Queue(synapses.o.payload.shape())
        wiring.connect(m, levels.o, window.i)
        wiring.connect(m, synapses.o, sums.i)
        m.d.comb += [window.last_column.eq(self.last_column), window.last_row.eq(self.last_row)]

        # The queue of cells is deeper than the way round it, so it is never full or late.
        m.d.comb += [cells.i.payload.eq(self.i.payload), cells.i.valid.eq(fired(self.i))]
        entry = Pipeline(m, self.i)
        entry.stage(unipolar=(clipped(self.i.payload.x) + ONE)[: FRACTION_BITS + 2])
        entry.finish(levels.i)
        m.d.comb += levels.i.payload.eq(level(entry["unipolar"], shape.length))

        self._signals(m, window.o)
        waiting = cells.o
        if self.buffered:
            m.submodules.waiting = nearby = Queue(struct(CELL))
            wiring.connect(m, cells.o, nearby.i)
            waiting = nearby.o
        self._update(m, sums.o, waiting)
        return m

    def _signals(self, m: Module, squares: Any) -> None:
        """Each synapse's signal: 2M − N, or the difference to the centre, clipped at the limit."""
        instruction, length, bits = self.instruction, self.shape.length, self.shape.level_bits
        square = squares.payload
        reference = Mux(instruction.relative, square[self.shape.taps // 2] << 1, length)
        pipeline = Pipeline(m, squares)
        offsets = pipeline.registered([((k << 1) - reference)[: bits + 2] for k in square])
        sizes = [Cat(negated(d, d[-1], bits + 1), d[-1]) for d in offsets]
        sizes = pipeline.registered(sizes)
        limit = instruction.limit
        limited = [Cat(Mux(s[:-1] > limit, limit, s[:bits]), s[-1]) for s in sizes]
        limited = pipeline.registered(limited)
        pipeline.finish(self.synapses.i)

        for k, (lane, signal) in enumerate(zip(self.synapses.i.payload, limited, strict=True)):
            m.d.comb += [
                lane.signal.eq(signal[:-1]),
                lane.weight.eq(instruction.weights[k]),
                lane.signal_negative.eq(signal[-1]),
                lane.weight_negative.eq(instruction.negative[k]),
                lane.write.eq(1),
            ]

    def _update(self, m: Module, sums: Any, cells: Any) -> None:
        instruction, op, cell = self.instruction, self.instruction.op, cells.payload
        one_by_one = isinstance(self.synapses, SpikingSynapse)
        if one_by_one:
            # Sums come seldom, so the cell can wait in its queue and not in registers.
            working = Signal()
            m.d.sync += working.eq(Mux(working, ~cells.ready, fired(sums)))
            source = SimpleNamespace(valid=sums.valid & ~working, ready=Signal())
            m.d.comb += sums.ready.eq(source.ready & ~working)
            pipeline = Pipeline(m, source)
        else:
            m.d.comb += cells.ready.eq(fired(sums))
            pipeline = Pipeline(m, sums, **{field.name: cell[field.name] for field in CELL})
        old = cell if one_by_one else pipeline

        gap = Mux(instruction.driven, cell.z, 0) - cell.x
        total, gap = pipeline.registered([sums.payload, gap])
        gain, rate = (delayed(m, instruction[n], int(self.buffered)) for n in ("gain", "rate"))
        products = [part * gain for part in _halves(total)]
        products += [part * rate for part in _halves(gap)]
        a, b, c, d = pipeline.registered(products)
        terms = [
            (a + (b << MULTIPLIER_BITS)).shift_right(self.shape.gain_shift),
            (c + (d << MULTIPLIER_BITS)).shift_right(RATE_BITS),
            Mux(op == Op.STEP, old["x"], 0) + instruction.bias,
        ]
        a, b, c = pipeline.registered(terms)
        (v,) = pipeline.registered([a + b + c])

        if one_by_one:
            m.d.comb += cells.ready.eq(pipeline.valid & pipeline.advance)
        bounded = Mux(instruction.clip, clipped(v), _saturated(v))
        pipeline.stage(
            x=Mux((op == Op.STEP) & ~old["frozen"] & ~old["held"], bounded, old["x"]),
            z=Mux(op == Op.DRIVE, bounded, old["z"]),
            frozen=old["frozen"],
            held=Mux(op == Op.FLAG, _fits(v, FRACTION_BITS), old["held"]),
        )
        pipeline.finish(self.o)
        m.d.comb += [self.o.payload[field.name].eq(pipeline[field.name]) for field in CELL]
