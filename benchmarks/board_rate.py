"""The board rate of an experiment beside its core rate, and the time of a whole run on the board.

    python benchmarks/board_rate.py mnist-mlp --board ulx3s-85f --limit 2000 --epochs 2

The board's own logic is simulated, with its UART at eight clocks a bit to shorten that, and checked
against the golden model. A second host then runs another seed with no digest, and must upload
nothing. The times of the whole preset are worked out from that run's cycles for each sample and
each stored byte, from its bytes at the real baud, and from a USB bridge's latency on each exchange.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

from synloom.boards.fitting import fit
from synloom.boards.table import find_board
from synloom.driver.machine import GoldenMachine, checksum
from synloom.driver.packing import Head, record_count
from synloom.driver.sample_store import SampleStore
from synloom.driver.spaces import region_words
from synloom.driver.wire import writing
from synloom.host.api import load_job
from synloom.host.runs.runner import check_job, run_job
from synloom.host.runs.targets import open_target
from synloom.rtl.link.protocol import MIN_CLOCKS_PER_BIT, PAYLOAD_SHARE, brief_bytes
from synloom.testbench.virtual_board import VirtualBoard

LATENCY_SECONDS = 0.016
GREETING_EXCHANGES = 2


def metered_driver(virtual, job):
    """A driver, and the size and cycles of each of its calls by name."""
    driver, calls = virtual.driver(job.design()), defaultdict(list)

    def meter(owner, name, size):
        method = getattr(owner, name)

        def call(*arguments):
            count, before = size(*arguments), virtual.cycles
            found = method(*arguments)
            calls[name].append((count, virtual.cycles - before))
            return found

        setattr(owner, name, call)

    for name in "train", "label":
        meter(driver, name, lambda samples, *rest: record_count(samples))
    meter(driver.store, "_narrow", lambda start, image, *rest: len(image))
    meter(driver.link, "exchange", lambda commands: 1)
    return driver, calls


class Traffic(GoldenMachine):
    """Counts what would cross the line, and times the host's part in it."""

    def __init__(self, job, fitting):
        super().__init__(job.model(), fitting.design.layout)
        self.counts, self.model_seconds = Counter(), 0.0
        self.store = SampleStore(Mock(), self.layout.sample, "sdram", fitting.link.store_bytes)
        self.store._narrow = self._found

    def _found(self, start, image, passes=1):
        self.counts["stored"] += len(image) * bool(start)
        return True

    def write(self, region, values):
        words = region_words(self.layout.region(region), values).tobytes()
        self.counts["loaded"] += sum(map(len, writing(0, words)))
        super().write(region, values)

    def read(self, region):
        place = self.layout.region(region)
        self.counts["read"] += place.depth * place.word_bytes
        return super().read(region)

    def prepare(self, samples, progress):
        if not self.store.hold(samples.whole if isinstance(samples, Head) else samples, progress):
            raise SystemExit("the data does not fit this board's store")
        return True

    def _results(self, samples, shuffle, advance):
        """With their checksum. Both are the board's work."""
        start, results = time.process_time(), super().process(samples, shuffle, advance)
        found = results, checksum(self.layout, results)
        self.model_seconds += time.process_time() - start
        self.counts["passes"] += 1
        return found

    def train(self, samples, shuffle, advance):
        return self._results(samples, shuffle, advance)[1]

    def label(self, samples, advance):
        self.counts["results"] += record_count(samples) * brief_bytes(self.layout)
        results, found = self._results(samples, None, advance)
        return results["label"], found

    def process(self, samples, shuffle, advance):
        self.counts["results"] += record_count(samples) * self.layout.result_bytes
        return self._results(samples, shuffle, advance)[0]


def whole_run(job, fitting, calls, digest):
    """Seconds on the board by part, once it has the data; and those of the upload."""
    machine, start = Traffic(job, fitting), time.process_time()
    figures = run_job(job, machine, digest=digest)
    host, counts = time.process_time() - start - machine.model_seconds, machine.counts
    hz, line = fitting.link.clock_hz, fitting.link.baud / 10 * PAYLOAD_SHARE

    def seconds(count, call):
        return count * call[1] / call[0] / hz

    def cycles(*names):
        return sum(cycles for name in names for _, cycles in calls[name])

    # Clearing and the self-test, whose bytes the simulated line carried sooner than the real one.
    data_sets = calls["_narrow"][2:]
    setting_up = cycles("exchange") - cycles("train", "label") - sum(n for _, n in data_sets)
    pattern = calls["_narrow"][0][0]
    others = len(calls["exchange"]) - len(calls["train"]) - len(calls["label"])
    tests = seconds(figures["test_samples"], calls["label"][-1])
    parts = {
        "recognise": seconds(counts["stored"], max(data_sets)) + pattern / line,
        "arrays": max(setting_up / hz, (counts["loaded"] + counts["read"]) / line),
        "train": seconds(figures["train_samples"], calls["train"][-1]),
        "test": max(tests, counts["results"] / line),
        "latency": LATENCY_SECONDS * (GREETING_EXCHANGES + others + counts["passes"]),
        "host": host,
    }
    return parts | {"in_all": sum(parts.values()), "upload": counts["stored"] / line}


def golden_seconds(job):
    """The least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        run_job(job, open_target(job, "golden"), digest=False)
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment")
    parser.add_argument("--board", default="ulx3s-85f")
    parser.add_argument("--limit", type=int, default=2000)
    parser.add_argument("--epochs", type=int, default=2)
    arguments = parser.parse_args()

    options = {"limit": arguments.limit, "epochs": arguments.epochs}
    job, board = load_job(arguments.experiment, **options), find_board(arguments.board)
    fitting = fit(job.design(board.resources), board, store=True)
    link = replace(fitting.link, baud=fitting.link.clock_hz // MIN_CLOCKS_PER_BIT)
    with closing(VirtualBoard.of(replace(fitting, link=link))) as virtual:
        virtual.step(1 << 15)
        driver, first = metered_driver(virtual, job)
        if not (verdict := check_job(job, driver)):
            raise SystemExit(f"mismatch: {verdict.difference}")
        other = load_job(arguments.experiment, seed=job.experiment.seed + 1, **options)
        driver, further = metered_driver(virtual, other)
        found = run_job(other, driver, digest=False)["checksum"]
        if found != run_job(other, open_target(other, "golden"), digest=False)["checksum"]:
            raise SystemExit("the further run's checksum is not the golden model's")
        if driver.store.uploaded_bytes:
            raise SystemExit("the further run uploaded its data again")

    figures, hz, whole = verdict.result.figures, link.clock_hz, load_job(arguments.experiment)
    with closing(open_target(job, "rtl", board=board.name)) as core:
        core_cycles = run_job(job, core)["train_cycles"]
    cycles = sum(cycles for _, cycles in first["train"])
    report = {
        "compared": verdict.compared,
        "store": link.store,
        "clock_mhz": hz / 1e6,
        "core_rate": hz * figures["train_samples"] / core_cycles,
        "board_rate": hz * figures["train_samples"] / cycles,
        "board_share": core_cycles / cycles,
        "board_rate_by_pass": [hz * samples / cycles for samples, cycles in first["train"]],
        "golden_seconds": golden_seconds(whole),
        "with_digest": whole_run(whole, fitting, further, True),
        "without_digest": whole_run(whole, fitting, further, False),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
