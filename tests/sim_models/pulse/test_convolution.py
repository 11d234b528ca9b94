"""The golden convolutions against floating point, and the accumulators against their sums."""

import numpy as np
import pytest
from scipy.signal import correlate

from synloom.host.api import load_job
from synloom.host.runs.runner import begin
from synloom.host.runs.targets import open_target
from synloom.sim_models.pulse import formats as f

KEYS = {"network.convolutions": [3, 4], "network.kernel": [3, 2], "network.pool": [2, 1]}
KEYS |= {"network.gains": [1, 1, 1], "network.initial_shares": [0.4, 0.4, 0.4], "seed": 2}


def started(keys):
    job = load_job("digits-pulse", None, {"network.hidden": []} | keys)
    return job, begin(job, open_target(job, "golden"))


def weights_of(job, session):
    pairs = job.pairs(session.read("conductances")).astype(float)
    return [layer[..., 0] - layer[..., 1] for layer in job.shape.split(pairs)]


def scores_of(job, weights, picture, rounded=np.asarray):
    """By SciPy's correlation."""
    x = picture.reshape(8, 8, 1).astype(float)
    for c, w, shift in zip(job.shape.convolutions, weights, job.tuning.shifts, strict=False):
        kernels = w[:-1].T.reshape(c.channels, c.kernel, c.kernel, c.depth)
        z = (
            np.concatenate([correlate(x, k, "valid", "direct") for k in kernels], axis=2)
            + f.FULL * w[-1]
        )
        down, across, _ = c.pooled
        z = z[: down * c.pool, : across * c.pool].reshape(down, c.pool, across, c.pool, -1)
        x = rounded(z.max(axis=(1, 3)) / 2 ** (shift + 4)).clip(0, f.FULL)
    return rounded(np.append(x, f.FULL) @ weights[-1] / 2 ** job.tuning.shifts[-1])


def test_the_forward_pass_is_a_correlation_and_a_max_pool():
    job, session = started(KEYS)
    pictures, weights = job.test_inputs[:20], weights_of(job, session)
    expected = np.array([scores_of(job, weights, picture, np.floor) for picture in pictures])
    scores = job.classify(session, pictures)["scores"]
    assert np.array_equal(scores, expected) and scores.std(axis=0).min() > 10
    features = job.periphery.levels(session.read("conductances"), pictures)[-1]
    assert np.array_equal(scores, features @ weights[-1] // 2 ** job.tuning.shifts[-1])


def test_each_kernel_moves_along_the_gradient():
    keys = {"training.scheme": "push-pull"}
    job, session = started(KEYS | keys | {"training.margin": 7.9, "training.learning_rate": 0.2})
    codes, before = session.read("conductances"), weights_of(job, session)
    picture, label = job.data.train_x[0], job.data.train_y[0]
    scores = scores_of(job, before, picture)
    rival = np.where(np.arange(10) == label, -np.inf, scores).argmax()
    job.begin_training(session, 0)
    moved = [0, 0]
    for _ in range(1500):
        session.write("conductances", codes)
        session.train({"label": [label], "inputs": picture[None]}, None)
        moved = [
            m + w - b for m, w, b in zip(moved, weights_of(job, session), before, strict=False)
        ]
    for k, change in enumerate(moved):
        gradient = np.zeros(change.shape)
        for place in np.ndindex(change.shape):
            nudged = [w.copy() for w in before]
            nudged[k][place] += 1
            gain = scores_of(job, nudged, picture) - scores
            gradient[place] = gain[label] - gain[rival]
        assert np.corrcoef(gradient.ravel(), change.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("substeps", [1, 5])
def test_mixed_precision_loses_no_coincidence(substeps):
    """Under the sign rule one sample meets each driven line with each erring column once."""
    keys = {"training.algorithm": "mixed-precision", "training.substeps": substeps}
    keys["training.scheme"] = "reference"
    job, session = started(keys | {"training.rule": "sign", "training.margin": 7.9})
    picture, label = job.data.train_x[0], job.data.train_y[0]
    job.begin_training(session, 0)
    session.train({"label": [label] * 13, "inputs": [picture] * 13}, None)
    signs = np.outer(np.append(picture > 0, 1), np.where(np.arange(10) == label, 1, -1))
    assert np.array_equal(session.read("accumulators"), signs.ravel() * (13 % substeps))
    assert session.read_counters()["pulses"] == np.abs(signs).sum() * (13 // substeps)
