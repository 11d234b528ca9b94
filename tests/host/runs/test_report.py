import csv

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job
from synloom.host.engines.perturb.plots import loop_histogram
from synloom.host.engines.register import task_of
from synloom.host.runs.plots import confusion_matrix, weight_maps
from synloom.host.runs.report import run_report
from synloom.host.runs.runner import run_job
from synloom.host.runs.targets import open_target
from synloom.host.studies.sweep_report import draw_intervals
from synloom.host.support.page import new_figure

LEARNING = ["learning-curve", "confusion-matrix"]


def plots_of(preset, overrides=None):
    job = load_job(preset, None, overrides)
    result = run_job(job, open_target(job, "golden"))
    return result, {
        plot.name: plot for plot in run_report(job, result, task_of(job.experiment).plots).plots
    }


@pytest.mark.parametrize(
    "preset, overrides, names",
    [
        ("zvn", {"network.buckets": [3, 2]}, [*LEARNING, "weights-1", "weights-2"]),
        (
            "digits-pulse",
            {"training.epochs": 2},
            [*LEARNING, "weights-1", "weights-2", "pulse-response"],
        ),
        ("digits-windowed", {"training.epochs": 2}, [*LEARNING, "templates", "weights-2"]),
        ("stdp", {"training.duration_ms": 200}, ["timing-window", "synapses", "pulse-response"]),
        ("xor", {"training.trials": 9}, ["learning-curve", "loops", "hysteresis-loop"]),
        (
            "iris",
            {"training.loops": 2},
            ["learning-curve", "loops", LEARNING[1], "hysteresis-loop"],
        ),
        ("denoise", {"data.size": [40, 700]}, ["pictures"]),
    ],
)
def test_each_engine_has_its_plots(preset, overrides, names):
    plots = plots_of(preset, overrides)[1]
    assert list(plots) == names
    assert all(plot.numbers.rows for plot in plots.values())
    assert plots[names[-1]].render("svg").count(b"<text") > 2


def test_a_saved_run_has_its_plots_and_their_numbers(tmp_path):
    x, y = np.random.default_rng(0).random((60, 5)), np.resize(["=a", "<b>", "$c^$"], 60)
    result = synloom.run("zvn", (x, y), out=tmp_path)
    header, *rows = csv.reader(
        (tmp_path / "plots" / "confusion-matrix.csv").read_text().splitlines()
    )
    counts = np.array([row[1:] for row in rows], int)
    assert header[1:] == ["$c^$", "<b>", "'=a"]
    assert counts.trace() / counts.sum() == result.accuracy
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 3
    synloom.run("zvn", epochs=1, out=tmp_path, overwrite=True)
    assert sorted(path.stem for path in tmp_path.glob("plots/*.png")) == [LEARNING[1], "weights-1"]


def test_a_weight_map_shows_the_letter_that_it_learnt():
    plots = plots_of("zvn", {"training.epochs": 200})[1]
    z = np.array({row[0]: row[1:] for row in plots["weights-1"].numbers.rows}["z"])
    lit = np.array(list("110010011")) == "1"
    assert z[lit].mean() > 0 > z[~lit].mean()


def test_the_confusion_matrix_has_a_row_for_each_true_label():
    plot = confusion_matrix(np.array([0, 0, 1]), np.array([1, 1, 1]), ["a", "b"])
    assert plot.numbers.rows == [["a", 0, 2], ["b", 0, 1]]


def test_the_histogram_counts_every_trial_once():
    rows = loop_histogram(np.array([1, 2, 3, 30]), 6, 50).numbers.rows
    assert rows[:2] == [[1, 2, 2], [3, 4, 1]] and rows[-2:] == [[29, 30, 1], [51, None, 2]]
    assert loop_histogram(np.array([], int), 6, 50).numbers.rows[-1] == [51, None, 6]


def test_many_maps_say_that_they_are_cut():
    plot = weight_maps("w", "", np.ones((50, 4)), list(map(str, range(50))), (2, 2), "")
    assert "first 40 of 50" in plot.caption and len(plot.numbers.rows) == 50


@pytest.mark.parametrize(
    "levels, scale",
    [
        ([1, 2, 3], "linear"),
        ([0.01, 0.1, 1], "log"),
        ([0, 0.01, 0.1, 1], "symlog"),
        (["a", 2], "linear"),
    ],
)
def test_a_sweep_plot_has_a_line_for_each_other_value(levels, scale):
    point = {"mean": 0.5, "ci_low": 0.4, "ci_high": None}
    rows = [{"x": x, "device": name} | point for x in levels for name in ("ideal", "pcmo")]
    axes = new_figure().subplots()
    draw_intervals(axes, rows, ["x", "device"])
    assert axes.get_xscale() == scale
    assert axes.get_legend_handles_labels()[1] == ["ideal", "pcmo"]


@pytest.mark.parametrize("vary", [{}, {"epochs": [1, 2]}])
def test_a_sweep_saves_its_plot(vary, tmp_path):
    synloom.sweep("zvn", vary, workers=1, out=tmp_path)
    assert b"accuracy" in (tmp_path / "plots" / "sweep.svg").read_bytes()
