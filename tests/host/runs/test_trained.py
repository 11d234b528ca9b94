"""Bitstreams that start up trained."""

import runpy
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from amaranth.sim import Simulator
from amaranth_boards.icebreaker import ICEBreakerPlatform

import synloom
from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.driver.link import Link
from synloom.host.api import load_job
from synloom.host.engines.loading import job_or_run
from synloom.host.runs.runner import begin, run_job
from synloom.host.runs.trained import start_trained
from synloom.rtl.link.protocol import Command
from synloom.testbench.virtual_board import VirtualBoard

pytestmark = pytest.mark.usefixtures("no_plots")


def classified(job, point, board):
    """The scores of a new host that predicts, and whether it wrote to any space."""
    commands, exchange = [], Link.exchange

    def noting(link, sent):
        commands.extend(sent := list(sent))
        return exchange(link, sent)

    with patch.object(Link, "exchange", noting):
        session = begin(job, board.driver(job.design()), point=point)
        scores = job.classify(session, job.encode(job.data.test_x[:20]))["scores"]
    return scores.tolist(), any(
        command[0] in (Command.WRITE, Command.CLEAR) for command in commands
    )


@pytest.mark.parametrize(
    ("preset", "keys"),
    [
        ("digits-windowed", {"training.epochs": 1, "data.limit": 200}),
        ("digits-pulse", {"training.epochs": 1, "data.limit": 40}),
        ("iris", {"training.trials": 1, "training.loops": 3, "data.folds": 1}),
    ],
)
def test_nothing_is_loaded_until_the_state_has_been_changed(tmp_path, preset, keys):
    golden = synloom.run(preset, overrides=keys, out=tmp_path).outputs["scores"][:20].tolist()
    (job, point), board = job_or_run(str(tmp_path)), find_board("icebreaker")
    fitting = fit(job.design(board.resources), board)
    start_trained(job, fitting.design, point)
    with closing(VirtualBoard.of(fitting)) as virtual:
        assert classified(job, point, virtual) == classified(job, point, virtual) == (golden, False)
        other = load_job(preset, overrides=keys, seed=2)
        result = run_job(other, virtual.driver(other.design()))
        assert result.digest == synloom.run(preset, overrides=keys, seed=2).digest
        assert classified(job, point, virtual) == (golden, True)


def test_a_bitstream_holds_the_run(cli, tmp_path):
    synloom.run("zvn", out=tmp_path)
    done = cli("predict", tmp_path, "zvn", "--scores", "--on", "bitstream")
    assert done.stdout == cli("predict", tmp_path, "zvn", "--scores").stdout
    assert "nothing to load" in done.stderr


def test_a_memory_that_cannot_be_initialised_is_named(refusal, tmp_path):
    synloom.run(
        "digits-windowed", epochs=1, limit=20, overrides={"build.spram": True}, out=tmp_path
    )
    assert "SPRAM, which a bitstream cannot" in refusal("build", tmp_path, "--board", "icebreaker")


def test_the_example_classifies_from_pins(tmp_path):
    labels = synloom.run("zvn", out=tmp_path).outputs["label"]
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples/classify_from_pins.py"))
    plan = ICEBreakerPlatform().build(example["Top"](tmp_path), do_build=False, debug_verilog=False)
    assert plan.files["top.pcf"].count("set_io pixels") == 9
    classifier, shown = example["Classifier"](tmp_path), []

    async def switches(ctx):
        for picture in load_job("zvn").data.test_x[::3] > 127:
            ctx.set(classifier.pixels, int(picture @ 2 ** np.arange(9)))
            await ctx.tick().repeat(600)
            shown.append(ctx.get(classifier.leds))

    simulator = Simulator(classifier)
    simulator.add_clock(1 / 12e6)
    simulator.add_testbench(switches)
    simulator.run()
    assert shown == [1 << label for label in labels[::3]] and set(shown) == {1, 2, 4}
