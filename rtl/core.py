"""The ports that every engine has."""

from collections.abc import Iterable, Mapping
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .layout import Layout, Region, struct

REGION_LATENCY = 6
"""Cycles that a region may take to show a word after ``select`` and ``address``, or to store it."""


class RegionSignature(wiring.Signature):
    """A memory's load and read-back port, seen from the shell.

    Members
    -------
    select : Out(1)
        The host owns the memory. High only while the engine is idle.
    address : Out(range(depth))
        The word. Steady while ``select`` is high.
    write : Out(1)
        One-cycle strobe that stores ``write_data``.
    write_data : Out(width)
        The word to store.
    read_data : In(width)
        The word at ``address``, within ``REGION_LATENCY`` cycles.
    """

    def __init__(self, width: int, depth: int) -> None:
        super().__init__(
            {
                "select": Out(1),
                "address": Out(range(max(depth, 2))),
                "write": Out(1),
                "write_data": Out(width),
                "read_data": In(width),
            }
        )


def region_ports(regions: Iterable[Region]) -> dict[str, Any]:
    """For a part of an engine, the port of each region that it holds."""
    return {r.name: In(RegionSignature(r.element.bits, r.depth)) for r in regions}


class Core(wiring.Component):
    """Base of every engine. All state but memories starts from reset.

    Members
    -------
    settings : In(struct)
        Arbitrary while idle; steady from three cycles before a sample until ``busy`` falls.
    counters : In(struct)
        The totals, two cycles after ``count`` adds to them.
    count : Out(struct)
        What to add to each counter in this cycle.
    regions : In(Signature)
        A ``RegionSignature`` for each region, by name.
    samples : In(stream)
    results : Out(stream)
    busy : Out(1)
        High from the cycle after a beat is taken until its results are taken and its writes done.
    """

    settings: Any
    counters: Any
    count: Any
    regions: Any
    samples: Any
    results: Any
    busy: Signal

    def __init__(self, layout: Layout, more: Mapping[str, wiring.Member] | None = None) -> None:
        self.layout = layout
        ports = {r.name: Out(RegionSignature(r.element.bits, r.depth)) for r in layout.regions}
        super().__init__(
            {
                "settings": In(struct(layout.settings)),
                "counters": In(struct(layout.counter_fields)),
                "count": Out(data.StructLayout({c.name: c.step_width for c in layout.counters})),
                "regions": In(wiring.Signature(ports)),
                "samples": In(stream.Signature(struct(layout.sample.beat))),
                "results": Out(stream.Signature(struct(layout.result))),
                "busy": Out(1),
            }
            | dict(more or {})
        )

    def enclose(self, m: Module, inner: "Core") -> None:
        """Share with a core inside this one the settings, counters and regions that it has."""
        for field in inner.layout.settings:
            m.d.comb += inner.settings[field.name].eq(self.settings[field.name])
        for counter in inner.layout.counters:
            m.d.comb += inner.counters[counter.name].eq(self.counters[counter.name])
            m.d.comb += self.count[counter.name].eq(inner.count[counter.name])
        for region in inner.layout.regions:
            outer, own = (getattr(core.regions, region.name) for core in (self, inner))
            wiring.connect(m, wiring.flipped(outer), own)
