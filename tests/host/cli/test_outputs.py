"""Every command that writes: what exists needs --overwrite, and an input is never replaced."""

from pathlib import Path

import click
import numpy as np
import pytest
from PIL import Image

import synloom
from synloom.host.cli import main

PULSES = "digits-pulse --limit 9 --epochs 1 --set training.save_pulses="

# By command and parameter: the rest of a command line, and a file that it would write.
WRITES = {
    "run out": ("zvn --out old", "old/metrics.csv"),
    "run vcd": ("zvn --on rtl --vcd old.vcd", "old.vcd"),
    "run overrides": (PULSES + "old.csv", "old.csv"),
    "check out": ("zvn --out old", "old/report.html"),
    "check vcd": ("zvn --vcd old.vcd", "old.vcd"),
    "check overrides": (PULSES + "old.csv", "old.csv"),
    "predict out": ("saved zvn --out old.csv", "old.csv"),
    "predict vcd": ("saved zvn --on rtl --vcd old.vcd", "old.vcd"),
    "build out": ("zvn --board icebreaker --out old.bin", "old.bin"),
    "serve vcd": ("zvn --board icebreaker --vcd old.vcd", "old.vcd"),
    "export out": ("zvn --out old", "old/README.md"),
    "device fit out": ("--states 8 --out old.toml", "old.toml"),
    "device fit plot": ("--states 8 --out old.toml", "old.fit.svg"),
    "device assess out": ("ideal --out old", "old/report.html"),
    "build project": ("zvn --board icebreaker --project old", "old/README.md"),
    "image target": ("smooth in.png old.png", "old.png"),
    "image vcd": ("smooth in.png new.png --on rtl --vcd old.vcd", "old.vcd"),
    "template fit out": ("in.png in.png --out old.toml", "old.toml"),
    "sweep out": ("zvn --out old", "old/runs.csv"),
    "reproduce out": ("kim2019 --quick --out old", "old/report.html"),
}
ONLY_READ = {
    *("device fit files", "image source", "image freeze", "image reference"),
    *("template fit noisy", "template fit clean"),
    "sweep vcd",  # always refused
}
WRITE_NOTHING = {"demo", "list", "init", "flash", "template check", "template show", "doctor"}


def commands(group=main, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def files():
    found = (path for path in Path().rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in found}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_plots):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.arange(64, dtype=np.uint8).reshape(8, 8) * 4).save("in.png")
    Path("rows.csv").write_text(
        "a,b,label\n" + "".join(f"{i % 7},{i % 5},{'xy'[i % 2]}\n" for i in range(30))
    )
    synloom.run("zvn", epochs=1, out="saved")


def test_every_command_and_path_is_listed_here():
    writers = {key.rpartition(" ")[0] for key in WRITES}
    assert {name for name, _ in commands()} == writers | WRITE_NOTHING
    for name, command in commands():
        assert ("overwrite" in [option.name for option in command.params]) == (name in writers)
        for option in command.params:
            if isinstance(option.type, click.Path | click.File):
                assert f"{name} {option.name}" in WRITES.keys() | ONLY_READ


@pytest.mark.parametrize("key", WRITES)
def test_no_command_replaces_a_file(refusal, key):
    arguments, file = WRITES[key]
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("a week's work")
    before = files()
    assert "--overwrite" in refusal(*key.split()[:-1], *arguments.split())
    assert files() == before


@pytest.mark.parametrize(
    "key", ["run overrides", "predict out", "export out", "device fit out", "image target"]
)
def test_overwrite_replaces_that_file_alone(cli, key):
    arguments, file = WRITES[key]
    Path("old").mkdir()
    for name in file, "old/notes.txt":
        Path(name).write_text("a week's work")
    before = files()
    cli(*key.split()[:-1], *arguments.split(), "--overwrite")
    assert [path for path in before if files()[path] != before[path]] == [Path(file)]


@pytest.mark.parametrize(
    "line",
    [
        "image smooth in.png in.png",
        "image smooth link.png saved/../in.png",
        "run digits-pulse --data rows.csv --set training.save_pulses=rows.csv",
        "run zvn --data rows.csv --on rtl --vcd rows.csv",
        "run saved/experiment.toml --out saved",
        "predict saved rows.csv --out rows.csv",
        "predict saved zvn --out saved/state.npz",
        "predict saved . --out in.png",
        "build saved/experiment.toml --board icebreaker --out saved/experiment.toml",
        "device fit in.png --plot in.png",
    ],
)
def test_an_input_is_never_replaced(refusal, line):
    Path("link.png").symlink_to("in.png")
    before = files()
    assert "never replaces an input" in refusal(*line.split(), "--overwrite")
    assert files() == before


def test_an_export_leaves_the_pulses_of_a_run_alone(cli):
    Path("old.csv").write_text("a week's work")
    cli("export", *(PULSES + "old.csv").split(), "--set", "network.hidden=[]")
    assert Path("old.csv").read_text() == "a week's work"
