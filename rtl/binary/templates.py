"""The first network's XNOR-popcount rows."""

from typing import Any

from amaranth import Array as Choice
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import WindowedShape
from ...sim_models.fixed import Array, Field
from ..blocks.arithmetic import clip
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region, in_words
from .counting import count_stages, staged_count
from .faults import CONTRAST, rounded
from .noise import NOISE, NoisySense, sum_layout


def lane_bits(lanes: int) -> int:
    return (lanes - 1).bit_length()


def template_words(shape: WindowedShape, lanes: int) -> int:
    """Depth of each lane's memory."""
    return shape.active * -(-shape.slots // lanes)


def template_region(shape: WindowedShape, lanes: int) -> Region:
    """Cells by (window, bank, slot, bit). The host's word is a row; its low address is the lane."""
    spaced = 1 << lane_bits(lanes)

    def arrange(index: Array) -> Array:
        return in_words(index.transpose(0, 1, 3, 2), spaced, -1).transpose(0, 1, 3, 4, 2)

    meaning = "A bit of a stored patch; the bits run through a window row by row."
    element = Field("templates", 1, count=shape.patch_bits, meaning=meaning)
    logical = (shape.windows, shape.banks, shape.slots, shape.patch_bits)
    depth, axes = template_words(shape, lanes) * spaced, ("window", "bank", "slot", "bit")
    return Region(element, logical, depth, True, arrange, axes=axes)


class TemplateArray(wiring.Component):
    """Compares a patch with ``lanes`` templates a cycle, and names the nearest.

    It never stalls, so that its wide registers need no enable. ``lanes`` is a power of two, or
    all of a bank's slots.

    Members
    -------
    word : In(range(words))
        Which ``lanes`` templates.
    partial : In(1)
        The word is a bank's last, whose upper lanes may be padding.
    patch : In(patch_bits)
        One cycle after ``word``.
    write : In(1)
    lane : In(range(lanes))
        ``write`` stores ``patch`` in that lane of ``word``; here all four come together.
    contrast : In(CONTRAST_BITS + 1)
        Used only if the shape has faults.
    noise : In(NOISE)
    column, read : In(32)
        Only for a noisy shape, with ``word``: those of lane 0, as a ``NoisySense`` takes them.
    distance : Out(distance_bits)
    nearest : Out(range(lanes))
        ``latency`` cycles after ``word``; the lowest lane wins a tie.
    host : In(RegionSignature)
    """

    word: Signal
    partial: Signal
    patch: Signal
    write: Signal
    lane: Signal
    contrast: Signal
    noise: Any
    column: Signal
    read: Signal
    distance: Signal
    nearest: Signal
    host: Any

    def __init__(self, shape: WindowedShape, lanes: int) -> None:
        self.shape, self.lanes, self.words = shape, lanes, template_words(shape, lanes)
        self.counting = 3 + count_stages(shape.patch_bits)
        sums = sum_layout(shape.distance_bits + 1, shape.patch_bits)
        self.senses = [NoisySense(sums) for _ in range(lanes * shape.noisy)]
        sensing = self.senses[0].latency + 1 if shape.noisy else 2 * shape.faults
        self.measuring = self.counting + sensing
        self.latency = self.measuring + lane_bits(lanes)
        super().__init__(
            {
                "word": In(range(max(self.words, 2))),
                "partial": In(1),
                "patch": In(shape.patch_bits),
                "write": In(1),
                "lane": In(range(max(lanes, 2))),
                "contrast": In(CONTRAST.width),
                "distance": Out(shape.distance_bits),
                "nearest": Out(range(max(lanes, 2))),
                "host": In(RegionSignature(shape.patch_bits, template_region(shape, lanes).depth)),
            }
            | ({"noise": In(NOISE), "column": In(32), "read": In(32)} if shape.noisy else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, host, bits = self.shape, self.host, lane_bits(self.lanes)
        word = delayed(m, Mux(host.select, host.address[bits:], self.word))
        lane = Mux(host.select, host.address[:bits], self.lane)
        # The host reads a row as its difference from a blank patch.
        patch = delayed(m, Mux(host.select, Mux(host.write, host.write_data, 0), self.patch))
        differences = []
        for n in range(self.lanes):
            ram = Ram(shape.patch_bits, self.words, block=self.words > 16)
            m.submodules[f"lane{n}"] = ram
            m.d.comb += [
                ram.read_address.eq(word),
                ram.write_address.eq(word),
                ram.write_data.eq(patch),
                ram.write.eq(delayed(m, (host.write | self.write) & (lane == n), reset=True)),
            ]
            differences.append(delayed(m, ram.read_data ^ patch))
        self._read_back(m, differences)

        distances = [staged_count(m, difference) for difference in differences]
        if shape.noisy:
            distances = self._sense(m, distances)
        elif shape.faults:
            distances = [delayed(m, rounded(delayed(m, d * self.contrast))) for d in distances]
        padding = delayed(m, self.partial, self.measuring).replicate(shape.distance_bits)
        field = []
        for n, measured in enumerate(distances):
            distance = Signal(shape.distance_bits, name=f"distance{n}")
            padded = n >= (shape.slots % self.lanes or self.lanes)
            m.d.comb += distance.eq(measured | padding if padded else measured)
            field.append((distance, Const(0, 0)))
        while len(field) > 1:
            field = [self._match(m, field[n : n + 2]) for n in range(0, len(field), 2)]
        m.d.comb += [self.distance.eq(field[0][0]), self.nearest.eq(field[0][1])]
        return m

    def _sense(self, m: Module, distances: list[Any]) -> list[Any]:
        """Each bit of the patch drives one cell of a row, which is on where the two differ."""
        column, read = (delayed(m, port, self.counting) for port in (self.column, self.read))
        for lane, (sense, distance) in enumerate(zip(self.senses, distances, strict=True)):
            m.submodules[f"sense{lane}"] = sense
            m.d.comb += [
                sense.i.payload.total.eq(distance),
                sense.i.payload.on.eq(distance),
                sense.i.payload.driven.eq(self.shape.patch_bits),
                sense.i.valid.eq(1),
                sense.o.ready.eq(1),
                sense.column.eq(column | lane),
                sense.read.eq(read | lane),
                sense.contrast.eq(self.contrast),
                sense.noise.eq(self.noise),
            ]
        found = (clip(sense.o.payload, 0, self.shape.patch_bits) for sense in self.senses)
        return [delayed(m, distance[: self.shape.distance_bits]) for distance in found]

    def _match(self, m: Module, pair: list[Any]) -> tuple[Any, Any]:
        """One round of the tournament, between two (distance, lane) entries or for a bye."""
        (low, low_lane), (high, high_lane) = pair[0], pair[-1]
        wins = high < low if len(pair) == 2 else Const(0, 1)
        lane = Cat(Mux(wins, high_lane, low_lane), wins)
        return delayed(m, Mux(wins, high, low)), delayed(m, lane)

    def _read_back(self, m: Module, rows: list[Any]) -> None:
        """Choose the host's lane in two steps, since the lanes lie all over the chip."""
        bits = lane_bits(self.lanes)
        lane = delayed(m, self.host.address[:bits])
        for select in lane[: bits // 2], lane[bits // 2 :]:
            if len(select):
                size = 1 << len(select)
                groups = [rows[n : n + size] for n in range(0, len(rows), size)]
                rows = [delayed(m, Choice(group)[select]) for group in groups]
        m.d.comb += self.host.read_data.eq(rows[0])
