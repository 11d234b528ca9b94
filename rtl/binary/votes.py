"""The second network's G+ and G− cells."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import WindowedShape
from ...sim_models.fixed import Array, Field
from ..blocks.arithmetic import times
from ..blocks.pipeline import delayed, fired
from ..blocks.ram import Ram
from ..blocks.spram_array import SpramArray
from ..core import RegionSignature
from ..layout import Region, in_words
from .counting import count_stages, staged_count
from .noise import sum_layout


def vote_region(shape: WindowedShape, lanes: int) -> Region:
    """Cells by (line, label, row, plane). A word holds ``lanes`` buckets of one line."""
    width = lanes * 2 * shape.bucket

    def arrange(index: Array) -> Array:
        return in_words(index.reshape(shape.lines, -1), width, -1)

    logical = (shape.lines, shape.labels, shape.bucket, 2)
    depth = shape.lines * -(-shape.labels // lanes)
    meaning = "1 conducts. Plane 0 is G+ and plane 1 is G−; the lines are the templates, in order."
    element = Field("votes", 1, count=width, meaning=meaning)
    return Region(element, logical, depth, True, arrange, axes=("line", "label", "row", "plane"))


def access_layout(shape: WindowedShape) -> data.StructLayout:
    """A ``line`` to read, perhaps the ``last``; or a ``cell`` of it to ``write``.

    A cell's number is twice its row in the bucket, plus 1 for G−. The two bits of ``lost`` hold
    back the label's pulse and the rival's.
    """
    line, cell = range(max(shape.lines, 2)), range(2 * shape.bucket)
    return data.StructLayout({"line": line, "last": 1, "write": 1, "cell": cell, "lost": 2})


class VoteArray(wiring.Component):
    """Adds up G+ − G− for each label over a sample's lines, and writes single cells.

    An access takes a cycle for each ``lanes`` labels; a write to SPRAM takes two. A run of writes
    must name distinct lines. Send no read until the previous sample's scores have been taken.

    Members
    -------
    i : In(stream.Signature(access_layout))
    label, rival : In(range(labels))
        A write raises the first's bucket and lowers the second's. Steady while ``writing``.
    writing : Out(1)
    o : Out(stream.Signature(signed(score_bits)))
        After the last line, the scores from class 0 up; for a noisy shape in a ``sum_layout``.
    host : In(RegionSignature)
    """

    LATENCY = 4

    i: Any
    label: Signal
    rival: Signal
    writing: Signal
    o: Any
    host: Any

    def __init__(self, shape: WindowedShape, lanes: int, spram: bool = False) -> None:
        self.shape, self.lanes, self.spram = shape, lanes, spram
        self.groups, region = -(-shape.labels // lanes), vote_region(shape, lanes)
        self.width, self.depth = region.element.bits, region.depth
        self.driven, score = 2 * shape.active * shape.bucket, signed(shape.score_bits)
        super().__init__(
            {
                "i": In(stream.Signature(access_layout(shape))),
                "label": In(range(shape.labels)),
                "rival": In(range(shape.labels)),
                "writing": Out(1),
                "o": Out(
                    stream.Signature(sum_layout(score.width, self.driven) if shape.noisy else score)
                ),
                "host": In(RegionSignature(self.width, self.depth)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        access, size = self.i.payload, (self.width, self.depth)
        m.submodules.ram = ram = SpramArray(*size) if self.spram else Ram(*size, staged=True)
        wiring.connect(m, wiring.flipped(self.host), ram.host)

        # A word is written back three cycles after it is read, so a single port serves both if
        # writes start on every other cycle.
        group, free, odd = Signal(range(max(self.groups, 2))), Signal(), Signal()
        writes = Signal(self.LATENCY)
        go, final = self.i.valid & free, group == self.groups - 1
        m.d.sync += [odd.eq(~odd), writes.eq(Cat(go & access.write, writes))]
        m.d.sync += self.writing.eq(go & access.write | writes.any())
        m.d.comb += [
            free.eq(Mux(access.write, odd if self.spram else 1, ~self.writing)),
            self.i.ready.eq(free & final),
        ]
        if self.groups > 1:
            with m.If(go):
                m.d.sync += group.eq(Mux(final, 0, group + 1))
        address = delayed(m, (times(access.line, self.groups) + group)[: len(ram.read_address)])
        m.d.comb += [
            ram.read_address.eq(address),
            ram.write_address.eq(delayed(m, address, ram.latency)),
            ram.write.eq(writes[-1]),
        ]
        cells = 2 * self.shape.bucket
        buckets = [ram.read_data.word_select(lane, cells) for lane in range(self.lanes)]
        m.d.comb += ram.write_data.eq(self._written(m, buckets, group))
        self._score(m, buckets, go & ~access.write, fired(self.i) & ~access.write & access.last)
        return m

    @property
    def _minus(self) -> int:
        """The G− cells of a bucket."""
        return int("10" * self.shape.bucket, 2)

    def _written(self, m: Module, buckets: list[Any], group: Signal) -> Any:
        """The buckets with one cell of the label's raised, and the same of the rival's lowered."""
        access, early, cells = self.i.payload, self.LATENCY - 1, len(buckets[0])
        cell, lost = delayed(m, access.cell, early), delayed(m, access.lost, early)
        first = delayed(m, times(group, self.lanes), early)
        chosen = delayed(m, (1 << cell)[:cells])
        written = []
        for lane, bucket in enumerate(buckets):
            up = (first + lane == self.label) & ~lost[0]
            down = (first + lane == self.rival) & ~lost[1]
            mask = chosen & delayed(m, up | down).replicate(cells)
            written.append(bucket & ~mask | (delayed(m, up).replicate(cells) ^ self._minus) & mask)
        return Cat(bucket[:cells] for bucket in written)

    def _score(self, m: Module, buckets: list[Any], read: Any, last: Any) -> None:
        """The totals form a ring that turns by a word's worth of labels for each word read."""
        shape, lanes = self.shape, self.lanes
        latency = self.LATENCY + count_stages(2 * shape.bucket) + 1
        # G+ − G− is the number of G+ cells that are on and G− cells that are off, less the rows.
        sums = [delayed(m, staged_count(m, b ^ self._minus) - shape.bucket) for b in buckets]
        rings, out = {"total": (self.o.payload, sums)}, self.o.payload
        if shape.noisy:
            counts = [delayed(m, staged_count(m, bucket)) for bucket in buckets]
            rings = {"total": (out.total, sums), "on": (out.on, counts)}
            m.d.comb += out.driven.eq(self.driven)
        turn, shift = [], []
        for name, (first, terms) in rings.items():
            totals = [Signal(first.shape(), name=f"{name}{n}") for n in range(self.groups * lanes)]
            m.d.comb += first.eq(totals[0])
            added = [total + more for total, more in zip(totals, terms, strict=False)]
            turn += [a.eq(b) for a, b in zip(totals, totals[lanes:] + added, strict=True)]
            shift += [a.eq(b) for a, b in zip(totals, [*totals[1 : shape.labels], 0], strict=False)]
        sent = Signal(range(shape.labels))
        summed, ended = delayed(m, read, latency, reset=True), delayed(m, last, latency)
        with m.If(summed):
            m.d.sync += [*turn, self.o.valid.eq(ended)]
        with m.Elif(fired(self.o)):
            m.d.sync += shift
            m.d.sync += sent.eq(sent + 1)
            with m.If(sent == shape.labels - 1):
                m.d.sync += [sent.eq(0), self.o.valid.eq(0)]
