"""Addresses in the convolutions' maps, from nested loops."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import bits_for
from ...sim_models.pulse.shape import ConvolutionShape, PulseShape
from ..blocks.arithmetic import chosen

Loops = list[tuple[int, int]]
"""The count and the stride of each, the innermost first."""


def over_kernel(c: ConvolutionShape) -> Loops:
    return [(c.kernel * c.depth, 1), (c.kernel, c.width * c.depth)]


def over_pool(c: ConvolutionShape) -> Loops:
    return [(c.pool, c.depth), (c.pool, c.width * c.depth)]


def over_pools(c: ConvolutionShape) -> Loops:
    return [(c.pooled[1], c.pool * c.depth), (c.pooled[0], c.pool * c.width * c.depth)]


def map_bits(shape: PulseShape) -> int:
    return bits_for(shape.map_starts[-1] - 1)


class Scan(wiring.Component):
    """Runs one convolution's loops, and after their last turn starts them again.

    Members
    -------
    layer : In
    restart, advance : In(1)
    address : Out
        The layer's ``start``, and each loop's stride for every turn that it has taken.
    last : Out(1)
        Every loop is on its last turn.
    """

    layer: Signal
    restart: Signal
    advance: Signal
    address: Signal
    last: Signal

    def __init__(self, shape: PulseShape, loops: Any, starts: list[int] | None = None) -> None:
        self.loops: list[Loops] = [loops(c) for c in shape.convolutions]
        self.starts = starts or [0]
        ports = {"layer": In(shape.layer_bits), "restart": In(1), "advance": In(1)}
        super().__init__(ports | {"address": Out(map_bits(shape)), "last": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        start, ended = chosen(self.layer, self.starts), []
        back = [0] * len(self.loops)
        with m.If(self.restart | self.advance):
            m.d.sync += self.address.eq(start)
        jump = Signal.like(self.address)
        for loop in zip(*self.loops, strict=True):
            counts = [count for count, _ in loop]
            left, end = Signal(range(max(counts))), Signal()
            turning = Cat(ended).all()
            with m.If(self.restart | self.advance & turning & end):
                m.d.sync += left.eq(chosen(self.layer, [count - 1 for count in counts]))
                m.d.sync += end.eq(chosen(self.layer, [count == 1 for count in counts]))
            with m.Elif(self.advance & turning):
                m.d.sync += [left.eq(left - 1), end.eq(left == 1)]
            jumps = [
                (stride - b) % (1 << len(jump)) for (_, stride), b in zip(loop, back, strict=True)
            ]
            with m.If(turning):
                m.d.comb += jump.eq(chosen(self.layer, jumps))
            back = [b + (count - 1) * stride for (count, stride), b in zip(loop, back, strict=True)]
            ended.append(end)
        m.d.comb += self.last.eq(Cat(ended).all())
        with m.If(~self.restart & self.advance & ~self.last):
            m.d.sync += self.address.eq(self.address + jump)
        return m
