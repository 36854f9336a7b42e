"""Do jobs in this process, on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from atmsim.errors import InputError, SimulationError

Job = TypeVar("Job")
Pool = Callable[[Callable[[Job], Any], Iterator[Job]], Iterator[Any]]
"""Yields results as they come. Only a few jobs are out at once, which bounds the memory."""

_CONNECT_S = 10


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None) -> Iterator[Pool[Any]]:
    """A pool of `jobs` processes here, or the workers of the Dask scheduler at an address."""
    if scheduler:
        if jobs:
            raise InputError("give --jobs or --scheduler, not both")
        with _connect(scheduler) as client:
            yield lambda work, queue: _on_cluster(client, work, queue)
    else:
        yield lambda work, queue: _on_cores(jobs or -1, work, queue)


def _on_cores(jobs: int, work: Callable[[Job], Any], queue: Iterator[Job]) -> Iterator[Any]:
    from joblib import Parallel, delayed

    parallel = Parallel(
        jobs, return_as="generator_unordered", batch_size=1, initializer=_one_thread
    )
    try:
        yield from parallel(delayed(work)(job) for job in queue)
    except BrokenExecutor:
        raise SimulationError(
            "a worker was killed, perhaps for memory; repeat the command to resume"
        ) from None


def _one_thread() -> None:
    os.environ.setdefault("POLARS_MAX_THREADS", "1")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: {error}") from None


def _on_cluster(client: Any, work: Callable[[Job], Any], queue: Iterator[Job]) -> Iterator[Any]:
    """The scheduler runs a lost job again elsewhere."""
    from distributed import KilledWorker, as_completed

    running = as_completed(loop=client.loop)

    def top_up() -> None:
        wanted = 2 * max(sum(client.nthreads().values()), 1) - running.count()
        for job in islice(queue, max(wanted, 0)):
            running.add(client.submit(work, job, pure=False))

    top_up()
    for future in running:
        try:
            result = future.result()
        except (KilledWorker, CancelledError) as error:
            raise SimulationError(
                f"the cluster gave up on a run ({error}); repeat the command to resume"
            ) from None
        future.release()
        top_up()
        yield result
