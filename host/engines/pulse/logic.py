"""Which of the tile's logic an experiment needs."""

from dataclasses import replace

from ....sim_models.errors import SynloomError
from ....sim_models.pulse import formats as f
from ....sim_models.pulse.shape import PulseShape
from .algorithms import ALGORITHMS
from .cells import Cells
from .experiment import PulseExperiment
from .tuning import scheme_of


def with_logic(shape: PulseShape, experiment: PulseExperiment, cells: Cells) -> PulseShape:
    """``shape`` with what the device and the experiment need, and no more."""
    device, array, readout = cells.device, experiment.array, experiment.readout
    fixed = readout.noise == "fixed" and device.read_noise_share > 0
    noisy = device.read_noise_floor_share > 0 or (device.read_noise_share > 0 and not fixed)
    erasing = scheme_of(experiment, device) == f.REFRESH and cells.refresh_settings()["slow_erase"]
    ends, wires = cells.headroom_bits > 0, array.wire_ohms > 0
    physical = noisy or erasing or ends or array.physical_logic
    rows = max(layer.rows for layer in shape.layers)
    ranged = readout.adc_bits and (readout.adc_range is None or rows > array.rows)
    tile_rows = min(rows, array.rows) if ranged or wires or readout.compensate_drift else 0
    if fixed and (physical or tile_rows):
        raise SynloomError(
            'readout.noise = "fixed" models one tile with a set ADC range, a one-pulse reset and '
            "no floor of read noise: leave it out"
        )
    if wires and shape.planes > 1:
        raise SynloomError("array.wire_ohms does not apply to separate colour planes: leave it out")
    algorithm = ALGORITHMS[experiment.training.algorithm]
    if algorithm and shape.planes > 1:
        raise SynloomError(
            "separate colour planes are pulsed directly: leave out training.algorithm"
        )
    if fixed and (shape.convolutions or algorithm == f.TIKI_TAKA):
        raise SynloomError(
            'readout.noise = "fixed" models neither convolutions nor tiki-taka: leave it out'
        )
    trace = experiment.training.save_pulses is not None
    shape = replace(shape, physical=physical, ends=ends, tile_rows=tile_rows, wires=wires)
    return replace(shape, fixed_noise=fixed, trace=trace, algorithm=algorithm)
