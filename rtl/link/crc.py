"""CRC-32: a bit a cycle for frames, where a serial line leaves time, and a byte for checksums."""

import zlib
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

POLYNOMIAL, RESIDUE = 0xEDB88320, 0xDEBB20E3
"""zlib's CRC-32 from the lowest bit, and what a message followed by its CRC leaves."""


class SerialCrc(wiring.Component):
    """Takes eight cycles a byte.

    Members
    -------
    start : In(1)
        Begin a message.
    valid : In(1)
        Strobe, while not ``busy``: take ``data``, which is steady for the next eight cycles.
    data : In(8)
    unload : In(1)
        In place of ``data``, move the CRC's next byte into ``low``.
    busy : Out(1)
    low : Out(8)
        The CRC's first byte.
    match_detected : Out(1)
        The message ends with its own CRC.
    """

    start: Signal
    valid: Signal
    data: Signal
    unload: Signal
    busy: Signal
    low: Signal
    match_detected: Signal

    def __init__(self) -> None:
        inputs = {"start": In(1), "valid": In(1), "data": In(8), "unload": In(1)}
        super().__init__(inputs | {"busy": Out(1), "low": Out(8), "match_detected": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        remainder, place = Signal(32, init=2**32 - 1), Signal(3)
        feedback = (remainder[0] ^ self.data.bit_select(place, 1)) & ~self.unload
        m.d.sync += self.busy.eq(self.valid | self.busy & ~place.all())
        with m.If(self.busy):
            m.d.sync += place.eq(place + 1)
            m.d.sync += remainder.eq(remainder[1:] ^ Mux(feedback, POLYNOMIAL, 0))
        with m.If(self.start):
            m.d.sync += remainder.eq(remainder.init)
        m.d.comb += [self.low.eq(~remainder), self.match_detected.eq(remainder == RESIDUE)]
        return m


class ByteCrc(wiring.Component):
    """Takes a byte a cycle, in under half the LUTs of ``amaranth.lib.crc``.

    Its members are those of ``SerialCrc``, but that ``data`` need not last.
    """

    start: Signal
    valid: Signal
    data: Signal
    unload: Signal
    low: Signal

    def __init__(self) -> None:
        inputs = {"start": In(1), "valid": In(1), "data": In(8), "unload": In(1)}
        super().__init__(inputs | {"low": Out(8)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        remainder, feedback = Signal(32, init=2**32 - 1), Signal(8)
        m.d.comb += feedback.eq(Mux(self.unload, 0, remainder[:8] ^ self.data))
        # Each bit takes a parity of either half of the feedback, and there are few of those.
        columns = [zlib.crc32(bytes([1 << bit])) ^ zlib.crc32(bytes(1)) for bit in range(8)]
        following = remainder >> 8
        for half in range(4), range(4, 8):
            following ^= Cat(
                Cat(feedback[bit] for bit in half if columns[bit] >> n & 1).xor() for n in range(32)
            )
        with m.If(self.valid):
            m.d.sync += remainder.eq(following)
        with m.If(self.start):
            m.d.sync += remainder.eq(remainder.init)
        m.d.comb += self.low.eq(~remainder)
        return m
