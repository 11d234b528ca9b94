"""A shell as 32-bit registers, whatever the bus."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field, bits_for
from ..blocks.pipeline import fired
from ..layout import Layout, struct
from ..shell import CONTROL, CONTROL_FIELDS

RESET_BITS = 5
"""A reset by command lasts 2**4 cycles."""


def _flags(**meanings: str) -> tuple[Field, ...]:
    return tuple(Field(name, 1, meaning=meaning) for name, meaning in meanings.items())


STATUS = _flags(
    busy="A beat, a sample, an operation or a reset is under way, or a result waits.",
    beat_pending="The engine has not yet taken `beat`.",
    result_ready="`result` holds a result.",
    control_pending="The engine has not yet taken `control`.",
    refused="An access has been refused since the last reset.",
)
COMMAND = _flags(
    next_result="Drop `result`, so that the next can come.",
    reset="Reset the engine: memories stay, and settings and counters become zero.",
)


@dataclass(frozen=True)
class Register:
    """``words`` words from the word address ``start``, the lowest bits first."""

    name: str
    start: int
    words: int
    access: str
    meaning: str
    fields: tuple[Field, ...] = ()


def register_map(layout: Layout, data: bool) -> dict[str, Register]:
    """With ``data``, samples and results go through registers too."""
    control = "An operation. It is refused while `control_pending` or `beat_pending`."
    registers = [
        Register("id", 0, 1, "read", "A hash of the engine, its shape and its build."),
        Register("status", 1, 1, "read", "What is under way.", STATUS),
        Register("command", 2, 1, "write", "A bit that is 1 acts once.", COMMAND),
        Register("control", 3, 1, "write", control, CONTROL_FIELDS),
        Register("readback", 4, 1, "read", "The byte of the last read, once `busy` is 0."),
    ]
    if data:
        beats, results = (-(-struct(f).size // 32) for f in (layout.sample.beat, layout.result))
        beat = (
            "A beat of a sample. Writing its last word sends it. "
            "It is refused while `beat_pending` or `control_pending`."
        )
        result = "The oldest result, while `result_ready`; else zero."
        registers += [
            Register("beat", 8, beats, "write", beat, layout.sample.beat),
            Register("result", 8 + beats, results, "read", result, layout.result),
        ]
    return {register.name: register for register in registers}


class AccessSignature(wiring.Signature):
    """One access to a register, seen from the bus; it is answered in the same cycle.

    Members
    -------
    strobe, write : Out(1)
    address : Out(bits)
        Of a word.
    write_data : Out(32)
    whole : Out(1)
        A write has all four of its bytes.
    read_data : In(32)
    refused : In(1)
    """

    def __init__(self, bits: int) -> None:
        members = {"strobe": 1, "write": 1, "address": bits, "write_data": 32, "whole": 1}
        answer = {"read_data": In(32), "refused": In(1)}
        super().__init__({name: Out(width) for name, width in members.items()} | answer)


class Registers(wiring.Component):
    """Turns accesses into traffic on a shell's streams. No access waits, and no read has an effect.

    An access is refused, and does nothing, if no register takes it in that direction, if it
    writes part of a word, or if what it would replace is still pending.

    Members
    -------
    access : In(AccessSignature)
    control : Out(stream)
    readback : In(stream)
    samples : Out(stream)
    results : In(stream)
        To and from the shell. The last two rest where AXI-Stream carries the data.
    busy : In(1)
        The shell's.
    resetting : Out(1)
        The shell is to be held in reset.
    """

    access: Any
    control: Any
    readback: Any
    samples: Any
    results: Any
    busy: Signal
    resetting: Signal

    def __init__(self, layout: Layout, identity: int, data: bool) -> None:
        self.identity, self.map = identity, register_map(layout, data)
        self.address_bits = bits_for(max(r.start + r.words for r in self.map.values()) - 1)
        super().__init__(
            {
                "access": In(AccessSignature(self.address_bits)),
                "control": Out(stream.Signature(CONTROL)),
                "readback": In(stream.Signature(8)),
                "samples": Out(stream.Signature(struct(layout.sample.beat))),
                "results": In(stream.Signature(struct(layout.result))),
                "busy": In(1),
                "resetting": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        access, control, samples = self.access, self.control, self.samples
        byte = Signal(8)
        refused = Signal()
        countdown = Signal(RESET_BITS)
        pending = Signal()
        status: Any = Signal(struct(STATUS))
        m.d.comb += [
            self.resetting.eq(countdown[-1]),
            pending.eq(control.valid | samples.valid | self.resetting),
            status.busy.eq(self.busy | pending),
            status.beat_pending.eq(samples.valid),
            status.result_ready.eq(self.results.valid & ~self.resetting),
            status.control_pending.eq(control.valid),
            status.refused.eq(refused),
            self.readback.ready.eq(1),
        ]
        with m.If(self.readback.valid):
            m.d.sync += byte.eq(self.readback.payload)
        for port in control, samples:
            with m.If(fired(port) | self.resetting):
                m.d.sync += port.valid.eq(0)
        with m.If(self.resetting):
            m.d.sync += [countdown.eq(countdown - 1), refused.eq(0)]
        with m.If(access.strobe & access.refused):
            m.d.sync += refused.eq(1)

        m.d.comb += access.refused.eq(1)
        with m.If(~access.write):
            self._reads(m, {"id": self.identity, "status": status, "readback": byte}, status)
        with m.Elif(access.whole):
            self._writes(m, pending, countdown)
        return m

    def _reads(self, m: Module, words: dict[str, Any], status: Any) -> None:
        access = self.access
        for name, value in words.items():
            with m.If(access.address == self.map[name].start):
                m.d.comb += [access.refused.eq(0), access.read_data.eq(value)]
        if result := self.map.get("result"):
            for word in range(result.words):
                with m.If(access.address == result.start + word):
                    m.d.comb += access.refused.eq(0)
                    with m.If(status.result_ready):
                        m.d.comb += access.read_data.eq(Cat(self.results.payload)[32 * word :])

    def _writes(self, m: Module, pending: Signal, countdown: Signal) -> None:
        access = self.access
        command: Any = Signal(struct(COMMAND))
        m.d.comb += self.results.ready.eq(command.next_result)
        with m.If(command.reset):
            m.d.sync += countdown.eq(2**RESET_BITS - 1)
        with m.If(access.address == self.map["command"].start):
            m.d.comb += access.refused.eq(0)
            with m.If(access.strobe):
                m.d.comb += command.eq(access.write_data)
        for name, port in ("control", self.control), ("beat", self.samples):
            if not (register := self.map.get(name)):
                continue
            for word in range(register.words):
                with m.If((access.address == register.start + word) & ~pending):
                    m.d.comb += access.refused.eq(0)
                    with m.If(access.strobe):
                        part = Value.cast(port.payload)[32 * word : 32 * (word + 1)]
                        m.d.sync += part.eq(access.write_data)
                        m.d.sync += port.valid.eq(word == register.words - 1)
