"""Golden model of the whole engine."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..fixed import Array
from ..model import Model, Records
from .array import DRAWS, KEY, LOGGED, DeviceArray, classify, device_array, kernel, renew
from .controller import Controller, Rule, train
from .port import FarEnd, Wire
from .shape import Kind, Mode, PerturbShape, Trace

RESULT = ("kind", "flags", "index", "value")
TRIALS_A_CALL = 32
"""Few enough for Ctrl-C to be seen soon."""


def longest_trace(shape: PerturbShape, settings: Mapping[str, Any]) -> int:
    """The most results that one kept or resumed trial can give."""
    visits = settings["last_row"] + 1 if shape.rule == "paper" else 1
    pulses = shape.devices * (2 * visits + 1) if settings["trace"] >= Trace.PULSES else 0
    return int((settings["loops"] + 1) * (pulses + 1))


@kernel
def run_trials(
    controller: Controller, array: DeviceArray, keys: Array, resume: int, log_loops: int
) -> None:
    for key in keys:
        array.cursor[KEY], array.cursor[DRAWS] = key, 0
        if not resume:
            renew(array)
        train(controller, array, resume, log_loops)


def controller_of(model: Model, shape: PerturbShape) -> Controller:
    settings, regions = model.settings, model.regions
    chosen = {name: int(settings[name]) for name in Rule._fields if name in settings}
    rule = Rule(paper=int(shape.rule == "paper"), **chosen)
    controls = shape.unpacked(regions["controls"])
    return Controller(rule, regions["inputs"], regions["targets"], controls)


class PerturbModel(Model):
    """A sample is a trial's random ``key`` or a row of ``inputs``, as the ``mode`` says."""

    def __init__(self, shape: PerturbShape) -> None:
        super().__init__()
        self.shape = shape

    def process(self, samples: Records, order: Array) -> Records:
        if self.settings["mode"] == Mode.CLASSIFY:
            array = self._array(len(order) * self.shape.outputs)
            classify(array, samples["inputs"][order])
            log = array.log
        else:
            keys = samples["key"][order].astype(np.int64)
            size = TRIALS_A_CALL if self.settings["mode"] == Mode.TRIAL else 1
            starts = range(0, max(len(keys), 1), size)
            log = np.concatenate([self._trials(keys[start : start + size]) for start in starts])
            self.counters["trials"] += len(keys)
        return dict(zip(RESULT, log.T, strict=True))

    def _array(self, log_length: int, log_pulses: bool = False) -> DeviceArray:
        return device_array(
            self.shape,
            *(self.regions[name] for name in ("table", "conductances", "offsets")),
            **{name: self.settings[name] for name in ("rail", "variation", "restriction")},
            log_pulses=log_pulses,
            log_length=log_length,
        )

    def _trials(self, keys: Array) -> Array:
        settings, regions = self.settings, self.regions
        kept = settings["mode"] != Mode.TRIAL
        trace = settings["trace"] if kept else Trace.NOTHING
        length = longest_trace(self.shape, settings) if kept else len(keys)
        array = self._array(length, trace >= Trace.PULSES)
        controller = controller_of(self, self.shape)
        resume = settings["mode"] == Mode.RESUME
        run_trials(controller, array, keys, int(resume), int(trace >= Trace.LOOPS))
        if kept:
            regions["conductances"][...] = array.conductances.reshape(-1, 2)
            regions["offsets"][...] = array.offsets
            regions["controls"][...] = self.shape.packed(controller.controls)
        return array.log[: array.cursor[LOGGED]]


class LearnerModel(Model):
    """The controller alone, on whatever stands at the ``far_end`` of its port."""

    def __init__(self, shape: PerturbShape, far_end: FarEnd) -> None:
        super().__init__()
        self.shape, self.far_end = shape, far_end

    def process(self, samples: Records, order: Array) -> Records:
        log, mode = [], self.settings["mode"]
        for sample in order:
            wire = Wire(self.far_end, int(samples["key"][sample]))
            if mode == Mode.CLASSIFY:
                wire.apply(samples["inputs"][sample])
                wire.log += [(Kind.OUTPUT, 0, *output) for output in enumerate(wire.outputs)]
            else:
                controller = controller_of(self, self.shape)
                train(controller, wire, mode == Mode.RESUME, 1)
                self.regions["controls"][...] = self.shape.packed(controller.controls)
                self.counters["trials"] += 1
            log += wire.log
        return dict(zip(RESULT, np.array(log, np.int64).reshape(-1, 4).T, strict=True))
