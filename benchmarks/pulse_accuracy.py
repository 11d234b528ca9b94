"""The accuracy tables of docs/pulse.md, from the golden model, as Markdown.

python benchmarks/pulse_accuracy.py [mnist] [devices] [physics] [colour] [tables]
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import synloom
from synloom.host.api import load_job
from synloom.host.data.dataset import stratified
from synloom.host.data.named import locate
from synloom.sim_models.pulse.device import PulseDevice
from synloom.sim_models.pulse.library import BENCHMARKS

SEEDS = (1, 2, 3)


def row(name: str, *shares: Any) -> None:
    print(
        "|",
        " | ".join([name, *(f"{100 * np.mean(share):.1f}" for share in shares)]),
        "|",
        flush=True,
    )


def mnist() -> None:
    print("| Preset | First epoch | Last epoch | Worst seed |")
    for preset in "digits-pulse", "mnist-perceptron", "mnist-mlp":
        runs = [synloom.run(preset, seed=seed) for seed in SEEDS]
        last = [run.accuracy for run in runs]
        row(preset, [run.history[0]["accuracy"] for run in runs], last, np.min(np.array(last)))


def devices() -> None:
    print("| Device | Defaults | Plain, push-pull | Plain, reference |")
    data, plain = load_job("mnist-mlp").data, {"training.rule": "plain", "training.epochs": 3}
    methods = {}, plain, plain | {"training.scheme": "reference"}
    for device in "ideal", "optic-0.3v", *BENCHMARKS:
        runs = (synloom.run("mnist-mlp", data, device=device, overrides=o) for o in methods)
        row(device, *(run.accuracy for run in runs))


def physics() -> None:
    print("| Device | Defaults |")
    data, good = load_job("mnist-mlp").data, PulseDevice.from_parameters(64, on_off=100)
    cases = {f"on/off {ratio}": replace(good, on_off=ratio) for ratio in (100, 2, 1.1, 1.03, 1.01)}
    cases["cannot be depressed"] = replace(good, steps=good.steps * [[[1]], [[0]]])
    folder = locate("devices") / "measured"
    for name in "crosssim_set.csv,crosssim_reset.csv", "aihwkit_gong_et_al.csv":
        cases[name] = synloom.Device.fit(*(folder / file for file in name.split(",")))
    for name, device in cases.items():
        row(name, synloom.run("mnist-mlp", data, device=device).accuracy)


def colour() -> None:
    print("| Network | ρ = 0 | 1/8 | 1/4 | 1/2 | 1 |")
    data = load_job("mnist-mlp").data
    never_saturating = {"network.gains": [1 / 64], "training.margin": 7.9}
    for name, preset, overrides in (
        ("colour-optic", "colour-optic", {}),
        ("colour-three-plane", "colour-three-plane", {}),
        ("colour-plain", "colour-plain", {}),
        ("ranges 1 : 10 : 100", "colour-optic", {"colour.ranges": [1, 10, 100]}),
        ("δ never zero", "colour-optic", never_saturating),
    ):
        settings = [
            overrides | {"colour.mix_share": share} for share in (0, 1 / 8, 1 / 4, 1 / 2, 1)
        ]
        row(
            name,
            *(
                [synloom.run(preset, data, overrides=o, seed=s).accuracy for s in SEEDS]
                for o in settings
            ),
        )


def tables() -> None:
    print("| Table | digits-pulse | Logistic regression | Worst gap |")
    for name in "iris", "wine", "breast_cancer":
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        ours, theirs = np.zeros((2, 5))
        for split in range(5):
            train, test = stratified(y, 0.25, split)
            peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[train], y[train])
            theirs[split] = peer.score(x[test], y[test])
            ours[split] = synloom.run(
                "digits-pulse", (x[train], y[train], x[test], y[test])
            ).accuracy
        row(name, ours, theirs, np.min(ours - theirs))


if __name__ == "__main__":
    for table in mnist, devices, physics, colour, tables:
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
