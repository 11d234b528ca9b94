"""Running independent tasks on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ...sim_models.errors import SynloomError

Key = TypeVar("Key")
Task = Callable[[], Any]

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Failure:
    """In the place of a task's value."""

    message: str


DIED = Failure("its process died, perhaps for want of memory: try fewer --workers")


def run_tasks(
    tasks: Mapping[Key, Task], workers: int | None = None, scheduler: str | None = None
) -> Iterator[tuple[Key, Any]]:
    """Each task's key and value, or its ``Failure``, as soon as it ends."""
    return _on_cluster(tasks, scheduler) if scheduler else _on_cores(tasks, workers)


def run_all(
    tasks: Sequence[Task], workers: int | None, advance: Callable[[int], None]
) -> list[Any]:
    """The tasks' values, in order. The first failure ends them all."""
    values = {}
    for number, value in run_tasks(dict(enumerate(tasks)), workers):
        if isinstance(value, Failure):
            raise SynloomError(value.message)
        values[number] = value
        advance(1)
    return [values[number] for number in range(len(tasks))]


def _attempt(key: Key, task: Task) -> tuple[Key, Any]:
    try:
        return key, task()
    except SynloomError as error:
        return key, Failure(str(error))
    except Exception as error:
        return key, Failure(f"{type(error).__name__}: {error}")


def _on_cores(tasks: Mapping[Key, Task], workers: int | None) -> Iterator[tuple[Key, Any]]:
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, cpu_count, delayed

    waiting = dict(tasks)
    count = max(1, min(workers or cpu_count(), len(waiting)))

    def pool(keys: list[Key]) -> Iterator[tuple[Key, Any]]:
        parallel = Parallel(count, return_as="generator_unordered", batch_size=1)
        for key, value in parallel([delayed(_attempt)(key, tasks[key]) for key in keys]):
            del waiting[key]
            yield key, value

    while waiting:
        try:
            yield from pool(list(waiting))
        except BrokenExecutor:
            # joblib keeps two tasks a worker in flight. One of those is to blame: try each alone.
            for suspect in list(waiting)[: 2 * count]:
                try:
                    yield from pool([suspect])
                except BrokenExecutor:
                    del waiting[suspect]
                    yield suspect, DIED


def _on_cluster(tasks: Mapping[Key, Task], scheduler: str) -> Iterator[tuple[Key, Any]]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise SynloomError("--scheduler needs Dask: pip install 'synloom[dask]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise SynloomError(
            f"no Dask scheduler answers at {scheduler}: start one, and give it as tcp://HOST:PORT"
        ) from None
    with client:
        keys = {client.submit(_attempt, key, task, pure=False): key for key, task in tasks.items()}
        for future in as_completed(keys, loop=client.loop):
            key = keys.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = key, DIED
            except Exception as error:
                raise SynloomError(
                    f"the cluster at {scheduler} failed ({error!r}): see that it is up and that "
                    "its workers have this Synloom, then repeat the command"
                ) from None
            yield outcome
