"""The layers' forward pass."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed, fired
from ..core import region_ports
from ..layout import Layout, struct
from .converter import level_of
from .crossbar import access_layout, groups
from .layout import feature_beat, hand_over
from .lists import add, line_port
from .pooler import copy_scores
from .readout import Readout, origin_layout
from .tile import ReadPort, strobed
from .tiling import Tiling


def score_stream(shape: PulseShape) -> stream.Signature:
    return strobed(data.StructLayout({"column": shape.column_bits, "score": signed(f.SCORE_BITS)}))


class Reader(wiring.Component):
    """Takes a sample through every layer, one driven line a cycle for each group of columns.

    A layer's first group follows its list of lines while that is still growing, and each group's
    sums are converted while the next group's are formed.

    Members
    -------
    samples : In(stream)
    tile : Out(ReadPort)
    rekey : Out(1)
    keyed : In(1)
        Asks the tile for the sample's key, and waits for it.
    lines : Out(ListPort)
    scores : Out(strobed(struct))
        The last layer's, from ``column`` 0 up.
    label : Out
    working : Out(1)
        From the cycle after a sample's first beat until ``finished``.
    finished : In(1)
        This sample is done with, and the next may come.
    reads : Out
        Pairs read in this cycle.
    convolving : In(stream.Signature(struct))
    convolved : Out(strobed(array))
        Before a sample's last beat, the convolutions' accesses, and each copy's scores.
    settings : In(struct)
    trims, wires : In(RegionSignature)
    """

    samples: Any
    tile: Any
    rekey: Signal
    keyed: Signal
    lines: Any
    scores: Any
    label: Signal
    working: Signal
    finished: Signal
    reads: Signal
    convolving: Any
    convolved: Any
    settings: Any
    trims: Any
    wires: Any

    def __init__(self, shape: PulseShape, lanes: int, layout: Layout, copies: int = 1) -> None:
        self.shape, self.lanes, self.copies = shape, lanes, copies
        convolutions = {
            "convolving": In(stream.Signature(access_layout(shape, copies))),
            "convolved": Out(copy_scores(copies)),
        }
        super().__init__(
            {
                "samples": In(stream.Signature(feature_beat(shape, layout))),
                "tile": Out(ReadPort(shape, copies)),
                "rekey": Out(1),
                "keyed": In(1),
                "lines": Out(line_port(shape)),
                "scores": Out(score_stream(shape)),
                "label": Out(layout.sample.scalars[0].width),
                "working": Out(1),
                "finished": In(1),
                "reads": Out(range(shape.widest + 1)),
                "settings": In(struct(layout.settings)),
                **region_ports(r for r in layout.regions if r.name in ("trims", "wires")),
                **(convolutions if shape.convolutions else {}),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, drive = self.shape, self.tile.drive
        m.submodules.readout = readout = Readout(shape, self.lanes)
        hand_over(m, self.settings, readout)
        drained = delayed(m, readout.o.valid, reset=True) & ~readout.o.valid
        draining, origin = Signal(), Signal(origin_layout(shape))
        with m.If(drained):
            m.d.sync += draining.eq(0)
        accesses, dense = self._drive(m, draining)
        if shape.convolutions:
            accesses = self._with_convolutions(m, accesses, dense, draining)
        if shape.tile_rows:
            m.submodules.tiling = tiling = Tiling(shape, self.lanes, self.copies)
            wiring.connect(m, accesses, tiling.i)
            wiring.connect(m, tiling.o, wiring.flipped(drive))
            wiring.connect(m, wiring.flipped(self.trims), readout.trims)
            if shape.wires:
                wiring.connect(m, wiring.flipped(self.wires), tiling.wires)
            m.d.comb += tiling.keyed.eq(self.keyed)
            with m.If(drive.valid & drive.payload.close):
                m.d.sync += [
                    origin[name].eq(tiling.closed[name]) for name, _ in tiling.closed.shape()
                ]
        else:
            m.d.comb += [drive.valid.eq(accesses.valid), drive.payload.eq(accesses.payload)]
            m.d.comb += accesses.ready.eq(1)

        self._sense(m, origin)
        sums = self.tile.sum
        m.d.comb += [readout.i.valid.eq(sums.valid), readout.i.payload.eq(sums.payload)]
        # Without tiles, a burst has left the readout before the next one's origin is set.
        latency = self.tile.signature.latency if shape.tile_rows else 0
        m.d.comb += readout.origin.eq(delayed(m, Value.cast(origin), latency))
        self._pass_on(m, readout.o.valid & dense, readout.o.payload)
        if shape.convolutions:
            m.d.comb += self.convolved.valid.eq(readout.o.valid & ~dense)
            m.d.comb += self.convolved.payload[0].eq(readout.o.payload)
        for copy in range(1, self.copies):
            m.submodules[f"readout{copy}"] = other = Readout(shape, self.lanes)
            hand_over(m, self.settings, other)
            m.d.comb += [
                other.i.valid.eq(sums.valid),
                other.i.payload.sum.eq(sums.payload.more[copy - 1]),
                other.origin.eq(readout.origin),
                self.convolved.payload[copy].eq(other.o.payload),
            ]
            for name in ("select", "address", "write", "write_data") if shape.tile_rows else ():
                m.d.comb += getattr(other.trims, name).eq(getattr(self.trims, name))
        return m

    def _with_convolutions(self, m: Module, own: Any, dense: Any, draining: Signal) -> Any:
        """The convolutions' accesses, under the same rule for closes, until ``dense``."""
        given = self.convolving
        both = stream.Signature(given.payload.shape()).create()
        allowed = ~given.payload.close | ~draining & self.keyed
        m.d.comb += [
            both.valid.eq(own.valid | given.valid & allowed),
            both.payload.eq(Mux(dense, own.payload, given.payload)),
            own.ready.eq(both.ready),
            given.ready.eq(both.ready & allowed),
        ]
        with m.If(fired(given) & given.payload.close):
            m.d.sync += draining.eq(1)
        return both

    def _drive(self, m: Module, draining: Signal) -> tuple[Any, Any]:
        """List the sample's lines; give the accesses of every dense layer's every group, and
        whether it is their turn."""
        shape, samples, lanes, lines = self.shape, self.samples, self.lanes, self.lines
        layers, beat, starts = shape.layers, samples.payload, lines.signature.starts
        first, dense = shape.first_dense, Signal() if shape.convolutions else Const(1)
        layer, column = Signal(shape.layer_bits, init=first), Signal(shape.column_bits)
        last_layer = layer == len(layers) - 1
        last_group = column == chosen(layer, self._last_groups())
        pointer = Signal.like(lines.address)
        drive, close = Signal(), Signal()
        accesses = stream.Signature(access_layout(shape)).create()
        access, move = accesses.payload, ~accesses.valid | accesses.ready

        with m.If(fired(samples)):
            m.d.sync += [self.working.eq(1), self.label.eq(beat.label)]
            with m.If(beat.last):
                m.d.sync += samples.ready.eq(0)
            with m.If(self._listed(beat.value) if first else beat.value.any()):
                m.d.comb += add(lines, first, row=beat.index, level=beat.value)
        loaded = ~samples.ready & ~delayed(m, samples.ready)

        with m.FSM():
            with m.State("bias"):
                row = chosen(layer, [x.inputs * shape.bias for x in layers])
                m.d.comb += add(lines, layer, row=row, level=f.FULL * shape.bias)
                m.d.sync += [layer.eq(layer + 1), pointer.eq(starts[first])]
                with m.If(last_layer):
                    m.d.sync += [layer.eq(first), samples.ready.eq(1)]
                    m.next = "wait"
            with m.State("wait"):
                if first:
                    m.d.sync += dense.eq(~samples.ready)
                with m.If(~samples.ready if first else self.working):
                    m.d.comb += self.rekey.eq(1)
                    m.next = "read"
            with m.State("read"):
                m.d.comb += lines.address.eq(pointer)
                with m.If(move & (pointer != chosen(layer, lines.ends))):
                    m.d.comb += drive.eq(1)
                    m.d.sync += pointer.eq(pointer + 1)
                with m.Elif(move & loaded & ~draining & self.keyed):
                    m.d.comb += close.eq(1)
                    m.d.sync += [column.eq(column + lanes), pointer.eq(chosen(layer, starts))]
                    with m.If(last_group):
                        m.d.sync += [column.eq(0), layer.eq(layer + 1)]
                        m.d.sync += pointer.eq(chosen(layer, starts[1:]))
                        with m.If(last_layer):
                            m.next = "done"
            with m.State("done"):
                m.d.sync += layer.eq(first)
                with m.If(self.finished):
                    m.d.sync += self.working.eq(0)
                    m.next = "bias"
        with m.If(close):
            m.d.sync += draining.eq(1)

        closing, at_layer, at_column = Signal(), Signal.like(layer), Signal.like(column)
        with m.If(move):
            m.d.sync += [accesses.valid.eq(drive | close), closing.eq(close)]
            m.d.sync += [at_layer.eq(layer), at_column.eq(column)]
        m.d.comb += [
            lines.hold.eq(~move),
            access.close.eq(closing),
            access.layer.eq(at_layer),
            access.column.eq(at_column),
            access.row.eq(lines.entry.row),
            access.level.eq(lines.entry.level),
        ]
        first_group = delayed(m, fired(accesses) & ~closing & (at_column == 0), reset=True)
        width = chosen(delayed(m, at_layer), [x.columns // shape.planes for x in layers])
        with m.If(first_group & delayed(m, lines.entry.level).any()):
            m.d.comb += self.reads.eq(width)
        return accesses, dense

    def _listed(self, level: Any) -> Any:
        """A hidden unit is on its list if it is driven, or may be revived."""
        return level.any() | self.settings.learn & self.settings.revive

    def _last_groups(self) -> list[int]:
        return [(count - 1) * self.lanes for count in groups(self.shape, self.lanes)]

    def _sense(self, m: Module, origin: Any) -> None:
        """After each close, ask for its sums; ``origin`` is that of the one being asked for."""
        drive, sense, lanes = self.tile.drive, self.tile.sense, self.lanes
        closed, left = drive.payload, Signal(range(lanes))
        m.d.comb += [sense.payload[name].eq(origin[name]) for name, _ in sense.payload.shape()]
        with m.If(sense.valid):
            m.d.sync += [origin.column.eq(origin.column + 1), left.eq(left - 1)]
            m.d.sync += sense.valid.eq(left != 0)
        with m.If(drive.valid & closed.close):
            m.d.sync += [origin.layer.eq(closed.layer), origin.column.eq(closed.column)]
            if self.shape.convolutions:
                m.d.sync += origin.position.eq(closed.position)
            m.d.sync += [sense.valid.eq(1), left.eq(lanes - 1)]
            with m.If(closed.column == chosen(closed.layer, self._last_groups())):
                ragged = [(layer.columns - 1) % lanes for layer in self.shape.layers]
                m.d.sync += left.eq(chosen(closed.layer, ragged))

    def _pass_on(self, m: Module, valid: Any, score: Any) -> None:
        """Send a hidden layer's outputs to the next one's list, and the last's to ``scores``."""
        layers, first, column = (
            self.shape.layers,
            self.shape.first_dense,
            self.scores.payload.column,
        )
        layer, count = Signal(self.shape.layer_bits, init=first), Signal.like(column)
        last, level = layer == len(layers) - 1, level_of(score)
        m.d.comb += [self.scores.valid.eq(valid & last), column.eq(count)]
        m.d.comb += self.scores.payload.score.eq(score)
        with m.If(valid):
            m.d.sync += count.eq(count + 1)
            with m.If(count == chosen(layer, [x.columns - 1 for x in layers])):
                m.d.sync += [count.eq(0), layer.eq(Mux(last, first, layer + 1))]
            with m.If(~last & self._listed(level)):
                m.d.comb += add(self.lines, layer + 1, row=count, level=level)
