"""Progress on standard error: a live bar on a terminal, and a line now and then in a log."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from atmsim.cli.console import plain_console
from atmsim.compiled import watching_compiler
from atmsim.formatting import number
from atmsim.progress import RunningScores, reporting_to

LOG_PERIOD_S = 10.0


@contextmanager
def progress_bar() -> Iterator[None]:
    console = plain_console(stderr=True)
    stage_column = TextColumn("{task.description}{task.fields[aside]}", markup=False)
    bar = Progress(
        stage_column, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), console=console
    )
    job = bar.add_task("Starting", total=None, aside="")
    live = Live(bar, console=console, transient=True, redirect_stdout=False)

    def show(stage: str, share: float, scores: RunningScores) -> None:
        bar.update(job, description=stage, total=1, completed=min(share, 0.999))
        lines = (
            Text(f"  {name}  {metric} {number(value)}") for name, (metric, value) in scores.items()
        )
        live.update(Group(bar, *lines))

    def show_compiling(name: str | None) -> None:
        bar.update(job, aside=f" (compiling, this once: {name})" if name else "")

    def log() -> None:
        (task,) = bar.tasks
        share = f", {task.percentage:.0f} %" if task.completed else ""
        console.print(f"{task.elapsed:.0f} s: {task.description}{task.fields['aside']}{share}")

    with (
        live if console.is_terminal else _repeating(log),
        watching_compiler(show_compiling),
        reporting_to(show),
    ):
        yield


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    def repeat() -> None:
        while not stopped.wait(LOG_PERIOD_S):
            action()

    stopped, thread = threading.Event(), threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
