"""Golden model of the paper rule."""

import numpy as np

from ..compiling import compiled
from ..fixed import Array
from ..model import Records
from ..randomness import draw
from .faults import CellModel, Faults, cell_address, lost, sensed
from .noise import Noise, noisy_sum, within
from .shape import RATE_BITS, ROW_ADDRESS, ROW_BITS, PaperShape

BATCH = 1024


@compiled()
def read(weights: Array, u: Array) -> Array:
    """z = (G+ − G−)·u for each sample, with ``weights`` indexed by line and row."""
    z = np.zeros((len(u), weights.shape[1]), np.int32)
    for sample in range(len(u)):
        total = z[sample]
        for line in range(u.shape[1]):
            level = np.int32(u[sample, line])
            if level:
                column = weights[line]
                for row in range(len(total)):
                    total[row] += level * column[row]
    return z


@compiled()
def add_noise(z: Array, on: Array, driven: Array, bits: int, contrast: int, noise: Noise) -> None:
    """Turn the ideal sums, by sample and row, into the sensed ones."""
    for sample, row in np.ndindex(z.shape):
        number = noise.reads + sample * z.shape[1] + row
        cells = np.int64(on[sample, row]), np.int64(driven[sample])
        z[sample, row] = within(
            noisy_sum(z[sample, row], cells[0], cells[1], row, number, contrast, noise), bits
        )


def excess(z: Array, bucket: int) -> Array:
    """max(0, z − z_c), where z_c is each sample's ``bucket``-th largest z."""
    critical = np.partition(z, -bucket, axis=1)[:, -bucket, None]
    return np.maximum(z - critical, 0)


def neuron(z: Array, bucket: int, bits: int) -> Array:
    """(z − z_c) / (z_max − z_c) as a code of ``bits`` bits: rounded down, saturated at the top."""
    above = excess(z, bucket)
    span = np.maximum(above.max(axis=1, keepdims=True), 1)
    return np.minimum(above * 2.0**bits / span, 2**bits - 1).astype(np.uint8)


@compiled()
def write(
    cells: Array,
    writes: Array,
    u: Array,
    labels: Array,
    bucket: int,
    rate: int,
    key: int,
    step: int,
    faults: Faults,
) -> tuple[int, int]:
    """Write each sample into a row of its bucket and against a row outside.

    Gives the number of lines written, and of pulses lost to faults.
    """
    planes, lines, rows = cells.shape
    written = missed = 0
    for sample in range(len(u)):
        step_key = draw(key, step + sample)
        first = labels[sample] * bucket
        inside = first + (((draw(step_key, ROW_ADDRESS) % 2**ROW_BITS) * bucket) >> ROW_BITS)
        outside = ((draw(step_key, ROW_ADDRESS + 1) % 2**ROW_BITS) * (rows - bucket)) >> ROW_BITS
        if outside >= first:
            outside += bucket
        for line in range(lines):
            level = u[sample, line]
            if level and draw(step_key, line) >> (32 - RATE_BITS) < rate * level:
                written += 1
                for plane in range(planes):
                    for row, value in (inside, 1 - plane), (outside, plane):
                        writes[plane, line, row] += 1
                        if lost(faults, step_key, cell_address(line, row, plane)):
                            missed += 1
                        else:
                            cells[plane, line, row] = value
    return written, missed


class PaperModel(CellModel):
    """Chained networks. ``train`` = k writes network k and gives no result; 0 classifies."""

    def __init__(self, shape: PaperShape) -> None:
        super().__init__()
        self.shape = shape

    def process(self, samples: Records, order: Array) -> Records:
        shape, train = self.shape, self.settings["train"]
        cells = [self.regions[f"cells{k + 1}"] for k in range(len(shape.buckets))]
        weights = [g[0].astype(np.int8) - g[1:].sum(axis=0, dtype=np.int8) for g in cells]
        scores = [np.zeros((0, shape.labels), np.int64)]
        for start in range(0, max(len(order), 1), BATCH):
            batch = order[start : start + BATCH]
            u = samples["inputs"][batch]
            last = (train or len(cells)) - 1
            for k in range(last):
                u = neuron(self._read(k, weights[k], u), shape.buckets[k], shape.hidden_bits)
            if train:
                self._write(last, u, samples["label"][batch])
            else:
                z, bucket = self._read(last, weights[last], u), shape.buckets[last]
                out = z if self.settings["raw_scores"] else excess(z, bucket)
                scores.append(out.reshape(len(batch), shape.labels, bucket).sum(axis=2))
        score = np.concatenate(scores)
        return {"label": score.argmax(axis=1), "scores": score}

    def _read(self, network: int, weights: Array, u: Array) -> Array:
        z, region = read(weights, u), f"cells{network + 1}"
        if not self.shape.faults:
            return z
        z, contrast = z.astype(np.int64), self.settings["contrast"]
        if (noise := self.take_reads(network, region, z.size)) is None:
            return sensed(z, contrast)
        net, power = self.shape.networks[network], u.astype(np.float64) ** 2
        on = power @ self.regions[region].sum(axis=0, dtype=np.float64)  # Whole, and so exact.
        add_noise(z, on, net.planes * power.sum(axis=1), net.sum_bits, contrast, noise)
        return z

    def _write(self, network: int, u: Array, labels: Array) -> None:
        region, settings = f"cells{network + 1}", self.settings
        written, missed = write(
            self.regions[region],
            self.writes_to(region),
            u,
            labels,
            self.shape.buckets[network],
            settings["rate"],
            settings["write_key"],
            self.counters["step"],
            Faults.of(settings, network),
        )
        self.count(step=len(u), lines_written=written, writes_lost=missed)
