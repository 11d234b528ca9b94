"""The whole engine against the golden model, on arbitrary instructions and cells."""

from contextlib import closing

import pytest

from stress.differential import differential
from synloom.rtl.cellular.engine import CellularBuild, CellularDesign
from synloom.sim_models.cellular.shape import CellularShape
from synloom.testbench.benched import BenchedDriver
from synloom.testbench.compiled import CompiledDriver


def match(design, driver, rounds):
    with closing(driver):
        session, changed = differential(design, driver, 1, rounds)
    assert session.machine.compared > 4 * changed > 0


@pytest.mark.parametrize(
    ("shape", "build"),
    [
        (CellularShape(255, 1), CellularBuild(2, 32, soft_products=True)),
        (CellularShape(5, 2), CellularBuild(1, 32, spiking=True)),
    ],
)
def test_compiled(shape, build):
    design = CellularDesign(shape, build)
    match(design, CompiledDriver.of(design), 96)


@pytest.mark.parametrize(
    ("shape", "build"),
    [
        (CellularShape(100, 2), CellularBuild(1, 32)),
        (CellularShape(255, 1), CellularBuild(2, 32)),
        (CellularShape(4, 1), CellularBuild(1, 32, spiking=True)),
    ],
)
def test_under_stalls_with_no_initial_values(shape, build):
    design = CellularDesign(shape, build)
    match(design, BenchedDriver(design), 7)
