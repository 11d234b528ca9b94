"""The tile on its own, behind one stream of commands."""

from typing import Any

from amaranth import Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.pipeline import fired
from .lists import ERROR
from .tile import Tile

DRIVE, CLOSE, SENSE, REKEY = range(4, 8)
"""Commands after the tile's own four actions."""
SHARED = ("step", "settings", "conductances", "steps", "variances")


class CommandedTile(wiring.Component):
    """Emulated devices for a controller of your own: one command at a time, and one reply to each.

    0 adds ``level`` × the weight at ``row`` and ``column`` to a backward sum, and with ``last``
    replies with that sum. A tile of one layer has no such sums.
    1, 2 and 3 potentiate, depress and erase the device on ``side`` (1 is G−), and reply with its
    code as a read then finds it.
    4 adds ``level`` × the weights of ``row`` to the lanes' sums, from ``column`` on.
    5 sets those sums aside, and starts new ones.
    6 replies with the next sum set aside; ``row`` and ``column`` choose the draw of its noise.
    7 starts the random draws of ``step``: send it before any other.

    Members
    -------
    i : In(stream.Signature(struct))
        A ``command``, and the ``layer`` that it is for. A forward read starts at a ``column`` that
        is a multiple of the lanes. ``number`` sets apart the draws for one device in one step.
    o : Out(stream.Signature(signed))
        Zero where no reply is named.
    step : In(32)
        The sample's number, which keys the draws.
    settings : In(struct)
    conductances, steps, variances : In(RegionSignature)
        Load the devices, their step table and their read noise.
    """

    i: Any
    o: Any

    def __init__(self, shape: PulseShape, lanes: int) -> None:
        self.tile = tile = Tile(shape, lanes, held=True)
        places = {"layer": shape.layer_bits, "row": shape.row_bits, "column": shape.column_bits}
        command = {"command": 3, **places, "side": 1, "level": ERROR, "last": 1}
        width = max(shape.reading_bits, len(tile.device.returned.payload))
        self.shared = [name for name in SHARED if shape.physical or name != "variances"]
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(command | {"number": f.REFILL_BITS}))),
                "o": Out(stream.Signature(signed(width))),
                **{name: tile.signature.members[name] for name in self.shared},
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.tile = tile = self.tile
        for name in self.shared:
            if tile.signature.members[name].is_signature:
                wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(tile, name))
            else:
                m.d.comb += getattr(tile, name).eq(getattr(self, name))
        now, launch = Signal.like(self.i.payload), Signal()
        left = Signal(range(tile.timing.pulse_latency + 5))
        m.d.comb += self.i.ready.eq(~left.any() & ~self.o.valid)
        m.d.sync += launch.eq(fired(self.i))
        with m.If(fired(self.i)):
            m.d.sync += [now.eq(self.i.payload), left.eq(tile.timing.pulse_latency + 4)]
            m.d.sync += self.o.payload.eq(0)
        with m.If(left.any()):
            m.d.sync += [left.eq(left - 1), self.o.valid.eq(left == 1)]
        with m.If(fired(self.o)):
            m.d.sync += self.o.valid.eq(0)

        operation, drive, sense = tile.device.operation, tile.read.drive, tile.read.sense
        for port in operation, drive, sense:
            names = (name for name, _ in port.payload.shape() if name in now.shape().members)
            m.d.comb += [port.payload[name].eq(now[name]) for name in names]
        m.d.comb += [
            operation.valid.eq(launch & (now.command < DRIVE)),
            operation.payload.action.eq(now.command),
            operation.payload.error.eq(now.level),
            drive.valid.eq(launch & ((now.command == DRIVE) | (now.command == CLOSE))),
            drive.payload.close.eq(now.command == CLOSE),
            sense.valid.eq(launch & (now.command == SENSE)),
            sense.payload.tile.eq(now.row),
            tile.rekey.eq(launch & (now.command == REKEY)),
        ]
        with m.If(now.command == 0):
            m.d.comb += operation.payload.purpose.eq(f.FOR_READ >> f.PURPOSE_SHIFT)
            m.d.comb += operation.payload.side.eq(1)
        returned, verified = tile.device.returned, tile.device.verified
        for valid, value in (
            (tile.read.sum.valid, tile.read.sum.payload.sum),
            (returned.valid, returned.payload),
            (verified.valid, verified.payload.own),
        ):
            with m.If(valid):
                m.d.sync += self.o.payload.eq(value)
        return m
