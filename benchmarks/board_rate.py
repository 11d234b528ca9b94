"""The board rate of an experiment, from a served board with its sample store, beside the core rate.

    python benchmarks/board_rate.py mnist-mlp --board ulx3s-85f --limit 2000 --epochs 2

The board's own logic runs behind a pseudo-terminal, and is checked against the golden model. Its
UART runs at eight clocks a bit to shorten the simulation. The times of the whole run are worked
out: its bytes at the real baud, and its training samples at the rate of the last pass simulated.
"""

import argparse
import json
import queue
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace

from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.driver.machine import GoldenMachine, checksum
from synloom.driver.packing import record_count
from synloom.driver.wire import encode, worth_coding
from synloom.host.api import load_job
from synloom.host.runs.runner import check_job, run_job
from synloom.host.runs.targets import open_target
from synloom.rtl.link.protocol import DIRECTORY_BYTES, MIN_CLOCKS_PER_BIT, PAYLOAD_SHARE
from synloom.testbench.serve import serve
from synloom.testbench.virtual_board import VirtualBoard


def served_passes(job, fitting):
    """Values compared, and each training pass's samples and cycles at the top level."""
    link = replace(fitting.link, baud=fitting.link.clock_hz // MIN_CLOCKS_PER_BIT)
    virtual, ports = VirtualBoard.of(replace(fitting, link=link)), queue.Queue()
    threading.Thread(target=serve, args=(virtual, False, ports.put), daemon=True).start()
    machine = open_target(job, ports.get())
    train, passes = machine.train, []

    def metered(samples, shuffle, advance):
        """From the command's first bit to the answer's last."""
        before = virtual.cycles
        found = train(samples, shuffle, advance)
        passes.append((record_count(samples), virtual.cycles - before))
        return found

    machine.train = metered
    verdict = check_job(job, machine)
    if not verdict:
        raise SystemExit(f"mismatch: {verdict.difference}")
    return verdict.compared, passes


class Traffic(GoldenMachine):
    """Counts the bytes that a board with a sample store would send and take."""

    def __init__(self, model, layout):
        super().__init__(model, layout)
        self.bytes, self.stored = Counter(), []

    def write(self, region, values):
        self._move(region)
        super().write(region, values)

    def read(self, region):
        self._move(region)
        return super().read(region)

    def _move(self, region):
        place = self.layout.region(region)
        self.bytes["state"] += place.depth * place.word_bytes

    def prepare(self, samples, progress):
        if not any(samples["inputs"] is inputs for inputs in self.stored):
            self.stored.append(samples["inputs"])
            data, starts = encode(
                self.layout.sample, samples, worth_coding(self.layout.sample, samples)
            )
            self.bytes["upload"] += len(data) + DIRECTORY_BYTES * len(starts)
        return super().prepare(samples, progress)

    def train(self, samples, shuffle, advance):
        return checksum(self.layout, super().process(samples, shuffle, advance))

    def process(self, samples, shuffle, advance):
        self.bytes["testing"] += record_count(samples) * self.layout.result_bytes
        return super().process(samples, shuffle, advance)


def whole_run(job, fitting, rate):
    """Seconds on the board, by part, and CPU-seconds on the golden model."""
    machine = Traffic(job.model(), fitting.design.layout)
    samples = run_job(job, machine)["train_samples"]
    line = fitting.link.baud / 10 * PAYLOAD_SHARE
    board = {part: size / line for part, size in machine.bytes.items()} | {
        "training": samples / rate
    }
    start = time.process_time()
    run_job(job, open_target(job, "golden"))
    return {"board": board, "golden": time.process_time() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment")
    parser.add_argument("--board", default="ulx3s-85f")
    parser.add_argument("--limit", type=int, default=2000)
    parser.add_argument("--epochs", type=int, default=2)
    arguments = parser.parse_args()

    job = load_job(arguments.experiment, limit=arguments.limit, epochs=arguments.epochs)
    board = find_board(arguments.board)
    fitting = fit(job.design(board.resources), board)
    compared, passes = served_passes(job, fitting)
    with closing(open_target(job, "rtl", board=board.name)) as core:
        figures = run_job(job, core).figures
    hz, cycles = fitting.link.clock_hz, sum(cycles for _, cycles in passes)
    rates = [hz * samples / cycles for samples, cycles in passes]
    report = {
        "compared": compared,
        "store": fitting.link.store,
        "clock_mhz": hz / 1e6,
        "core_rate": hz * figures["train_samples"] / figures["train_cycles"],
        "board_rate": hz * figures["train_samples"] / cycles,
        "board_share": figures["train_cycles"] / cycles,
        "board_rate_by_pass": rates,
        "whole_run_seconds": whole_run(load_job(arguments.experiment), fitting, rates[-1]),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
