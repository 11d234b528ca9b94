"""The engines against their golden models, on settings and states that no job would choose."""

from contextlib import closing

import pytest

from stress.differential import differential
from synloom.rtl.pulse import programmer
from synloom.rtl.pulse.network import PulseBuild, PulseDesign
from synloom.rtl.pulse.timing import TimingBuild, TimingDesign
from synloom.sim_models.pulse import formats as f
from synloom.sim_models.pulse.shape import PulseShape, TimingShape
from synloom.testbench.compiled import CompiledDriver
from synloom.testbench.twin import DifferenceError

DESIGNS = {
    "one input, serial": (PulseShape((1, 3, 2)), PulseBuild(1, False)),
    "deep, ragged groups": (
        PulseShape((7, 8, 4, 5), fixed_noise=True, trace=True),
        PulseBuild(3, True),
    ),
    "physical, tiled": (
        PulseShape((7, 8, 4, 5), physical=True, ends=True, tile_rows=3, wires=True),
        PulseBuild(3, True),
    ),
    "physical, serial": (
        PulseShape((9, 3, 2), False, physical=True, ends=True, tile_rows=2, trace=True),
        PulseBuild(1, False),
    ),
    "planes, no bias": (PulseShape((9, 12), False, 3, physical=True), PulseBuild(11, True)),
}


def events_in(design, rounds):
    with closing(CompiledDriver.of(design)) as driver:
        return differential(design, driver, 6, rounds)[1]


@pytest.mark.parametrize("name", DESIGNS)
def test_network_matches_golden(name):
    events = events_in(PulseDesign(*DESIGNS[name]), 64)
    assert events["erases"] > 20 and events["pulses"] > 1000


def test_a_refresh_that_starts_late_is_caught(monkeypatch):
    class Faulty:
        REFRESH_ABOVE = f.REFRESH_ABOVE + 200

        def __getattr__(self, name):
            return getattr(f, name)

    monkeypatch.setattr(programmer, "f", Faulty())
    with pytest.raises(DifferenceError):
        events_in(PulseDesign(*DESIGNS["one input, serial"]), 64)


def test_spike_timing_matches_golden():
    assert events_in(TimingDesign(TimingShape(32), TimingBuild()), 6)["pulses"] > 1000
