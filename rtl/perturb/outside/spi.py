"""Pulses and conversions on an SPI DAC and ADC."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from ....sim_models.fixed import Field
from ....sim_models.perturb.converters import Converters
from ....sim_models.perturb.shape import INPUT_BITS, PerturbShape
from ...blocks.arithmetic import chosen, clip
from ...blocks.pipeline import delayed
from ...layout import struct
from ..adapter import ConverterAdapter

ADDRESS_BITS, MOST_INPUTS = 8, 7
DAC_FRAME, ADC_FRAME = 32, 16
PHASE_BITS = 3
"""A bit lasts 8 cycles: the ADC's 20 MHz holds up to a clock of 160 MHz."""
WRITE_AND_UPDATE, EVERY_CHANNEL = 0b0011, 0b1111
REFERENCE_ON = 0b1000 << 24 | 1

OUTPUTS = (
    dict.fromkeys(("dac_sync", "dac_clock", "adc_select", "adc_clock"), Out(1, init=1))
    | {"dac_data": Out(1), "address": Out(ADDRESS_BITS)}
    | dict.fromkeys(("write", "drive", "sense"), Out(1))
)


def spi_fields(converters: Converters) -> tuple[Field, ...]:
    return (
        Field("lowest", converters.dac_bits, meaning="No pulse has a code below this."),
        Field("highest", converters.dac_bits, meaning="Nor above this."),
        Field("pulse_microseconds", 20, meaning="The length of a pulse; at least 1."),
        Field("settle_microseconds", 16, meaning="The least wait before a pulse or a conversion."),
    )


class SpiConverters(wiring.Component):
    """Serves a ``ConverterAdapter`` with an AD5628 and two AD7476A, or their wider or narrower kin.

    The middle code stands for 0 V. Every channel returns to it after reset, and after each pulse
    or conversion; ``write``, ``drive`` and ``sense`` are low unless one is under way.

    Members
    -------
    dac : In(stream)
        A pulse; it is taken once it is over.
    convert : In(stream)
        A conversion; likewise.
    adc : Out(stream.Signature(adc_bits))
        Its code.
    settings : In(struct)
        Steady while a pulse or a conversion is on offer.
    microsecond : In(1)
        High for a cycle in each microsecond.
    dac_sync, dac_clock, dac_data : Out(1)
        The DAC's SYNC, SCLK and DIN. These and the next outputs come straight from registers.
    adc_select, adc_clock : Out(1)
        The ADCs' CS and SCLK.
    address : Out(8)
        A device or, with ``drive``, an output.
    write : Out(1)
        Join the DAC's channel A to that device.
    drive : Out(1)
        Join channels B onwards to the inputs, and that output to the first ADC.
    sense : Out(1)
        Join that device's conductance to the second ADC.
    adc_data : In(2)
        SDATA of the ADC for outputs, and of that for conductances.
    """

    dac: Any
    convert: Any
    adc: Any
    settings: Any
    microsecond: Signal
    dac_sync: Signal
    dac_clock: Signal
    dac_data: Signal
    adc_select: Signal
    adc_clock: Signal
    address: Signal
    write: Signal
    drive: Signal
    sense: Signal
    adc_data: Signal

    def __init__(self, shape: PerturbShape, converters: Converters) -> None:
        self.shape, self.converters = shape, converters
        adapter = ConverterAdapter.members(shape, converters)
        super().__init__(
            {name: adapter[name].flip() for name in ("dac", "convert")}
            | {
                "adc": Out(stream.Signature(converters.adc_bits)),
                "settings": In(struct(spi_fields(converters))),
                "microsecond": In(1),
                "adc_data": In(2),
            }
            | OUTPUTS
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, request = self.settings, self.convert.payload
        frame, bits = Signal(DAC_FRAME, reset_less=True), Signal(range(DAC_FRAME + 1))
        reading, line = Signal(), Signal(range(self.shape.inputs + 1))
        sent = self._shift(m, frame, bits, reading)
        timer, late = Signal.like(settings.pulse_microseconds), Signal()
        m.d.sync += late.eq(0)
        with m.If(self.microsecond):
            m.d.sync += [timer.eq(timer - 1), late.eq(timer == 0)]
        code = delayed(m, self.dac.payload.code)
        safe = delayed(m, clip(code, settings.lowest, settings.highest)[: len(code)])
        signal = chosen(line, request.inputs)[:INPUT_BITS]

        def send(word: Any, following: str) -> None:
            m.d.sync += [frame.eq(word), bits.eq(DAC_FRAME), reading.eq(0)]
            m.next = following

        def put(channel: Any, value: Any, following: str) -> None:
            send(WRITE_AND_UPDATE << 24 | channel << 20 | value << (20 - len(value)), following)

        def settle(following: str) -> None:
            m.d.sync += [timer.eq(settings.settle_microseconds), late.eq(0)]
            m.next = following

        pulsing, converting = Signal(), Signal()
        with m.FSM():
            with m.State("power up"):
                send(REFERENCE_ON, "rest")
            with m.State("rest"), m.If(sent):
                put(EVERY_CHANNEL, Const(1), "resting")
            with m.State("resting"), m.If(sent):
                m.d.comb += [self.dac.ready.eq(pulsing), self.convert.ready.eq(converting)]
                m.next = "idle"
                with m.If(converting):
                    m.next = "reply"
            with m.State("idle"):
                m.d.sync += [pulsing.eq(self.dac.valid), converting.eq(~self.dac.valid)]
                m.d.sync += line.eq(0)
                with m.If(self.dac.valid):
                    m.d.sync += self.address.eq(self.dac.payload.device)
                    m.next = "limit"
                with m.Elif(self.convert.valid):
                    m.d.sync += self.address.eq(Mux(request.sense, request.device, request.output))
                    m.next = "inputs"
            with m.State("limit"):
                m.next = "height"
            with m.State("height"):
                put(0, safe, "raising")
            with m.State("raising"), m.If(sent):
                settle("raised")
            with m.State("raised"), m.If(late):
                m.d.sync += [self.write.eq(1), timer.eq(settings.pulse_microseconds - 1)]
                m.next = "pulse"
            with m.State("pulse"), m.If(late):
                m.d.sync += self.write.eq(0)
                m.next = "rest"
            with m.State("inputs"), m.If(sent):
                with m.If(request.sense | (line == self.shape.inputs)):
                    m.d.sync += [self.sense.eq(request.sense), self.drive.eq(~request.sense)]
                    settle("driven")
                with m.Else():
                    m.d.sync += line.eq(line + 1)
                    put(line + 1, Cat(signal[:-1], ~signal[-1]), "inputs")
            with m.State("driven"), m.If(late):
                m.d.sync += [bits.eq(ADC_FRAME), reading.eq(1)]
                m.next = "convert"
            with m.State("convert"), m.If(sent):
                m.d.sync += self.adc.payload.eq(frame[12 - len(self.adc.payload) : 12])
                m.d.sync += [self.sense.eq(0), self.drive.eq(0)]
                m.next = "rest"
            with m.State("reply"):
                m.d.comb += self.adc.valid.eq(1)
                with m.If(self.adc.ready):
                    m.next = "idle"
        return m

    def _shift(self, m: Module, frame: Signal, bits: Signal, reading: Signal) -> Any:
        """Move ``bits`` of ``frame``, the highest first; true once the chip has had its rest."""
        phase, data = Signal(PHASE_BITS), Signal(2)
        m.submodules.adc_data = FFSynchronizer(self.adc_data, data)
        active, quiet = bits.any(), Signal(3)
        m.d.sync += [
            phase.eq(Mux(active, phase + 1, 0)),
            quiet.eq(Mux(active, 0, Cat(1, quiet))),
            self.dac_sync.eq(~(active & ~reading)),
            self.adc_select.eq(~(active & reading)),
            self.dac_clock.eq(~phase[-1] | reading),
            self.adc_clock.eq(~phase[-1] | ~reading),
            self.dac_data.eq(active & ~reading & frame[-1]),
        ]
        # The synchroniser then shows what the ADC gave just before the clock fell.
        heard = Signal()
        with m.If(phase == 6):
            m.d.sync += heard.eq(data.bit_select(self.sense, 1))
        with m.If(phase.all()):
            m.d.sync += [frame.eq(Cat(heard, frame)), bits.eq(bits - 1)]
        return quiet[-1] & ~active
