"""The schedule of learning from one sample."""

from typing import Any

from amaranth import Module, Mux, Signal

from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed
from .converter import level_of
from .draws import KeyedDraws
from .lists import Lists
from .programmer import Pass, Programmer
from .reader import Reader


class Trainer:
    """Lists the outputs' errors, and runs the programmer's passes.

    First the errors go back through every layer, on the weights as they are. Then in each slot,
    from the last layer to the first: columns fire, lines fire, and each meeting is pulsed.

    Attributes
    ----------
    done : Signal
        The sample has been learnt; it stays high until the reader's ``finished``.
    """

    def __init__(self, shape: PulseShape, settings: Any, lines: Lists, errors: Lists) -> None:
        self.shape, self.settings, self.lines, self.errors = shape, settings, lines, errors
        self.done = Signal()
        self._line, self._line_end = (Signal.like(lines.address) for _ in range(2))
        self._column, self._column_start, self._column_end = (
            Signal.like(errors.address) for _ in range(3)
        )

    def build(
        self, m: Module, reader: Reader, verdict: Any, programmer: Programmer, draws: KeyedDraws
    ) -> None:
        settings, lines, errors = self.settings, self.lines, self.errors
        top = len(self.shape.layers) - 1
        kind, layer, slot = programmer.kind, programmer.layer, draws.slot
        gated = settings.rule == f.GATED
        self._graded_errors(m, reader)
        gap = delayed(m, verdict.payload.label_score - verdict.payload.rival_score)
        close = delayed(m, gap < settings.margin)
        judged = delayed(m, verdict.valid & settings.learn, reset=True) & verdict.valid
        walking = self._walk(m, programmer)
        with m.If(reader.finished):
            m.d.comb += [lines.clear.eq(-1), errors.clear.eq(-1)]

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [layer.eq(top), kind.eq(Pass.BACK if top else Pass.COLUMNS)]
                with m.If(judged):
                    m.next = "label"
            with m.State("label"):
                m.next = "rival"
                with m.If(gated & close):
                    m.d.comb += errors.add(top, column=reader.label, error=f.FULL)
                with m.Elif(gated):
                    m.next = "done"
            with m.State("rival"):
                m.next = "listing"
                with m.If(gated):
                    m.d.comb += errors.add(top, column=verdict.payload.rival, error=-f.FULL)
            with m.State("listing"):
                m.next = "bounds"
                with m.If(errors.ends[top] == errors.starts[top]):
                    with m.If(~gated):
                        m.next = "done"
            with m.State("bounds"):
                self._bounds(m, kind, layer)
                m.next = "start"
            with m.State("start"):
                m.next = "next"
                with m.If((self._line != self._line_end) & (self._column != self._column_end)):
                    m.d.sync += walking.eq(1)
                    m.next = "walk"
            with m.State("walk"):
                with m.If(~walking & ~programmer.i.valid & ~programmer.busy):
                    m.next = "next"
            with m.State("next"):
                m.next = "bounds"
                with m.If(kind == Pass.BACK):
                    m.d.sync += layer.eq(layer - 1)
                    with m.If(layer == 1):
                        m.d.sync += [layer.eq(top), kind.eq(Pass.COLUMNS)]
                with m.Elif((kind == Pass.COLUMNS) & (errors.ends[-1] != errors.starts[-1])):
                    m.d.sync += kind.eq(Pass.LINES)
                with m.Elif(kind == Pass.LINES):
                    m.d.sync += kind.eq(Pass.PULSES)
                with m.Else():
                    m.d.comb += [lines.clear[-1].eq(1), errors.clear[-1].eq(1)]
                    m.d.sync += [layer.eq(layer - 1), kind.eq(Pass.COLUMNS)]
                    with m.If(layer == 0):
                        m.d.sync += [layer.eq(top), slot.eq(slot + 1)]
                        m.next = "rekey"
                        with m.If(slot == settings.last_slot):
                            m.next = "done"
            with m.State("rekey"):
                m.d.comb += draws.rekey.eq(1)
                m.next = "keying"
            with m.State("keying"):
                with m.If(draws.keyed):
                    m.next = "bounds"
            with m.State("done"):
                m.d.comb += self.done.eq(1)
                m.d.sync += slot.eq(0)
                with m.If(reader.finished):
                    m.next = "idle"

    def _graded_errors(self, m: Module, reader: Reader) -> None:
        """Under every rule but the gated one, each output's error follows from its own score."""
        settings, top = self.settings, len(self.shape.layers) - 1
        wanted = reader.column == reader.label
        shortfall = delayed(
            m, settings.margin + delayed(m, Mux(wanted, -reader.score, reader.score))
        )
        size = level_of(shortfall)
        whole = (settings.rule == f.SWEEP) | (settings.rule == f.SIGN) & size.any()
        listing = reader.scoring & settings.learn & (settings.rule != f.GATED)
        size = delayed(m, Mux(whole, f.FULL, size))
        error, column = Mux(delayed(m, wanted, 3), size, -size), delayed(m, reader.column, 3)
        with m.If(delayed(m, listing, 3, reset=True) & size.any()):
            m.d.comb += self.errors.add(top, column=column, error=error)

    def _bounds(self, m: Module, kind: Any, layer: Signal) -> None:
        """The stretches of the two lists that a pass crosses; one entry of a list it ignores."""
        lines, errors, depth = self.lines, self.errors, len(self.shape.layers)

        def stretch(first: Signal, end: Signal, start: Any, stop: Any) -> None:
            m.d.sync += [first.eq(start), end.eq(stop)]

        def own(lists: Lists, skip: int = 0) -> tuple[Any, Any]:
            starts = [start + skip for start in lists.starts[:depth]]
            return chosen(layer, starts), chosen(layer, list(lists.ends)[:depth])

        for case, rows, columns in (
            (Pass.BACK, own(lines, skip=1), own(errors)),
            (Pass.COLUMNS, (0, 1), own(errors)),
            (Pass.LINES, own(lines), (0, 1)),
            (Pass.PULSES, (lines.starts[-1], lines.ends[-1]), (errors.starts[-1], errors.ends[-1])),
        ):
            with m.If(kind == case):
                stretch(self._line, self._line_end, *rows)
                stretch(self._column, self._column_end, *columns)
                m.d.sync += self._column_start.eq(columns[0])

    def _walk(self, m: Module, programmer: Programmer) -> Signal:
        """Offer every meeting, line by line, while the signal that this gives is high."""
        lines, errors, out = self.lines, self.errors, programmer.i
        line, column, walking = self._line, self._column, Signal()
        move = ~out.valid | out.ready
        last = column + 1 == self._column_end
        last_column = Signal(reset_less=True)
        with m.If(move):
            m.d.sync += [out.valid.eq(walking), last_column.eq(last)]
            with m.If(walking):
                m.d.sync += column.eq(Mux(last, self._column_start, column + 1))
                with m.If(last):
                    m.d.sync += [line.eq(line + 1), walking.eq(line + 1 != self._line_end)]
        with m.If(walking):
            m.d.comb += lines.address.eq(line)
        m.d.comb += [
            errors.address.eq(column),
            lines.enable.eq(move),
            errors.enable.eq(move),
            out.payload.row.eq(lines.entry.row),
            out.payload.level.eq(lines.entry.level),
            out.payload.column.eq(errors.entry.column),
            out.payload.error.eq(errors.entry.error),
            out.payload.last.eq(last_column),
        ]
        return walking
