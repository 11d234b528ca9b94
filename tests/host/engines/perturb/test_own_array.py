"""The controllers on an array in Python, of which they are told nothing."""

import json
import re
import tempfile

import numpy as np
import pytest

import synloom
from synloom import SynloomError

RULES = {
    "adaptive": ("xor", {"training.loops": 3, "training.restart": 2}, {}),
    "paper": ("xor-paper", {"training.loops": 1, "training.tested": "pattern"}, {"rail": 3.5}),
    "node": (
        "digits-perturb",
        {
            "data.limit": 3,
            "training.epochs": 2,
            "network.hidden": 2,
            "network.pool": 4,
            "training.threshold": 0,
        },
        {"sizes": (4, 2, 10), "swing": 1},
    ),
}


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("logs")))


def xor_error(array):
    return sum((array.measure([a, b])[0] + a * b) ** 2 for a in (-1, 1) for b in (-1, 1))


def test_dies_learn_xor_in_few_measurements(watched):
    measurements = []
    for seed in range(1, 16):
        result = synloom.run("xor", array=(array := watched(seed)), seed=seed)
        assert result["converged"] == result.accuracy == 1 and xor_error(array) < 0.15
        logged = zip(result.outputs["pulse_device"], result.outputs["pulse_volts"], strict=True)
        assert list(logged) == array.pulses
        assert len(result.outputs["curve"]) == result["median_loops"]
        measurements.append(result["measurements"])
    assert np.median(measurements) < 2500


def test_an_array_that_ignores_its_pulses_does_not_converge(watched):
    array = watched()
    array.pulse = lambda device, volts: None
    assert synloom.run("xor", array=array, overrides={"training.loops": 5})["converged"] == 0


def test_a_lucky_reading_does_not_end_a_trial(watched):
    array = watched()
    array.failures = {52 + n: [target] for n, target in enumerate([-1, 1, 1, -1], 1)}
    result = synloom.run("xor", array=array)
    assert result["median_loops"] > 0 and xor_error(array) < 0.15


def test_the_node_rule_teaches_irises(watched):
    keys = {
        "network.hidden": 6,
        "training.epochs": 15,
        "training.output_rate": 0.05,
        "training.hidden_rate": 0.1,
    }
    array = watched(sizes=(4, 6, 3), swing=1)
    assert synloom.run("digits-perturb", "iris", array=array, overrides=keys).accuracy > 0.85


@pytest.mark.parametrize("rule", RULES)
def test_the_gateware_gives_the_golden_pulses(watched, rule):
    preset, keys, options = RULES[rule]
    arrays = {on: watched(**options) for on in ("golden", "rtl")}
    digests = {
        synloom.run(preset, array=a, on=on, overrides=keys).digest for on, a in arrays.items()
    }
    assert arrays["golden"].pulses == arrays["rtl"].pulses
    assert len(digests) == 1 and len(arrays["rtl"].pulses) > 2 * len(arrays["rtl"].g)


def test_pulses_stay_in_their_range(watched):
    wide, narrow = watched(), watched()
    synloom.run("xor", array=wide)
    synloom.run("xor", array=narrow, overrides={"array.volts": (-2, 3)})
    assert max(v for _, v in wide.pulses) > 3 == max(v for _, v in narrow.pulses)
    with pytest.raises(SynloomError, match=r"reset pulses of -2 V and 3 V, outside -1 to 3"):
        synloom.run("xor", array=narrow, overrides={"array.volts": (-1, 3)})


@pytest.mark.parametrize(
    ("rule", "call", "failure", "message"),
    [
        ("adaptive", 2, OSError("bus"), r"pulse failed \(OSError: bus\)"),
        ("adaptive", 54, [float("nan")], r"measure gave \[nan\], not 1 finite"),
        ("adaptive", 55, [1, 2], r"measure gave \[1, 2\]"),
        ("adaptive", 57, KeyboardInterrupt(), None),
        ("paper", 54, ValueError("off"), "failed"),
        ("node", -4, OSError("bus"), "failed"),
    ],
)
def test_a_stopped_run_goes_on_as_if_it_had_not(watched, tmp_path, rule, call, failure, message):
    preset, keys, options = RULES[rule]
    whole, array = watched(**options), watched(**options)
    digest = synloom.run(preset, array=whole, overrides=keys).digest
    array.failures = {(call := call % whole.calls): failure}
    with pytest.raises(SynloomError if message else KeyboardInterrupt, match=message):
        synloom.run(preset, array=array, overrides=keys, out=tmp_path)
    assert array.calls == call and not array.nudges.any()
    assert (tmp_path / "array-log.csv").read_text().count(",pulse,") == len(array.pulses)
    assert synloom.run(preset, array=array, overrides=keys, out=tmp_path).digest == digest
    assert array.pulses == whole.pulses


def test_a_budget_stops_a_run_whose_log_is_kept_unasked(watched):
    whole, array = watched(), watched()
    synloom.run("xor", array=whole)
    with pytest.raises(SynloomError, match="budget of 61") as stop:
        synloom.run("xor", array=array, overrides={"array.budget": 61})
    assert 60 <= len(array.pulses) <= 61
    folder = re.search(r"--out (\S+)", str(stop.value))[1]
    with pytest.raises(SynloomError, match="log of another run"):
        synloom.run("xor", array=array, seed=2, out=folder)
    assert synloom.run("xor", array=array, out=folder, overwrite=True)["converged"] == 1


def test_a_larger_budget_goes_on_from_a_torn_log_on_another_target(watched, tmp_path):
    whole, array, keys = watched(), watched(), RULES["adaptive"][1]
    synloom.run("xor", array=whole, overrides=keys)
    with pytest.raises(SynloomError, match=r"raise array\.budget"):
        synloom.run("xor", array=array, overrides=keys | {"array.budget": 70}, out=tmp_path)
    with (tmp_path / "array-log.csv").open("a") as log:
        log.write("0,meas")
    synloom.run("xor", array=array, overrides=keys, out=tmp_path, on="rtl")
    assert array.pulses == whole.pulses


def test_the_command_line_takes_a_class(cli, refusal, example, tmp_path):
    file = example("analog_array")["__file__"]
    printed = cli("run", "xor", "--array", f"{file}:AnalogArray", "--out", tmp_path, "--json")
    assert json.loads(printed.stdout)["converged"] == 1
    assert (tmp_path / "plots" / "learning-curve.csv").exists()
    assert "only `run` with --array" in refusal("run", tmp_path / "experiment.toml")
    assert "no class Other" in refusal("run", "xor", "--array", f"{file}:Other")
    assert "names no file" in refusal("run", "xor", "--array", "AnalogArray")
    assert "does not apply" in refusal("run", "zvn", "--array", f"{file}:AnalogArray")
    assert "one trial" in refusal("run", "xor", "--array", f"{file}:AnalogArray", "--trials", 2)
    with pytest.raises(SynloomError, match="no method pulse"):
        synloom.run("xor", array=object())
