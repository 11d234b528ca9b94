"""The built-in photographs, and seeded noise."""

from dataclasses import replace

import numpy as np

from ....sim_models.fixed import Array
from ....sim_models.randomness import draw, stream_key
from .pixels import Pixels

PHOTOGRAPHS = ("china", "flower")
"""scikit-learn's, by danielbuechele and by vultilion on Flickr, under CC BY 2.0."""


def photograph(name: str) -> Array:
    from PIL import Image
    from sklearn.datasets import load_sample_image

    return np.asarray(Image.fromarray(load_sample_image(f"{name}.jpg")).convert("L"))


def cut(array: Array, rows: int, columns: int) -> Array:
    """The middle of a picture, mirrored again and again where it is too small."""
    for axis, wanted in enumerate((rows, columns)):
        size = array.shape[axis]
        places = (np.arange(wanted) + (size - wanted) // 2) % (2 * size)
        array = array.take(np.minimum(places, 2 * size - 1 - places), axis)
    return array


def add_noise(clean: Pixels, kind: str, amount: float, seed: int) -> Pixels:
    """Salt and pepper on a share ``amount`` of the values, or Gaussian noise of that σ."""
    noisy, done = replace(clean, array=clean.array.copy()), 0
    for rows in clean.strips() if kind != "none" else ():
        values = noisy.colours[rows]
        index = done + np.arange(values.size).reshape(values.shape)
        done += values.size
        chance, turn = ((draw(stream_key(seed, p), index) + 0.5) / 2**32 for p in ("noise", "turn"))
        if kind == "impulse":
            np.copyto(values, clean.level(turn < 0.5), "unsafe", where=chance < amount)
            continue
        normal = np.sqrt(-2 * np.log(chance)) * np.cos(2 * np.pi * turn)
        levels = clean.level(np.clip(clean.unit(values) + amount * normal, 0, 1))
        values[...] = levels if values.dtype.kind == "f" else levels.round()
    return noisy
