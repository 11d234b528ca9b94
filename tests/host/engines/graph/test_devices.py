"""What devices, converters and wires do to a programmed network, where the answer is known."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

import synloom
from onnx_graphs import Graph
from synloom.host.api import load_job
from synloom.host.engines.graph.job import GraphJob
from synloom.host.engines.graph.programming import program
from synloom.host.engines.pulse.cells import Cells
from synloom.host.runs.runner import run_job
from synloom.host.runs.targets import open_target
from synloom.host.support.times import as_times
from synloom.sim_models.pulse import wires
from synloom.sim_models.pulse.device import PulseDevice

YEAR = 365 * 86_400
QUIET = {"read_noise_floor_share": 0.0}


@pytest.fixture(scope="module")
def digits():
    return load_job("digits-onnx")


def run(job, **keys):
    keys = {key.replace("__", "."): value for key, value in keys.items()}
    other = GraphJob(job.experiment.with_keys(keys), job.imported)
    return run_job(other, open_target(other, "golden"))


def programmed(job, source, weights, **keys):
    experiment = job.experiment.with_keys({"device.source": source} | keys)
    return program(Cells(experiment.device.programmed(), 1), np.asarray(weights), experiment)


def dense(folder, weights, x):
    graph = Graph((len(weights),))
    graph.add("MatMul", "x", weights)
    onnx.save(graph.model(), path := folder / "dense.onnx")
    return load_job(path, (x, np.arange(len(x)) % 2), {"data.checks": False, "data.scale": 255})


def test_write_and_verify_counts_the_pulses_that_a_linear_device_needs(digits):
    found = programmed(digits, PulseDevice.from_parameters(20, **QUIET), [0.5, -0.26, 0, 1])
    assert (found.pulses, found.missed) == (10 + 5 + 0 + 20, 0)
    assert np.allclose(found.conductances(None), [[0.5, 0], [0, 0.25], [0, 0], [1, 0]], atol=2e-3)


def test_write_and_verify_corrects_a_noisy_curved_device(digits):
    device = PulseDevice.from_parameters(64, 3, 4, 10, 0.02, variation_share=0.2, **QUIET)
    weights = np.linspace(-0.95, 0.95, 2001)
    found = programmed(digits, device, weights)
    errors = found.conductances(None) @ [1, -1] - weights
    assert np.mean(np.abs(errors) > 0.5 / 64 + 1e-3) == found.missed / 2001 < 0.05


def test_a_noisy_read_leaves_an_error_that_verifying_cannot_see(digits):
    device, weights = PulseDevice.from_parameters(256, **QUIET), np.full(2000, 0.5)
    found = programmed(digits, replace(device, read_noise_share=0.02), weights)
    assert 0.01 < (found.conductances(None) @ [1, -1]).std() < 0.04


def test_a_device_with_no_depression_keeps_its_overshoot(digits):
    device = PulseDevice.from_parameters(10, potentiation_only=True, **QUIET)
    found = programmed(digits, device, [0.33], **{"programming.tolerance_share": 0.01})
    assert (found.pulses, found.missed) == (4, 1)


def test_hopeless_devices_classify_nothing(digits):
    resistor = PulseDevice("resistor", "a test", np.zeros((2, 1, 1)), 10, 10)
    for keys in {"device__source": resistor}, {"device__on_off": 1.001}, {"device__stuck_share": 1}:
        assert run(digits, **keys).accuracy < 0.2


@pytest.mark.parametrize(
    "name, seconds, target, mean, sigma",
    [  # In µS, from the published formulas by hand.
        ("pcm", None, 0.5, 12.5, 0.953),
        ("pcm", 1, 0.5, 12.47, 1.192),
        ("pcm", YEAR, 0.5, 6.26, 0.99),
        ("reram", 1, 0.5, 20, 2.023),
        ("reram", 86_400, 0.25, 10, 3.721),
    ],
)
def test_the_laws_give_their_means_and_spreads(digits, name, seconds, target, mean, sigma):
    g = programmed(digits, name, np.full(40_000, target)).conductances(seconds)[:, 0]
    g *= {"pcm": 25, "reram": 40}[name]
    assert (g.mean(), g.std()) == (pytest.approx(mean, rel=0.01), pytest.approx(sigma, rel=0.03))


def test_compensation_undoes_only_an_even_drift(digits):
    keys = {"device__drift_exponent": 0.2, "after": "1y"}
    even = keys | {"device__drift_rate_spread_share": 0}
    assert run(digits, **even)["layers"][-1]["error"] < 0.05
    assert run(digits, **even, readout__compensate_drift=False)["agreement"] < 0.5
    usual = run(digits, **keys)
    assert usual["layers"][-1]["weight_error"] > 0.4
    assert "drift rates differ by a σ of 16% between devices" in usual["assumptions"]


def test_the_spread_of_measured_retention_reaches_the_devices(digits, tmp_path):
    share, times = np.linspace(0, 1, 65), np.geomspace(1, 1000, 40)
    exponents = np.linspace(0.03, 0.07, 8)[[3, 7, 0, 5, 2, 6, 1, 4]]
    reads = 2 + np.linspace(15, 38, 8) * times[:, None] ** -exponents
    header = ",".join(["time (s)", *(f"G{n} (uS)" for n in range(8))])
    np.savetxt(
        log := tmp_path / "log.csv", np.c_[times, reads], "%.4f", ",", header=header, comments=""
    )
    ramps = {"LTP (uS)": 2 + 38 * share, "LTD (uS)": 40 - 38 * share}
    device = synloom.Device.fit(ramps, retention=log).model
    assert device.drift_rate_spread_share == pytest.approx(0.28, abs=0.04)
    g = programmed(digits, device, np.full(9999, 0.8), after="1y").conductances(YEAR)[:, 0]
    kept = (g - device.off_share) / 0.8
    assert kept.std() == pytest.approx(np.std(YEAR**-exponents, ddof=1), rel=0.2)


@pytest.mark.parametrize("keys", [{"on_off": 3}, {"read_noise_share": 0.03}])
def test_read_noise_is_that_of_a_draw_for_each_device(keys, tmp_path):
    random = np.random.default_rng(0)
    weights = random.normal(size=(300, 2)) * (random.random((300, 1)) < 0.5)
    x = np.tile(random.integers(0, 256, (4, 300), np.uint8), (1000, 1))
    job = dense(tmp_path, weights, x)
    result = run(job, device=keys)
    found = (result.outputs["scores"] * result["score_unit"]).reshape(1000, 4, 2).std(axis=0)
    variances = 0
    for rows in slice(256), slice(256, None):
        peaks = np.abs(weights[rows]).max(axis=0)
        g = np.stack([np.abs(weights[rows]) / peaks, 0 * weights[rows]]) + 0.5
        sigmas = 0.01 * g if "on_off" in keys else 0.03 + 0 * g
        variances += np.square(x[:4, rows] / 255) @ np.square(sigmas * peaks).sum(axis=0)
    assert np.allclose(found, np.sqrt(variances), rtol=0.1)


def test_wires_give_the_solved_currents_and_energy_is_v2gt(tmp_path):
    random = np.random.default_rng(0)
    weights, x = random.uniform(-1, 1, (40, 6)), random.integers(0, 256, (50, 40), np.uint8)
    result = run(dense(tmp_path, weights, x), device__g_max=1e-4, array__wire_ohms=20)
    peaks = np.abs(weights).max(axis=0)
    plus, minus = (wires.effective((s * weights / peaks).clip(0) * 2e-3) / 2e-3 for s in (1, -1))
    found = result.outputs["scores"] * result["score_unit"]
    assert np.abs(found - x / 255 @ (plus - minus) * peaks).max() < 0.03
    assert np.abs(found - x / 255 @ weights).max() > 0.5
    read = np.square(0.2 * x / 255).mean(axis=0) @ (np.abs(weights) / peaks).sum(1) * 1e-4 * 1e-7
    assert result["energy"]["per_inference"] == pytest.approx(read + 6 * 7.68e-12, rel=0.005)


def test_an_adc_has_no_more_levels_than_its_bits(tmp_path):
    random = np.random.default_rng(0)
    job = dense(tmp_path, random.normal(size=(9, 2)), random.integers(0, 256, (500, 9), np.uint8))
    scores = run(job, readout__adc_bits=3).outputs["scores"]
    assert max(len(np.unique(column)) for column in scores.T) in (6, 7, 8)


def test_times_are_read_as_people_write_them():
    assert as_times("1y, 10 min,1S,2 days,0.5h,1e3") == (1, 600, 1000, 1800, 172_800, YEAR)
    assert as_times(60) == as_times(["1min"]) == (60,)
    for wrong in "1m", "5ms", "-1s", "1s,,2s", "nan", "2000y":
        with pytest.raises(ValueError, match="time"):
            as_times(wrong)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("--device epiram --after 1d", "no retention law"),
        ("--device reram --after 1y", "only 2 days"),
        ("--device pcm --set device.write_noise_share=1%", "does not apply to pcm"),
        ("--set programming.error_factor=2", "does not apply to ideal"),
        ("--set device.drift_exponent=0.1", "needs a time"),
        ("--set array.wire_ohms=1", "set device.g_max"),
        ("--set array.rows=2000", "array.rows"),
        ("--epochs 2", "--epochs does not apply"),
    ],
)
def test_keys_that_cannot_be_honoured_are_refused(refusal, arguments, message):
    assert message in refusal("run", "digits-onnx", *arguments.split())


def test_assess_finds_the_planted_defect(cli, tmp_path):
    keys = ["--set=device.stuck_share=15%", "--set=readout.adc_bits=8", "--seeds=3", "--json"]
    done = cli("device", "assess", "pcm", "--model=digits-onnx", *keys, "--out", tmp_path / "out")
    found = json.loads(done.stdout)
    assert not found["learns"] and found["ranking"][0]["name"] == "stuck cells"
    assert found["ideal_accuracy"]["mean"] == pytest.approx(found["float_accuracy"], abs=0.01)
    assert "stuck cells" in (tmp_path / "out/assessment.html").read_text("utf-8")
