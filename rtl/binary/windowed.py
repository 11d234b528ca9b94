"""The windowed rule's engine: cutter, matcher and voter in a pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from ...sim_models.binary.shape import RATE_BITS, WindowedShape
from ...sim_models.fixed import Field
from ..blocks.mixer import Mixer
from ..blocks.pipeline import delayed, fired
from ..blocks.spram_array import sprams_for
from ..core import Core
from ..design import Design, check_build
from ..layout import Counter, Layout
from ..resources import Resources
from .cutter import WindowCutter, grid_format
from .faults import WRITES_LOST, fault_settings, set_faults
from .lines import STEP, WRITE_KEY, result_fields, samples_in_flight
from .matcher import Matcher
from .noise import noise_settings, reads_counter, set_noise
from .recruiter import Recruiter, cursor_region
from .templates import template_region, template_words
from .voter import Voter
from .votes import vote_region

SIMULATED_LUTS = 10_240
"""A simulation is built as for an FPGA this small: wide words compile and run far slower."""

NOISY_LANE = 256
"""A lane's noise takes about as much logic as comparing this many bits."""

OTHER_BLOCKS = 5
"""Block RAMs for the cursors, the drawn writes and the link."""


@dataclass(frozen=True)
class WindowedBuild:
    """Templates compared at once, labels scored at once, and whether the votes are in SPRAM."""

    lanes: int
    label_lanes: int
    spram: bool = False

    def __post_init__(self) -> None:
        check_build(self, powers_of_two=True, lanes=(1, 128))
        check_build(self, label_lanes=(1, 32))


class WindowedDesign(Design):
    engine = "binary"
    shape: WindowedShape
    build: WindowedBuild

    @classmethod
    def default_build(cls, shape: WindowedShape, resources: Resources | None) -> WindowedBuild:
        """The widest words that the LUTs allow, narrowed until the memories fit."""
        luts = resources.luts if resources else SIMULATED_LUTS
        lane_bits = shape.patch_bits + NOISY_LANE * shape.noisy
        lanes = 1 if luts < 10_000 else luts // 32 // lane_bits
        lanes = 1 << (min(max(lanes, 1), 32).bit_length() - 1)
        label_lanes = min(max(luts // 160 // (2 * shape.bucket), 1), shape.labels, 32)
        label_lanes = -(-shape.labels // -(-shape.labels // label_lanes))
        builds = [WindowedBuild(lanes >> n, label_lanes) for n in range(lanes.bit_length())]
        if resources is None:
            return builds[0]
        builds += [WindowedBuild(1, n, spram) for spram in (False, True) for n in (1, 2, 3, 4)]
        leanest = WindowedBuild(1, 1)
        return next((build for build in builds if cls(shape, build).fits(resources)), leanest)

    def fits(self, resources: Resources) -> bool:
        """Whether the memories do."""
        shape, votes = self.shape, vote_region(self.shape, self.label_lanes)
        lane = resources.blocks_for(shape.patch_bits, template_words(shape, self.lanes))
        blocks = OTHER_BLOCKS + self.lanes * lane
        if not self.build.spram:
            blocks += resources.blocks_for(votes.element.bits, votes.depth)
        return blocks <= resources.ram_blocks and self.sprams <= resources.sprams

    @property
    def lanes(self) -> int:
        return min(self.build.lanes, self.shape.slots)

    @property
    def label_lanes(self) -> int:
        return min(self.build.label_lanes, self.shape.labels)

    @property
    def sprams(self) -> int:
        votes = vote_region(self.shape, self.label_lanes)
        return sprams_for(votes.element.bits, votes.depth) if self.build.spram else 0

    @cached_property
    def layout(self) -> Layout:
        shape = self.shape
        chance = "The chance that a correction writes an active line."
        margin = "The lead over its best rival from which a sample's label needs no correction."
        novelty = "The Hamming distance from every template that makes a patch a new one."
        recruit = {0: "score the sample, and give one result", 1: "store new patches; no result"}
        train = {0: "learn nothing", 1: "correct the votes, after giving the result"}
        return Layout(
            about=(
                f"Crossbars of 1-bit cells that classify, and learn by random writes. A sample is "
                f"cut into {shape.windows} windows. In each of a window's {shape.banks} banks the "
                "nearest template fires its line of the vote array, and a class's score is the sum "
                "of G+ − G− over those lines and its rows. Templates are recruited once, from "
                "some samples; then training corrects the votes."
            ),
            settings=(
                WRITE_KEY,
                Field("rate", RATE_BITS + 1, meaning=chance, fraction_bits=RATE_BITS),
                Field("margin", shape.score_bits + 1, meaning=margin),
                Field("novelty", shape.distance_bits, meaning=novelty),
                Field("recruit", 1, meaning="What a sample does.", codes=recruit),
                Field("train", 1, meaning="What follows the scoring.", codes=train),
                *fault_settings(2) * shape.faults,
                *noise_settings(2) * shape.noisy,
            ),
            counters=(
                STEP,
                Counter("rows_recruited", 24, meaning="Patches stored as templates."),
                Counter("updates", 32, meaning="Samples that needed a correction."),
                Counter("lines_written", 48, meaning="Lines of the vote array that those wrote."),
                *[WRITES_LOST] * shape.faults,
                *[reads_counter("templates", "Banks"), reads_counter("votes")] * shape.noisy,
            ),
            regions=(
                template_region(shape, self.lanes),
                cursor_region(shape),
                vote_region(shape, self.label_lanes),
            ),
            sample=grid_format(shape),
            result=result_fields(shape.labels, shape.score_bits),
            patience=4096
            + 4 * shape.windows * (shape.rows + shape.patch_bits + 64 + shape.banks * shape.labels),
        )

    def core(self) -> Core:
        return WindowedEngine(self)

    def blocks(self) -> dict[str, Callable[[], wiring.Component]]:
        shape = self.shape
        return {
            "window-cutter": lambda: WindowCutter(shape),
            "matcher": lambda: Matcher(shape, self.lanes),
            "voter": lambda: Voter(shape, self.label_lanes, self.build.spram),
            "mixer": Mixer,
        }


class WindowedEngine(Core):
    """With ``recruit`` set, patches go by way of the recruiter, and there is no result."""

    def __init__(self, design: WindowedDesign) -> None:
        self.design = design
        super().__init__(design.layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, shape, settings, count = self.design, self.design.shape, self.settings, self.count
        m.submodules.cutter = cutter = WindowCutter(shape)
        m.submodules.matcher = matcher = Matcher(shape, design.lanes)
        m.submodules.recruiter = recruiter = Recruiter(shape)
        m.submodules.voter = voter = Voter(shape, design.label_lanes, design.build.spram)
        for block, name in (matcher, "templates"), (recruiter, "cursors"), (voter, "votes"):
            wiring.connect(m, wiring.flipped(getattr(self.regions, name)), block.host)
        wiring.connect(m, wiring.flipped(self.samples), cutter.i)
        wiring.connect(m, recruiter.write, matcher.write)
        wiring.connect(m, voter.o, wiring.flipped(self.results))
        m.d.comb += [sink.payload.eq(cutter.o.payload) for sink in (matcher.i, recruiter.i)]
        m.d.comb += [sink.payload.eq(matcher.o.payload) for sink in (voter.i, recruiter.winners)]

        def join(*pairs: tuple[Any, Any]) -> None:
            for source, sink in pairs:
                m.d.comb += [sink.valid.eq(source.valid), source.ready.eq(sink.ready)]

        with m.If(delayed(m, settings.recruit, reset=True)):
            join((cutter.o, recruiter.i), (recruiter.probe, matcher.i))
            join((matcher.o, recruiter.winners))
        with m.Else():
            join((cutter.o, matcher.i), (matcher.o, voter.i))

        m.d.comb += [
            recruiter.novelty.eq(settings.novelty),
            voter.train.eq(settings.train),
            voter.key.eq(settings.write_key),
            voter.step.eq(self.counters.step),
            voter.rate.eq(settings.rate),
            voter.margin.eq(settings.margin),
            count.rows_recruited.eq(fired(recruiter.write)),
            *(count[name].eq(voter.count[name]) for name in ("step", "updates", "lines_written")),
        ]
        if shape.faults:
            m.d.comb += [
                *set_faults(recruiter.faults, settings, 0),
                *set_faults(voter.faults, settings, 1),
                recruiter.key.eq(settings.write_key),
                matcher.contrast.eq(settings.contrast),
                voter.contrast.eq(settings.contrast),
                count.writes_lost.eq(recruiter.lost | voter.count.writes_lost),
            ]
        if shape.noisy:
            m.d.comb += [
                *set_noise(matcher.noise, self, 0, "templates"),
                *set_noise(voter.noise, self, 1, "votes"),
                count.templates_reads.eq(matcher.sensing),
                count.votes_reads.eq(voter.sensing),
            ]
        in_flight = samples_in_flight(m, self.samples, recruiter.done | voter.done)
        m.d.comb += self.busy.eq(in_flight | voter.writing)
        return m
