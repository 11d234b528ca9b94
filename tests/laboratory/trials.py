"""Fitting one generated measurement, and judging the outcome."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from synloom import Device, SynloomError

from .bench import Bench
from .layouts import LAYOUTS
from .truth import Pulsed


@dataclass(frozen=True)
class Outcome:
    """``verdict`` is right, question or wrong. Where there is no device, any device is wrong."""

    seed: int
    layout: str
    verdict: str
    detail: str = ""


def measured(seed, folder, layout=None):
    random = np.random.default_rng(seed)
    layout = layout or LAYOUTS[seed % len(LAYOUTS)]
    bench = Bench(random, folder)
    return layout.__name__, bench, layout(bench, Pulsed.drawn(random))


def trial(seed, layout=None):
    with tempfile.TemporaryDirectory() as folder:
        name, bench, truth = measured(seed, Path(folder), layout)
        try:
            device = Device.fit(*bench.files, **bench.options)
        except SynloomError as error:
            return Outcome(seed, name, "question", str(error).replace(folder, ""))
    faults = truth.faults(device, bench.siemens) if truth else ["accepted"]
    return Outcome(seed, name, "wrong" if faults else "right", ", ".join(faults))
