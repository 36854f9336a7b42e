"""What every public function of atmsim does around its work."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar, cast

import polars as pl

from atmsim.errors import SimulationError
from atmsim.progress import Listener, reporting_to

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def command(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Send progress to the function's `progress` argument, and explain an unreadable table."""

    @wraps(function)
    def wrapped(*arguments: Arguments.args, **options: Arguments.kwargs) -> Returned:
        listener = cast(Listener | None, options.get("progress"))
        try:
            with reporting_to(listener):
                return function(*arguments, **options)
        except pl.exceptions.ComputeError as error:
            # In a dataset without hashes, damage inside a part shows only when its rows are read.
            raise SimulationError(f"a table cannot be read, and may be damaged: {error}") from error

    return wrapped
