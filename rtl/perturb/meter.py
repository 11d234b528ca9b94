"""The controller's patterns, and the error over them."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.perturb.shape import (
    ERROR_FRACTION,
    FRACTION,
    INPUT_BITS,
    INPUT_FRACTION,
    SIGNAL_BITS,
    PerturbShape,
)
from ..blocks.pipeline import delayed, fired
from ..layout import Region
from .devices import region_ports, region_ram
from .network import NEURON_STREAM
from .port import pattern_layout


def pattern_regions(shape: PerturbShape) -> tuple[Region, ...]:
    def region(name: str, count: int, axis: str, meaning: str) -> Region:
        element = Field(
            name, INPUT_BITS, True, count, meaning=meaning, fraction_bits=INPUT_FRACTION
        )
        return Region(element, (shape.rows, count), shape.rows, False, axes=("pattern", axis))

    return (
        region("inputs", shape.inputs, "input", "The training patterns, up to `last_row`."),
        region("targets", shape.outputs, "output", "The outputs wanted for them."),
    )


class ErrorMeter(wiring.Component):
    """Sends patterns as fast as they are taken, and sums (target − output)² as outputs come.

    Members
    -------
    first, last : In(range(rows))
        The patterns to apply; steady from ``start`` until ``done``.
    start : In(1)
    patterns : Out(stream.Signature(array))
    outputs : In(stream.Signature(signed(SIGNAL_BITS), always_ready=True))
        Ignored unless ``expecting``.
    expecting : Out(1)
    done : Out(1)
        A strobe, three cycles after the last output.
    error : Out(error_bits)
        Valid from ``done`` until the next ``start``.
    inputs, targets : In(RegionSignature)
        A word for each pattern.
    """

    first: Signal
    last: Signal
    start: Signal
    patterns: Any
    outputs: Any
    expecting: Signal
    done: Signal
    error: Signal

    def __init__(self, shape: PerturbShape) -> None:
        self.shape = shape
        super().__init__(
            region_ports(pattern_regions(shape))
            | {
                "first": In(range(shape.rows)),
                "last": In(range(shape.rows)),
                "start": In(1),
                "patterns": Out(stream.Signature(pattern_layout(shape.inputs))),
                "outputs": In(NEURON_STREAM),
                "expecting": Out(1),
                "done": Out(1),
                "error": Out(shape.error_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        inputs, targets = (region_ram(m, self, r) for r in pattern_regions(self.shape))
        output = Signal(range(self.shape.outputs))
        heard = self.expecting & self.outputs.valid
        row_heard = heard & (output == self.shape.outputs - 1)
        self._walk(m, inputs, self.patterns.valid, fired(self.patterns))
        finished = self._walk(m, targets, self.expecting, row_heard)
        m.d.comb += self.patterns.payload.eq(inputs.read_data)
        with m.If(heard):
            m.d.sync += output.eq(Mux(row_heard, 0, output + 1))

        target = targets.read_data.word_select(output, INPUT_BITS).as_signed()
        miss = (target << (FRACTION - INPUT_FRACTION)) - self.outputs.payload
        miss = delayed(m, miss)
        square = delayed(m, miss * miss)[2 * FRACTION - ERROR_FRACTION : 2 * SIGNAL_BITS]
        with m.If(delayed(m, heard, 2, reset=True)):
            m.d.sync += self.error.eq(self.error + square)
        with m.If(self.start):
            m.d.sync += self.error.eq(0)
        m.d.comb += self.done.eq(delayed(m, finished, 3, reset=True))
        return m

    def _walk(self, m: Module, ram: Any, active: Signal, step: Any) -> Any:
        """Keep the present row on ``ram``'s output while ``active``; true on the last step."""
        row = Signal.like(self.first)
        m.d.comb += ram.read_address.eq(Mux(active, Mux(step, row + 1, row), self.first))
        m.d.sync += row.eq(ram.read_address)
        finished = step & (row == self.last)
        m.d.sync += active.eq(self.start | active & ~finished)
        return finished
