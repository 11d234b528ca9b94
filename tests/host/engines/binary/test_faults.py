"""Device faults and write counts, under both rules."""

import json

import numpy as np
import pytest

import synloom
from synloom.host.devices.files import save_device
from synloom.host.engines.binary.wear import write_counts
from synloom.sim_models.binary.device import TwoStateDevice

both_rules = pytest.mark.parametrize("preset", ["digits-binary", "digits-windowed"])


def run(preset, **device):
    return synloom.run(preset, epochs=1, overrides={f"device.{k}": v for k, v in device.items()})


def cells(result):
    regions = result.state.regions
    return np.concatenate([regions[name].ravel() for name in regions if name != "cursors"])


@both_rules
def test_the_fault_logic_changes_nothing_for_an_ideal_device(preset):
    plain, ready = run(preset), run(preset, fault_logic=True)
    assert np.array_equal(plain.outputs["scores"], ready.outputs["scores"])
    assert np.array_equal(cells(plain), cells(ready))
    assert ready.state.counters.items() > (plain.state.counters | {"writes_lost": 0}).items()


@both_rules
def test_stuck_cells_come_in_their_shares_and_never_move(preset):
    blank = {"training.initial": "zero"} if preset == "digits-binary" else {}

    def state(**device):
        keys = blank | {f"device.{key}": value for key, value in device.items()}
        return synloom.run(preset, epochs=1, overrides=keys)

    on = cells(state(stuck_on=0.1, failed_writes=1)) == 1
    off = (cells(state(stuck_on=0.3, failed_writes=1)) == 1) & ~on
    assert (on.mean(), off.mean()) == pytest.approx((0.1, 0.2), abs=0.01)
    trained = state(stuck_on=0.1, stuck_off=0.2)
    assert cells(trained)[on].all() and not cells(trained)[off].any()
    assert cells(trained)[~on & ~off].any()
    assert trained.state.counters["writes_lost"] / trained["cell_writes"] == pytest.approx(
        0.3, abs=0.03
    )


@both_rules
def test_writes_fail_in_their_share(preset):
    result = run(preset, failed_writes=0.25)
    share = result.state.counters["writes_lost"] / result["cell_writes"]
    assert share == pytest.approx(0.25, abs=0.015)


def test_a_finite_ratio_gives_the_sums_of_real_conductances():
    x = np.random.default_rng(0).integers(0, 2, (30, 40)) * 255
    y = np.arange(30) % 3
    device = TwoStateDevice(g_on=8e-6, g_off=2e-6, read_noise_floor_share=0)
    keys = {"network.buckets": [1]}
    result = synloom.run("zvn", (x, y, x, y), overrides=keys, device=device)
    g = np.where(result.state.regions["cells1"], device.g_on, device.g_off)
    current = x / 255 @ (g[0] - g[1]) / device.g_on
    assert result.outputs["scores"] == pytest.approx(current, abs=0.5001)


def test_a_ratio_near_one_blurs_the_templates():
    ideal, fair, poor = (run("digits-windowed", on_off=r).accuracy for r in (None, 10, 1.05))
    assert fair > ideal - 0.05 > poor + 0.1


@both_rules
def test_each_cells_count_adds_up_to_the_total(preset):
    counts, result = write_counts(preset, epochs=1), run(preset)
    assert sum(writes.sum() for writes in counts.values()) == result["cell_writes"] > 0
    assert max(writes.max() for writes in counts.values()) == result["most_writes_to_a_cell"]
    assert all(writes.shape == result.state.regions[name].shape for name, writes in counts.items())


def test_a_device_file_gives_the_run_of_its_values(cli, tmp_path):
    save_device(TwoStateDevice(on_off=4.0, stuck_off=0.1), tmp_path / "mine.toml")
    printed = cli(
        "run", "digits-windowed", "--epochs", 1, "--device", tmp_path / "mine.toml", "--json"
    )
    assert (
        json.loads(printed.stdout)["digest"]
        == run("digits-windowed", on_off=4, stuck_off=0.1).digest
    )


def test_a_measured_read_noise_reaches_the_run():
    device = synloom.Device.fit(kind="two-state", on_off=5, read_noise=0.3)
    result = synloom.run("digits-windowed", epochs=1, device=device)
    assert result.digest == run("digits-windowed", on_off=5, read_noise_share=0.3).digest
    assert result.accuracy < run("digits-windowed", on_off=5).accuracy
