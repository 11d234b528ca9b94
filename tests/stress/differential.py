"""Running an engine's bench on its gateware and its golden model side by side."""

from contextlib import suppress
from unittest.mock import patch

import numpy as np

from synloom.driver.machine import GoldenMachine
from synloom.host.engines.register import find_engine
from synloom.host.runs.session import Session
from synloom.testbench.twin import Twin


def differential(design, driver, seed, rounds, **options):
    """Raises at the first difference; gives the session, and what the bench gives."""
    model, bench = find_engine(design.engine).designs[type(design)]
    session = Session(Twin(GoldenMachine(model(design.shape), design.layout), driver))
    return session, bench(session, design, np.random.default_rng(seed), rounds, **options)


class CutShortError(Exception):
    pass


def cut_short(design, driver, seed):
    """Reset a compiled driver's gateware in the middle of samples or, for even seeds, a load."""
    random, whole = np.random.default_rng(seed), driver.exchange
    left = random.integers(8 if seed % 2 else 30)

    def exchange(samples, control):
        nonlocal left
        left -= bool(len(samples) if seed % 2 else len(control))
        if left >= 0:
            return whole(samples, control)
        driver.abandon(samples, control, int(2 ** random.uniform(1, 11)))
        raise CutShortError

    driver.reset()
    with patch.object(driver, "exchange", exchange), suppress(CutShortError):
        differential(design, driver, seed, 100)
        raise AssertionError("the bench ended before it was cut short")


def whole_bench(design, driver):
    """A long run, and short ones after resets in mid-command; gives the values compared."""
    compared = differential(design, driver, 0, 48)[0].machine.compared
    for seed in range(1, 9):
        cut_short(design, driver, seed)
        compared += differential(design, driver, seed, 2)[0].machine.compared
    return compared
