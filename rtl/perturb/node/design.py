"""The node rule's engine: its controller on the emulated array."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from ....sim_models.fixed import Field
from ....sim_models.perturb.shape import Op, PerturbShape
from ...blocks.pipeline import fired
from ...core import Core
from ...design import Design
from ...layout import Layout
from ...resources import Resources
from ..array import RAIL, RESTRICTION
from ..devices import Devices, device_regions
from ..source import DrawSource
from .learner import NodeLearner, node_layout
from .network import NodeNetwork


@dataclass(frozen=True)
class FixedBuild:
    """There is nothing to choose."""


class NodeDesign(Design):
    engine = "perturb"
    shape: PerturbShape

    @classmethod
    def default_build(cls, shape: PerturbShape, resources: Resources | None) -> FixedBuild:
        return FixedBuild()

    def clock_mhz(self, resources: Resources) -> float:
        return min(resources.clock_mhz, 24 if resources.luts < 10_000 else 50)

    @cached_property
    def layout(self) -> Layout:
        own = node_layout(self.shape)
        key = Field("key", 32, meaning="Key of the noise that pulses leave.")
        settings = (*own.settings, key, RAIL, RESTRICTION)
        return replace(own, settings=settings, regions=(*device_regions(self.shape), *own.regions))

    def core(self) -> Core:
        return NodeEngine(self.layout, self.shape)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {}


class NodeEngine(Core):
    """Pulses go to the devices, and all else to the network. The members are those of ``Core``."""

    def __init__(self, layout: Layout, shape: PerturbShape) -> None:
        self.shape = shape
        super().__init__(layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.learner = learner = NodeLearner(self.shape)
        m.submodules.source = source = DrawSource(resumable=True)
        m.submodules.devices = devices = Devices(self.shape)
        m.submodules.network = network = NodeNetwork(self.shape)
        self.enclose(m, learner)
        for region in device_regions(self.shape):
            port = getattr(self.regions, region.name)
            wiring.connect(m, wiring.flipped(port), getattr(devices, region.name))
        wiring.connect(m, wiring.flipped(self.samples), learner.samples)
        wiring.connect(m, learner.results, wiring.flipped(self.results))
        wiring.connect(m, source.o, devices.draws)
        wiring.connect(m, devices.weights, network.weights)
        m.d.comb += [
            self.busy.eq(learner.busy),
            source.key.eq(self.settings.key),
            source.first.eq(self.counters.pulses),
            source.load.eq(fired(self.samples)),
            devices.restriction.eq(self.settings.restriction),
            network.rail.eq(self.settings.rail),
            learner.replies.valid.eq(devices.replies.valid | network.replies.valid),
            learner.replies.payload.value.eq(network.replies.payload.value),
        ]
        commands, pulsing = learner.commands, learner.commands.payload.op == Op.PULSE
        for part, chosen in (devices, pulsing), (network, ~pulsing):
            m.d.comb += [part.commands.payload.eq(commands.payload), part.replies.ready.eq(1)]
            with m.If(chosen):
                m.d.comb += part.commands.valid.eq(commands.valid)
                m.d.comb += commands.ready.eq(part.commands.ready)
        return m
