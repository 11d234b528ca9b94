"""The paper rule's engine: chained networks, trained one after another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring

from ...sim_models.binary.shape import RATE_BITS, NetworkShape, PaperShape
from ...sim_models.fixed import Field, bits_for
from ..blocks.arithmetic import popcount
from ..blocks.contest import Contest
from ..blocks.mixer import Mixer
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..core import Core
from ..design import Design, check_build
from ..layout import Counter, Layout
from ..resources import Resources
from .cells import CellArray, cell_region
from .faults import WRITES_LOST, FaultCheck, cell_address, fault_settings, sensed, set_faults
from .lines import STEP, WRITE_KEY, copy_line, result_fields, sample_format, samples_in_flight
from .neuron import BucketSummer, Neuron, Normaliser
from .noise import noise_settings, noisily_sensed, reads_counter, set_noise
from .reader import RowReader
from .writer import RowWriter


@dataclass(frozen=True)
class PaperBuild:
    """Rows accumulated at once in the first network and in later ones, and compared at once."""

    lanes: int
    hidden_lanes: int
    compare_lanes: int

    def __post_init__(self) -> None:
        check_build(self, powers_of_two=True, **dict.fromkeys(vars(self), (1, 1024)))


def _at_most(lanes: int, rows: int) -> int:
    return min(lanes, 1 << bits_for(rows - 1))


class PaperDesign(Design):
    engine = "binary"
    shape: PaperShape
    build: PaperBuild

    @classmethod
    def default_build(cls, shape: PaperShape, resources: Resources | None) -> PaperBuild:
        rows = shape.networks[0].rows
        if resources is None:
            return PaperBuild(64, 64, 16) if rows > 256 else PaperBuild(16, 16, 4)
        if resources.luts < 10_000:
            return PaperBuild(8, 8, 1)
        large = resources.luts > 40_000 and rows > 512
        return PaperBuild(128, 64, 16) if large else PaperBuild(32, 16, 8)

    def lanes(self, index: int) -> int:
        wanted = self.build.hidden_lanes if index else self.build.lanes
        return _at_most(wanted, self.shape.networks[index].rows)

    @cached_property
    def layout(self) -> Layout:
        shape = self.shape
        networks = len(shape.buckets)
        modes = {k + 1: f"write network {k + 1}, and give no result" for k in range(networks)}
        chance = "The chance that training writes a line is this times the line's level."
        written = "Lines that training has written, each in two rows."
        return Layout(
            about=(
                "Crossbars of 1-bit cells that classify, and learn by random writes (Kim 2019). "
                f"Each class has a bucket of {shape.buckets[-1]} rows in the last network. A row "
                "sums z = Σ level × (G+ − G−) over its lines, and a class's score adds up its "
                "bucket. A training sample is written into one random row of its class's bucket, "
                "and against one outside it."
            ),
            settings=(
                WRITE_KEY,
                Field("rate", RATE_BITS + 1, meaning=chance, fraction_bits=RATE_BITS),
                Field(
                    "train",
                    bits_for(networks),
                    meaning="What a sample does.",
                    codes={0: "classify, and give one result"} | modes,
                ),
                Field(
                    "raw_scores",
                    1,
                    meaning="What a score adds up over its bucket.",
                    codes={0: "max(0, z − z_c), with z_c the bucket-th largest z", 1: "z"},
                ),
                *fault_settings(len(shape.buckets)) * shape.faults,
                *noise_settings(networks) * shape.noisy,
            ),
            counters=(
                STEP,
                Counter("lines_written", meaning=written),
                *[WRITES_LOST] * shape.faults,
                *[reads_counter(f"cells{k + 1}") for k in range(networks)] * shape.noisy,
            ),
            regions=tuple(
                cell_region(f"cells{k + 1}", net.inputs, net.rows, self.lanes(k), net.planes)
                for k, net in enumerate(shape.networks)
            ),
            sample=sample_format(shape.inputs, shape.input_bits, shape.labels),
            result=result_fields(shape.labels, shape.score_bits),
            patience=4096 + 8 * sum(net.rows * (net.inputs + 64) for net in shape.networks),
        )

    def core(self) -> Core:
        return PaperEngine(self)

    def array(self, index: int) -> CellArray:
        net = self.shape.networks[index]
        return CellArray(net.inputs, net.rows, self.lanes(index), net.planes, self.shape.faults)

    def neuron(self, index: int) -> Neuron:
        net = self.shape.networks[index]
        wanted = self.build.compare_lanes * net.rows // self.shape.networks[0].rows
        return Neuron(net, min(max(wanted, 1), net.rows))

    def writer(self) -> RowWriter:
        networks = self.shape.networks
        return RowWriter(
            lines=max(net.inputs for net in networks),
            bits=max(net.input_bits for net in networks),
            labels=self.shape.labels,
            rows=max(net.rows for net in networks),
        )

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        return {
            "cell-array": lambda: self.array(0),
            "neuron": lambda: self.neuron(0),
            "row-writer": self.writer,
            "mixer": Mixer,
        }


class PaperEngine(Core):
    """Networks in a pipeline, each on its own sample, and one writer that they share.

    With ``train`` = k the input of network k goes to the writer, and there is no result.
    """

    def __init__(self, design: PaperDesign) -> None:
        self.design = design
        super().__init__(design.layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, settings, shape = self.design, self.settings, self.design.shape
        m.submodules.writer = writer = design.writer()
        m.d.comb += [
            writer.key.eq(settings.write_key),
            writer.rate.eq(settings.rate),
            writer.step.eq(self.counters.step),
            self.count.step.eq(writer.done),
            self.count.lines_written.eq(fired(writer.o) & writer.o.payload.potentiate),
        ]

        writes, checking = self._checked(m, writer) if shape.faults else (writer.o, None)

        source = self.samples
        for k, net in enumerate(shape.networks):
            # A neuron fires on at most a bucket's worth of lines. With room for them all, the
            # next network reads one sample while the neuron scans the next.
            depth = shape.buckets[k - 1] + 1 if k else 2
            m.submodules[f"lines{k + 1}"] = lines = Queue(source.payload.shape(), depth)
            m.d.comb += [lines.i.payload.eq(source.payload), lines.i.valid.eq(source.valid)]
            m.d.comb += source.ready.eq(lines.i.ready)
            neuron, label = self._network(m, k, net, lines.o, writer, writes)
            if k + 1 < len(shape.buckets):
                m.submodules[f"normaliser{k + 1}"] = following = Normaliser(net, shape.hidden_bits)
                wiring.connect(m, neuron.o, following.i)
                m.d.comb += following.label.eq(label)
                source = following.o

        m.submodules.summer = summer = BucketSummer(shape.networks[-1], shape.score_bits)
        m.submodules.contest = contest = Contest(shape.labels, shape.score_bits)
        wiring.connect(m, neuron.o, summer.i)
        m.d.comb += [
            summer.raw.eq(settings.raw_scores),
            contest.i.payload.score.eq(summer.o.payload),
            contest.i.valid.eq(summer.o.valid),
            summer.o.ready.eq(contest.i.ready),
            self.results.payload.eq(Cat(contest.o.payload.best, contest.o.payload.scores)),
            self.results.valid.eq(contest.o.valid),
            contest.o.ready.eq(self.results.ready),
        ]

        # A sample is in flight from its first beat until its result, or its last write, is out.
        left = delayed(m, writer.done, CellArray.LATENCY + 3, reset=True) | fired(self.results)
        busy = samples_in_flight(m, self.samples, left)
        m.d.comb += self.busy.eq(busy | checking if shape.faults else busy)
        return m

    def _checked(self, m: Module, writer: RowWriter) -> tuple[Any, Any]:
        """The writer's stream with the ``lost`` pulses marked, and whether any is under way."""
        planes, write = self.design.shape.planes, writer.o.payload
        m.submodules.check = check = FaultCheck(planes, write.shape())
        members = write.shape().members | {"lost": planes}
        writes = stream.Signature(data.StructLayout(members)).create()
        pulses, fate = check.i.payload, check.o.payload
        for network in range(len(self.design.shape.buckets)):
            with m.If(self.settings.train == network + 1):
                m.d.comb += set_faults(check.faults, self.settings, network)
        for plane in range(planes):
            m.d.comb += pulses.cells[plane].eq(cell_address(write.line, write.row << 1 | plane))
        m.d.comb += [
            pulses.key.eq(writer.step_key),
            pulses.tag.eq(write),
            check.i.valid.eq(writer.o.valid),
            writer.o.ready.eq(check.i.ready),
            writes.payload.eq(Cat(fate.tag, fate.lost)),
            writes.valid.eq(check.o.valid),
            check.o.ready.eq(writes.ready),
            self.count.writes_lost.eq(Mux(fired(check.o), popcount(fate.lost), 0)),
        ]
        tail = Signal(CellArray.LATENCY + 3)
        m.d.sync += tail.eq(Cat(check.busy, tail))
        return writes, check.busy | tail.any()

    def _network(
        self, m: Module, k: int, net: NetworkShape, lines: Any, writer: RowWriter, writes: Any
    ) -> tuple[Neuron, Any]:
        """One array with its reader and neuron; also gives the label of the neuron's sample."""
        design, lanes = self.design, self.design.lanes(k)
        m.submodules[f"array{k + 1}"] = array = design.array(k)
        m.submodules[f"reader{k + 1}"] = reader = RowReader(net, lanes, array, design.shape.noisy)
        m.submodules[f"neuron{k + 1}"] = neuron = design.neuron(k)
        m.submodules[f"labels{k + 1}"] = labels = Queue(lines.payload.label.shape(), 4)
        wiring.connect(m, wiring.flipped(getattr(self.regions, f"cells{k + 1}")), array.host)
        wiring.connect(m, array.o, reader.cells)
        faults, sums = design.shape.faults, reader.o
        if design.shape.noisy:
            sense = noisily_sensed(m, sums, net.rows, f"sense{k + 1}")
            m.d.comb += [
                *set_noise(sense.noise, self, k, f"cells{k + 1}"),
                sense.contrast.eq(self.settings.contrast),
                self.count[f"cells{k + 1}_reads"].eq(fired(sums)),
            ]
            sums = sense.o
        elif faults:
            sums = sensed(m, sums, self.settings.contrast, f"sense{k + 1}")
        wiring.connect(m, sums, neuron.i)
        m.d.comb += [
            reader.i.payload.eq(lines.payload),
            labels.i.payload.eq(lines.payload.label),
            labels.i.valid.eq(fired(reader.i) & lines.payload.last),
            labels.o.ready.eq(fired(neuron.o) & neuron.o.payload.last),
        ]

        write = writes.payload
        with m.If(delayed(m, self.settings.train == k + 1, reset=True)):
            m.d.comb += copy_line(writer.i.payload, lines.payload)
            m.d.comb += [
                writer.i.valid.eq(lines.valid),
                lines.ready.eq(writer.i.ready),
                writer.bucket.eq(net.bucket),
                array.i.payload.line.eq(write.line),
                array.i.payload.group.eq(write.row >> (lanes.bit_length() - 1)),
                array.i.payload.write.eq(1),
                array.i.valid.eq(writes.valid),
                writes.ready.eq(array.i.ready),
            ]
        with m.Else():
            m.d.comb += [
                reader.i.valid.eq(lines.valid & labels.i.ready),
                lines.ready.eq(reader.i.ready & labels.i.ready),
                array.i.payload.eq(reader.access.payload),
                array.i.valid.eq(reader.access.valid),
            ]

        # The select vector of the write that the array is about to take.
        lane, potentiate = Signal(range(max(lanes, 2))), Signal()
        with m.If(array.i.ready):
            m.d.sync += [lane.eq(write.row & lanes - 1), potentiate.eq(write.potentiate)]
            if faults:
                m.d.sync += array.spared.eq(write.lost)
        selected = (1 << lane)[:lanes]
        m.d.sync += array.potentiate.eq(selected & potentiate.replicate(lanes))
        m.d.sync += array.depress.eq(selected & (~potentiate).replicate(lanes))
        return neuron, labels.o.payload
