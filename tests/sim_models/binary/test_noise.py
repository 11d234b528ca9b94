"""Spread and read noise against floating-point arrays that draw for each cell."""

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job
from synloom.host.runs.runner import begin
from synloom.host.runs.targets import open_target
from synloom.sim_models.binary import windowed
from synloom.sim_models.binary.device import TwoStateDevice
from synloom.sim_models.binary.noise import Noise

SPREAD = {"on_spread_share": 0.3, "off_spread_share": 0.5, "read_noise_floor_share": 0}
READ = {"read_noise_share": 0.3, "read_noise_floor_share": 0.4}
each_kind = pytest.mark.parametrize("shares", [SPREAD, READ, SPREAD | READ])
random = np.random.default_rng(0)


def conductances(cells, shares):
    """One draw of every cell, in units of G_on, at an on/off of 2."""
    g = np.where(cells, 1, 0.5)
    spread = np.where(cells, shares.get("on_spread_share", 0), shares.get("off_spread_share", 0))
    read = np.maximum(shares.get("read_noise_share", 0) / 2, shares["read_noise_floor_share"] * g)
    return random.normal(random.normal(g, spread * g), read)


def started(rule, shares, x, **network):
    y = np.arange(len(x)) % 40
    experiment = {"engine": "binary", "rule": rule, "network": network}
    job = load_job(experiment, (x, y, x, y), device=TwoStateDevice(on_off=2, **shares))
    return job, begin(job, open_target(job, "golden"))


def assert_alike(found, oracle, ideal):
    ours, theirs = found - ideal, np.round(oracle) - ideal
    assert ours.std() == pytest.approx(theirs.std(), rel=0.1)
    assert abs(ours.mean()) < 0.15 * theirs.std() and theirs.std() > 1


@each_kind
@pytest.mark.parametrize("on", [0.05, 0.9])
def test_a_row_sum(shares, on):
    x = random.integers(0, 256, (120, 6, 6), np.uint8)
    job, session = started("paper", shares, x, buckets=[1], input_bits=4, scores="raw")
    session.write("cells1", cells := random.random((2, 36, 40)) < on)
    u = job.encode(x.reshape(120, -1))
    found, again = (job.classify(session, u)["scores"] for _ in range(2))
    oracle = [row @ np.subtract(*conductances(cells, shares)) for row in u]
    assert_alike(found, oracle, u @ np.subtract(*cells.astype(int)) / 2)
    assert np.array_equal(found, again) == (shares is SPREAD)


@each_kind
def test_a_distance_and_a_score(shares):
    x = random.integers(0, 256, (120, 16, 16), np.uint8)
    job, session = started("windowed", shares, x, window=8, stride=8, rows=16, banks=16, bucket=4)
    templates, votes = (random.random(session.read(n).shape) < 0.8 for n in job.cells.arrays)
    session.write("votes", votes)
    inputs, shape = job.encode(x.reshape(120, -1)), job.shape
    # With one template a bank, every line fires and every distance is a winner's.
    found = job.classify(session, inputs)["scores"]
    oracle = [(conductances(votes, shares) @ [1, -1]).sum(axis=(0, 2)) for _ in found]
    ideal = (votes @ [0.5, -0.5]).sum(axis=(0, 2))
    if shares is SPREAD:
        assert (found == found[0]).all()
        assert (found - ideal).std() == pytest.approx(np.std(oracle - ideal), rel=0.3)
    else:
        assert (found - ideal).std() == pytest.approx(np.std(oracle - ideal), rel=0.1)

    patches, settings = job.model().patches(inputs), session.settings
    packed, noise = windowed.packed_templates(templates, shape), Noise.of(settings, 0, 0)
    _, found = windowed.fire_noisily(patches, packed, 64, 16, settings["contrast"], noise)
    bits = np.unpackbits(patches.view(np.uint8), axis=-1, bitorder="little")
    differing = (bits[:, :, None] != templates[:, :, 0]).reshape(120, -1, 64)
    oracle = conductances(differing, shares).sum(axis=2) - 32
    assert_alike(found, oracle, differing.sum(axis=2) / 2)


@pytest.mark.parametrize("preset", ["digits-windowed", "digits-binary"])
def test_a_low_ratio_costs_and_a_high_one_does_not(preset):
    ideal, high, low = (
        synloom.run(preset, overrides={"device.on_off": r}) for r in (None, 100, 1.01)
    )
    assert high.accuracy > ideal.accuracy - 0.03 and low.accuracy < 0.3
    assert "read noise of 1% of the conductance" in high["assumptions"]
    assert "no read noise" in ideal["assumptions"]
