"""The forward pass."""

from typing import Any

from amaranth import Module, Signal, signed

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed, fired
from .converter import Converter, level_of
from .crossbar import Crossbar, groups
from .draws import KeyedDraws
from .lists import Lists
from .programmer import address_of


class Reader:
    """Takes a sample through every layer, one driven line a cycle for each group of columns.

    A layer's first group follows its list of lines while that is still growing, and each group's
    sums are converted while the next group's are formed.

    Attributes
    ----------
    finished : Signal
        Input: this sample is done with, and the next may come.
    working : Signal
        From the cycle after a sample's first beat until ``finished``.
    label : Signal
    scoring, column, score : Signal
        The last layer's scores, from column 0 up.
    reads : Signal
        Pairs read in this cycle.
    """

    def __init__(self, shape: PulseShape, settings: Any, samples: Any) -> None:
        self.shape, self.settings, self.samples = shape, settings, samples
        self.finished, self.working = Signal(), Signal()
        self.label = Signal.like(samples.payload.label, reset_less=True)
        self.scoring, self.score = Signal(), Signal(signed(f.SCORE_BITS))
        self.column = Signal(shape.column_bits)
        self.reads = Signal(range(max(shape.sizes[1:]) + 1))

    def build(
        self, m: Module, crossbar: Crossbar, converter: Converter, draws: KeyedDraws, lines: Lists
    ) -> None:
        shape, samples, lanes = self.shape, self.samples, crossbar.lanes
        layers, beat = shape.layers, samples.payload
        layer, column = Signal(shape.layer_bits), Signal(shape.column_bits)
        last_layer = layer == len(layers) - 1
        lasts = [(count - 1) * lanes for count in groups(shape, lanes)]
        last_group = column == chosen(layer, lasts)
        pointer = Signal.like(lines.address)
        drive, close, draining = Signal(), Signal(), Signal()

        with m.If(fired(samples)):
            m.d.sync += [self.working.eq(1), self.label.eq(beat.label)]
            with m.If(beat.last):
                m.d.sync += samples.ready.eq(0)
            with m.If(beat.value.any()):
                m.d.comb += lines.add(0, row=beat.index, level=beat.value)
        loaded = ~samples.ready & ~delayed(m, samples.ready)

        with m.FSM():
            with m.State("bias"):
                row = chosen(layer, [x.inputs * shape.bias for x in layers])
                m.d.comb += lines.add(layer, row=row, level=f.FULL * shape.bias)
                m.d.sync += [layer.eq(layer + 1), pointer.eq(0)]
                with m.If(last_layer):
                    m.d.sync += [layer.eq(0), samples.ready.eq(1)]
                    m.next = "wait"
            with m.State("wait"):
                with m.If(self.working):
                    m.d.comb += draws.rekey.eq(1)
                    m.next = "read"
            with m.State("read"):
                m.d.comb += lines.address.eq(pointer)
                with m.If(pointer != chosen(layer, lines.ends)):
                    m.d.comb += drive.eq(1)
                    m.d.sync += pointer.eq(pointer + 1)
                with m.Elif(loaded & ~draining & draws.keyed):
                    m.d.comb += close.eq(1)
                    m.d.sync += [column.eq(column + lanes), pointer.eq(chosen(layer, lines.starts))]
                    with m.If(last_group):
                        m.d.sync += [column.eq(0), layer.eq(layer + 1)]
                        m.d.sync += pointer.eq(chosen(layer, lines.starts[1:]))
                        with m.If(last_layer):
                            m.next = "done"
            with m.State("done"):
                m.d.sync += layer.eq(0)
                with m.If(self.finished):
                    m.d.sync += self.working.eq(0)
                    m.next = "bias"

        access = crossbar.i.payload
        driving, closing = delayed(m, drive, reset=True), delayed(m, close, reset=True)
        at_layer, at_column = delayed(m, layer), delayed(m, column)
        m.d.comb += [
            crossbar.i.valid.eq(driving | closing),
            access.close.eq(closing),
            access.layer.eq(at_layer),
            access.column.eq(at_column),
            access.row.eq(lines.entry.row),
            access.level.eq(lines.entry.level),
        ]
        first_group = delayed(m, driving & (at_column == 0), reset=True)
        width = chosen(delayed(m, at_layer), [x.columns // shape.planes for x in layers])
        with m.If(first_group & delayed(m, lines.entry.level).any()):
            m.d.comb += self.reads.eq(width)

        # The sums leave the crossbar just as the draws for their read noise leave the mixer.
        assert crossbar.SUM_LATENCY == 1 + draws.LATENCY
        source, asked = Signal.like(layer), Signal.like(column)
        asking, left = Signal(), Signal(range(lanes))
        was_last = delayed(m, last_group)
        drained = delayed(m, converter.o.valid, reset=True) & ~converter.o.valid
        with m.If(asking):
            m.d.comb += draws.index.eq(f.FOR_READ | address_of(shape, source, column=asked))
            m.d.sync += [asked.eq(asked + 1), left.eq(left - 1), asking.eq(left != 0)]
        with m.If(converter.o.valid):
            m.d.sync += self.column.eq(self.column + 1)
        with m.If(closing):
            m.d.sync += [source.eq(at_layer), asked.eq(at_column), self.column.eq(at_column)]
            m.d.sync += [asking.eq(1), left.eq(lanes - 1)]
            with m.If(was_last):
                m.d.sync += left.eq(chosen(at_layer, [(x.columns - 1) % lanes for x in layers]))
        with m.If(close):
            m.d.sync += draining.eq(1)
        with m.Elif(drained):
            m.d.sync += draining.eq(0)
        self._convert(m, crossbar, converter, draws, lines, asking, source)

    def _convert(
        self,
        m: Module,
        crossbar: Crossbar,
        converter: Converter,
        draws: KeyedDraws,
        lines: Lists,
        asking: Signal,
        layer: Signal,
    ) -> None:
        """Send a hidden layer's outputs to the next one's list, and the last's to ``score``."""
        settings = self.settings
        m.d.comb += [
            crossbar.advance.eq(delayed(m, asking, draws.LATENCY, reset=True)),
            converter.i.valid.eq(crossbar.advance),
            converter.i.payload.sum.eq(crossbar.sum),
            converter.i.payload.chance.eq(draws.draw),
            converter.shift.eq(delayed(m, chosen(layer, settings.shift))),
            converter.noise.eq(delayed(m, chosen(layer, settings.noise))),
            converter.adc_mask.eq(settings.adc_mask),
            converter.adc_limit.eq(settings.adc_limit),
            converter.o.ready.eq(1),
            self.score.eq(converter.o.payload),
        ]
        last = layer == len(self.shape.layers) - 1
        m.d.comb += self.scoring.eq(converter.o.valid & last)
        level = level_of(self.score) | (settings.rule == f.SWEEP)
        with m.If(converter.o.valid & ~last & (level.any() | settings.learn & settings.revive)):
            m.d.comb += lines.add(layer + 1, row=self.column, level=level)
