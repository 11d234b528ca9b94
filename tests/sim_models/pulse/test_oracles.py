"""The golden models against the equations, in floating point."""

import numpy as np
import pytest

from synloom.host.api import load_job
from synloom.host.runs.session import Session
from synloom.host.runs.targets import open_target
from synloom.sim_models.pulse.device import PulseDevice
from synloom.sim_models.pulse.formats import TOP


def started(overrides, inputs=6, device=None):
    x = np.random.default_rng(0).integers(0, 256, (30, inputs)).astype(np.uint8)
    y = np.arange(30) % 3
    job = load_job("digits-pulse", (x, y, x, y), overrides, device=device)
    session = Session(open_target(job, "golden"))
    job.start(session)
    return job, session, x


def weights(job, session):
    pairs = job.shape.split(session.read("conductances").astype(float))
    return [(g[..., 0] - g[..., 1]) / 8192 for g in pairs]


def forward(w, gains, x):
    """Each layer's inputs with the bias, and the scores."""
    inputs = []
    for layer, gain in zip(w, gains, strict=True):
        inputs.append(np.append(x, 255 / 256))
        y = gain * inputs[-1] @ layer
        x = np.floor(y * 256).clip(0, 255) / 256
    return inputs, y


@pytest.mark.parametrize("inputs", [6, 3000])
def test_scores_are_the_float_networks(inputs):
    gains = [1 / 8, 1, 2]
    job, session, x = started({"network.hidden": [9, 5], "network.gains": gains}, inputs)
    expected = [forward(weights(job, session), gains, row / 256)[1] for row in x]
    assert job.classify(session, x)["scores"] / 4096 == pytest.approx(np.array(expected), abs=3e-4)


def test_the_largest_sum_saturates_and_does_not_wrap():
    job, session, _ = started({"network.hidden": []}, 3000)
    session.write("conductances", np.tile([TOP, 0], (job.shape.pairs, 1)))
    assert (job.classify(session, np.full((1, 3000), 255))["scores"] == 32767).all()


@pytest.mark.parametrize("rule", ["plain", "gated"])
def test_mean_update_is_the_gradient(rule):
    gains, step, label, repeats = [1, 1], 1 / 1000, 1, 600
    keys = {"rule": rule, "scheme": "push-pull", "margin": 0.6 if rule == "plain" else 5}
    overrides = {f"training.{key}": value for key, value in (keys | {"revive": False}).items()}
    overrides |= {
        "network.hidden": [8],
        "network.gains": gains,
        "network.initial_shares": [0.5] * 2,
    }
    job, session, x = started(overrides, device=PulseDevice.from_parameters(1000))
    job.begin_training(session, 0)
    session.configure(last_slot=3, line_rate=[4096] * 2, column_rate=[2048] * 2)
    start, w, total = session.read("conductances"), weights(job, session), [0, 0]
    for _ in range(repeats):
        session.train({"label": np.array([label]), "inputs": x[:1]}, None)
        total = [t + a - b for t, a, b in zip(total, weights(job, session), w, strict=True)]
        session.write("conductances", start)

    inputs, y = forward(w, gains, x[0] / 256)
    target = np.where(np.arange(3) == label, 1, -1)
    error = target * (0.6 - target * y).clip(0, 1)
    if rule == "gated":
        error = target * np.isin(np.arange(3), [label, np.argmax(y - 99 * target)])
    errors = [(w[1] @ error * (inputs[1] > 0))[:-1], error]
    for moved, line, column in zip(total, inputs, errors, strict=True):
        # Four slots at half rate, and two devices a pair.
        expected = np.outer(line, column)
        error_bar = np.sqrt(np.abs(expected) / (2 * repeats)) + 0.001
        assert (np.abs(moved / repeats / (4 * step) - expected) < 4 * error_bar).all()
        assert (np.abs(expected) > 10 * error_bar).any()


def test_the_gate_stays_shut_past_the_margin():
    job, session, x = started({"training.margin": 0.001})
    results = job.classify(session, x)
    lead = np.diff(np.sort(results["scores"])[:, -2:]).ravel()
    job.begin_training(session, 0)
    session.train({"label": results["label"][lead > 9], "inputs": x[lead > 9]}, None)
    assert (lead > 9).sum() > 20 and session.read_counters()["pulses"] == 0


def test_refresh_keeps_the_weight_and_frees_the_range():
    overrides = {"network.hidden": [], "training.rule": "sign", "training.scheme": "refresh"}
    job, session, x = started(overrides | {"network.gains": [1 / 64]})
    session.write("conductances", np.tile([7500, 5000], (job.shape.pairs, 1)))
    job.begin_training(session, 0)
    session.train({"label": np.array([0]), "inputs": x[:1] | 1}, None)
    codes = job.shape.split(session.read("conductances").astype(int))[0]
    assert np.abs(codes[:, 0] - [2532, 0]).max() <= 17
    assert np.abs(codes[:, 1:] - [7500, 5032]).max() <= 1


def test_fixed_read_noise_and_adc_act_on_the_column():
    keys = {"network.hidden": [], "network.gains": [1], "device.read_noise_share": 0.05}
    job, session, x = started(keys | {"readout.noise": "fixed"})
    scores = job.classify(session, x.repeat(300, axis=0))["scores"] / 4096
    power = np.square(x / 256).sum(axis=1).mean() + 1
    assert scores.std() == pytest.approx(0.05 * np.sqrt(2 * power), rel=0.02)
    assert abs(scores.mean()) < 0.003

    keys = {"network.hidden": [], "network.gains": [2], "network.initial_shares": [1]}
    job, session, x = started(keys | {"readout.adc_bits": 4, "readout.adc_range": 1})
    exact = np.array([forward(weights(job, session), [2], row / 256)[1] for row in x])
    expected = np.floor(exact * 8 + 0.5).clip(-8, 7) / 8
    assert np.abs(exact).max() > 1 and (job.classify(session, x)["scores"] / 4096 == expected).all()
