"""The `perturb` engine's layout and builds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from amaranth.lib import wiring

from ...sim_models.fixed import Field
from ...sim_models.perturb.shape import (
    CONDUCTANCE_BITS,
    LOOP_BITS,
    PerturbShape,
)
from ..core import Core
from ..design import Design, check_build
from ..layout import Counter, Layout, SampleFormat
from ..resources import Resources
from .adapter import ConverterAdapter
from .array import RAIL, RESTRICTION, EmulatedArray
from .controller import controller_regions, rule_fields
from .devices import Devices, device_regions
from .network import Network
from .port import inputs_field
from .rules import controller
from .runner import TrialRunner
from .trainer import Trainer

MODES = {
    0: "a trial from random devices, which leaves the state undefined; one report",
    1: "the same trial, whose devices stay as the state; one report",
    2: "go on training the devices of the state; one report",
    3: "apply the sample's `inputs`; one result for each output",
}
TRACES = {0: "nothing", 1: "a report after each loop", 2: "those, and every pulse"}
KINDS = {0: "a report", 1: "a pulse", 2: "an output"}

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
        variation = "A trial draws `offsets` whose deviation is 0.0361 levels times this."
        key = Field("key", 32, meaning="Key of a trial's random draws; mode 3 ignores it.")
        flags = (
            "In a report: 0 running, 1 converged, 2 out of loops. "
            "In a pulse: bit 0 falling branch, bit 1 reset first, bit 2 probe."
        )
        index = "In a report, the loops so far; in a pulse, the device; in an output, its number."
        value = (
            "In a report, the error, with 16 fraction bits. In a pulse, its level × 32768 plus the "
            "conductance that it left. In an output, the output, with 12 fraction bits."
        )
        return Layout(
            about=(
                f"A network of {shape.inputs} inputs, {shape.hidden} hidden neurons and "
                f"{shape.outputs} outputs on emulated hysteretic devices, with a controller that "
                "trains it by weight perturbation (Ueda 2014). The training patterns lie in the "
                "regions `inputs` and `targets`. A sample starts a whole trial on them, or in mode "
                "3 is a pattern to answer."
            ),
            settings=(
                Field("mode", 2, meaning="What a sample does.", codes=MODES),
                Field("trace", 2, meaning="What modes 1 and 2 give on the way.", codes=TRACES),
                RAIL,
                Field("variation", CONDUCTANCE_BITS, meaning=variation),
                RESTRICTION,
                *rule_fields(shape),
            ),
            counters=(Counter("trials", 32, meaning="Trials that have ended."),),
            regions=(*device_regions(shape), *controller_regions(shape)),
            sample=SampleFormat((key,), inputs_field(shape), shape.inputs),
            result=(
                Field("kind", 2, meaning="What the other fields hold.", codes=KINDS),
                Field("flags", 3, meaning=flags),
                Field("index", LOOP_BITS, meaning=index),
                Field("value", value_bits + 1, signed=True, meaning=value),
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
