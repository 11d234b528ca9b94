"""The streams into and out of a network."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data

from ...sim_models.fixed import Field
from ..blocks.pipeline import fired
from ..layout import Counter, SampleFormat, index_field, struct

WRITE_KEY = Field(
    "write_key",
    32,
    meaning="Key of the random writes. The same key, `step` and samples give the same writes.",
)
STEP = Counter("step", 32, meaning="Training samples so far; it picks each sample's random draws.")


def label_field(labels: int) -> Field:
    meaning = f"The true class, below {labels}. Only training uses it: else send 0."
    return index_field("label", labels, meaning)


def sample_format(lines: int, bits: int, labels: int) -> SampleFormat:
    inputs = Field("inputs", bits, count=lines, meaning="The level on an input line; 0 is off.")
    return SampleFormat((label_field(labels),), inputs)


def line_layout(lines: int, bits: int, labels: int) -> data.StructLayout:
    """One active line: ``label``, ``index``, ``value``, ``last``, as in a sparse sample."""
    return struct(sample_format(lines, bits, labels).beat)


def copy_line(target: Any, source: Any) -> list[Any]:
    """Assignments that copy a line between layouts of different widths."""
    return [target[name].eq(source[name]) for name in ("label", "index", "value", "last")]


def result_fields(labels: int, score_bits: int) -> tuple[Field, ...]:
    meaning = "A score for each class; the higher, the likelier."
    return (
        index_field("label", labels, "The class with the highest score; the lowest wins a tie."),
        Field("scores", score_bits, signed=True, count=labels, meaning=meaning),
    )


def samples_in_flight(m: Module, samples: Any, left: Any) -> Any:
    """Whether any sample has sent its first beat and not yet ``left``; at most 63 may have."""
    in_flight, partial = Signal(6), Signal()
    m.d.sync += in_flight.eq(in_flight + (fired(samples) & samples.payload.last) - left)
    with m.If(fired(samples)):
        m.d.sync += partial.eq(~samples.payload.last)
    return partial | in_flight.any()
