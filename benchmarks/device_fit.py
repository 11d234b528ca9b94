"""How well and how fast `device fit` recovers generated devices, whose truth is known.

python benchmarks/device_fit.py [FILES [FIRST_SEED]]
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from synloom import Device

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from laboratory.layouts import no_pulses, no_response
from laboratory.trials import trial
from laboratory.truth import Pulsed

VERDICTS = ("right", "question", "wrong")


def tally(title, seeds, layout=None):
    outcomes = [trial(seed, layout) for seed in seeds]
    counts = Counter(outcome.verdict for outcome in outcomes)
    print(f"{len(seeds):,} {title}:", *(f"{counts[key]:,} {key}" for key in VERDICTS), flush=True)
    for outcome in outcomes:
        if outcome.verdict == "wrong":
            print(f"  seed {outcome.seed}, {outcome.layout}: {outcome.detail}")


def main(files=2000, first=0):
    tally("measurements of devices", range(first, first + files))
    tally("resistors and random walks", range(first, first + files // 4), no_response)
    tally("volatile traces, retention logs and sweeps", range(first, first + files // 4), no_pulses)
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for pulses in 64, 500_000:
            truth = Pulsed(2e-6, 40e-6, pulses, pulses, 2, 3.5, read=0.01, write=0)
            reads = truth.reads(random, np.resize(truth.states(random, truth.signs())[1:], 10**6))
            path = Path(folder, "long.csv")
            table = np.c_[np.arange(10**6), reads]
            np.savetxt(path, table, ("%d", "%.5e"), ",", header="Pulse,G (S)", comments="")
            start = time.process_time()
            device = Device.fit(path)
            print(
                f"a million rows, ramps of {pulses:,}: {time.process_time() - start:.1f} CPU s, "
                f"{device.pulses_up:,} / {device.pulses_down:,} pulses, "
                f"residual {device.residual_max:.1%}"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
