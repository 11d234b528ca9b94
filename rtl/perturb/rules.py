"""The two learning rules."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal

from ...sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    DROP_BITS,
    DROP_FRACTION,
    ERROR_FRACTION,
    FINE_BITS,
    STEP_SHIFT,
    Op,
    PerturbShape,
)
from ..blocks.arithmetic import clip, saturated
from ..blocks.pipeline import delayed
from .controller import Controller


def onwards(value: Any, step: Any, falling: Any) -> Any:
    """``value`` moved by ``step`` along its branch, in one adder."""
    width = max(len(value), len(step)) + 2
    return (value + (step ^ falling.replicate(width)) + falling)[:width].as_signed()


class AdaptiveController(Controller):
    """Steps each device on, and measures the error over all patterns.

    If it falls, the step is kept and doubled. If not, the device is reset and rewritten at its
    old level on the other branch, and the step is halved. It never reads a conductance.

    The members are those of ``Controller``.
    """

    def datapath(self, m: Module) -> None:
        control, settings = self.control, self.settings
        self._wanted = delayed(m, onwards(control.level, control.step, control.falling))
        self._better = delayed(m, self.meter.error < self.error)
        doubled, halved = control.step << 1, control.step >> 1
        largest, smallest = settings.largest_step, settings.smallest_step
        self._longer = delayed(m, Mux(doubled > largest, largest, doubled))
        self._shorter = delayed(m, Mux(halved < smallest, smallest, halved))

    def place(self, m: Module, level: Any) -> None:
        self.store(m, level=level, falling=0, step=self.settings.largest_step)
        self.send(m, Op.PULSE, "placing", level=level, falling=0, reset=1)

    def states(self, m: Module) -> None:
        control, command = self.control, self.commands.payload

        def move_on() -> None:
            self.accept(m)
            self.next_device(m, "loop", "looped", early=self.at_goal)

        with m.State("placing"), m.If(self.answered):
            m.next = "placed"
        with m.State("loop"):
            m.next = "aim"
        with m.State("aim"):
            m.next = "step"
        with m.State("step"):
            level = clip(self._wanted, self.settings.low, self.settings.high)
            self.send(m, Op.PULSE, "stepping", level=level, falling=control.falling, reset=0)
        with m.State("stepping"), m.If(self.answered):
            self.measure(m, "judge")
        with m.State("judge"), m.If(self.measured):
            with m.If(self._better):
                self.store(m, level=command.level, falling=command.falling, step=self._longer)
                move_on()
            with m.Else():
                back = {"level": control.level, "falling": ~command.falling}
                self.store(m, **back, step=self._shorter)
                self.send(m, Op.PULSE, "turning", **back, reset=1)
        with m.State("turning"), m.If(self.answered):
            self.measure(m, "turned")
        with m.State("turned"), m.If(self.measured):
            move_on()


class PaperController(Controller):
    """For each pattern and device: measures E1, probes, and measures E2.

    If the probe moved the conductance and E2 ≤ E1, the level goes on by ``rate`` × (E1 − E2).
    If not, the device is reset and rewritten on the other branch. Either way the level is then
    read back from the conductance.

    The members are those of ``Controller``.
    """

    def datapath(self, m: Module) -> None:
        control, settings, meter = self.control, self.settings, self.meter
        self._row, self._one_row = Signal.like(meter.first, name="row"), Signal(name="one_row")
        self._fine, self._moved = Signal(FINE_BITS, name="fine"), Signal(name="moved")
        with m.If(self._one_row):
            m.d.comb += [meter.first.eq(self._row), meter.last.eq(self._row)]

        position, falling = delayed(m, control.position), self.commands.payload.falling
        self._position = position
        self._tried = delayed(m, onwards(position[FINE_BITS:], settings.probe, falling))
        drop = delayed(m, self.error - meter.error)
        self._worse = drop[-1]
        drop = delayed(
            m, saturated(drop >> (ERROR_FRACTION - DROP_FRACTION), DROP_BITS)[:DROP_BITS]
        )
        step = delayed(m, drop * settings.rate)[STEP_SHIFT:]
        self._wanted = delayed(m, onwards(position, step, falling))
        self._stepped = delayed(m, self.measured, 4, reset=True)
        lowest, highest = settings.low << FINE_BITS, Cat(Const(-1, FINE_BITS), settings.high)
        self._allowed = delayed(m, clip(self._wanted, lowest, highest)[: len(position)])
        self._reply = delayed(m, self.replies.payload)

    def place(self, m: Module, level: Any) -> None:
        self._write(m, Cat(Const(1 << (FINE_BITS - 1)), level), falling=0, reset=1)

    def _write(self, m: Module, position: Any, **flags: Any) -> None:
        m.d.sync += self._fine.eq(position[:FINE_BITS])
        self.send(m, Op.PULSE, "writing", level=position[FINE_BITS:], probe=0, **flags)

    def states(self, m: Module) -> None:
        settings, command = self.settings, self.commands.payload
        with m.State("loop"):
            m.d.sync += [self._row.eq(0), self._one_row.eq(1)]
            m.next = "visit"
        with m.State("visit"):
            self.measure(m, "recall")
        with m.State("recall"):
            # The meter's command is on offer, and must not change until it is answered.
            with m.If(self.meter.done):
                m.d.sync += command.falling.eq(self.control.falling)
                m.next = "first"
        with m.State("first"):
            self.accept(m)
            m.next = "probe"
        with m.State("probe"):
            level = clip(self._tried, settings.low, settings.high)
            self.send(m, Op.PULSE, "probing", level=level, reset=0, probe=1)
        with m.State("probing"), m.If(self.answered):
            self.measure(m, "compare")
        with m.State("compare"):
            conductance = self._reply.value[:CONDUCTANCE_BITS]
            m.d.sync += self._moved.eq(conductance != self.control.conductance)
            m.next = "second"
        with m.State("second"), m.If(self._stepped):
            with m.If(self._moved & ~self._worse):
                self._write(m, self._allowed)
            with m.Else():
                self._write(m, self._position, falling=~command.falling, reset=1)
        with m.State("writing"), m.If(self.answered):
            self.send(m, Op.READ, "reading")
        with m.State("reading"), m.If(self.answered):
            m.next = "remember"
        with m.State("remember"):
            position = Cat(self._fine, clip(self._reply.level, settings.low, settings.high))
            self.store(m, position=position, falling=command.falling, conductance=self._reply.value)
            last = self.device == self.shape.devices - 1
            with m.If(~self._one_row):
                m.next = "placed"
            with m.Elif(settings.tested[1] | settings.tested[0] & last):
                m.d.sync += self._one_row.eq(0)
                m.next = "test"
            with m.Else():
                self.next_device(m, "visit", "next row")
        with m.State("test"):
            self.measure(m, "testing")
        with m.State("testing"), m.If(self.measured):
            with m.If(self.at_goal):
                self.accept(m)
                m.d.sync += self.device.eq(0)
                m.next = "looped"
            with m.Else():
                m.d.sync += self._one_row.eq(1)
                self.next_device(m, "visit", "next row")
        with m.State("next row"):
            m.d.sync += self._row.eq(self._row + 1)
            m.next = "visit"
            with m.If(self._row == settings.last_row):
                m.d.sync += self._one_row.eq(0)
                m.next = "sum"
        with m.State("sum"):
            self.measure(m, "summing")
        with m.State("summing"), m.If(self.measured):
            self.accept(m)
            m.next = "looped"


def controller(shape: PerturbShape) -> Controller:
    """The controller for ``shape.rule``."""
    return PaperController(shape) if shape.rule == "paper" else AdaptiveController(shape)
