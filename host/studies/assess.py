"""Will a device learn, and which of its imperfections costs most?"""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...driver.machine import Progress, no_progress
from ...sim_models.errors import SynloomError
from ..data import Dataset, load_dataset
from ..devices.device import DeviceRecord
from ..devices.files import DeviceModel
from ..engines.loading import load_experiment
from ..engines.plan import Plan
from ..engines.register import job_for, plan_for
from ..runs.runner import run_job
from ..runs.targets import open_target
from .assessment_report import save_report
from .findings import DEVICE, IDEAL, SEARCH_SEEDS, VALIDATION_SHARE, Findings, Outcome
from .verdict import verdict
from .workers import run_all

LEAST_SEEDS, MOST_SEEDS = 10, 1000
MOST_EPOCHS = 200
WORKERS_PAY_SECONDS = 20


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
        rules = self.plan.rules
        return {
            "device": self.device.figures,
            "data": self.data_name,
            "seeds": len(self.seeds),
            "majority_baseline": self.baseline,
            "accuracy": {rule: asdict(self.accuracy(DEVICE, rule)) for rule in rules},
            "ideal_accuracy": {rule: asdict(self.accuracy(IDEAL, rule)) for rule in rules},
            "ranking": [
                asdict(effect)
                | {
                    "not_distinguishable_from": self.ties(effect),
                    "distinct_from_zero": effect.shows,
                }
                for effect in self.effects
            ],
            "not_modelled": list(self.plan.not_modelled),
            "verdict": self.verdict,
        }

    def __str__(self) -> str:
        return "\n".join(self.verdict)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report and its plots into a folder, and give the report's path."""
        return save_report(self, Path(folder))


def assess(
    device: DeviceRecord,
    data: Any = None,
    *,
    seeds: int = LEAST_SEEDS,
    seed: int = 1,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Assessment:
    """Train on the golden model with the device, an ideal one, and each imperfection removed.

    ``data``, ``overrides`` and the ``options`` (``label``, ``limit``, ``epochs``) are as for
    ``synloom.run``. The ``seeds`` runs of each variant count from ``seed``. ``workers``
    changes no result; by default a long study uses every core.
    """
    if not LEAST_SEEDS <= seeds <= MOST_SEEDS:
        raise SynloomError(f"--seeds {seeds}: intervals need {LEAST_SEEDS} to {MOST_SEEDS:,} seeds")
    plan, overrides = plan_for(device.model), dict(overrides or {})
    taken = {plan.rate_key, "seed", *(key for keys in plan.rules.values() for key in keys)}
    for key in overrides:
        if key in taken or key.startswith("device") or key.endswith("save_pulses"):
            raise SynloomError(
                f"assess chooses {key} itself: leave it out; `device fit` changes a device"
            )
    named = data is None or isinstance(data, str | PathLike)
    source = str(data or overrides.get("data.source", plan.data)) if named else "the given arrays"
    first = load_experiment(plan.preset, overrides, data=source, seed=seed, **options)
    settings = first.given()
    dataset = load_dataset(first.data, None if named else data)  # type: ignore[attr-defined]
    for note in dataset.notes:
        logging.getLogger("synloom").info("%s", note)
    settings["data"] = {}
    rows, fixed = len(dataset.train_y), {}
    setup = f"{plan.preset}, with {rows:,} training and {len(dataset.test_y):,} test samples"
    if plan.presentations:
        epochs = options.get("epochs") or overrides.get("training.epochs")
        fixed["training.epochs"] = epochs or min(math.ceil(plan.presentations / rows), MOST_EPOCHS)
        setup += f" and {fixed['training.epochs']} epochs"
    setup += "".join(f", {key} = {value}" for key, value in overrides.items())

    variants = {DEVICE: device.model, IDEAL: plan.ideal, **plan.removals}
    trainer = _Trainer(plan, settings, dataset, range(seed, seed + seeds))
    tasks = [
        (model, {**fixed, **keys}) for model in variants.values() for keys in plan.rules.values()
    ]
    done = iter(trainer.outcomes(tasks, workers, progress("variants", len(tasks))))
    outcomes = {name: {rule: next(done) for rule in plan.rules} for name in variants}
    name = Path(source).name or source
    return Assessment(device, plan, name, dataset.baseline, setup, trainer.seeds, outcomes)


@dataclass(frozen=True)
class _Trainer:
    plan: Plan
    settings: dict[str, Any]
    data: Dataset
    seeds: range

    def outcomes(
        self,
        tasks: list[tuple[DeviceModel, dict[str, Any]]],
        workers: int | None,
        advance: Callable[[int], None],
    ) -> list[Outcome]:
        """The first runs here, which compiles the model and shows whether workers would pay."""
        start = time.process_time()
        done = [self.outcome(*tasks[0])]
        advance(1)
        long = (time.process_time() - start) * (len(tasks) - 1) > WORKERS_PAY_SECONDS
        rest = [partial(self.outcome, *task) for task in tasks[1:]]
        return done + run_all(rest, workers or (None if long else 1), advance)

    def outcome(self, model: DeviceModel, keys: dict[str, Any]) -> Outcome:
        """Choose the rate on held-out training samples, and only then look at the test set."""
        held = self.data.validating(max(1, int(VALIDATION_SHARE * len(self.data.train_y))))
        others = range(self.seeds.stop, self.seeds.stop + SEARCH_SEEDS)
        search = {
            rate: float(np.mean([self.run(model, keys, rate, seed, held) for seed in others]))
            for rate in self.plan.rates
        }
        # A rate shares its neighbours' scores, so that one lucky run does not decide.
        scores = np.convolve(np.pad(list(search.values()), 1, "edge"), [1, 4, 1], "valid")
        rate = self.plan.rates[int(scores.argmax())]
        return Outcome(
            search, rate, [self.run(model, keys, rate, s, self.data) for s in self.seeds]
        )

    def run(
        self, model: DeviceModel, keys: dict[str, Any], rate: float, seed: int, data: Dataset
    ) -> float:
        keys = keys | {self.plan.rate_key: rate, "device.source": model, "seed": seed % 2**32}
        job = job_for(load_experiment(self.settings, keys), data)
        with closing(open_target(job, "golden")) as machine:
            return float(run_job(job, machine).figures["accuracy"])
