"""Data sets known by name."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...boards.tools import cache_folder
from ...sim_models.errors import SynloomError
from ...sim_models.fixed import Array
from .arrays import IDX_NAME, idx_files, read_idx, read_idx_set, read_numpy
from .cifar import ARCHIVE, cifar_files, read_cifar

IDX_FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)
DOWNLOADS = {
    "mnist": (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
    "fashion-mnist": (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
    "cifar10": ("https://www.cs.toronto.edu/~kriz/", "c32a1d4ab5d03f1284b67883e8d87530"),
}
"""Each set's address, and the MD5 sums of its ``IDX_FILES`` or of its one archive."""

DEBIAN_DATASETS = Path("/usr/share/datasets")


def zvn() -> list[Array]:
    """Three 3×3 letters, tested on their 27 one-pixel flips."""
    letters = np.array([list(map(int, bits)) for bits in ("110010011", "101101010", "010101101")])
    flips = letters[:, None] ^ np.eye(9, dtype=int)
    names = np.array(list("zvn"))
    return [letters.reshape(3, 3, 3), names, flips.reshape(27, 3, 3), names.repeat(9)]


def digits() -> list[Array]:
    """scikit-learn's 1,797 8×8 digits (Alpaydin and Kaynak, UCI)."""
    from sklearn.datasets import load_digits

    found = load_digits()
    return [found.images, found.target]


def iris() -> list[Array]:
    """Fisher's 150 irises, from scikit-learn."""
    from sklearn.datasets import load_iris

    found = load_iris()
    return [found.data, found.target_names[found.target]]


BUILT_IN: dict[str, Callable[[], list[Array]]] = {"zvn": zvn, "digits": digits, "iris": iris}


def locate(name: str) -> Path:
    """A path as given; else a folder under ``$SYNLOOM_DATA``, Debian's copy, or a download."""
    given = Path(name).expanduser()
    # A folder of results that is called mnist must not hide the data set.
    holds_set = name in DOWNLOADS and given.is_dir() and (idx_files(given) or cifar_files(given))
    if given.exists() and (name not in DOWNLOADS or holds_set):
        return given
    for root in os.environ.get("SYNLOOM_DATA"), DEBIAN_DATASETS:
        if root and Path(root, name).exists():
            return Path(root, name)
    if name in DOWNLOADS:
        return download(name)
    raise SynloomError(
        f"there is no file or data set {name}: give a path, put it under $SYNLOOM_DATA, "
        f"or use one of {', '.join([*BUILT_IN, *DOWNLOADS])}"
    )


def read_arrays(name: str, labelled: bool) -> list[Array] | None:
    """What a built-in set, or an IDX, CIFAR or NumPy file, holds; None for tables and pictures."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    path = locate(name)
    if files := cifar_files(path):
        return read_cifar(files)
    if idx_files(path) if path.is_dir() else IDX_NAME.search(path.name):
        return read_idx_set(path) if labelled or path.is_dir() else [read_idx(path)]
    return read_numpy(path, labelled) if path.suffix.lower() in (".npy", ".npz") else None


def download(name: str) -> Path:
    import pooch

    address, *sums = DOWNLOADS[name]
    folder = cache_folder() / "data" / name
    pooch.get_logger().setLevel(logging.WARNING)
    files, wanted = ((ARCHIVE,), "it") if name == "cifar10" else (IDX_FILES, "the four IDX files")
    for file, md5 in zip(files, sums, strict=True):
        if not (folder / file).exists():
            logging.getLogger("synloom").info("Downloading %s%s", address, file)
        try:
            pooch.retrieve(address + file, f"md5:{md5}", file, folder)
        except (OSError, ValueError) as error:
            fault = "its checksum is wrong" if isinstance(error, ValueError) else "no answer"
            raise SynloomError(
                f"could not download {address}{file} ({fault}): "
                f"put {wanted} in $SYNLOOM_DATA/{name}, or name that folder with --data"
            ) from None
    return folder
