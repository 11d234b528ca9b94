"""The job on an array at the FPGA's pins."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .....driver.machine import GoldenMachine, Machine, no_progress
from .....driver.packing import take
from .....rtl.design import Design
from .....rtl.perturb.node.design import FixedBuild
from .....rtl.perturb.outside.pins import PADS, PinDesign
from .....rtl.perturb.outside.spi import ADDRESS_BITS, MOST_INPUTS
from .....rtl.resources import Resources
from .....sim_models.errors import SynloomError
from .....sim_models.fixed import Array
from .....sim_models.model import Records
from .....sim_models.perturb.converters import PinShape, inverse_table
from .....sim_models.perturb.shape import CONDUCTANCE_BITS, Kind, Mode, Status
from ....runs.job import refuse_over
from ....runs.session import Session
from ....runs.targets import SIMULATED
from ..experiment import PerturbExperiment
from .job import OneTrialJob
from .laboratory import check_methods
from .log import PULSE

if TYPE_CHECKING:
    from .....testbench.converter_models import Rig
    from .....testbench.vectors import Step


class PinJob(OneTrialJob):
    """The board runs a loop for each sample, and only while the budget has room for all of it."""

    ABSENT = (
        "this experiment is for an array on an FPGA's pins: `run` it with --on and the port of "
        "the board, or of `synloom serve --array`"
    )

    shape: PinShape

    def __init__(self, experiment: PerturbExperiment, data: Any) -> None:
        super().__init__(experiment, data)
        pins = experiment.pins
        widths = pins.model_dump(include={"dac_bits", "adc_bits", "full_scale"})
        self.shape = PinShape(**vars(self.shape), **widths)
        refuse_over(
            "use a smaller network, or --array",
            ("inputs", self.shape.inputs, MOST_INPUTS),
            ("devices", self.shape.devices, 2**ADDRESS_BITS),
        )
        if experiment.training.target >= pins.full_scale:
            raise SynloomError(
                "training.target is not inside the ADC's range: raise pins.full_scale"
            )
        span, codes = pins.pulse_span_volts, 2**pins.dac_bits
        self.step = 2 * span / codes
        self.pin_codes = self.shape.converters.settings(self.loop, -span, span - self.step) | {
            "lowest": max(math.ceil((self.limits.lowest + span) / self.step), 0),
            "highest": min(math.floor((self.limits.highest + span) / self.step), codes - 1),
            **pins.model_dump(include={"pulse_microseconds", "settle_microseconds"}),
        }

    def design(self, resources: Resources | None = None) -> Design:
        return PinDesign(self.shape, FixedBuild())

    def open(self, on: str, opener: Callable[[], Machine]) -> Machine:
        if on in SIMULATED:
            raise SynloomError(self.ABSENT)
        return GoldenMachine(self.model(), self.design().layout) if on == "golden" else opener()

    def pad_model(self, array: Any) -> "Rig":
        from .....testbench.converter_models import Adc, Dac, Rig

        if array is None:
            raise SynloomError("give the array behind the converters as --array file.py:Class")
        check_methods(array, self.shape.rule)
        pins, unit = self.experiment.pins, self.experiment.array.signal_volts
        chips = Dac(pins.dac_bits), (Adc(pins.adc_bits), Adc(pins.adc_bits))
        spans = pins.pulse_span_volts, 2 * unit, pins.full_scale * unit
        low, high = self.loop.conductance(np.array([0, 2**CONDUCTANCE_BITS]))
        return Rig(
            array, tuple(pad.name for pad in PADS), self.shape.inputs, *chips, *spans, (low, high)
        )

    def block_vectors(self, design: Design, block: str) -> "list[Step]":
        from ..vectors import BlockVectors
        from .vectors import spi_vectors

        if block == "spi":
            return spi_vectors(self.shape, self.pin_codes, self.experiment.seed)
        vectors = BlockVectors(self)
        if block == "adapter":
            return vectors.adapter(self.shape.converters, self.pin_codes)
        return vectors.of(block)

    def start(self, session: Session) -> None:
        super().start(session)
        session.configure(**self.pin_codes)
        if self.shape.rule == "paper":
            session.write("inverse", inverse_table(self.loop))

    def _keep(self, session: Session, keys: Array, pulses: bool) -> Records:
        assert self.log
        visits = self.rows if self.shape.rule == "paper" else 1
        most = self.shape.devices * (2 + 3 * visits)  # A scatter, and a loop in which all turn.
        session.configure(mode=Mode.KEEP)
        progress, session.progress = session.progress, no_progress
        reports: list[Records] = []
        while not reports or reports[-1]["flags"][-1] == Status.RUNNING:
            self.limits.allow(self.log, most)
            results = session.process(self._samples(keys), "train")
            pulsed = take(results, results["kind"] == Kind.PULSE)
            codes = np.clip(pulsed["value"], self.pin_codes["lowest"], self.pin_codes["highest"])
            volts = codes * self.step - self.experiment.pins.pulse_span_volts
            for device, height in zip(pulsed["index"], volts, strict=True):
                self.log.add(PULSE, device, [height])
            reports.append(take(results, results["kind"] == Kind.REPORT))
            self.advance()
        session.progress = progress
        return {name: np.concatenate([part[name] for part in reports]) for name in reports[0]}
