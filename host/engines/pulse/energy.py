"""The energy and the time that a run would take on a real array."""

from collections.abc import Mapping

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from ...runs.job import Row
from .periphery import Periphery
from .sections import ConverterSection

JOULES_A_LEVEL = 30e-15
"""The median of ADCs of 6 to 8 effective bits since 2015, in Murmann's survey."""
USUAL_BITS = 8


def write_energy(device: PulseDevice, pulses: int, level: float) -> tuple[float | None, str]:
    """Of ``pulses``, on devices about ``level`` of the way up their range; and its basis."""
    each = device.energy_per_pulse(level)
    if each is None:
        return None, "not known"
    stated = device.pulse_energy_joules is not None
    basis = "the device's stated energy per pulse" if stated else "V²Gt at the mean conductance"
    return each * pulses, basis


def conversion_energy(readout: ConverterSection) -> tuple[float, str]:
    """Of one conversion; and its basis."""
    bits, stated = readout.adc_bits or USUAL_BITS, readout.conversion_joules
    each = JOULES_A_LEVEL * 2**bits if stated is None else stated
    return each, f"{each * 1e12:.3g} pJ each" + (f", as for {bits} bits" if stated is None else "")


def costs(
    periphery: Periphery,
    codes: Array,
    present: Array,
    inputs: Array,
    counters: Mapping[str, int],
    trained: int,
    verified: bool,
) -> Row:
    """From the ``counters``, and the final ``codes`` of the ``present`` pairs under ``inputs``.

    ``trained`` counts the training samples, and ``verified`` says that a read follows each pulse.
    """
    shape, device, experiment = periphery.shape, periphery.cells.device, periphery.experiment
    array, readout, blocks = experiment.array, experiment.readout, periphery.blocks
    g = periphery.cells.conductance(codes) * present[:, None]
    pulses = counters["pulses"] + counters["erases"]
    level = float(np.clip(g[present].mean() - device.off_share, 0, 1))
    writes, write_basis = write_energy(device, pulses, level)
    before_writes = counters["pulses"] if device.stepped_pulses and not verified else 0
    single_reads = counters["pulses"] if verified else before_writes
    layers = shape.layers
    backward = trained * sum(x.inputs * x.positions for x in layers[1:])
    fast_rows = [counters.get("turns", 0) * x.rows / 2**x.turn_bits for x in layers]
    backward += round(sum(rows * x.columns for rows, x in zip(fast_rows, layers, strict=True)))

    one_read = reads = None
    if device.g_max is not None:
        load = pairs = 0.0
        for k, (x, layer) in enumerate(
            zip(periphery.levels(codes, inputs), shape.split(g), strict=True)
        ):
            power = np.square(x / 2**f.LEVEL_BITS).mean(axis=0) * layers[k].positions
            load += float(power @ layer.sum(axis=(1, 2)))
            # The counter has all of a convolution's rows, driven or not.
            rows = x.size / len(inputs) if k < shape.first_dense else (x > 0).sum(axis=1).mean()
            pairs += float(rows) * layer.shape[1] / shape.planes
        siemens = device.g_max / (1 + device.off_share)
        one_read = array.read_volts**2 * load * siemens * array.read_seconds
        reads = one_read / max(pairs, 1) * (counters["reads"] + before_writes)

    each, conversion_basis = conversion_energy(readout)
    columns = sum((b.columns.stop - b.columns.start) * layers[b.layer].positions for b in blocks)
    conversions = each * (columns * counters["step"] + backward + single_reads)
    energy = {
        "reads": reads,
        "conversions": conversions,
        "writes": writes,
        "per_inference": None if one_read is None else one_read + each * columns,
    }

    depth = sum(x.positions for x in layers)
    in_turn = sum(min(x.columns, array.columns) * x.positions for x in layers)
    passes = depth * counters["step"] + (depth - layers[0].positions) * trained + single_reads
    passes += round(sum(fast_rows))
    time = {
        "reads": array.read_seconds * passes,
        "conversions": readout.conversion_seconds
        * (in_turn * counters["step"] + backward + single_reads),
        "writes": device.pulse_seconds and device.pulse_seconds * pulses,
        "per_inference": array.read_seconds * depth + readout.conversion_seconds * in_turn,
    }
    basis = [
        f"reads: V²Gt at {array.read_volts:g} V for {array.read_seconds * 1e9:g} ns, on the final "
        "conductances"
        if reads is not None
        else "reads: not known without device.g_max",
        f"conversions: {conversion_basis}",
        f"writes: {write_basis}",
    ]
    return {
        "energy": None if reads is None and writes is None else energy,
        "energy_joules": None if reads is None or writes is None else reads + conversions + writes,
        "energy_basis": "; ".join(basis),
        "array_seconds": time,
        "array_seconds_basis": (
            f"tiles are read together; a tile's columns take {readout.conversion_seconds * 1e9:g} "
            "ns each on one ADC; devices are pulsed one at a time"
        ),
    }
