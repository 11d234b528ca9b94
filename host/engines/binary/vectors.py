"""Golden test vectors for the blocks of both rules."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from ....driver.packing import beats
from ....rtl.binary.cells import CellArray
from ....rtl.binary.cutter import grid_format
from ....rtl.binary.faults import FAULTS
from ....rtl.binary.noise import NOISE
from ....rtl.binary.paper import PaperDesign
from ....rtl.binary.voter import EVENTS
from ....rtl.binary.windowed import WindowedDesign
from ....rtl.core import REGION_LATENCY
from ....rtl.design import Design
from ....sim_models.binary import paper, windowed
from ....sim_models.binary.faults import Faults, stick
from ....sim_models.binary.noise import Noise
from ....sim_models.binary.shape import CONTRAST_BITS, RATE_BITS, SHARE_BITS, NetworkShape
from ....sim_models.fixed import Array
from ....sim_models.randomness import draw
from ....testbench.vectors import Step, loading, reading
from .exercise import any_share, edge_key

FAULTY = Faults(0xFA017, 1 << (SHARE_BITS - 2), 1 << (SHARE_BITS - 3), 1 << (SHARE_BITS - 2), 700)


def number(bits: Array) -> int:
    """Bits, the lowest first, as an integer."""
    return int.from_bytes(np.packbits(bits.ravel(), bitorder="little").tobytes(), "little")


def any_noise(random: Generator) -> tuple[Noise, list[Step]]:
    """Noise of up to a quarter of G_on, and the steps that tell a block of it."""
    noise = Noise(
        *random.integers(2**32, size=3).tolist(), *random.integers(2**11, size=4).tolist()
    )
    values: Any = noise._asdict()
    told = (NOISE.const(values | {"idle": idle}).as_bits() for idle in (1, 0))
    return noise, [Step(hold={"noise": bits}, linger=2) for bits in told]


def records(**columns: Any) -> list[dict[str, Any]]:
    """Payloads from columns, which may be single values."""
    lists = [column.tolist() for column in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def active_lines(u: Array, label: int) -> list[dict[str, Any]]:
    """One sample as the paper rule's stream of lines."""
    index = np.union1d(np.flatnonzero(u), [len(u) - 1])
    return records(label=label, index=index, value=u[index], last=index == len(u) - 1)


def paper_writes(
    net: NetworkShape, u: Array, label: int, rate: int, key: int, step: int
) -> list[Any]:
    """The cells that the golden model writes for one sample, in the writer's order."""
    cells = np.zeros((1, len(u), net.rows), np.uint8)
    writes = np.zeros(cells.shape, np.uint32)
    labels = np.array([label], np.uint8)
    paper.write(cells, writes, u[None], labels, net.bucket, rate, key, step, Faults())
    found = [(line, not cells[0, line, row], row) for line, row in np.argwhere(writes[0]).tolist()]
    return [{"line": line, "row": row, "potentiate": not down} for line, down, row in sorted(found)]


def mixer(design: Design, random: Generator) -> list[Step]:
    key, index = random.integers(2**32, size=(2, 100))
    sent = records(key=key, index=index, tag=index & 1)
    return [Step({"i": sent}, {"o": records(draw=draw(key, index), tag=index & 1)})]


def cell_array(design: PaperDesign, random: Generator) -> list[Step]:
    """Load some words, write into them between reads, and read them back both ways."""
    net, lanes, faults = design.shape.networks[0], design.lanes(0), design.shape.faults
    groups = -(-net.rows // lanes)
    places = [0, net.inputs * groups - 1, *random.integers(net.inputs * groups, size=22).tolist()]
    cells = {place: random.integers(2, size=(net.planes, lanes)) for place in places}

    def access(place: int, write: int) -> dict[str, int]:
        return {"line": place // groups, "group": place % groups, "write": write}

    steps = loading({place: number(word) for place, word in cells.items()})
    for _ in range(12):
        select = random.integers(-1, 2, lanes)
        spared = random.integers(2, size=net.planes) * faults
        hold = {"potentiate": number(select > 0), "depress": number(select < 0)}
        hold |= {"spared": number(spared)} if faults else {}
        sent, expected = [], []
        for place in random.choice(places, 8).tolist():
            sent.append(access(place, write := int(random.integers(2))))
            if write:
                for plane in np.flatnonzero(spared == 0):
                    cells[place][plane, select != 0] = (select[select != 0] > 0) ^ plane
            else:
                expected.append(number(cells[place]))
        writing = (CellArray.LATENCY + 1) * (len(sent) - len(expected))
        steps.append(Step({"i": sent}, {"o": expected}, hold, linger=8, sums={"writing": writing}))
    words = {place: number(word) for place, word in cells.items()}
    reads = Step({"i": [access(place, 0) for place in words]}, {"o": list(words.values())})
    return [*steps, reads, *reading(words)]


def neuron(design: PaperDesign, random: Generator) -> list[Step]:
    """Sums over the whole range, of every size, with many ties, all equal, and in order."""
    net = design.shape.networks[0]
    most, row = 2 ** (net.sum_bits - 1) - 1, np.arange(net.rows)
    spans = *(most >> random.integers(net.sum_bits, size=8)), most, most, 1, 0, most, most
    z = np.stack([random.integers(-span, span + 1, net.rows) for span in spans])
    z[-2], z[-1] = np.sort(z[-2]), -np.sort(np.abs(z[-1]))
    expected = []
    for sums, excess in zip(z, paper.excess(z, net.bucket), strict=True):
        expected += records(z=sums, excess=excess, span=excess.max(), row=row, last=row == row[-1])
    return [Step({"i": z.ravel().tolist()}, {"o": expected})]


def row_writer(design: PaperDesign, random: Generator) -> list[Step]:
    """Among random rows are those just above the label's bucket, and just below."""
    steps = []
    for turn, usual in product(range(12), design.shape.networks):
        bucket = usual.bucket if turn % 4 < 2 else int(random.integers(usual.bucket)) + 1
        net = replace(usual, bucket=bucket)
        u = random.integers(2**net.input_bits, size=net.inputs).astype(np.uint8)
        key, step = random.integers(2**32, size=2).tolist()
        label, rate = int(random.integers(net.labels)), any_share(random, RATE_BITS)
        rate >>= int(random.integers(net.input_bits))
        if turn < 2:
            label, rate, u[-1] = turn + label % (net.labels - 1), 1 << RATE_BITS, 1
            key = edge_key(random, net, label, step, below=turn)
        hold = {"key": key, "step": step, "rate": rate, "bucket": net.bucket}
        expected = paper_writes(net, u, label, rate, key, step)
        checks: Any = {"see": {"step_key": int(draw(key, step))}, "sums": {"done": 1}}
        steps.append(Step({"i": active_lines(u, label)}, {"o": expected}, hold, 24, **checks))
    return steps


def _samples(design: WindowedDesign, random: Generator, count: int) -> tuple[Array, Array, Array]:
    """Random grids from sparse to full, their labels, and the golden model's patches."""
    shape = design.shape
    shares = random.choice([0.05, 0.5, 0.5, 0.95], (count, 1))
    inputs = (random.random((count, shape.height * shape.padded_width)) < shares).astype(np.uint8)
    labels = random.integers(shape.labels, size=count)
    return inputs, labels, windowed.WindowedModel(shape).patches(inputs)


def _patch_records(patches: Array, labels: Array) -> list[dict[str, Any]]:
    return [
        {"patch": int.from_bytes(patch.astype("<u8").tobytes(), "little"), "label": label}
        for sample, label in zip(patches, labels.tolist(), strict=True)
        for patch in sample
    ]


def window_cutter(design: WindowedDesign, random: Generator) -> list[Step]:
    inputs, labels, patches = _samples(design, random, 8)
    rows = beats(grid_format(design.shape), {"label": labels, "inputs": inputs})
    bits = rows["inputs"].reshape(-1, design.shape.padded_width).tolist()
    sent = records(label=rows["label"], last=rows["last"].ravel())
    sent = [beat | {"inputs": row} for beat, row in zip(sent, bits, strict=True)]
    return [Step({"i": sent}, {"o": _patch_records(patches, labels)})]


def matcher(design: WindowedDesign, random: Generator) -> list[Step]:
    """The templates go in through ``write``; then others replace them through ``host``."""
    shape, region = design.shape, design.layout.region("templates")
    contrast = any_share(random, CONTRAST_BITS) if shape.faults else 1 << CONTRAST_BITS
    steps = []
    for through_host in False, True:
        shares = random.choice([0.05, 0.5, 0.5, 0.95], (shape.active, 1, 1))
        cells = random.random((shape.active, shape.slots, shape.patch_bits)) < shares
        cells = cells.reshape(shape.lines, -1).astype(np.uint8)
        if through_host:
            words = dict(enumerate(map(number, np.append(cells, 0)[region.placement()])))
            steps += loading(words, rest=REGION_LATENCY) + reading(dict(list(words.items())[::7]))
        else:
            rows = [
                {"patch": number(row), "bank": line // shape.slots, "slot": line % shape.slots}
                for line, row in enumerate(cells)
            ]
            steps.append(Step({"write": rows}, hold={"contrast": contrast}, linger=4))
        _, labels, patches = _samples(design, random, 4)
        templates, expected = windowed.packed_templates(cells, shape), []
        noise, telling = any_noise(random) if shape.noisy else (Noise(), [])
        found = windowed.fire_noisily(
            patches, templates, shape.patch_bits, shape.banks, contrast, noise
        )
        for lines, distance, label in zip(*found, labels, strict=True):
            expected += records(line=lines, distance=distance, label=label, last=lines == lines[-1])
        sums = {"sensing": len(expected)} if shape.noisy else {}
        steps += [
            *telling,
            Step({"i": _patch_records(patches, labels)}, {"o": expected}, sums=sums),
        ]
    return steps


def voter(design: WindowedDesign, random: Generator) -> list[Step]:
    """Training on two lines of each bank, so that the later scores show the earlier writes."""
    shape, region = design.shape, design.layout.region("votes")
    faults = FAULTY if shape.faults else Faults()
    pairs = random.integers(shape.slots, size=(2, shape.active))
    pairs += np.arange(shape.active) * shape.slots
    cells = (random.random(region.shape) < random.random((shape.labels, 1, 2))).astype(np.uint8)
    stick(cells.reshape(shape.lines, -1, 2), faults)

    def words() -> dict[int, int]:
        found = np.append(cells, 0)[region.placement()]
        used = np.isin(np.arange(len(found)) // (len(found) // shape.lines), pairs)
        return {int(address): number(found[address]) for address in np.flatnonzero(used)}

    steps = loading(words())
    weights, writes = windowed.bucket_sums(cells, shape.noisy), np.zeros(cells.shape, np.uint32)
    held = FAULTS.const({name: getattr(faults, name) for name, _ in FAULTS}).as_bits()
    for turn in range(10):
        lines = np.where(random.integers(2, size=(1, shape.active)), pairs[0], pairs[1]).astype(
            np.uint32
        )
        label, train = random.integers(shape.labels, size=1).astype(np.uint8), turn % 5 < 4
        key, step = random.integers(2**32, size=2).tolist()
        rate, sample = any_share(random, RATE_BITS), (lines, label, cells, weights, writes)
        noise, telling = any_noise(random) if shape.noisy else (None, [])
        (score,) = windowed.vote(*sample, False, 0, rate, key, step, faults, noise)[0]
        margin = int(random.integers(2**shape.score_bits))
        if turn % 2:  # The best label, with a lead just at the margin or just short of it.
            label[0], margin = score.argmax(), int(np.diff(np.sort(score))[-1]) + turn // 2 % 2
        _, *events = windowed.vote(*sample, train, margin, rate, key, step, faults, noise)
        count = sum(
            int(n) << field.offset for n, (_, field) in zip([train, *events], EVENTS, strict=True)
        )
        hold = {"train": train, "key": key, "step": step, "rate": rate, "margin": margin}
        hold |= {"contrast": faults.contrast, "faults": held}
        sent = records(line=lines[0], label=label, last=lines[0] == lines[0, -1])
        result = {"label": int(score.argmax()), "scores": score.tolist()}
        checks: Any = {"see": {"writing": 0}, "sums": {"done": 1, "count": count}}
        checks["sums"] |= {"sensing": shape.labels} if shape.noisy else {}
        steps += telling
        steps.append(Step({"i": sent}, {"o": [result]}, hold, 64 + 8 * shape.active, **checks))
    return steps + reading(words())


def block_vectors(design: Design, block: str, seed: int = 1) -> list[Step]:
    makers: list[Callable[[Any, Generator], list[Step]]]
    makers = [mixer, cell_array, neuron, row_writer, window_cutter, matcher, voter]
    maker = {maker.__name__: maker for maker in makers}[block.replace("-", "_")]
    return maker(design, np.random.default_rng(seed))
