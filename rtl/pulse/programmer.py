"""The datapath of learning: back-propagation, the firing of lines and columns, and pulses."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, enum, stream

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen, saturated_signed, tree_sum
from ..blocks.mixer import LATENCY, Mixer
from ..blocks.pipeline import delayed
from .crossbar import Crossbar
from .device import CHANCE_BITS, TableDevice
from .draws import KeyedDraws
from .lists import ERROR, Lists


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


def address_of(shape: PulseShape, layer: Any, row: Any = 0, column: Any = 0, side: Any = 0) -> Any:
    """A device's address, from values no wider than their fields."""
    return ((layer << shape.row_bits | row) << shape.column_bits | column) << 1 | side


class Programmer:
    """A ring through which an operation travels from the crossbar's memory back into it.

    An operation that needs a successor on the same pair (a pull, an erase, a refill pulse) goes
    round again, ahead of new ones. A pass meets each pair once, so no two operations in the ring
    share a pair, and their order changes no bit.

    With ``overlap`` the ring takes an operation a cycle. Without, it holds one at a time, and
    needs no registers to carry that one's fields along. So does a traced run.

    Attributes
    ----------
    i : stream
        Meetings: ``row``, ``level``, ``column``, ``error``, and ``last`` at a line's last column.
    kind, layer : Signal
        Steady until ``busy`` falls.
    events : stream
        Each pulse or erase, before it is done, when tracing.
    read, pulse, erase : Signal
        Strobes for the counters.
    """

    def __init__(self, shape: PulseShape, settings: Any, overlap: bool) -> None:
        self.shape, self.settings, self.overlap = shape, settings, overlap
        meeting = {
            "row": shape.row_bits,
            "level": f.LEVEL_BITS,
            "column": shape.column_bits,
            "error": ERROR,
            "last": 1,
        }
        self.i = stream.Signature(data.StructLayout(meeting)).create()
        self.events = stream.Signature(32).create()
        self.kind, self.layer, self.busy = Signal(Pass), Signal(shape.layer_bits), Signal()
        self.read, self.pulse, self.erase = Signal(), Signal(), Signal()
        self._op = {name: Signal(s, reset_less=True, name=name) for name, s in meeting.items()}
        self._op |= {
            "phase": Signal(Phase, reset_less=True),
            "side": Signal(reset_less=True),
            "target": Signal(signed(f.CODE_BITS + 1), reset_less=True),
            "number": Signal(f.REFILL_BITS, reset_less=True),
        }
        self._flying: list[Signal] = []

    def build(
        self,
        m: Module,
        crossbar: Crossbar,
        device: TableDevice,
        draws: KeyedDraws,
        lines: Lists,
        errors: Lists,
    ) -> None:
        self._m = m
        shape, settings, op, kind = self.shape, self.settings, self._op, self.kind
        pending, launch, again, flying = Signal(), Signal(), Signal(), Signal()
        pulsing = kind == Pass.PULSES
        address = address_of(shape, self.layer, op["row"], op["column"], op["side"])
        erase = (op["phase"] == Phase.ERASE_OTHER) | (op["phase"] == Phase.ERASE_OWN)
        depress = (op["phase"] == Phase.PULL) & (settings.rule != f.SWEEP)
        action = Mux(erase, f.ERASE, Mux(depress, f.DEPRESS, f.POTENTIATE))
        tracing = delayed(m, settings.trace)
        purpose = chosen(Value.cast(kind), [0, f.FOR_COLUMN, f.FOR_LINE, f.FOR_PULSE])
        m.d.comb += [
            self.events.valid.eq(pending & pulsing & tracing),
            self.events.payload.eq(action << f.ACTION_SHIFT | address),
            launch.eq(pending & (~self.events.valid | self.events.ready)),
            self.busy.eq(pending | flying),
            self.i.ready.eq(Mux(tracing, ~self.busy, ~again) if self.overlap else ~self.busy),
            self.pulse.eq(launch & pulsing & ~erase),
            self.erase.eq(launch & pulsing & erase),
            self.read.eq(launch & (kind == Pass.BACK) | self.pulse & settings.refresh),
        ]
        with m.If(self.busy):
            access = crossbar.i.payload
            m.d.comb += [access.layer.eq(self.layer), access.row.eq(op["row"])]
            m.d.comb += access.column.eq(op["column"])
            number = Mux(draws.identify, 0, op["number"])
            m.d.comb += draws.index.eq(purpose | address ^ number << f.REFILL_SHIFT)

        self._back_propagate(launch & (kind == Pass.BACK), crossbar, errors)
        self._fire(launch & ~pulsing & (kind != Pass.BACK), draws, lines, errors)
        self._draw_for(launch & pulsing, address, device.i.payload, draws)
        m.d.comb += [
            device.i.payload.erase.eq(self._carry(erase, crossbar.PAIR_LATENCY + 1)),
            device.i.payload.depress.eq(self._carry(depress, crossbar.PAIR_LATENCY + 1)),
        ]
        successor = self._program(launch & pulsing, crossbar, device, again)

        new = self.i.payload
        m.d.sync += flying.eq(pending | Cat(self._flying).any())
        with m.If(launch):
            m.d.sync += pending.eq(0)
        with m.If(again):
            m.d.sync += [pending.eq(1), *(op[name].eq(value) for name, value in successor.items())]
        with m.Elif(self.i.ready):
            m.d.sync += [
                pending.eq(self.i.valid & (~pulsing | self._connected(new.row, new.column))),
                op["row"].eq(Mux(kind == Pass.COLUMNS, 0, new.row)),
                op["column"].eq(Mux(kind == Pass.LINES, 0, new.column)),
                op["side"].eq(Mux(pulsing, new.error[-1], 0)),
                op["phase"].eq(Phase.PUSH),
                op["number"].eq(0),
                *(op[name].eq(new[name]) for name in ("level", "error", "last")),
            ]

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

    def _draw_for(self, launch: Any, address: Any, pulse: Any, draws: KeyedDraws) -> None:
        """Give the device its two draws, one cycle after the first leaves ``draws``."""
        m, key = self._m, self.settings.device_key
        chance = Signal(CHANCE_BITS, reset_less=True)
        with m.If(1 if self.overlap else delayed(m, launch, draws.LATENCY, reset=True)):
            m.d.sync += chance.eq(draws.draw)
        m.d.comb += pulse.chance.eq(chance)
        if not self.overlap:  # The one mixer has time for both.
            m.d.sync += draws.identify.eq(launch)
            m.d.comb += [draws.device_key.eq(key), pulse.own.eq(draws.draw)]
            return
        m.submodules.identities = identities = Mixer()
        m.d.comb += [
            identities.i.payload.key.eq(key),
            identities.i.payload.index.eq(delayed(m, address, draws.LATENCY + 1 - LATENCY)),
            identities.i.valid.eq(1),
            identities.o.ready.eq(1),
            pulse.own.eq(identities.o.payload.draw),
        ]

    def _back_propagate(self, launch: Any, crossbar: Crossbar, errors: Lists) -> None:
        """Sum error × weight over a line's columns: the error of the unit that drives it."""
        if len(self.shape.layers) == 1:
            return
        m, op, at = self._m, self._op, crossbar.PAIR_LATENCY
        weight = delayed(m, crossbar.pair[0] - crossbar.pair[1])
        product = delayed(m, weight * self._carry(op["error"], at + 1))
        adding, last = self._after(launch, at + 2), self._carry(op["last"], at + 2)
        total = Signal(signed(len(product) + self.shape.column_bits), reset_less=True)
        fresh = Signal(init=1)
        with m.If(adding):
            m.d.sync += total.eq(Mux(fresh, 1 << (f.CODE_BITS - 1), total) + product)
            m.d.sync += fresh.eq(last)
        error = delayed(m, saturated_signed(total[f.CODE_BITS :], ERROR.width))
        full, silent = (self._carry(op["level"] == level, at + 4) for level in (f.FULL, 0))
        rising = Mux(full, 0, Mux(silent, error[f.REVIVE_SHIFT : -1], error[:-1]))
        falling = Mux(silent, 0, error | (error == -f.FULL - 1))
        error = Mux(self.settings.rule == f.SWEEP, 1, Mux(error[-1], falling, rising))
        error, row = self._carry(error, 1), self._carry(op["row"], at + 5)
        with m.If(self._after(adding & last, 3) & error.any()):
            m.d.comb += errors.add(self.layer - 1, column=row, error=error)

    def _fire(self, launch: Any, draws: KeyedDraws, lines: Lists, errors: Lists) -> None:
        """List the line or column if its draw is below its size × its rate."""
        m, op, settings, at = self._m, self._op, self.settings, draws.LATENCY
        of_lines = self.kind == Pass.LINES
        size = delayed(m, Mux(of_lines, op["level"], abs(op["error"])[: f.LEVEL_BITS]))
        size = self._carry(size, at - 2)
        rates = (chosen(self.layer, settings[name]) for name in ("line_rate", "column_rate"))
        bound = delayed(m, size * delayed(m, Mux(of_lines, *rates)))
        certain = delayed(m, size.any() & (settings.rule >= f.SIGN))
        fires = delayed(m, (draws.draw[-f.CHANCE_BITS :] < bound) | certain)
        row, column, sign = (
            self._carry(x, at + 1) for x in (op["row"], op["column"], op["error"][-1])
        )
        fired_list = len(self.shape.layers)
        with m.If(self._after(launch, at + 1) & fires):
            with m.If(of_lines):
                m.d.comb += lines.add(fired_list, row=row)
            with m.Else():
                m.d.comb += errors.add(fired_list, column=column, error=sign << f.LEVEL_BITS)

    def _program(
        self, launch: Any, crossbar: Crossbar, device: TableDevice, again: Signal
    ) -> dict[str, Any]:
        """Step one device and store its pair; give the fields of the operation that follows."""
        m, op, settings = self._m, self._op, self.settings
        read, stored = crossbar.PAIR_LATENCY, crossbar.PAIR_LATENCY + 1 + device.LATENCY
        side = self._carry(op["side"], read)
        other = delayed(m, Mux(side, crossbar.pair[0], crossbar.pair[1]))
        other, own = self._carry(other, device.LATENCY), device.o.payload.code
        store = crossbar.store
        m.d.comb += [
            device.i.payload.code.eq(delayed(m, Mux(side, crossbar.pair[1], crossbar.pair[0]))),
            device.o.ready.eq(1),
            store.valid.eq(self._after(launch, stored)),
            store.payload.place.eq(self._carry(Value.cast(crossbar.place), stored - read)),
            store.payload.pair.eq(
                Mux(self._carry(side, stored - read), Cat(other, own), Cat(own, other))
            ),
        ]

        difference = delayed(m, own - other)
        crowded = (own > f.REFRESH_ABOVE) & (other > f.REFRESH_PARTNER) & ~device.o.payload.stuck
        crowded = delayed(m, crowded) & ~difference[-1]
        phase, side, target, number = (
            self._carry(Value.cast(op[name]), stored + 1)
            for name in ("phase", "side", "target", "number")
        )
        go, following = Signal(), Signal(Phase, reset_less=True)
        with m.Switch(phase):
            with m.Case(Phase.PUSH):
                m.d.comb += go.eq(~settings.refresh | crowded)
                m.d.sync += following.eq(Mux(settings.refresh, Phase.ERASE_OTHER, Phase.PULL))
            with m.Case(Phase.ERASE_OTHER):
                m.d.comb += go.eq(1)
                m.d.sync += following.eq(Phase.ERASE_OWN)
            with m.Case(Phase.ERASE_OWN, Phase.REFILL):
                m.d.comb += go.eq((difference < target) & (number != settings.refill_cap))
                m.d.sync += following.eq(Phase.REFILL)
        m.d.comb += again.eq(self._after(self._after(store.valid, 1) & go, 1))
        refill = following == Phase.REFILL
        target = Mux(phase == Phase.PUSH, difference - settings.slack, target)
        return {
            "phase": following,
            "side": self._carry(side, 1) ^ ~refill,
            "target": delayed(m, target),
            "number": self._carry(number, 1) + refill,
            "row": self._carry(op["row"], stored + 2),
            "column": self._carry(op["column"], stored + 2),
        }
