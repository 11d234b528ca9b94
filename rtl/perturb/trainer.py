"""One core: a controller, an emulated array and their random source."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring

from ...sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    Kind,
    Mode,
    Op,
    PerturbShape,
    Status,
    Trace,
)
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..core import Core
from ..layout import Layout
from .array import EmulatedArray
from .controller import controller_regions, rule_fields
from .devices import device_regions
from .rules import controller
from .source import DrawSource


def is_last(shape: PerturbShape, result: Any) -> Any:
    """Whether ``result`` is the last of its sample."""
    ends_trial = (result.kind == Kind.REPORT) & (result.flags != Status.RUNNING)
    return ends_trial | (result.kind == Kind.OUTPUT) & (result.index == shape.outputs - 1)


class Trainer(Core):
    """Works on one sample at a time, and keeps up to ``depth`` results that wait to be taken.

    It is ready for a sample exactly when it is free. The members are those of ``Core``.
    """

    def __init__(
        self, layout: Layout, shape: PerturbShape, lanes: tuple[int, int], depth: int = 2
    ) -> None:
        self.shape, self.lanes, self.depth = shape, lanes, max(depth, shape.outputs)
        super().__init__(layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, settings = self.shape, self.settings
        m.submodules.source = source = DrawSource()
        m.submodules.controller = rule = controller(shape)
        m.submodules.array = array = EmulatedArray(shape, *self.lanes)
        m.submodules.queue = queue = Queue(self.results.payload.shape(), self.depth)
        for part, regions in (array, device_regions(shape)), (rule, controller_regions(shape)):
            for region in regions:
                port = getattr(self.regions, region.name)
                wiring.connect(m, wiring.flipped(port), getattr(part, region.name))
        wiring.connect(m, array.replies, rule.replies)
        wiring.connect(m, queue.o, wiring.flipped(self.results))
        for consumer in rule.draws, array.draws:
            m.d.comb += [consumer.payload.eq(source.o.payload), consumer.valid.eq(source.o.valid)]

        resuming, classifying = (
            delayed(m, settings.mode == mode, reset=True) for mode in (Mode.RESUME, Mode.CLASSIFY)
        )
        log_loops, log_pulses = (
            delayed(m, (settings.mode != Mode.TRIAL) & (settings.trace >= trace), reset=True)
            for trace in (Trace.LOOPS, Trace.PULSES)
        )
        # A reply cannot wait, so a pulse that is to be logged starts only when there is room.
        room = queue.i.ready | ~log_pulses
        m.d.comb += [
            *(rule.settings[f.name].eq(settings[f.name]) for f in rule_fields(shape)),
            array.rail.eq(settings.rail),
            array.variation.eq(settings.variation),
            array.restriction.eq(settings.restriction),
            source.key.eq(self.samples.payload.key),
            source.load.eq(fired(self.samples)),
            source.o.ready.eq(rule.draws.ready | array.draws.ready),
            rule.start.payload.eq(resuming),
            array.commands.payload.eq(rule.commands.payload),
            array.commands.valid.eq(rule.commands.valid & room),
            rule.commands.ready.eq(array.commands.ready & room),
        ]

        result, report, reply = queue.i.payload, rule.reports.payload, array.replies
        command, final = rule.commands.payload, report.status != Status.RUNNING
        m.d.comb += [
            result.flags.eq(report.status),
            result.index.eq(report.loops),
            result.value.eq(report.error),
            queue.i.valid.eq(rule.reports.valid & (final | log_loops)),
            rule.reports.ready.eq(queue.i.ready),
        ]
        with m.If(log_pulses & ~classifying & reply.valid & (command.op == Op.PULSE)):
            m.d.comb += [
                result.kind.eq(Kind.PULSE),
                result.flags.eq(Cat(command.falling, command.reset, command.probe)),
                result.index.eq(command.device),
                result.value.eq(Cat(reply.payload.value[:CONDUCTANCE_BITS], command.level)),
                queue.i.valid.eq(1),
            ]
        output = Signal(range(shape.outputs))
        inputs = Signal.like(self.samples.payload.inputs, reset_less=True)
        with m.If(classifying):
            m.d.comb += [
                array.commands.payload.op.eq(Op.MEASURE),
                array.commands.payload.inputs.eq(inputs),
                result.kind.eq(Kind.OUTPUT),
                result.flags.eq(0),
                result.index.eq(output),
                result.value.eq(reply.payload.value),
                queue.i.valid.eq(reply.valid),
            ]
            with m.If(reply.valid):
                m.d.sync += output.eq(output + 1)

        finished = fired(self.results) & is_last(shape, self.results.payload)
        with m.FSM():
            with m.State("free"):
                m.d.comb += self.samples.ready.eq(1)
                m.d.sync += [inputs.eq(self.samples.payload.inputs), output.eq(0)]
                with m.If(self.samples.valid):
                    m.next = "begin"
            with m.State("begin"):
                with m.If(classifying):
                    m.d.comb += array.commands.valid.eq(1)
                    with m.If(array.commands.ready):
                        m.next = "classify"
                with m.Else():
                    m.d.comb += array.renew.valid.eq(~resuming)
                    m.next = "renew"
            with m.State("renew"), m.If(array.renew.ready):
                m.d.comb += rule.start.valid.eq(1)
                m.next = "train"
            with m.State("train"), m.If(fired(rule.reports) & final):
                m.d.comb += self.count.trials.eq(1)
                m.next = "free"
            with m.State("classify"), m.If(finished):
                m.next = "free"

        unfinished = Signal(range(2 * self.depth + 8))
        m.d.sync += unfinished.eq(unfinished + fired(self.samples) - finished)
        m.d.comb += self.busy.eq(unfinished.any())
        return m
