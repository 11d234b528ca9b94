"""Numba's compiler, with a cache that cannot outlive the source."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import intrinsic


@functools.cache
def _models_hash() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``njit(cache=True, **options)``, for a function that calls only its file and the models.

    Numba discards cached code when the function's own file gets a new date or size, and misses
    what it calls in others. So the stamp is the text of that file and of every model.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(cache=True, **options)(function)
        if dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
            own = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()
            index = dispatcher._cache._cache_file
            index._source_stamp = (index._source_stamp, own, _models_hash())
        return dispatcher

    return decorate


def _ones(typing_context: Any, word: Any) -> Any:
    """The processor's population count, which Numba does not offer by name."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


ones: Any = intrinsic(_ones)
