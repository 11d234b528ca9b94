"""Testing whatever bitstream a board holds: its link, its sample store and its engine."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np

from ...driver.link import Link
from ...driver.machine import GoldenMachine
from ...driver.remote import RemoteDriver, WrongBitstreamError, identify
from ...driver.serial_port import connect
from ...driver.spaces import counter_bytes
from ...rtl.design import Design
from ...rtl.layout import COUNTERS
from ...rtl.link.protocol import VERSION
from ...sim_models.errors import SynloomError
from ...testbench.twin import DifferenceError, Twin
from ..engines.register import ENGINES, find_engine
from ..runs.session import Session

LINK_BYTES = 1 << 14
ROUNDS = 3

Finding = dict[str, Any]
"""``passed``, with figures or the ``fault``."""


def diagnose(port: str, baud: int | None) -> dict[str, Finding]:
    """A finding for each test. It overwrites the engine's state and the store."""
    try:
        link = connect(port, baud)
    except SynloomError as error:
        return {"link": {"passed": False, "fault": str(error)}}
    with closing(link.transport):
        try:
            driver = RemoteDriver(link, _design(link))
        except SynloomError as error:
            return {"bitstream": {"passed": False, "fault": str(error)}}
        findings = {"bitstream": {"passed": True, **driver.design.identity}}
        tests: dict[str, Callable[[RemoteDriver], Finding]] = {
            "link": _link,
            "store": _store,
            "engine": _engine,
        }
        for name, test in tests.items():
            try:
                findings[name] = test(driver)
            except (SynloomError, DifferenceError) as error:
                findings[name] = {"passed": False, "fault": str(error)}
                break
    return findings


def _design(link: Link) -> Design:
    version, engine, (name, *values), *_ = identify(link)
    designs = find_engine(engine).designs if engine in ENGINES and version == VERSION else {}
    for design in designs:
        kind = get_type_hints(design)["shape"]
        if kind.__name__ == name and len(values) == len(kind.__dataclass_fields__):
            shape = _rebuilt(kind, values)
            return design(shape, design.default_build(shape, None))
    raise WrongBitstreamError(f"this {engine} bitstream is of another version: flash it again")


def _rebuilt(kind: Any, value: Any) -> Any:
    """A dataclass or a tuple from the JSON list of its values, as its annotations describe it."""
    if not isinstance(value, list):
        return value
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*map(_rebuilt, get_type_hints(kind).values(), value))
    return tuple(_rebuilt(get_args(kind)[0], item) for item in value)


def _link(driver: RemoteDriver) -> Finding:
    """The counters are a shift register that keeps the last bytes, and repeats them when read."""
    size = len(counter_bytes(driver.layout, driver.read_counters()))
    pattern, start = os.urandom(LINK_BYTES // size * size), time.monotonic()
    driver.write_space(COUNTERS, pattern)
    echo = driver.read_space(COUNTERS, len(pattern))
    return {
        "passed": echo == pattern[-size:] * (len(pattern) // size),
        "baud": getattr(driver.link.transport, "baud", None),
        "bytes_a_second": round(2 * len(pattern) / (time.monotonic() - start)),
        "retransmissions": driver.link.retransmissions,
    }


def _store(driver: RemoteDriver) -> Finding:
    store = driver.store
    found: Finding = {"passed": True, "kind": store.kind, "bytes": store.size}
    if not store.size:
        return found
    if not store.self_test():
        return found | {"passed": False, "fault": "a pattern does not read back"}
    if store.kind == "sdram":
        found |= {"good_read_timings": store.captures, "read_timing": store.capture}
    if bits := store.address_faults():
        found |= {"passed": False, "fault": f"address bits {bits} reach no place of their own"}
    return found


def _engine(driver: RemoteDriver) -> Finding:
    """Arbitrary settings, state and samples, beside the golden model."""
    design = driver.design
    model, exercise = find_engine(design.engine).designs[type(design)]
    twin = Twin(GoldenMachine(model(design.shape), design.layout), driver)
    exercise(Session(twin), design, np.random.default_rng(0), ROUNDS)
    return {"passed": True, "values_compared": twin.compared}
