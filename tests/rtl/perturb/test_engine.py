"""The whole engine against the golden model."""

from contextlib import closing

import pytest
from amaranth import Mux

import synloom
from stress.differential import differential
from synloom.rtl.perturb import devices
from synloom.rtl.perturb.design import PerturbBuild, PerturbDesign
from synloom.sim_models.perturb.shape import PerturbShape, Status
from synloom.testbench.benched import BenchedDriver
from synloom.testbench.compiled import CompiledDriver


def ends_of(design, driver, rounds, trials, loops):
    with closing(driver):
        return differential(design, driver, 0, rounds, trials=trials, loops=loops)[1]


@pytest.mark.parametrize(
    ("shape", "build"),
    [
        (PerturbShape(1, 1, 1, 2, 4), PerturbBuild(3, 1, 1)),
        (PerturbShape(5, 7, 3, 5, 7), PerturbBuild(1, 1, 3)),
        (PerturbShape(3, 2, 5, 3, 6, "paper"), PerturbBuild(2, 2, 1)),
    ],
)
def test_extreme_shapes_in_compiled_rtl(shape, build):
    design = PerturbDesign(shape, build)
    trials = 70 if shape.inputs == 1 else 3
    ends = ends_of(design, CompiledDriver.of(design), 14, trials, 3)
    assert ends == {Status.RUNNING, Status.CONVERGED, Status.EXHAUSTED}


@pytest.mark.parametrize(("rule", "cores"), [("adaptive", 2), ("paper", 1)])
def test_every_mode_under_cocotb(rule, cores):
    design = PerturbDesign(PerturbShape(1, 1, 1, 2, 4, rule), PerturbBuild(cores, 1, 1))
    assert Status.EXHAUSTED in ends_of(design, BenchedDriver(design), 1, 3, 1)


def test_xor_matches_with_one_digest_for_any_number_of_cores():
    digest = synloom.run("xor", trials=24).digest
    for build in {}, {"build.cores": 3, "build.output_lanes": 2}:
        verdict = synloom.check("xor", trials=24, overrides=build)
        assert verdict.match
        assert verdict.result.digest == digest


def test_the_papers_rule_matches_pulse_for_pulse():
    keys = {"training.loops": 25, "training.pulses": True, "device.variation": 0.1}
    verdict = synloom.check("xor-paper", trials=2, overrides=keys)
    assert verdict.match
    assert verdict.compared > 4 * 25 * 208


def test_a_planted_fault_fails_the_check(monkeypatch):
    def off_by_one(value, bits):
        return Mux(value[-1], 0, value[:bits] | 1)

    monkeypatch.setattr(devices, "saturated", off_by_one)
    verdict = synloom.check("xor", trials=2)
    assert not verdict.match
    assert "result 0" in verdict.difference.where
