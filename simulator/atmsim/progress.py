"""Say how far the work has come, to whoever is listening.

The listener is ambient: a command installs it once, and code at any depth reports to it.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

RunningScores = Mapping[str, tuple[str, float | None]]
"""For each predictor, the name of its headline metric and the value so far."""

Listener = Callable[[str, float, RunningScores], None]
"""Is called with the stage's name, the share of it that is done, and the running scores."""


class _Step(NamedTuple):
    """One of the equal steps of a stage, such as one predictor's training."""

    stage: str
    number: int
    steps: int


_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)
_STEP: ContextVar[_Step | None] = ContextVar("step", default=None)


# Not a context variable, because the thread that draws the progress line reads it.
_calls_under_way: list[tuple[str, float]] = []


@contextmanager
def waiting_for(name: str) -> Iterator[None]:
    """Mark a call into a plug-in, so that the progress line can name one that hangs."""
    call = (name, time.monotonic())
    _calls_under_way.append(call)
    try:
        yield
    finally:
        _calls_under_way.remove(call)


def longest_wait() -> tuple[str, float] | None:
    """The name in the oldest `waiting_for` that is still open, and its seconds so far."""
    for name, started_s in _calls_under_way.copy():
        return name, time.monotonic() - started_s
    return None


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    """Send progress to `listener` while this is open. None keeps the present listener."""
    token = _LISTENER.set(listener or _LISTENER.get())
    try:
        yield
    finally:
        _LISTENER.reset(token)


@contextmanager
def within_stage(name: str) -> Iterator[None]:
    """While this is open, the name is put before each stage that is reported."""
    listener = _LISTENER.get()

    def with_name(stage: str, share_done: float, scores: RunningScores) -> None:
        if listener:
            listener(f"{name}: {stage}", share_done, scores)

    with reporting_to(with_name):
        yield


def report_stage(stage: str, share_done: float = 0, scores: RunningScores | None = None) -> None:
    """Report the stage that the work is in, and the share of that stage that is done."""
    listener = _LISTENER.get()
    if listener:
        listener(stage, share_done, scores or {})


@contextmanager
def step_of(stage: str, number: int = 0, steps: int = 1) -> Iterator[None]:
    """While this is open, `report_progress` moves through one of a stage's equal steps."""
    token = _STEP.set(_Step(stage, number, steps))
    try:
        report_progress(0)
        yield
    finally:
        _STEP.reset(token)


def report_progress(share_done: float, scores: RunningScores | None = None) -> None:
    """Move the progress bar, as from a long `fit`. The share runs from 0 to 1.

    >>> for epoch in range(10):
    ...     report_progress(epoch / 10)
    """
    step = _STEP.get()
    if step:
        report_stage(step.stage, (step.number + share_done) / step.steps, scores)
