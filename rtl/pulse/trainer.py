"""The schedule of learning from one sample."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import bits_for
from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..blocks.arithmetic import chosen
from ..blocks.pipeline import delayed
from ..layout import struct
from .converter import level_of
from .layout import rule_settings
from .lists import add, error_port, line_port
from .programmer import Pass, PassPort
from .reader import score_stream


class Trainer(wiring.Component):
    """Lists the outputs' errors, and runs the programmer's passes.

    First the errors go back through every layer, on the weights as they are. Then in each slot,
    from the last layer to the first: columns fire, lines fire, and each meeting is pulsed.
    After the dense layers, each position of a convolution is learnt from as one such layer.

    Members
    -------
    scores : In(strobed(struct))
        The last layer's, as they come.
    label : In
    judged : In(1)
    verdict : In(struct)
        Once they have all come: the ``rival``, the ``rival_score`` and the ``label_score``.
    passes : Out(PassPort)
    lines, errors : Out(ListPort)
    slot, rekey : Out
    keyed : In(1)
        Asks the tile for each further slot's key, and waits for it.
    retrace, transfer : Out(stream.Signature(0))
    positions : In(stream.Signature(layer))
    listing : In(1)
        For the ``Retracer`` and for ``TikiTaka``, in shapes that have them.
    done : Out(1)
        The sample has been learnt; it stays high until ``finished``.
    finished : In(1)
    settings : In(struct)
    """

    scores: Any
    label: Signal
    judged: Signal
    verdict: Any
    passes: Any
    lines: Any
    errors: Any
    slot: Signal
    rekey: Signal
    keyed: Signal
    retrace: Any
    transfer: Any
    positions: Any
    listing: Signal
    done: Signal
    finished: Signal
    settings: Any

    def __init__(self, shape: PulseShape) -> None:
        self.shape, score = shape, signed(f.SCORE_BITS)
        verdict = {"rival": shape.column_bits, "rival_score": score, "label_score": score}
        more = {"transfer": Out(stream.Signature(0))} if shape.fast else {}
        if shape.convolutions:
            more["retrace"] = Out(stream.Signature(0))
            more["positions"] = In(stream.Signature(shape.layer_bits))
            more["listing"] = In(1)
        super().__init__(
            {
                "scores": In(score_stream(shape)),
                "label": In(bits_for(shape.labels - 1)),
                "judged": In(1),
                "verdict": In(data.StructLayout(verdict)),
                "passes": Out(PassPort(shape)),
                "lines": Out(line_port(shape)),
                "errors": Out(error_port(shape)),
                "slot": Out(f.SLOT_BITS),
                "rekey": Out(1),
                "keyed": In(1),
                "done": Out(1),
                "finished": In(1),
                "settings": In(struct(rule_settings(shape))),
            }
            | more
        )
        self._line, self._line_end = (Signal.like(self.lines.address) for _ in range(2))
        self._column, self._column_start, self._column_end = (
            Signal.like(self.errors.address) for _ in range(3)
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, lines, errors, passes = self.settings, self.lines, self.errors, self.passes
        verdict, starts = self.verdict, errors.signature.starts
        shape, top, bottom = self.shape, len(self.shape.layers) - 1, self.shape.first_dense
        kind, layer, slot = passes.kind, passes.layer, self.slot
        gated = settings.rule == f.GATED
        self._graded_errors(m)
        gap = delayed(m, verdict.label_score - verdict.rival_score)
        close = delayed(m, gap < settings.margin)
        judged = delayed(m, self.judged & settings.learn, reset=True) & self.judged
        walking = self._walk(m)
        with m.If(self.finished):
            m.d.comb += [lines.clear.eq(-1), errors.clear.eq(-1)]

        again: Any = top
        last_slot = settings.last_slot
        if bottom:
            convolving = self.retrace.valid
            with m.If(self.retrace.ready):
                m.d.sync += convolving.eq(0)
            again = Mux(convolving, layer, top)
            last_slot = delayed(m, Mux(convolving, settings.last_position_slot, last_slot))

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [layer.eq(top), kind.eq(Pass.BACK if top else Pass.COLUMNS)]
                with m.If(judged):
                    m.next = "label"
            with m.State("label"):
                m.next = "rival"
                with m.If(gated & close):
                    m.d.comb += add(errors, top, column=self.label, error=f.FULL)
                with m.Elif(gated):
                    m.next = "done"
            with m.State("rival"):
                m.next = "listing"
                with m.If(gated):
                    m.d.comb += add(errors, top, column=verdict.rival, error=-f.FULL)
            with m.State("listing"):
                m.next = "bounds"
                with m.If(errors.ends[top] == starts[top]):
                    with m.If(~gated):
                        m.next = "done"
            with m.State("bounds"):
                self._bounds(m, kind, layer)
                with m.If(~self.listing | (kind == Pass.COLUMNS) if bottom else 1):
                    m.next = "start"
            with m.State("start"):
                m.next = "next"
                with m.If((self._line != self._line_end) & (self._column != self._column_end)):
                    m.d.sync += walking.eq(1)
                    m.next = "walk"
            with m.State("walk"):
                with m.If(~walking & ~passes.meetings.valid & ~passes.busy):
                    m.next = "next"
            with m.State("next"):
                m.next = "bounds"
                with m.If(kind == Pass.BACK):
                    m.d.sync += layer.eq(layer - 1)
                    with m.If(layer <= max(bottom, 1) if bottom else layer == 1):
                        m.d.sync += [layer.eq(again), kind.eq(Pass.COLUMNS)]
                with m.Elif((kind == Pass.COLUMNS) & (errors.ends[-1] != starts[-1])):
                    m.d.sync += kind.eq(Pass.LINES)
                with m.Elif(kind == Pass.LINES):
                    m.d.sync += kind.eq(Pass.PULSES)
                with m.Else():
                    m.d.comb += [lines.clear[-1].eq(1), errors.clear[-1].eq(1)]
                    m.d.sync += [layer.eq(layer - 1), kind.eq(Pass.COLUMNS)]
                    with m.If(layer <= bottom if bottom else layer == 0):
                        m.d.sync += [layer.eq(again), slot.eq(slot + 1)]
                        m.next = "rekey"
                        with m.If(slot == last_slot):
                            m.next = "rewind" if bottom or shape.fast else "done"
            with m.State("rekey"):
                m.d.comb += self.rekey.eq(1)
                m.next = "keying"
            with m.State("keying"):
                with m.If(self.keyed):
                    m.next = "bounds"
            if bottom or shape.fast:
                self._after_the_slots(m)
            with m.State("done"):
                m.d.comb += self.done.eq(1)
                m.d.sync += slot.eq(0)
                with m.If(self.finished):
                    m.next = "idle"
        return m

    def _after_the_slots(self, m: Module) -> None:
        """States that return to the first slot's key, for the next position or the transfer."""
        shape, passes = self.shape, self.passes
        last = "transfer" if shape.fast else "done"
        following = "positions" if shape.convolutions else last
        with m.State("rewind"):
            m.d.sync += self.slot.eq(0)
            if shape.convolutions:
                m.d.comb += self.positions.ready.eq(1)
                m.d.sync += self.retrace.valid.eq(1)
            m.next = "first key"
            with m.If(self.slot == 1):
                m.next = following
        with m.State("first key"):
            m.d.comb += self.rekey.eq(1)
            m.next = "first keying"
        with m.State("first keying"):
            with m.If(self.keyed):
                m.next = following
        if shape.convolutions:
            with m.State("positions"):
                layer = self.positions.payload
                m.d.sync += passes.layer.eq(layer)
                m.d.sync += passes.kind.eq(Mux(layer.any(), Pass.BACK, Pass.COLUMNS))
                with m.If(self.positions.valid):
                    m.next = "bounds"
                with m.If(~self.retrace.valid):
                    m.next = last
        if shape.fast:
            with m.State("transfer"):
                m.d.comb += self.transfer.valid.eq(1)
                with m.If(self.transfer.ready):
                    m.next = "done"

    def _graded_errors(self, m: Module) -> None:
        """Under every rule but the gated one, each output's error follows from its own score."""
        settings, top = self.settings, len(self.shape.layers) - 1
        output = self.scores.payload
        wanted = output.column == self.label
        shortfall = delayed(
            m, settings.margin + delayed(m, Mux(wanted, -output.score, output.score))
        )
        size = level_of(shortfall)
        whole = (settings.rule == f.SIGN) & size.any()
        listing = self.scores.valid & settings.learn & (settings.rule != f.GATED)
        size = delayed(m, Mux(whole, f.FULL, size))
        error, column = Mux(delayed(m, wanted, 3), size, -size), delayed(m, output.column, 3)
        with m.If(delayed(m, listing, 3, reset=True) & size.any()):
            m.d.comb += add(self.errors, top, column=column, error=error)

    def _bounds(self, m: Module, kind: Any, layer: Signal) -> None:
        """The stretches of the two lists that a pass crosses; one entry of a list it ignores."""
        lines, errors, depth = self.lines, self.errors, len(self.shape.layers)

        def stretch(first: Signal, end: Signal, start: Any, stop: Any) -> None:
            m.d.sync += [first.eq(start), end.eq(stop)]

        def own(lists: Any, skip: int = 0) -> tuple[Any, Any]:
            starts = [start + skip for start in lists.signature.starts[:depth]]
            return chosen(layer, starts), chosen(layer, list(lists.ends)[:depth])

        passes: list[tuple[Any, ...]] = [
            (Pass.BACK, own(lines, skip=1), own(errors)),
            (Pass.COLUMNS, (0, 1), own(errors)),
            (Pass.LINES, own(lines), (0, 1)),
            (Pass.PULSES, *((x.signature.starts[-1], x.ends[-1]) for x in (lines, errors))),
        ]
        for case, rows, columns in passes:
            with m.If(kind == case):
                stretch(self._line, self._line_end, *rows)
                stretch(self._column, self._column_end, *columns)
                m.d.sync += self._column_start.eq(columns[0])

    def _walk(self, m: Module) -> Signal:
        """Offer every meeting, line by line, while the signal that this gives is high."""
        lines, errors, out = self.lines, self.errors, self.passes.meetings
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
            lines.hold.eq(~move),
            errors.hold.eq(~move),
            out.payload.row.eq(lines.entry.row),
            out.payload.level.eq(lines.entry.level),
            out.payload.column.eq(errors.entry.column),
            out.payload.error.eq(errors.entry.error),
            out.payload.last.eq(last_column),
        ]
        return walking
