"""Whole engines against the golden model."""

import numpy as np
import pytest

import synloom
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.rtl.binary import cells, templates, votes

FAULTY = {"device.source": "two-state-faulty", "device.stuck": 0.3, "device.on_off": 2.5}
NOISY = FAULTY | {f"device.{k}_share": 0.2 for k in ("on_spread", "off_spread", "read_noise")}
FAULTY |= {"device.read_noise_floor_share": 0}


def extremes(*shape, labels=3, count=24):
    """Random samples, with blank ones, full ones and twins of different labels."""
    x = np.random.default_rng(0).integers(0, 256, (count, *shape), np.uint8)
    x[:2], x[2:4], x[5] = 0, 255, x[4]
    y = np.arange(count) % labels
    return x, y, x[: count // 2], y[: count // 2]


def windowed(**network):
    training = {"epochs": 2, "gamma": 1, "cooling": 3}
    return {"engine": "binary", "network": network, "training": training, "inputs": {"levels": 2}}


def paper(**network):
    training = {"epochs": 2, "gamma": 0.9}
    return {"engine": "binary", "rule": "paper", "network": network, "training": training}


ODD = windowed(window=3, stride=2, rows=10, banks=2, bucket=3), extremes(6, 5)
CHAIN = paper(buckets=[3, 2], input_bits=2, hidden_bits=3), extremes(7)
CASES = {
    "one input, one row": (windowed(rows=1, banks=1, bucket=1), extremes(1, labels=2), {}),
    "lanes that do not divide": (*ODD, {"build.lanes": 2, "build.label_lanes": 2}),
    "faults in SPRAM": (*ODD, FAULTY | {"build.spram": True, "build.label_lanes": 1}),
    "noise": (*ODD, NOISY | {"build.lanes": 2, "build.label_lanes": 2}),
    "patches over 64 bits, a short queue": (
        windowed(window=6, stride=6, rows=13, banks=1, bucket=2),
        extremes(6, 34),
        {"build.lanes": 1, "training.margin": 10**9},
    ),
    "paper: one input, G+ alone": (
        paper(buckets=[1], negative_array=False, scores="raw"),
        extremes(1, labels=2),
        FAULTY,
    ),
    "paper: a chain with faults": (*CHAIN, FAULTY | {"build.lanes": 4}),
    "paper: noise": (*CHAIN, NOISY | {"build.lanes": 4}),
}


@pytest.mark.parametrize("case", CASES)
def test_extreme_shapes_match_on_rtl(case):
    experiment, data, overrides = CASES[case]
    verdict = synloom.check(experiment, data, overrides=overrides)
    assert verdict.match, verdict.difference
    counters = verdict.result.state.counters
    assert counters["lines_written"] and counters.get("writes_lost", 1)


@pytest.mark.parametrize("case", ["faults in SPRAM", "noise", "paper: noise"])
def test_engines_match_on_cocotb(case):
    experiment, data, overrides = CASES[case]
    verdict = synloom.check(experiment, data, on="cocotb", overrides=overrides, limit=7, epochs=1)
    assert verdict.match, verdict.difference


@pytest.mark.parametrize(
    ("case", "build"),
    [
        ("faults in SPRAM", {"build.lanes": 4, "build.label_lanes": 3, "build.spram": False}),
        ("paper: a chain with faults", {"build.lanes": 1, "build.compare_lanes": 2}),
    ],
)
def test_lanes_change_the_cycles_and_no_digest(case, build):
    experiment, data, overrides = CASES[case]
    one, other = (
        synloom.run(experiment, data, on="rtl", overrides=overrides | b) for b in ({}, build)
    )
    assert one.digest == other.digest
    assert one["test_cycles"] != other["test_cycles"]


def swap_select_vector(monkeypatch):
    elaborate = cells.CellArray.elaborate

    def swapped(self, platform):
        self.potentiate, self.depress = self.depress, self.potentiate
        return elaborate(self, platform)

    monkeypatch.setattr(cells.CellArray, "elaborate", swapped)
    return {"experiment": "zvn", "epochs": 2}


def drop_a_template_bit(monkeypatch):
    count = templates.staged_count
    monkeypatch.setattr(templates, "staged_count", lambda m, bits: count(m, bits[1:]))
    return {"experiment": ODD[0], "data": ODD[1], "limit": 10, "epochs": 1}


def take_a_cell_for_minus(monkeypatch):
    monkeypatch.setattr(votes.VoteArray, "_minus", 0b101011)
    return {"experiment": ODD[0], "data": ODD[1], "limit": 4, "epochs": 1}


@pytest.mark.parametrize(
    ("plant", "on"),
    [
        (swap_select_vector, "rtl"),
        (swap_select_vector, "cocotb"),
        (drop_a_template_bit, "rtl"),
        (take_a_cell_for_minus, "cocotb"),
    ],
)
def test_a_planted_fault_fails_the_check(monkeypatch, plant, on):
    verdict = synloom.check(**plant(monkeypatch), on=on)
    assert not verdict.match
    assert verdict.difference.golden != verdict.difference.target


@pytest.mark.parametrize(
    ("preset", "board", "lanes", "sprams"),
    [("mnist-binary", "ulx3s-85f", 28, 0), ("mnist-binary-small", "icebreaker", 1, 4)],
)
def test_the_mnist_presets_fit_their_boards_memories(preset, board, lanes, sprams):
    resources = find_board(board).resources
    design = load_job(preset, extremes(28, 28, labels=10)).design(resources)
    assert design.fits(resources)
    assert (design.lanes, design.sprams) == (lanes, sprams)
