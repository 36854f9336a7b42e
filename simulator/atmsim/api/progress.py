"""How a long `fit` moves the progress bar."""

from collections.abc import Callable
from contextvars import ContextVar

LISTENER: ContextVar[Callable[[float], object] | None] = ContextVar("listener", default=None)


def report_progress(share_done: float) -> None:
    if listener := LISTENER.get():
        listener(share_done)
