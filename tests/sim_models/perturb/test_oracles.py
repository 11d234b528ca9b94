"""The golden model against the paper's equations in floating point."""

from dataclasses import replace

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job
from synloom.sim_models.errors import SynloomError
from synloom.sim_models.perturb.array import device_array, pulse, read, renew
from synloom.sim_models.perturb.device import LoopDevice, paper_device
from synloom.sim_models.perturb.loop import Loop
from synloom.sim_models.perturb.shape import PerturbShape

PATTERNS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
TARGETS = np.array([-1, 1, 1, -1])
FALLING, RESET, PROBE = 1, 2, 4


def siemens(volts, falling):
    return 0.5e-6 + 44.5e-6 / (1 + np.exp(-3 * (volts - np.where(falling, -0.6, 2.3))))


def errors(g, rail):
    w = (g[0::2] - g[1::2]) / 10e-6
    hidden = np.clip(np.c_[PATTERNS, np.ones(4)] @ w[4:].reshape(3, 3).T, -rail, rail)
    return (TARGETS - np.clip(np.c_[hidden, np.ones(4)] @ w[:4], -rail, rail)) ** 2


def emulated(device, hidden=1, **settings):
    shape, loop = PerturbShape(1, hidden, 1, 2, 10), Loop(device, 1024)
    blank = np.zeros(shape.devices, int)
    table = loop.table().astype(np.uint16)
    return loop, device_array(shape, table, blank, blank, key=5, rail=4096, **settings)


def pulses_of(preset, **overrides):
    overrides = {"device.cv": 0, "training.pulses": True, "training.loops": 4} | overrides
    outputs = synloom.run(preset, trials=1, overrides=overrides).outputs
    names = ("device", "volts", "falling", "reset", "probe", "conductance")
    return list(zip(*(outputs[f"pulse_{name}"] for name in names), strict=True)), outputs["curve"]


def test_the_loop_gives_the_papers_constants():
    loop = Loop(paper_device(), 1024)
    assert (*loop.theta, loop.unit, loop.reference) == pytest.approx((2.3, -0.6, 1, 1e-5), 1e-4)
    assert loop.volts(np.array([loop.level_at(0.0025)]), 0) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("falling", [0, 1])
@pytest.mark.parametrize("cv", [0.02, 0.1, 0.25])
def test_a_sweep_gives_the_papers_loop_and_the_cv_asked_for(falling, cv):
    loop, array = emulated(replace(paper_device(), cv=cv))
    for level in range(100, 540, 110):
        g = loop.conductance(
            np.array([pulse(array, 0, level, RESET | falling) for _ in range(900)])
        )
        assert g.mean() == pytest.approx(siemens(loop.volts(level, falling), falling), rel=cv / 7)
        assert g.std() / g.mean() == pytest.approx(cv, rel=0.1)


def test_the_cv_may_follow_the_conductance():
    device = replace(paper_device(), cv_conductances=[5e-6, 40e-6], cv_values=[0.2, 0.02])
    loop, array = emulated(device)
    for share, cv in (0.05, 0.2), (0.5, 0.109), (0.95, 0.02):
        g = np.array([pulse(array, 0, loop.level_at(share), RESET) for _ in range(1000)])
        assert g.std() / g.mean() == pytest.approx(cv, rel=0.1)


@pytest.mark.parametrize("falling", [0, 1])
def test_the_restriction_lets_the_conductance_go_one_way(falling):
    for restriction in 0, 1:
        _, array = emulated(paper_device(), restriction=restriction)
        g = [pulse(array, 0, 512, falling | RESET * (n == 0)) for n in range(60)]
        steps = np.diff(g) * (1 - 2 * falling)
        assert (steps.min() >= 0) == restriction
        assert steps.max() > 0


def test_reading_back_inverts_the_table_on_a_varied_device():
    codes = load_job("xor-paper", overrides={"device.variation": 0.1}).codes
    loop, array = emulated(replace(paper_device(), cv=0), 64, variation=codes["variation"])
    renew(array)
    assert array.offsets.std() * loop.pitch == pytest.approx(0.1, rel=0.1)
    for device, level in enumerate(range(300, 700, 7)):
        pulse(array, device, level, RESET | device % 2)
        assert read(array, device, device % 2)[0] == level


def test_the_adaptive_rule_keeps_just_the_steps_that_lower_the_error():
    pulses, curve = pulses_of("xor", **{"training.goal": 0})
    g, kept, undone = np.zeros(26), 0, 0
    for n, (device, volts, falling, reset, _, conductance) in enumerate(pulses):
        assert conductance == pytest.approx(siemens(volts, falling), abs=3e-9)
        before, old = errors(g, 1).sum(), g[device]
        g[device] = conductance
        change = errors(g, 1).sum() - before
        if not reset and n + 1 < len(pulses) and abs(change) > 0.02:
            assert pulses[n + 1][3] == (change > 0)
            kept, undone = kept + (change < 0), undone + (change > 0)
            if change > 0:
                assert pulses[n + 1][2] != falling
                assert pulses[n + 1][5] == pytest.approx(old, abs=3e-9)
    assert min(kept, undone) > 5
    assert curve[-1] == pytest.approx(errors(g, 1).sum(), abs=0.02)


def test_the_papers_rule_steps_by_eta_times_the_slope():
    pulses, curve = pulses_of("xor-paper", **{"training.loops": 12})
    g = np.array([entry[5] for entry in pulses[:26]])
    volts, steps, turns = np.array([entry[1] for entry in pulses[:26]]), 0, 0
    assert 8.9e-6 < g.min() < g.max() < 11.1e-6
    for visit, (probe, write) in enumerate(zip(pulses[26::2], pulses[27::2], strict=True)):
        row, device, direction = visit // 26 % 4, visit % 26, -1 if probe[2] else 1
        assert (probe[0], probe[4], write[0], write[4]) == (device, True, device, False)
        assert probe[1] == pytest.approx(volts[device] + direction * 0.01, abs=1e-4)
        before = errors(g, 3.5)[row]
        g[device] = siemens(probe[1], probe[2])
        drop = before - errors(g, 3.5)[row]
        if drop > 0.003:
            assert write[1] - volts[device] == pytest.approx(direction * drop, abs=0.008)
        elif drop < -0.003:
            assert write[3]
            assert write[1] - volts[device] == pytest.approx(-2.9 * direction, abs=1e-4)
        steps, turns = steps + (drop > 0.01), turns + (drop < -0.003)
        g[device], volts[device] = write[5], write[1]
    assert min(steps, turns) > 30
    assert curve[-1] == pytest.approx(errors(g, 3.5).sum(), abs=0.02)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"voltages": [0, 2, 1]}, "strictly rising"),
        ({"rising": [1, 3, 2]}, "smooth it first"),
        ({"falling": [1, 2]}, "one conductance for each"),
        ({"rising": [1, np.nan, 2]}, "finite"),
        ({"cv_values": [0.1]}, "cv_conductances"),
        ({"falling": [5, 6, 7]}, "share no conductance"),
        ({"rising": [100, 101, 102], "falling": [100, 101, 102], "cv": 0.1}, "device.cv"),
    ],
)
def test_a_loop_that_cannot_be_emulated_is_refused(change, words):
    fields = {"voltages": [0, 1, 2], "rising": [1, 2, 3], "falling": [1, 2, 3]} | change
    with pytest.raises(SynloomError, match=words):
        Loop(LoopDevice("mine", "", **fields), 256).table()
