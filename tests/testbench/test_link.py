"""The host's client against a board's real top level, bit by bit at its UART pins."""

import logging
from dataclasses import replace

import numpy as np
import pytest

from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.driver import sample_store
from synloom.driver.link import SILENCE_SECONDS, LinkError, encode_frame
from synloom.driver.machine import no_progress
from synloom.driver.remote import WrongBitstreamError
from synloom.driver.wire import command, with_data
from synloom.host.api import load_job
from synloom.host.runs.runner import check_job, run_job
from synloom.host.runs.targets import open_target
from synloom.rtl.link.protocol import Command
from synloom.sim_models.errors import GatewareError
from synloom.testbench.virtual_board import Noise, VirtualBoard


def digits(limit=30, **options):
    return load_job("digits-binary", limit=limit, epochs=2, **options)


def fitting(board="icebreaker"):
    board = find_board(board)
    return fit(digits().design(board.resources), board)


@pytest.fixture
def power_up():
    boards = []

    def make(chosen=None, **options):
        boards.append(VirtualBoard.of(chosen or fitting(), **options))
        boards[-1].step(1 << 15)
        return boards[-1]

    yield make
    for board in boards:
        board.close()


def matches(board, job=None):
    job = job or digits()
    driver = board.driver(job.design())
    assert check_job(job, driver).match
    return driver


@pytest.mark.parametrize("error", [-0.02, 0.02])
def test_a_baud_error_costs_no_frame_even_at_eight_clocks_a_bit(power_up, error):
    fastest = fitting().lean()
    fastest = replace(fastest, link=replace(fastest.link, baud=fastest.link.clock_hz // 8))
    assert matches(power_up(fastest, baud_error=error)).link.retransmissions == 0


@pytest.mark.parametrize("stored", [False, True])
def test_a_thousand_faults_change_no_bit(power_up, stored):
    board = power_up(fitting() if stored else fitting().lean())
    board.noise = Noise(0.006, seed=stored)
    while board.noise.faults < (200 if stored else 1000):
        driver = matches(board)
        assert driver.link.retransmissions > 0
        assert bool(driver.store.uploaded_bytes) <= stored


def test_payload_fills_the_line_despite_usb_latency(power_up):
    board = power_up()
    driver = board.driver(digits().design())
    board.latency = 0.016
    payload = np.random.default_rng(0).bytes(120_000)
    start = board.now()
    driver.link.exchange(with_data(Command.STORE, payload))
    assert len(payload) / (board.now() - start) >= 0.9 * fitting().link.baud / 10


def test_a_data_set_is_sent_once_and_recognised_by_the_next_host(power_up):
    board = power_up()
    first = matches(board)
    assert 2 * 30 * 9 < first.store.uploaded_bytes < 2 * 31 * 14
    assert matches(board).store.uploaded_bytes == 0
    assert matches(board, digits(31)).store.uploaded_bytes > 0


def windowed(seed):
    keys = {"training.recruit_on": 11}
    return load_job("digits-windowed", overrides=keys, limit=30, epochs=2, seed=seed)


@pytest.mark.parametrize("stored", [False, True])
def test_without_a_digest_a_board_sends_labels_and_the_golden_checksum(power_up, stored):
    board = find_board("icebreaker")
    board = power_up(fit(windowed(1).design(board.resources), board, store=stored))
    received, checksums = {}, set()
    for seed, digest in (1, True), (2, False), (3, False):
        job = windowed(seed)
        golden = run_job(job, open_target(job, "golden"))
        driver = board.driver(job.design())
        result = run_job(job, driver, digest=digest)
        received[digest] = driver.link._received
        assert result.history == golden.history and result["counters"] == golden["counters"]
        assert result.outputs["label"].tolist() == golden.outputs["label"].tolist()
        if digest:
            assert result.digest == golden.digest
        else:
            checksums.add(result["checksum"])
            assert run_job(job, open_target(job, "golden"), digest=False)["checksum"] in checksums
            assert driver.store.uploaded_bytes == 0
    assert len(checksums) == 2
    assert received[False] < 500 and received[True] > 5000


def test_data_that_does_not_fit_streams(power_up):
    small = replace(fitting(), link=replace(fitting().link, store="ram", store_bytes=512))
    assert 30 * 9 < matches(power_up(small)).store.uploaded_bytes < 31 * 14


def test_sdram_finds_its_capture_timing_and_matches(power_up):
    driver = matches(power_up(fitting("ulx3s-85f")))
    assert driver.store.captures == [9, 10]
    assert driver.store.uploaded_bytes > 0


@pytest.mark.parametrize(("length", "cause"), [(100, "checksum is wrong"), (0, "self-test")])
def test_a_flipped_bit_in_the_store_is_caught_and_the_run_streams(
    power_up, monkeypatch, caplog, length, cause
):
    write = sample_store._write

    def flipping(start, image, advance):
        return write(start, image[:-1] + bytes([image[-1] ^ (len(image) > length)]), advance)

    monkeypatch.setattr(sample_store, "_write", flipping)
    monkeypatch.setattr(logging.getLogger("synloom"), "propagate", True)
    matches(power_up())
    assert cause in caplog.text


def test_a_new_host_takes_over_in_mid_command_and_mid_frame(power_up):
    board = power_up()
    driver = board.driver(digits().design())
    unfinished = command(Command.SAMPLES, 5000) + b"\x03\xff\xff"
    board.write(encode_frame(unfinished, data=1, sequence=driver.link._first))
    board.write(encode_frame(bytes(200), data=1)[:90])
    board.step(20_000)
    matches(board)


def test_the_wrong_shape_is_refused_by_name(power_up):
    with pytest.raises(WrongBitstreamError, match=r"has buckets = \[32\], not \[5\]"):
        power_up().driver(digits(overrides={"network.buckets": [5]}).design())


def test_a_board_that_resets_is_reported(power_up):
    driver = power_up().driver(digits().design())
    driver.link.transport = power_up()
    with pytest.raises(LinkError, match="was reset"):
        driver.read_counters()


def test_a_silent_board_is_reported_in_time(power_up):
    board = power_up()
    driver = board.driver(digits().design())
    board.write = lambda data: None
    with pytest.raises(LinkError, match="fell silent"):
        driver.read_counters()
    assert SILENCE_SECONDS < board.now() < 5


def test_a_hung_engine_is_reported(power_up):
    board = power_up()
    job = digits()
    driver = board.driver(job.design())
    # Half a sample leaves the engine waiting for good.
    half = [*with_data(Command.SAMPLES, b"\x00\xff"), command(Command.MODE)]
    with pytest.raises(GatewareError, match="hung"):
        driver.link.exchange(half)


def test_no_samples_is_no_work(power_up):
    job = digits()
    driver = power_up().driver(job.design())
    nothing = {name: values[:0] for name, values in job.training_set.items()}
    driver.prepare(nothing, no_progress)
    assert driver.process(nothing, 1, print)["scores"].shape == (0, 10)
