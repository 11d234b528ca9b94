"""The cause of a failed check, on faults whose first effect is known."""

import re
from contextlib import closing

import numpy as np
import pytest

import synloom
from stress.planting import planted
from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.host.runs.runner import begin, check_job
from synloom.host.runs.targets import open_target
from synloom.rtl.binary import paper, writer
from synloom.rtl.pulse import timing
from synloom.sim_models.binary.shape import ROW_ADDRESS, ROW_BITS
from synloom.sim_models.randomness import draw, sample_order
from synloom.testbench.virtual_board import VirtualBoard


@pytest.fixture
def one_off(monkeypatch):
    faulty = planted(writer.RowWriter, "outside >= first", "outside > first")
    monkeypatch.setattr(paper, "RowWriter", faulty)


def first_at_the_edge(job):
    """The first sample that draws the row at its bucket's start as its rival, with that row."""
    net, order = job.shape.networks[0], sample_order(len(job.data.train_y), job.shuffle(0))
    key = begin(job, open_target(job, "golden")).settings["write_key"]
    chance = draw(draw(key, np.arange(len(order))), ROW_ADDRESS + 1) % 2**ROW_BITS
    rows = chance * (net.rows - net.bucket) >> ROW_BITS
    sample = np.flatnonzero(rows == job.data.train_y[order].astype(int) * net.bucket)[0]
    return sample, order[sample], rows[sample]


def test_check_names_the_sample_the_cell_and_the_cycle(one_off, cli, tmp_path):
    verdict = synloom.check("digits-binary", vcd=(path := tmp_path / "waves.vcd"))
    cause = verdict.figures["cause"]
    sample, row, edge = first_at_the_edge(load_job("digits-binary"))
    assert verdict.difference.where.startswith("pass 2") and sample > 100
    assert (cause["pass"], cause["sample"], cause["row"]) == (1, sample, row)
    assert re.fullmatch(rf"cells1\[plane \d, line \d+, row {edge}\]", cause["where"])
    assert cause["golden"] == 1 - cause["target"]

    head, _, changes = path.read_text().partition("$enddefinitions")
    times = list(map(int, re.findall(r"(?m)^#(\d+)", changes)))
    assert times[0] < 10 * cause["cycle"] < times[-1] < times[0] + 41_000
    scope = head[head.index("module array1") :]
    (code,) = re.findall(r"1 (\S+) write \$end", scope[scope.index("module ram") :])[:1]
    # This RAM registers its port, so the write enters it a cycle before it lands.
    before = changes[: changes.index(f"#{10 * cause['cycle'] - 5}\n")]
    assert re.findall(rf"(?m)^([01]){re.escape(code)}$", before)[-1] == "1"
    assert re.search(rf"cause: sample +{sample}\n", cli("check", "digits-binary", status=1).stdout)


def test_it_finds_the_same_through_the_link(one_off):
    job, board = load_job("zvn"), find_board("icebreaker")
    with closing(VirtualBoard.of(fit(job.design(board.resources), board))) as virtual:
        cause = check_job(job, virtual.driver(job.design())).cause
    assert cause.figures | {"cycle": 0} == synloom.check("zvn").cause.figures | {"cycle": 0}


def test_an_engine_with_state_of_its_own_is_followed_tick_by_tick(monkeypatch):
    faulty = planted(timing.TimingEngine, "Mux(spikes[0], 0, older", "Mux(spikes[0], 1, older")
    monkeypatch.setattr(timing, "TimingEngine", faulty)
    cause = synloom.check("stdp", overrides={"training.duration_ms": 50}, epochs=1).cause.figures
    assert cause["where"].startswith("ages[input ") and (cause["golden"], cause["target"]) == (0, 1)
    assert cause["pass"] == 1


@pytest.mark.parametrize("on", ["rtl", "cocotb"])
def test_waveforms_can_be_fst_and_their_size_is_told(cli, tmp_path, on):
    path = tmp_path / "waves.fst"
    done = cli("check", "zvn", "--epochs", 1, "--limit", 6, "--on", on, "--vcd", path)
    assert re.search(r"Saved [\d.]+ kB of waveforms", done.stderr)
    # A header block of 329 bytes opens the file, or else a wrapper that compresses it.
    assert path.read_bytes()[:9] == bytes(7) + b"\x01\x49" or path.read_bytes()[0] == 254
