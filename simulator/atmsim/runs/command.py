"""What every public function of atmsim does around its work."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar, cast

import polars as pl

from atmsim.errors import SimulationError
from atmsim.progress import Listener, reporting_to
from atmsim.runs.precompiling import compiling_in_parallel

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_STARTED_S: ContextVar[float] = ContextVar("started_s")


def command(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Time the function, send progress to its `progress`, and explain an unreadable table."""

    @wraps(function)
    def wrapped(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        listener = cast(Listener | None, options.get("progress"))
        token = _STARTED_S.set(time.perf_counter())
        try:
            with reporting_to(listener), compiling_in_parallel():
                return function(*arguments, **options)
        except pl.exceptions.ComputeError as error:
            # In a dataset without hashes, damage inside a part shows only when its rows are read.
            raise SimulationError(f"a table cannot be read, and may be damaged: {error}") from error
        finally:
            _STARTED_S.reset(token)

    return wrapped


def elapsed_s() -> float:
    """The wall time since the present command began."""
    return round(time.perf_counter() - _STARTED_S.get(), 3)
