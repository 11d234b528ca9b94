"""The built-in devices."""

from collections.abc import Callable
from functools import partial

from .device import PulseDevice, nonlinearity_of

SEO = "Seo et al., Nature Communications 9, 5106 (2018)"
NEUROSIM = "NeuroSim MLP simulator V3.0, user manual"

AMPLITUDES = {
    # volts: ν up, ν down, G_min and G_max in the dark in nS, fJ for a 10 ms pulse
    0.3: (1.4, 1.4, 5, 15, 66),
    0.5: (2.6, 6.0, 5, 21, None),
    1.0: (2.75, 18.0, 8, 36, 532),
}
LIGHTS = {"dark": 1, "red": 10, "green": 100, "blue": 1000}
"""Light scales the conductance, by about a decade a colour, and leaves the curve's shape."""

BENCHMARKS = {
    # title, states, NeuroSim's labels up and down, on/off, cycle-to-cycle σ
    "ag-a-si": ("Ag:a-Si", 97, 2.4, -4.88, 12.5, 0.035),
    "taox-hfox": ("TaOx/HfOx", 128, 0.04, -0.63, 10.0, 0.037),
    "pcmo": ("PCMO", 50, 3.68, -6.76, 6.84, 0.01),
    "alox-hfo2": ("AlOx/HfO2", 40, 1.94, -0.61, 4.43, 0.05),
    "gst-pcm": ("GST phase-change memory", 100, 0.105, 2.4, 19.8, 0.015),
    "epiram": ("EpiRAM", 64, 0.5, -0.5, 50.2, 0.02),
    "hzo-fefet": ("HZO FeFET", 32, 1.75, 1.46, 45.0, 0.005),
}
"""The source gives the σ of PCMO and of the FeFET as upper bounds, which are used here."""

ELECTRICAL = {
    # R_on in ohms, and the volts and seconds of a potentiating pulse
    "ag-a-si": (26e6, 3.2, 300e-6),
    "taox-hfox": (100e3, 1.6, 50e-9),
    "pcmo": (23e6, 2.0, 1e-3),
    "alox-hfo2": (16.9e3, 0.9, 100e-6),
    "gst-pcm": (4.71e3, 0.7, 6e-6),
    "epiram": (81e3, 5.0, 5e-6),
    "hzo-fefet": (559e3, 3.65, 75e-9),
}

IDEAL_STATES, IDEAL_SOURCE = 256, "a reference"


def _optic(volts: float, light: str, states: int, name: str) -> PulseDevice:
    up, down, low, high, femtojoules = AMPLITUDES[volts]
    siemens = 1e-9 * LIGHTS[light]
    return PulseDevice.from_parameters(
        states,
        up,
        down,
        name=name,
        source=SEO,
        g_min=low * siemens,
        g_max=high * siemens,
        pulse_energy_joules=femtojoules and femtojoules * 1e-15,
        pulse_volts=volts,
        pulse_seconds=0.01,
    )


def _benchmark(name: str) -> PulseDevice:
    _, states, up, down, on_off, sigma = BENCHMARKS[name]
    nonlinearities = nonlinearity_of(up), nonlinearity_of(-down)
    ohms, volts, seconds = ELECTRICAL[name]
    return PulseDevice.from_parameters(
        states,
        *nonlinearities,
        on_off,
        sigma,
        name=name,
        source=NEUROSIM,
        g_min=1 / (ohms * on_off),
        g_max=1 / ohms,
        pulse_volts=volts,
        pulse_seconds=seconds,
        two_terminal=name != "hzo-fefet",
        one_pulse_reset=name == "gst-pcm",
    )


def _entries() -> dict[str, tuple[str, Callable[..., PulseDevice]]]:
    entries: dict[str, tuple[str, Callable[..., PulseDevice]]] = {
        "ideal": (
            f"linear and noise-free, {IDEAL_STATES} states",
            partial(
                PulseDevice.from_parameters,
                IDEAL_STATES,
                source=IDEAL_SOURCE,
                one_pulse_reset=True,
                read_noise_floor_share=0.0,
            ),
        ),
        "asymmetric": (
            "soft bounds: 150 states, ν = 3.5 up and 4.5 down, σ 0.3%",
            partial(PulseDevice.from_parameters, 150, 3.5, 4.5, write_noise_share=0.003),
        ),
        "optic-600": (
            "h-BN/WSe2 optic synapse at 0.3 V, dark, 600 pulses (Seo 2018)",
            partial(_optic, 0.3, "dark", 600),
        ),
    }
    for volts in AMPLITUDES:
        for light in LIGHTS:
            name = f"optic-{volts:g}v" + ("" if light == "dark" else f"-{light}")
            line = f"h-BN/WSe2 optic synapse at {volts:g} V, {light}, 100 pulses (Seo 2018)"
            entries[name] = line, partial(_optic, volts, light, 100)
    for name, (title, states, *_, sigma) in BENCHMARKS.items():
        entries[name] = f"{title}, {states} states, σ {sigma:.1%} (NeuroSim V3.0)", _benchmark
    return entries


_ENTRIES = _entries()
DEVICES = {name: line for name, (line, _) in _ENTRIES.items()}
"""A line about each built-in device."""


def built_in(name: str) -> PulseDevice:
    return _ENTRIES[name][1](name=name)
