import base64
import csv
import json
import re
import runpy
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from synloom import Device, run
from synloom.host.data import load_dataset
from synloom.host.data.section import DataSection
from synloom.host.engines.loading import load_experiment
from synloom.host.engines.plan import Rates
from synloom.host.engines.pulse.plan import plan
from synloom.host.studies.assess import Assessment
from synloom.host.studies.findings import DEVICE, FLOAT, IDEAL, RIVAL
from synloom.host.studies.variants import Outcome, widening

HOSTILE = "<img src=x onerror=alert(1)> $x^$ & =1+1"
QUICK = {"seeds": 3, "epochs": 5, "limit": 800}
FLAWS = {
    "device.write_noise_share": 0.02,
    "device.apparent_write_noise_share": 0.01,
    "device.read_noise_share": 0.03,
    "device.variation_share": 0.1,
    "device.g_max_variation_share": 0.1,
    "device.stuck_share": 0.1,
    "device.drift_share": 0.1,
    "device.g_max": 1e-5,
    "readout.adc_bits": 6,
    "array.wire_ohms": 1,
}


def planned(device, keys=None):
    experiment = load_experiment("digits-pulse", keys, device=device)
    return experiment, plan(experiment, device.fitted)


def test_it_names_the_algorithm_that_a_device_needs():
    found = Device.from_parameters(100, nonlinearity=(6, 12)).assess(seeds=3, workers=1)
    assert found.figures["needs"] == "mixed-precision"
    assert "it needs mixed-precision" in str(found)
    costs = {
        m["algorithm"]: m["cost"] for m in found.figures["methods"] if m["scheme"] == "reference"
    }
    assert [(x["devices"], x["digital_bits"]) for x in costs.values()] == [(1, 0), (1, 7), (2, 11)]
    assert 0 < costs["mixed-precision"]["pulses"] < costs["tiki-taka"]["pulses"]


def test_each_removal_takes_one_imperfection_and_leaves_the_rest():
    experiment, found = planned(Device.from_parameters((32, 64), nonlinearity=3, on_off=5), FLAWS)

    def present(keys):
        changed = experiment.with_keys(found.device).with_keys(keys)
        model = changed.device.load()
        figures = Device(model)
        return {
            "few states": model.pulses_up * model.pulses_down < 256 * 512,
            "nonlinearity": figures.nonlinearity_up > 0.3,
            "unequal pulse counts": model.pulses_up != model.pulses_down,
            "the erase": not model.one_pulse_reset,
            "write noise": model.write_noise_share > 1e-9,
            "passing write noise": model.apparent_write_noise_share,
            "the off current": model.off_share,
            "read noise": model.read_noise_share > 0.01,
            "step variation": model.variation_share,
            "variation of the ends": model.g_max_variation_share,
            "stuck cells": model.stuck_share,
            "drift": model.drift_share,
            "the ADC": changed.readout.adc_bits,
            "wire resistance": changed.array.wire_ohms,
        }

    assert list(found.imperfections) == list(present({})) and not found.not_given
    for name, imperfection in found.imperfections.items():
        assert [key for key, there in present(imperfection.left(0)).items() if not there] == [name]
    finer = found.imperfections["few states"].left(0)["device"]["source"]
    assert finer.steps[0].std(axis=1).mean() * 256**0.5 == pytest.approx(0.02 * 32**0.5)


def test_a_low_on_off_is_named_with_a_target_that_holds():
    found = Device.from_parameters(256, on_off=1.02).assess(**QUICK)
    assert found.learns is False and found.effects[0].name == "the off current"
    assert str(found).startswith("device does not learn digits with the plain rule and push-pull")
    ratio = float(re.search(r"What would help: on/off above ([\d.]+),", str(found))[1])
    assert Device.from_parameters(256, on_off=ratio).assess(**QUICK).learns


def test_a_device_that_cannot_be_depressed_does_not_learn():
    model = Device.from_parameters(256).model
    found = Device(replace(model, steps=model.steps * [[[1]], [[0]]])).assess(**QUICK)
    assert found.learns is False
    assert found.effects[0].name == "the erase" and "It cannot take refresh" in str(found)


@pytest.mark.parametrize(("peak", "chosen"), [(1, 1), (27, 27), (1 / 9, 0.111), (1e6, 81)])
def test_the_search_widens_until_the_best_lies_inside(peak, chosen):
    search, rate = widening(Rates("", 1, 3, 0.01, 81), lambda rate: -abs(np.log(rate / peak)))
    assert rate == chosen and Outcome(search, rate, []).at_the_edge == (peak > 81)


def test_the_search_goes_no_higher_than_an_exhausting_rate():
    search, rate = widening(Rates("", 1, 3, 0.01, 81), lambda rate: rate, last={3})
    assert rate == max(search) == 3


def test_the_rate_is_chosen_without_the_test_set():
    data = load_dataset(DataSection(source="iris"))
    spoilt = replace(data, test_y=(data.test_y + 1) % 3)
    found = [Device.load("femem").assess(d, seeds=3) for d in (data, spoilt)]
    one, other = (each.outcomes[DEVICE][each.method] for each in found)
    assert (one.search, one.rate) == (other.search, other.rate)
    assert np.mean(one.accuracies) > 0.8 > 0.2 > np.mean(other.accuracies)
    assert [each.learns for each in found] == [True, None]


def test_each_score_is_that_of_a_plain_run_whatever_the_workers():
    device, options = Device.from_parameters(512, drift=0.3), {"epochs": 2, "against": "pcmo"}
    alone, shared = (device.assess("iris", seeds=3, workers=n, **options) for n in (1, 2))
    assert alone.outcomes == shared.outcomes
    for variant, source in (DEVICE, device), (RIVAL, "pcmo"):
        outcome = alone.outcomes[variant][alone.method]
        keys = {"training.rule": "plain", "training.learning_rate": outcome.rate}
        result = run("digits-pulse", "iris", device=source, epochs=2, seed=3, overrides=keys)
        assert result.accuracy == outcome.accuracies[2]


def verdict(**means):
    """For made-up accuracies, whose seeds share a large offset and differ by a small one. Each
    mean is one number, or one for the plain rule and one for the gated."""
    device = Device.from_parameters(16, stuck=0.1)
    found = planned(device)[1]
    found = replace(found, imperfections=dict.fromkeys(("few states", "stuck cells")))
    random, shared = np.random.default_rng(0), np.linspace(-0.05, 0.05, 10)
    names = {"own": DEVICE, "ideal": IDEAL, "states": "few states", "stuck": "stuck cells"}
    outcomes = {
        (names | {"rival": RIVAL, "float": FLOAT})[key]: {
            method: Outcome({}, 1, list(each + shared + random.permutation(shared) / 10))
            for method, each in zip(found.methods, np.broadcast_to(mean, 2), strict=True)
        }
        for key, mean in means.items()
    }
    rival = Device.load("pcmo") if "rival" in means else None
    data = load_dataset(DataSection(source="digits"))
    return str(Assessment(device, found, data, range(10), outcomes, rival))


def test_the_verdict_claims_only_what_the_intervals_show():
    clear = verdict(own=0.83, ideal=0.9, states=0.84, stuck=0.86, float=0.95)
    assert re.match(
        r"device learns digits with the plain rule and push-pull: 83\.0 ± 2\.\d%, against 90\.0% "
        r"for an ideal device and 95\.0% for the same network in floating point\.\n",
        clear,
    )
    assert "limits it most is stuck cells" in clear and "not distinguishable" not in clear
    assert "left out: write noise" in clear and "noise" not in clear.split("Not modelled")[1]
    tied = verdict(own=0.6, ideal=0.9, states=0.701, stuck=0.7)
    assert "not distinguishable from the gain for" in tied
    assert "No imperfection has a cost" in verdict(own=0.9, ideal=0.9, states=0.9, stuck=0.9)
    joint = verdict(own=0.15, ideal=0.9, states=0.15, stuck=0.15)
    assert "does not learn" in joint and "though removing them all" in joint
    assert "not even an ideal" in verdict(own=0.1, ideal=0.1, states=0.1, stuck=0.1)


def test_rules_stand_side_by_side_and_the_kinder_one_does_not_lead():
    text = verdict(own=(0.1, 0.88), ideal=0.9, states=(0.89, 0.885), stuck=0.1, rival=(0.5, 0.88))
    assert text.startswith("device does not learn")
    assert "It learns under gated/refresh (88.0%)" in text
    assert re.search(r"\+79\.0 ± 0\.\d points under plain/push-pull and \+0\.5 ±", text)
    assert re.search(r"pcmo is ahead of device: \+40\.0 ± 0\.\d points under plain/push-pull", text)
    assert "pcmo is not distinguishable from device: +0.0" in text


def test_what_the_measurement_leaves_open_gets_both_bounds(measure):
    device = Device.fit({"G (uS)": measure()[:65]})
    doubts = planned(device)[1].doubts
    assert doubts["if the read noise is the instrument's"]["device"]["source"].read_noise_share == 0
    assert device.read_noise > 0 and "if nothing erases it" in doubts


def test_the_report(cli, measure, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = table(f"{HOSTILE} (uS)", measure()[:65])
    cli("device", "fit", path, "--name", f"../{HOSTILE}", "--out", "d.toml")
    options = "--data", "iris", "--epochs", 20, "--seeds", 3, "--json"
    figures = json.loads(cli("device", "assess", "d.toml", *options).stdout)
    assert set(figures["accuracy"]) == {"gated", "plain"} and "depression" in figures["not_given"]
    assert any("if nothing erases it, it scores" in line for line in figures["verdict"])
    for fact in "4-24-3", "iris", "no depression was measured", "Synloom 0.", "3 seeds":
        assert fact in figures["methods_paragraph"]
    report = Path(figures["report"]).resolve()
    assert report.parent.parent == tmp_path.resolve()
    page = report.read_text("utf-8")
    assert "<img src=x" not in page and page.count("&lt;img src=x onerror") >= 4
    sources = re.findall(r'(?:src|href)="(.*?)"', page)
    assert len(sources) == 10 and all(source.startswith("data:image/svg") for source in sources)
    drawn = [ElementTree.fromstring(base64.b64decode(s.split(",")[1])) for s in sources]
    assert any(HOSTILE in "".join(svg.itertext()) for svg in drawn)
    assert {round(float(svg.get("width")[:-2]) * 25.4 / 72) for svg in drawn} == {89}
    plots = report.parent / "assessment-plots"
    for suffix in "pdf", "csv":
        assert len(list(plots.glob(f"*.{suffix}"))) == 10
    assert b"/FontFile2" in (plots / "effects.pdf").read_bytes()
    with (plots / "accuracy.csv").open() as file:
        rows = [
            r
            for r in csv.DictReader(file)
            if (r["variant"], r["method"]) == (DEVICE, "plain/refresh")
        ]
    assert [int(row["seed"]) for row in rows] == [1, 2, 3]
    mean = np.mean([float(row["accuracy"]) for row in rows])
    assert mean == pytest.approx(figures["accuracy"]["plain"]["mean"])


def test_a_two_state_device_goes_to_the_binary_engine(tmp_path):
    device = Device.from_parameters(kind="two-state", on_off=50, stuck=0.6)
    found = device.assess(epochs=1, limit=300, seeds=3)
    assert found.method.rule == "windowed" and found.effects[0].name == "stuck cells"
    assert "stuck cells" in found.save(tmp_path).read_text("utf-8")


@pytest.mark.parametrize(
    "arguments, fault",
    [
        ("nothing", "no device or file nothing"),
        ("pcmo --seeds 2", "intervals need 3"),
        ("pcmo --against femem", "another pulse device"),
        ("pcmo --set training.learning_rate=2", "assess chooses training.learning_rate"),
        ("pcmo --out no/such/folder", "name a folder in one that exists"),
        ("femem --epochs 2", "--epochs does not apply"),
    ],
)
def test_refusals(refusal, tmp_path, monkeypatch, arguments, fault):
    monkeypatch.chdir(tmp_path)
    assert fault in refusal("device", "assess", *arguments.split())
    assert not list(tmp_path.iterdir())


def test_the_example(tmp_path, monkeypatch, capsys):
    example = Path(__file__).parents[3] / "examples/assess_my_device.py"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example))
    assert "digits with the plain rule and push-pull" in capsys.readouterr().out
    assert (tmp_path / "assessment/assessment.html").exists()
