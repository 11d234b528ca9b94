"""A bench for the link at its UART pins, in which no fallback of the host's hides a fault."""

import json
import struct
from functools import cache

import numpy as np
import pytest

from synloom.driver.link import Decoder, encode_frame
from synloom.driver.machine import no_progress
from synloom.driver.packing import Head, take
from synloom.driver.remote import identify
from synloom.driver.sample_store import Stored
from synloom.driver.wire import command, encode, parameters, with_data
from synloom.host.runs.arbitrary import any_samples
from synloom.rtl.binary.paper import PaperBuild, PaperDesign
from synloom.rtl.binary.windowed import WindowedBuild, WindowedDesign
from synloom.rtl.layout import COUNTERS
from synloom.rtl.link.protocol import MAX_PAYLOAD, Command, LinkBuild, identity
from synloom.rtl.link.sdram import SDRAM_BYTES
from synloom.sim_models.binary.shape import PaperShape, WindowedShape
from synloom.sim_models.errors import GatewareError
from synloom.sim_models.randomness import sample_order
from synloom.testbench.virtual_board import Noise

from .differential import differential

SPARSE = PaperDesign(PaperShape(61, 3, (2,)), PaperBuild(4, 2, 2))
DENSE = WindowedDesign(WindowedShape(7, 10, 3, 4, 2, 3, 4, 2, 3, 3), WindowedBuild(2, 2))
STATIONS = {
    "link-ram": (SPARSE, LinkBuild(24_000_000, 3_000_000, 512, "ram", 1 << 14)),
    "link-sdram": (DENSE, LinkBuild(25_000_000, 3_000_000, 1024, "sdram", SDRAM_BYTES)),
}


def nothing(count):
    pass


def link_bench(design, link, board):
    """Raises at the first thing that is wrong."""
    board.step(1 << 13)
    frames(board)
    driver = board.driver(design)
    assert identify(driver.link) == json.loads(identity(design, link))
    session = differential(design, driver, 0, 1)[0]
    every_kind_of_pass(session)
    assert driver.store.size and driver.store.uploaded_bytes
    assert driver.store.captures == ([9, 10] if link.store == "sdram" else [0])
    head_of_a_vast_set(session, driver)
    assert driver.store.address_faults() == []
    ranges(driver)

    # A new host, in mid-command and mid-frame; it streams its samples over a bad line.
    board.write(encode_frame(command(Command.WRITE, 99), data=1, sequence=driver.link._first))
    board.write(encode_frame(bytes(40), data=1)[:30])
    driver = board.driver(design)
    assert not any(driver.read_counters().values())
    driver.store.size, board.noise = 0, Noise(0.003)
    session = differential(design, driver, 1, 1)[0]
    every_kind_of_pass(session)
    board.noise = Noise()
    full_buffers(board, driver, session, link.store_bytes)
    watchdog(board, driver)


def heard(board, cycles):
    return list(Decoder().feed(board.step(cycles)))


def frames(board):
    """With no client, whose retransmissions would hide a lost frame or a wrong header."""
    assert board.step(2048) == b""
    board.write(encode_frame(hello=1))
    board.step(4096)
    for serial in range(0, 256, 15):
        board.write(encode_frame(bytes([serial, *range(serial, 256)[:15]]), serial=serial))
        assert set(heard(board, 4096)) == {(serial, 0, 1, 1, 0, 0, 0, b"")}
    for bit in range(32):  # Each bit of the remainder alone is wrong.
        frame = bytearray(encode_frame(serial=1))
        frame[-5 + bit // 8] ^= 1 << bit % 8
        board.write(bytes(frame) + frame[-1:])
    assert heard(board, 32 * 1024) == []
    board.write(encode_frame(command(Command.READ, 2 * MAX_PAYLOAD), data=1))
    sizes = [len(frame.payload) for frame in heard(board, 48 * 1024)]
    assert sum(sizes) == 2 * MAX_PAYLOAD and max(sizes) == MAX_PAYLOAD and len(sizes) < 7


def ranges(driver):
    """Lengths that differ from 1 or 2 in one bit."""
    data, store = np.random.default_rng(5).bytes(2100), driver.store
    driver.link.exchange([parameters(0), *with_data(Command.STORE, data)])
    for size in 1, 2, *(low + (1 << bit) for bit in range(1, 12) for low in (1, 2)):
        assert store._narrow(0, data[:size])


def every_kind_of_pass(session):
    random, twin = np.random.default_rng(2), session.machine
    samples = session._fit(any_samples(random, session.layout, 3, 21))
    session.configure(train=1)
    twin.prepare(samples, no_progress)
    twin.process(samples, 0x9E3779B9, nothing)
    session.configure(train=0)
    twin.train(samples, 0x61C88646, nothing)
    labels, checksum = twin.target.label(samples, nothing)
    wanted = twin.golden.label(samples, nothing)
    assert (labels.tolist(), checksum) == (wanted[0].tolist(), wanted[1])
    twin.prepare(head := Head(samples, 5, 7), no_progress)
    twin.process(head, None, nothing)
    state = session.state()
    for region in session.layout.regions:
        session.write(region.name, np.zeros(region.shape, int))
    session.state()
    session.restore(state)


@cache
def first_of(count, key):
    return sample_order(count, key)[:4].tolist()


def head_of_a_vast_set(session, driver):
    """Only the samples that will be read are stored, so that a set may span all the memory."""
    layout, size, twin = session.layout, driver.store.size, session.machine
    random = np.random.default_rng(3)
    for count, key in (size // 8 - 99, 0xDEADBEEF), (size // 32 + 1, 0x21524110):
        samples = session._fit(take(any_samples(random, layout, 3), slice(4, 8)))
        directory, commands = size // 2 - 1 - int(random.integers(64)), []
        for number, index in enumerate(first_of(count, key)):
            data = encode(layout.sample, take(samples, [number]), False)[0].tobytes()
            start = size // 8 * number + int(random.integers(size // 16))
            entry = struct.pack("<II", start, start + len(data))
            for place, part in (start, data), (directory + 4 * index, entry):
                commands += [parameters(place), *with_data(Command.STORE, part)]
        commands.append(driver.store.replay(Stored(directory, count, False), key, 4, mute=True))
        assert driver._pass(commands) == (b"", twin.golden.train(samples, None, nothing))


def full_buffers(board, driver, session, size):
    """A slow host: the counters are a shift register that repeats its last bytes when read."""
    board.latency = 0.004
    pattern = np.random.default_rng(4).bytes(driver.layout.counter_bytes * 150)
    driver.write_space(COUNTERS, pattern)
    echo = driver.read_space(COUNTERS, len(pattern))
    assert echo == pattern[-driver.layout.counter_bytes :] * 150
    # More results than the buffer holds, from the store, which outruns the line.
    session.write_counters(dict.fromkeys(driver.read_counters(), 0))
    driver.store.size = size
    session.process(any_samples(np.random.default_rng(6), driver.layout, 3, 300))
    board.latency = 0


def watchdog(board, driver):
    """Half a sample leaves the engine waiting for good."""
    start = board.cycles
    half = b"\x00" + b"\xff" * (driver.layout.sample.plain_bytes - 2)
    with pytest.raises(GatewareError, match="hung"):
        driver.link.exchange([*with_data(Command.SAMPLES, half), command(Command.MODE)])
    assert driver.layout.patience < board.cycles - start < 1 << 19
