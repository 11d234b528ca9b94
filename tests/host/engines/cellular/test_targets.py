"""The same bits from every target and build."""

from contextlib import closing

import numpy as np
import pytest

import synloom
from synloom.host.api import load_job
from synloom.host.engines.cellular import passes
from synloom.host.engines.cellular.api import run_image
from synloom.host.engines.cellular.job import CellularExperiment, PictureJob
from synloom.host.engines.cellular.pixels import Pixels
from synloom.host.engines.cellular.programs import PROGRAMS
from synloom.host.runs.runner import run_job
from synloom.host.runs.targets import open_target
from synloom.rtl.cellular import stage

SMALL = {"build.line": 32}
WIDE = {"template": [{"A": np.ones((5, 5)) / 60, "B": np.tri(5) / 20, "steps": 5}], "border": 0.5}


@pytest.fixture(scope="module")
def rtl():
    """One simulator for all, as one bitstream serves every program and picture."""
    with closing(open_target(load_job("denoise", limit=1), "rtl")) as machine:
        yield machine


def on_machine(machine, program, picture, sigma=None):
    experiment = CellularExperiment(engine="cellular", program={"sigma": sigma})
    result = run_job(PictureJob(experiment, program, Pixels(picture, 255)), machine)
    assert result.digest == run_image(program, picture, sigma=sigma, bits=8).digest, program
    return result


def test_a_512_by_512_picture_at_a_pixel_a_cycle(rtl, photograph, salted):
    result = on_machine(rtl, "impulse", salted(photograph("camera")))
    assert result["test_samples"] == 5 * 512**2
    assert 0 < result["test_cycles"] / 5 - 512**2 < 2 * (512 + 32)


@pytest.mark.parametrize("size", [(1, 1), (1, 37), (37, 1), (13, 29), (3, 2039)])
def test_every_program_on_awkward_sizes(size, rtl, random, salted):
    picture = salted(random.integers(0, 256, size, np.uint8))
    for program in PROGRAMS:
        on_machine(rtl, program, picture, 0.1 if program == "gaussian" else None)


@pytest.mark.parametrize("program", ["impulse", "gaussian", "hole-fill", WIDE])
def test_passes_bands_and_tiles_change_no_bit(program, photograph, salted, random, monkeypatch):
    picture, mask = salted(photograph("coins")[:, 100:170]), random.random((303, 70)) < 0.1
    whole = run_image(program, picture, freeze=mask)
    assert (whole.outputs["output"] != picture).any()
    monkeypatch.setattr(passes, "MODEL_BAND_PIXELS", 1)
    for stages, line in (1, 12), (3, 31), (10, 41), (64, 70):
        monkeypatch.setattr(passes, "MODEL_STAGES", stages)
        build = {"build.line": line}
        assert run_image(program, picture, freeze=mask, overrides=build).digest == whole.digest


def test_both_synapses_give_the_same_picture():
    spiking = synloom.check("denoise-spiking", limit=120)
    counting = synloom.run("denoise-spiking", limit=120, overrides={"build.spiking": False})
    assert spiking.match and spiking.result.digest == counting.digest
    assert 33 < spiking.result["test_cycles"] / spiking.result["test_samples"] < 35


def test_under_cocotb():
    assert synloom.check("denoise", on="cocotb", limit=42, overrides=SMALL).match


def test_a_planted_fault_fails_the_check(monkeypatch):
    monkeypatch.setattr(stage, "RATE_BITS", stage.RATE_BITS + 1)
    verdict = synloom.check("denoise", on="cocotb", limit=42, overrides=SMALL)
    assert not verdict.match and verdict.difference.where.endswith(", x")
    assert verdict.cause.figures["where"] == "result x"
    assert f"result {verdict.cause.sample}," in verdict.difference.where
    assert verdict.cause.cycle > verdict.cause.sample


@pytest.mark.parametrize(("noise", "program"), [("impulse", "impulse"), ("gaussian", "gaussian")])
def test_the_preset_adds_seeded_noise_and_removes_it(noise, program):
    keys = {"noise.kind": noise, "program.source": program, "data.size": [150, 700]}
    first, again, other = (synloom.run("denoise", overrides=keys, seed=s) for s in (1, 1, 2))
    assert first.digest == again.digest != other.digest
    assert first["psnr_in"] == pytest.approx({"impulse": 15, "gaussian": 20.5}[noise], abs=1)
    assert first["psnr"] > first["psnr_in"] + 3
