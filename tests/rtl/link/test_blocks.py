import numpy as np
import pytest

from synloom.driver.link import Decoder, encode_frame
from synloom.driver.packing import beats, pack
from synloom.driver.wire import encode
from synloom.rtl.layout import SampleFormat
from synloom.rtl.link.memories import OnChipMemory
from synloom.rtl.link.protocol import ESCAPE, FLAG
from synloom.rtl.link.receiver import Receiver
from synloom.rtl.link.sender import Sender
from synloom.rtl.link.shuffler import Shuffler
from synloom.rtl.link.unpacker import Unpacker
from synloom.sim_models.fixed import Field
from synloom.sim_models.randomness import sample_order
from synloom.testbench.bench import Bench
from synloom.testbench.simulated import integers

LABEL = (Field("label", 4),)
FORMATS = [
    SampleFormat(LABEL, Field("x", 1, count=1)),
    SampleFormat(LABEL, Field("x", 1, count=37)),
    SampleFormat(LABEL, Field("x", 4, count=7)),
    SampleFormat((), Field("x", 8, count=300)),
    SampleFormat(LABEL, Field("x", 1, count=37), lanes=16),
    SampleFormat((Field("a", 7), Field("b", 12, True)), Field("x", 3, True, 5), lanes=5),
    SampleFormat((Field("a", 9), Field("b", 12, True))),
]


@pytest.mark.parametrize("sample", FORMATS)
def test_unpacker_gives_the_beats_that_the_driver_would(sample):
    rng = np.random.default_rng(0)
    samples = {}
    for field in sample.fields:
        values = rng.integers(field.low, field.high + 1, (6, field.count or 1))
        values *= rng.random(values.shape) < np.array([[0], [1], [0.1], [0], [0.5], [0.02]])
        samples[field.name] = field.fit(values if field.count else values[:, 0])
    expected = integers(pack(sample.beat, beats(sample, samples)))
    with Bench(Unpacker(sample)) as bench:
        for coded in (False, True)[: 1 + bool(sample.vector)]:
            data = encode(sample, samples, coded)[0].tolist()
            options = {"hold": {"coded": coded}, "linger": 9, "raw": True}
            assert bench.exchange({"i": data}, {"o": len(expected)}, **options)["o"] == expected
            assert not bench.peek("busy")


def test_shuffler_gives_the_golden_order():
    with Bench(Shuffler(9)) as bench:
        for count, key in (1, 5), (2, 7), (33, 0xDEADBEEF), (130, 12345678), (20, None):
            bench.exchange(
                hold={"final": count - 1, "key": key or 0, "shuffle": bool(key)}, linger=2
            )
            bench.exchange(hold={"start": 1}, linger=1)
            got = bench.exchange(until={"o": count}, hold={"start": 0})["o"]
            assert got == sample_order(count, key).tolist()
            while bench.peek("busy"):
                assert bench.exchange(linger=30)["o"] == []


@pytest.mark.parametrize("spram", [False, True])
def test_on_chip_memories_keep_bytes_apart(spram):
    addresses = [0, 65535, *(1 << n for n in range(16))]
    writes = [{"address": a, "write": 1, "data": n} for n, a in enumerate(addresses)]
    with Bench(OnChipMemory(65536, spram)) as bench:
        reads = [{"address": a} for a in addresses]
        got = bench.exchange({"access": writes + reads}, {"data": len(addresses)})["data"]
    assert got == list(range(len(addresses)))


def test_receiver_releases_each_sound_frame_once_and_nothing_else():
    def data(sequence, payload):
        return encode_frame(payload, data=1, sequence=sequence)

    damaged = bytearray(data(1, b"bad"))
    damaged[6] ^= 1
    line = [
        data(0, b"before hello"),
        encode_frame(hello=1),
        data(0, bytes([FLAG, ESCAPE, 1])),
        data(0, b"again"),
        damaged,
        data(2, b"early"),
        data(1, bytes(70)),  # more than this buffer holds
        data(1, b"good"),
    ]
    released = []
    with Bench(Receiver(64), stalls=0) as bench:
        for byte in b"".join(line):
            released += bench.exchange({"i": [byte]}, linger=12)["o"]
        released += bench.exchange(linger=50)["o"]
        assert bench.peek("expected") == 2
    assert bytes(released) == bytes([FLAG, ESCAPE, 1]) + b"good"


def test_sender_keeps_bytes_until_acknowledged_and_sends_them_again():
    payload = bytes([FLAG, ESCAPE, *range(60)])

    def carried(line):
        frames = list(Decoder().feed(bytes(line)))
        return frames[0].offset, b"".join(frame.payload for frame in frames)

    with Bench(Sender(128)) as bench:
        assert carried(bench.exchange({"i": payload}, linger=1200)["o"]) == (0, payload)
        header = int.from_bytes(encode_frame(received=50, rewind=1)[:5], "little")
        bench.exchange(hold={"header": header, "heard": 1}, linger=1)
        assert carried(bench.exchange(hold={"heard": 0}, linger=500)["o"]) == (50, payload[50:])
