import fcntl
import json
import os
import subprocess
import sys
import termios
from array import array
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import serial
from serial import serialposix

import synloom
from synloom.driver import serial_port
from synloom.driver.remote import WrongBitstreamError


@contextmanager
def serving(*arguments):
    program = [Path(sys.executable).with_name("synloom"), "serve", *arguments]
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.mark.parametrize("extra", [[], ["--socket", "--fault-rate=0.002", "--baud-error=2"]])
def test_check_matches_through_pyserial(cli, refusal, extra):
    with serving("digits-binary", "--board", "icebreaker", *extra) as (server, port):
        options = ["digits-binary", "--limit", 20, "--epochs", 1, "--json"]
        checked = json.loads(cli("check", *options, "--on", port).stdout)
        assert checked["match"]
        assert checked["digest"] == json.loads(cli("run", *options).stdout)["digest"]
        line = refusal("check", "zvn", "--on", port, "--set", "training.gamma=0.5")
        assert "has inputs = 64, not 9: run synloom flash zvn" in line
        server.kill()
        server.wait()
        assert "cannot open" in refusal("check", *options, "--on", port)


def test_the_remedy_for_a_wrong_bitstream_has_no_placeholder(cli, refusal, tmp_path):
    cli("run", "digits-windowed", "--epochs", 1, "--limit", 20, "--out", tmp_path / "run")
    with serving("digits-binary", "--board", "icebreaker") as (_, port):
        command = ["predict", tmp_path / "run", "digits", "--on", port]
        flash = f"run synloom flash {tmp_path / 'run'}"
        assert refusal(*command).endswith(f"{flash}, with your board's name after --board")
        assert refusal(*command, "--board", "hx8k").endswith(f"{flash} --board hx8k")
        with pytest.raises(WrongBitstreamError, match="save this run with out="):
            synloom.run({"engine": "binary", "data": {"source": "digits"}}, on=port)


@pytest.fixture
def new_glibc(monkeypatch):
    """From 2.42, tcsetattr refuses the BOTHER by which pyserial asks for an unlisted rate."""
    sound = termios.tcsetattr

    def tcsetattr(descriptor, when, attributes):
        if serialposix.BOTHER in attributes[4:6]:
            raise termios.error(22, "Invalid argument")
        sound(descriptor, when, attributes)

    monkeypatch.setattr(termios, "tcsetattr", tcsetattr)


def test_six_megabaud_is_set_and_a_missed_greeting_is_one_line(new_glibc, refusal, monkeypatch):
    monkeypatch.setattr(serial_port, "SILENCE_SECONDS", 1.5)
    near, far = os.openpty()
    with pytest.raises(termios.error):
        serial.Serial(os.ttyname(far), 6_000_000)
    with closing(serial_port.SerialTransport(os.ttyname(far))) as transport:
        for baud in 6_000_000, 3_000_000, 12_000_000:
            assert transport.set_baud(baud)
            settings = array("i", [0] * 64)
            fcntl.ioctl(far, serialposix.TCGETS2, settings)
            assert settings[10] == baud
    assert "no board answers" in refusal("run", "zvn", "--on", os.ttyname(far))
    os.close(near)
    os.close(far)


def test_a_rate_that_the_driver_refuses_is_named(refusal, monkeypatch):
    def refuse(port, baud):
        raise termios.error(22, "Invalid argument")

    monkeypatch.setattr(serial.Serial, "_set_special_baudrate", refuse)
    near, far = os.openpty()
    line = refusal("run", "zvn", "--on", os.ttyname(far), "--baud", 6_000_000)
    assert "cannot run at 6000000 baud" in line
    os.close(near)
    os.close(far)


def test_a_port_with_no_board_is_reported(refusal, monkeypatch):
    monkeypatch.setattr(serial_port, "SILENCE_SECONDS", 0.5)
    assert "no board answers on loop://" in refusal("run", "zvn", "--on", "loop://")


@pytest.mark.parametrize("algorithm", ["mixed-precision", "tiki-taka"])
def test_convolutions_and_both_algorithms_match_through_the_port(cli, algorithm):
    keys = "network.convolutions=[3]", "network.kernel=3", "network.hidden=[]"
    keys = [part for key in (*keys, f"training.algorithm={algorithm}") for part in ("--set", key)]
    with serving("digits-pulse", "--board", "ulx3s-85f", "--no-store", *keys) as (_, port):
        done = cli(
            "check", "digits-pulse", "--on", port, "--limit", 40, "--epochs", 2, *keys, "--json"
        )
        assert json.loads(done.stdout)["counters"]["pulses"] > 0
