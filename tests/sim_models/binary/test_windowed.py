"""The windowed rule's golden model against a plain reading of the rule."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synloom.driver.machine import GoldenMachine
from synloom.host.runs.session import Session
from synloom.rtl.binary.windowed import WindowedBuild, WindowedDesign
from synloom.sim_models.binary.shape import WindowedShape
from synloom.sim_models.binary.windowed import WindowedModel
from synloom.sim_models.randomness import draw


@st.composite
def shapes(draw):
    def upto(most):
        return draw(st.integers(1, most))

    tall, wide, down, across = upto(4), draw(st.sampled_from([1, 5, 23, 64])), upto(3), upto(40)
    banks = upto(3)
    height, width = tall + down * (upto(3) - 1), wide + across * (upto(3) - 1)
    return WindowedShape(
        height, width, tall, wide, down, across, banks * upto(4), banks, 1 + upto(3), upto(5)
    )


def oracle(shape, grids, labels, novelty, margin, gamma, key):
    views = np.lib.stride_tricks.sliding_window_view(
        grids[..., : shape.width], (shape.window_height, shape.window_width), (1, 2)
    )
    patches = views[:, :: shape.step_down, :: shape.step_across].reshape(
        len(grids), -1, shape.patch_bits
    )
    rows, used = np.zeros((shape.windows, shape.banks, shape.slots, shape.patch_bits)), {}
    for sample in patches:
        for window, patch in enumerate(sample):
            n = used.get(window, 0)
            if n < shape.rows and np.abs(rows[window] - patch).sum(axis=-1).min() >= novelty:
                rows[window, n % shape.banks, n // shape.banks], used[window] = patch, n + 1
    g, scores = np.zeros((shape.lines, shape.labels, shape.bucket, 2)), []
    for step, (sample, label) in enumerate(zip(patches, labels, strict=True)):
        nearest = np.abs(rows - sample[:, None, None]).sum(axis=-1).argmin(axis=-1)
        active = np.flatnonzero(np.eye(shape.slots)[nearest])
        scores.append(score := (g[active, ..., 0] - g[active, ..., 1]).sum(axis=(0, 2)))
        rival = np.where(np.arange(shape.labels) == label, -np.inf, score).argmax()
        for line in active if score[label] - score[rival] < margin else ():
            chance = draw(draw(key, step), int(line))
            if chance / 2**32 < gamma:
                row, minus = divmod(int(chance % 4096 / 4096 * 2 * shape.bucket), 2)
                g[line, label, row, minus], g[line, rival, row, minus] = 1 - minus, minus
    return rows, g, scores


@given(
    shapes(), st.integers(0, 3), st.integers(0, 6), st.sampled_from([0.25, 1]), st.integers(0, 99)
)
def test_the_model_follows_the_rule(shape, novelty, margin, gamma, seed):
    random = np.random.default_rng(seed)
    density = np.array([0, 1, 0.05, 0.5] * 4)[:, None, None]
    grids = (random.random((16, shape.height, shape.padded_width)) < density).astype(np.uint8)
    labels = random.integers(shape.labels, size=16)
    layout = WindowedDesign(shape, WindowedBuild(1, 1)).layout
    session = Session(GoldenMachine(WindowedModel(shape), layout))
    samples = {"label": labels, "inputs": grids.reshape(16, -1)}
    session.configure(recruit=1, novelty=novelty, margin=margin, write_key=seed)
    assert len(session.process(samples)["label"]) == 0
    session.configure(recruit=0, train=1, rate=int(gamma * 2**16))
    found = session.process(samples)
    rows, g, scores = oracle(shape, grids, labels, novelty, margin, gamma, seed)
    assert np.array_equal(session.read("templates"), rows)
    assert np.array_equal(session.read("votes"), g)
    assert found["scores"] == pytest.approx(np.array(scores))
    assert np.array_equal(found["label"], np.argmax(scores, axis=1))
