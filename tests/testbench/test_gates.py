"""The netlist and bitstream targets, and that they see what is really in each."""

import re
import shutil

import pytest
from amaranth import Signal

import synloom
from synloom.boards.table import find_board
from synloom.boards.tools import run
from synloom.host.api import load_job
from synloom.host.engines.loading import load_experiment
from synloom.host.engines.register import find_engine
from synloom.rtl.blocks.ram import Ram
from synloom.sim_models.errors import SynloomError
from synloom.testbench import gates


def passes(target, board=None):
    try:
        return synloom.check("zvn", on=target, board=board, epochs=2, limit=6).match
    except SynloomError as error:
        assert "hung" in str(error) or "answer" in str(error) or "silent" in str(error)
        return False


def test_the_netlist_matches_and_a_corrupted_one_does_not(monkeypatch):
    assert passes("netlist")
    sound = gates.netlist

    def corrupted(design, board):
        text, count = re.subn(r"\.WDATA\(\{[^}]*\}\)", ".WDATA(16'h0000)", sound(design, board))
        assert count
        return text

    monkeypatch.setattr(gates, "netlist", corrupted)
    assert not passes("netlist")


def test_an_ecp5_netlist_with_block_ram_and_multipliers_matches():
    experiment = load_experiment(*find_engine("perturb").demo)
    tiny, board = load_experiment(experiment, experiment.TINY), find_board("ulx3s-25f")
    one_core = {"build.cores": 1}
    assert synloom.check(tiny, on="netlist", board=board.name, overrides=one_core).match
    text = gates.netlist(load_job(tiny, overrides=one_core).design(board.resources), board)
    assert "DP16KD" in text and "MULT18X18D" in text


def test_a_read_during_a_write_passes_in_rtl_and_fails_on_the_ecp5(monkeypatch):
    sound = Ram.elaborate

    def rewriting(self, platform):
        """The write port goes on writing its last word, which changes no contents."""
        m = sound(self, platform)
        (writer,) = m.submodules.cells.write_ports
        last = [Signal.like(port) for port in (writer.addr, writer.data, writer.en)]
        m.d.sync += [
            old.eq(new)
            for old, new in zip(last, (writer.addr, writer.data, writer.en), strict=True)
        ]
        with m.If(~self.write & ~self.host.write):
            m.d.comb += [writer.addr.eq(last[0]), writer.data.eq(last[1]), writer.en.eq(last[2])]
        return m

    assert passes("netlist", "ulx3s-25f")
    monkeypatch.setattr(
        Ram, "elaborate", lambda ram, platform: (sound if ram.staged else rewriting)(ram, platform)
    )
    assert passes("rtl", "ulx3s-25f")
    assert not passes("netlist", "ulx3s-25f")


def test_the_bitstream_matches_and_a_corrupted_one_does_not(monkeypatch, tmp_path):
    assert passes("bitstream")
    sound = gates.plain_bitstream

    def corrupted(design, board):
        """Inverts the first bit of the top LUT in every logic tile of one row."""
        fitting, bitstream = sound(design, board)
        shutil.copytree(bitstream.parent, tmp_path, dirs_exist_ok=True)
        run("yowasp-iceunpack", ["top.bin", "top.asc"], tmp_path)
        text, count = re.subn(
            r"(\.logic_tile \d+ 12\n[01]{40})([01])",
            lambda found: found[1] + "10"[int(found[2])],
            (tmp_path / "top.asc").read_text(),
        )
        assert count
        (tmp_path / "top.asc").write_text(text)
        run("yowasp-icepack", ["top.asc", "top.bin"], tmp_path)
        return fitting, tmp_path / "top.bin"

    monkeypatch.setattr(gates, "plain_bitstream", corrupted)
    assert not passes("bitstream")


@pytest.mark.data
def test_a_design_with_spram_is_refused_as_a_bitstream(refusal):
    assert "use --on netlist" in refusal("check", "mnist-binary-small", "--on", "bitstream")
