"""The synapse in its two forms. Each is a bank of ``count`` that add into one sum."""

from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.cellular.shape import check_length
from ...sim_models.fixed import Field
from ..blocks.arithmetic import popcount, tree_sum
from ..blocks.pipeline import Pipeline, delayed, fired
from ..layout import struct
from .encoder import thermometer

POPCOUNT_BITS = 8
TERMS_A_STAGE = 3


def sum_shape(length: int, count: int) -> Shape:
    return Shape.cast(range(-count * length**2, count * length**2 + 1))


def _ports(length: int, count: int, magnitude_bits: int) -> dict[str, Any]:
    check_length(length)
    form = "any pattern of bits" if magnitude_bits == length else f"a count, 0 to {length}"
    operands = struct(
        [
            Field("signal", magnitude_bits, meaning=f"The signal's size: {form}."),
            Field("signal_negative", 1, meaning="Its sign: 1 for minus."),
            Field("weight", magnitude_bits, meaning="The weight's size, in the same form."),
            Field("weight_negative", 1, meaning="Its sign."),
            Field("write", 1, meaning="Store this weight and use it; with 0, use the stored one."),
        ]
    )
    return {
        "i": In(stream.Signature(data.ArrayLayout(operands, count))),
        "o": Out(stream.Signature(sum_shape(length, count))),
    }


def _sums(pipeline: Pipeline, rows: list[list[Any]], fan_in: int = TERMS_A_STAGE) -> list[Any]:
    """The sum of each row of terms, over as many stages as that takes."""
    while len(rows[0]) > 1:
        starts = range(0, len(rows[0]), fan_in)
        flat = pipeline.registered([tree_sum(r[n : n + fan_in]) for r in rows for n in starts])
        rows = [flat[n : n + len(starts)] for n in range(0, len(flat), len(starts))]
    return [row[0] for row in rows]


def negated(value: Any, negative: Any, width: int) -> Any:
    """The low ``width`` bits of ``value`` or of its negative, from one adder."""
    return (Mux(negative, ~value[:width], value[:width]) + negative)[:width]


def _signed(magnitude: Any, negative: Any) -> Any:
    return negated(Cat(magnitude, 0), negative, len(magnitude) + 1).as_signed()


class SpikingSynapse(wiring.Component):
    """Multiplies thermometer codes by counting spikes that meet closed switches.

    A product takes ``length + 1`` steps: one for each rotation of the signal's code, and last
    one that writes the switches and clears the integrator. The next operands are taken in that
    step, and an idle synapse waits in it. The sum follows a few cycles behind.

    With ``encoders`` it takes counts of ones, as ``CountingSynapse`` does, and makes the codes.

    Members
    -------
    i : In(stream.Signature(ArrayLayout(struct, count)))
        ``signal`` and ``weight`` are any patterns of ``length`` bits, each with its sign in
        ``signal_negative`` or ``weight_negative``. The weight is stored only with ``write``.
    stuck_on, stuck_off : In(count * length)
        Switches that conduct, or do not, whatever is written.
    o : Out(stream.Signature(signed))
        Signed spike count; the sum of the products is this over ``length**2``.
    """

    i: Any
    o: Any
    stuck_on: Signal
    stuck_off: Signal

    def __init__(self, length: int, count: int = 1, *, encoders: bool = False) -> None:
        self.length, self.count, self.encoders = length, count, encoders
        stuck = {"stuck_on": In(count * length), "stuck_off": In(count * length)}
        super().__init__(_ports(length, count, length.bit_length() if encoders else length) | stuck)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        length = self.length
        step = Signal(range(length))
        spiking = SimpleNamespace(valid=Signal(), ready=Signal())
        last = step == length - 1
        started = delayed(m, Const(1), reset=True)
        empty = ~started | spiking.valid & last
        m.d.comb += self.i.ready.eq(started & ~spiking.valid)
        with m.If(~spiking.valid):
            m.d.sync += [spiking.valid.eq(fired(self.i)), step.eq(0)]
        with m.Elif(spiking.ready):
            m.d.sync += [spiking.valid.eq(~last), step.eq(step + 1)]

        spikes, signs = [], {}
        for n, operands in enumerate(self.i.payload):
            code = Signal(length, reset_less=True)
            switches = Signal(length, reset_less=True)
            signal_negative, weight_negative = Signal(reset_less=True), Signal(reset_less=True)
            # The register empties after its last rotation, so loading it takes no multiplexer.
            arriving = self._code(Mux(fired(self.i), operands.signal, 0))
            with m.If(~spiking.valid | spiking.ready):
                m.d.sync += code.eq(Mux(empty, 0, code.rotate_right(1) | arriving))
            with m.If(~spiking.valid):
                m.d.sync += signal_negative.eq(operands.signal_negative)
            with m.If(fired(self.i) & operands.write):
                m.d.sync += switches.eq(self._code(operands.weight))
                m.d.sync += weight_negative.eq(operands.weight_negative)
            on, off = (mask.word_select(n, length) for mask in (self.stuck_on, self.stuck_off))
            spikes.append(code & (switches & ~off | on))
            signs[f"negative{n}"] = signal_negative ^ weight_negative

        pipeline = Pipeline(m, spiking, last=last, **signs)
        starts = range(0, length, POPCOUNT_BITS)
        parts = [popcount(row[n : n + POPCOUNT_BITS]) for row in spikes for n in starts]
        parts = pipeline.registered(parts)
        rows = [parts[n : n + len(starts)] for n in range(0, len(parts), len(starts))]
        counts = [count[: length.bit_length()] for count in _sums(pipeline, rows, 4)]
        charges = [_signed(c, pipeline[name]) for c, name in zip(counts, signs, strict=True)]
        pipeline.drop(*signs)
        (charge,) = _sums(pipeline, [pipeline.registered(charges)])

        # The write step arrives here as the cycle that offers the sum, and clears it.
        integrator = self.o.payload
        with m.If(pipeline.advance):
            kept = Mux(self.o.valid, 0, integrator)
            m.d.sync += integrator.eq(Mux(pipeline.valid, kept + charge, 0))
        pipeline.stage()
        pipeline.finish(self.o, keep=pipeline["last"])
        return m

    def _code(self, magnitude: Any) -> Any:
        return thermometer(magnitude, self.length) if self.encoders else magnitude


class CountingSynapse(wiring.Component):
    """Gives the spiking synapse's sum from the counts of ones, for new operands every cycle.

    With ``soft`` the products are made of adders, which spares the multipliers.

    Members
    -------
    i : In(stream.Signature(ArrayLayout(struct, count)))
        As for ``SpikingSynapse``, but ``signal`` and ``weight`` are counts, 0 to ``length``.
    o : Out(stream.Signature(signed))
        The sum of the signed products.
    """

    i: Any
    o: Any

    def __init__(self, length: int, count: int = 1, *, soft: bool = False) -> None:
        self.length, self.count, self.soft = length, count, soft
        super().__init__(_ports(length, count, length.bit_length()))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipeline = Pipeline(m, self.i)
        operands = self.i.payload
        values, weights = [], []
        for lane in operands:
            # The sign goes on the signal, since a stored weight may meet either sign.
            weight = Signal.like(lane.weight, reset_less=True)
            stored_negative = Signal(reset_less=True)
            with m.If(fired(self.i) & lane.write):
                m.d.sync += [weight.eq(lane.weight), stored_negative.eq(lane.weight_negative)]
            negative = Mux(lane.write, lane.weight_negative, stored_negative) ^ lane.signal_negative
            values.append(_signed(lane.signal, negative))
            weights.append(weight)
        pairs = zip(pipeline.registered(values), weights, strict=True)
        products = [_from_adders(a, b) if self.soft else a * b for a, b in pairs]
        (total,) = _sums(pipeline, [pipeline.registered(products)])
        pipeline.finish(self.o)
        m.d.comb += self.o.payload.eq(total)
        return m


def _from_adders(signal: Any, weight: Any) -> Any:
    rows = [Mux(bit, signal, 0) << n for n, bit in enumerate(weight)]
    return tree_sum(rows)[: len(signal) + len(weight)].as_signed()
