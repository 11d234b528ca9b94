"""A run in words: what it takes for granted, and how it was done."""

from collections.abc import Iterator

from ....sim_models.graph.shape import GraphShape
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.library import IDEAL_SOURCE
from ...support.times import time_name
from ..pulse.methods import device_sentence, reading_assumptions
from .experiment import GraphExperiment
from .laws import law_of


def method_sentences(
    experiment: GraphExperiment, name: str, shape: GraphShape, device: PulseDevice
) -> Iterator[str]:
    array, bits = experiment.array, experiment.readout.adc_bits
    yield (
        f"The trained network {name}, of {shape.products:,} products a sample, ran on emulated "
        f"devices in tiles of up to {array.rows:,} × {array.columns:,} weights. A weight was a "
        "pair with one device at G_min, scaled for each column of a tile. Biases, pools and sums "
        "were digital, and values between layers had 8 bits and a sign."
    )
    if law := law_of(device):
        yield f"Conductances were drawn from a model of {law.title} ({law.source})."
    else:
        yield f"{device_sentence(device)} It was programmed by write-and-verify."
    if bits:
        yield f"Each column had an ADC of {bits} bits, with a calibrated range for each tile."
    if array.wire_ohms:
        yield f"Wires of {array.wire_ohms:g} Ω between devices were solved exactly."


def assumptions(experiment: GraphExperiment, device: PulseDevice, seconds: float) -> Iterator[str]:
    yield from reading_assumptions(device, experiment.readout.adc_bits, experiment.array.wire_ohms)
    yield "inputs and values between layers have 8 bits"
    if device.source != IDEAL_SOURCE:
        yield "one draw of the devices' errors, of which `device assess --model` gives the spread"
    if seconds:
        yield f"a test {time_name(seconds)} after programming"
    elif device.drift_share:
        yield f"a test after a drift of {100 * device.drift_share:.3g}% of the way to rest"
    else:
        yield "no drift"
    if (seconds or device.drift_share) and not law_of(device) and device.drift_rate_spread_share:
        yield f"drift rates differ by a σ of {device.drift_rate_spread_share:.0%} between devices"
    if (seconds or device.drift_share) and experiment.readout.compensate_drift:
        yield "each tile's outputs are rescaled after drift"
