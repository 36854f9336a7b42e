"""Progress on standard error: a live bar on a terminal, and a line now and then in a log."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    Task,
    TaskProgressColumn,
    TimeElapsedColumn,
)
from rich.text import Text

from atmsim.cli.console import plain_console
from atmsim.compiled import watching_compiler
from atmsim.formatting import number
from atmsim.progress import RunningScores, longest_wait, reporting_to

LOG_PERIOD_S = 10.0
NAMED_AFTER_S = 3.0
"""A plug-in that has been in one call for this long is named."""


def _stage_text(task: Task) -> str:
    """The stage, and what holds it up, if anything does."""
    if task.fields["compiling"]:
        return f"{task.description} (compiling, this once: {task.fields['compiling']})"
    name, waited_s = longest_wait() or ("", 0.0)
    if waited_s >= NAMED_AFTER_S:
        return f"{task.description} (waiting for {name}, {waited_s:.0f} s so far)"
    return task.description


class _StageColumn(ProgressColumn):
    """It is drawn by the live display's own thread, so it goes on while a plug-in hangs."""

    def render(self, task: Task) -> Text:
        return Text(_stage_text(task))


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the progress that is reported while this is open."""
    console = plain_console(stderr=True)
    bar = Progress(
        _StageColumn(), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), console=console
    )
    job = bar.add_task("Starting", total=None, compiling=None)
    live = Live(bar, console=console, transient=True, redirect_stdout=False)

    def show(stage: str, share: float, scores: RunningScores) -> None:
        bar.update(job, description=stage, total=1, completed=min(share, 0.999))
        lines = [
            Text(f"  {name}  {metric} {number(value)}") for name, (metric, value) in scores.items()
        ]
        live.update(Group(bar, *lines))

    def show_compiling(name: str | None) -> None:
        bar.update(job, compiling=name)

    def log() -> None:
        task = bar.tasks[0]
        share = f", {task.percentage:.0f} %" if task.completed else ""
        console.print(f"{task.elapsed:.0f} s: {_stage_text(task)}{share}")

    display = live if console.is_terminal else _repeating(log)
    with display, watching_compiler(show_compiling), reporting_to(show):
        yield


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` at intervals, from another thread, while this is open."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(LOG_PERIOD_S):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
