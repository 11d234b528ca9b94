"""Seo et al. 2018: an optic synapse that recognises colour-mixed digits."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...sim_models.pulse.device import effective_states
from ...sim_models.pulse.library import BENCHMARKS, built_in
from ..api import run
from ..engines.pulse.plots import pulse_response, timing_window
from ..runs.plots import mean_curves
from ..support.page import Plot, Table
from .claims import COUNT, Claim, Outcomes, Paper, Run, accuracy_row, histories
from .sweep_report import share_figure

OPTIC, PLAIN = "optic devices, ranges 1 : 2 : 3.33", "plain devices, one plane"
CONTROL, DECADES = "plain devices, three planes", "optic devices, ranges 1 : 10 : 100"
MIXES = (0.0, 0.125, 0.25, 1.0)
STATES = {"optic-0.3v": 99, "optic-0.5v": 75, "optic-1v": 74, "optic-600": 599}
NEUROSIM = dict(zip(BENCHMARKS, (72, 80, 33, 20, 89, 92, 88), strict=True))
"""Accuracy in per cent of NeuroSim V3.0's own 400-100-10 network, from its manual."""
TIMING = Run("stdp")


def colour(network: str, mix: float = 0.125) -> Run:
    preset = {PLAIN: "colour-plain", CONTROL: "colour-three-plane"}.get(network, "colour-optic")
    ranges = {"colour.ranges": [1.0, 10.0, 100.0]} if network == DECADES else {}
    return Run(preset, {"colour.mix_share": mix, **ranges})


def states(device: str, outcomes: Outcomes) -> list[float]:
    return [effective_states(built_in(device)) or 0]


def right_signs(outcomes: Outcomes) -> list[float]:
    """The share of the intervals within ±50 ms at which the change has the interval's sign."""
    shares = []
    for outcome in outcomes(TIMING):
        window = {int(key.split()[0]): value for key, value in outcome["figures"]["window"].items()}
        right = [ms * change > 0 for ms, change in window.items() if abs(ms) <= 50]
        shares.append(sum(right) / len(right))
    return shares


def plots(outcomes: Outcomes) -> Iterator[Plot]:
    caption = "Potentiation and depression of the emulated optic synapse at its three amplitudes."
    response = pulse_response([built_in(name) for name in list(STATES)[:3]])
    yield replace(response, name="seo-pulses", caption=caption)
    yield replace(timing_window(run(TIMING.preset).outputs or {}), name="seo-timing")
    yield mean_curves(
        "seo-learning",
        "Colour-mixed digits at ρ = 1/8: the mean over the seeds, ± one standard deviation.",
        {name: histories(outcomes, colour(name)) for name in (OPTIC, CONTROL, PLAIN)},
    )
    rows = [
        {"ρ": mix, "network": name} | accuracy_row(outcomes, colour(name, mix))
        for name in (OPTIC, CONTROL, PLAIN, DECADES)
        for mix in MIXES
    ]
    figure = share_figure(
        rows,
        ["ρ", "network"],
        ("ρ: the share of the distracting digit that is shown", "Test accuracy"),
    )
    caption = "The result against ρ, which the paper does not give, with 95% intervals."
    yield Plot("seo-mixing", caption, figure, Table.of(rows))


PAPER = Paper(
    "pulse",
    "Seo et al. 2018",
    [
        "The paper gives each curve's nonlinearity β but not its step, so the built-in devices "
        "follow the curve of nonlinearity ν = β, on conductance ranges read from its axes. An "
        "effective state is a step above 0.3% of G_max; no curve can have 599 of those.",
        "How the test pictures mix their colours is in a supplement that was not at hand. The "
        "share ρ = 1/8 of the distracting digit, and the lights' ranges of 1 : 2 : 3.33, were "
        "chosen to fit. Most of the published gap comes from giving the plain network one plane "
        "for all three colours, not from the device: see the three-plane control.",
        "NeuroSim's accuracies are for another network (400-100-10) and another rule, with an ADC "
        "and wires. They are context, not targets.",
    ],
    [
        Claim(f"Mixed colours: {OPTIC}", colour(OPTIC), "over 90%", (0.9, math.inf), "fitted"),
        Claim(f"Mixed colours: {DECADES}", colour(DECADES), "over 90%", (0.9, math.inf), "guessed"),
        Claim(f"Mixed colours: {PLAIN}", colour(PLAIN), "under 40%", (-math.inf, 0.4), "guessed"),
        *(
            Claim(
                f"Effective states of {device}",
                Run("digits-pulse", {"device.source": device}, seeds=0),
                str(count),
                (count - 3, count + 3),
                "fitted",
                partial(states, device),
                COUNT,
            )
            for device, count in STATES.items()
        ),
        Claim(
            "Timing: intervals within ±50 ms with the right sign",
            TIMING,
            "pre before post potentiates",
            (1, 1),
            "fitted",
            right_signs,
        ),
        Claim(f"Control: {CONTROL}", colour(CONTROL)),
        Claim("MNIST, 784-10, gated rule", Run("mnist-perceptron")),
        Claim("MNIST, 784-100-10, gated rule", Run("mnist-mlp")),
        *(
            Claim(
                f"The same for 3 epochs on {BENCHMARKS[device][0]}",
                Run("mnist-mlp", {"device.source": device, "training.epochs": 3}, seeds=2),
                f"NeuroSim: {percent}%",
            )
            for device, percent in NEUROSIM.items()
        ),
    ],
    plots,
    [colour(name, mix) for name in (OPTIC, PLAIN, CONTROL, DECADES) for mix in MIXES],
)
