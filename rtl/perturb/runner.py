"""The Monte-Carlo runner: trials on parallel cores, with their results in order."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from ...sim_models.perturb.shape import Kind, Mode
from ..blocks.pipeline import delayed, fired
from ..blocks.queue import Queue
from ..core import Core
from .trainer import Trainer, is_last


class TrialRunner(Core):
    """Gives each trial to a free core, and every other kind of sample to the first.

    Trials differ tenfold in length, so a core goes on to others while its results wait their
    turn. The first core's devices are the state regions. The members are those of ``Core``.
    """

    def __init__(self, cores: Sequence[Trainer]) -> None:
        self.cores = cores
        super().__init__(cores[0].layout)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cores = self.cores
        m.submodules.order = order = Queue(range(len(cores)), len(cores) * cores[0].depth)
        for number, core in enumerate(cores):
            m.submodules[f"core{number}"] = core
            m.d.comb += core.settings.eq(self.settings)
            if number:
                m.d.comb += core.settings.mode.eq(Mode.TRIAL)
            for region in self.layout.regions:
                port, own = (getattr(c.regions, region.name) for c in (self, core))
                if number == 0:
                    wiring.connect(m, wiring.flipped(port), own)
                elif not region.state:
                    for name in "select", "address", "write", "write_data":
                        m.d.comb += getattr(own, name).eq(getattr(port, name))
        self._deal(m, order.i)
        finished = self._collect(m, order.o)

        unfinished = Signal(range(2 * order.depth + 8))
        m.d.sync += unfinished.eq(unfinished + fired(self.samples) - finished)
        m.d.comb += self.busy.eq(unfinished.any())
        m.d.comb += self.count.trials.eq(finished & (self.results.payload.kind == Kind.REPORT))
        return m

    def _deal(self, m: Module, order: Any) -> None:
        """The cores lie far apart, so each signal to or from them has its own register."""
        cores = self.cores
        sample = Signal.like(self.samples.payload, reset_less=True)
        turn, offer = Signal(range(len(cores))), Signal(len(cores))
        free = delayed(m, Cat(core.samples.ready for core in cores), reset=True)
        shared = delayed(m, self.settings.mode == Mode.TRIAL)
        for number, core in enumerate(cores):
            m.d.comb += [core.samples.payload.eq(sample), core.samples.valid.eq(offer[number])]
        m.d.comb += order.payload.eq(turn)
        m.d.sync += offer.eq(0)
        with m.FSM(name="dealer"):
            with m.State("take"):
                m.d.comb += self.samples.ready.eq(1)
                m.d.sync += [sample.eq(self.samples.payload), turn.eq(0)]
                with m.If(self.samples.valid):
                    m.next = "seek"
            with m.State("seek"):
                with m.If(free.bit_select(turn, 1)):
                    m.next = "note"
                with m.Elif(shared):
                    m.d.sync += turn.eq(Mux(turn == len(cores) - 1, 0, turn + 1))
            with m.State("note"):
                m.d.comb += order.valid.eq(1)
                with m.If(order.ready):
                    m.d.sync += offer.eq(1 << turn)
                    m.next = "offer"
            with m.State("offer"):
                m.next = "take"

    def _collect(self, m: Module, order: Any) -> Value:
        """Pass on each sample's results from the core that had it; true as its last leaves."""
        cores = self.cores
        chosen, taken, arrived = Signal(len(cores)), Signal(len(cores)), Signal()
        offers = [Mux(chosen[n], Value.cast(c.results.payload), 0) for n, c in enumerate(cores)]
        for number, core in enumerate(cores):
            m.d.comb += core.results.ready.eq(taken[number])
        last = is_last(cores[0].shape, self.results.payload)
        m.d.sync += [taken.eq(0), arrived.eq(0)]
        with m.FSM(name="collector"):
            with m.State("choose"):
                m.d.comb += order.ready.eq(1)
                m.d.sync += chosen.eq(1 << order.payload)
                with m.If(order.valid):
                    m.next = "fetch"
            with m.State("fetch"):
                m.d.sync += self.results.payload.eq(reduce(operator.or_, offers))
                m.d.sync += arrived.eq((chosen & Cat(c.results.valid for c in cores)).any())
                with m.If(arrived):
                    m.d.sync += [taken.eq(chosen), arrived.eq(0), self.results.valid.eq(1)]
                    m.next = "give"
            with m.State("give"), m.If(self.results.ready):
                m.d.sync += self.results.valid.eq(0)
                m.next = "fetch"
                with m.If(last):
                    m.next = "choose"
        return fired(self.results) & last
