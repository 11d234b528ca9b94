"""Choosing the SDRAM's read timing, on a memory whose timings misread at known rates."""

import struct
import zlib

import numpy as np
import pytest

from synloom.driver.machine import no_progress
from synloom.driver.sample_store import SampleStore
from synloom.rtl.layout import SampleFormat
from synloom.rtl.link.protocol import Command
from synloom.sim_models.fixed import Field

SAMPLE = SampleFormat((), Field("x", 8, count=100))


def store_with(sound_bytes):
    """Each timing in ``sound_bytes`` misreads once in so many bytes, and the others always."""
    cells, read = bytearray(1 << 21), dict.fromkeys(range(16), 0)

    def exchange(commands):
        data, at, answer, crc = b"".join(commands), 0, b"", 0
        while at < len(data):
            code, n = struct.unpack_from("<BH", data, at)
            at += 3
            if code == Command.MODE:
                capture = n >> 3
            elif code == Command.PARAMETERS:
                start, stop, _ = struct.unpack_from("<III", data, at)
                at += n
            elif code == Command.STORE:
                cells[start : start + n] = data[at : at + n]
                at += n
            elif code == Command.VERIFY:
                before, period = read[capture], sound_bytes.get(capture, 1)
                read[capture] += stop - start
                crc = zlib.crc32(cells[start:stop]) ^ (before // period != read[capture] // period)
            else:
                answer += struct.pack("<I", crc)
        return answer

    return SampleStore(exchange, SAMPLE, "sdram", len(cells))


def samples(count):
    return {"x": np.random.default_rng(0).integers(1, 256, (count, 100), np.uint8)}


@pytest.mark.parametrize(
    ("sound_bytes", "count", "chosen"),
    [
        ({8: 1e12, 9: 1e12, 10: 1e12}, 10, 9),
        ({9: 1e12, 10: 20_000}, 10, 9),  # passes any short pattern, and these samples too
        ({9: 1e12, 10: 400_000}, 5000, 9),  # fails only on the data set
        ({9: 20_000, 10: 1e12}, 10, 10),
    ],
)
def test_a_marginal_timing_gives_way_to_a_sound_one(sound_bytes, count, chosen):
    store = store_with(sound_bytes)
    assert store.hold(samples(count), no_progress)
    assert store.capture == chosen


def test_with_only_marginal_timings_the_samples_stream():
    assert store_with({9: 20_000, 10: 30_000}).hold(samples(10), no_progress) is None
