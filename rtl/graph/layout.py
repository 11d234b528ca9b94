"""The settings, memories and records of a trained network."""

from ...sim_models.fixed import Field, bits_for
from ...sim_models.graph import formats as g
from ...sim_models.graph.shape import GraphShape
from ...sim_models.pulse import formats as f
from ..layout import Counter, Layout, Region, SampleFormat
from .walk import Schedule

ABOUT = """A trained network, whose convolutions and dense layers are tiles of programmed devices,
with digital pools and sums between them. A sample gives one result, and changes nothing."""


def readout_regions(shape: GraphShape) -> list[Region]:
    def region(element: Field, *axes: str) -> Region:
        size = (shape.readouts, element.count) if element.count else (shape.readouts,)
        return Region(element, size, shape.readouts, axes=("layer, tile and column", *axes))

    trims = (
        f"A tile's column: its gain before the ADC, where {1 << f.GAIN_POINT} is 1, "
        f"and its scale after it, where {1 << f.SCALE_POINT} is 1."
    )
    regions = [
        region(Field("trims", g.TRIM_BITS, count=2, meaning=trims), "gain or scale"),
        region(Field("biases", g.BIAS_BITS, True, meaning="Added digitally after that scale.")),
    ]
    if shape.noisy:
        meaning = "A reading of the column's mean pair has a σ of √this × 9.22 × 2^(loudness − 8)."
        regions.append(region(Field("variances", g.VARIANCE_BITS, meaning=meaning)))
    return regions


def stage_region(shape: GraphShape) -> Region:
    meaning = (
        "For each layer: the shift of a sum into 16 bits (0–15), the loudness of its noise (0–15), "
        "the bits of 16 that its ADC lacks (0–15), the bits that a column's total drops (0–7), "
        "and the lowest and highest output, which but for the scores stay within ±255."
    )
    element = Field("stages", g.STAGE_BITS, True, len(g.STAGE), meaning=meaning)
    size = len(shape.layers), len(g.STAGE)
    return Region(element, size, size[0], axes=("layer", "setting"))


def weight_region(schedule: Schedule) -> Region:
    meaning = "G+ − G− as the wires leave it, as a share of the devices' range; or a sum's weight."
    count = schedule.lanes * schedule.rows
    element = Field(
        "weights", g.WEIGHT_BITS, True, count, meaning=meaning, fraction_bits=g.WEIGHT_POINT
    )
    size, depth = (schedule.shape.weights,), sum(schedule.words)
    return Region(element, size, depth, arrange=schedule.arrange, axes=("layer, row and column",))


def graph_layout(schedule: Schedule) -> Layout:
    shape = schedule.shape
    order = "A byte of the sample: row by row, and each pixel's channels together."
    return Layout(
        settings=(Field("key", 32, meaning="Seeds the read noise."),),
        counters=(Counter("step", 32, meaning="Samples so far, which keys the read noise."),),
        regions=(weight_region(schedule), stage_region(shape), *readout_regions(shape)),
        sample=SampleFormat(
            (), Field("inputs", g.INPUT_BITS, count=shape.inputs, meaning=order), 1
        ),
        result=(
            Field("label", bits_for(shape.labels - 1), meaning="The best; the lowest wins a tie."),
            Field("scores", f.SCORE_BITS, True, shape.labels, meaning="Before any softmax."),
        ),
        patience=(1 << 20) + 2 * schedule.cycles,
        about=ABOUT,
    )
