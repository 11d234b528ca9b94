"""Independent parts of a pass, on every core."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Part = TypeVar("Part")
Found = TypeVar("Found")


def on_cores(
    work: Callable[[Part], Found], parts: Sequence[Part], most: int = 1 << 10
) -> Iterator[Found]:
    """Like ``map``, on as many threads as ``NUMBA_NUM_THREADS`` and ``most`` allow, and no further
    ahead than that. ``work`` must spend its time in loops that are compiled with ``nogil``."""
    config: Any = numba.config
    threads = min(config.NUMBA_NUM_THREADS, most, len(parts))
    if threads < 2:
        yield from map(work, parts)
        return
    with ThreadPoolExecutor(threads) as workers:
        waiting = deque[Future[Found]]()
        for part in parts:
            waiting.append(workers.submit(work, part))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
