"""The adapter from the controller's port to a DAC and an ADC."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...sim_models.fixed import Field
from ...sim_models.perturb.converters import DAC_FRACTION, INVERSE_BITS, Converters
from ...sim_models.perturb.shape import CONDUCTANCE_BITS, FRACTION, Op, PerturbShape
from ..blocks.arithmetic import saturated
from ..blocks.pipeline import delayed
from ..blocks.ram import Ram
from ..core import RegionSignature
from ..layout import Region, index_field, struct
from .port import array_port, device_field, inputs_field


def inverse_region(shape: PerturbShape) -> Region:
    meaning = f"The level that gives a conductance, by branch and by its top {INVERSE_BITS} bits."
    element = Field("inverse", shape.level_bits, meaning=meaning)
    axes = ("branch", "conductance")
    return Region(element, (2, 1 << INVERSE_BITS), 2 << INVERSE_BITS, False, axes=axes)


class ConverterAdapter(wiring.Component):
    """Stands in the emulated array's place, and works on one command at a time.

    The drivers behind it set the pace: pulse widths, settling and conversion times are theirs.

    Members
    -------
    commands : In(stream)
        Each is answered, in order, after any number of cycles. Measures may follow each other at
        once; any other command waits until all earlier replies have come.
    replies : Out(stream)
    settings : In(struct)
        How levels become the DAC's codes.
    dac : Out(stream.Signature(struct))
        A pulse of ``code`` on ``device``; take it once the pulse is over. Codes saturate.
    convert : Out(stream.Signature(struct))
        With ``sense``, convert the conductance of ``device``; else ``output`` under ``inputs``.
    adc : In(stream.Signature(adc_bits))
        The code for each conversion, in offset binary. By default it spans ±2 for an output, and
        8 G_R for a conductance.
    inverse : In(RegionSignature)
        Only for the paper's rule: the level by branch, and by the top 9 bits of a conductance.
    """

    commands: Any
    replies: Any
    settings: Any
    dac: Any
    convert: Any
    adc: Any
    inverse: Any

    def __init__(self, shape: PerturbShape, converters: Converters | None = None) -> None:
        self.shape, self.converters = shape, converters or Converters()
        super().__init__(self.members(shape, self.converters))

    @classmethod
    def members(cls, shape: PerturbShape, converters: Converters) -> dict[str, wiring.Member]:
        code = Field("code", converters.dac_bits, meaning="The pulse's height.")
        request = (
            Field("sense", 1, meaning="What to convert.", codes={0: "`output`", 1: "`device`"}),
            device_field(shape),
            index_field("output", shape.outputs, "An output of the network."),
            inputs_field(shape),
        )
        members = array_port(shape) | {
            "settings": In(cls.settings_layout(converters)),
            "dac": Out(stream.Signature(struct([device_field(shape), code]))),
            "convert": Out(stream.Signature(struct(request))),
            "adc": In(stream.Signature(converters.adc_bits)),
        }
        if shape.rule == "paper":
            members["inverse"] = In(RegionSignature(shape.level_bits, 2 << INVERSE_BITS))
        return members

    @staticmethod
    def settings_layout(converters: Converters) -> data.StructLayout:
        bits = converters.dac_bits

        def scale(name: str, width: int, signed: bool, meaning: str) -> Field:
            width += bits + DAC_FRACTION
            return Field(name, width, signed, meaning=meaning, fraction_bits=DAC_FRACTION)

        return struct(
            [
                scale("rising_origin", 4, True, "The code of the rising branch's level 0."),
                scale("falling_origin", 4, True, "The code of the falling branch's level 0."),
                scale("pitch", 0, False, "Codes from one level to the next; sums round down."),
                Field("reset_low", bits, meaning="The reset pulse before the rising branch."),
                Field("reset_high", bits, meaning="The reset pulse before the falling branch."),
            ]
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        converters, settings = self.converters, self.settings
        command, code = Signal.like(self.commands.payload), Signal(converters.adc_bits)
        request, falling = self.convert.payload, command.falling
        origin = Mux(falling, settings.falling_origin, settings.rising_origin)
        amplitude = delayed(
            m, (origin + delayed(m, command.level * settings.pitch)) >> DAC_FRACTION
        )
        conductance = (code << CONDUCTANCE_BITS >> len(code))[:CONDUCTANCE_BITS]
        scale = converters.full_scale << FRACTION
        output = (code << scale.bit_length() >> len(code)) - scale
        m.d.comb += [
            self.dac.payload.device.eq(command.device),
            self.dac.payload.code.eq(saturated(amplitude, converters.dac_bits)),
            request.sense.eq(command.op != Op.MEASURE),
            request.device.eq(command.device),
            request.inputs.eq(command.inputs),
            self.replies.payload.value.eq(Mux(request.sense, conductance, output)),
        ]
        if self.shape.rule == "paper":
            m.submodules.levels = levels = Ram(self.shape.level_bits, 2 << INVERSE_BITS)
            wiring.connect(m, wiring.flipped(self.inverse), levels.host)
            m.d.comb += levels.read_address.eq(Cat(conductance[-INVERSE_BITS:], falling))
            m.d.comb += self.replies.payload.level.eq(levels.read_data)

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.commands.ready.eq(1)
                with m.If(self.commands.valid):
                    m.d.sync += [command.eq(self.commands.payload), request.output.eq(0)]
                    m.next = "choose"
            with m.State("choose"):
                m.next = "convert"
                with m.If(command.op == Op.PULSE):
                    m.next = "reset"
            with m.State("reset"):
                reset_code = Mux(falling, settings.reset_high, settings.reset_low)
                m.d.comb += [self.dac.valid.eq(command.reset), self.dac.payload.code.eq(reset_code)]
                with m.If(self.dac.ready | ~command.reset):
                    m.next = "write"
            with m.State("write"):
                m.d.comb += self.dac.valid.eq(1)
                with m.If(self.dac.ready & command.probe):
                    m.next = "convert"
                with m.Elif(self.dac.ready):
                    m.next = "reply"
            with m.State("convert"):
                m.d.comb += self.convert.valid.eq(1)
                with m.If(self.convert.ready):
                    m.next = "listen"
            with m.State("listen"):
                m.d.comb += self.adc.ready.eq(1)
                with m.If(self.adc.valid):
                    m.d.sync += code.eq(self.adc.payload)
                    m.next = "look up"
            with m.State("look up"):
                m.next = "reply"
            with m.State("reply"):
                m.d.comb += self.replies.valid.eq(1)
                with m.If(self.replies.ready):
                    m.d.sync += request.output.eq(request.output + 1)
                    m.next = "convert"
                    with m.If(request.sense | (request.output == self.shape.outputs - 1)):
                        m.next = "idle"
        return m
