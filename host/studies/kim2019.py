"""Kim et al. 2019: on-line learning in crossbars of 1-bit cells."""

from collections.abc import Iterator

from ..runs.plots import mean_curves
from ..support.page import Plot, Table
from .claims import Claim, Outcomes, Paper, Run, accuracy_row, histories
from .sweep_report import share_figure

CHAINS = [Run(f"mnist-binary-{networks}", seeds=5) for networks in (1, 2, 3)]
LETTERS = Run("zvn", seeds=100)


def third_network(outcomes: Outcomes) -> list[float]:
    pairs = zip(outcomes(CHAINS[2]), outcomes(CHAINS[1]), strict=True)
    return [three["figures"]["accuracy"] - two["figures"]["accuracy"] for three, two in pairs]


def touched(outcomes: Outcomes) -> list[float]:
    perfect = [any(row["accuracy"] == 1 for row in rows) for rows in histories(outcomes, LETTERS)]
    return [sum(perfect) / len(perfect)]


def plots(outcomes: Outcomes) -> Iterator[Plot]:
    yield mean_curves(
        "kim-letters",
        "The letters z, v and n with one pixel flipped: the mean, ± one standard deviation.",
        {"162 cells": histories(outcomes, LETTERS)},
    )
    rows = [{"networks": n} | accuracy_row(outcomes, run) for n, run in enumerate(CHAINS, 1)]
    figure = share_figure(
        rows, ["networks"], ("Chained networks", "MNIST test accuracy"), [(1, 0.7), (2, 0.8)]
    )
    caption = "MNIST under the paper's rule: the mean over the seeds, with its 95% interval."
    yield Plot("kim-mnist", caption, figure, Table.of(rows))


PAPER = Paper(
    "binary",
    "Kim et al. 2019",
    [
        "The text at hand has lost its equations, so the neuron and the random writes are "
        "reconstructions. The networks are trained one after another on 1-bit inputs, and the "
        "third one's size is guessed. “About” is taken as ± 3 points.",
        "The three letters' pixels are not in the text. The paper shows one run of its array; here "
        "each seed is one such run. Its results on faces are in a supplement that was not at hand.",
    ],
    [
        Claim("MNIST, one network, B = 100", CHAINS[0], "about 70%", (0.67, 0.73), "guessed"),
        Claim("MNIST, two networks, B = 100, 50", CHAINS[1], "about 80%", (0.77, 0.83), "guessed"),
        Claim(
            "MNIST, gain from a third network",
            CHAINS[2],
            "slightly more",
            (0, 0.05),
            "guessed",
            third_network,
        ),
        Claim("Letters z, v, n at epoch 24", LETTERS, "100%", (0.99, 1), "guessed"),
        Claim("Letters: seeds that reach 100% by epoch 24", LETTERS, measure=touched),
        Claim("MNIST, three networks, B = 100, 50, 50", CHAINS[2]),
        Claim("Windowed rule, MNIST, sized for an iCEBreaker", Run("mnist-binary-small")),
        Claim("Windowed rule, MNIST, sized for a ULX3S", Run("mnist-binary")),
        Claim("Windowed rule, MNIST, large", Run("mnist-binary-large", seeds=2)),
        Claim("Windowed rule, Fashion-MNIST", Run("fashion-binary", seeds=2)),
        Claim("Windowed rule, Yale faces", Run("faces-binary", seeds=10, splits=True)),
        Claim("The paper's rule, Yale faces", Run("faces-binary-paper", seeds=5, splits=True)),
    ],
    plots,
)
