"""Golden model of the windowed, error-driven rule."""

from typing import Any

import numpy as np

from ..compiling import compiled, ones
from ..fixed import Array
from ..model import Records
from ..randomness import draw
from ..threads import on_cores
from .faults import CellModel, Faults, cell_address, lost, sensed
from .noise import Noise, noisy_sum, within
from .shape import CELL_BITS, CONTRAST_BITS, RATE_BITS, WindowedShape

BATCH = 256
SLOT_BITS = 16


def in_longs(bits: Array) -> Array:
    """The last axis packed into 64-bit words, low bit first, with a word of zeros to spare."""
    packed = np.packbits(bits, axis=-1, bitorder="little")
    words = np.zeros((*bits.shape[:-1], bits.shape[-1] // 64 + 2), "<u8")
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


def packed_templates(cells: Array, shape: WindowedShape) -> Array:
    """The templates by window, 64-bit word and row."""
    rows = in_longs(cells.reshape(shape.windows, shape.rows, shape.patch_bits))
    return rows[..., : -(-shape.patch_bits // 64)].transpose(0, 2, 1).copy()


def bucket_sums(votes: Array, noisy: bool = False) -> Array:
    """G+ − G− over each bucket's rows, by line and label; if ``noisy``, then G+ + G− − rows."""
    sums = (votes[..., 0] - votes[..., 1]).sum(axis=2, dtype=np.int8)
    if not noisy:
        return np.asarray(sums)
    return np.hstack([sums, (votes.sum(axis=(2, 3), dtype=np.int16) - votes.shape[2]).astype("i1")])


@compiled(nogil=True)
def cut(grids: Array, tops: Array, lefts: Array, height: int, width: int) -> Array:
    """Each window's patch, by sample, window and word: its bits row by row, 64 to a word."""
    words = (height * width + 63) // 64
    patches = np.zeros((len(grids), len(tops) * len(lefts), words), np.uint64)
    mask = ~np.uint64(0) >> np.uint64(64 - width)
    strip = np.empty(grids.shape[1], np.uint64)
    for sample in range(len(grids)):
        for column, left in enumerate(lefts):
            first, skip = left >> 6, np.uint64(left & 63)
            for y in range(len(strip)):
                beyond = grids[sample, y, first + 1] << np.uint64(1) << (np.uint64(63) - skip)
                strip[y] = (grids[sample, y, first] >> skip | beyond) & mask
            for y in range(height):
                word, shift = (y * width) >> 6, y * width & 63
                for band, top in enumerate(tops):
                    window, bits = band * len(lefts) + column, strip[top + y]
                    patches[sample, window, word] |= bits << np.uint64(shift)
                    if shift + width > 64:
                        patches[sample, window, word + 1] |= bits >> np.uint64(64 - shift)
    return patches


@compiled(inline="always")
def measure(templates: Array, patch: Array, contrast: int, distances: Array) -> None:
    """Sensed Hamming distances from a patch to a window's templates, given by word and row."""
    distances[:] = 0
    for word in range(len(patch)):
        bits = patch[word]
        for row in range(len(distances)):
            distances[row] += np.int32(ones(templates[word, row] ^ bits))
    if contrast != 1 << CONTRAST_BITS:
        for row in range(len(distances)):
            distances[row] = sensed(distances[row], contrast)


@compiled(nogil=True)
def fire(patches: Array, templates: Array, banks: int, contrast: int) -> Array:
    """The line of each bank's nearest template, for each sample; the lowest wins a tie."""
    windows, _, rows = templates.shape
    slots = rows // banks
    lines = np.empty((len(patches), windows * banks), np.uint32)
    # Samples lie along the innermost loops, which are then long enough to vectorise.
    across = np.ascontiguousarray(patches.transpose(1, 2, 0))
    distances, best = np.empty(len(patches), np.int32), np.empty(len(patches), np.int32)
    for window in range(windows):
        for bank in range(banks):
            best[:] = 2**31 - 1
            for row in range(bank * slots, (bank + 1) * slots):
                measure(across[window], templates[window, :, row], contrast, distances)
                for sample in range(len(best)):
                    best[sample] = min(best[sample], np.int32(distances[sample] << SLOT_BITS | row))
            for sample in range(len(best)):
                lines[sample, window * banks + bank] = window * rows + best[sample] % 2**SLOT_BITS
    return lines


@compiled(inline="always")
def measure_noisily(
    templates: Array,
    patch: Array,
    bits: int,
    banks: int,
    window: int,
    first_read: int,
    contrast: int,
    noise: Noise,
    distances: Array,
) -> None:
    """As ``measure``. Each of a patch's ``bits`` drives one cell, which is on where they differ."""
    measure(templates, patch, 1 << CONTRAST_BITS, distances)
    slots, slot_bits = len(distances) // banks, 1
    while slots > 1 << slot_bits:
        slot_bits += 1
    for bank in range(banks):
        column, read = (window * banks + bank) << slot_bits, (first_read + bank) << slot_bits
        row = distances[bank * slots : (bank + 1) * slots]
        for slot in range(slots):
            on = np.int64(row[slot])
            found = noisy_sum(on, on, bits, column | slot, read | slot, contrast, noise)
            row[slot] = min(max(found, 0), bits)


@compiled(nogil=True)
def fire_noisily(
    patches: Array, templates: Array, bits: int, banks: int, contrast: int, noise: Noise
) -> tuple[Array, Array]:
    """As ``fire``, and each winner's distance."""
    windows, _, rows = templates.shape
    slots, distances = rows // banks, np.empty(rows, np.int32)
    lines = np.empty((len(patches), windows * banks), np.uint32)
    nearest = np.empty(lines.shape, np.int32)
    for sample, window in np.ndindex(len(patches), windows):
        patch, read = patches[sample, window], noise.reads + (sample * windows + window) * banks
        measure_noisily(
            templates[window], patch, bits, banks, window, read, contrast, noise, distances
        )
        for bank in range(banks):
            row = bank * slots + distances[bank * slots : (bank + 1) * slots].argmin()
            lines[sample, window * banks + bank] = window * rows + row
            nearest[sample, window * banks + bank] = distances[row]
    return lines, nearest


@compiled()
def recruit(
    patches: Array,
    templates: Array,
    cells: Array,
    writes: Array,
    cursors: Array,
    novelty: int,
    key: int,
    faults: Faults,
    noise: Noise | None = None,
) -> tuple[int, int]:
    """Write each patch that is far from all its window's rows; count rows, and lost pulses."""
    windows, banks, slots, bits = cells.shape
    distances = np.empty(banks * slots, np.int32)
    recruited = missed = 0
    for sample, window in np.ndindex(len(patches), windows):
        slot, bank = cursors[window]
        if slot == slots:
            continue
        patch, row = patches[sample, window], bank * slots + slot
        own, contrast = templates[window], faults.contrast
        if noise is None:
            measure(own, patch, contrast, distances)
        else:
            read = noise.reads + (sample * windows + window) * banks
            measure_noisily(own, patch, bits, banks, window, read, contrast, noise, distances)
        if distances.min() < novelty:
            continue
        for bit in range(bits):
            value = patch[bit >> 6] >> np.uint64(bit & 63) & np.uint64(1)
            writes[window, bank, slot, bit] += 1
            if lost(faults, key, cell_address(window * banks * slots + row, bit, 0)):
                missed += 1
            elif value != cells[window, bank, slot, bit]:
                cells[window, bank, slot, bit] = value
                templates[window, bit >> 6, row] ^= np.uint64(1) << np.uint64(bit & 63)
        cursors[window] = (slot, bank + 1) if bank + 1 < banks else (slot + 1, 0)
        recruited += 1
    return recruited, missed


@compiled()
def vote(
    lines: Array,
    labels: Array,
    cells: Array,
    weights: Array,
    writes: Array,
    train: bool,
    margin: int,
    rate: int,
    key: int,
    step: int,
    faults: Faults,
    noise: Noise | None = None,
) -> tuple[Array, int, int, int]:
    """Score each sample and, in training, correct it; count updates, lines and lost pulses.

    ``weights`` holds the ``bucket_sums``, kept in step with ``cells`` to spare the sum.
    """
    _, classes, bucket, _ = cells.shape
    scores = np.zeros((len(lines), weights.shape[1]), np.int32)
    half, bits = lines.shape[1] * bucket, 2
    while half >> (bits - 1):
        bits += 1
    updates = written = missed = 0
    for sample in range(len(lines)):
        score, label = scores[sample], int(np.int64(labels[sample]))
        for line in lines[sample]:
            for k in range(len(score)):
                score[k] += weights[line, k]
        rival = -1
        for k in range(classes):
            if noise is None:
                score[k] = sensed(score[k], faults.contrast)
            else:
                on, read = half + score[classes + k], noise.reads + sample * classes + k
                total = np.int64(score[k])
                score[k] = within(
                    noisy_sum(total, on, 2 * half, k, read, faults.contrast, noise), bits
                )
            if k != label and (rival < 0 or score[k] > score[rival]):
                rival = k
        if not train or score[label] - score[rival] >= margin:
            continue
        updates += 1
        step_key = draw(key, step + sample)
        for line in lines[sample]:
            chance = draw(step_key, line)
            if chance >> (32 - RATE_BITS) >= rate:
                continue
            written += 1
            row, plane = divmod((chance % 2**CELL_BITS * 2 * bucket) >> CELL_BITS, 2)
            for side, sign in (label, 1), (rival, -1):
                value = plane ^ (sign > 0)
                writes[line, side, row, plane] += 1
                if lost(faults, step_key, cell_address(line, side * bucket + row, plane)):
                    missed += 1
                elif cells[line, side, row, plane] != value:
                    cells[line, side, row, plane] = value
                    weights[line, side] += sign
                    if noise is not None:
                        weights[line, classes + side] += 2 * value - 1
    return scores[:, :classes], updates, written, missed


class WindowedModel(CellModel):
    """With ``recruit`` it writes templates and gives no result; else it scores, and may train."""

    def __init__(self, shape: WindowedShape) -> None:
        super().__init__()
        self.shape = shape

    def patches(self, inputs: Array) -> Array:
        shape = self.shape
        grids = in_longs(inputs.reshape(len(inputs), shape.height, shape.padded_width))
        tops = np.arange(shape.down) * shape.step_down
        lefts = np.arange(shape.across) * shape.step_across
        return cut(grids, tops, lefts, shape.window_height, shape.window_width)

    def process(self, samples: Records, order: Array) -> Records:
        shape = self.shape
        templates = packed_templates(self.regions["templates"], shape)
        weights = bucket_sums(self.regions["votes"], shape.noisy)
        scores = [np.zeros((0, shape.labels), np.int32)]
        batches = np.split(order, range(BATCH, len(order), BATCH))
        parts = [(x, self.take_reads(0, "templates", len(x) * shape.active)) for x in batches]

        def matched(part: tuple[Array, Noise | None]) -> Any:
            return self._fire(self.patches(samples["inputs"][part[0]]), templates, part[1])

        if self.settings["recruit"]:
            for batch, noise in parts:
                self._recruit(self.patches(samples["inputs"][batch]), templates, noise)
        else:  # The templates are frozen, so only the votes need their turn.
            for batch, lines in zip(batches, on_cores(matched, parts), strict=True):
                scores.append(self._vote(lines, samples["label"][batch], weights))
        score = np.concatenate(scores)
        return {"label": score.argmax(axis=1), "scores": score}

    def _fire(self, patches: Array, templates: Array, noise: Noise | None) -> Any:
        shape, contrast = self.shape, Faults.of(self.settings, 0).contrast
        if noise is None:
            return fire(patches, templates, shape.banks, contrast)
        return fire_noisily(patches, templates, shape.patch_bits, shape.banks, contrast, noise)[0]

    def _recruit(self, patches: Array, templates: Array, noise: Noise | None) -> None:
        settings = self.settings
        recruited, missed = recruit(
            patches,
            templates,
            self.regions["templates"],
            self.writes_to("templates"),
            self.regions["cursors"],
            settings["novelty"],
            settings["write_key"],
            Faults.of(settings, 0),
            noise,
        )
        self.count(rows_recruited=recruited, writes_lost=missed)

    def _vote(self, lines: Array, labels: Array, weights: Array) -> Array:
        settings = self.settings
        scores, updates, written, missed = vote(
            lines,
            labels,
            self.regions["votes"],
            weights,
            self.writes_to("votes"),
            bool(settings["train"]),
            settings["margin"],
            settings["rate"],
            settings["write_key"],
            self.counters["step"],
            Faults.of(settings, 1),
            self.take_reads(1, "votes", len(lines) * self.shape.labels),
        )
        step = len(lines) * settings["train"]
        self.count(step=step, updates=updates, lines_written=written, writes_lost=missed)
        return scores
