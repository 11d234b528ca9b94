"""A controller that teaches an array on the FPGA's pins."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ....sim_models.perturb.converters import PinShape
from ....sim_models.perturb.shape import Kind
from ...blocks.pipeline import fired
from ...core import Core
from ...layout import Layout, Struct
from ...pads import Pad, pad_ports
from ..adapter import ConverterAdapter, inverse_region
from ..node.design import NodeDesign
from ..rules import controller
from .learner import Learner, learner_layout
from .spi import OUTPUTS, SpiConverters, spi_fields

PMOD_PINS = (1, 2, 3, 4, 7, 8, 9, 10)
PADS = (
    Pad("dac_sync", 0, 1),
    Pad("dac_clock", 0, 4),
    Pad("adc_select", 0, 7),
    Pad("adc_clock", 0, 10),
    Pad("dac_data", 0, 2),
    *(Pad(f"address{bit}", 1, pin) for bit, pin in enumerate(PMOD_PINS)),
    Pad("write", 2, 1),
    Pad("drive", 2, 2),
    Pad("sense", 2, 3),
    Pad("adc_output", 0, 8, is_input=True),
    Pad("adc_conductance", 0, 9, is_input=True),
)
"""The outputs are in the order of ``spi.OUTPUTS``."""


class PinDesign(NodeDesign):
    """Of the adaptive or the paper's rule."""

    shape: PinShape
    pads = PADS

    @cached_property
    def layout(self) -> Layout:
        own, converters = learner_layout(self.shape), self.shape.converters
        adapter = cast(Struct, ConverterAdapter.settings_layout(converters)).described.values()
        return replace(
            own,
            about=f"{own.about} It waits there for any sample. A pulse's result has its DAC code.",
            settings=(*own.settings, *adapter, *spi_fields(converters)),
            regions=(*own.regions, *[inverse_region(self.shape)] * (self.shape.rule == "paper")),
            patience=1 << 36,
        )

    def core(self) -> Core:
        return PinEngine(self.layout, self.shape)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        shape = self.shape
        return {
            "controller": lambda: controller(shape),
            "adapter": lambda: ConverterAdapter(shape, shape.converters),
            "spi": lambda: SpiConverters(shape, shape.converters),
        }


class PinEngine(Core):
    """Tells the host of each pulse before it gives it, and runs one loop for each sample.

    So a host that falls silent leaves the array at rest within a loop. The members are those of
    ``Core`` and of ``pad_ports``, and a strobe in each ``microsecond``.
    """

    pads: Signal
    sensed: Signal
    microsecond: Signal

    def __init__(self, layout: Layout, shape: PinShape) -> None:
        self.shape = shape
        super().__init__(layout, pad_ports(PADS) | {"microsecond": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape = self.shape
        m.submodules.learner = learner = Learner(shape, paced=True)
        m.submodules.adapter = adapter = ConverterAdapter(shape, shape.converters)
        m.submodules.spi = spi = SpiConverters(shape, shape.converters)
        self.enclose(m, learner)
        wiring.connect(m, wiring.flipped(self.samples), learner.samples)
        wiring.connect(m, learner.commands, adapter.commands)
        wiring.connect(m, adapter.replies, learner.replies)
        wiring.connect(m, adapter.convert, spi.convert)
        wiring.connect(m, spi.adc, adapter.adc)
        if shape.rule == "paper":
            wiring.connect(m, wiring.flipped(self.regions.inverse), adapter.inverse)
        for part in adapter, spi:
            m.d.comb += [part.settings[n].eq(self.settings[n]) for n, _ in part.settings.shape()]

        result, pulse, told = self.results.payload, adapter.dac, Signal()
        free = ~self.results.valid
        m.d.comb += [
            self.pads.eq(Cat(getattr(spi, name) for name in OUTPUTS)),
            spi.adc_data.eq(self.sensed),
            spi.microsecond.eq(self.microsecond),
            spi.dac.payload.eq(pulse.payload),
            spi.dac.valid.eq(pulse.valid & told & free),
            pulse.ready.eq(spi.dac.ready),
            learner.results.ready.eq(free),
            self.busy.eq(learner.busy | self.results.valid),
        ]
        with m.If(self.results.ready):
            m.d.sync += self.results.valid.eq(0)
        with m.If(fired(learner.results)):
            m.d.sync += [result.eq(learner.results.payload), self.results.valid.eq(1)]
        with m.Elif(pulse.valid & ~told & free):
            m.d.sync += [result.kind.eq(Kind.PULSE), result.flags.eq(0), self.results.valid.eq(1)]
            m.d.sync += [result.index.eq(pulse.payload.device), result.value.eq(pulse.payload.code)]
            m.d.sync += told.eq(1)
        with m.If(pulse.ready):
            m.d.sync += told.eq(0)
        return m
