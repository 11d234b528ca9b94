"""What a run takes for granted, to be read beside its accuracy."""

from collections.abc import Iterator

from ....sim_models.pulse import formats as f
from ....sim_models.pulse.device import PulseDevice
from .experiment import PulseExperiment


def assumptions(experiment: PulseExperiment, device: PulseDevice, scheme: int) -> Iterator[str]:
    if scheme == f.REFRESH and device.potentiation_only and not device.one_pulse_reset:
        yield "one pulse erases a device, since no depression was measured"
    elif scheme == f.REFRESH and device.one_pulse_reset:
        yield "one pulse erases a device"
    if scheme == f.REFERENCE:
        yield "each weight has a fixed reference at mid-range"
    if device.stepped_pulses:
        yield "each write is preceded by a read, which chooses its pulse"
    if not device.off_share:
        yield "no off current"
    floor, measured = device.read_noise_floor_share, device.read_noise_share
    if measured < floor * (1 + device.off_share):
        yield f"read noise of {'at least ' if measured else ''}{100 * floor:g}% of the conductance"
    elif not measured:
        yield "no read noise"
    if not experiment.readout.adc_bits:
        yield "no ADC"
    if not experiment.array.wire_ohms:
        yield "no wire resistance"
    if not device.drift_share:
        yield "a test straight after training"
