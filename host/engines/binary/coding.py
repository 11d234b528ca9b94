"""From 8-bit features to the bits on a crossbar's lines."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...data.dataset import Dataset
from ...support.sections import Section

POWERS = (2, 1, 4, 0.5)
"""The fixed thresholds tried are 256 × (k / (levels + 1)) ** power; for one, 64, 128, 16, 181."""

LOCAL_SIDE, LOCAL_OFFSET, LOCAL_STEP = 5, 2, 8
TRIAL_SAMPLES, TRIAL_BITS = 1000, 1 << 23
CHUNK = 1024


class Inputs(Section):
    levels: int | None = Field(None, ge=1, le=16)
    """Bits of each feature's thermometer code: by default 1, 3 for tiny pictures, 8 for tables."""
    coding: Literal["auto", "fixed", "quantile", "local"] = "auto"
    """Thresholds that all features share, each feature's quantiles, or a pixel's 5×5 mean; auto
    takes whichever keeps the labels of the training data best apart."""
    thresholds: list[Annotated[int, Field(ge=1, le=255)]] | None = Field(
        None, min_length=1, max_length=16
    )
    """Fixed thresholds of your own, on the scale of 0 to 255."""

    def levels_for(self, data: Dataset) -> int:
        if self.thresholds:
            if self.levels not in (None, len(self.thresholds)) or self.coding not in (
                "auto",
                "fixed",
            ):
                raise SynloomError("inputs.thresholds settles levels and coding: leave those out")
            return len(self.thresholds)
        return self.levels or (8 if data.picture is None else 1 if min(data.picture) >= 16 else 3)

    def choose(self, data: Dataset) -> "Coding":
        levels, codings = self.levels_for(data), {}
        if self.thresholds:
            return Coding("fixed", np.array(self.thresholds, np.uint8))
        steps = np.arange(1, levels + 1) / (levels + 1)
        fixed = [np.clip(256 * steps**power, 1, 255).astype(np.uint8) for power in POWERS]
        codings["fixed"] = [Coding("fixed", thresholds) for thresholds in fixed]
        if self.coding == "quantile" or data.picture is None:
            codings = {"quantile": [Coding("quantile", _quantiles(data.train_x, steps))]} | codings
        if data.picture or self.coding == "local":
            codings["local"] = [local_coding(data, levels, 'inputs.coding = "local"')]
        trials = codings.get(self.coding) or [c for group in codings.values() for c in group]
        count = min(TRIAL_SAMPLES, max(TRIAL_BITS // (data.features * levels), 2))
        some = slice(None, None, -(-len(data.train_y) // count))
        x, y = data.train_x[some], data.train_y[some]
        scores = np.array([_separation(trial(x), y) for trial in trials])
        # The first within a standard error of the best, so that chance does not decide.
        error = (scores.max() * (1 - scores.max()) / len(y)) ** 0.5
        return trials[int(np.argmax(scores >= scores.max() - error))]


@dataclass(frozen=True)
class Coding:
    """A bit is on from its threshold up, or, if ``local``, that far below the pixels around."""

    kind: str
    thresholds: Array
    picture: tuple[int, int] | None = None

    def __call__(self, features: Array) -> Array:
        """Bits by sample, feature and level."""
        if self.picture is None:
            return np.asarray(features[..., None] >= self.thresholds).view(np.uint8)
        pictures = features.reshape(-1, *self.picture).astype(np.int16)
        reach, area = LOCAL_SIDE // 2, LOCAL_SIDE**2
        around = np.pad(pictures, [(0, 0), (reach, reach), (reach, reach)], mode="edge")
        for axis in 1, 2:
            runs = np.lib.stride_tricks.sliding_window_view(around, LOCAL_SIDE, axis)
            around = sum((runs[..., n] for n in range(1, LOCAL_SIDE)), runs[..., 0])
        darker = (around - area * pictures).reshape(*features.shape, 1)
        return np.asarray(darker > area * self.thresholds).view(np.uint8)

    def described(self, features: int, places: Array) -> dict[str, Any]:
        """For an export. ``places`` has each input's index among the coded bits, or −1."""
        levels = self.thresholds.shape[-1]
        thresholds = np.broadcast_to(self.thresholds, (features, levels)).ravel()[places]
        values = {"sources": places // levels, "thresholds": thresholds * (places >= 0)}
        if self.picture is None:
            return {"kind": "threshold"} | values
        return {"kind": "local", "height": self.picture[0], "width": self.picture[1]} | values

    def __str__(self) -> str:
        values = ", ".join(map(str, self.thresholds.ravel()[:16]))
        return {
            "fixed": f"on from {values} of 255",
            "quantile": f"{self.thresholds.shape[-1]} quantiles of each feature",
            "local": f"on where a pixel is over {values} below the mean around it",
        }[self.kind]


def local_coding(data: Dataset, levels: int, key: str) -> Coding:
    if data.picture is None:
        raise SynloomError(f"{key} needs pictures: leave it out for a table")
    offsets = LOCAL_OFFSET + LOCAL_STEP * (np.arange(levels) - (levels - 1) // 2)
    return Coding("local", offsets, data.picture)


def _quantiles(rows: Array, steps: Array) -> Array:
    """Of the values above a feature's least, so that a mostly constant one still gives bits."""
    found = np.full((rows.shape[1], len(steps)), 255, np.uint8)
    for thresholds, column in zip(found, rows[:: -(-len(rows) // 10_000)].T, strict=True):
        if len(above := column[column > column.min()]):
            thresholds[:] = np.quantile(above, steps, method="lower")
    return found


def _separation(bits: Array, labels: Array) -> float:
    """The share of samples whose nearest others, by Hamming distance, have the same label."""
    signs = bits.reshape(len(bits), -1).astype(np.float32) * 2 - 1
    alike = signs @ signs.T  # whole numbers below 2**24, so exact on every machine
    np.fill_diagonal(alike, -np.inf)
    nearest = alike == alike.max(axis=1, keepdims=True)
    return float(np.mean((nearest & (labels == labels[:, None])).sum(axis=1) / nearest.sum(axis=1)))
