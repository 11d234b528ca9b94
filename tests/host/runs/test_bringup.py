"""`flash` and `doctor --on`, with a stand-in loader and a board in simulation."""

import json
import os
from dataclasses import replace

import pytest

from synloom.boards import build
from synloom.boards.fitting import fit
from synloom.boards.flows import Built
from synloom.boards.table import FT2232, FT4232, find_board
from synloom.driver.link import Link, LinkError
from synloom.host.api import load_job
from synloom.host.engines.register import ENGINES, find_engine
from synloom.host.runs import bringup
from synloom.host.studies import diagnosis
from synloom.rtl.blocks.ram import Ram
from synloom.testbench.virtual_board import VirtualBoard

ICE40_FAILURES = ["Wait for CDONE FAIL", "Wait for CDONE Fail"]
"""What openFPGALoader prints up to 0.13 and from 1.0, as it exits with 0."""
GOWIN_FAILURE = "Either GOWIN_VLD or POR should be set"


class Desk:
    """USB ports, with a simulated board behind some of them."""

    def __init__(self, folder):
        self.folder, self.ports, self.boards, self.opened = folder, {}, {}, []

    def plug(self, port, usb, experiment=None, board="icebreaker", overrides=None, **link):
        self.ports[port] = usb
        if experiment:
            found = find_board(board)
            fitting = fit(load_job(experiment, overrides=overrides).design(found.resources), found)
            self.boards[port] = replace(fitting, link=replace(fitting.link, **link))

    def connect(self, port, baud, seconds=None):
        self.opened.append(port)
        if port not in self.boards:
            raise LinkError(f"no board answers on {port}")
        board = VirtualBoard.of(self.boards[port])
        board.step(1 << 15)
        link = Link(board)
        assert link.greet(1)
        return link

    def loader_says(self, words):
        (self.folder / "say").write_text(words)

    @property
    def loaded(self):
        return (self.folder / "got").read_text().split()[:-1]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    script, bitstream = tmp_path / "openFPGALoader", tmp_path / "top.bin"
    script.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/got\ncat {tmp_path}/say >&2\n')
    script.chmod(0o755)
    desk = Desk(tmp_path)
    desk.loader_says("Wait for CDONE DONE")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(
        build, "build", lambda fitting, **_: Built(fitting, {}, bitstream=bitstream)
    )
    monkeypatch.setattr(bringup, "WAIT_SECONDS", 0.05)
    monkeypatch.setattr(bringup, "usb_ports", lambda: desk.ports)
    for module in bringup, diagnosis:
        monkeypatch.setattr(module, "connect", desk.connect)
    return desk


FLASH = ["flash", "digits-binary", "--board", "icebreaker"]


def test_a_stock_icebreaker_is_told_what_to_add_before_anything_is_loaded(desk, refusal):
    assert "add --write-flash" in refusal(*FLASH)
    assert not (desk.folder / "got").exists()


def test_flash_greets_the_board_and_no_other_device(desk, cli):
    desk.plug("/dev/ttyUSB0", FT2232)
    desk.plug("/dev/ttyUSB1", FT2232, "digits-binary")
    desk.plug("/dev/ttyUSB2", (0x1A86, 0x7523))
    assert json.loads(cli(*FLASH, "--write-flash", "--json").stdout)["port"] == "/dev/ttyUSB1"
    assert desk.loaded == ["--board", "ice40_generic", "--write-flash"]
    assert desk.opened == ["/dev/ttyUSB1"]


@pytest.mark.parametrize("words", [*ICE40_FAILURES, "Wait for CDONE DONE"])
def test_an_fpga_that_did_not_start_is_a_failure_whatever_the_loader_says(desk, refusal, words):
    desk.plug("/dev/ttyUSB1", FT2232)
    desk.loader_says(words)
    line = refusal(*FLASH, "--write-sram")
    assert words in line and "no board answers on /dev/ttyUSB1" in line and "jumpers" in line


def test_a_gowins_failure_is_not_put_down_to_jumpers(desk, refusal):
    desk.loader_says(f"CRC check : FAIL\n{GOWIN_FAILURE}")
    line = refusal("flash", "zvn", "--board", "tang-nano-9k")
    assert GOWIN_FAILURE in line and "jumpers" not in line


def test_the_old_bitstream_still_answering_is_a_failure(desk, refusal):
    desk.plug("/dev/ttyUSB1", FT2232, "digits-binary")
    line = refusal("flash", "zvn", "--board", "icebreaker", "--write-sram")
    assert "still holds another bitstream" in line


@pytest.mark.parametrize(
    ("usb", "options"), [(FT2232, "--board ecpix5"), (FT4232, "--cable ft4232")]
)
def test_each_ecpix5_gets_its_cable_and_then_the_users_options(desk, refusal, usb, options):
    desk.plug("/dev/ttyUSB2", usb)
    refusal("flash", "zvn", "--board", "ecpix5", "--loader", "--freq 1M")
    assert desk.loaded == [*options.split(), "--write-sram", "--freq", "1M"]


def test_another_board_needs_its_programmer_and_port(desk, refusal):
    command = ["flash", "zvn", "--board", "colorlight-5a75b-r7-0"]
    assert "--loader" in refusal(*command)
    assert "--port" in refusal(*command, "--loader", "--cable ft232")


def doctor(cli, status=0):
    return json.loads(cli("doctor", "--on", "port", "--json", status=status).stdout)


@pytest.mark.parametrize("engine", ENGINES)
def test_doctor_tests_whatever_engine_it_finds(desk, cli, engine):
    preset, overrides = find_engine(engine).demo
    desk.plug("port", FT2232, preset, overrides=overrides)
    report = doctor(cli)
    assert report["passed"] and report["bitstream"]["engine"] == engine
    assert report["engine"]["values_compared"] > 20 and report["link"]["retransmissions"] == 0


def test_doctor_finds_the_sdrams_timings(desk, cli):
    desk.plug("port", FT2232, "digits-binary", "ulx3s-85f")
    store = doctor(cli)["store"]
    assert store["passed"] and store["good_read_timings"] == [9, 10]


def test_doctor_names_the_part_that_fails(desk, cli, monkeypatch):
    assert "no board answers" in doctor(cli, status=1)["link"]["fault"]
    sound = Ram.elaborate

    def faulty(self, platform):
        """The store loses its top address bit, and the engine's cells a data bit."""
        m = sound(self, platform)
        (writer,) = m.submodules.cells.write_ports
        (reader,) = m.submodules.cells.read_ports
        if self.depth == 4096:
            m.d.comb += [writer.addr[11].eq(0), reader.addr[11].eq(0)]
        elif self.width == 16:
            m.d.comb += writer.data[0].eq(0)
        return m

    monkeypatch.setattr(Ram, "elaborate", faulty)
    desk.plug("port", FT2232, "digits-binary", store="ram", store_bytes=4096)
    report = doctor(cli, status=1)
    assert report["link"]["passed"] and "[11]" in report["store"]["fault"]
    assert "golden" in report["engine"]["fault"]
