"""The tile's physics, against floating-point oracles and on devices whose fate is known."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

import synloom
from synloom.host.api import load_job
from synloom.host.runs.session import Session
from synloom.host.runs.targets import open_target
from synloom.sim_models.pulse import formats as f
from synloom.sim_models.pulse import tile, wires
from synloom.sim_models.pulse.device import PulseDevice
from synloom.sim_models.pulse.library import built_in
from synloom.sim_models.pulse.readout import convert_trimmed, level_of

PERCEPTRON = {"network.hidden": [], "network.gains": [1 / 4], "network.initial_shares": [1]}


def linear(on_off=100, **fields):
    return PulseDevice.from_parameters(64, on_off=on_off, **fields)


def with_depression(share):
    return replace(linear(), steps=linear().steps * np.reshape([1, share], (2, 1, 1)))


def started(device, keys, inputs=40, labels=3):
    random = np.random.default_rng(0)
    x = (random.integers(0, 256, (96, inputs)) * (random.random((96, inputs)) < 0.5)).astype("u1")
    y = np.arange(96) % labels
    job = load_job("digits-pulse", (x, y, x, y), keys, device=device)
    job.start(session := Session(open_target(job, "golden")))
    return job, session, x


def shares(job, session):
    """Each layer's conductances, from 0 at G_min to 1 at G_max."""
    return job.shape.split(session.read("conductances") / f.TOP)


def with_bias(x):
    return np.pad(x, [(0, 0), (0, 1)], constant_values=255) / 256


@pytest.mark.parametrize(
    ("on_off", "measured", "scheme"),
    [(100, 0, "refresh"), (100, 0, "push-pull"), (1.1, 0, "push-pull"), (3, 0.012, "refresh")],
)
@pytest.mark.parametrize("dimmed", [1, 6])
def test_column_noise_is_that_of_a_draw_for_each_device(on_off, measured, scheme, dimmed):
    device = linear(on_off, read_noise_share=measured)
    job, session, x = started(
        device, PERCEPTRON | {"training.scheme": scheme, "network.gains": [1]}
    )
    x = x[:1] // dimmed
    scores = job.classify(session, x.repeat(3000, axis=0))["scores"] / 4096
    g = shares(job, session)[0] + 1 / (on_off - 1)
    sigma = np.maximum(0.01 * g, measured)
    read = g + sigma * np.random.default_rng(1).standard_normal((3000, *g.shape))
    oracle = with_bias(x)[0] @ (read[..., 0] - read[..., 1])
    assert scores.std(axis=0) == pytest.approx(oracle.std(axis=0), rel=0.1)
    assert np.abs(scores.mean(axis=0) - oracle.mean(axis=0)).max() < 0.1 * oracle.std() + 3e-4


def test_backward_and_verifying_reads_are_as_noisy():
    job, session, _ = started(linear(1.5), {"network.hidden": [6], "training.scheme": "refresh"})
    job.begin_training(session, 0)
    layers, s, devices = session.machine.model.loaded(np.zeros(0, np.uint32))
    columns, errors = np.arange(3, dtype=np.uint32), np.array([255, -100, 30])
    variances = np.square(0.01 * f.TOP * (shares(job, session)[1][2] + 2)).sum(axis=1)
    keys = np.random.default_rng(0).integers(1 << 32, size=2000).tolist()
    room, sums = tile.scratch(1), []
    for key in keys:
        tile.read_rows(layers[1], np.uint32([2]), columns, errors, key, s, devices, room)
        sums.append(room.sums[0])
    assert np.std(sums) == pytest.approx(np.sqrt(errors**2 @ variances), rel=0.1)
    found = []
    for key in keys:
        devices.cells[0] = 4096, 4096
        found.append(tile.operate(0, 0, f.POTENTIATE, 0, key, s, devices)[0])
    assert np.std(found) == pytest.approx(0.01 * f.TOP * 2.5 * 2**0.5, rel=0.1)


def test_hopeless_devices_do_not_learn():
    def accuracy(device, **keys):
        return synloom.run("digits-pulse", device=device, overrides=keys, epochs=8).accuracy

    assert accuracy(linear()) > 0.9
    assert accuracy(linear(1.001)) < 0.25
    assert accuracy("ideal", **{"device.on_off": 1.001}) < 0.25
    assert accuracy(with_depression(0)) < 0.7


@pytest.mark.parametrize(
    ("device", "pulses", "erases", "left"),
    [
        (linear(one_pulse_reset=True), 0, 2, 0),
        (linear(), 58 + 38, 0, 1 / 32),
        (with_depression(0), 2 * 128, 0, 5000 / f.TOP),
    ],
)
def test_an_erase_takes_the_devices_own_pulses(device, pulses, erases, left):
    keys = {"training.rule": "sign", "training.scheme": "refresh", "network.gains": [1 / 64]}
    keys = PERCEPTRON | keys | {"network.bias": False, "device.read_noise_floor_share": 0}
    job, session, _ = started(device, keys, inputs=1, labels=2)
    session.write("conductances", np.array([[7500, 5000], [4000, 4000]]))
    job.begin_training(session, 0)
    session.train({"label": np.array([0]), "inputs": np.array([[255]])}, None)
    counters, (plus, minus) = session.read_counters(), session.read("conductances")[0] / f.TOP
    refills = 0 if left > 0.5 else 21
    assert counters["erases"] == erases
    assert counters["pulses"] == pytest.approx(2 + pulses + refills, abs=1)
    assert minus == pytest.approx(left, abs=1 / 64)
    assert plus - minus == pytest.approx(2500 / f.TOP + 1 / 64, abs=1 / 100)


@pytest.mark.parametrize(
    ("device", "scheme"),
    [
        (linear(), f.REFRESH),
        (built_in("pcmo"), f.REFRESH),
        (linear(nonlinearity_up=-1), f.PUSH_PULL),
        (linear(nonlinearity_up=-1, one_pulse_reset=True), f.REFRESH),
        (with_depression(0.1), f.PUSH_PULL),
    ],
)
def test_the_default_scheme_suits_the_device(device, scheme):
    assert load_job("digits-pulse", device=device).tuning.scheme == scheme


def test_a_run_says_that_it_assumes_an_erase():
    def said(device):
        return " ".join(synloom.run("digits-pulse", device=device, epochs=1)["assumptions"])

    assert "no depression was measured" in said(linear(potentiation_only=True))
    assert "one pulse" not in said(linear())


def test_a_reference_never_moves_and_asymmetry_costs_more_there():
    def run(scheme):
        keys = {"training.scheme": scheme}
        return synloom.run("digits-pulse", device="pcmo", overrides=keys, epochs=8)

    single, pair = run("reference"), run("push-pull")
    assert set(single.state.regions["conductances"][:, 1]) == {f.TOP // 2}
    assert single.accuracy < pair.accuracy - 0.1


def pulsed_often(device, action, times):
    """Conductances over G_max − G_min, of 1,000 devices after so many pulses."""
    job, session, _ = started(device, PERCEPTRON | {"training.scheme": "push-pull"}, 499, 2)
    _, s, devices = session.machine.model.loaded(np.zeros(0, np.uint32))
    devices.cells[:] = job.cells.initial(np.full((1000, 2), 0.5), job.shape.addresses())
    for key in np.random.default_rng(0).integers(1 << 32, size=times).tolist():
        for place, address in enumerate(job.shape.addresses()[:, 0].tolist()):
            tile.operate(place, address, action, 0, key, s, devices)
    return job.cells.conductance(devices.cells[:, 0])


def test_each_device_has_its_own_ends():
    device = linear(3, g_min_variation_share=0.1, g_max_variation_share=0.05)
    for action, end, spread in (f.DEPRESS, 0.5, 0.1), (f.POTENTIATE, 1.5, 0.05):
        g = pulsed_often(device, action, 50)
        assert (g.mean(), g.std()) == pytest.approx((end, end * spread), rel=0.07)


@pytest.mark.parametrize("times", [1, 16])
def test_only_one_kind_of_write_noise_adds_up(times):
    passing = pulsed_often(linear(apparent_write_noise_share=0.01), f.POTENTIATE, times)
    lasting = pulsed_often(linear(write_noise_share=0.01), f.POTENTIATE, times)
    assert passing.std() == pytest.approx(0.01, rel=0.1)
    assert lasting.std() == pytest.approx(0.01 * times**0.5, rel=0.1)
    assert passing.mean() == pytest.approx(1 / 99 + 0.5 + times / 64, abs=0.003)


def test_each_tile_has_an_adc_whose_range_fits_it():
    keys = PERCEPTRON | {"readout.adc_bits": 6, "device.read_noise_floor_share": 0}
    errors = {}
    for name, more in {
        "one": {},
        "five": {"array.rows": 9},
        "wide": {"readout.adc_range": 8},
    }.items():
        job, session, x = started(linear(), keys | more)
        g = shares(job, session)[0]
        exact = with_bias(x) @ (g[..., 0] - g[..., 1]) / 4
        scores = job.classify(session, x)["scores"] / 4096
        errors[name] = np.sqrt(np.mean(np.square(scores - exact)))
        assert (len(np.unique(scores)) <= 64) == (name != "five")
    assert max(errors["one"], errors["five"]) < errors["wide"] / 1.8  # ± 4 against ± 8


@pytest.mark.parametrize(("ohms", "rows"), [(2, 256), (5, 64), (20, 32)])
def test_wires_are_close_in_training_and_exact_in_the_last_test(ohms, rows):
    keys = {"array.wire_ohms": ohms, "array.rows": rows, "device.read_noise_floor_share": 0}
    job, session, x = started(linear(10, g_max=2e-5), PERCEPTRON | keys, 127, 64)
    codes, unit = session.read("conductances"), 1.8e-5 * ohms
    g = np.roll(shares(job, session)[0] + 1 / 9, 1, axis=0) * unit
    parts = [
        wires.effective(t[..., 0]) - wires.effective(t[..., 1])
        for t in np.split(g, range(rows, 128, rows))
    ]
    exact = np.roll(with_bias(x), 1, axis=1) @ np.vstack(parts) / unit / 4

    def error():
        scores = job.classify(session, x)["scores"] / 4096
        return np.sqrt(np.mean(np.square(scores - exact))) / np.abs(exact).max()

    assert 0.06 < job.periphery.wire_loss(codes) < 0.2
    assert error() < 0.02
    for name, values in job.periphery.exact(codes, job.periphery.regions(codes, x)).items():
        session.write(name, values)
    assert error() < 0.001


def test_compensation_undoes_an_even_drift():
    def run(**keys):
        keys |= {"device.drift_share": 0.9}
        return synloom.run("digits-pulse", overrides=keys, epochs=6)

    left, compensated = run(), run(**{"readout.compensate_drift": True})
    assert [row["loss"] for row in left["after"]] == pytest.approx([0.18, 0.36, 0.54, 0.72, 0.9])
    assert left.accuracy < left["accuracy_before_drift"] - 0.03
    assert compensated.accuracy == pytest.approx(compensated["accuracy_before_drift"], abs=0.01)


def test_energy_and_time_by_hand():
    x, y = np.tile(np.array([[255, 0], [0, 255]], np.uint8), (8, 1)), np.arange(16) % 2
    device = replace(built_in("ideal"), g_min=1e-6, g_max=3e-6, pulse_energy_joules=1e-12)
    keys = {"network.hidden": [], "training.scheme": "push-pull", "readout.adc_bits": 5}
    device = replace(device, pulse_seconds=1e-6)
    run = synloom.run("digits-pulse", (x, y, x, y), overrides=keys, device=device, epochs=1)
    # A sample drives one line and the bias, each over two pairs that sum to G_min + G_max.
    read, conversions = 4 * 4e-6 * (0.2 * 255 / 256) ** 2 * 100e-9, 2 * 30e-15 * 32
    pulses = run["counters"]["pulses"]
    parts = {"reads": 32 * read, "conversions": 32 * conversions, "writes": pulses * 1e-12}
    assert run["energy"] == pytest.approx(parts | {"per_inference": read + conversions}, 0.01, 0)
    assert run["energy_joules"] == pytest.approx(sum(parts.values()), 0.01, 0)
    assert run["array_seconds"]["per_inference"] == pytest.approx(120e-9)
    assert run["array_seconds"]["writes"] == pytest.approx(pulses * 1e-6)
    assert pulses / 12 <= run["most_pulses_on_a_device"] <= pulses / 4
    assert synloom.run("digits-pulse", epochs=1)["energy_joules"] is None


def test_a_run_names_its_wait_and_wires_that_take_too_much():
    keys = {"device.wait_seconds": 100, "device.drift_exponent": 0.5, "array.wire_ohms": 500}
    said = synloom.run("digits-pulse", device="epiram", overrides=keys, epochs=1)["assumptions"]
    assert said[-2].startswith("a test 100 s after training, with a drift of 90%")
    assert said[-1].startswith("only a rough form of the wires")


@pytest.mark.parametrize("bits", [2, 4, 8, 12])
def test_a_hidden_unit_can_saturate_through_its_adc(bits):
    job = load_job("digits-pulse", overrides={"readout.adc_bits": bits})
    trims = job.periphery.regions(np.zeros((job.shape.pairs, 2), int), job.probes())["trims"]
    converter = job.settings["adc_mask"], job.settings["adc_limit"]
    assert level_of(convert_trimmed(1 << 20, 0, *trims[0, 0, 0], *converter)) == f.FULL


@pytest.mark.parametrize("rule", ["gated", "plain"])
def test_eight_bits_of_adc_cost_convolutions_little_from_the_first_epoch(rule):
    keys = {"network.convolutions": [8], "network.kernel": 3, "network.hidden": []}
    x, y = load_digits(return_X_y=True)
    x = x.reshape(-1, 8, 8) / 16
    data = np.tile(x[::2], (6, 1, 1)), np.tile(y[::2], 6), x[1::2], y[1::2]
    without, through = (
        synloom.run(
            "digits-pulse",
            data,
            overrides=keys | {"training.rule": rule, "readout.adc_bits": bits},
            epochs=1,
        ).figures["accuracy"]
        for bits in (None, 8)
    )
    assert through > without - 0.03
