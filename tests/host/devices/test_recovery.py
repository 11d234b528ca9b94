"""Generated devices, whose truth is known. benchmarks/device_fit.py runs more seeds."""

import numpy as np
import pytest
from scipy.signal import lfilter

from synloom import Device, SynloomError
from synloom.sim_models.pulse.device import emulate

SEEDS = range(8)


def emulated_cycle(device, cycles=1):
    """The mean of many devices, taken up and down in µS."""
    model = device.model
    signs = [1] * model.pulses_up + [-1] * model.pulses_down
    shares = emulate(model, signs * cycles, devices=300).mean(axis=0)[-len(signs) - 1 :]
    return 1e6 * (model.g_min + shares * (model.g_max - model.g_min))


@pytest.mark.parametrize("pulses, nus", [(64, (2, 3.5)), (100, (2.75, 18)), (200, (-1.5, 1.4))])
def test_the_curve_at_one_per_cent_read_noise(measure, pulses, nus):
    truth = measure((pulses, pulses), nus, read=0)
    for seed in SEEDS:
        reads = measure((pulses, pulses), nus, read=0.01, seed=seed)
        device = Device.fit(reads, unit="uS")
        assert (device.g_min, device.g_max) == pytest.approx((2e-6, 40e-6), abs=0.03 * 38e-6)
        found = device.nonlinearity_up, device.nonlinearity_down
        assert found == pytest.approx(nus, abs=0.3, rel=0.05)
        assert device.pulses_up == pytest.approx(pulses, abs=1, rel=0.02)
        marked = Device.fit(reads, unit="uS", pulses=pulses)
        assert np.abs(emulated_cycle(marked) - truth).max() < 0.03 * 38


@pytest.mark.parametrize("pulses", [2, 4, 8, 16, 64, 1000])
def test_noise_free_reads_of_any_length(measure, pulses):
    truth = measure((pulses, pulses), read=0)
    device = Device.fit(truth, unit="uS")
    assert (device.pulses_up, device.pulses_down) == (pulses, pulses)
    assert (device.nonlinearity_up, device.nonlinearity_down) == pytest.approx((2, 3.5), abs=0.01)
    assert device.write_noise < 1e-4
    assert np.abs(emulated_cycle(device) - truth).max() < 0.015 * 38


def test_read_noise_does_not_become_write_noise(measure):
    for seed in SEEDS:
        device = Device.fit(measure(read=0.01, seed=seed)[:65])
        assert device.write_noise < 0.005 and device.read_noise == device.measured_read_noise
        assert device.measured_read_noise == pytest.approx(0.01, rel=0.3)


def test_slow_read_noise_does_not_either(measure):
    slow = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(0, 0.8, 2001))
    device = Device.fit(measure((1000, 1000), read=0.01) + slow, pulses=1000)
    assert device.write_noise < 0.004 and device.residual_max < 0.02


def test_write_noise_is_found(measure):
    for seed in SEEDS:
        reads = measure(cycles=5, write=0.02, read=0.01, seed=seed)
        assert 0.014 < Device.fit(reads).write_noise < 0.026
    assert 0.01 < Device.fit(measure(write=0.02, read=0.005)[:65]).write_noise < 0.03


def test_a_noisy_device_is_emulated_with_its_measured_mean(measure):
    reads = measure(cycles=60, write=0.03, read=0.01)
    device = Device.fit(reads, unit="uS", pulses=64)
    assert device.write_noise == pytest.approx(0.03, rel=0.15)
    mean = reads[1:].reshape(60, 128).mean(axis=0)
    assert np.abs(emulated_cycle(device, 2)[1:] - mean).max() < 0.03 * 38


def test_the_table_follows_shapes_that_no_formula_has():
    p = np.linspace(0, 1, 101)
    up, down = 1 / (1 + np.exp(-12 * (p - 0.5))), 0.6 * (1 - p) ** 2 + 0.1 * (p < 0.5) * (0.5 - p)
    truth = 2 + 38 * np.r_[up, down[1:]]
    reads = truth + np.random.default_rng(0).normal(0, 0.1, 201)
    for source in reads, np.c_[reads[:101], reads[100:]]:
        device = Device.fit(source, unit="uS")
        assert (device.pulses_up, device.pulses_down) == (100, 100)
        assert device.write_noise < 0.003
        assert np.abs(emulated_cycle(device)[101:] - truth[101:]).max() < 0.03 * 38
        assert device.residual_max < 0.03


def test_a_gap_between_the_branches_is_a_jump(measure):
    g = measure()
    device = Device.fit({"LTP (uS)": g[:65], "LTD (uS)": 2 + 0.7 * (g[64:] - 2)})
    assert "taken as a jump" in " ".join(device.notes)
    assert emulated_cycle(device)[65] == pytest.approx(2 + 0.7 * (g[65] - 2), abs=0.8)


def test_a_delta_g_table(tmp_path):
    bins, cdf = np.linspace(1e-4, 3e-4, 11), np.linspace(0, 1, 21)
    for name, step in ("a.txt", 2e-6), ("b.txt", -4e-6):
        rows = [bins, cdf, [], *(np.full(11, step + 1e-6 * (2 * c - 1)) for c in cdf)]
        (tmp_path / name).write_text("\n".join(["Title", *(",".join(map(str, r)) for r in rows)]))
    device = Device.fit(tmp_path / "b.txt", tmp_path / "a.txt")
    assert (device.g_min, device.g_max) == pytest.approx((1e-4, 3e-4))
    assert (device.pulses_up, device.pulses_down) == (100, 50)
    assert device.write_noise == pytest.approx(1e-6 / 3**0.5 / 2e-4, rel=0.01)
    (tmp_path / "a.txt").write_text((tmp_path / "a.txt").read_text()[:-60])
    with pytest.raises(SynloomError, match="line 25: a row of this ΔG table needs 11"):
        Device.fit(tmp_path / "a.txt")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_loop(table, sign):
    sweep = np.linspace(-3, 4, 36).round(2)
    volts = np.tile(np.r_[sweep[1:], sweep[-2::-1]], 10)
    theta = np.tile(np.repeat([2.3, -0.6], 35), 10)
    g = (0.5 + 44.5 / (1 + np.exp(-3 * (volts - theta)))) * np.random.default_rng(0).normal(
        1, 0.1, 700
    )
    device = Device.fit(table("Gate voltage (V),G (uS)", sign * volts, g))
    assert (device.kind, device.scans, device.cv) == ("loop", 10, pytest.approx(0.1, rel=0.1))
    assert (device.threshold_rising, device.threshold_falling) == pytest.approx(
        (2.3, -0.6), abs=0.1
    )


def test_two_states(table):
    random = np.random.default_rng(0)
    on, off = random.lognormal(0, 0.1, 100) * 5, random.lognormal(0, 0.2, 100) * 100
    mixed, stuck = np.c_[on, off].ravel(), np.r_[on[:50], off[:10], on[60:]]
    for columns, failed in (
        (("LRS (kΩ),HRS (kΩ)", stuck, off), 0.05),
        (("Cycle,R_on (kohm),R_off (kohm)", range(100), on, off), 0),
        (("R (kΩ)", mixed), 0),
        (("State,R (kΩ)", ["set", "reset"] * 100, np.c_[stuck, off].ravel()), 0.05),
    ):
        device = Device.fit(table(*columns))
        assert (device.kind, device.failed_writes) == ("two-state", failed)
        assert (device.g_max, device.on_off) == pytest.approx((2e-4, 20), rel=0.08)


def test_parameters():
    device = Device.from_parameters(97, neurosim="2.4,-4.88", on_off=12.5, write_noise="3.5%")
    assert np.allclose(device.model.steps, Device.load("ag-a-si").model.steps)
    assert (device.neurosim_up, device.neurosim_down) == pytest.approx((2.4, -4.88), abs=1e-3)
    assert Device.from_parameters(100, nonlinearity=1.4, on_off=3).effective_states >= 99
    assert Device.from_parameters(64, nonlinearity=(2, -2)).asymmetry < 0.02
    assert Device.from_parameters(64, g_max=4e-5, on_off=20).g_min == pytest.approx(2e-6)
    assert Device.from_parameters(kind="two-state", on_off=8, stuck=0.1).model.stuck_on == 0.05


def test_a_reset_by_one_pulse(measure):
    for seed in range(4):
        reads = np.concatenate([measure((50, 1), seed=4 * seed + n)[:51] for n in range(4)])
        device = Device.fit(reads)
        assert (device.pulses_up, device.pulses_down) == (50, 1) and device.residual_max < 0.03


def test_a_missed_turn_is_a_question(measure):
    g = measure()
    weak = np.r_[g[:65], g[64] - 0.12 * (g[64] - g[65:])]
    with pytest.raises(SynloomError, match="for a missed turn give --pulses"):
        Device.fit(weak)
    assert Device.fit(weak, pulses=64).pulses_down == 64


def test_odd_tables_are_fitted_or_refused(tmp_path):
    random = np.random.default_rng(1)
    names = ["", "Pulse", "G (uS)", "Voltage (V)", "I (A)", "Cycle", "Mode", "LRS", "HRS", "up"]
    options = [{}, {}, {"kind": "loop"}, {"kind": "two-state"}, {"pulses": 2}, {"transpose": True}]
    fitted = 0
    for _ in range(250):
        n = np.arange(random.choice([1, 2, 3, 5, 9, 25]))
        holes = np.where(random.random(len(n)) < 0.3, np.nan, 1.5 * n)
        shapes = [n, n % 3, random.normal(size=len(n)), abs(n - n.mean()) + 1, holes, 99 ** (n % 2)]
        columns = {str(name): random.choice(shapes) for name in random.choice(names, 2)}
        try:
            device = Device.fit(columns, **random.choice(options))
        except SynloomError:
            continue
        device.save(tmp_path / "d.toml")
        assert Device.load(tmp_path / "d.toml").figures == device.figures
        fitted += 1
    assert fitted > 10
