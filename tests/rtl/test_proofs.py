"""Proofs of the shared blocks and the link. Each is also refuted on a planted fault."""

import pytest
from amaranth import Assert, Assume, Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from stress.planting import planted
from synloom.rtl.blocks.contest import Contest
from synloom.rtl.blocks.pipeline import Pipeline, delayed, fired
from synloom.rtl.blocks.queue import Queue, Slot
from synloom.rtl.link.protocol import FLAG
from synloom.rtl.link.receiver import Receiver
from synloom.testbench.proof import RefutedError, prove


class Stages(wiring.Component):
    def __init__(self, pipeline):
        self.pipeline = pipeline
        super().__init__({"i": In(stream.Signature(3)), "o": Out(stream.Signature(3))})

    def elaborate(self, platform):
        m = Module()
        pipeline = self.pipeline(m, self.i, value=self.i.payload)
        pipeline.stage()
        pipeline.stage()
        pipeline.finish(self.o)
        m.d.comb += self.o.payload.eq(pipeline["value"])
        return m


class StreamRules(wiring.Component):
    """An offer stands until taken; with ``in_order``, any one payload comes out in its turn."""

    def __init__(self, block, in_order):
        self.block, self.in_order = block, in_order
        super().__init__({**block.signature.members, "mark": In(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.block = block = self.block
        wiring.connect(m, wiring.flipped(self.i), block.i)
        wiring.connect(m, block.o, wiring.flipped(self.o))
        payload = Value.cast(self.o.payload)
        offered = delayed(m, payload)
        with m.If(delayed(m, self.o.valid & ~self.o.ready)):
            m.d.comb += Assert(self.o.valid & (payload == offered))
        if self.in_order:
            inside, ahead, marked, value = Signal(4), Signal(4), Signal(), Signal.like(payload)
            m.d.sync += inside.eq(inside + fired(self.i) - fired(self.o))
            m.d.comb += Assert(~self.o.valid | inside.any())
            with m.If(fired(self.i) & self.mark & ~marked):
                m.d.sync += [
                    marked.eq(1),
                    value.eq(self.i.payload),
                    ahead.eq(inside - fired(self.o)),
                ]
            with m.Elif(marked & fired(self.o)):
                m.d.sync += [ahead.eq(ahead - 1), marked.eq(ahead.any())]
                m.d.comb += Assert(ahead.any() | (payload == value))
        return m


BLOCKS = {
    "pair": (Queue, lambda kind: kind(3), "full | self.i.valid", "self.i.valid"),
    "queue": (Queue, lambda kind: kind(3, 4), "ram.read_enable.eq(move | ~fetched)", "[]"),
    "slot": (Slot, lambda kind: kind(3), "ready.eq(~self.o.valid)", "ready.eq(1)"),
    "pipeline": (Pipeline, Stages, "~sink.valid | sink.ready", "1"),
    "contest": (Contest, lambda kind: kind(3, 3), "ready.eq(~self.o.valid)", "ready.eq(1)"),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_shared_blocks_keep_the_stream_rules(name):
    kind, make, old, new = BLOCKS[name]
    prove(StreamRules(make(kind), in_order=False))
    if in_order := name != "contest":
        prove(StreamRules(make(kind), in_order), bounded=True)
    with pytest.raises(RefutedError):
        prove(StreamRules(make(planted(kind, old, new)), in_order), bounded=True)


class ReleaseRules(wiring.Component):
    """Bytes appear only after a frame with a good CRC and the expected number, and that number
    then moves on, so no frame is executed unchecked or twice.

    Here the CRC unit's verdict is a free input, so that the proof covers every one.
    """

    def __init__(self, kind, patch):
        self.kind, self.patch = kind, patch
        super().__init__({"valid": In(1), "byte": In(8), "ready": In(1), "match": In(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.receiver = receiver = self.kind(8)
        names = self.kind.elaborate.__globals__
        self.patch.setitem(names, "SerialCrc", lambda: FreeCrc(self.match))
        m.d.comb += [receiver.i.valid.eq(self.valid), receiver.i.payload.eq(self.byte)]
        m.d.comb += receiver.o.ready.eq(self.ready)
        recent = Signal(5)
        m.d.sync += recent.eq(Cat(self.valid, recent))
        m.d.comb += Assume(~(self.valid & recent.any()))

        checked = delayed(m, self.valid & (self.byte == FLAG) & self.match, 3)
        before, header = delayed(m, receiver.expected), delayed(m, receiver.header)
        hello = delayed(m, receiver.heard) & header.hello
        stepped = receiver.expected != before
        with m.If(stepped & ~hello):
            m.d.comb += Assert(checked & header.data & (header.sequence == before))
            m.d.comb += Assert(receiver.expected == (before + 1)[:8])
        appeared = delayed(m, receiver.empty & ~receiver.o.valid) & ~receiver.empty
        m.d.comb += Assert(~appeared | stepped)
        return m


class FreeCrc(wiring.Component):
    def __init__(self, match):
        self.match = match
        super().__init__({"data": In(8), "valid": In(1), "start": In(1), "match_detected": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.match_detected.eq(self.match)
        return m


def test_no_frame_is_executed_unchecked_or_twice(monkeypatch):
    prove(ReleaseRules(Receiver, monkeypatch))


@pytest.mark.parametrize(
    ("old", "new"),
    [("crc.match_detected & ", ""), (" & (self.header.sequence == self.expected)", "")],
)
def test_that_proof_fails_without_either_check(old, new, monkeypatch):
    with pytest.raises(RefutedError):
        prove(ReleaseRules(planted(Receiver, old, new), monkeypatch), cycles=130, bounded=True)
