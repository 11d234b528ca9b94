"""Which of a network's outputs each label is."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from ..data.cells import folded

KEYS = "data.scale, data.mean and data.deviation"


def spelt(label: object) -> str:
    """So that 1, 1.0, "01" and True are one label."""
    text = str(label)
    try:
        number = float({"false": 0, "true": 1}.get(text.lower(), text))
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() and abs(number) < 2**53 else text


def match_outputs(
    labels: Array,
    count: int,
    stated: Sequence[object],
    confusion: Callable[[], Array],
    name: str,
) -> tuple[Array, tuple[str, ...], str]:
    """The output of each of the sorted ``labels``, a name for each output, and perhaps a note.

    ``stated`` has the outputs' labels, if they are known. ``confusion`` counts the original's
    answers, by label and output.
    """
    texts, classes = list(map(spelt, labels)), tuple(map(spelt, stated or range(count)))
    if len(set(classes)) != count or len(classes) != count:
        raise SynloomError(f"data.classes needs {count} different labels, one for each output")
    for key in str, folded:
        known = {key(label): output for output, label in enumerate(classes)}
        if len(known) == count and all(key(text) in known for text in texts):
            outputs = np.array([known[key(text)] for text in texts])
            # PyTorch and Keras sort folders called 0 … 10 as text, which puts 10 before 2.
            plain = stated or labels.dtype.kind != "U" or (np.diff(outputs) > 0).all()
            if plain or _confirmed(confusion(), outputs):
                return outputs, classes, ""
    numbers = set(map(str, range(count)))
    if stated and set(texts) <= numbers and not any(text.lstrip("-").isdigit() for text in classes):
        return np.array(list(map(int, texts))), classes, ""
    if stated:
        stray = next((text for text in texts if text not in classes), texts[0])
        raise SynloomError(
            f'{name}: the label "{stray}" is none of the network\'s, {", ".join(classes[:12])}: '
            "set data.classes to the label of each output, as the data spells it"
        )
    if len(labels) != count:
        raise SynloomError(
            f"{name} has {len(labels):,} labels, from {texts[0]} to {texts[-1]}, and the network "
            f"{count:,} outputs: set data.classes to the label of each output, in their order"
        )
    # Training tools number labels in sorted order. That is taken only if the answers show it.
    if not _confirmed(confusion(), outputs := np.arange(count)):
        example = json.dumps(texts[:12], ensure_ascii=False, separators=(",", ":"))
        raise SynloomError(
            f"{name}: the network's answers do not show which output is which label: list the "
            f"labels in the outputs' order, as in --set 'data.classes={example}', and check {KEYS}"
        )
    note = f"{name}: the outputs are the labels in sorted order, as the network's answers confirm."
    return outputs, tuple(texts), note


def _confirmed(confusion: Array, outputs: Array) -> bool:
    """Whether no two labels would do as well with their outputs swapped, nor any other order
    better."""
    from scipy.optimize import linear_sum_assignment

    counts = confusion[:, outputs]
    pairs = counts.diagonal()[:, None] + counts.diagonal()
    clear = (pairs > counts + counts.T) | np.eye(len(counts), dtype=bool)
    best = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return bool(clear.all() and counts.trace() == best)
