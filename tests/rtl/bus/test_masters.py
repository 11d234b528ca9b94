"""The buses and AXI-Stream, against cocotbext-axi and cocotbext-wishbone."""

from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

import synloom


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    synloom.run("zvn", out=(folder := tmp_path_factory.mktemp("run")))
    return folder


@pytest.mark.parametrize(
    "options", ["--bus wishbone", "--bus axi-lite", "--axi-stream", "--bus axi-lite --axi-stream"]
)
def test_an_export_under_independent_masters(cli, run, tmp_path, monkeypatch, options):
    cli("export", run, *options.split(), "--name", "t", "--out", tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner, place = get_runner("icarus"), {"hdl_toplevel": "t", "build_dir": tmp_path / "build"}
    runner.build(sources=[tmp_path / "t.v"], timescale=("1ns", "1ns"), **place)
    results = runner.test(
        "masters",
        seed=1,
        test_filter=None if "--bus" in options else "it_loads",
        extra_env={"EXPORT": str(tmp_path), "COCOTB_LOG_LEVEL": "ERROR"},
        **place,
    )
    assert get_results(results) == (1 + ("--bus" in options), 0)
