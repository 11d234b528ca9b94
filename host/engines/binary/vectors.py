"""Golden test vectors for the blocks of both rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....driver.packing import beats
from ....rtl.binary.cutter import grid_format
from ....rtl.binary.paper import PaperDesign
from ....rtl.binary.windowed import WindowedDesign
from ....rtl.design import Design
from ....sim_models.binary import paper, windowed
from ....sim_models.binary.faults import Faults, stick
from ....sim_models.binary.shape import CONTRAST_BITS, RATE_BITS, SHARE_BITS, NetworkShape
from ....sim_models.fixed import Array
from ....sim_models.randomness import draw, draws
from ....testbench.vectors import Step

KEY = 0x5EED1234
FAULTY = Faults(0xFA017, 1 << (SHARE_BITS - 2), 1 << (SHARE_BITS - 3), 1 << (SHARE_BITS - 2), 700)


def below(limit: int, purpose: str, *shape: int) -> Array:
    """Random whole numbers that are the same on every machine."""
    return ((draws(1, purpose, int(np.prod(shape))) * limit) >> 32).reshape(shape)


def number(bits: Array) -> int:
    """Bits, the lowest first, as an integer."""
    return int.from_bytes(np.packbits(bits.ravel(), bitorder="little").tobytes(), "little")


def records(**columns: Any) -> list[dict[str, Any]]:
    """Payloads from columns, which may be single values."""
    lists = [column.tolist() for column in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def loading(words: dict[int, int]) -> list[Step]:
    """Store words, by address, through a block's ``host`` port."""
    hold = {"host__select": 1, "host__write": 1}
    steps = [
        Step(hold=hold | {"host__address": address, "host__write_data": word}, linger=1)
        for address, word in words.items()
    ]
    return [*steps, Step(hold=dict.fromkeys(hold, 0), linger=4)]


def active_lines(u: Array, label: int) -> list[dict[str, Any]]:
    """One sample as the paper rule's stream of lines."""
    index = np.union1d(np.flatnonzero(u), [len(u) - 1])
    return records(label=label, index=index, value=u[index], last=index == len(u) - 1)


def paper_writes(net: NetworkShape, u: Array, label: int, rate: int, step: int) -> list[Any]:
    """The cells that the golden model writes for one sample, in the writer's order."""
    cells = np.zeros((1, len(u), net.rows), np.uint8)
    writes = np.zeros(cells.shape, np.uint32)
    labels = np.array([label], np.uint8)
    paper.write(cells, writes, u[None], labels, net.bucket, rate, KEY, step, Faults())
    found = [(line, not cells[0, line, row], row) for line, row in np.argwhere(writes[0]).tolist()]
    return [{"line": line, "row": row, "potentiate": not down} for line, down, row in sorted(found)]


def mixer(design: Design) -> list[Step]:
    key, index = below(2**32, "mixer", 2, 100)
    sent = records(key=key, index=index, tag=index & 1)
    return [Step({"i": sent}, {"o": records(draw=draw(key, index), tag=index & 1)})]


def cell_array(design: PaperDesign) -> list[Step]:
    """Load the last few lines, make the golden model's writes in them, and read them back."""
    net, lanes = design.shape.networks[0], design.lanes(0)
    count, groups = min(net.inputs, 4), -(-net.rows // lanes)
    first = net.inputs - count
    cells = below(2, "cells", net.planes, count, groups * lanes).astype(np.uint8)
    places = list(np.ndindex(count, groups))

    def word(line: int, group: int) -> Array:
        return cells[:, line, group * lanes : (group + 1) * lanes]

    steps = loading({(first + n) * groups + group: number(word(n, group)) for n, group in places})
    u = np.ones(count, np.uint8)
    for step in range(8):
        label, rate = step % net.labels, 3 << (RATE_BITS - 2)
        for write in paper_writes(net, u, label, rate, step):
            (group, lane), up = divmod(write["row"], lanes), write["potentiate"]
            access = {"line": first + write["line"], "group": group, "write": 1}
            select = {"potentiate": up << lane, "depress": (not up) << lane}
            steps.append(Step({"i": [access]}, hold=select, linger=8))
        used = np.ascontiguousarray(cells[..., : net.rows])
        counts, labels = np.zeros(used.shape, np.uint32), np.array([label], np.uint8)
        paper.write(used, counts, u[None], labels, net.bucket, rate, KEY, step, Faults())
        cells[..., : net.rows] = used
    reads = [{"line": first + n, "group": group, "write": 0} for n, group in places]
    return [*steps, Step({"i": reads}, {"o": [number(word(*place)) for place in places]})]


def neuron(design: PaperDesign) -> list[Step]:
    """Sums over the whole range, sums with many ties, and sums that are all equal."""
    net = design.shape.networks[0]
    most, row = 2 ** (net.sum_bits - 1) - 1, np.arange(net.rows)
    z = np.stack([below(2 * span + 1, "z", net.rows) - span for span in (most, 1, 0)])
    expected = []
    for sums, excess in zip(z, paper.excess(z, net.bucket), strict=True):
        expected += records(z=sums, excess=excess, span=excess.max(), row=row, last=row == row[-1])
    return [Step({"i": z.ravel().tolist()}, {"o": expected})]


def row_writer(design: PaperDesign) -> list[Step]:
    steps = []
    for step, net in enumerate(design.shape.networks * 3):
        u = below(2**net.input_bits, f"u{step}", net.inputs).astype(np.uint8)
        label, rate = step % net.labels, (1 << (RATE_BITS - 1)) // (2**net.input_bits - 1)
        hold = {"key": KEY, "step": step, "rate": rate, "bucket": net.bucket}
        expected = paper_writes(net, u, label, rate, step)
        steps.append(Step({"i": active_lines(u, label)}, {"o": expected}, hold, linger=24))
    return steps


def _samples(design: WindowedDesign, count: int) -> tuple[Array, Array, Array]:
    """Random grids, their labels, and the golden model's patches."""
    shape = design.shape
    inputs = below(2, "grids", count, shape.height * shape.padded_width).astype(np.uint8)
    return (
        inputs,
        below(shape.labels, "labels", count),
        windowed.WindowedModel(shape).patches(inputs),
    )


def _patch_records(patches: Array, labels: Array) -> list[dict[str, Any]]:
    return [
        {"patch": int.from_bytes(patch.astype("<u8").tobytes(), "little"), "label": label}
        for sample, label in zip(patches, labels.tolist(), strict=True)
        for patch in sample
    ]


def window_cutter(design: WindowedDesign) -> list[Step]:
    inputs, labels, patches = _samples(design, 3)
    rows = beats(grid_format(design.shape), {"label": labels, "inputs": inputs})
    bits = rows["inputs"].reshape(-1, design.shape.padded_width).tolist()
    sent = records(label=rows["label"], last=rows["last"].ravel())
    sent = [beat | {"inputs": row} for beat, row in zip(sent, bits, strict=True)]
    return [Step({"i": sent}, {"o": _patch_records(patches, labels)})]


def matcher(design: WindowedDesign) -> list[Step]:
    shape = design.shape
    contrast = FAULTY.contrast if shape.faults else 1 << CONTRAST_BITS
    cells = below(2, "templates", shape.lines, shape.patch_bits).astype(np.uint8)
    rows = [
        {"patch": number(row), "bank": line // shape.slots, "slot": line % shape.slots}
        for line, row in enumerate(cells)
    ]
    _, labels, patches = _samples(design, 3)
    templates, expected = windowed.packed_templates(cells, shape), []
    distances = np.empty((shape.windows, shape.rows), np.int32)
    for sample, lines in enumerate(windowed.fire(patches, templates, shape.banks, contrast)):
        for window, patch in enumerate(patches[sample]):
            windowed.measure(templates[window], patch, contrast, distances[window])
        distance, last = distances.ravel()[lines], lines == lines[-1]
        expected += records(line=lines, distance=distance, label=labels[sample], last=last)
    return [
        Step({"write": rows}, hold={"contrast": contrast}, linger=4),
        Step({"i": _patch_records(patches, labels)}, {"o": expected}),
    ]


def voter(design: WindowedDesign) -> list[Step]:
    """Training on two lines of each bank, so that the later scores show the earlier writes."""
    shape, region = design.shape, design.layout.region("votes")
    faults, count, rate = FAULTY if shape.faults else Faults(), 12, 1 << (RATE_BITS - 1)
    slots = below(2, "slots", count, shape.active) * (shape.slots - 1)
    lines = (slots + np.arange(shape.active) * shape.slots).astype(np.uint32)
    labels = below(shape.labels, "labels", count).astype(np.uint8)
    cells = np.zeros(region.shape, np.uint8)
    stick(cells.reshape(shape.lines, -1, 2), faults)
    words = np.append(cells, 0)[region.placement()].reshape(shape.lines, -1, region.element.bits)
    used = [(line, group) for line in np.unique(lines).tolist() for group in range(words.shape[1])]
    steps = loading({n * words.shape[1] + group: number(words[n, group]) for n, group in used})

    weights, writes = windowed.bucket_sums(cells), np.zeros(cells.shape, np.uint32)
    hold = {"train": 1, "key": KEY, "rate": rate, "margin": 1, "contrast": faults.contrast}
    hold["faults"] = sum(
        share << (32 + n * (SHARE_BITS + 1)) for n, share in enumerate(faults[1:4])
    )
    hold["faults"] |= faults.stuck_key
    scores = windowed.vote(lines, labels, cells, weights, writes, True, 1, rate, KEY, 0, faults)[0]
    for step, (active, label, score) in enumerate(zip(lines, labels, scores, strict=True)):
        sent = records(line=active, label=label, last=active == active[-1])
        result = {"label": int(score.argmax()), "scores": score.tolist()}
        steps.append(Step({"i": sent}, {"o": [result]}, hold | {"step": step}))
    return steps


def block_vectors(design: Design, block: str) -> list[Step]:
    makers: list[Callable[[Any], list[Step]]]
    makers = [mixer, cell_array, neuron, row_writer, window_cutter, matcher, voter]
    return {maker.__name__: maker for maker in makers}[block.replace("-", "_")](design)
