# amaranth: UnusedElaboratable=no
"""Proofs that no accumulator overflows and no conductance wraps. Each fails on a planted fault."""

import re
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from amaranth import Assert, Assume, Const, Fragment, Module, Mux, Signal, Value
from amaranth.hdl._ast import Operator, Slice, SwitchValue
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from stress.planting import planted
from synloom.rtl.binary.cells import CellArray
from synloom.rtl.binary.neuron import BucketSummer
from synloom.rtl.binary.reader import RowReader
from synloom.rtl.binary.votes import VoteArray
from synloom.rtl.blocks.arithmetic import clip
from synloom.rtl.blocks.pipeline import delayed
from synloom.rtl.cellular.synapse import SpikingSynapse
from synloom.rtl.perturb.devices import Devices
from synloom.rtl.perturb.meter import ErrorMeter
from synloom.rtl.perturb.network import Layer
from synloom.rtl.pulse.crossbar import PAIR, Crossbar
from synloom.rtl.pulse.device import TableDevice
from synloom.rtl.pulse.lists import ERROR
from synloom.rtl.pulse.tile import Tile
from synloom.rtl.pulse.timing import TimingBuild, TimingDesign, TimingEngine
from synloom.sim_models.binary.shape import NetworkShape, PaperShape, WindowedShape
from synloom.sim_models.perturb.shape import CONDUCTANCE_BITS, NOISE_SHIFT, PerturbShape
from synloom.sim_models.pulse import formats as f
from synloom.sim_models.pulse.shape import PulseShape, TimingShape
from synloom.testbench.emit import flat_ports
from synloom.testbench.proof import RefutedError, prove


class Open(wiring.Component):
    """A block with every input free but those ``tied``, and no output for the solver to carry."""

    def __init__(self, block, tied=()):
        self.block = block
        self.free = [p for name, p, is_input in flat_ports(block) if is_input and name not in tied]
        self.tied = [p for name, p, _ in flat_ports(block) if name in tied]
        super().__init__({f"free{n}": In(len(port)) for n, port in enumerate(self.free)})

    def around(self, block):
        m = Module()
        m.submodules.block = block
        m.d.comb += [port.eq(getattr(self, f"free{n}")) for n, port in enumerate(self.free)]
        m.d.comb += [port.eq(1) for port in self.tied]
        return m


class NoOverflow(Open):
    """No assignment to the registers that match ``names`` loses a bit.

    Each register gets a ghost: ``term`` for every term added since it was last cleared. That no
    term is larger is proved; that there are at most ``terms`` is the schedule's part, and assumed.
    """

    def __init__(self, block, names, terms=None, term=None, tied=()):
        self.names, self.term, self.most = names, term, terms and terms * term
        super().__init__(block, tied)

    def elaborate(self, platform):
        self.ghosts, assign = {}, Value.eq

        def watching(target, value, src_loc_at=0):
            statements, value = [assign(target, value)], Value.cast(value)
            if not self.watched(target):
                return statements[0]
            low = -(2 ** (len(target) - 1)) if target.shape().signed else 0
            statements.append(Assert((low <= value) & (value < low + 2 ** len(target))))
            if self.most:
                reach = self.reach(value)
                statements += [Assume(reach <= self.most), assign(self.ghost(target), reach)]
            return statements

        with patch.object(Value, "eq", watching):
            m = self.around(Fragment.get(self.block, None))
        for register, ghost in self.ghosts.values():
            m.d.comb += Assert((abs(register) <= ghost) & (ghost <= self.most))
        return m

    def watched(self, value):
        if isinstance(value, Slice) and isinstance(value.value, Signal):
            return re.fullmatch(self.names, f"{value.value.name} from {value.start}")
        return isinstance(value, Signal) and re.fullmatch(self.names, value.name)

    def ghost(self, register):
        fresh = register, Signal(range(2 * self.most), name="ghost")
        return self.ghosts.setdefault(id(register), fresh)[1]

    def reach(self, value):
        if self.watched(value):
            return self.ghost(value)
        if isinstance(value, Const):
            return Const(abs(value.value))
        if isinstance(value, Operator) and value.operator == "+":
            return self.reach(value.operands[0]) + self.reach(value.operands[1])
        if isinstance(value, SwitchValue):
            return SwitchValue(value.test, [(keys, self.reach(v)) for keys, v in value.cases])
        return Const(self.term)


class BackPropagation(wiring.Component):
    """The tile's sum of error × weight, cut out of it."""

    def __init__(self, kind, shape):
        self.tile = kind(shape, 1)
        super().__init__({"launch": In(1), "last": In(1), "error": In(ERROR), "pair": In(PAIR)})

    def elaborate(self, platform):
        m, tile = Module(), self.tile
        tile._flying, operation = [], tile.device.operation.payload
        m.d.comb += [operation.last.eq(self.last), operation.error.eq(self.error)]
        tile._sum_backwards(m, self.launch, self.pair, 0)
        return m


def row_sums(kind, size):
    shape = NetworkShape(size, 4, 2, 1, 2)
    return NoOverflow(kind(shape, 1, CellArray(size, 2, 1, 2, False)), r"sum\d", size, 15)


def bucket_sums(kind, size):
    shape = PaperShape(784, 10, (size,))
    block = kind(shape.networks[0], shape.score_bits)
    return NoOverflow(block, "o__payload", size, 2 ** shape.networks[0].sum_bits - 1)


def votes(kind, size):
    shape = WindowedShape(size, 1, 1, 1, 1, 1, 2, 1, 2, 4)
    return NoOverflow(kind(shape, 1), r"total\d", shape.active, shape.bucket)


def neuron_sums(kind, size):
    """A term is a weight of 15 bits and a sign, times an input within ±2; or else the bias."""
    return NoOverflow(kind(size, 2, 1, 8, 6, range(2 * size + 2)), "u", size + 1, 2**16)


def squared_errors(kind, size):
    """A target within ±2 misses an output within ±4 by less than 8."""
    return NoOverflow(kind(PerturbShape(2, 2, 1, size, 6)), "error", size, (64 << 16) - 1)


def spikes(kind, size):
    return NoOverflow(kind(size, 2), "o__payload", size, 2 * size, tied=["o__ready"])


def column_sums(kind, size):
    shape = PulseShape((size, 2), bias=False)
    return NoOverflow(kind(shape, 1), "total", size, f.TOP * f.FULL)


def back_propagated_errors(kind, size):
    term = f.TOP * (f.FULL + 1)
    return NoOverflow(BackPropagation(kind, PulseShape((2, 2, size))), "total", size, term)


ACCUMULATORS = {
    row_sums: (RowReader, 784, "signed(self.shape.sum_bits), name", "signed(6), name"),
    bucket_sums: (BucketSummer, 100, "(signed(score_bits))),", "(signed(score_bits - 2))),"),
    votes: (VoteArray, 216, "Signal(first.shape(),", "Signal(signed(4),"),
    neuron_sums: (Layer, 16, " + bits_for(self.groups))", " - 1)"),
    squared_errors: (ErrorMeter, 150, "Out(shape.error_bits)", "Out(shape.error_bits - 2)"),
    spikes: (SpikingSynapse, 8, "range(-count * length**2, count * length**2 + 1)", "range(-9, 9)"),
    column_sums: (Crossbar, 785, "Out(signed(shape.sum_bits))", "Out(signed(shape.sum_bits - 1))"),
    back_propagated_errors: (Tile, 10, "Signal(self.timing.total,", "Signal(signed(23),"),
}


@pytest.mark.parametrize("make", ACCUMULATORS)
def test_no_accumulator_overflows(make):
    kind, size, old, new = ACCUMULATORS[make]
    prove(make(kind, size), any_data=True)
    prove(make(kind, 4), any_data=True)
    with pytest.raises(RefutedError):
        prove(make(planted(kind, old, new), 4), 30, bounded=True, any_data=True)


def test_the_spike_timing_potential_does_not_overflow(monkeypatch):
    def check():
        engine = TimingEngine(TimingDesign(TimingShape(2), TimingBuild()))
        prove(NoOverflow(engine, "results__payload from 1"), 80, bounded=True, any_data=True)

    check()
    monkeypatch.setattr(TimingShape, "potential_bits", TimingShape.threshold_bits)
    with pytest.raises(RefutedError):
        check()


class Saturates(Open):
    """``rule`` makes assertions on the local variables of the block's ``elaborate``."""

    def __init__(self, block, rule, tied=()):
        self.rule = rule
        super().__init__(block, tied)

    def elaborate(self, platform):
        names = {}

        def keep(frame, event, value):
            if event == "return" and frame.f_code is type(self.block).elaborate.__code__:
                names.update(frame.f_locals)

        sys.setprofile(keep)
        try:
            m = self.around(Fragment.get(self.block, None))
        finally:
            sys.setprofile(None)
        self.rule(m, SimpleNamespace(**names))
        return m


def a_pulse_stops_at_the_ends(m, inside):
    step = next(value for value in inside.moved.operands if value.shape().signed)
    pulse, after = inside.self.i.payload, inside.self.o
    code, chance, erase = (delayed(m, pulse[name], 7) for name in ("code", "chance", "erase"))
    exact = code + (chance[f.QUANTILE_BITS :] + delayed(m, step, 2) >> f.DITHER_BITS)
    with m.If(after.valid & after.payload.stuck):
        m.d.comb += Assert(after.payload.code == code)
    with m.Elif(after.valid):
        m.d.comb += Assert(after.payload.code == Mux(erase, 0, clip(exact, 0, f.TOP)))


def a_noisy_write_stops_at_the_ends(m, inside):
    exact = inside.mean + (inside.noise + (1 << NOISE_SHIFT - 1) >> NOISE_SHIFT)
    bounded = delayed(m, clip(exact, 0, 2**CONDUCTANCE_BITS - 1), 2)
    m.d.comb += Assert((inside.g == bounded) | (inside.g == delayed(m, inside.own)))


XOR = PerturbShape(2, 2, 1, 4, 6)
CONDUCTANCES = {
    a_pulse_stops_at_the_ends: (
        TableDevice,
        (),
        '0, saturated(p["moved"], f.CODE_BITS)',
        '0, p["moved"][: f.CODE_BITS]',
    ),
    a_noisy_write_stops_at_the_ends: (
        Devices,
        [XOR],
        "saturated(wanted, CONDUCTANCE_BITS)",
        "wanted",
    ),
}


@pytest.mark.parametrize("rule", CONDUCTANCES)
def test_conductances_saturate_and_never_wrap(rule):
    kind, arguments, old, new = CONDUCTANCES[rule]
    prove(Saturates(kind(*arguments), rule, ["o__ready"]), any_data=True)
    with pytest.raises(RefutedError):
        faulty = planted(kind, old, new)(*arguments)
        prove(Saturates(faulty, rule, ["o__ready"]), 20, bounded=True, any_data=True)
