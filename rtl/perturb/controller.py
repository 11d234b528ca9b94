"""The learning controller: what the two rules share."""

from abc import abstractmethod
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.perturb.shape import (
    ERROR_FRACTION,
    LOOP_BITS,
    RATE_BITS,
    RATE_FRACTION,
    Op,
    PerturbShape,
    Status,
)
from ..blocks.pipeline import delayed, fired
from ..layout import Region, index_field, struct
from .devices import region_ports, region_ram
from .meter import ErrorMeter, pattern_regions
from .port import command_stream, reply_stream

TIMEOUT_BITS = 28


STATUSES = {
    0: "running: a loop has ended",
    1: "converged: the error is at most `goal`",
    2: "exhausted: `loops` have passed",
    3: "silent: the array has not answered within `timeout`",
}
TESTS = {0: "after each loop", 1: "also after each pattern", 2: "also after each device"}
ERROR = "Σ (target − output)² over the patterns and outputs."


def rule_fields(shape: PerturbShape) -> tuple[Field, ...]:
    """The controller's settings."""
    paper = shape.rule == "paper"
    levels = {
        "low": "The lowest level that a pulse may have.",
        "high": "The highest.",
        "start_low": "The lowest level at which a trial may start a device.",
        "start_span": "The highest such level, less `start_low`.",
    }
    if paper:
        levels["probe"] = "ΔV: the levels by which a probe goes past a device's own."
    else:
        levels["largest_step"] = "A device's first step, in levels; a gain doubles it up to this."
        levels["smallest_step"] = "A loss halves a device's step, down to this."
    goal = f"The error at which a trial has converged. An error is {ERROR}"
    restart = "Scatter the devices anew after this many loops; 0 for never."
    rate = "η / ΔV: the levels that a device moves for a unit of error saved."
    return (
        index_field("last_row", shape.rows, "The number of training patterns, less one."),
        Field("goal", shape.error_bits, meaning=goal, fraction_bits=ERROR_FRACTION),
        Field("loops", LOOP_BITS, meaning="The most loops in a trial; a loop visits every device."),
        Field("restart", LOOP_BITS, meaning=restart),
        *(Field(name, shape.level_bits, meaning=meaning) for name, meaning in levels.items()),
        *([Field("rate", RATE_BITS, meaning=rate, fraction_bits=RATE_FRACTION)] if paper else []),
        *([Field("tested", 2, meaning="When the goal is tested.", codes=TESTS)] if paper else []),
    )


def controller_regions(shape: PerturbShape) -> tuple[Region, ...]:
    widths = shape.control_widths
    parts = ", ".join(f"{name} ({bits})" for name, bits in widths.items())
    meaning = f"What the controller remembers of a device. Its bits, from the lowest: {parts}."
    controls = Field("controls", sum(widths.values()), meaning=meaning)
    own = Region(controls, (shape.devices,), shape.devices, axes=("device",))
    return (*pattern_regions(shape), own)


class Controller(wiring.Component):
    """Trains whatever array stands behind its port; a subclass in ``rules`` is one rule.

    A trial puts every device at a random level, and runs loops until the error is at most
    ``goal`` or ``loops`` have passed, scattering the devices anew every ``restart`` loops. It
    ends only on a second, fresh measurement; if that misses the goal and loops remain, it goes on.

    Members
    -------
    settings : In(struct)
        Steady during a trial.
    timeout : In(TIMEOUT_BITS)
        Cycles for which the array may neither take a command nor reply, or 0 for no limit.
        After that the controller reports ``SILENT`` and halts until it is reset.
    start : In(stream.Signature(1))
        Run a trial; with payload 1, from the devices as ``controls`` has them.
    reports : Out(stream.Signature(struct))
        One after each loop, and one at the end of the trial.
    draws : In(stream.Signature(level_bits))
        Random bits for the starting levels.
    commands : Out(stream)
        Each is answered, in order, after any number of cycles. Measures may follow each other at
        once; any other command waits until all earlier replies have come.
    replies : In(stream)
        The controller is always ready for one.
    inputs, targets : In(RegionSignature)
        The patterns, a word each: signed bytes with 6 fraction bits, the first lowest.
    controls : In(RegionSignature)
        What is remembered of each device; it needs no loading.
    """

    settings: Any
    timeout: Signal
    start: Any
    reports: Any
    draws: Any
    commands: Any
    replies: Any

    def __init__(self, shape: PerturbShape) -> None:
        self.shape = shape
        report = struct(
            [
                Field("status", 2, meaning="How the trial stands.", codes=STATUSES),
                Field("loops", LOOP_BITS, meaning="Loops so far."),
                Field("error", shape.error_bits, meaning=ERROR, fraction_bits=ERROR_FRACTION),
            ]
        )
        super().__init__(
            region_ports(controller_regions(shape))
            | {
                "settings": In(struct(rule_fields(shape))),
                "timeout": In(TIMEOUT_BITS),
                "start": In(stream.Signature(1)),
                "reports": Out(stream.Signature(report)),
                "draws": In(stream.Signature(shape.level_bits)),
                "commands": Out(command_stream(shape)),
                "replies": In(reply_stream(shape)),
            }
        )

    @abstractmethod
    def datapath(self, m: Module) -> None:
        """Add the rule's arithmetic, which runs in every state."""

    @abstractmethod
    def place(self, m: Module, level: Any) -> None:
        """Begin to put ``device`` at a starting ``level``; the rule then goes to "placed"."""

    @abstractmethod
    def states(self, m: Module) -> None:
        """Add the rule's states. A loop begins in "loop", at device 0, and goes to "looped"."""

    def send(self, m: Module, op: Op, following: str, **fields: Any) -> None:
        """Offer a command on ``device``; the state ``following`` waits for ``answered``."""
        command = self.commands.payload
        m.d.sync += [command.op.eq(op), self._offering.eq(1), self._awaiting.eq(1)]
        m.d.sync += [command[name].eq(value) for name, value in fields.items()]
        m.next = following

    def measure(self, m: Module, following: str) -> None:
        """Start the meter; the state ``following`` waits for ``measured``."""
        m.d.comb += self.meter.start.eq(1)
        m.d.sync += self.commands.payload.op.eq(Op.MEASURE)
        m.next = following

    def accept(self, m: Module) -> None:
        """Take the meter's reading as the present error."""
        m.d.sync += [self.error.eq(self.meter.error), self._reached.eq(self.at_goal)]

    def store(self, m: Module, **fields: Any) -> None:
        """Write ``device``'s word of ``controls``."""
        word = self._layout(self._controls.write_data)
        m.d.comb += [self._controls.write.eq(1), *(word[n].eq(v) for n, v in fields.items())]

    def next_device(self, m: Module, following: str, after_last: str, early: Any = 0) -> None:
        m.d.sync += self.device.eq(self.device + 1)
        m.next = following
        with m.If((self.device == self.shape.devices - 1) | early):
            m.d.sync += self.device.eq(0)
            m.next = after_last

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, report = self.settings, self.reports.payload
        self._parts(m)
        self.datapath(m)
        age, confirmed = Signal(LOOP_BITS), Signal()
        exhausted = delayed(m, report.loops == settings.loops)
        stale = delayed(m, (age == settings.restart) & settings.restart.any())
        span = settings.start_span
        above = Signal.like(span)

        def conclude(status: Any, following: str) -> None:
            m.d.comb += [self.reports.valid.eq(1), report.status.eq(status)]
            with m.If(self.reports.ready):
                m.next = following

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.start.ready.eq(1)
                m.d.sync += [report.loops.eq(0), age.eq(0), confirmed.eq(0)]
                with m.If(self.start.valid & self.start.payload):
                    m.next = "assess"
                with m.Elif(self.start.valid):
                    m.next = "draw"
            with m.State("draw"):
                m.d.comb += self.draws.ready.eq(1)
                mask = Cat(span[n:].any() for n in range(len(span)))
                m.d.sync += [above.eq(self.draws.payload & mask), age.eq(0)]
                with m.If(self.draws.valid):
                    m.next = "sift"
            with m.State("sift"):
                m.d.sync += above.eq(settings.start_low + above)
                m.next = "place"
                with m.If(above > span):
                    m.next = "draw"
            with m.State("place"):
                self.place(m, above)
            with m.State("placed"):
                self.next_device(m, "draw", "assess")
            with m.State("assess"):
                self.measure(m, "assessing")
            with m.State("assessing"), m.If(self.measured):
                self.accept(m)
                m.next = "check"
            with m.State("check"):
                finished = self._reached | exhausted
                m.d.sync += confirmed.eq(finished)
                with m.If(finished & confirmed):
                    m.next = "finish"
                with m.Elif(finished):
                    m.next = "assess"
                with m.Elif(stale):
                    m.next = "draw"
                with m.Else():
                    m.next = "loop"
            self.states(m)
            with m.State("looped"):
                m.d.sync += [report.loops.eq(report.loops + 1), age.eq(age + 1)]
                m.next = "progress"
            with m.State("progress"):
                conclude(Status.RUNNING, "check")
            with m.State("finish"):
                conclude(Mux(self._reached, Status.CONVERGED, Status.EXHAUSTED), "idle")
        self._watch(m)
        return m

    def _parts(self, m: Module) -> None:
        """The meter, the memory and the signals that the rules work with."""
        shape, command = self.shape, self.commands.payload
        m.submodules.meter = self.meter = meter = ErrorMeter(shape)
        for region in pattern_regions(shape):
            port = getattr(self, region.name)
            wiring.connect(m, wiring.flipped(port), getattr(meter, region.name))
        self._controls = region_ram(m, self, controller_regions(shape)[-1])
        self._layout = data.StructLayout(shape.control_widths)
        self._offering, self._awaiting = Signal(name="offering"), Signal(name="awaiting")
        self._reached, self._silent = Signal(name="reached"), Signal(name="silent")

        self.device, self.error = Signal.like(command.device), self.reports.payload.error
        self.control = self._layout(self._controls.read_data)
        self.answered = self.replies.valid & ~self._silent
        self.measured = delayed(m, meter.done, reset=True)
        self.at_goal = delayed(m, meter.error <= self.settings.goal)
        m.d.comb += [
            self._controls.read_address.eq(self.device),
            self._controls.write_address.eq(self.device),
            self.replies.ready.eq(1),
            meter.last.eq(self.settings.last_row),
            meter.patterns.ready.eq(self.commands.ready),
            meter.outputs.payload.eq(self.replies.payload.value),
            meter.outputs.valid.eq(self.answered),
            command.device.eq(self.device),
            command.inputs.eq(meter.patterns.payload),
            self.commands.valid.eq(self._offering | meter.patterns.valid),
        ]
        with m.If(self.commands.ready):
            m.d.sync += self._offering.eq(0)
        with m.If(self.answered):
            m.d.sync += self._awaiting.eq(0)

    def _watch(self, m: Module) -> None:
        """A silent array leaves the states waiting for good, so the report is made here."""
        left, told = Signal(TIMEOUT_BITS), Signal()
        waiting = self._awaiting | self.meter.expecting
        with m.If(~waiting | fired(self.commands) | self.replies.valid):
            m.d.sync += left.eq(self.timeout)
        with m.Else():
            m.d.sync += left.eq(left - 1)
            with m.If((left == 0) & self.timeout.any()):
                m.d.sync += self._silent.eq(1)
        with m.If(self._silent):
            m.d.comb += [
                self.reports.valid.eq(~told),
                self.reports.payload.status.eq(Status.SILENT),
            ]
            m.d.sync += told.eq(told | self.reports.ready)
