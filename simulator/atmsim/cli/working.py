"""What every command does around its work: show progress, and report errors."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from atmsim.errors import InputError, SimulationError


@contextmanager
def working() -> Iterator[None]:
    """Show progress, and turn errors into a message and an exit status."""
    # Imports and the compiler make millions of objects that live on. With Python's own threshold
    # of 700, searching them for cycles takes a tenth of that time.
    gc.set_threshold(100_000)
    from atmsim.cli.progress import progress_bar

    try:
        with progress_bar():
            yield
    except InputError as error:
        _stop(str(error), 2)
    except (SimulationError, OSError) as error:
        _stop(str(error), 1)


def _stop(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise typer.Exit(status)
