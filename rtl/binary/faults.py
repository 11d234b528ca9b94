"""Stuck cells, failed writes and a finite on/off ratio, with no hardware for each cell."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.binary.shape import CONTRAST_BITS, LINE_SHIFT, PULSE_ADDRESS, SHARE_BITS
from ...sim_models.fixed import Field
from ..blocks.mixer import LATENCY, mix
from ..blocks.pipeline import Pipeline, fired
from ..layout import Counter, struct

SHARES = tuple(
    Field(name, SHARE_BITS + 1, meaning=meaning, fraction_bits=SHARE_BITS)
    for name, meaning in {
        "stuck": "The share of the cells that no write changes.",
        "stuck_on": "The share of all cells that is stuck on; at most `stuck`.",
        "failed": "The chance that a write pulse does nothing.",
    }.items()
)
CONTRAST = Field(
    "contrast", CONTRAST_BITS + 1, meaning="1 − G_off / G_on.", fraction_bits=CONTRAST_BITS
)
WRITES_LOST = Counter(
    "writes_lost", step_width=2, meaning="Pulses that failed, or met a stuck cell."
)
STUCK_KEY = Field("stuck_key", 32, meaning="Decides which of an array's cells are stuck.")
FAULTS = struct((STUCK_KEY, *SHARES))
"""What a ``FaultCheck`` is told about its array."""


def fault_settings(arrays: int) -> tuple[Field, ...]:
    return (replace(STUCK_KEY, name="stuck_keys", count=arrays), *SHARES, CONTRAST)


def set_faults(port: Any, settings: Any, array: Any) -> list[Any]:
    """Assignments to a ``FAULTS`` port from an engine's settings."""
    shares = [port[share.name].eq(settings[share.name]) for share in SHARES]
    return [port.stuck_key.eq(settings.stuck_keys[array]), *shares]


def cell_address(line: Any, cell: Any) -> Any:
    """``cell`` is twice the row, plus the plane."""
    return line << LINE_SHIFT | cell


def rounded(product: Any) -> Any:
    """A sum times the contrast, to the nearest whole number."""
    return (product + (1 << (CONTRAST_BITS - 1))) >> CONTRAST_BITS


class FaultCheck(wiring.Component):
    """Says which of ``count`` write pulses are lost, ``LATENCY + 2`` cycles later.

    Members
    -------
    i : In(stream.Signature(struct))
        The step's random ``key``, the ``cells``' addresses, and a ``tag`` that travels along.
    faults : In(FAULTS)
    o : Out(stream.Signature(struct))
        For each cell, whether its pulse is ``lost`` and whether it is ``stuck_on``; the ``tag``.
    busy : Out(1)
    """

    i: Any
    faults: Any
    o: Any
    busy: Signal

    def __init__(self, count: int, tag: Any) -> None:
        self.count = count
        pulses = {"key": 32, "cells": data.ArrayLayout(31, count), "tag": tag}
        fates = {"lost": count, "stuck_on": count, "tag": tag}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(pulses))),
                "faults": In(FAULTS),
                "o": Out(stream.Signature(data.StructLayout(fates))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pulses, faults, each = self.i.payload, self.faults, range(self.count)
        pipeline = Pipeline(m, self.i, tag=pulses.tag)
        pipeline.stage(key=pulses.key, cells=pulses.cells)
        key, cells = pipeline["key"], pipeline["cells"]
        pipeline.drop("key", "cells")
        words = {f"place{n}": faults.stuck_key ^ cells[n] for n in each}
        mix(pipeline, **words, **{f"pulse{n}": key ^ (PULSE_ADDRESS | cells[n]) for n in each})

        def below(name: str, share: Any) -> Any:
            return Cat(pipeline[f"{name}{n}"][-SHARE_BITS:] < share for n in each)

        pipeline.stage(
            lost=below("place", faults.stuck) | below("pulse", faults.failed),
            stuck_on=below("place", faults.stuck_on),
        )
        pipeline.finish(self.o)
        m.d.comb += [self.o.payload[name].eq(pipeline[name]) for name, _ in self.o.payload.shape()]
        held = Signal(range(LATENCY + 3))
        m.d.sync += held.eq(held + fired(self.i) - fired(self.o))
        m.d.comb += self.busy.eq(held.any())
        return m


class Sense(wiring.Component):
    """Scales signed sums by the contrast of on and off cells, in two cycles.

    Members
    -------
    i : In(stream.Signature(signed(bits)))
    contrast : In(CONTRAST_BITS + 1)
        1 − G_off / G_on.
    o : Out(stream.Signature(signed(bits)))
    """

    i: Any
    contrast: Signal
    o: Any

    def __init__(self, bits: int) -> None:
        sums = stream.Signature(signed(bits))
        super().__init__({"i": In(sums), "contrast": In(CONTRAST.width), "o": Out(sums)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipeline = Pipeline(m, self.i)
        pipeline.stage(total=self.i.payload * self.contrast)
        pipeline.stage(total=rounded(pipeline["total"]))
        pipeline.finish(self.o)
        m.d.comb += self.o.payload.eq(pipeline["total"])
        return m


def sensed(m: Module, sums: Any, contrast: Any, name: str = "sense") -> Any:
    """The stream ``sums`` through a ``Sense``."""
    m.submodules[name] = sense = Sense(len(sums.payload))
    wiring.connect(m, sums, sense.i)
    m.d.comb += sense.contrast.eq(contrast)
    return sense.o
