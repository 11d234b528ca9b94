"""A run in words: what it takes for granted, and how it was done."""

from collections.abc import Iterator

from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from ....sim_models.pulse.shape import PulseShape
from ...runs.summary import listed
from .experiment import PulseExperiment
from .tuning import Tuning

RULES = {
    "gated": "a margin rule, which updates only while the label's lead over its rival is short",
    "plain": "gradient descent on a squared hinge loss at every output",
    "sign": "the sign of each output's error",
}
SCHEMES = {
    f.PUSH_PULL: "A weight was a pair of devices, G+ − G−; a step potentiated one and depressed "
    "the other.",
    f.REFRESH: "A weight was a pair of devices, G+ − G−; a step potentiated one, and a pair near "
    "saturation was erased and rewritten with read-verify.",
    f.REFERENCE: "A weight was one device less a fixed reference; a step was one pulse either way.",
}
SHARES = {
    "write_noise_share": "write noise of {} of the range a pulse",
    "apparent_write_noise_share": "write noise of {} of the range that does not add up",
    "read_noise_share": "read noise of {} of the range",
    "variation_share": "a σ of {} in step size between devices",
    "g_min_variation_share": "a σ of {} in G_min",
    "g_max_variation_share": "a σ of {} in G_max",
    "stuck_share": "{} of devices stuck",
}


def method_sentences(
    experiment: PulseExperiment, shape: PulseShape, tuning: Tuning, epochs: int
) -> Iterator[str]:
    training, array, readout = experiment.training, experiment.array, experiment.readout
    sizes = "-".join(map(str, (shape.layers[shape.first_dense].inputs, *shape.sizes[1:])))
    kernels = [
        f"{c.channels} kernels of {c.kernel} × {c.kernel}"
        + (f" with {c.pool} × {c.pool} max pooling" if c.pool > 1 else "")
        for c in shape.convolutions
    ]
    behind = f", behind convolutions by {listed(kernels)}," if kernels else ""
    yield (
        f"A {sizes} network{' with biases' if shape.bias else ''}{behind} was "
        f"trained on emulated devices for {epochs} epoch{'s' if epochs > 1 else ''}, one sample at "
        f"a time, by {RULES[training.rule]}. Updates were coincidences of random pulses on rows "
        f"and columns, at {training.learning_rate:.3g} × the derived rate, which fell to "
        f"{training.final_rate_share:g} of itself."
    )
    if experiment.start.source:
        yield "It started from a trained network, programmed by write-and-verify."
    yield SCHEMES[tuning.scheme]
    if shape.algorithm == f.MIXED_PRECISION:
        yield (
            "Under mixed precision, a digital counter for each weight took the coincidences, and "
            f"gave one step for a net {tuning.pace.substeps}."
        )
    elif shape.fast:
        bits = tuning.pace.chop_bits
        flips = f"once in {2**bits} of its readings" if bits else "at every reading"
        yield (
            f"Under Tiki-Taka v2, a second device for each weight took the coincidences, at "
            f"{tuning.pace.substeps} × that rate, through a chopper that flipped {flips}; "
            "the readings were added up digitally, and gave the steps."
        )
    yield device_sentence(tuning.device)
    parts = []
    if readout.adc_bits:
        kind = "a fixed" if readout.adc_range else "a calibrated"
        parts.append(f"an ADC of {readout.adc_bits} bits and {kind} range on each column")
    parts += [f"{array.wire_ohms:g} Ω of wire between devices"] if array.wire_ohms else []
    parts += ["outputs rescaled after drift"] if readout.compensate_drift else []
    if parts:
        yield f"Tiles of up to {array.rows:,} × {array.columns:,} weights had {listed(parts)}."


def assumptions(experiment: PulseExperiment, device: PulseDevice, scheme: int) -> Iterator[str]:
    if scheme == f.REFRESH and device.potentiation_only and not device.one_pulse_reset:
        yield "one pulse erases a device, since no depression was measured"
    elif scheme == f.REFRESH and device.one_pulse_reset:
        yield "one pulse erases a device"
    training = experiment.training
    if scheme == f.REFERENCE:
        level = "mid-range" if training.algorithm == "pulses" else "the usual symmetry point"
        yield f"each weight's reference is set exactly to {level}"
    if training.algorithm == "tiki-taka":
        error = f"{100 * training.reference_error_share:g}%"
        yield f"fast devices are read with no ADC, against references with a σ of {error} of range"
    if device.stepped_pulses:
        yield "each write is preceded by a read, which chooses its pulse"
    yield from reading_assumptions(device, experiment.readout.adc_bits, experiment.array.wire_ohms)
    wait = experiment.device.wait_seconds
    after = f"{wait:,.6g} s after training, with" if wait else "after"
    loss = f"a test {after} a drift of {100 * device.drift_share:.3g}% of the way to rest"
    yield loss if device.drift_share else "no drift"


def device_sentence(device: PulseDevice) -> str:
    traits = [f"{device.pulses_up:,} pulses up"]
    traits += [] if device.potentiation_only else [f"{device.pulses_down:,} down"]
    traits += [f"on/off {1 + 1 / device.off_share:.4g}"] if device.off_share else []
    traits += [f"G_max = {1e6 * device.g_max:.3g} µS"] if device.g_max else []
    shares = {text: getattr(device, key) for key, text in SHARES.items()}
    traits += [text.format(f"{100 * size:.3g}%") for text, size in shares.items() if size > 1e-9]
    return (
        f"The device, {device.name} ({device.source}), was a table of steps by direction, "
        f"conductance and random quantile, with {listed(traits)}."
    )


def reading_assumptions(device: PulseDevice, adc_bits: int | None, ohms: float) -> Iterator[str]:
    if not device.off_share:
        yield "no off current"
    floor, measured = device.read_noise_floor_share, device.read_noise_share
    if measured < floor * (1 + device.off_share):
        yield f"read noise of {'at least ' if measured else ''}{100 * floor:g}% of the conductance"
    elif not measured:
        yield "no read noise"
    if not adc_bits:
        yield "no ADC"
    if not ohms:
        yield "no wire resistance"
