"""What each registered engine must do on every target. A new engine joins by itself."""

import json
import re
import subprocess
from contextlib import closing

import pytest

import synloom
from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.host.engines.loading import load_experiment
from synloom.host.engines.register import ENGINES, find_engine, job_for
from synloom.host.runs.export.folder import export_job
from synloom.host.runs.runner import check_job, run_job
from synloom.testbench import simulator
from synloom.testbench.virtual_board import Noise, VirtualBoard


def demo_job(engine):
    preset, overrides = find_engine(engine).demo
    return load_job(preset, overrides=overrides)


def tiny(engine):
    experiment = demo_job(engine).experiment
    return load_experiment(experiment, experiment.TINY)


def bench(*folders, top):
    """Compile every export's Verilog together, and run one of the benches."""
    sources = [path for folder in folders for path in folder.glob("*.v")]
    (testbench,) = top.glob("*_tb.v")
    subprocess.run(
        ["iverilog", "-g2005", "-s", testbench.stem, "-o", top / "bench", *sources], check=True
    )
    return subprocess.run(["vvp", "-n", "bench"], cwd=top, capture_output=True, text=True)


def test_the_demo_matches(cli):
    results = json.loads(cli("demo", "--json").stdout)
    assert {engine: row["match"] for engine, row in results.items()} == dict.fromkeys(ENGINES, True)


@pytest.mark.parametrize("engine", ENGINES)
def test_it_takes_the_same_cycles_with_no_verilator(engine, monkeypatch):
    usual = synloom.check(tiny(engine))
    monkeypatch.setattr(simulator, "verilator_usable", lambda: False)
    plain = synloom.check(tiny(engine))
    assert usual.match and plain.match
    for key in "digest", "train_cycles", "test_cycles":
        assert plain.figures.get(key) == usual.figures.get(key)


@pytest.mark.parametrize("engine", ENGINES)
def test_it_matches_over_a_noisy_link(engine):
    job, board = job_for(tiny(engine)), find_board("icebreaker")
    with closing(VirtualBoard.of(fit(job.design(board.resources), board))) as virtual:
        virtual.noise = Noise(0.001)
        verdict = check_job(job, virtual.driver(job.design()))
        brief = run_job(job_for(tiny(engine)), virtual.driver(job.design()), digest=False)
    assert verdict.match
    assert brief["checksum"] == synloom.run(tiny(engine), digest=False)["checksum"]
    assert brief.history == verdict.result.history
    assert verdict.result.digest == synloom.run(tiny(engine)).digest


@pytest.mark.parametrize("engine", ENGINES)
def test_its_exports_compile_together_and_pass_with_no_initial_values(engine, tmp_path):
    job = demo_job(engine).shortened({"network.hidden": [3]} if engine == "pulse" else {})
    design = job.design()
    folders = [
        export_job(job, design, block, tmp_path / str(block), None)
        for block in (None, *design.blocks())
    ]
    for folder in folders:
        (module,) = (path for path in folder.glob("*.v") if not path.stem.endswith("_tb"))
        assert not re.search(r"^\s*(initial\b|reg [^;]*=)", module.read_text(), re.MULTILINE)
        subprocess.run(["make", "-s", "lint"], cwd=folder, check=True)
        done = bench(*folders, top=folder)
        assert re.match(r"PASS: [1-9]\d* values", done.stdout), (folder.name, done.stdout)


def test_an_exported_bench_fails_on_a_wrong_design(cli, refusal, tmp_path):
    out = tmp_path / "zvn"
    cli("export", "zvn", "--name", "mine", "--out", out)
    assert "| `samples_label` | in | 2 |" in (out / "README.md").read_text("utf-8")
    assert len((out / "mine_image_cells1.hex").read_text().split()) == 9
    assert "--overwrite" in refusal("export", "zvn", "--out", out)
    verilog = (out / "mine.v").read_text()
    (out / "mine.v").write_text(verilog.replace(" ^ ", " | "))
    done = bench(out, top=out)
    assert done.returncode != 0 and "FAIL" in done.stdout
