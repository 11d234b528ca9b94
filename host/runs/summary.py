"""A run in words: its result, its figures for people, and a Methods paragraph."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..data.dataset import Dataset
from ..support.page import shown, with_unit
from ..support.times import time_name
from .identity import versions
from .job import Job

OPENING: tuple[str, ...] = ("accuracy", "majority_baseline", "assumptions", "test_set_size")
OPENING += ("float_accuracy", "agreement", "accuracy_as_programmed")
BOOKKEEPING = ("counters", "train_samples", "test_samples", "train_cycles", "test_cycles")
TITLES = {"train_samples": "samples presented in training", "test_samples": "and in all the tests"}
UNITS = {"energy": "J", "energy_joules": "J", "array_seconds": "s"}


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def assumed(assumptions: Sequence[str]) -> list[str]:
    """A sentence, if there are any."""
    return [f"Assumed: {'; '.join(assumptions)}."] if assumptions else []


def opening(figures: Mapping[str, Any]) -> list[str]:
    """The accuracy, and what was assumed."""
    lines = []
    if (accuracy := figures.get("accuracy")) is not None:
        size, baseline = figures.get("test_set_size"), figures.get("majority_baseline")
        lines.append(
            f"Accuracy {accuracy:.2%}"
            + (f" on {size:,} test samples" if size else "")
            + ("." if baseline is None else f"; the commonest label alone gives {baseline:.1%}.")
        )
    if "agreement" in figures:
        lines.append(
            f"In floating point {figures['float_accuracy']:.2%}; "
            f"{figures['agreement']:.2%} of the labels are the same."
        )
    if "accuracy_as_programmed" in figures:
        lines.append(
            f"It started from {figures['float_accuracy']:.2%} in floating point, and "
            f"{figures['accuracy_as_programmed']:.2%} as programmed."
        )
    rows = [row for row in figures.get("after", ()) if row["seconds"] is not None]
    if len(rows) > 1:
        scores = [f"{time_name(row['seconds'])}, {row['accuracy']:.2%}" for row in rows]
        lines.append(f"After {'; '.join(scores)}.")
    return lines + assumed(figures.get("assumptions", ()))


def figure_lines(figures: Mapping[str, Any], verbose: bool) -> Iterator[tuple[str, str]]:
    """What ``opening`` leaves, with the digest last. Counters need ``verbose``."""
    for key in sorted(figures, key=lambda key: (key in ("digest", "checksum"), key in BOOKKEEPING)):
        if key in OPENING or (key in BOOKKEEPING and not verbose):
            continue
        parts = figures[key] if isinstance(figures[key], Mapping) else {"": figures[key]}
        title = TITLES.get(key, key.removesuffix("_joules").replace("array_seconds", "array time"))
        for part, value in parts.items():
            if value is not None and not isinstance(value, list):
                text = with_unit(value, UNITS[key]) if key in UNITS else value
                yield f"{title}: {part}".removesuffix(": ").replace("_", " "), shown(text)


def methods(job: Job, assumptions: Sequence[str] = (), target: str = "golden") -> str:
    sentences = list(job.methods())
    if isinstance(data := getattr(job, "data", None), Dataset):
        sentences.append(
            f"The data was {data.name}: {len(data.train_y):,} {job.first_set} and "
            f"{len(data.test_y):,} test samples of {data.features:,} features, scaled to 8 bits, "
            f"in {len(data.classes)} classes."
        )
    sentences += assumed(assumptions)
    where = "bit-exact golden model" if target == "golden" else f"gateware, on {target}"
    engine, version = job.experiment.engine, versions()["synloom"]
    return " ".join(
        [*sentences, f"It ran on the {engine} engine of Synloom {version}: its {where}."]
    )
