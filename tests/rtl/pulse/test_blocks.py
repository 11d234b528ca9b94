"""Each block under cocotb, scored against the golden model."""

import numpy as np
import pytest

from synloom.host.api import load_job
from synloom.rtl.pulse.crossbar import Crossbar, conductance_region
from synloom.rtl.pulse.draws import KeyedDraws
from synloom.rtl.pulse.lists import Lists, line_port
from synloom.sim_models.pulse.formats import CODE_BITS, TOP
from synloom.sim_models.pulse.shape import PulseShape
from synloom.sim_models.randomness import draw
from synloom.testbench.bench import Bench
from synloom.testbench.vectors import loading

EVERYTHING = {
    "network.hidden": [5],
    "device.g_max_variation_share": 0.1,
    "device.apparent_write_noise_share": 0.01,
    "readout.adc_bits": 6,
}


@pytest.mark.parametrize(
    ("preset", "block", "keys"),
    [
        *(("digits-pulse", b, k) for b in ("table-device", "converter") for k in ({}, EVERYTHING)),
        ("digits-pulse", "tile", EVERYTHING),
        ("digits-pulse", "tile", {"network.hidden": [], "device.source": "ideal"}),
        ("stdp", "spike-timer", {}),
    ],
)
def test_block_gives_the_golden_vectors(preset, block, keys):
    job = load_job(preset, None, {"device.source": "ag-a-si"} | keys)
    design = job.design()
    with Bench(design.blocks()[block]()) as bench:
        assert bench.play(job.block_vectors(design, block)) >= 100


def test_crossbar_sums_reads_and_stores():
    rng, shape, lanes = np.random.default_rng(1), PulseShape((4, 5, 2)), 3
    codes = rng.integers(0, TOP + 1, (shape.pairs, 2))
    words = codes.ravel()[conductance_region(shape, lanes).placement()] @ [1, 1 << CODE_BITS]
    crossbar = Crossbar(shape, lanes)
    with Bench(crossbar) as bench:
        bench.play(loading(dict(enumerate(words.ravel().tolist()))))
        for layer, pairs in enumerate(shape.split(codes)):
            access = {"layer": layer, "row": 2, "column": pairs.shape[1] - 1}
            hold = {"i__payload": crossbar.i.payload.shape().const(access).as_bits()}
            bench.exchange(hold=hold, linger=crossbar.PAIR_LATENCY + 1)
            assert bench.peek("pair") == pairs[2, -1] @ [1, 1 << CODE_BITS]
            pairs[2, -1] = 17, TOP
            store = bench.peek("place") | (17 | TOP << CODE_BITS) << len(crossbar.place.as_value())
            bench.exchange({"store": [store]})

            levels = rng.integers(0, 256, len(pairs))
            expected = levels @ (pairs[..., 0] - pairs[..., 1])
            for first in range(0, pairs.shape[1], lanes):
                group = {"layer": layer, "column": first}
                beats = [group | {"row": n, "level": int(x)} for n, x in enumerate(levels)]
                bench.exchange({"i": [*beats, {"close": 1}]}, linger=crossbar.SUM_LATENCY + 1)
                assert bench.peek("sum") == expected[first] % 2**shape.sum_bits


def test_draws_follow_the_slot_key():
    with Bench(KeyedDraws()) as bench:
        bench.exchange(hold={"key": 77, "step": 5, "slot": 3, "rekey": 1}, linger=1)
        bench.exchange(hold={"rekey": 0, "index": 12345}, linger=20)
        assert bench.peek("keyed") and bench.peek("draw") == draw(draw(77, 5 ^ 3 << 27), 12345)
        bench.exchange(hold={"identify": 1, "device_key": 9}, linger=10)
        assert bench.peek("draw") == draw(9, 12345)


def test_lists_keep_their_entries_apart_and_in_order():
    port = line_port(PulseShape((3, 3, 2)))
    lists = Lists(port, 2)
    entries = [(n % 3, {"row": n // 3, "level": 10 + n}) for n in range(12)]
    user = lists.users[1]
    with Bench(lists) as bench:
        for number, entry in entries:
            added = user.append.payload.shape().const({"number": number, "entry": entry}).as_bits()
            hold = {"users__1__append__payload": added, "users__1__append__valid": 1}
            bench.exchange(hold=hold, linger=1)
        bench.exchange(hold={"users__1__append__payload": 0, "users__1__append__valid": 0})
        for number, entry in entries:
            bench.exchange(hold={"users__0__address": port.starts[number] + entry["row"]}, linger=3)
            assert bench.peek("users__1__entry") == user.entry.shape().const(entry).as_bits()
