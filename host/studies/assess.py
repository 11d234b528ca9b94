"""Will a device learn, which of its imperfections costs most, and what would help?"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

from ...driver.machine import Progress, no_progress
from ...sim_models.errors import SynloomError
from ..data import load_dataset
from ..devices.device import DeviceRecord
from ..engines.loading import Source, load_experiment
from ..engines.plan import Keys, Method, Plan
from ..engines.register import assessed_as
from ..runs.experiment import Experiment
from ..support.statistics import mean_interval
from ..support.table import Table
from .assessment_report import methods_paragraph, save_report
from .findings import DEVICE, FLOAT, IDEAL, RIVAL, Effect, Findings, Target
from .variants import Outcome, Trainer
from .verdict import method_table, ranking_table, verdict
from .workers import run_all

LEAST_SEEDS, USUAL_SEEDS, MOST_SEEDS = 3, 10, 1000
LEAST_EPOCHS, MOST_EPOCHS = 2, 200
WORKERS_PAY = 2_000_000
"""Samples to present in all, from which worker processes repay their start."""
WORTH_A_TARGET, RECOVERED, NEARLY_ALL = 0.01, 0.75, 0.95
"""A gain that is worth a search, and the least and the most of it that a target must bring."""
HALVINGS = ((1, 2), (3, 4), (5, 6), (7, 8), (9, 10))


class Device(DeviceRecord):
    """A synaptic device: fitted to measurements, given by parameters, or loaded::

    device = Device.fit("pulses.csv")
    print(device.on_off, device.assess())
    synloom.run("digits-pulse", device=device)
    """

    def assess(self, data: Any = None, **options: Any) -> "Assessment":
        """Will it learn, and what limits it? The options are those of the function ``assess``."""
        return assess(self, data, **options)


class Assessment(Findings):
    """Printing it gives the verdict."""

    @cached_property
    def verdict(self) -> list[str]:
        return verdict(self)

    @property
    def figures(self) -> dict[str, Any]:
        """What ``--json`` prints."""

        def by_rule(variant: str) -> dict[str, Any]:
            return {m.rule: asdict(self.accuracy(variant, m)) for m in self.plan.methods}

        def by_method(variant: str) -> list[dict[str, Any]]:
            return [
                {"rule": m.rule, "scheme": m.scheme, "learns": self.passes(variant, m)}
                | {"accuracy": asdict(self.accuracy(variant, m)), "rate": outcome.rate}
                | ({"algorithm": m.algorithm, "cost": outcome.cost} if outcome.cost else {})
                | ({"difference": asdict(self.gain(RIVAL, m))} if variant == RIVAL else {})
                for m, outcome in self.outcomes[variant].items()
            ]

        return {
            "learns": self.learns,
            "needs": self.needed and self.needed.algorithm,
            "pass_mark": self.pass_mark,
            "device": self.device.figures,
            "data": self.data.name,
            "seeds": len(self.seeds),
            "majority_baseline": self.data.baseline,
            "accuracy": by_rule(DEVICE),
            "ideal_accuracy": by_rule(IDEAL),
            "float_accuracy": asdict(self.accuracy(FLOAT)) if FLOAT in self.outcomes else None,
            "methods": by_method(DEVICE),
            "against": by_method(RIVAL) if self.rival else None,
            "ranking": [
                {"name": effect.name, "gain": asdict(effect.gain)}
                | {"by_rule": {m.rule: asdict(gain) for m, gain in effect.gains.items()}}
                | {
                    "not_distinguishable_from": self.ties(effect),
                    "distinct_from_zero": effect.shows,
                }
                for effect in self.effects
            ],
            "targets": [asdict(target) | {"method": str(target.method)} for target in self.targets],
            "bounds": {clause: asdict(self.accuracy(clause)) for clause in self.plan.doubts},
            "not_given": list(self.plan.not_given),
            "not_modelled": list(self.plan.not_modelled),
            "verdict": self.verdict,
            "methods_paragraph": methods_paragraph(self),
        }

    @property
    def tables(self) -> list[Table]:
        return [method_table(self), ranking_table(self)]

    def __str__(self) -> str:
        return "\n".join(self.verdict)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report and its plots into a folder, and give the report's path."""
        return save_report(self, Path(folder))


def assess(
    device: DeviceRecord | str,
    data: Any = None,
    *,
    model: Source | None = None,
    against: DeviceRecord | str | PathLike[str] | None = None,
    seeds: int = USUAL_SEEDS,
    seed: int = 1,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Any:
    """Train on the golden model with the device, an ideal one, and each imperfection removed.

    ``data``, ``overrides`` and the ``options`` (``label``, ``limit``, ``epochs``) are as for
    ``synloom.run``. ``against`` is a second device, which is trained on the same ``seeds``; they
    count from ``seed``. ``workers`` changes no result; by default a long study uses every core.

    With ``model``, a trained network is programmed onto the devices instead, and tested ``after``
    some times. That gives a ``ModelAssessment``, and the devices may also be named, as ``pcm`` is.
    """
    if not LEAST_SEEDS <= seeds <= MOST_SEEDS:
        raise SynloomError(f"--seeds {seeds}: intervals need {LEAST_SEEDS} to {MOST_SEEDS:,} seeds")
    if model is not None:
        from .model_assessment import assess_model

        other = str(against) if isinstance(against, PathLike) else against
        arguments = range(seed, seed + seeds), workers, overrides, progress
        return assess_model(model, device, data, other, *arguments, **options)
    device = DeviceRecord.load(device) if isinstance(device, str) else device
    rival = DeviceRecord.load(against) if isinstance(against, str | PathLike) else against
    if rival and rival.kind != device.kind:
        raise SynloomError(f"--against takes another {device.kind} device, not a {rival.kind} one")
    overrides, named = dict(overrides or {}), data is None or isinstance(data, str | PathLike)
    options |= {"seed": seed, "data": data if named else None}
    experiment, plan = _planned(device, overrides, options)
    dataset = load_dataset(vars(experiment)["data"], None if named else data)
    for note in dataset.notes:
        logging.getLogger("synloom").info("%s", note)
    epochs, keys = None, dict[str, Any](data={})
    if plan.presentations:
        enough = math.ceil(plan.presentations / len(dataset.train_y))
        epochs = options.get("epochs") or overrides.get("training.epochs")
        epochs = keys["training.epochs"] = epochs or min(max(enough, LEAST_EPOCHS), MOST_EPOCHS)
    searching = range(seed + seeds, seed + seeds + (1 if seeds < USUAL_SEEDS else 2))
    base = experiment.with_keys(keys | dict(plan.device))
    trainer = Trainer(base, plan.rates, dataset, range(seed, seed + seeds), searching)

    tasks = dict(_whole(trainer, plan, _planned(rival, overrides, options)[1] if rival else None))
    if plan.hidden is not None:
        tasks[FLOAT, plan.methods[0]] = partial(trainer.floating, plan.hidden, epochs)
    count = len(tasks) + len(plan.imperfections) * len(plan.methods)
    work = count * (seeds + 4 * len(searching)) * (epochs or 1) * len(dataset.train_y)
    pool = _Pool(workers or (None if work > WORKERS_PAY else 1), progress)
    outcomes: dict[str, dict[Method, Outcome]] = {}
    pool.fill(outcomes, "rules and schemes", tasks)
    pool.fill(outcomes, "imperfections", dict(_changed(trainer, plan, outcomes[DEVICE])))
    found = Assessment(device, plan, dataset, trainer.seeds, outcomes, rival)
    costly = [e for e in found.effects if e.shows and e.gain.mean >= WORTH_A_TARGET]
    for effect in costly[: len(searching)] if found.learns is not None else ():
        found.targets.append(_target(found, effect, trainer, pool))
    return found


def _planned(
    device: DeviceRecord, overrides: dict[str, Any], options: dict[str, Any]
) -> tuple[Experiment, Plan]:
    assessed = assessed_as(device.model)
    keys = {"data.source": assessed.data} | overrides | {"device.source": device.model}
    experiment = load_experiment(assessed.preset, keys, **options)
    plan = assessed.plan(experiment, device.fitted)
    taken = {plan.rates.key, "seed", "device.source", "training.save_pulses", *plan.methods[0].keys}
    for key in taken & overrides.keys():
        raise SynloomError(f"assess chooses {key} itself: leave it out")
    return experiment, plan


def _whole(trainer: Trainer, plan: Plan, rival: Plan | None) -> Iterator[tuple[Any, Any]]:
    """The devices themselves: each variant and method, with the task that trains it."""
    every = *plan.methods, *plan.other_methods
    variants: list[tuple[str, Keys, Any]] = [(DEVICE, {}, every), (IDEAL, plan.ideal, plan.methods)]
    if rival:
        shared = [method for method in every if method in (*rival.methods, *rival.other_methods)]
        if not shared:
            raise SynloomError("these two devices have no scheme in common: assess each alone")
        variants.append((RIVAL, rival.device, shared))
    for name, keys, methods in variants:
        for method in methods:
            detailed = (name, method) == (DEVICE, every[0])
            yield (name, method), partial(trainer.outcome, {**method.keys, **keys}, None, detailed)


def _changed(trainer: Trainer, plan: Plan, own: dict[Method, Outcome]) -> Iterator[tuple[Any, Any]]:
    """The same for the device without each imperfection, and at each other bound."""
    variants = [(name, each.left(0), plan.methods) for name, each in plan.imperfections.items()]
    variants += [(clause, keys, plan.methods[:1]) for clause, keys in plan.doubts.items()]
    for name, keys, methods in variants:
        for method in methods:
            yield (name, method), partial(trainer.outcome, {**method.keys, **keys}, own[method])


@dataclass(frozen=True)
class _Pool:
    workers: int | None
    progress: Progress

    def run(self, title: str, *tasks: Callable[[], Outcome]) -> list[Outcome]:
        return run_all(tasks, self.workers, self.progress(title, len(tasks)))

    def fill(self, outcomes: dict[str, Any], title: str, tasks: dict[Any, Any]) -> None:
        for (variant, method), outcome in zip(tasks, self.run(title, *tasks.values()), strict=True):
            outcomes.setdefault(variant, {})[method] = outcome


def _target(found: Findings, effect: Effect, trainer: Trainer, pool: _Pool) -> Target:
    """Halve an imperfection until the device learns or, if it does already or never will, until
    it has most of the gain."""
    name, imperfection = effect.name, found.plan.imperfections[effect.name]
    turns = found.passes(name) and not found.learns
    method = found.method if turns else effect.method
    own, without = found.accuracy(DEVICE, method), found.accuracy(name, method)
    if isinstance(imperfection.target, str):
        return Target(name, imperfection.target, method, without)
    gain, mark = without.mean - own.mean, found.pass_mark or 0
    goal = own.mean + RECOVERED * gain
    if own.mean < mark <= without.mean:  # A mark on the plateau would leave the choice to chance.
        goal = min(mark, own.mean + NEARLY_ALL * gain)
    for halvings in HALVINGS:
        shares = [0.5**n for n in halvings]
        variants = ({**method.keys, **imperfection.left(share)} for share in shares)
        tasks = [partial(trainer.outcome, keys, found.outcomes[name][method]) for keys in variants]
        for share, outcome in zip(shares, pool.run(f"a target for {name}", *tasks), strict=True):
            if (accuracy := mean_interval(outcome.accuracies)).mean >= goal:
                return Target(name, imperfection.target(share), method, accuracy)
    return Target(name, f"doing without {name} altogether", method, without)
