"""Wen et al. 2014: thermometer-coded synapses in a cellular network that cancels noise."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...sim_models.cellular.switch import SIEMENS_BITS, VOLT_BITS, Switch
from ...sim_models.cellular.synapse import INPUT_BITS, level, spike_count, thermometer
from ...sim_models.fixed import Array, to_fixed
from ..api import load_job, run
from ..engines.cellular.api import image
from ..engines.cellular.pixels import Pixels
from ..engines.cellular.plots import pictures
from ..support.page import Plot, Table, new_figure
from .claims import COUNT, DECIBELS, Claim, Outcomes, Paper, Run

TABLE_1 = {
    0.0: "0000",
    0.25: "1000",
    0.35: "1000",
    0.41: "1100",
    0.65: "1110",
    0.8: "1111",
    0.99: "1111",
}
NOISES = {"impulse": "10% salt and pepper", "gaussian": "Gaussian σ 0.1"}
SPIKING = Run("denoise-spiking", seeds=0)
SEEDS = (1, 2, 3)
SENTENCE = "Every cell sums the spikes of its eight neighbours, 255 times over, and quickly."


def table_rows(outcomes: Outcomes) -> list[float]:
    codes = thermometer(level(to_fixed(list(TABLE_1), INPUT_BITS), 4), 4).astype(int)
    ours = ["".join(map(str, code)) for code in codes]
    return [sum(map(str.__eq__, ours, TABLE_1.values()))]


def exact_products(outcomes: Outcomes) -> list[float]:
    signal, weight = np.mgrid[:17, :17]
    counts = spike_count(thermometer(signal, 16), thermometer(weight, 16))
    return [float(np.mean(counts == signal * weight))]


def start_dependence(outcomes: Outcomes) -> list[float]:
    """Grey levels between the states that a stable template reaches from black and from white."""
    picture = _noisy("gaussian", 1).picture.array[:128, :128]
    template = {"A": [-0.5, 1 / 8, 1 / 16], "B": 0.75, "h": 0.5, "steps": 60}
    dark, light = (image({"template": [template | {"start": x}]}, picture) for x in (-1, 1))
    return [int(np.abs(dark.astype(int) - light).max())]


def denoise(program: str, noise: str, photograph: str = "china") -> Run:
    keys = {"program.source": program, "noise.kind": noise, "data.source": photograph}
    return Run("denoise", keys)


def _noisy(noise: str, seed: int) -> Any:
    return load_job("denoise", None, denoise("smooth", noise).overrides, seed=seed)


def _median(array: Array) -> Array:
    from scipy.ndimage import median_filter

    return np.asarray(median_filter(array, 3, mode="nearest"))


def gain(noise: str, outcomes: Outcomes) -> list[float]:
    runs = outcomes(denoise("smooth", noise))
    return [outcome["figures"]["psnr"] - outcome["figures"]["psnr_in"] for outcome in runs]


def over_median(noise: str, photograph: str, program: str, outcomes: Outcomes) -> list[float]:
    gains = []
    for outcome in outcomes(denoise(program, noise, photograph)):
        job: Any = load_job(outcome["experiment"])
        median = Pixels(_median(job.picture.array), job.picture.white).psnr(job.reference)
        gains.append(outcome["figures"]["psnr"] - median)
    return gains


def text_page() -> Array:
    from PIL import Image, ImageDraw

    page, words = Image.new("L", (480, 320), 255), np.array(SENTENCE.split())
    for line in range(12):
        text = " ".join(np.roll(words, 5 * line))
        ImageDraw.Draw(page).text((6, 4 + 26 * line), text, 0, font_size=22)
    return np.where(np.asarray(page) > 160, 255, 0).astype(np.uint8)


def wrong_pixels(median: bool, outcomes: Outcomes) -> list[float]:
    """Salt and pepper on a fifth of a page flips a tenth of it."""
    page, keys = text_page(), {"program.source": "binary", "noise.amount": 0.2}
    runs = [run("denoise", page, overrides=keys, seed=seed).outputs or {} for seed in SEEDS]
    return [np.mean((_median(r["input"]) if median else r["output"]) != page) for r in runs]


def plots(outcomes: Outcomes) -> Iterator[Plot]:
    for noise, words in NOISES.items():
        job, panels = _noisy(noise, 1), {}
        panels["Noisy"], panels["3×3 median"] = job.picture.array, _median(job.picture.array)
        for title, program in ("One template", "smooth"), (f"{noise} program", noise):
            outputs = run("denoise", overrides=denoise(program, noise).overrides).outputs or {}
            panels[title] = outputs["output"]
        psnr = {title: Pixels(array, 255).psnr(job.reference) for title, array in panels.items()}
        details = {f"{t}, {psnr[t]:.1f} dB": array[60:260, 100:300] for t, array in panels.items()}
        caption = f"{words}: a detail of china (danielbuechele, CC BY 2.0); PSNR of the whole."
        numbers = Table(("picture", "psnr_db"), list(psnr.items()))
        yield pictures(f"wen-{noise}", caption, details, 255, numbers)

    codes = to_fixed(np.sin(np.linspace(0, 2 * np.pi, 400)), VOLT_BITS)
    volts = codes / 2**VOLT_BITS
    microamperes = 1e6 * Switch().drive(codes)["current"] / 2 ** (VOLT_BITS + SIEMENS_BITS)
    figure = new_figure(5.2, 3.6)
    axes = figure.subplots()
    axes.plot(volts, microamperes)
    axes.set(xlabel="Voltage (V)", ylabel="Current (µA)")
    axes.grid(alpha=0.3)
    numbers = Table.from_columns({"volts": volts, "microamperes": microamperes})
    yield Plot("wen-switch", "The emulated switch's pinched I–V loop.", figure, numbers)


TEXT = Run("denoise", {"program.source": "binary"}, seeds=0)
PAPER = Paper(
    "cellular",
    "Wen et al. 2014",
    [
        "The text at hand breaks off in the proof of Theorem 1, so the paper's templates and its "
        "figures for pictures are not known. The templates here are our own, so their gains "
        "have no verdict.",
        "The printed Algorithm 1 is off by one in both loops; the synapse follows the paper's "
        "equation for y instead. Pictures are scikit-learn's china and flower, in grey.",
    ],
    [
        Claim(
            "Rows of Table 1's thermometer code",
            SPIKING,
            "7",
            (7, 7),
            "as printed",
            table_rows,
            COUNT,
        ),
        Claim(
            "Exact products among all 289 at N = 16",
            SPIKING,
            "all",
            (1, 1),
            "guessed",
            exact_products,
        ),
        Claim(
            "Theorem 1: grey levels between the end states from black and from white",
            Run("denoise", {"program.source": "smooth"}, seeds=0),
            "one equilibrium",
            (-math.inf, 2),
            "guessed",
            start_dependence,
            COUNT,
        ),
        *(
            Claim(
                f"PSNR gained by one template, {words}",
                denoise("smooth", noise),
                measure=partial(gain, noise),
                form=DECIBELS,
            )
            for noise, words in NOISES.items()
        ),
        *(
            Claim(
                f"{title} over a 3×3 median, {words}, {photograph}",
                denoise(program, noise, photograph),
                measure=partial(over_median, noise, photograph, program),
                form=DECIBELS,
            )
            for noise, words in NOISES.items()
            for title, program in (("One template", "smooth"), (f"The {noise} program", noise))
            for photograph in ("china", "flower")
        ),
        Claim(
            "Text with 10% flipped: wrong after binary", TEXT, measure=partial(wrong_pixels, False)
        ),
        Claim("The same after a 3×3 median", TEXT, measure=partial(wrong_pixels, True)),
    ],
    plots,
)
