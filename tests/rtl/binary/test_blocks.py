"""A cocotb bench for each block of both rules, scored against the golden model."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring

from synloom.host.engines.binary.vectors import (
    FAULTY,
    active_lines,
    block_vectors,
    number,
    records,
)
from synloom.rtl.binary.cells import CellArray, cell_region
from synloom.rtl.binary.drawer import WriteDrawer
from synloom.rtl.binary.faults import FAULTS, FaultCheck, Sense
from synloom.rtl.binary.neuron import BucketSummer, Normaliser
from synloom.rtl.binary.paper import PaperBuild, PaperDesign
from synloom.rtl.binary.ranker import Ranker
from synloom.rtl.binary.reader import RowReader
from synloom.rtl.binary.recruiter import Recruiter
from synloom.rtl.binary.votes import VoteArray, vote_region
from synloom.rtl.binary.windowed import WindowedBuild, WindowedDesign
from synloom.rtl.blocks.spram_array import SpramArray
from synloom.sim_models.binary import faults, paper, windowed
from synloom.sim_models.binary.shape import PaperShape, WindowedShape
from synloom.sim_models.randomness import draws
from synloom.testbench.bench import Bench
from synloom.testbench.vectors import Step, loading

KEY = 0x5EED1234
PAPER = PaperDesign(PaperShape(11, 3, (5, 2), input_bits=2), PaperBuild(4, 2, 2))
NET = PAPER.shape.networks[0]
SHAPE = WindowedShape(5, 10, 3, 6, 2, 2, rows=10, banks=2, labels=3, bucket=3)
WINDOWED = WindowedDesign(SHAPE, WindowedBuild(2, 2))
WIDE = WindowedDesign(replace(SHAPE, faults=True), WindowedBuild(8, 3, spram=True))
NOISY = WindowedDesign(replace(SHAPE, faults=True, noisy=True), WindowedBuild(2, 2))
HELD_FAULTS = FAULTS.const({name: getattr(FAULTY, name) for name, _ in FAULTS}).as_bits()


def below(limit, purpose, *shape):
    return ((draws(1, purpose, int(np.prod(shape))) * limit) >> 32).reshape(shape)


def play(block, *steps):
    with Bench(block) as bench:
        assert bench.play(steps) > 2


def words_of(region, values):
    return dict(enumerate(map(number, np.append(values, 0)[region.placement()])))


@pytest.mark.parametrize(
    ("design", "name"),
    [(PAPER, name) for name in PAPER.blocks()]
    + [(design, name) for design in (WINDOWED, WIDE, NOISY) for name in ("matcher", "voter")]
    + [(WINDOWED, "window-cutter")],
)
def test_exported_block(design, name):
    play(design.blocks()[name](), *block_vectors(design, name))


@pytest.mark.parametrize("rank", [1, 4, 13])
def test_ranker(rank):
    z = np.stack([below(2 * span + 1, "z", 13) - span for span in (31, 1, 0, 31)])
    found = records(critical=np.sort(z)[:, -rank], largest=z.max(axis=1))
    play(Ranker(6, 13, rank, 4), Step({"i": z.ravel().tolist()}, {"o": found}))


class ReadArray(wiring.Component):
    def __init__(self):
        self.array = CellArray(NET.inputs, NET.rows, 4)
        self.reader = RowReader(NET, 4, self.array)
        ports = {name: self.reader.signature.members[name] for name in "io"}
        super().__init__(ports | {"host": self.array.signature.members["host"]})

    def elaborate(self, platform):
        m = Module()
        m.submodules += [self.array, self.reader]
        wiring.connect(m, wiring.flipped(self.i), self.reader.i)
        wiring.connect(m, wiring.flipped(self.host), self.array.host)
        wiring.connect(m, self.reader.access, self.array.i)
        wiring.connect(m, self.array.o, self.reader.cells)
        wiring.connect(m, self.reader.o, wiring.flipped(self.o))
        return m


def test_row_reader():
    cells = below(2, "cells", 2, NET.inputs, NET.rows).astype(np.int8)
    u = below(4, "u", 4, NET.inputs).astype(np.uint8)
    u[1], u[2] = 0, 3
    sent = [line for sample in u for line in active_lines(sample, 0)]
    z = paper.read(cells[0] - cells[1], u).ravel().tolist()
    words = words_of(cell_region("cells", NET.inputs, NET.rows, 4, 2), cells)
    play(ReadArray(), *loading(words), Step({"i": sent}, {"o": z}))


def neuron_output():
    z = np.stack([below(2 * span + 1, "z", NET.rows) - span for span in (33, 2, 0)])
    row, sent = np.arange(NET.rows), []
    for sums, excess in zip(z, paper.excess(z, NET.bucket), strict=True):
        sent += records(z=sums, excess=excess, span=excess.max(), row=row, last=row == row[-1])
    return z, sent


def test_normaliser():
    z, sent = neuron_output()
    lines = [line for u in paper.neuron(z, NET.bucket, 3) for line in active_lines(u, 2)]
    play(Normaliser(NET, 3), Step({"i": sent}, {"o": lines}, {"label": 2}))


def test_bucket_summer():
    z, sent = neuron_output()
    steps = [
        Step({"i": sent}, {"o": out.reshape(-1, NET.bucket).sum(axis=1).tolist()}, {"raw": raw})
        for raw, out in enumerate((paper.excess(z, NET.bucket), z))
    ]
    play(BucketSummer(NET, 12), *steps)


def test_fault_check():
    cells = below(2**31, "cells", 60, 2)
    sent = [{"key": KEY + n, "cells": pair, "tag": n} for n, pair in enumerate(cells.tolist())]
    fates = [
        {
            "lost": number(np.array([faults.lost(FAULTY, KEY + n, int(c)) for c in pair])),
            "stuck_on": number(faults.share(FAULTY.stuck_key, pair) < FAULTY.stuck_on),
            "tag": n,
        }
        for n, pair in enumerate(cells)
    ]
    play(FaultCheck(2, 6), Step({"i": sent}, {"o": fates}, {"faults": HELD_FAULTS}))


def test_sense():
    sums = list(range(-32, 32))
    steps = [
        Step({"i": sums}, {"o": [faults.sensed(z, c) for z in sums]}, {"contrast": c})
        for c in (1024, 512, 1, 1023)
    ]
    play(Sense(6), *steps)


@pytest.mark.parametrize(("lanes", "spram"), [(1, True), (2, False), (3, False)])
def test_the_drawer_names_the_golden_writes_and_the_vote_array_makes_them(lanes, spram):
    region, rate = vote_region(SHAPE, lanes), 40_000
    cells = below(2, "votes", *region.shape).astype(np.uint8)
    lines = (np.arange(SHAPE.active) * SHAPE.slots + 1).astype(np.uint32)
    reads = records(line=lines, last=lines == lines[-1])
    drawing, voting = [], loading(words_of(region, cells))
    for step, margin in enumerate([999, -999, 999, 999]):
        counts, label = np.zeros(cells.shape, np.uint32), np.array([step % 3], np.uint8)
        state = cells, windowed.bucket_sums(cells), counts
        scores, update, *_ = windowed.vote(
            lines[None], label, *state, True, margin, rate, KEY, step, faults.Faults()
        )
        pulsed, cell = np.nonzero(counts[:, step % 3].reshape(SHAPE.lines, -1))
        writes = records(line=pulsed, write=1, cell=cell)
        hold = {"train": 1, "key": KEY, "step": step, "rate": rate}
        drawing.append(Step({"i": reads, "update": [update]}, {"o": reads + writes}, hold))
        rival = max({0, 1, 2} - {step % 3}, key=lambda k: (scores[0, k], -k))
        voting.append(Step({"i": reads}, {"o": scores[0].tolist()}))
        voting.append(Step({"i": writes}, hold={"label": step % 3, "rival": rival}))
    play(WriteDrawer(SHAPE), *drawing)
    play(VoteArray(SHAPE, lanes, spram), *voting)


def test_recruiter():
    shape = replace(SHAPE, height=3, width=6, rows=4, faults=True)
    patches = below(2**18, "patches", 9, 1, 1).astype(np.uint64)
    patches[2] = patches[1]
    cells = np.zeros((1, 2, 2, 18), np.uint8)
    faults.stick(cells.reshape(4, 18, 1), FAULTY)
    templates, cursors = windowed.packed_templates(cells, shape), np.zeros((1, 2), np.uint8)
    steps, distances = loading({0: 0}), np.empty(4, np.int32)
    for patch in patches:
        slot, bank = cursors[0].tolist()
        windowed.measure(templates[0], patch[0], FAULTY.contrast, distances)
        winners = records(distance=distances.reshape(2, 2).min(axis=1))
        state = templates, cells, np.zeros(cells.shape, np.uint32), cursors
        recruited, _ = windowed.recruit(patch[None], *state, 5, KEY, FAULTY)
        sent = [{"patch": int(patch[0, 0])}]
        rows = (
            [{"patch": number(cells[0, bank, slot]), "bank": bank, "slot": slot}]
            if recruited
            else []
        )
        hold = {"novelty": 5, "key": KEY, "faults": HELD_FAULTS}
        steps.append(Step({"i": sent, "winners": winners}, {"probe": sent, "write": rows}, hold))
    assert cursors.tolist() == [[2, 0]]
    play(Recruiter(shape), *steps)


def test_spram_array_spans_sprams_in_width_and_depth():
    words = dict(zip([0, 16383, 16384, 19999], below(2**20, "words", 4).tolist(), strict=True))
    with Bench(SpramArray(20, 20_000)) as bench:
        bench.play(loading(words))
        for address, word in words.items():
            bench.exchange(hold={"read_address": address}, linger=3)
            assert bench.peek("read_data") == word
