"""The colour and spike-timing experiments."""

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job


def test_colour_pictures_follow_the_recipe():
    data = load_job("colour-optic", "digits", {"colour.mix_share": 0.5}).data
    train, test = data.train_x.reshape(600, 3, -1) > 0, data.test_x.reshape(180, 3, -1) > 0
    assert np.bincount(data.train_y).tolist() == [100] * 6
    assert (train.any(axis=2) == np.eye(3)[data.train_y // 2]).all()
    assert np.bincount(data.test_y).tolist() == [60, 0, 60, 0, 60]
    assert test.sum(axis=1).max() == 1 and test.any(axis=2).sum(axis=1).max() == 2

    def distractors(share):
        planes = load_job("colour-optic", "digits", {"colour.mix_share": share}).data.test_x
        return np.sum((planes.reshape(180, 3, -1) > 0) * (1 - np.eye(3)[data.test_y // 2, :, None]))

    assert distractors(0) == 0 and distractors(0.25) / distractors(1) == pytest.approx(
        0.25, abs=0.04
    )


def test_each_plane_reaches_only_its_own_outputs():
    run = synloom.run("colour-optic", "digits", epochs=2, overrides={"device.stuck_share": 0.1})
    used = run.state.regions["conductances"].reshape(3, 64, 3, 4).any(axis=(1, 3))
    assert (used == np.eye(3)).all()


def test_colour_needs_its_digits(refusal):
    assert "1 and 4" in refusal("run", "colour-optic", "--data", "iris")


@pytest.mark.data
def test_light_separates_the_colours(data_folder):
    optic, plain = (synloom.run(f"colour-{name}").accuracy for name in ("optic", "plain"))
    assert optic > 0.9 and plain < 0.4


def test_the_window_is_the_exponential_asked_for():
    outputs = synloom.run("stdp", device="ideal", overrides={"training.duration_ms": 1}).outputs
    ms = outputs["interval_ms"]
    expected = np.where(ms >= 0, 0.05, -0.09) * np.exp(-abs(ms) / 25) * (abs(ms) <= 75)
    assert outputs["change"] == pytest.approx(expected, abs=0.6 / 256)


@pytest.mark.parametrize("device", ["optic-0.3v", "ideal", "pcmo"])
def test_inputs_that_fire_first_grow_strongest(device):
    outputs = synloom.run("stdp", device=device).outputs
    shares, correlated = outputs["conductances"], outputs["correlated"]
    assert shares[correlated].mean() > shares[~correlated].mean() + 0.2


def test_stdp_matches_in_rtl():
    overrides = {"training.duration_ms": 1500, "device.variation_share": 0.2}
    assert synloom.check("stdp", overrides=overrides, device="epiram").match
