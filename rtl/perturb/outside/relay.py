"""A controller whose port leads to the host, by way of the shell's samples and results."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from amaranth import Module, Signal, Value
from amaranth.lib import wiring

from ....sim_models.fixed import Field
from ....sim_models.perturb.shape import PerturbShape
from ...blocks.pipeline import fired
from ...core import Core
from ...layout import Layout, SampleFormat, Struct, byte_count
from ..node.design import NodeDesign
from ..node.learner import NodeLearner, node_layout
from ..port import command_stream, reply_stream
from .learner import Learner, learner_layout


class Carried(enum.IntEnum):
    """What a sample of the relay holds."""

    BEAT = 0
    REPLY = 1
    LAST_REPLY = 2
    NO_REPLY = 3


@dataclass(frozen=True)
class RelayShape(PerturbShape):
    """Its name tells a host that a board holds a relay, and no emulated array."""


class RelayDesign(NodeDesign):
    """Of any rule."""

    @cached_property
    def inner(self) -> Layout:
        """The layout of the controller in the relay."""
        return (node_layout if self.shape.rule == "node" else learner_layout)(self.shape)

    @cached_property
    def port(self) -> tuple[list[Field], list[Field]]:
        """The fields of a command, and of a reply."""
        streams = command_stream(self.shape), reply_stream(self.shape)
        commands, replies = (cast(Struct, port.members["payload"].shape) for port in streams)
        return list(commands.described.values()), list(replies.described.values())

    @cached_property
    def layout(self) -> Layout:
        inner, (commands, replies) = self.inner, self.port

        def room(*payloads: Sequence[Field]) -> Field:
            size = byte_count(max(sum(field.bits for field in fields) for fields in payloads))
            return Field("payload", 8, count=size, meaning="Its bits, the lowest byte first.")

        kinds = {int(kind): kind.name.lower().replace("_", " ") for kind in Carried}
        carried = Field("carried", 2, meaning="What the controller is given.", codes=kinds)
        command = Field("command", 1, meaning="1 for a command, and 0 for a result.")
        inwards = room(inner.sample.beat, replies)
        return replace(
            inner,
            sample=SampleFormat((carried,), inwards, inwards.count),
            result=(command, room(inner.result, commands)),
        )

    def core(self) -> Core:
        learner = NodeLearner if self.shape.rule == "node" else Learner
        return Relay(self.layout, learner(self.shape))

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {}


class Relay(Core):
    """Gives one command as a result, and is idle until the host has sent its last reply.

    The members are those of ``Core``.
    """

    def __init__(self, layout: Layout, learner: Learner | NodeLearner) -> None:
        self.learner = learner
        super().__init__(layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.learner = inner = self.learner
        self.enclose(m, inner)
        held, holding, asked = Signal.like(self.samples.payload), Signal(), Signal()
        result, beat = self.results.payload, held.carried == Carried.BEAT
        m.d.comb += [
            self.samples.ready.eq(~holding),
            *(Value.cast(port.payload).eq(held.payload) for port in (inner.samples, inner.replies)),
            inner.samples.valid.eq(holding & beat),
            inner.replies.valid.eq(holding & ~beat & (held.carried != Carried.NO_REPLY)),
            inner.results.ready.eq(~self.results.valid),
            inner.commands.ready.eq(~self.results.valid & ~inner.results.valid & ~asked),
            self.busy.eq(holding | self.results.valid | ~asked & ~inner.samples.ready),
        ]
        with m.If(fired(self.samples)):
            m.d.sync += [held.eq(self.samples.payload), holding.eq(1)]
        with m.Elif(fired(inner.samples) | holding & ~beat & inner.replies.ready):
            m.d.sync += [holding.eq(0), asked.eq(asked & (held.carried < Carried.LAST_REPLY))]
        with m.If(self.results.ready):
            m.d.sync += self.results.valid.eq(0)
        for command, port in enumerate((inner.results, inner.commands)):
            with m.If(fired(port)):
                m.d.sync += [result.command.eq(command), self.results.valid.eq(1)]
                m.d.sync += Value.cast(result.payload).eq(port.payload)
        with m.If(fired(inner.commands)):
            m.d.sync += asked.eq(1)
        return m
