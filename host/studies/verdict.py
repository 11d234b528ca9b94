"""An assessment in a few sentences."""

from collections.abc import Sequence

from ..support.statistics import Estimate
from .findings import DEVICE, IDEAL, Findings

POORLY, HARDLY = 0.75, 0.25
"""Shares of the ideal device's lead over guessing, below which a device learns so."""


def points(estimate: Estimate) -> str:
    return f"{100 * estimate.mean:+z.1f} ± {100 * estimate.bars[1]:.1f}"


def percent(estimate: Estimate) -> str:
    return f"{100 * estimate.mean:.1f} ± {100 * estimate.bars[1]:.1f}%"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def verdict(found: Findings) -> list[str]:
    return [
        *(_learning(found, rule) for rule in found.plan.rules),
        _limit(found),
        f"Not modelled: {'; '.join(found.plan.not_modelled)}.",
    ]


def _learning(found: Findings, rule: str) -> str:
    own, ideal, gap = (
        found.accuracy(DEVICE, rule),
        found.accuracy(IDEAL, rule),
        found.gain(IDEAL, rule),
    )
    lead, possible = own.mean - found.baseline, ideal.mean - found.baseline
    scores = f"{percent(own)}, against {percent(ideal)} for an ideal device"
    if possible <= max(ideal.bars[0], 0.02):
        return (
            f"With the {rule} rule not even an ideal device learns {found.data_name}: {scores} "
            f"and {found.baseline:.1%} for always naming the commonest label."
        )
    if lead < HARDLY * possible:
        how = f"does not learn {found.data_name}"
    else:
        how = f"learns {found.data_name}{' poorly' if lead < POORLY * possible else ''}"
    alike = ", which is not distinguishable" if abs(gap.mean) <= gap.bars[0] else ""
    return f"With the {rule} rule {found.device.model.name} {how}: {scores}{alike}."


def _limit(found: Findings) -> str:
    if not found.effects:
        return "It has no imperfection to remove."
    first, gap = found.effects[0], found.gain(IDEAL)
    if not first.shows:
        if gap.mean > gap.bars[0]:
            return (
                "Removing any one imperfection gains nothing distinguishable from zero, "
                f"though removing them all gains {points(gap)} points."
            )
        return "No imperfection has a cost that is distinguishable from zero."
    ties = found.ties(first)
    doubt = f", which is not distinguishable from the gain for {listed(ties)}" if ties else ""
    return f"Removing {first.name} gains most: {points(first.gain)} points{doubt}."


def ranking_rows(found: Findings) -> list[tuple[str, ...]]:
    """A header, and a row for each imperfection, the costliest first."""
    rules = list(found.plan.rules) if len(found.plan.rules) > 1 else []
    rows = [("removed", "gain (points)", *rules, "not distinguishable from")]
    for effect in found.effects:
        zero = ["zero"] if abs(effect.gain.mean) <= effect.gain.bars[0] else []
        each = (points(effect.by_rule[rule]) for rule in rules)
        rows.append((effect.name, points(effect.gain), *each, ", ".join(zero + found.ties(effect))))
    return rows
