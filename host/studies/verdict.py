"""An assessment in a few sentences, and in tables."""

from collections.abc import Iterator

from ..engines.plan import Method
from ..runs.summary import assumed, listed
from ..support.page import Table
from ..support.statistics import Estimate
from .findings import DEVICE, ENOUGH, FLOAT, IDEAL, RIVAL, Findings

WORTH_MORE_SEEDS = 0.03


def points(estimate: Estimate) -> str:
    return f"{100 * estimate.mean:+z.1f} ± {100 * estimate.bars[1]:.1f}"


def percent(estimate: Estimate) -> str:
    return f"{100 * estimate.mean:.1f} ± {100 * estimate.bars[1]:.1f}%"


def verdict(found: Findings) -> list[str]:
    lines = [_opening(found)]
    if (mark := found.pass_mark) is not None:
        lines += [*_criterion(found, mark), *_algorithms(found), _limit(found)]
        lines += [*_targets(found), *_doubts(found)]
    lines += _rivalry(found)
    taken = found.details.figures.get("assumptions", ()) if found.details else ()
    lines += assumed([each for each in taken if not each.startswith("no ")])  # Those follow.
    if found.plan.not_given:
        lines.append(f"Neither measured nor set, so left out: {'; '.join(found.plan.not_given)}.")
    return [*lines, f"Not modelled: {'; '.join(found.plan.not_modelled)}."]


def _opening(found: Findings) -> str:
    name, data, method = found.names[0], found.data, found.method
    scores = (
        f"{percent(found.accuracy())}, against {found.accuracy(IDEAL).mean:.1%} for an ideal device"
    )
    if FLOAT in found.outcomes:
        scores += f" and {found.accuracy(FLOAT).mean:.1%} for the same network in floating point"
    if found.learns is None:
        return (
            f"There is no verdict, since not even an ideal device learns {data.name}: {name} "
            f"scores {scores}, and the commonest label alone gives {data.baseline:.1%}."
        )
    how = f"the {method.rule} rule" + (f" and {method.scheme}" if method.scheme else "")
    return (
        f"{name} {'learns' if found.learns else 'does not learn'} {data.name} with {how}: {scores}."
    )


def _criterion(found: Findings, mark: float) -> Iterator[str]:
    yield (
        f"To learn is to score {mark:.1%} or more: {ENOUGH:.0%} of the way from the commonest "
        "label's share to the ideal device's accuracy."
    )
    methods = found.outcomes[DEVICE]
    for learns, opening in (True, "It learns"), (False, "It does not learn"):
        scores = [
            f"{method} ({found.accuracy(DEVICE, method).mean:.1%})"
            for method in sorted(methods, key=lambda method: -found.accuracy(DEVICE, method).mean)
            if found.passes(DEVICE, method) == learns
        ]
        if scores and len(methods) > 1:
            yield f"{opening} under {listed(scores)}."
    for reason in dict.fromkeys(found.plan.impossible.values()):
        schemes = [name for name, why in found.plan.impossible.items() if why == reason]
        yield f"It cannot take {' or '.join(schemes)}, since {reason}."
    if edge := [str(method) for method, outcome in methods.items() if outcome.at_the_edge]:
        yield f"Under {listed(edge)} the best {found.plan.rates.key} is the last that can be tried."


def _algorithms(found: Findings) -> Iterator[str]:
    if not (methods := found.algorithms):
        return
    needed, rule = found.needed, f"Under the {found.method.rule} rule"
    if needed is None:
        yield f"{rule} no algorithm makes it learn."
    elif not needed.direct:
        also = [m.algorithm for m in methods if not m.direct and found.passes(DEVICE, m)]
        yield f"{rule} it needs {' or '.join(also)}: direct pulses do not make it learn."
    else:
        yield f"{rule} it needs no algorithm: direct pulses with {needed.scheme} make it learn."
    costs = [
        "{} gives {:.1%} for {devices} device{s}, {digital_bits} digital bits and {pulses:,.0f} "
        "pulses".format(
            f"direct {method.scheme}" if method.direct else method.algorithm,
            found.accuracy(DEVICE, method).mean,
            s="s" if cost["devices"] > 1 else "",
            **cost,
        )
        for method in methods
        if (cost := found.outcomes[DEVICE][method].cost)
    ]
    yield f"For each weight, references aside: {'; '.join(costs)}."


def _limit(found: Findings) -> str:
    if not found.effects:
        return "It has no imperfection to remove."
    first, gap = found.effects[0], found.gain(IDEAL, found.method)
    if not first.shows and first.gain.mean > WORTH_MORE_SEEDS:
        return (
            f"Removing {first.name} gains most, {points(first.gain)} points"
            f"{_under(found, first.method)}, but it takes more --seeds to tell that from zero."
        )
    if not first.shows:
        if gap.mean > gap.bars[0]:
            return (
                "Removing any one imperfection gains nothing distinguishable from zero, "
                f"though removing them all gains {points(gap)} points."
            )
        return "No imperfection has a cost that is distinguishable from zero."
    ties = found.ties(first)
    doubt = f" That is not distinguishable from the gain for {listed(ties)}." if ties else ""
    gains = [f"{points(gain)} points{_under(found, m)}" for m, gain in first.gains.items()]
    return f"What limits it most is {first.name}: removing that gains {listed(gains)}.{doubt}"


def _targets(found: Findings) -> Iterator[str]:
    aims = [
        f"{target.aim}, for {target.accuracy.mean:.1%}{_under(found, target.method)}"
        for target in found.targets
    ]
    if aims:
        yield f"What would help: {'; or '.join(aims)}."
    if not found.learns and found.effects and not any(found.passes(e.name) for e in found.effects):
        best = max(found.accuracy(effect.name).mean for effect in found.effects)
        method = _under(found, found.method)
        yield f"No single removal makes it learn{method}: the best gives {best:.1%}."


def _doubts(found: Findings) -> Iterator[str]:
    for clause in found.plan.doubts:
        turn = "" if found.passes(clause) == found.learns else ", which turns the verdict"
        yield (
            f"The measurement leaves room: {clause}, it scores "
            f"{found.accuracy(clause).mean:.1%} in place of {found.accuracy().mean:.1%}{turn}."
        )


def _rivalry(found: Findings) -> Iterator[str]:
    if not found.rival:
        return
    gaps = {method: found.gain(RIVAL, method) for method in found.outcomes[RIVAL]}
    for side, lead in (1, "is ahead of"), (-1, "is behind"), (0, "is not distinguishable from"):
        chosen = [
            f"{points(gap)} points{_under(found, method)}"
            for method, gap in gaps.items()
            if (gap.mean > gap.bars[0]) - (gap.mean < -gap.bars[0]) == side
        ]
        if chosen:
            yield f"On paired seeds {found.names[1]} {lead} {found.names[0]}: {listed(chosen)}."


def _under(found: Findings, method: Method) -> str:
    return f" under {method}" if len(found.outcomes[DEVICE]) > 1 else ""


def method_table(found: Findings) -> Table:
    """A row for each rule and scheme."""
    header = ["method", "accuracy", "learns", "rate"]
    header += ["devices", "digital bits", "pulses a weight"] if found.algorithms else []
    rows, said = [], {True: "yes", False: "no", None: "no verdict"}
    for method in sorted(found.outcomes[DEVICE], key=str, reverse=True):
        rate, passes = found.outcomes[DEVICE][method].rate, found.passes(DEVICE, method)
        row = [str(method), percent(found.accuracy(DEVICE, method)), said[passes], f"{rate:g}"]
        if cost := found.outcomes[DEVICE][method].cost:
            row += [str(cost["devices"]), str(cost["digital_bits"]), f"{cost['pulses']:,.0f}"]
        if method in found.outcomes.get(RIVAL, ()):
            row += [percent(found.accuracy(RIVAL, method)), points(found.gain(RIVAL, method))]
        elif found.rival:
            row += ["not possible", ""]
        rows.append(row)
    return Table([*header, *([found.names[1], "difference"] if found.rival else [])], rows)


def ranking_table(found: Findings) -> Table:
    """A row for each imperfection, the costliest first."""
    rows = [[effect.name, *map(points, effect.gains.values())] for effect in found.effects]
    return Table(["points gained without", *map(str, found.plan.methods)], rows)
