"""The adaptive or the paper's controller as an engine, with its port left open."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from ....sim_models.fixed import Field
from ....sim_models.perturb.shape import Kind, Mode, Op, PerturbShape, Status
from ...blocks.pipeline import delayed, fired
from ...core import Core
from ...layout import Layout
from ..controller import controller_regions, rule_fields
from ..design import MODES, PerturbBuild, PerturbDesign
from ..port import controller_port
from ..rules import controller
from ..source import DrawSource


def learner_layout(shape: PerturbShape) -> Layout:
    mode = Field("mode", 2, meaning="What a sample does.", codes=MODES | {0: "as 1"})
    return replace(
        PerturbDesign(shape, PerturbBuild(1, 1, 1)).layout,
        about="A controller that trains an array behind its port, with a report after each loop.",
        settings=(mode, *rule_fields(shape)),
        regions=controller_regions(shape),
    )


class Learner(Core):
    """Runs a trial, or measures a pattern. It is ready for a sample exactly when it is free.

    If ``paced`` it stops after each loop's report, and any sample lets it go on. The members are
    those of ``Core``, and the ``commands`` and ``replies`` of ``Controller``.
    """

    commands: Any
    replies: Any

    def __init__(self, shape: PerturbShape, paced: bool = False) -> None:
        self.shape, self.paced = shape, paced
        super().__init__(learner_layout(shape), controller_port(shape))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, settings, result = self.shape, self.settings, self.results.payload
        m.submodules.source = source = DrawSource()
        m.submodules.controller = rule = controller(shape)
        for region in self.layout.regions:
            port = getattr(self.regions, region.name)
            wiring.connect(m, wiring.flipped(port), getattr(rule, region.name))
        wiring.connect(m, rule.commands, wiring.flipped(self.commands))
        wiring.connect(m, wiring.flipped(self.replies), rule.replies)
        report, final = rule.reports.payload, rule.reports.payload.status != Status.RUNNING
        m.d.comb += [
            *(rule.settings[f.name].eq(settings[f.name]) for f in rule_fields(shape)),
            source.key.eq(self.samples.payload.key),
            rule.draws.payload.eq(source.o.payload),
            rule.draws.valid.eq(source.o.valid),
            source.o.ready.eq(rule.draws.ready),
            rule.start.payload.eq(delayed(m, settings.mode == Mode.RESUME)),
            result.flags.eq(report.status),
            result.index.eq(report.loops),
            result.value.eq(report.error),
            self.busy.eq(~self.samples.ready),
        ]
        output = Signal(range(shape.outputs))
        inputs = Signal.like(self.samples.payload.inputs, reset_less=True)
        classifying = delayed(m, settings.mode == Mode.CLASSIFY)
        with m.FSM():
            with m.State("free"):
                m.d.comb += [self.samples.ready.eq(1), source.load.eq(self.samples.valid)]
                m.d.sync += [inputs.eq(self.samples.payload.inputs), output.eq(0)]
                with m.If(self.samples.valid & classifying):
                    m.next = "apply"
                with m.Elif(self.samples.valid):
                    m.next = "begin"
            with m.State("begin"):
                m.d.comb += rule.start.valid.eq(1)
                m.next = "train"
            with m.State("train"):
                m.d.comb += self.results.valid.eq(rule.reports.valid)
                m.d.comb += rule.reports.ready.eq(self.results.ready & (final | (not self.paced)))
                with m.If(fired(self.results) & final):
                    m.d.comb += self.count.trials.eq(1)
                    m.next = "free"
                if self.paced:
                    with m.Elif(fired(self.results)):
                        m.next = "paused"
            if self.paced:
                with m.State("paused"):
                    m.d.comb += [
                        self.samples.ready.eq(1),
                        rule.reports.ready.eq(self.samples.valid),
                    ]
                    with m.If(self.samples.valid):
                        m.next = "train"
            with m.State("apply"):
                command = self.commands.payload
                m.d.comb += [command.op.eq(Op.MEASURE), command.inputs.eq(inputs)]
                m.d.comb += self.commands.valid.eq(1)
                with m.If(self.commands.ready):
                    m.next = "answer"
            with m.State("answer"):
                m.d.comb += [
                    result.kind.eq(Kind.OUTPUT),
                    result.flags.eq(0),
                    result.index.eq(output),
                    result.value.eq(self.replies.payload.value),
                    self.results.valid.eq(self.replies.valid),
                    self.replies.ready.eq(self.results.ready),
                ]
                with m.If(fired(self.results)):
                    m.d.sync += output.eq(output + 1)
                    with m.If(output == shape.outputs - 1):
                        m.next = "free"
        return m
