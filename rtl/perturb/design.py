"""The `perturb` engine's layout and builds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from amaranth.lib import wiring

from ...sim_models.fixed import Field
from ...sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    INPUT_BITS,
    LOOP_BITS,
    SIGNAL_BITS,
    PerturbShape,
)
from ..core import Core
from ..design import Design, check_build
from ..layout import Counter, Layout, SampleFormat
from ..resources import Resources
from .adapter import ConverterAdapter
from .array import EmulatedArray
from .controller import controller_regions, rule_fields
from .devices import Devices, device_regions
from .network import Network
from .rules import controller
from .runner import TrialRunner
from .trainer import Trainer

WAITING_RESULTS = 16
LUTS_A_CORE = 8000
"""Several times a core's size: a sparse chip routes in minutes, and at a higher clock."""


@dataclass(frozen=True)
class PerturbBuild:
    """Trials at once, and each core's multipliers in the hidden and in the output layer."""

    cores: int
    hidden_lanes: int
    output_lanes: int

    def __post_init__(self) -> None:
        check_build(self, cores=(1, 64), hidden_lanes=(1, 64), output_lanes=(1, 64))


class PerturbDesign(Design):
    engine = "perturb"
    shape: PerturbShape
    build: PerturbBuild

    @classmethod
    def default_build(cls, shape: PerturbShape, resources: Resources | None) -> PerturbBuild:
        """The layers get lanes in step with their work, out of the multipliers left over."""
        cores = max(resources.luts // LUTS_A_CORE, 1) if resources else 1
        others = 3 if shape.rule == "paper" else 2
        spare = resources.dsps // cores - others if resources else 16
        hidden = output = 1
        while hidden + output < spare:
            hidden_cycles = shape.hidden * -(-shape.inputs // hidden)
            if shape.outputs * -(-shape.hidden // output) > hidden_cycles:
                output += 1
            elif hidden < shape.inputs:
                hidden += 1
            else:
                break
        return PerturbBuild(cores, hidden, output)

    @property
    def lanes(self) -> tuple[int, int]:
        return self.build.hidden_lanes, self.build.output_lanes

    @cached_property
    def layout(self) -> Layout:
        shape = self.shape
        value_bits = max(shape.error_bits, CONDUCTANCE_BITS + shape.level_bits)
        visit_cycles = shape.rows * (2 * shape.synapses + 200)
        return Layout(
            settings=(
                Field("mode", 2),
                Field("trace", 2),
                Field("rail", SIGNAL_BITS - 1),
                Field("variation", CONDUCTANCE_BITS),
                Field("restriction", 1),
                *rule_fields(shape),
            ),
            counters=(Counter("trials", 32),),
            regions=(*device_regions(shape), *controller_regions(shape)),
            sample=SampleFormat(
                (Field("key", 32),), Field("inputs", INPUT_BITS, True, shape.inputs), shape.inputs
            ),
            result=(
                Field("kind", 2),
                Field("flags", 3),
                Field("index", LOOP_BITS),
                Field("value", value_bits + 1, signed=True),
            ),
            patience=(shape.devices * visit_cycles) << LOOP_BITS,
        )

    def core(self) -> Core:
        if self.build.cores == 1:
            return Trainer(self.layout, self.shape, self.lanes)
        parts = self.layout, self.shape, self.lanes, WAITING_RESULTS
        return TrialRunner([Trainer(*parts) for _ in range(self.build.cores)])

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {
            "controller": lambda: controller(self.shape),
            "adapter": lambda: ConverterAdapter(self.shape),
            "array": lambda: EmulatedArray(self.shape, *self.lanes),
            "devices": lambda: Devices(self.shape),
            "network": lambda: Network(self.shape, *self.lanes),
        }
