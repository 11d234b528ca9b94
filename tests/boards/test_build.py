import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from synloom.boards.build import synthesise
from synloom.boards.fitting import fit
from synloom.boards.table import BOARDS
from synloom.host.api import load_job
from synloom.testbench.virtual_board import VirtualBoard


@pytest.mark.parametrize(
    ("board", "clock", "start"),
    [
        ("icebreaker", 30, b"\x7e\xaa\x99\x7e"),
        ("ulx3s-25f", 75, b"\xff\xff\xbd\xb3"),
        ("tang-nano-9k", 36, b"1010010111000011"),
    ],
)
def test_a_small_design_meets_timing_in_each_family(cli, tmp_path, board, clock, start):
    out = tmp_path / "bits"
    built = json.loads(
        cli("build", "digits-binary", "--board", board, "--out", out, "--json").stdout
    )
    assert built["fmax_mhz"] >= built["clock_mhz"] >= 0.8 * clock
    assert start in Path(built["bitstream"]).read_bytes()[:4096]
    assert built["core_rate"]["test"] > 1000 and built["link_rate"] > 1000

    # The 40,960 cells are in block RAM: the flip-flops could not hold a fifth of them.
    used = {name: count["used"] for name, count in built["utilization"].items()}
    assert used["ram_blocks"] * (4096 if board == "icebreaker" else 18_432) > 40_960
    assert used.get("flip_flops", used["luts"]) < 8000
    for name in "luts", "ram_blocks":
        assert sum(part[name] for part in built["area"].values()) == pytest.approx(used[name], 0.05)


def test_missed_timing_hands_over_no_bitstream(cli, tmp_path):
    out = tmp_path / "bits"
    options = ["--board", "hx8k", "--clock", 200, "--out", out]
    assert "timing missed" in cli("build", "zvn", *options, status=1).stderr
    assert not out.exists()


@pytest.mark.parametrize("name", BOARDS)
def test_every_board_has_its_clock_and_a_rate_its_bridge_allows(name):
    board = BOARDS[name]
    link = fit(load_job("digits-binary").design(board.resources), board).link
    assert link.clock_hz == board.resources.clock_mhz * 1e6
    assert 3_000_000 <= link.baud <= min(board.baud, link.clock_hz / 8)


def test_the_area_is_broken_down_and_the_smallest_design_leaves_room(cli):
    built = json.loads(
        cli("build", "zvn", "--board", "icebreaker", "--synth-only", "--json").stdout
    )
    luts = {part: counts["luts"] for part, counts in built["area"].items()}
    assert sum(luts.values()) == built["utilization"]["luts"]["used"] < 3000
    # The shell holds 176 bits of settings and counters; the link has the two buffers.
    assert 176 < luts["shell"] < 400 and luts["engine"] > 1000 and luts["link"] > 1000
    assert [part["ram_blocks"] for part in built["area"].values()][:2] == [3, 0]


@pytest.mark.parametrize("preset", ["digits-windowed", "digits-binary"])
def test_the_memories_are_counted_as_synthesis_counts_them(preset):
    board = BOARDS["icebreaker"]
    design = load_job(preset).design(board.resources)
    built = synthesise(fit(design, board))[1]
    assert board.resources.blocks_in(design.core()) == built.area["engine"]["ram_blocks"]


@pytest.mark.parametrize(
    ("crowded", "options", "store"),
    [
        (0.93, [], "spram"),
        (0.5, [], "none"),
        (0.5, ["--store"], "spram"),
        (1, ["--no-store"], "none"),
    ],
)
def test_serve_has_the_store_that_build_keeps(cli, monkeypatch, crowded, options, store):
    served = []
    monkeypatch.setattr("synloom.boards.build.CROWDED", crowded)
    monkeypatch.setattr(VirtualBoard, "of", lambda fitting, *rest: served.append(fitting) or Mock())
    monkeypatch.setattr("synloom.testbench.serve.serve", Mock())
    options = ["digits-binary", "--board", "icebreaker", *options]
    cli("serve", *options)
    built = json.loads(cli("build", *options, "--synth-only", "--json").stdout)
    assert (served[0].link.store, served[0].link.store_bytes) == (store, built["store_bytes"])
    assert built["store"] == store


def test_a_store_that_cannot_be_had_is_refused(refusal):
    assert "leave out --store" in refusal("serve", "zvn", "--board", "icebreaker", "--store")


def test_an_arty_project_keeps_its_array_in_block_ram_and_fits(cli):
    options = ["--board", "arty-a7-35", "--synth-only", "--json"]
    built = json.loads(cli("build", "digits-binary", *options).stdout)
    assert all(count["used"] <= count["available"] for count in built["utilization"].values())
    engine = built["area"]["engine"]
    assert engine["ram_blocks"] * 18_432 > 40_960 and engine["flip_flops"] + engine["luts"] < 5000
