"""A second thread, for work that mostly runs in compiled code and so can use another core."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def background_thread() -> Iterator[Executor]:
    """Does the jobs that it is given one after another. An error drops those not yet begun."""
    executor = ThreadPoolExecutor(1, "atmsim")
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)
