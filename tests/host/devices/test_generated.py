"""The first seeds of benchmarks/device_fit.py."""

from dataclasses import replace

import pytest
from laboratory.layouts import LAYOUTS, marked, no_pulses, no_response
from laboratory.trials import measured, trial

from synloom import Device


def test_a_measurement_gives_the_right_device_or_a_question():
    outcomes = [trial(seed) for seed in range(8 * len(LAYOUTS))]
    assert [outcome for outcome in outcomes if outcome.verdict == "wrong"] == []
    assert sum(outcome.verdict == "question" for outcome in outcomes) <= 0.05 * len(outcomes)


@pytest.mark.parametrize("layout", [no_response, no_pulses])
def test_what_is_no_synapse_gives_no_device(layout):
    assert {trial(seed, layout).verdict for seed in range(40)} == {"question"}


def test_the_tolerances_tell_another_device(tmp_path):
    _, bench, truth = measured(2, tmp_path, marked)
    device = Device.fit(*bench.files, **bench.options)
    assert truth.faults(device, bench.siemens) == []
    for change in (
        {"high": 1.3 * truth.high, "low": 3 * truth.low},
        {"up": truth.up + 2},
        {"nu_down": truth.nu_down + 3},
        {"read": 0.1},
        {"exponent": 0.05},
        {"stepped": True},
    ):
        assert replace(truth, **change).faults(device, bench.siemens), change
