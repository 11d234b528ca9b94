"""Time each engine and feature through every interface, on inputs that nothing was tuned on.

    OMP_NUM_THREADS=1 python benchmarks/interfaces.py [NAME...]

It prints JSON. Each figure is CPU time, once everything is compiled.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import tomli_w
from cellular_speed import with_scipy
from children import command_line
from workloads import COMMANDS, FEATURES, WORKLOADS

import synloom
from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.host.api import load_job
from synloom.host.engines.cellular.programs import Conditions, load_program
from synloom.host.runs.runner import run_job
from synloom.host.runs.targets import open_target
from synloom.host.support.sections import assign
from synloom.testbench.virtual_board import VirtualBoard

SCALES = 0.1, 1, 10
SIMULATED_SCALES = {"rtl": (0.002, 0.02), "serial": (0.002,)}
"""A simulation runs some thousand times slower than a board."""


def seconds(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


class Stopwatch:
    """Adds up the time spent inside a function."""

    def __init__(self, function):
        self.function, self.seconds = function, 0

    def __call__(self, *arguments):
        spent, result = seconds(self.function, *arguments)
        self.seconds += spent
        return result


def experiment_file(engine, load, folder):
    raw = {"engine": engine}
    for key, value in ({"data.source": load.file} | load.keys).items():
        assign(raw, key, value)
    (folder / "job.toml").write_text(tomli_w.dumps(raw))
    return folder / "job.toml"


def golden(engine, load, folder):
    """``model`` is the job's own work, on data that is already loaded and scaled."""
    experiment = {"engine": engine}
    job = load_job(experiment, load.data, load.keys)
    ways = {
        "model": lambda: run_job(job, open_target(job, "golden")),
        "api": lambda: synloom.run(experiment, load.data, overrides=load.keys),
    }
    if load.estimator is not None:
        x, y, tested = (a.reshape(len(a), -1) if a.ndim > 1 else a for a in load.data[:3])
        ways["estimator"] = lambda: load.estimator.fit(x, y).predict(tested)
    figures = {}
    for name, way in ways.items():
        # The quickest of as many runs as fit in two seconds.
        times = [seconds(way)[0]]
        while sum(times) < 2:
            for cached in "training_set", "test_inputs":
                vars(job).pop(cached, None)
            times.append(seconds(way)[0])
        figures[name] = min(times)
    figures["cli"], figures["cli_megabytes"] = command_line(
        "run", experiment_file(engine, load, folder)
    )
    return figures


def rtl(engine, load, folder):
    """``driver_share`` is the time outside the compiled loop, over that inside it."""
    job = load_job({"engine": engine}, load.data, load.keys)
    with closing(open_target(job, "rtl")) as machine:
        machine._run = loop = Stopwatch(machine._run)
        spent, result = seconds(run_job, job, machine)
    timed = ("train", "test")
    cycles = sum(result.figures.get(f"{phase}_cycles", 0) for phase in timed)
    return {"rtl": spent, "cycles": cycles, "driver_share": spent / loop.seconds - 1}


def serial(engine, load, folder):
    """The host's own time with a simulated ULX3S, beside that of its bytes on a 3 Mbaud line.

    A host that takes less than the line keeps a real board's link full.
    """
    job, board = load_job({"engine": engine}, load.data, load.keys), find_board("ulx3s-85f")
    design = job.design()
    with closing(VirtualBoard.of(fit(design, board, clock_mhz=25))) as virtual:
        machine, step = virtual.driver(design), virtual.step
        virtual.noise = ByteCount()
        # A USB bridge hands over what it has about every millisecond.
        virtual.step = simulator = Stopwatch(lambda: step(25_000))
        spent = seconds(run_job, job, machine)[0]
    return {"host": spent - simulator.seconds, "line": virtual.noise.total / 300_000}


class ByteCount:
    total = 0

    def __call__(self, data):
        self.total += len(data)
        return data


def baseline(engine, load):
    """The usual job in a peer: seconds for the same samples or pixels."""
    if engine == "cellular":
        (template,) = load_program("smooth", Conditions()).template
        theirs = seconds(with_scipy, load.data, template, float)[0]
        return {"smooth_scipy": theirs, "smooth": seconds(synloom.image, "smooth", load.data)[0]}
    return {}


def measured(name, folder):
    """For each size, the work and the figures."""
    if name in COMMANDS:
        command_line(*COMMANDS[name](SCALES[0], folder)[1])
        for scale in SCALES:
            work, arguments = COMMANDS[name](scale, folder)
            yield work, dict(zip(("cli", "cli_megabytes"), command_line(*arguments), strict=True))
        return
    engine, make = name.split()[0], (WORKLOADS | FEATURES)[name]
    golden(engine, make(0.01, folder), folder)
    plan = [(golden, scale) for scale in SCALES]
    if name in WORKLOADS:
        plan += [(f, scale) for f in (rtl, serial) for scale in SIMULATED_SCALES[f.__name__]]
    for measure, scale in plan:
        load = make(scale, folder)
        yield (
            load.work,
            measure(engine, load, folder) | (baseline(engine, load) if scale == 1 else {}),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*WORKLOADS, *FEATURES, *COMMANDS])
    records = []
    for name in parser.parse_args().names:
        with tempfile.TemporaryDirectory() as scratch:
            for work, figures in measured(name, Path(scratch)):
                rounded = {key: float(f"{value:.3g}") for key, value in figures.items()}
                records.append({"name": name, "work": work} | rounded)
                print(records[-1], file=sys.stderr)
    print(json.dumps(records, indent=1))


if __name__ == "__main__":
    main()
