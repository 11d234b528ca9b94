"""The datapath of the rules: back-propagation, the firing of lines and columns, and pulses."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen, saturated_signed, tree_sum
from ..blocks.pipeline import delayed
from ..layout import struct
from .draws import KeyedDraws
from .layout import rule_settings
from .lists import ERROR, add, error_port, line_port
from .tile import BACK, DevicePort, address_of, strobed


class Pass(enum.Enum, shape=2):
    """What is done with each meeting of a line and a column."""

    BACK = 0
    COLUMNS = 1
    LINES = 2
    PULSES = 3


class Phase(enum.Enum, shape=3):
    """The device operations that one weight update can lead to."""

    PUSH = 0
    PULL = 1
    ERASE_OTHER = 2
    ERASE_OWN = 3
    REFILL = 4


class PassPort(wiring.Signature):
    """A pass over lines and columns, seen from the trainer.

    Members
    -------
    meetings : Out(stream.Signature(struct))
        ``row``, ``level``, ``column``, ``error``, and ``last`` at a line's last column.
    kind, layer : Out
        Steady until ``busy`` falls.
    fast : Out(1)
        In a shape with fast devices, the pass pulses them, or reads each one that it meets.
    busy : In(1)
    """

    def __init__(self, shape: PulseShape) -> None:
        line = {"row": shape.row_bits, "level": f.LEVEL_BITS}
        meeting = data.StructLayout(line | {"column": shape.column_bits, "error": ERROR, "last": 1})
        ports = {"kind": Out(Pass), "layer": Out(shape.layer_bits), "busy": In(1)}
        ports |= {"fast": Out(1)} if shape.fast else {}
        super().__init__(ports | {"meetings": Out(stream.Signature(meeting))})


def row_errors(shape: PulseShape) -> stream.Signature:
    return strobed(data.StructLayout({"row": shape.row_bits, "error": ERROR}))


class Programmer(wiring.Component):
    """Closes a ring with the tile, through which each operation on a pair travels.

    An operation that needs a successor on the same pair (a pull, an erase, a refill pulse) goes
    round again, ahead of new ones. A pass meets each pair once, so no two operations in the ring
    share a pair, and their order changes no bit.

    With ``overlap`` the ring takes an operation a cycle. Without, it holds one at a time, and
    needs no registers to carry that one's fields along. So does a traced run.

    Members
    -------
    passes : In(PassPort)
    tile : Out(DevicePort)
    lines, errors : Out(ListPort)
    pooled_errors : Out(strobed(struct))
        Those that go back to a convolution's map, and so onto no list.
    events : Out(stream.Signature(32))
        Each pulse or erase, before it is done, when tracing.
    read, pulse, erase : Out(1)
        Strobes for the counters.
    settings : In(struct)
    """

    passes: Any
    tile: Any
    lines: Any
    errors: Any
    pooled_errors: Any
    events: Any
    read: Signal
    pulse: Signal
    erase: Signal
    settings: Any

    def __init__(self, shape: PulseShape, overlap: bool) -> None:
        self.shape, self.overlap = shape, overlap
        super().__init__(
            {
                "passes": In(PassPort(shape)),
                "tile": Out(DevicePort(shape)),
                "lines": Out(line_port(shape)),
                "errors": Out(error_port(shape)),
                **({"pooled_errors": Out(row_errors(shape))} if shape.convolutions else {}),
                "events": Out(stream.Signature(32)),
                **dict.fromkeys(("read", "pulse", "erase"), Out(1)),
                "settings": In(struct(rule_settings(shape))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = self._m = Module()
        shape, settings, passes, tile = self.shape, self.settings, self.passes, self.tile
        meetings, kind, sent = passes.meetings, passes.kind, tile.operation.payload
        shapes = {name: field.shape for name, field in meetings.payload.shape()}
        shapes |= {"phase": Phase, "side": 1, "target": signed(f.CODE_BITS + 1)}
        shapes |= {"number": f.REFILL_BITS}
        op = self._op = {n: Signal(s, reset_less=True, name=n) for n, s in shapes.items()}
        self._flying: list[Signal] = []
        pending, launch, again, flying = Signal(), Signal(), Signal(), Signal()
        pulsing, backward = kind == Pass.PULSES, kind == Pass.BACK
        self._scheme = Const(f.REFERENCE) if shape.fast else settings.scheme
        refresh, single = (self._scheme == scheme for scheme in (f.REFRESH, f.REFERENCE))
        erasing = (op["phase"] == Phase.ERASE_OTHER) | (op["phase"] == Phase.ERASE_OWN)
        slow = settings.slow_erase if shape.physical else Const(0)
        depress = (op["phase"] == Phase.PULL) | single & op["side"] | erasing
        action = Mux(erasing & ~slow, f.ERASE, Mux(depress, f.DEPRESS, f.POTENTIATE))
        purpose = chosen(Value.cast(kind), [f.FOR_READ, f.FOR_COLUMN, f.FOR_LINE, f.FOR_PULSE])
        tracing = delayed(m, settings.trace) if shape.trace else Const(0)
        address = address_of(shape, sent.layer, sent.row, sent.column, sent.side)
        m.d.comb += [
            self.events.valid.eq(pending & pulsing & tracing),
            self.events.payload.eq(action << f.ACTION_SHIFT | address),
            launch.eq(pending & (~self.events.valid | self.events.ready)),
            passes.busy.eq(pending | flying),
            meetings.ready.eq(Mux(tracing, ~passes.busy, ~again) if self.overlap else ~passes.busy),
            self.pulse.eq(launch & pulsing & (action != f.ERASE)),
            self.erase.eq(launch & pulsing & (action == f.ERASE)),
            self.read.eq(launch & backward | self.pulse & refresh),
            tile.operation.valid.eq(launch & (pulsing | backward)),
            sent.action.eq(Mux(backward, BACK, action)),
            sent.layer.eq(passes.layer),
            sent.side.eq(op["side"] & ~single | backward),
            sent.purpose.eq(Mux(erasing, f.FOR_READ, purpose) >> f.PURPOSE_SHIFT),
            *(sent[name].eq(op[name]) for name in ("row", "column", "error", "last", "number")),
        ]
        if shape.fast:
            m.d.comb += sent.fast.eq(passes.fast)
            with m.If(passes.fast):
                m.d.comb += [sent.side.eq(1), sent.number.eq(backward)]
        self._back_propagate()
        self._fire(launch & ~pulsing & ~backward)
        successor = {} if shape.fast else self._follow(again, slow)  # Single devices have none.

        new = meetings.payload
        m.d.sync += flying.eq(pending | tile.busy | Cat(self._flying).any())
        with m.If(launch):
            m.d.sync += pending.eq(0)
        with m.If(again):
            m.d.sync += [pending.eq(1), *(op[name].eq(value) for name, value in successor.items())]
        with m.Elif(meetings.ready):
            m.d.sync += [
                pending.eq(meetings.valid & (~pulsing | self._connected(new.row, new.column))),
                op["row"].eq(Mux(kind == Pass.COLUMNS, 0, new.row)),
                op["column"].eq(Mux(kind == Pass.LINES, 0, new.column)),
                op["side"].eq(Mux(pulsing, new.error[-1], 0)),
                op["phase"].eq(Phase.PUSH),
                op["number"].eq(0),
                *(op[name].eq(new[name]) for name in ("level", "error", "last")),
            ]
        return m

    def _carry(self, value: Any, cycles: int) -> Any:
        """What ``value`` was for the operation that is ``cycles`` further on."""
        return delayed(self._m, value, cycles) if self.overlap else value

    def _after(self, valid: Any, cycles: int) -> Any:
        for _ in range(cycles):
            self._flying.append(valid := delayed(self._m, valid, reset=True))
        return valid

    def _connected(self, row: Any, column: Any) -> Any:
        planes, layer = self.shape.planes, self.shape.layers[0]
        if planes == 1:
            return Const(1)
        return tree_sum([row >= n * layer.rows // planes for n in range(1, planes)]) == tree_sum(
            [column >= n * layer.columns // planes for n in range(1, planes)]
        )

    def _back_propagate(self) -> None:
        """Round each backward sum into the error of the unit that drives its line."""
        if len(self.shape.layers) == 1:
            return
        m, op, returned = self._m, self._op, self.tile.returned
        at = self.tile.signature.back_latency
        rounded = (returned.payload[f.CODE_BITS - 1 :].as_signed() + 1) >> 1
        error = delayed(m, saturated_signed(rounded, ERROR.width))
        full, silent = (self._carry(op["level"] == level, at + 1) for level in (f.FULL, 0))
        rising = Mux(full, 0, Mux(silent, error[f.REVIVE_SHIFT : -1], error[:-1]))
        falling = Mux(silent, 0, error | (error == -f.FULL - 1))
        error = delayed(m, Mux(error[-1], falling, rising))
        row = self._carry(op["row"], at + 2)
        valid = returned.valid & ~self.passes.fast if self.shape.fast else returned.valid
        valid = self._after(valid, 2) & error.any()
        if self.shape.convolutions:
            pooled, out = self.passes.layer <= self.shape.first_dense, self.pooled_errors
            m.d.sync += [out.valid.eq(valid & pooled), out.payload.eq(Cat(row, error))]
            valid &= ~pooled
        with m.If(valid):
            m.d.comb += add(self.errors, self.passes.layer - 1, column=row, error=error)

    def _fire(self, launch: Any) -> None:
        """List the line or column if its draw is below its size × its rate."""
        m, op, settings, at = self._m, self._op, self.settings, KeyedDraws.LATENCY
        of_lines = self.passes.kind == Pass.LINES
        size = delayed(m, Mux(of_lines, op["level"], abs(op["error"])[: f.LEVEL_BITS]))
        size = self._carry(size, at - 2)
        rates = (chosen(self.passes.layer, settings[name]) for name in ("line_rate", "column_rate"))
        bound = delayed(m, size * delayed(m, Mux(of_lines, *rates)))
        signs = settings.rule == f.SIGN
        if self.shape.convolutions:
            signs &= self.passes.layer >= self.shape.first_dense
        certain = delayed(m, size.any() & signs)
        fires = delayed(m, (self.tile.draw[-f.CHANCE_BITS :] < bound) | certain)
        row, column, sign = (
            self._carry(x, at + 1) for x in (op["row"], op["column"], op["error"][-1])
        )
        fired_list = len(self.shape.layers)
        with m.If(self._after(launch, at + 1) & fires):
            with m.If(of_lines):
                m.d.comb += add(self.lines, fired_list, row=row)
            with m.Else():
                m.d.comb += add(self.errors, fired_list, column=column, error=sign << f.LEVEL_BITS)

    def _follow(self, again: Signal, slow: Any) -> dict[str, Any]:
        """Say whether a verified operation has a successor, and give that one's fields."""
        m, op, settings, physical = self._m, self._op, self.settings, self.shape.physical
        verified, at = self.tile.verified, self.tile.signature.pulse_latency
        own, other = verified.payload.own, verified.payload.other
        crowded = own > (settings.crowded_above if physical else f.REFRESH_ABOVE)
        crowded &= other > (settings.partner_above if physical else f.REFRESH_PARTNER)
        difference = delayed(m, own - other)
        crowded = delayed(m, crowded & ~verified.payload.stuck) & ~difference[-1]
        phase, side, target, number = (
            self._carry(Value.cast(op[name]), at + 1)
            for name in ("phase", "side", "target", "number")
        )
        erasing: Any = Const(0)
        if physical:
            unerased = delayed(m, slow & (own >= settings.erased_below))
            erasing = unerased & (number != settings.erase_cap)
        refresh, short = self._scheme == f.REFRESH, difference < target
        go, following = Signal(), Signal(Phase, reset_less=True)
        turn, afresh = Signal(reset_less=True), Signal(reset_less=True)
        m.d.sync += [following.eq(phase), turn.eq(0), afresh.eq(0)]
        with m.Switch(phase):
            with m.Case(Phase.PUSH):
                m.d.comb += go.eq(Mux(refresh, crowded, self._scheme == f.PUSH_PULL))
                m.d.sync += [following.eq(Mux(refresh, Phase.ERASE_OTHER, Phase.PULL)), turn.eq(1)]
            with m.Case(Phase.ERASE_OTHER):
                m.d.comb += go.eq(1)
                with m.If(~erasing):
                    m.d.sync += [following.eq(Phase.ERASE_OWN), turn.eq(1)]
            with m.Case(Phase.ERASE_OWN):
                m.d.comb += go.eq(erasing | short & settings.refill_cap.any())
                with m.If(~erasing):
                    m.d.sync += [following.eq(Phase.REFILL), afresh.eq(1)]
            with m.Case(Phase.REFILL):
                m.d.comb += go.eq(short & (number != settings.refill_cap))
        m.d.comb += again.eq(self._after(self._after(verified.valid, 1) & go, 1))
        target = Mux(phase == Phase.PUSH, difference - settings.slack, target)
        return {
            "phase": following,
            "side": self._carry(side, 1) ^ turn,
            "target": delayed(m, target),
            "number": Mux(turn | afresh, afresh, self._carry(number, 1) + 1),
            "row": self._carry(op["row"], at + 2),
            "column": self._carry(op["column"], at + 2),
        }
