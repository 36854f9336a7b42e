"""What every command does around its work: show progress, and report errors."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from atmsim.errors import InputError, SimulationError
from atmsim.startup import load_engine


@contextmanager
def working() -> Iterator[None]:
    """Show progress, and turn errors into a message and an exit status."""
    load_engine()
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
