"""Labels: as indices into their classes, and refused where they are missing or a quantity."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .cells import folded, is_missing, is_number, parse, tidy
from .dataset import MAX_CLASSES, NO_VALUE

NO_LABEL = {str(kind(code)) for code in NO_VALUE if code < 0 for kind in (int, float)}


def check_classes(
    classes: Array, labels: Array, name: str, checks: bool, empty: Callable[[int], str]
) -> None:
    """``labels`` are indices into ``classes``; ``empty`` words the fault of a sample with none."""
    names = list(map(str, classes[: MAX_CLASSES + 1]))
    signs = ("-",) if "+" in names else ()
    words = [text for text in names if not is_number(text)]
    none = words if len(names) > 2 and list(map(folded, words)) in (["none"], ["unknown"]) else []
    lost = [
        index
        for index, text in enumerate(names)
        if (is_missing(text) or text in NO_LABEL or text in none) and text not in signs
    ]
    if checks and lost:
        raise SynloomError(empty(int(np.isin(labels, lost).argmax())))
    if checks and _is_quantity(classes, np.bincount(labels)):
        raise SynloomError(
            f"{name}: the label is a quantity or a name, with {len(classes):,} values from "
            f"{classes[0]} to {classes[-1]}, and a classifier needs classes: group them or choose "
            "another --label; if they are classes, set data.checks=false"
        )
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise SynloomError(
            f"{name} has {len(classes)} different labels: a classifier needs 2 to {MAX_CLASSES}"
        )


def _is_quantity(classes: Array, counts: Array) -> bool:
    """Values that mostly stand alone, or many numbers that are no numbering of classes."""
    if len(classes) > 5 and np.mean(counts == 1) > 0.5:
        return True
    if classes.dtype.kind not in "uif" or counts.max() <= 1.5 * counts.min():
        return False
    if classes[0] in (0, 1) and (np.diff(classes) == 1).all():
        return bool(len(classes) > 20 and 10 * counts[-3:].max() < counts.max() > 10 * counts[0])
    return len(classes) > (10 if (classes % 1).any() else 20)


def check_test_labels(train: Array, test: Array, name: str) -> None:
    """Refuse test labels of another type, or counted in another way."""
    known, (found, counts) = np.unique(train), np.unique(test, return_counts=True)
    alike = (known.dtype.kind == "U") == (found.dtype.kind == "U")
    new = ~np.isin(found, known) if alike else np.ones(len(found), bool)
    if new.any() and (counts[new].sum() >= 0.05 * len(test) or len(found) == len(known)):
        raise SynloomError(
            f"{name}: the test label {found[new][0].item()!r} is not among the training labels, "
            f"{', '.join(map(repr, known[:12].tolist()))}: write both in the same way"
        )


def typed_labels(spellings: Sequence[str], counts: Array, decimal: str) -> Array:
    """The label that each spelling in a table stands for: all numbers, or all text."""
    texts = list(map(tidy, spellings))
    values, unit = parse(texts, decimal)
    if not unit and not np.isnan(values).any() and np.abs(values).max() < 2**53:
        if not (fractions := values % 1 != 0).any():
            return values.astype(np.int64)
        # 1.1 and 1.10 are two codes, or else one would not have typed both.
        typed = {text for text, fraction in zip(texts, fractions, strict=True) if fraction}
        if len(typed) == len(set(values[fractions])):
            return values
    answers = "yes" in map(str.casefold, texts)

    def key(text: str) -> str:
        """Case tells symbols apart, such as a and A, or Co and CO."""
        return folded(text) if len(text) > 2 or answers else text

    usual: dict[str, str] = {}
    for index, _ in Counter(dict(enumerate(counts.tolist()))).most_common():
        usual.setdefault(key(texts[index]), texts[index])
    return np.array([usual[key(text)] for text in texts])
