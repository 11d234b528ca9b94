"""Each block's Verilog under cocotb, with no initial values, against the golden model."""

import numpy as np
import pytest

from synloom.host.api import load_job
from synloom.host.engines.perturb.vectors import BlockVectors, answer
from synloom.rtl.perturb.adapter import ConverterAdapter
from synloom.rtl.perturb.rules import controller
from synloom.rtl.perturb.source import DrawSource
from synloom.sim_models.errors import SynloomError
from synloom.sim_models.perturb.array import next_draw
from synloom.sim_models.perturb.converters import Converters, inverse_table
from synloom.sim_models.perturb.shape import Op, Status
from synloom.sim_models.randomness import draw
from synloom.testbench.bench import Bench


def job_of(preset, inputs=1, hidden=1, outputs=2, lanes=(1, 1)):
    keys = {"network.hidden": hidden, "network.level_bits": 6, "data.kind": "truth"}
    keys |= {"build.hidden_lanes": lanes[0], "build.output_lanes": lanes[1]}
    keys |= {"training.probe": 0.16, "training.eta": 0.1} if preset == "xor-paper" else {}
    return load_job(preset, (np.eye(2, inputs), np.eye(2, outputs)), keys)


def play(job, block):
    design = job.design()
    with Bench(design.blocks()[block]()) as bench:
        return bench.play(job.block_vectors(design, block))


def test_the_draw_source_counts_from_each_key():
    with Bench(DrawSource()) as bench:
        assert bench.exchange(linger=20)["o"] == []
        for key in 3, 0xFFFFFFFF:
            bench.reset()
            bench.exchange(hold={"key": key, "load": 1}, linger=1)
            got = bench.exchange(hold={"load": 0}, until={"o": 5})["o"]
            assert got == [draw(key, index) for index in range(5)]


@pytest.mark.parametrize(
    ("sizes", "lanes"), [((1, 1, 1), (1, 1)), ((5, 3, 4), (2, 2)), ((3, 12, 3), (1, 5))]
)
def test_the_network(sizes, lanes):
    assert play(job_of("xor", *sizes, lanes), "network") == 80 * sizes[2]


@pytest.mark.parametrize(
    ("preset", "block"),
    [
        ("xor", "controller"),
        ("xor-paper", "controller"),
        ("xor", "devices"),
        ("xor-paper", "array"),
        ("xor-paper", "adapter"),
    ],
)
def test_a_block_against_its_golden_vectors(preset, block):
    assert play(job_of(preset), block) > 150


def test_the_adapter_with_other_converters():
    job, converters = job_of("xor"), Converters(8, 16, 4)
    with Bench(ConverterAdapter(job.shape, converters)) as bench:
        assert bench.play(BlockVectors(job).adapter(converters)) > 150


def test_the_converters_codes_stand_for_the_loops_volts():
    job, converters = job_of("xor"), Converters()
    loop, levels = job.loop, np.arange(22, 42)
    settings = converters.settings(loop, -2.5, 3.5)
    for level, falling, volts in (32, 0, [-2, 2.3]), (22, 1, [3, -1.4]), (63, 0, [-2, 3.5]):
        codes = np.array(converters.dac_codes(settings, level, falling, 1))
        assert codes * 6 / 4095 - 2.5 == pytest.approx(volts, abs=0.002)
    assert [converters.output(code) / 4096 for code in (0, 2048, 3072)] == [-2, 0, 1]
    assert converters.conductance(512) == 4096
    assert np.abs(inverse_table(loop)[0, job.table[0, levels, 0] >> 6] - levels).max() <= 1
    with pytest.raises(SynloomError, match="widen the DAC"):
        converters.settings(loop, 0, 3.3)


def trial(bench, job, reply, **settings):
    """The last report of a trial in which ``reply`` plays the array."""
    vectors = BlockVectors(job)
    steps, golden = vectors.prepared_controller(100, **settings)
    bench.play(steps)
    array, send = vectors.new_array(), {"start": [0]}
    for _ in range(5000):
        got = bench.exchange(send, linger=3)
        send = {"replies": [r for c in got["commands"] for r in reply(array, c, golden.targets)]}
        if got["reports"] and got["reports"][-1]["status"] != Status.RUNNING:
            return got["reports"][-1]
        if bench.peek("draws__ready"):
            send["draws"] = [next_draw(array)]
    raise AssertionError("the trial did not end")


def test_a_lucky_reading_does_not_end_a_trial():
    job, measured = job_of("xor"), []

    def lucky_at_first(array, command, targets):
        if command["op"] == Op.MEASURE:
            measured.append(command)
            if len(measured) <= 2:
                return [{"value": 64 * int(target)} for target in targets[len(measured) - 1]]
        return answer(array, command)

    with Bench(controller(job.shape)) as bench:
        report = trial(bench, job, lucky_at_first, loops=1)
    assert (report["status"], report["loops"]) == (Status.EXHAUSTED, 1)
    assert report["error"] > 0


def test_an_array_that_never_answers_is_reported():
    job = job_of("xor-paper")
    with Bench(controller(job.shape)) as bench:
        for unanswered in Op.PULSE, Op.MEASURE, Op.READ:

            def mute(array, command, targets, unanswered=unanswered):
                return [] if command["op"] == unanswered else answer(array, command)

            assert trial(bench, job, mute)["status"] == Status.SILENT
            late = bench.exchange({"replies": [{"value": 1}] * 4}, linger=150)
            assert late["reports"] == late["commands"] == []
            bench.reset()


def test_an_array_that_takes_no_command_is_reported():
    job = job_of("xor")
    with Bench(controller(job.shape), stalls=0.99, seed=1) as bench:
        bench.play(BlockVectors(job).prepared_controller(5)[0])
        got = bench.exchange({"start": [0]}, {"reports": 1}, hold={"draws__valid": 1})
    assert got["reports"][0]["status"] == Status.SILENT
