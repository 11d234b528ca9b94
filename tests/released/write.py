"""Write this folder's files. It means something only with the release itself on the path:

mkdir -p old/synloom && git archive fd13467 | tar -x -C old/synloom
PYTHONPATH=old:tests SYNLOOM_DATA=... python -P tests/released/write.py
"""

import contextlib
import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import synloom
from released.cases import FAULTY, HERE, NOISY, RUNS, SWEEP, arguments, digest, new_samples
from synloom.host.cli import main

PRESETS = Path(synloom.__file__).parent / "host/presets"


def short_runs():
    for path in sorted(PRESETS.glob("*.toml")):
        raw, keys = tomllib.loads(path.read_text()), {"data.limit": 100, "training.epochs": 2}
        if raw["engine"] == "cellular":
            keys = {"data.size": [24, 32]}
        elif raw["engine"] == "perturb":
            keys = {"training.trials": 3, "training.loops": 30}
        elif raw.get("task") == "stdp":
            keys = {"training.duration_ms": 2000}
        case = {"preset": path.stem, "set": keys}
        if raw.get("data", {}).get("source") in ("mnist", "fashion-mnist", "yalefaces"):
            yield f"{path.stem}-stand-in", case | {"data": "stand-in"}
            case["data"] = "own"
            if raw["data"]["source"] == "fashion-mnist":
                continue
        yield path.stem, case
    brief = {"data.limit": 100, "training.epochs": 2}
    for preset in "digits-binary", "digits-windowed":
        yield f"{preset}-faulty", {"preset": preset, "set": brief | FAULTY}
    for rule in "gated", "plain", "sign":
        for scheme in "refresh", "push-pull":
            keys = {"device.source": "pcmo", "training.rule": rule, "training.scheme": scheme}
            keys |= {"network.hidden": [] if rule == "sign" else [12, 12]}
            yield f"noisy-{rule}-{scheme}", {"preset": "digits-pulse", "set": brief | NOISY | keys}


def write_digests():
    text = "# Digests that 0.1.0 gives. Whoever changes one says why, in the changelog.\n"
    for name, case in short_runs():
        keys = ", ".join(f'"{key}" = {json.dumps(value)}' for key, value in case["set"].items())
        text += f'\n[{name}]\npreset = "{case["preset"]}"\nset = {{ {keys} }}\n'
        text += f'data = "{case["data"]}"\n' if "data" in case else ""
        text += f'digest = "{digest(case)}"\n'
    (HERE / "digests.toml").write_text(text)


def write_devices():
    """Each is fitted to a generated measurement."""
    noise = np.random.default_rng(1).standard_normal
    bow = np.expm1(-2 * np.linspace(0, 1, 21)) / np.expm1(-2)
    ramps = {"LTP (uS)": 1 + 9 * bow + 0.03 * noise(21), "LTD (uS)": 10 - 9 * bow}
    volts = np.r_[np.linspace(-3, 3, 31), np.linspace(3, -3, 31)]
    loop = 26 + 24 * np.tanh(volts - np.repeat([1, -1], 31)) + 0.1 * noise(62)
    states = {"LRS (uS)": 100 + 3 * noise(30), "HRS (uS)": 5 + 0.2 * noise(30)}
    for kind, columns in (
        ("pulse", ramps),
        ("loop", {"Voltage (V)": volts, "G (uS)": loop}),
        ("two-state", states),
    ):
        device = synloom.Device.fit(columns, name=kind, kind=kind)
        device.save(HERE / f"devices/{kind}.toml")
        yield kind, device.figures


def stop_after_a_stage(title, count):
    if title.startswith("1/1") or not title.startswith("1/"):
        raise KeyboardInterrupt
    return lambda done: None


def write_runs():
    for name in RUNS:
        folder = HERE / "runs" / name
        found = {"digest": synloom.run(**arguments(name), out=folder / "finished").digest}
        with contextlib.suppress(KeyboardInterrupt):
            synloom.run(**arguments(name), out=folder / "unfinished", progress=stop_after_a_stage)
        if (samples := new_samples(name)) is not None:
            found["scores"] = synloom.predict(folder / "finished", samples).scores.tolist()
        yield name, found


def write_experiments():
    for preset in "zvn", "digits-windowed", "digits-pulse", "stdp", "xor", "denoise-spiking":
        path = HERE / f"experiments/{preset}.toml"
        path.write_text(CliRunner().invoke(main, ["init", preset]).stdout)
        yield preset, synloom.run(path).digest


def with_device(kind):
    preset, keys = RUNS[{"pulse": "pulse", "loop": "truth", "two-state": "paper"}[kind]]
    return synloom.run(preset, overrides=keys, device=HERE / f"devices/{kind}.toml").digest


if __name__ == "__main__":
    for part in "devices", "experiments", "runs", "sweep":
        shutil.rmtree(HERE / part, ignore_errors=True)
        (HERE / part).mkdir()
    expected = {
        "devices": {k: {"figures": f, "digest": with_device(k)} for k, f in write_devices()},
        "experiments": dict(write_experiments()),
        "runs": dict(write_runs()),
        "sweep": synloom.sweep(*SWEEP[:2], **SWEEP[2], workers=1, out=HERE / "sweep").runs,
    }
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")
    for drawn in [*HERE.rglob("plots"), *HERE.rglob("report.html"), *HERE.rglob(".lock")]:
        shutil.rmtree(drawn) if drawn.is_dir() else drawn.unlink()
    write_digests()
