import csv
import re
from dataclasses import replace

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
TRENDS = ["retention", "input-noise", "array-size"]


def plots_of(preset, overrides=None):
    job = load_job(preset, None, overrides)
    result = run_job(job, open_target(job, "golden"))
    return result, {
        plot.name: plot for plot in run_report(job, result, task_of(job.experiment).plots).plots
    }


@pytest.mark.parametrize(
    "preset, overrides, names",
    [
        ("zvn", {"network.buckets": [3, 2]}, [*LEARNING, "input-noise", "weights-1", "weights-2"]),
        (
            "digits-pulse",
            {"training.epochs": 2, "device.source": "epiram"},
            [*LEARNING, *TRENDS, "energy", "weights-1", "weights-2", "pulse-response"],
        ),
        (
            "digits-windowed",
            {"training.epochs": 2},
            [*LEARNING, "input-noise", "templates", "weights-2"],
        ),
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
    counts, shares = np.split(np.array([row[1:] for row in rows], float), [1], axis=1)
    assert header[2:] == ["$c^$", "<b>", "'=a"]
    assert (counts * shares).trace() / counts.sum() == pytest.approx(
        100 * result.accuracy, abs=0.01
    )
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 4
    synloom.run("zvn", epochs=1, out=tmp_path, overwrite=True)
    left = {path.stem for path in tmp_path.glob("plots/[a-z]*")}
    assert left == {LEARNING[1], "input-noise", "weights-1"}


def test_trends_start_from_the_runs_own_accuracy_and_fall():
    keys = {"device.source": "epiram", "device.g_max": 3e-3, "training.epochs": 8}
    result, plots = plots_of("digits-pulse", keys)
    for name in TRENDS:
        rows = [row for row in plots[name].numbers.rows if row[0] != "outputs rescaled"]
        assert rows[0][2] == pytest.approx(result.accuracy, abs=0.04), name
        assert rows[-1][2] < result.accuracy - 0.1, name
    ends = {row[0]: row for row in plots["learning-curve"].numbers.rows}
    assert list(ends) == ["this run", "ideal device", "floating point"]
    assert all(row[4] == 3 and row[3] > 0 for row in ends.values())
    assert ends["floating point"][2] > 0.94 > ends["this run"][2]


def test_a_run_opens_with_its_accuracy_and_keeps_the_notes_of_its_fit(cli, measure, tmp_path):
    device = synloom.Device.fit({"G (uS)": measure()[:65]})
    device.save(tmp_path / "d.toml")
    arguments = "run", "mnist-mlp", "--data=iris", "--epochs=2", "--device", tmp_path / "d.toml"
    said = cli(*arguments, "--out", tmp_path / "run").stdout
    assert re.match(r"Accuracy \d\d\.\d\d% on 39 test samples.*\nAssumed: one pulse erases", said)
    assert "counters" not in said and "counters: pulses" in cli(*arguments, "--verbose").stdout
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert "the pulse engine on iris</h1>\n<p>Accuracy" in page and "MNIST" not in page
    assert "There is no depression data" in page and "A 4-100-3 network" in page
    assert synloom.Device.load(tmp_path / "run/kept-device.toml").notes == device.notes


def test_fashion_mnists_classes_have_names():
    data = replace(load_job("digits-pulse").data, name="fashion-mnist")
    assert data.titles[::9] == ("T-shirt", "Ankle boot")


def test_a_weight_map_shows_the_letter_that_it_learnt():
    plots = plots_of("zvn", {"training.epochs": 200})[1]
    z = np.array({row[0]: row[1:] for row in plots["weights-1"].numbers.rows}["z"])
    lit = np.array(list("110010011")) == "1"
    assert z[lit].mean() > 0 > z[~lit].mean()


def test_the_confusion_matrix_has_a_row_for_each_true_label():
    plot = confusion_matrix(np.array([0, 0, 1]), np.array([1, 1, 1]), ["a", "b"])
    assert plot.numbers.rows == [["a", 2, 0, 100], ["b", 1, 0, 100]]


def test_the_histogram_counts_every_trial_once():
    rows = loop_histogram(np.array([1, 2, 3, 30]), 6, 50).numbers.rows
    assert rows[:2] == [[1, 2, 2], [3, 4, 1]] and rows[-2:] == [[29, 30, 1], [51, None, 2]]
    assert loop_histogram(np.array([], int), 6, 50).numbers.rows[-1] == [51, None, 6]


def test_many_maps_say_that_they_are_cut():
    plot = weight_maps("w", "", np.ones((50, 4)), list(map(str, range(50))), (2, 2), "")
    assert "first 20 of 50" in plot.caption and len(plot.numbers.rows) == 50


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
