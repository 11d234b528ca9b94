import csv
import json
import os
import random
from functools import partial

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import stats

import synloom
from synloom import SynloomError
from synloom.host.devices.files import save_device
from synloom.host.studies import points as module
from synloom.host.studies.combinations import parse_values
from synloom.host.studies.sweep import sweep
from synloom.host.studies.workers import DIED, Failure, run_tasks
from synloom.sim_models.pulse.device import PulseDevice

pytestmark = pytest.mark.usefixtures("no_plots")

GRID = {"training.gamma": [0.1, 0.5], "epochs": [2, 3]}


def tables(folder):
    return [(folder / name).read_text() for name in ("runs.csv", "summary.csv")]


@pytest.fixture
def runs_made(monkeypatch):
    made, run_job = [], module.run_job
    monkeypatch.setattr(module, "run_job", lambda job, on: made.append(job) or run_job(job, on))
    return made


@pytest.mark.parametrize(
    "text, values",
    [
        ("0.1, 1e-3,2", [0.1, 0.001, 2]),
        ("[4],[8, 2]", [[4], [8, 2]]),
        ("ideal,my device.csv,3", ["ideal", "my device.csv", 3]),
        ('"a,b",true', ["a,b", True]),
        ("3..5", [3, 4, 5]),
    ],
)
def test_values(text, values):
    assert list(parse_values(text)) == values


def test_the_table_holds_single_runs_and_their_interval(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("sweep", "zvn", "--vary", "epochs=2,3", "--seed", 5, "--seeds", 4, "--workers", 1)
    (folder,) = tmp_path.glob("sweep-zvn-*")
    runs, summary = (list(csv.DictReader(text.splitlines())) for text in tables(folder))
    singles = [synloom.run("zvn", epochs=3, seed=seed) for seed in range(5, 9)]
    assert [row["digest"] for row in runs[4:]] == [single.digest for single in singles]
    (row,) = (row for row in summary if (row["epochs"], row["metric"]) == ("3", "accuracy"))
    interval = stats.ttest_1samp([single.accuracy for single in singles], 0).confidence_interval()
    assert (float(row["ci_low"]), float(row["ci_high"])) == pytest.approx(tuple(interval))
    assert f"{float(row['mean']):.4g}" in printed.stdout


def test_a_varied_key_beats_the_option_for_it():
    found = sweep("zvn", {"training.epochs": np.array([1, 2])}, epochs=9, seeds=1, workers=1)
    assert [row["train_samples"] for row in found.runs] == [3, 6]


def test_a_failed_point_stops_no_other(cli, tmp_path):
    grid = "--vary", "training.gamma=2,0.2,1e-9", "--vary", "seed=1,2", "--workers", 1
    printed = cli("sweep", "zvn", *grid, "--out", tmp_path, "--json", status=1)
    runs = json.loads(printed.stdout)["runs"]
    assert [row["accuracy"] is None for row in runs] == [True, True, False, False, True, True]
    assert "write 2% or 0.02" in runs[0]["error"] and "rounds to zero" in printed.stderr


def test_twenty_kills_lose_no_point_and_change_no_table(kill_at, runs_made, tmp_path):
    def work(folder):
        return lambda tell: sweep("zvn", GRID, workers=1, out=folder, progress=lambda *_: tell)

    work(tmp_path / "unbroken")(print)
    moments = int(kill_at(work(tmp_path / "counted"))[-1])
    reached = set()
    for moment in random.Random(3).sample(range(moments * 98 // 100), 20):
        finished = len(kill_at(work(tmp_path / str(moment)), moment))
        runs_made.clear()
        work(tmp_path / str(moment))(print)
        assert len(runs_made) <= 12 - finished
        assert tables(tmp_path / str(moment)) == tables(tmp_path / "unbroken")
        reached.add(finished)
    assert len(reached) > 4


def test_a_sweep_grows_but_is_not_replaced_unasked(runs_made, tmp_path):
    run = partial(sweep, "zvn", workers=1, out=tmp_path)
    run(GRID, seeds=2)
    next((tmp_path / "points").iterdir()).write_text("{")
    assert run(GRID, seeds=3).runs == sweep("zvn", GRID, workers=1).runs
    assert len(runs_made) == 8 + (1 + 4) + 12
    before = tables(tmp_path)
    with pytest.raises(SynloomError, match="another study"):
        run({"epochs": [1]})
    assert tables(tmp_path) == before
    run({"epochs": [1]}, overwrite=True)
    assert len(list((tmp_path / "points").iterdir())) == 3


@pytest.mark.parametrize(
    "typed",
    [
        {"data": "irs.csv"},
        {"vary": {"data": ["zvn", "irs.csv"]}},
        {"vary": {"device": ["two-state", "mine.tml"]}},
        {"vary": {"training.gamma": [0.1, 7]}},
        {"on": "rtll"},
        {"metric": "acuracy"},
    ],
    ids=str,
)
def test_a_typing_error_loses_nothing_to_overwrite(typed, runs_made, tmp_path):
    sweep("zvn", GRID, workers=1, out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(SynloomError):
        sweep("zvn", workers=1, out=tmp_path, overwrite=True, **typed)
    assert {path: path.read_bytes() for path in before} == before
    assert len(runs_made) == 12 + 3 * ("metric" in typed)


def test_an_overwrite_that_is_cut_short_keeps_both_studies(runs_made, tmp_path):
    x, y = np.random.default_rng(0).random((40, 5)), np.arange(40) % 2
    run = partial(sweep, "zvn", workers=1, out=tmp_path, overwrite=True)
    run(GRID)
    before = tables(tmp_path)
    for data, repeated in ((x, y), 0), ((x**2, y), 1):
        with pytest.raises(ZeroDivisionError):
            run(data=(x, y), progress=lambda *_: lambda count: 1 / 0)
        assert tables(tmp_path) == before
        runs_made.clear()
        found = run(data=data)
        assert len(runs_made) == 2 + repeated
        assert found.runs == sweep("zvn", data=data, workers=1).runs
        before = tables(tmp_path)
        assert len(list(tmp_path.rglob("points/*.json"))) == 3


def test_a_sweep_never_replaces_its_data(tmp_path):
    (tmp_path / "runs.csv").write_text("a,label\n" + "1,x\n2,y\n" * 9)
    with pytest.raises(SynloomError, match="never replaces an input"):
        sweep("zvn", data=tmp_path / "runs.csv", workers=1, out=tmp_path, overwrite=True)


def test_runs_on_data_that_has_changed_are_not_reused(tmp_path):
    x, y = np.random.default_rng(0).random((40, 5)), np.arange(40) % 2
    sweep("zvn", data=(x, y), workers=1, out=tmp_path)
    with pytest.raises(SynloomError, match="since changed"):
        sweep("zvn", data=(x**2, y), workers=1, out=tmp_path)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--vary", "training.gama=1,2"], "did you mean gamma"),
        (["--vary", "epochs="], "no values"),
        (["--vary", "epochs=1,1"], "twice"),
        (["--vary", "epochs=1..999", "--vary", "seed=1..999"], "keep it within"),
        (["--vary", "epochs=1,2", "--epochs", 3], "both given and varied"),
        (["--vary", "seed=1,2", "--seeds", 3], "leave one out"),
        (["--vary", "training.gamma=1e-9", "--workers", 1], "every run failed"),
        (["--metric", "acuracy", "--workers", 1], "did you mean accuracy"),
        (["--on", "loop://", "--workers", 2], "one board"),
    ],
)
def test_refusals(arguments, message, refusal, tmp_path):
    assert message in refusal("sweep", "zvn", *arguments, "--out", tmp_path)


def test_two_workers_give_the_table_of_one_and_outlive_a_crash(tmp_path):
    for workers in 1, 2:
        sweep("zvn", GRID, workers=workers, out=tmp_path / str(workers))
    assert tables(tmp_path / "1") == tables(tmp_path / "2")
    tasks = {n: partial(pow, n, 2) for n in range(9)} | {
        1: partial(os._exit, 1),
        5: partial(int, ""),
    }
    found = dict(run_tasks(tasks, 2))
    assert found.pop(1) == DIED and isinstance(found.pop(5), Failure)
    assert found == {n: n * n for n in (0, 2, 3, 4, 6, 7, 8)}


def test_dask_gives_the_same_table_though_a_worker_is_lost(tmp_path):
    sweep("zvn", GRID, seeds=10, workers=1, out=tmp_path / "local")
    private = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with (
        dask.config.set(
            {f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}
        ),
        LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster,
        Client(cluster) as client,
    ):
        run = partial(sweep, "zvn", GRID, seeds=10, scheduler=cluster.scheduler_address)
        run(out=tmp_path / "whole")
        workers = client.run(os.getpid)
        lost = [next(iter(workers.values()))]
        run(out=tmp_path / "lost", progress=lambda *_: lambda n: lost and os.kill(lost.pop(), 9))
        client.wait_for_workers(1)
        assert len(workers) == 2 and not workers.keys() <= client.nthreads().keys()
    assert tables(tmp_path / "local") == tables(tmp_path / "whole") == tables(tmp_path / "lost")


def test_devices_by_name_file_and_object(tmp_path):
    mine = PulseDevice.from_parameters(20, 3, 3, name="ideal ")
    save_device(mine, tmp_path / "mine.toml")
    devices = {"device": ["ideal", tmp_path / "mine.toml", mine, "missing.csv"]}
    found = sweep(
        "digits-pulse", devices, "iris", epochs=1, seeds=1, workers=1, out=tmp_path / "out"
    )
    digests = [row["digest"] for row in found.runs]
    assert digests[0] != digests[1] == digests[2] and "missing.csv" in found.failed[0]["error"]
