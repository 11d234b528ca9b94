"""The second network: scores, the margin test, and error-gated writes."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import RATE_BITS, WindowedShape
from ..blocks.arithmetic import popcount, times
from ..blocks.contest import Contest
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..layout import struct
from .drawer import WriteDrawer
from .faults import CONTRAST, FAULTS, FaultCheck, cell_address, sensed
from .lines import result_fields
from .matcher import winner_layout
from .noise import NOISE, noisily_sensed
from .votes import VoteArray, access_layout

EVENTS = data.StructLayout({"step": 1, "updates": 1, "lines_written": 1, "writes_lost": 2})


class Voter(wiring.Component):
    """Classifies a sample's active lines and, in training, corrects a lead below the margin.

    Members
    -------
    i : In(stream.Signature(winner_layout))
    o : Out(stream.Signature(struct))
        The best ``label`` and all ``scores``, from before any correction.
    train : In(1)
        Correct the votes. This and the settings below are steady while a sample is in hand.
    key, step : In(32)
        The random stream and this sample's place in it.
    rate : In(RATE_BITS + 1)
        The chance that a correction writes an active line, in units of 2**-16.
    margin : In(score_bits + 1)
        The lead over its best rival from which a sample's label needs no correction.
    faults : In(FAULTS)
        Stuck cells and failed writes. Only a shape with faults uses it.
    contrast : In(CONTRAST_BITS + 1)
        1 − G_off / G_on, with ``CONTRAST_BITS`` fraction bits. Only a shape with faults uses it.
    noise : In(NOISE)
        Only for a noisy shape: the cells' spread and read noise.
    sensing : Out(1)
        Only for a noisy shape: high for a cycle for each score that is read.
    count : Out(EVENTS)
        What this cycle adds to the engine's counter of that name.
    done : Out(1)
        High for a cycle when a sample is finished, but for writes that keep ``writing`` high.
    writing : Out(1)
        A write is under way.
    host : In(RegionSignature)
        The votes, as in the engine's region ``votes``.
    """

    i: Any
    o: Any
    train: Signal
    key: Signal
    step: Signal
    rate: Signal
    margin: Signal
    faults: Any
    contrast: Signal
    noise: Any
    sensing: Signal
    count: Any
    done: Signal
    writing: Signal
    host: Any

    def __init__(self, shape: WindowedShape, lanes: int, spram: bool = False) -> None:
        self.shape, self.array = shape, VoteArray(shape, lanes, spram)
        super().__init__(
            {
                "i": In(stream.Signature(winner_layout(shape))),
                "o": Out(stream.Signature(struct(result_fields(shape.labels, shape.score_bits)))),
                "train": In(1),
                "key": In(32),
                "step": In(32),
                "rate": In(RATE_BITS + 1),
                "margin": In(shape.score_bits + 1),
                "faults": In(FAULTS),
                "contrast": In(CONTRAST.width),
                "count": Out(EVENTS),
                "done": Out(1),
                "writing": Out(1),
                "host": self.array.signature.members["host"],
            }
            | ({"noise": In(NOISE), "sensing": Out(1)} if shape.noisy else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape = self.shape
        m.submodules.array = array = self.array
        m.submodules.drawer = drawer = WriteDrawer(shape)
        m.submodules.accesses = accesses = Queue(access_layout(shape))
        m.submodules.contest = contest = Contest(shape.labels, shape.score_bits)
        wiring.connect(m, wiring.flipped(self.host), array.host)
        wiring.connect(m, wiring.flipped(self.i), drawer.i)
        wiring.connect(m, accesses.o, array.i)
        m.d.comb += [
            getattr(drawer, n).eq(getattr(self, n)) for n in ("train", "key", "step", "rate")
        ]
        if shape.faults:
            checking = self._check(m, drawer, accesses.i)
            scores = self._sense(m)
        else:
            wiring.connect(m, drawer.o, accesses.i)
            checking, scores = 0, array.o

        verdict, update = contest.o.payload, drawer.update
        with m.If(fired(self.i)):
            m.d.sync += contest.i.payload.label.eq(self.i.payload.label)
        lead = delayed(m, verdict.label_score - verdict.rival_score)
        m.d.sync += update.payload.eq(self.train & (lead < self.margin))
        m.d.comb += [
            contest.i.payload.score.eq(scores.payload),
            contest.i.valid.eq(scores.valid),
            scores.ready.eq(contest.i.ready),
            self.o.payload.eq(Cat(verdict.best, verdict.scores)),
            self.count.step.eq(fired(self.i) & self.i.payload.last & self.train),
            self.count.updates.eq(fired(update) & update.payload),
            self.count.lines_written.eq(fired(drawer.o) & drawer.o.payload.write),
            self.done.eq(drawer.done),
            self.writing.eq(checking | accesses.o.valid | array.writing),
        ]
        with m.FSM():
            with m.State("score"), m.If(contest.o.valid):
                m.d.sync += [array.label.eq(contest.i.payload.label), array.rival.eq(verdict.rival)]
                m.next = "offer"
            with m.State("offer"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "update"
            with m.State("update"):
                m.d.comb += [update.valid.eq(1), contest.o.ready.eq(update.ready)]
                with m.If(update.ready):
                    m.next = "score"
        return m

    def _sense(self, m: Module) -> Any:
        if not self.shape.noisy:
            return sensed(m, self.array.o, self.contrast)
        sense = noisily_sensed(m, self.array.o, self.shape.labels)
        m.d.comb += [sense.noise.eq(self.noise), sense.contrast.eq(self.contrast)]
        m.d.comb += self.sensing.eq(fired(self.array.o))
        return sense.o

    def _check(self, m: Module, drawer: WriteDrawer, sink: Any) -> Any:
        """Mark the pulses that are lost on the way to ``sink``; gives whether any is under way."""
        m.submodules.check = check = FaultCheck(2, access_layout(self.shape))
        access, pulses, fate = drawer.o.payload, check.i.payload, check.o.payload
        for n, label in enumerate((self.array.label, self.array.rival)):
            first = delayed(m, times(label, 2 * self.shape.bucket))
            m.d.comb += pulses.cells[n].eq(cell_address(access.line, first + access.cell))
        m.d.comb += [
            check.faults.eq(self.faults),
            pulses.key.eq(drawer.step_key),
            pulses.tag.eq(access),
            check.i.valid.eq(drawer.o.valid),
            drawer.o.ready.eq(check.i.ready),
            sink.payload.eq(fate.tag),
            sink.payload.lost.eq(fate.lost),
            sink.valid.eq(check.o.valid),
            check.o.ready.eq(sink.ready),
        ]
        with m.If(fired(check.o) & fate.tag.write):
            m.d.comb += self.count.writes_lost.eq(popcount(fate.lost))
        return check.busy
