"""Samples a second: what the core can take, and what the serial line can bring it."""

from contextlib import closing

from ...boards.fitting import Fitting
from ...boards.tools import log
from ...driver.machine import Advance
from ...driver.packing import record_count
from ...driver.wire import encode, worth_coding
from ...rtl.link.protocol import PAYLOAD_SHARE
from ...sim_models.fixed import Array
from ...sim_models.model import Records
from ...testbench.compiled import CompiledDriver
from .classifier import ClassifierJob
from .job import Job, Row
from .runner import run_job


class _Metered(CompiledDriver):
    """Counts the bytes that the link would carry to the board, and from it."""

    samples = sent = returned = 0

    def train(self, samples: Records, shuffle: int | None, advance: Advance) -> int:
        returned = self.returned
        checksum = super().train(samples, shuffle, advance)
        self.returned = returned
        return checksum

    def stream(self, samples: Records, shuffle: int | None, advance: Advance) -> Array:
        results, sample = super().stream(samples, shuffle, advance), self.layout.sample
        self.samples += record_count(samples)
        self.sent += len(encode(sample, samples, worth_coding(sample, samples))[0])
        self.returned += len(results) * self.layout.result_bytes
        return results


def measure_rates(job: Job, fitting: Fitting) -> Row:
    """From the cycles and bytes of a brief run of this build in compiled RTL."""
    if not job.emulated:  # The array sets the pace.
        return {}
    machine = _Metered.of(fitting.design)
    with closing(machine):
        figures = run_job(job.shortened(job.experiment.BRIEF), machine).figures
    core = {
        phase: fitting.link.clock_hz * figures[f"{phase}_samples"] / figures[f"{phase}_cycles"]
        for phase in ("train", "test")
        if figures.get(f"{phase}_cycles")
    }
    log.info("Rates are from a brief run of %s samples", f"{machine.samples:,}")
    if isinstance(job, ClassifierJob):
        log.info("A rule that writes only on errors gets faster as it learns")
    line = fitting.link.baud / 10 * PAYLOAD_SHARE
    return {
        "core_rate": core,
        "link_rate": line * machine.samples / max(machine.sent, machine.returned),
    }
