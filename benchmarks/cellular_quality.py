"""The cellular programs against a 3×3 median filter, on pictures that none was fitted to."""

from importlib.resources import files

import numpy as np
from PIL import Image
from scipy.ndimage import median_filter

import synloom
from synloom.host.cli.console import print_table

PHOTOGRAPHS = ("camera", "coins", "chelsea", "astronaut", "coffee", "moon", "brick", "grass")
random = np.random.default_rng(1)


def load(name):
    return np.asarray(Image.open(files("skimage.data") / f"{name}.png").convert("L"))


def psnr(picture, clean):
    return 10 * np.log10(255**2 / max(np.mean((picture - clean.astype(float)) ** 2), 1e-5))


def impulses(clean, share, values):
    return np.where(random.random(clean.shape) < share, random.choice(values, clean.shape), clean)


def gaussian(clean, sigma):
    return np.clip(clean + random.normal(0, 255 * sigma, clean.shape), 0, 255).round()


def clipped(clean, low, high):
    """Stretched until the given percentiles are black and white."""
    black, white = np.percentile(clean, [low, high])
    return np.clip((clean - black) / (white - black) * 255, 0, 255).round().astype(np.uint8)


def gain(program, noisy, clean, rival=lambda noisy: median_filter(noisy, 3)):
    noisy = noisy.astype(np.uint8)
    return psnr(synloom.image(program, noisy), clean) - psnr(rival(noisy), clean)


def salted(clean, share=0.1, **rival):
    return gain("impulse", impulses(clean, share, [0, 255]), clean, **rival)


def switching_median(noisy):
    """The median, for black and white pixels alone."""
    return np.where(np.isin(noisy, (0, 255)), median_filter(noisy, 3), noisy)


def patched(clean):
    clean, rows = clean.copy(), len(clean) // 20
    clean[:rows], clean[-rows:] = 255, 0
    return clean


CASES = {
    "impulse, 10%": salted,
    "a tenth in black and white bars": lambda clean: salted(patched(clean)),
    "darkest tenth clipped": lambda clean: salted(clipped(clean, 10, 100)),
    "lightest tenth clipped": lambda clean: salted(clipped(clean, 0, 90)),
    "impulse, 1%": lambda clean: salted(clean, 0.01),
    "impulse, 50%": lambda clean: salted(clean, 0.5),
    "impulses at 12 and 240": lambda c: gain("impulse", impulses(c, 0.1, [12, 240]), c),
    "impulses within 20 of the ends": lambda c: gain(
        "impulse", impulses(c, 0.1, np.r_[:20, 236:256]), c
    ),
    "impulses of any value": lambda c: gain("impulse", impulses(c, 0.1, range(256)), c),
    "impulse on the clean picture (PSNR)": lambda c: psnr(synloom.image("impulse", c), c),
    "gaussian, σ = 0.1": lambda clean: gain("gaussian", gaussian(clean, 0.1), clean),
    "gaussian, σ = 0.02 (over the input)": lambda c: gain(
        "gaussian", gaussian(c, 0.02), c, np.copy
    ),
    "impulse, 10% (over a switching median)": lambda c: salted(c, rival=switching_median),
}


def main():
    pictures = [load(name) for name in PHOTOGRAPHS]
    rows = [("dB over the median", *PHOTOGRAPHS, "mean")]
    for title, case in CASES.items():
        gains = [case(picture) for picture in pictures]
        rows.append((title, *(f"{value:.1f}" for value in [*gains, np.mean(gains)])))
    print_table(rows)

    from skimage.filters import threshold_otsu, threshold_sauvola

    page, text = load("page"), load("text")
    rows = [("wrong pixels", "noise", "binary", "median", "ratio")]
    for title, clean in {
        "page, local threshold": page > threshold_sauvola(page, 25),
        "page, one threshold": page > threshold_otsu(page),
        "handwriting": text > threshold_otsu(text),
    }.items():
        for share in 0.1, 0.2:
            noisy = impulses(clean, share, [False, True])
            ours = np.mean(synloom.image("binary", noisy) != clean)
            theirs = np.mean(median_filter(noisy, 3) != clean)
            rows.append(
                (title, f"{share:.0%}", f"{ours:.2%}", f"{theirs:.2%}", f"{ours / theirs:.2f}")
            )
    print_table(rows)


if __name__ == "__main__":
    main()
