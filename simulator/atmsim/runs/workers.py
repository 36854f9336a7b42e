"""Do jobs in this process, on this machine's cores, or on a Dask cluster."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from atmsim.errors import InputError, SimulationError
from atmsim.startup import load_engine

Job = TypeVar("Job")
Pool = Callable[[Callable[[Job], Any], Iterator[Job]], Iterator[Any]]
"""Yields results as they come. Only a few jobs are out at once, which bounds the memory."""

_CONNECT_S = 10
_WORKERS_RETURN_S = 60  # A cluster may be replacing the workers that it lost.
_LOOK_PERIOD_S = 0.1


def check_jobs(jobs: int | None, scheduler: str | None) -> None:
    """Raise InputError unless `--jobs` and `--scheduler` describe one pool."""
    if jobs is not None and jobs < 1:
        raise InputError("--jobs should be 1 or more")
    if jobs and scheduler:
        raise InputError("give --jobs or --scheduler, not both")


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None, job_count: int) -> Iterator[Pool[Any]]:
    """The workers of the Dask scheduler at an address, or else `jobs` processes here.

    By default there is a process for each core, but never more than there are jobs to do.
    """
    from joblib import cpu_count

    if scheduler:
        with _connect(scheduler) as client:
            if not _has_workers_within(client, _CONNECT_S):
                raise InputError(
                    f"--scheduler {scheduler}: it has no workers. "
                    f"Start some with `dask worker {scheduler}`, and repeat the command"
                )
            yield lambda work, queue: _on_cluster(client, work, queue)
    else:
        processes = min(jobs or cpu_count(), job_count)
        yield lambda work, queue: _on_cores(processes, work, queue)


def _on_cores(jobs: int, work: Callable[[Job], Any], queue: Iterator[Job]) -> Iterator[Any]:
    from joblib import Parallel, delayed

    parallel = Parallel(
        jobs, return_as="generator_unordered", batch_size=1, initializer=_prepare_worker
    )
    try:
        yield from parallel(delayed(work)(job) for job in queue)
    except BrokenExecutor:
        raise SimulationError(
            "a worker was killed, perhaps for memory; repeat the command to resume"
        ) from None


def _prepare_worker() -> None:
    # Polars reads this when it is imported, so this module must not import it.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    load_engine()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: {error}") from None


def _has_workers_within(client: Any, seconds: float) -> bool:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except TimeoutError:
        return False
    return True


def _on_cluster(client: Any, work: Callable[[Job], Any], queue: Iterator[Job]) -> Iterator[Any]:
    """The scheduler runs a lost job again elsewhere."""
    from distributed import KilledWorker, as_completed

    # A job is ready only once its result is here, so no later call waits for a worker that is gone.
    running = as_completed(loop=client.loop, with_results=True, raise_errors=False)

    def top_up() -> None:
        wanted = 2 * max(sum(client.nthreads().values()), 1) - running.count()
        for job in islice(queue, max(wanted, 0)):
            running.add(client.submit(work, job, pure=False))

    top_up()
    while not running.is_empty():
        while not running.has_ready():
            if not _has_workers_within(client, _WORKERS_RETURN_S):
                raise SimulationError(
                    "the cluster has no workers left; start some, and repeat the command to resume"
                )
            time.sleep(_LOOK_PERIOD_S)
        future, result = next(running)
        try:
            if future.status in ("error", "cancelled"):
                future.result()  # It raises the job's error.
        except (KilledWorker, CancelledError) as error:
            raise SimulationError(
                f"the cluster gave up on a run ({error}); repeat the command to resume"
            ) from None
        future.release()
        top_up()
        yield result
