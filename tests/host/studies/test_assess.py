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
from synloom.host.engines.register import plan_for
from synloom.host.studies.assess import Assessment, Outcome
from synloom.host.studies.findings import DEVICE, IDEAL

HOSTILE = "<img src=x onerror=alert(1)> $x^$ & =1+1"


def test_each_removal_takes_one_imperfection_and_leaves_the_rest():
    device = Device.from_parameters((32, 64), nonlinearity=3, write_noise=0.02, stuck=0.1)
    removals = {name: Device(m) for name, m in plan_for(device.model).removals.items()}
    assert list(removals) == [
        "few states",
        "nonlinearity",
        "unequal pulse counts",
        "write noise",
        "stuck cells",
    ]
    for name, left in removals.items():
        assert (left.pulses_down == 64) == (name != "few states")
        assert (left.pulses_up == left.pulses_down) == (name == "unequal pulse counts")
        assert left.nonlinearity_up == pytest.approx(3 * (name != "nonlinearity"), abs=0.3)
        assert left.stuck == 0.1 * (name != "stuck cells")
        over_a_ramp = left.model.steps[0].std(axis=1).mean() * left.pulses_up**0.5
        assert over_a_ramp == pytest.approx(0.02 * 32**0.5 * (name != "write noise"), abs=1e-6)


@pytest.mark.parametrize(
    "defect, parameters",
    [
        ("few states", {"states": 4, "stuck": 0.002}),
        ("nonlinearity", {"states": 512, "nonlinearity": 10, "stuck": 0.002}),
        ("write noise", {"states": 200, "write_noise": 0.08}),
        ("stuck cells", {"states": 200, "stuck": 0.4}),
    ],
)
def test_a_planted_defect_ranks_first(defect, parameters):
    found = Device.from_parameters(**parameters).assess(epochs=3, limit=400)
    first, second = found.effects
    assert first.name == defect and first.shows and not first.overlaps(second)
    assert f"Removing {defect} gains most" in str(found)


def test_the_rate_is_chosen_without_the_test_set():
    data = load_dataset(DataSection(source="iris"))
    spoilt = replace(data, test_y=(data.test_y + 1) % 3)
    one, other = (
        Device.load("femem").assess(d).outcomes[DEVICE]["adaptive"] for d in (data, spoilt)
    )
    assert (one.search, one.rate) == (other.search, other.rate)
    assert np.mean(one.accuracies) > 0.8 > 0.2 > np.mean(other.accuracies)


def test_each_score_is_that_of_a_plain_run_whatever_the_workers():
    device = Device.from_parameters(512, drift=0.3)
    alone, shared = (device.assess("iris", epochs=2, workers=n).outcomes for n in (1, 2))
    assert alone == shared
    outcome = alone[DEVICE]["plain"]
    keys = {"training.rule": "plain", "training.learning_rate": outcome.rate}
    for seed in 1, 10:
        result = run("digits-pulse", "iris", device=device, epochs=2, seed=seed, overrides=keys)
        assert result.accuracy == outcome.accuracies[seed - 1]


def verdict(**means):
    """For made-up accuracies, whose seeds share a large offset and differ by a small one."""
    device = Device.from_parameters(16, stuck=0.1)
    random, shared = np.random.default_rng(0), np.linspace(-0.05, 0.05, 10)
    names = {"own": DEVICE, "ideal": IDEAL, "states": "few states", "stuck": "stuck cells"}
    outcomes = {
        names[key]: {
            rule: Outcome({}, 1, list(mean + shared + random.permutation(shared) / 10))
            for rule in ("gated", "plain")
        }
        for key, mean in means.items()
    }
    return str(Assessment(device, plan_for(device.model), "it", 0.1, "", range(10), outcomes))


def test_the_verdict_claims_only_what_the_intervals_show():
    clear = verdict(own=0.8, ideal=0.9, states=0.81, stuck=0.83)
    assert re.search(r"Removing stuck cells gains most: \+\d\.\d ± 0\.\d points\.", clear)
    assert "Not modelled: read noise" in clear
    tied = verdict(own=0.6, ideal=0.9, states=0.701, stuck=0.7)
    assert "not distinguishable from the gain for" in tied and "learns it poorly" in tied
    assert "No imperfection has a cost" in verdict(own=0.9, ideal=0.9, states=0.9, stuck=0.9)
    joint = verdict(own=0.15, ideal=0.9, states=0.15, stuck=0.15)
    assert "does not learn" in joint and "though removing them all" in joint
    assert "not even an ideal" in verdict(own=0.1, ideal=0.1, states=0.1, stuck=0.1)


def test_the_report(cli, measure, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = table(f"{HOSTILE} (uS)", measure()[:65])
    cli("device", "fit", path, "--name", f"../{HOSTILE}", "--out", "d.toml")
    result = cli("device", "assess", "d.toml", "--data", "iris", "--epochs", 2, "--json")
    figures = json.loads(result.stdout)
    assert (
        set(figures["accuracy"]) == {"gated", "plain"} and "depression" in figures["not_modelled"]
    )
    report = Path(figures["report"]).resolve()
    assert report.parent.parent == tmp_path.resolve()
    page = report.read_text("utf-8")
    assert "<img src=x" not in page and page.count("&lt;img src=x onerror") >= 4
    sources = re.findall(r'(?:src|href)="(.*?)"', page)
    assert len(sources) == 4 and all(source.startswith("data:image/svg") for source in sources)
    drawn = [ElementTree.fromstring(base64.b64decode(s.split(",")[1])) for s in sources]
    assert any(HOSTILE in "".join(svg.itertext()) for svg in drawn)
    with (report.parent / "assessment-plots/accuracy.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if (r["variant"], r["rule"]) == (DEVICE, "plain")]
    assert [int(row["seed"]) for row in rows] == list(range(1, 11))
    mean = np.mean([float(row["accuracy"]) for row in rows])
    assert mean == pytest.approx(figures["accuracy"]["plain"]["mean"])


def test_a_two_state_device_goes_to_the_binary_engine(tmp_path):
    device = Device.from_parameters(kind="two-state", on_off=50, stuck=0.6)
    found = device.assess(epochs=1, limit=300)
    assert found.plan.preset == "digits-windowed" and found.effects[0].name == "stuck cells"
    assert "stuck cells" in found.save(tmp_path).read_text("utf-8")


@pytest.mark.parametrize(
    "arguments, fault",
    [
        ("nothing", "no device or file nothing"),
        ("pcmo --seeds 3", "intervals need 10"),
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
    assert "With the gated rule device learns iris" in capsys.readouterr().out
    assert (tmp_path / "assessment/assessment.html").exists()
