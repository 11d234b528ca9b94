"""The pin build, against models of its converters and a floating-point array."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

import synloom
from synloom import SynloomError
from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.host.runs.runner import begin, run_job
from synloom.testbench.bench import Bench
from synloom.testbench.virtual_board import VirtualBoard

PINS = {"array.kind": "pins", "pins.pulse_microseconds": 7, "pins.settle_microseconds": 1}
OTHER_CHIPS = {"pins.dac_bits": 16, "pins.adc_bits": 10, "pins.full_scale": 4}


@contextmanager
def wired(array, folder, preset="xor", **keys):
    job, board = load_job(preset, overrides=PINS | keys), find_board("icebreaker")
    with closing(VirtualBoard.of(fit(job.design(), board))) as virtual:
        virtual.attach(rig := job.pad_model(array))
        with job.attached(None, folder, False):
            yield job, virtual, rig


def test_it_learns_xor_through_serve(cli, example):
    keys = [word for key, value in PINS.items() for word in ("--set", f"{key}={value}")]
    array = f"{example('analog_array')['__file__']}:AnalogArray"
    command = [Path(sys.executable).with_name("synloom"), "serve", "xor", "--board", "icebreaker"]
    with subprocess.Popen([*command, *keys, "--array", array], stdout=subprocess.PIPE) as server:
        try:
            port = server.stdout.readline().decode().strip()
            figures = json.loads(cli("run", "xor", *keys, "--on", port, "--json").stdout)
        finally:
            server.terminate()
    assert figures["converged"] == figures["accuracy"] == 1


@pytest.mark.parametrize(
    ("preset", "keys", "rail"),
    [("xor", {}, 1), ("xor-paper", OTHER_CHIPS | {"training.goal": 0}, 3.5)],
)
def test_the_array_gets_the_pulses_that_python_would_give(watched, tmp_path, preset, keys, rail):
    """They agree to a step of the DAC until the ADC's rounding first turns a decision."""
    keys = keys | {"training.loops": 1, "array.volts": (-2.1, 3.01)}
    with wired(array := watched(rail=rail), tmp_path, preset, **keys) as (job, virtual, rig):
        result = run_job(job, virtual.driver(job.design()))
        assert rig.at_rest
    synloom.run(preset, array=(direct := watched(rail=rail)), overrides=keys)
    assert np.allclose(array.pulses[:54], direct.pulses[:54], atol=0.02)
    logged = np.c_[result.outputs["pulse_device"], result.outputs["pulse_volts"]]
    assert np.allclose(array.pulses, logged) and len(logged) > 80
    assert -2.1 <= logged[:, 1].min() < logged[:, 1].max() <= 3.01
    assert np.allclose(rig.widths, 7e-6, atol=1e-7)


def test_outputs_rest_from_reset_and_when_the_host_falls_silent(watched, tmp_path):
    with wired(array := watched(), tmp_path, **{"training.goal": 0}) as (job, virtual, rig):
        virtual.step(2000)
        assert rig.at_rest and not array.calls
        session = begin(job, virtual.driver(job.design()))
        session.configure(mode=1, last_row=3)
        session.write("targets", np.full((4, 1), 127))
        session.process({"key": np.ones(1, np.uint32), "inputs": np.zeros((1, 2), np.int8)})
        calls = array.calls
        virtual.step(300_000)
        assert rig.at_rest and array.calls == calls > 100


def test_a_budget_is_never_passed(watched, tmp_path):
    keys = {"array.budget": 200, "training.goal": 0}
    with (
        pytest.raises(SynloomError, match="budget of 200"),
        wired(array := watched(), tmp_path, **keys) as (job, virtual, _),
    ):
        run_job(job, virtual.driver(job.design()))
    assert 70 < len(array.pulses) <= 200


@pytest.mark.parametrize("block", ["spi", "adapter"])
def test_an_exported_block_follows_the_keys(block):
    job = load_job("xor", overrides=PINS | OTHER_CHIPS)
    component = job.design().blocks()[block]()
    assert (len(component.dac.payload.code), len(component.adc.payload)) == (16, 10)
    with Bench(component) as bench:
        assert bench.play(job.block_vectors(job.design(), block)) > 10


@pytest.mark.parametrize("on", ["golden", "rtl"])
def test_a_target_with_no_pins_is_refused(refusal, on):
    assert "the port of the board" in refusal("run", "xor", "--set", "array.kind=pins", "--on", on)
