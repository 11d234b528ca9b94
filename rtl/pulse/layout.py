"""The settings, memories and records of the pulse-programmed network."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from amaranth import Module

from ...sim_models.fixed import Field, bits_for
from ...sim_models.pulse import formats as f
from ...sim_models.pulse.shape import PulseShape
from ..layout import Counter, Layout, Region, SampleFormat, struct
from .crossbar import conductance_region
from .device import DEVICE_SETTINGS, END_SETTINGS, STEPS
from .noise import VARIANCES

ABOUT = """Layers of crossbars, in which a weight is G+ − G−. A sample gives one result. With
`learn` set it is trained on instead, by pulses on the devices, and gives none."""
RULES = {
    f.GATED: "only while the label's lead is short of `margin`",
    f.PLAIN: "gradient descent on every output",
    f.SIGN: "a pulse wherever a driven line meets an error",
}
SCHEMES = {
    f.PUSH_PULL: "potentiate one device and depress the other",
    f.REFRESH: "only potentiate, and rewrite a crowded pair",
    f.REFERENCE: "pulse G+ either way; G− is a fixed reference",
}


def _code(name: str, meaning: str) -> Field:
    return Field(name, f.CODE_BITS, meaning=meaning)


def _score(name: str, meaning: str) -> Field:
    return Field(name, f.SCORE_BITS - 1, meaning=meaning, fraction_bits=f.SCORE_POINT)


def tile_settings(shape: PulseShape) -> list[Field]:
    fields = [Field("key", 32, meaning="Seeds all that is drawn afresh."), *DEVICE_SETTINGS]
    if shape.physical:
        meaning = "Each step up doubles the read noise that `variances` describes."
        fields.append(Field("loudness", f.LOUDNESS_BITS, meaning=meaning))
    if shape.fast:
        fields.append(_code("reference", "What both of a pair's devices are read against."))
    return [*fields, *END_SETTINGS] if shape.ends else fields


def readout_settings(shape: PulseShape) -> list[Field]:
    depth = len(shape.layers)
    shift = "For each layer, the bits by which a column's sum is shifted down into a score."
    fields = [
        _score("adc_mask", "The low bits of a score that the ADC lacks, as ones."),
        _score("adc_limit", "The top of the ADC's range: a power of two, less one code."),
        Field("shift", f.SHIFT_BITS, count=depth, meaning=shift),
    ]
    if shape.fixed_noise:
        meaning = "For each layer; read noise has a σ of this × 36.9 / 256 score codes."
        fields.append(Field("noise", f.NOISE_BITS, count=depth, meaning=meaning))
    return fields


def rule_settings(shape: PulseShape) -> list[Field]:
    def rate(name: str, what: str) -> Field:
        meaning = f"For each layer, the chance that {what} fires in a slot."
        depth = len(shape.layers)
        return Field(name, f.RATE_BITS, count=depth, meaning=meaning, fraction_bits=f.RATE_POINT)

    fields = [
        Field("learn", 1, codes={0: "classify", 1: "train"}, meaning="What a sample is for."),
        Field("rule", 2, codes=RULES, meaning="Which outputs have an error."),
        Field("scheme", 2, codes=SCHEMES, meaning="How a weight takes a step."),
        Field("revive", 1, meaning="A silent unit keeps 1/16 of an error that would raise it."),
        Field("last_slot", f.SLOT_BITS, meaning="Time slots for each sample, less one."),
        _score("margin", "The label's lead that is asked for, or each output's distance from 0."),
        Field("refill_cap", f.REFILL_BITS, meaning="The most pulses that write a weight back."),
        Field("slack", f.CODE_BITS - 1, meaning="Codes by which that weight may fall short."),
        rate("line_rate", "a line at full level"),
        rate("column_rate", "a column with a full error"),
    ]
    if shape.physical:
        erases = {0: "by one reset pulse", 1: "by depression, until it reads below `erased_below`"}
        fields += [
            Field("slow_erase", 1, codes=erases, meaning="How a refresh erases a device."),
            Field("erase_cap", f.REFILL_BITS, meaning="The most pulses for that, less one."),
            _code("erased_below", "A device that reads below this code counts as erased."),
            _code("crowded_above", "A pair is refreshed once its larger device is above this…"),
            _code("partner_above", "…and the other is above this."),
        ]
    if shape.trace:
        fields.append(Field("trace", 1, meaning="In training, give a result for each `event`."))
    if shape.convolutions:
        meaning = "Time slots for each position of a convolution, less one."
        fields.append(Field("last_position_slot", f.SLOT_BITS, meaning=meaning))
    return [field for field in fields if field.name != "scheme" or not shape.fast]


def algorithm_settings(shape: PulseShape) -> list[Field]:
    if not shape.algorithm:
        return []
    meaning = "An accumulator that reaches ± this is cleared, and its weight takes a step."
    fields = [Field("threshold", shape.accumulator_bits - 1, meaning=meaning)]
    if shape.fast:
        offset = "The fast devices' symmetry point, less `reference`."
        spread = "A fast device's reference is off by a σ of this × 9.22 / 32 codes."
        shift = "The bits by which a fast device's reading is shifted down into its accumulator."
        chops = "A row's chopper flips once in 2^this readings; at 0, each second one is judged."
        turns = "Turns after each update, less one. A turn reads one fast row of each layer."
        fields += [
            Field("symmetry_offset", f.CODE_BITS + 1, True, meaning=offset),
            Field("reference_spread", f.GAIN_BITS, meaning=spread),
            Field("transfer_shift", f.TRANSFER_SHIFT_BITS, meaning=shift),
            Field("chop_bits", f.CHOP_BITS, meaning=chops),
            Field("last_turn", f.TURN_BITS, meaning=turns),
        ]
    return fields


def accumulator_region(shape: PulseShape) -> Region:
    meaning = "What each weight is owed, in the order of the pairs; `threshold` is one step."
    element = Field("accumulators", shape.accumulator_bits, True, meaning=meaning)
    return Region(element, (shape.pairs,), shape.pairs, axes=("pair",))


def most_reads(shape: PulseShape) -> int:
    """In a cycle: a row's, or those behind one pooled level."""
    pooled = zip(shape.layers, shape.convolutions, strict=False)
    return max([shape.widest, *(layer.rows * c.pool**2 for layer, c in pooled)])


def hand_over(m: Module, settings: Any, part: Any) -> None:
    """Give a part those of the ``settings`` that its own port of that name has."""
    m.d.comb += [part.settings[name].eq(settings[name]) for name, _ in part.settings.shape()]


def wire_region(shape: PulseShape) -> Region:
    meaning = "The share of a row's level that its devices get, past the wires."
    element = Field("wires", f.WIRE_BITS, meaning=meaning, fraction_bits=f.WIRE_POINT)
    size = len(shape.layers), 1 << shape.row_bits
    return Region(element, size, size[0] * size[1], axes=("layer", "row"))


def trim_region(shape: PulseShape) -> Region:
    meaning = (
        f"A tile's column: its gain before the ADC, where {1 << f.GAIN_POINT} is 1, "
        f"and its scale after it, where {1 << f.SCALE_POINT} is 1."
    )
    size = len(shape.layers), 1 << shape.tile_bits, 1 << shape.column_bits
    return Region(
        Field("trims", f.TRIM_BITS, count=2, meaning=meaning),
        (*size, 2),
        size[0] * size[1] * size[2],
        axes=("layer", "tile", "column", "gain or scale"),
    )


def feature_beat(shape: PulseShape, layout: Layout) -> Any:
    """A beat of what the first dense layer takes: the sample, or the last convolution's map."""
    assert layout.sample.vector
    vector = replace(layout.sample.vector, count=shape.layers[shape.first_dense].inputs)
    return struct(replace(layout.sample, vector=vector).beat)


def _regions(shape: PulseShape, lanes: int) -> Iterable[Region]:
    yield from (conductance_region(shape, lanes), STEPS)
    if shape.physical:
        yield VARIANCES
    if shape.tile_rows:
        yield trim_region(shape)
    if shape.wires:
        yield wire_region(shape)
    if shape.algorithm:
        yield accumulator_region(shape)


def network_layout(shape: PulseShape, lanes: int) -> Layout:
    label_bits = bits_for(shape.labels - 1)
    result = [
        Field("label", label_bits, meaning="The best class; the lowest wins a tie."),
        Field(
            "scores",
            f.SCORE_BITS,
            True,
            shape.labels,
            meaning="The output for each class.",
            fraction_bits=f.SCORE_POINT,
        ),
    ]
    if shape.trace:
        meaning = (
            f"An action << {f.ACTION_SHIFT}: 0 ends a sample, 1 potentiates, 2 depresses, "
            "3 erases. Below it, from bit 0: the side (1 for G−), column, row and layer."
        )
        result.append(Field("event", 32, meaning=meaning))
    level = "A feature, as the level on its line."
    turns = Counter("turns", meaning="Turns so far, which choose the fast rows and the choppers.")
    return Layout(
        settings=(
            *tile_settings(shape),
            *readout_settings(shape),
            *rule_settings(shape),
            *algorithm_settings(shape),
        ),
        counters=(
            Counter("step", 32, meaning="Samples so far, which keys the random draws."),
            Counter(
                "reads",
                48,
                bits_for(most_reads(shape)),
                meaning="Pairs read: forwards, backwards, and to verify a pulse.",
            ),
            Counter("pulses", meaning="Pulses that potentiate or depress."),
            Counter("erases", 36, meaning="One-pulse resets."),
            *([turns] if shape.fast else []),
        ),
        regions=tuple(_regions(shape, lanes)),
        sample=SampleFormat(
            (Field("label", label_bits, meaning="The true class; only training uses it."),),
            Field(
                "inputs",
                f.LEVEL_BITS,
                count=shape.inputs,
                meaning=level,
                fraction_bits=f.LEVEL_BITS,
            ),
        ),
        result=tuple(result),
        patience=(1 << 20) + (1 << 14 if shape.physical else 1 << 12) * shape.products,
        about=ABOUT,
    )
