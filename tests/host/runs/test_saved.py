import csv
import json
import random

import numpy as np
import pytest
from filelock import FileLock

import synloom
from synloom import SynloomError
from synloom.driver.machine import GoldenMachine
from synloom.host.devices.files import save_device
from synloom.host.engines.register import ENGINES, find_engine
from synloom.host.runs.saved import load_run
from synloom.host.support import archive
from synloom.sim_models.pulse.device import PulseDevice

pytestmark = pytest.mark.usefixtures("no_plots")


def stop_in(stage):
    """A progress bar at which the user presses Ctrl-C."""

    def progress(title, total):
        if title.startswith(f"{stage}/"):
            raise KeyboardInterrupt
        return lambda count: None

    return progress


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_folder_repeats_the_run(cli, tmp_path):
    figures = json.loads(cli("run", "zvn", "--seed", 7, "--out", tmp_path, "--json").stdout)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    rows = list(csv.DictReader((tmp_path / "metrics.csv").read_text().splitlines()))
    assert figures.items() <= metrics.items()
    assert [float(row["accuracy"]) for row in rows] == [r["accuracy"] for r in metrics["history"]]
    assert json.loads((tmp_path / "versions.json").read_text())["numpy"] == np.__version__
    again = synloom.run(tmp_path / "experiment.toml")
    assert again.digest == figures["digest"] == load_run(tmp_path).result.digest
    with np.load(tmp_path / "state.npz", allow_pickle=False) as state:
        assert (state["point/state/regions/cells1"] == again.state.regions["cells1"]).all()


def test_twenty_kills_lose_no_stage_and_change_no_digest(kill_at, tmp_path):
    unbroken = synloom.run("zvn", epochs=12, out=tmp_path / "unbroken")

    def work(folder):
        def progress(tell):
            return lambda title, total: tell(title) or (lambda count: None)

        return lambda tell: synloom.run("zvn", epochs=12, out=folder, progress=progress(tell))

    moments = int(kill_at(work(tmp_path / "counted"))[-1])
    reached = set()
    for moment in random.Random(1).sample(range(moments * 98 // 100), 20):
        folder = tmp_path / str(moment)
        begun = max(
            (int(title.split("/")[0]) for title in kill_at(work(folder), moment)), default=0
        )
        kept = load_run(folder).stages_done if (folder / "state.npz").exists() else 0
        assert kept >= begun - 1
        titles = []
        work(folder)(titles.append)
        assert sum("train" in title for title in titles) == 12 - kept
        result = load_run(folder).result
        assert (result.digest, result.history) == (unbroken.digest, unbroken.history)
        assert result["train_samples"] == unbroken["train_samples"]
        assert contents(folder).keys() == contents(tmp_path / "unbroken").keys()
        reached.add(kept)
    assert len(reached) > 6


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_resumes_after_each_stage(engine, tmp_path, monkeypatch):
    preset, overrides = find_engine(engine).demo
    unbroken = synloom.run(preset, overrides=overrides)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("synloom.host.runs.saved.RunFolder._write_metrics", interrupt)
        for _ in unbroken.history:
            with pytest.raises(KeyboardInterrupt):
                synloom.run(preset, overrides=overrides, out=tmp_path)
    assert load_run(tmp_path).stages_done == len(unbroken.history)
    resumed = synloom.run(preset, overrides=overrides, out=tmp_path)
    assert (resumed.digest, resumed.history) == (unbroken.digest, unbroken.history)


@pytest.mark.parametrize("first, second", [("golden", "rtl"), ("rtl", "golden")])
def test_a_run_moves_between_targets(first, second, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        synloom.run("zvn", on=first, out=tmp_path, progress=stop_in(10))
    result = synloom.run("zvn", on=second, out=tmp_path)
    assert result.digest == synloom.run("zvn").digest
    assert load_run(tmp_path).targets == [first, second]
    assert "train_cycles" not in result.figures


def test_a_resumed_run_counts_every_cycle(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        synloom.run("zvn", on="rtl", out=tmp_path, progress=stop_in(10))
    resumed = synloom.run("zvn", on="rtl", out=tmp_path)
    assert resumed["train_cycles"] == synloom.run("zvn", on="rtl")["train_cycles"]


def test_nothing_is_overwritten_unasked(cli, refusal, tmp_path):
    first = cli("run", "zvn", "--out", tmp_path).stdout
    (tmp_path / "plots" / "mine.png").write_text("mine")
    before = contents(tmp_path)
    assert cli("run", "zvn", "--out", tmp_path).stdout == first
    assert "seed = 1, not 2" in refusal("run", "zvn", "--seed", 2, "--out", tmp_path)
    assert "finished on golden" in refusal("run", "zvn", "--on", "rtl", "--out", tmp_path)
    assert "--overwrite" in refusal("check", "zvn", "--out", tmp_path)
    refusal("run", "zvn", "--on", "rtl", "--board", "none", "--out", tmp_path, "--overwrite")
    assert contents(tmp_path) == before
    cli("run", "zvn", "--seed", 2, "--out", tmp_path, "--overwrite")
    assert load_run(tmp_path).result.digest == synloom.run("zvn", seed=2).digest
    assert contents(tmp_path)["mine.png"] == b"mine"


def test_other_files_and_other_processes_are_respected(refusal, tmp_path):
    (tmp_path / "metrics.csv").write_text("mine")
    assert "metrics.csv exists" in refusal("run", "zvn", "--out", tmp_path)
    assert "is a file" in refusal("run", "zvn", "--out", tmp_path / "metrics.csv")
    with FileLock(tmp_path / ".lock"):
        assert "another process" in refusal("run", "zvn", "--out", tmp_path, "--overwrite")
    assert (tmp_path / "metrics.csv").read_text() == "mine"


def test_changed_data_is_not_resumed_but_moved_data_is(tmp_path):
    x, y = np.random.default_rng(0).random((40, 5)), np.arange(40) % 2
    np.savez(tmp_path / "a.npz", x=x, y=y)
    with pytest.raises(KeyboardInterrupt):
        synloom.run("zvn", tmp_path / "a.npz", out=tmp_path / "run", progress=stop_in(3))
    (tmp_path / "a.npz").rename(tmp_path / "b.npz")
    np.savez(tmp_path / "a.npz", x=x, y=y[::-1])
    with pytest.raises(SynloomError, match="other data"):
        synloom.run("zvn", tmp_path / "a.npz", out=tmp_path / "run")
    resumed = synloom.run("zvn", tmp_path / "b.npz", out=tmp_path / "run")
    assert resumed.digest == synloom.run("zvn", (x, y)).digest


def test_check_saves_its_verdict(tmp_path, monkeypatch):
    assert synloom.check("zvn", out=tmp_path / "good")
    assert json.loads((tmp_path / "good" / "metrics.json").read_text())["match"] is True
    read = GoldenMachine.read
    monkeypatch.setattr(GoldenMachine, "read", lambda self, region: read(self, region) ^ 1)
    assert not synloom.check("zvn", out=tmp_path / "bad")
    assert json.loads((tmp_path / "bad" / "metrics.json").read_text())["match"] is False


def test_a_damaged_state_is_refused_or_read_right(tmp_path):
    result = synloom.run("zvn", epochs=2, out=tmp_path)
    path, chance = tmp_path / "state.npz", random.Random(2)
    whole, refused = path.read_bytes(), 0
    for trial in range(300):
        damaged, place = bytearray(whole), chance.randrange(len(whole))
        damaged[place] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged if trial % 4 else whole[:place])
        try:
            found = load_run(tmp_path).result
        except SynloomError as error:
            assert "state.npz is damaged" in str(error)
            refused += 1
        else:
            assert found.figures == result.figures
            assert (found.state.regions["cells1"] == result.state.regions["cells1"]).all()
    assert refused > 200


@pytest.mark.parametrize("cells", [np.ones((2, 9, 9), np.uint8), np.array([print], object)])
def test_an_edited_or_pickled_state_is_refused(cells, refusal, tmp_path):
    synloom.run("zvn", out=tmp_path)
    with np.load(tmp_path / "state.npz") as state:
        arrays = dict(state) | {"point/state/regions/cells1": cells}
    np.savez(tmp_path / "state.npz", **arrays)
    assert "damaged" in refusal("predict", tmp_path, "zvn")
    assert "damaged" in refusal("run", "zvn", "--out", tmp_path)


def test_a_newer_state_is_refused(refusal, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", archive.VERSION + 1)
        synloom.run("zvn", out=tmp_path)
    assert "upgrade Synloom" in refusal("predict", tmp_path, "zvn")
    assert "upgrade Synloom" in refusal("run", "zvn", "--out", tmp_path)


def test_a_device_given_as_an_object_is_kept(refusal, tmp_path):
    device = PulseDevice.from_parameters(20, 3, 3, name="ideal")
    result = synloom.run("digits-pulse", "iris", epochs=2, device=device, out=tmp_path)
    assert synloom.run(tmp_path / "experiment.toml").digest == result.digest
    assert len(synloom.predict(tmp_path, "iris").labels) == 150
    assert "reads" in refusal("run", tmp_path / "experiment.toml", "--out", tmp_path, "--overwrite")
    save_device(PulseDevice.from_parameters(21, 3, 3), tmp_path / "kept-device.toml")
    assert "no longer what it was" in refusal("predict", tmp_path, "iris")
