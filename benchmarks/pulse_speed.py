"""The golden model's first MNIST epoch against aihwkit's raw tile, in CPU time on one thread.

python benchmarks/pulse_speed.py PYTHON_WITH_AIHWKIT [--repeats N]
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from synloom.host.api import load_job
from synloom.host.runs.session import Session
from synloom.host.runs.targets import open_target


def first_epoch(job: Any) -> dict[str, float]:
    session = Session(open_target(job, "golden"))
    job.start(session)
    job.begin_training(session, 0)
    session.machine.prepare(job.training_set, session.progress)
    start = time.process_time()
    session.train(job.training_set, job.shuffle(0))
    seconds = time.process_time() - start
    labels = job.classify(session, job.test_inputs)["label"]
    return {
        "samples_per_second": len(job.data.train_y) / seconds,
        "accuracy": float(np.mean(labels == job.data.test_y)),
    }


def peer(python: str, job: Any) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.npz")
        np.savez(
            data, **{n: getattr(job.data, n) for n in ("train_x", "train_y", "test_x", "test_y")}
        )
        script = Path(__file__).with_name("aihwkit_tile.py")
        command = [python, str(script), str(data), *map(str, job.shape.sizes[1:-1])]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def fastest(runs: list[dict[str, float]]) -> dict[str, float]:
    return max(runs, key=lambda run: run["samples_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that can import aihwkit")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each; the fastest counts")
    arguments = parser.parse_args()
    figures: dict[str, Any] = {}
    data = load_job("mnist-perceptron").data
    for preset in "mnist-perceptron", "mnist-mlp":
        jobs = {
            rule: load_job(preset, data, {"training.rule": rule}) for rule in ("gated", "plain")
        }
        theirs = fastest([peer(arguments.python, jobs["gated"]) for _ in range(arguments.repeats)])
        figures[preset] = {"aihwkit": theirs}
        for rule, job in jobs.items():
            ours = fastest([first_epoch(job) for _ in range(arguments.repeats)])
            ratio = ours["samples_per_second"] / theirs["samples_per_second"]
            figures[preset][rule] = ours | {"ratio": ratio}
    figures["peak_megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
