import itertools
import os
import signal
import sys

import numpy as np
import pytest

from synloom.host.support.page import Page


@pytest.fixture
def no_plots(monkeypatch):
    """Reports without plots: drawing is most of the time of a small saved run."""
    monkeypatch.setattr("synloom.host.runs.saved.run_report", lambda *_: Page("run"))
    monkeypatch.setattr("synloom.host.studies.sweep.sweep_report", lambda *_: Page("sweep"))


@pytest.fixture
def kill_at():
    """Runs ``work`` in a child that gets SIGKILL at its nth call or return, Python's or C's.

    It gives the lines that the child passed to ``tell``. With no ``moment`` the child runs to
    the end, and the last line is the number of moments.
    """

    def run(work, moment=None):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            moments = itertools.count()

            def tell(line):
                os.write(writing, f"{line}\n".encode())

            def watch(*event):
                if next(moments) == moment:
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                sys.setprofile(watch)
                work(tell)
                sys.setprofile(None)
                tell(next(moments))
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            lines = pipe.read().splitlines()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == (0 if moment is None else -signal.SIGKILL)
        return lines

    return run


@pytest.fixture
def measure():
    """Reads of a known device from 2 to 40 µS: its first state, then whole cycles."""

    def measure(pulses=(64, 64), nus=(2, 3.5), cycles=1, write=0.0, read=0.005, seed=0):
        random = np.random.default_rng(seed)
        states = [0.0]
        for count, nu, sign in list(zip(pulses, nus, (1, -1), strict=True)) * cycles:
            for _ in range(count):
                done = states[-1] if sign > 0 else 1 - states[-1]
                step = np.expm1(-nu / count) * (1 / np.expm1(-nu) + done)
                states.append(np.clip(states[-1] + sign * step + write * random.normal(), 0, 1))
        return 2 + 38 * (np.array(states) + read * random.normal(size=len(states)))

    return measure


@pytest.fixture
def table(tmp_path):
    """Writes a header and columns, which may be ragged, and gives the file's path."""

    def table(header, *columns, name="reads.csv"):
        rows = [
            ",".join(str(column[i]) if i < len(column) else "" for column in columns)
            for i in range(max(map(len, columns)))
        ]
        path = tmp_path / name
        path.write_text("\n".join([header] * bool(header) + rows) + "\n", "utf-8")
        return path

    return table
